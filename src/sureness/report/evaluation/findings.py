"""The results in plain words, and what should temper them."""

from collections.abc import Iterator

import numpy as np

from sureness.classifiers import NAMES
from sureness.evaluation.measures.analysis import Analysis
from sureness.evaluation.measures.comparison import ClassifierPair
from sureness.evaluation.measures.performance import Performance
from sureness.evaluation.measures.repeatability import FEWEST_TESTS, FEWEST_TESTS_FOR_ERROR
from sureness.evaluation.measures.subgroups import Breakdown
from sureness.stats.intervals import median
from sureness.wording import class_words, count, listing, percent, title

ENOUGH_TESTS = 100
SHORTFALL = 0.05
"""A gap of more than this from the target sensitivity is worth a note."""
PREVALENCE_GAP = 0.1
AUC_GAP = 0.05
MOST_COMPARED = 3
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
SELECTION_BIAS = (
    "Resampling understates the sureness of stepwise selection, most in small cohorts, which may "
    "explain part of the difference."
)


def findings(analysis: Analysis) -> list[str]:
    sentences = [_classifier(name, one) for name, one in analysis.classifiers.items()]
    sentences += [_comparison(comparison) for comparison in leading_comparisons(analysis)]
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


def cautions(analysis: Analysis) -> list[str]:
    notes = list(_few_tests(analysis))
    if analysis.bootstrap.selection_used_labels:
        notes.append(
            "The features were chosen with the labels of these same lesions, outside the "
            "resamples, so every AUC here is optimistic. Confirm it on other lesions."
        )
    for name, one in analysis.classifiers.items():
        built_in = analysis.bootstrap.methods.get(name) in NAMES
        notes += _doubts(title(name), one, analysis, built_in)
        notes += _gaps(title(name), one)
    return notes


def _classifier(name: str, one: Performance) -> str:
    intervals, point = one.intervals, one.point
    areas = f"a test-set Wilcoxon AUC of {intervals['oob_wilcoxon_auc'].text(2)}"
    if intervals["auc"].known:
        areas = f"a 0.632+ AUC of {intervals['auc'].text(2)} and {areas}"
    verb = "separates the classes" if one.better_than_chance else "is not shown to beat chance"
    text = f"{title(name)} {verb}, with {areas}."
    if point.sensitivity.known:
        text += (
            f" At its threshold, test sensitivity is {point.sensitivity.median:.0%} and "
            f"specificity {point.specificity.median:.0%}."
        )
    if intervals["sureness"].known:
        sureness = intervals["sureness"].median
        text += (
            f" Median sureness is {sureness:.2f}: as the training set changes, a typical lesion's "
            f"output moves over a range of {1 - sureness:.2f}."
        )
    return text


def _comparison(pair: ClassifierPair) -> str:
    first, second = title(pair.first), title(pair.second)
    delta = pair.delta_auc if pair.delta_auc.known else pair.delta_wilcoxon
    if pair.higher_auc:
        text = f"{title(pair.higher_auc)} has the higher AUC"
    elif pair.paper_higher_auc:
        text = (
            f"By the paper's rule {title(pair.paper_higher_auc)} has the higher AUC, but the "
            "evidence is weak, since the test sets' Wilcoxon AUCs do not confirm it"
        )
    else:
        text = f"There is no evidence that {first} and {second} differ in AUC"
    text += f" ({second} minus {first}: {delta.text()})."
    compared = np.count_nonzero(~np.isnan(pair.delta_sureness))
    if not compared:
        return text
    surer, cause = pair.advantage
    if surer is None:
        text += " They are about equally sure of the typical lesion."
    else:
        lesions = pair.surer[surer]
        text += (
            f" {title(surer)} is surer of {lesions.sum() / compared:.0%} of the lesions "
            f"({np.sum(lesions & pair.beyond_error) / compared:.0%} beyond Monte Carlo error), "
            f"and the median difference is {abs(median(pair.delta_sureness)):.2f}. {CAUSES[cause]}"
        )
        winner, other = (pair.a, pair.b) if surer == pair.first else (pair.b, pair.a)
        if other.selection and not winner.selection:
            text += f" {SELECTION_BIAS}"
    if pair.has_tiers:
        words = class_words(pair.a.bootstrap.class_names)
        gains = listing(
            f"{count(abs(n), f'{word} lesion')}{f' for {second if n > 0 else first}' if n else ''}"
            for n, word in zip(pair.net_gain().values(), words, strict=True)
        )
        text += f" Where both are right equally often, the net gain in sureness is {gains}."
    return text


def _surely_wrong(analysis: Analysis) -> Iterator[str]:
    wrong = {name: int(one.surely_wrong.sum()) for name, one in analysis.classifiers.items()}
    if counts := [f"{count(n, 'lesion')} with {title(name)}" for name, n in wrong.items() if n]:
        yield f"Sure does not mean right. Sure, yet nearly always misclassified: {listing(counts)}."


