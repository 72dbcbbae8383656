"""The evidence for the answer, in plain words."""

from collections.abc import Iterator

import numpy as np

from sureness.evaluation.measures.analysis import Analysis
from sureness.evaluation.measures.comparison import ClassifierPair
from sureness.evaluation.measures.performance import Performance
from sureness.evaluation.measures.subgroups import Breakdown
from sureness.wording import class_words, count, listing, name_some, title

MOST_COMPARED = 3
MOST_LEVELS_NAMED = 4
CAUSES = {
    "steadier": "It also ranks the lesions more steadily, so the advantage is not one of scale.",
    "steadier and compressed": (
        "It also ranks the lesions more steadily, but part of the advantage comes from its "
        "compressed outputs, which span a narrower range."
    ),
    "compressed": (
        "That advantage comes only from compressed outputs: they span a narrower range, and it "
        "does not rank the lesions more steadily."
    ),
    "scale": (
        "That advantage comes from the scale of its outputs, such as how near they lie to 0 or 1: "
        "it does not rank the lesions more steadily."
    ),
    "ties": (
        "Tied or nearly constant outputs make rank sureness unfit to tell whether this is more "
        "than a matter of scale."
    ),
}


def evidence(analysis: Analysis) -> list[str]:
    """Nothing is said in favour of a classifier that is not shown to beat chance."""
    sentences = [_classifier(name, one) for name, one in analysis.classifiers.items()]
    sentences += [
        _comparison(pair)
        for pair in leading_comparisons(analysis)
        if pair.a.better_than_chance and pair.b.better_than_chance
    ]
    sentences += _surely_wrong(analysis)
    sentences += _size(analysis)
    if analysis.conditions:
        sentences.append(_condition(analysis, analysis.conditions))
    if analysis.subgroups:
        sentences += _subgroups(analysis, analysis.subgroups)
    return sentences


def leading_comparisons(analysis: Analysis) -> list[ClassifierPair]:
    """Every pair of up to three classifiers; of more, each against the first."""
    if len(analysis.classifiers) <= MOST_COMPARED:
        return analysis.comparisons
    return analysis.comparisons[: len(analysis.classifiers) - 1]


def sureness_words(analysis: Analysis) -> str:
    """What the best estimate that all the classifiers have is called."""
    return "corrected sureness" if is_corrected(analysis) else "published sureness"


def is_corrected(analysis: Analysis) -> bool:
    return all(one.corrected_sureness is not None for one in analysis.classifiers.values())


def _classifier(name: str, one: Performance) -> str:
    intervals, point = one.intervals, one.point
    text = f"{title(name)} has a test AUC of {intervals['oob_wilcoxon_auc'].text(2)}"
    if one.better_than_chance and intervals["auc"].known:
        text += f" and a 0.632+ AUC of {intervals['auc'].text(2)}"
    if not point.sensitivity.known:
        return f"{text}."
    return (
        f"{text}. At its threshold, test sensitivity is {point.sensitivity.median:.0%} and "
        f"specificity {point.specificity.median:.0%}"
        + (", which is useless for decisions." if one.useless_point else ".")
    )


def _comparison(pair: ClassifierPair) -> str:
    first, second = title(pair.first), title(pair.second)
    if pair.higher_auc:
        text = f"{title(pair.higher_auc)} has the higher AUC"
    else:
        text = f"{first} and {second} are not shown to differ in AUC"
    text += f" ({second} minus {first} on the test sets: {pair.delta_wilcoxon.text(2)})."
    return " ".join((text, _surer(pair), *_net_gain(pair)))