def _size(analysis: Analysis) -> Iterator[str]:
    if baseline := analysis.baseline:
        better = [title(name) for name, gain in baseline.gains.items() if gain.low > 0]
        verdict = (
            f"{listing(better)} {'does' if len(better) == 1 else 'do'} better than that"
            if better
            else "No classifier is shown to do better than that"
        )
        yield f"Lesion size alone gives a 0.632+ AUC of {baseline.auc.text(2)}. {verdict}."


def _condition(analysis: Analysis, conditions: Breakdown) -> str:
    own, text = conditions.own_auc, ""
    if own.known:
        text = f"The condition {conditions.column} alone gives a Wilcoxon AUC of {own.text(2)}"
        text += (
            ", so a classifier can gain from recognising the condition rather than the disease. "
            "The AUCs within each condition are free of that. "
            if own.low > 0.5
            else ", so it is not shown to be tied to the class. "
        )
    for name, one in analysis.classifiers.items():
        areas = [(level, level.classifiers[name].oob_wilcoxon_auc) for level in conditions.levels]
        within = [f"{area.median:.2f} within {level.name}" for level, area in areas if area.known]
        pooled = f"{one.intervals['oob_wilcoxon_auc'].median:.2f} pooled"
        text += f"{title(name)} has {listing([pooled, *within])}. "
    if small := [level.name for level, area in areas if not area.known]:
        text += f"A class has too few lesions for an AUC within {listing(small)}."
    return text.strip()


def _subgroups(analysis: Analysis, subgroups: Breakdown) -> Iterator[str]:
    ranges = []
    for name in analysis.classifiers:
        values = [(level.classifiers[name].sureness, level.name) for level in subgroups.levels]
        known = sorted((value.median, level) for value, level in values if value.known)
        if len(known) > 1:
            ends = ["{:.2f} ({})".format(*known[end]) for end in (0, -1)]
            ranges.append(f"from {ends[0]} to {ends[1]} with {title(name)}")
    if ranges:
        yield f"By {subgroups.column}, median sureness runs {listing(ranges)}."


def _few_tests(analysis: Analysis) -> Iterator[str]:
    times = analysis.bootstrap.times_tested
    if np.median(times) < ENOUGH_TESTS:
        yield (
            f"A typical lesion was tested only {count(int(np.median(times)), 'time')}. So few "
            "outputs understate their own range, and sureness comes out too high. "
            "Use 2000 resamples for results to publish."
        )
    for fewest, lacks in (FEWEST_TESTS, "sureness"), (FEWEST_TESTS_FOR_ERROR, "Monte Carlo error"):
        if rare := int(np.sum(times < fewest)):
            yield f"No {lacks} is given for {count(rare, 'lesion')} tested under {fewest} times."


def _doubts(name: str, one: Performance, analysis: Analysis, built_in: bool) -> Iterator[str]:
    if one.nearly_constant:
        yield (
            f"{name} gives nearly constant outputs. A constant has a sureness of 1 and says "
            "nothing, so its sureness is no merit."
        )
    elif not one.ranks_comparable:
        yield (
            f"{name} gives the same output to {one.tied:.0%} of pairs of test lesions. Ties carry "
            "no order, so its rank sureness is too high to compare with others'."
        )
    gap = one.intervals["auc"].median - one.intervals["oob_wilcoxon_auc"].median
    if gap > AUC_GAP:
        yield (
            f"The 0.632+ AUC of {name} is {gap:.2f} above its test-set Wilcoxon AUC. With few "
            "lesions or little signal it is optimistic, so report both."
        )
    mean, prevalence = one.calibration.mean_output, analysis.bootstrap.cohort_prevalence
    if abs(mean - prevalence) > PREVALENCE_GAP and not built_in:
        yield (
            f"The mean test output of {name} is {mean:.2f} at the cohort's prevalence, which is "
            f"{prevalence:.2f}. If it was trained with balanced classes, say so with "
            "output_prevalence=0.5 (--output-prevalence): sureness depends on the scale."
        )
    target, reached = analysis.settings.target_sensitivity, one.point.sensitivity.median
    if one.rule != "given" and reached < target - SHORTFALL:
        cause = "training outputs" if one.rule == "training" else "out-of-fold outputs"
        yield (
            f"{name} reaches a test sensitivity of {reached:.0%}, short of the target of "
            f"{percent(target)}: thresholds set on its {cause} do not carry over to new lesions."
        )


def _gaps(name: str, one: Performance) -> Iterator[str]:
    """What outputs computed elsewhere do not allow."""
    if np.isnan(one.auc.apparent):
        yield f"{name} has no 0.632+ AUC, which needs a full-data model's output for every lesion."
    elif not one.intervals["auc"].known:
        yield (
            f"{name} has no 0.632+ AUC, which holds only for bootstrap resamples: these test sets "
            f"hold {one.bootstrap.tested.mean():.0%} of the lesions, not about 37%."
        )
    if one.rule is None:
        yield (
            f"{name} has no operating point, fraction correct or tiers, which need a threshold "
            "for each resample, or the outputs for its training lesions."
        )