def _surer(pair: ClassifierPair) -> str:
    surer, cause = pair.advantage
    gap = f"sureness differs by {abs(pair.corrected_gap):.2f} for the median lesion"
    error = f"the estimate's own error of {pair.margin:.2f}"
    if surer:
        return f"{title(surer)} is the surer: corrected {gap}, beyond {error}. {CAUSES[cause]}"
    if np.isnan(pair.corrected_gap):
        text = "Neither is named the surer, which takes corrected sureness for both."
    else:
        text = f"Neither is named the surer: corrected {gap}, within {error}."
    higher, cause = pair.paper_advantage
    if higher:
        text += f" The published estimate, which is biased, is higher for {title(higher)}."
        text += f" {CAUSES[cause]}" * (cause == "compressed")
    return text


def _net_gain(pair: ClassifierPair) -> Iterator[str]:
    """The tiers rest on the published estimate, so they are quoted only where there is no other."""
    useless = pair.a.useless_point or pair.b.useless_point
    if pair.delta_corrected is not None or not pair.has_tiers or useless:
        return
    words, names = class_words(pair.a.bootstrap.class_names), (pair.first, pair.second)
    gains = listing(
        f"{count(abs(n), f'{word} lesion')}{f' for {title(names[n > 0])}' if n else ''}"
        for n, word in zip(pair.net_gain().values(), words, strict=True)
    )
    yield f"By that estimate the net gain, without lesions that are always wrong, is {gains}."


def _surely_wrong(analysis: Analysis) -> Iterator[str]:
    counts = [
        f"{count(n, 'lesion')} with {title(name)}"
        for name, one in analysis.classifiers.items()
        if one.better_than_chance and (n := int(one.surely_wrong.sum()))
    ]
    if counts:
        yield (
            f"Sure does not mean right. Of high {sureness_words(analysis)}, yet nearly always "
            f"misclassified: {listing(counts)}."
        )


def _size(analysis: Analysis) -> Iterator[str]:
    if baseline := analysis.baseline:
        verdicts = [
            f"{listing(map(title, names))} {'does' if len(names) == 1 else 'do'} {how}"
            for names, how in ((baseline.beaten_by, "better"), (baseline.beats, "worse"))
            if names
        ]
        verdict = ", and ".join(verdicts) or "No classifier is shown to do better"
        yield f"Lesion size alone gives a test AUC of {baseline.wilcoxon.text(2)}. {verdict}."


def _condition(analysis: Analysis, conditions: Breakdown) -> str:
    own, text = conditions.own_auc, ""
    if own.known:
        text = f"By itself, {conditions.column} gives a test AUC of {own.text(2)}"
        text += (
            ", so a classifier can gain from recognising the condition rather than the disease. "
            "The AUCs within each condition are free of that. "
            if conditions.confounded
            else ", so it is not shown to be tied to the class. "
        )
    for name, one in analysis.classifiers.items():
        areas = [(level, level.classifiers[name].oob_wilcoxon_auc) for level in conditions.levels]
        within = [f"{area.median:.2f} within {level.name}" for level, area in areas if area.known]
        if len(within) > MOST_LEVELS_NAMED:
            known = [area.median for _, area in areas if area.known]
            within = [f"{min(known):.2f} to {max(known):.2f} within {len(known)} conditions"]
        pooled = f"{one.intervals['oob_wilcoxon_auc'].median:.2f} pooled"
        text += f"{title(name)} has {listing([pooled, *within])}. "
    if small := [level.name for level, area in areas if not area.known]:
        text += (
            f"A class has too few lesions for an AUC within {name_some(small, MOST_LEVELS_NAMED)}."
        )
    return text.strip()


def _subgroups(analysis: Analysis, subgroups: Breakdown) -> Iterator[str]:
    ranges = []
    for name in analysis.classifiers:
        values = [(level.classifiers[name].best_sureness, level.name) for level in subgroups.levels]
        known = sorted((value.median, level) for value, level in values if value.known)
        if len(known) > 1:
            ends = ["{:.2f} ({})".format(*known[end]) for end in (0, -1)]
            ranges.append(f"from {ends[0]} to {ends[1]} with {title(name)}")
    if ranges:
        yield f"By {subgroups.column}, median {sureness_words(analysis)} runs {listing(ranges)}."
