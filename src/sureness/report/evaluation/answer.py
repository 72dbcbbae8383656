"""The answer in three sentences: whether a classifier works, which to use, and how sure it is."""

from collections.abc import Iterator, Sequence

import numpy as np

from sureness.evaluation.measures.analysis import Analysis
from sureness.evaluation.measures.comparison import ClassifierPair
from sureness.evaluation.measures.performance import Performance
from sureness.evaluation.measures.validation import Validation
from sureness.report.evaluation.cautions import ENOUGH_TESTS, external_faults
from sureness.wording import count, listing, p_text, title

WEAK_AUC = 0.7
"""Below this, discrimination is by convention called poor."""
TRUST = (
    (0.8, "one lesion's probability depends little on the training set, right or wrong"),
    (0.5, "read one lesion's probability as a rough guide only"),
    (0.0, "do not rely on one lesion's probability"),
)
"""What follows from a median sureness of at least each value. The steps are ours."""


def answer(analysis: Analysis, validation: Validation | None) -> list[str]:
    external = validation if validation and validation.external else None
    chosen = recommended(analysis)
    return [
        _whether(analysis, external),
        _which(analysis, chosen, external),
        _how_sure(analysis, chosen),
    ]


def recommended(analysis: Analysis) -> list[str]:
    """Of those that work, the unbeaten in AUC; and of those, the unbeaten in corrected sureness."""
    names = [name for name, one in analysis.classifiers.items() if _usable(one)]
    for winner_of in (_more_accurate, _steadier):
        pairs = _among(analysis, names)
        beaten = {_other(pair, winner) for pair in pairs if (winner := winner_of(pair))}
        names = [name for name in names if name not in beaten] or names
    return names


def _usable(one: Performance) -> bool:
    return one.better_than_chance and not one.flat


def _more_accurate(pair: ClassifierPair) -> str | None:
    return pair.higher_auc


def _steadier(pair: ClassifierPair) -> str | None:
    """Squeezing its outputs makes any classifier surer: no merit, if they get less true."""
    surer, cause = pair.advantage
    own, other = (pair.a, pair.b) if surer == pair.first else (pair.b, pair.a)
    less_true = own.intervals["brier"].median > other.intervals["brier"].median
    return None if cause == "compressed" and less_true else surer


def _among(analysis: Analysis, names: Sequence[str]) -> list[ClassifierPair]:
    return [pair for pair in analysis.comparisons if {pair.first, pair.second} <= set(names)]


def _other(pair: ClassifierPair, name: str) -> str:
    return pair.second if name == pair.first else pair.first


def _names(names: Sequence[str], singular: str = "", plural: str = "") -> str:
    """The names, and the verb that agrees with them."""
    return f"{listing(map(title, names))} {plural if len(names) > 1 else singular}".strip()


def _whether(analysis: Analysis, external: Validation | None) -> str:
    classifiers = analysis.classifiers
    areas = {name: one.intervals["oob_wilcoxon_auc"].median for name, one in classifiers.items()}

    def evidence(names: list[str]) -> str:
        values = listing(f"{areas[name]:.2f}" for name in names)
        found = [p_text(classifiers[name].chance.p) for name in names]
        tests = listing(found) if len(set(found)) > 1 else found[0] + " for each" * (len(found) > 1)
        return f"with a test AUC of {values} (permutation test, {tests})"

    clauses = []
    if working := [name for name, one in classifiers.items() if one.better_than_chance]:
        weakly = " only weakly" if max(areas[name] for name in working) < WEAK_AUC else ""
        subject = _names(working, "separates", "separate")
        clauses.append(f"{subject} the classes{weakly}, {evidence(working)}")
    if failing := [name for name in classifiers if name not in working]:
        subject = _names(failing, "is", "are")
        clauses.append(f"{subject} not shown to beat chance, {evidence(failing)}")
    if external:
        found = {name: one["wilcoxon_auc"].value for name, one in external.measures.items()}
        known = [f"{auc:.2f} for {title(name)}" for name, auc in found.items() if not np.isnan(auc)]
        lesions = count(external.n_negative + external.n_positive, "new lesion")
        clauses += [f"on {lesions} the AUC is {listing(known)}"] if known else []
    return "; ".join(clauses) + "."


def _which(analysis: Analysis, chosen: list[str], external: Validation | None) -> str:
    if not chosen:
        lead = {1: "Do not use it", 2: "Use neither"}.get(len(analysis.classifiers), "Use none")
        if any(one.better_than_chance for one in analysis.classifiers.values()):
            return f"{lead}: no model trained on all the lesions both beats chance and varies."
        return f"{lead}: a model that is not shown to beat chance may have learnt only noise."
    names = " or ".join(map(title, chosen))
    if external and all(external.measures[name]["wilcoxon_auc"].low <= 0.5 for name in chosen):
        return (
            f"Do not use {names} on lesions like the new ones yet: the 95% confidence interval "
            "of the AUC there reaches down to chance."
        )
    reasons = [_tie(analysis, chosen)] if len(chosen) > 1 else []
    reasons += [_why_not(analysis, name) for name in analysis.classifiers if name not in chosen]
    target = analysis.settings.target_sensitivity
    measures = external.measures if external else {}
    faults = {n: dict(external_faults(measures[n], target)) for n in chosen if n in measures}
    if faults and all(faults.values()):
        names += ", but only on lesions like the training ones"
    text = f"Use {names}: {'; '.join(reasons) or 'it is the only classifier that was tried'}"
    reservations = [*_reservations(analysis, chosen)] + [
        f"the {listing(failed)} of {title(name)} failed on the new lesions"
        for name, failed in faults.items()
        if failed
    ]
    if reservations:
        text += f"; however, {', and '.join(reservations)}"
    return f"{text}."


def _reservations(analysis: Analysis, chosen: list[str]) -> Iterator[str]:
    if analysis.baseline and not set(chosen) & set(analysis.baseline.beaten_by):
        worse = set(chosen) <= set(analysis.baseline.beats)
        yield f"lesion size alone {'does better' if worse else 'may do as well'}"
    if useless := [name for name in chosen if analysis.classifiers[name].useless_point]:
        yield f"the operating point of {_names(useless)} is useless for decisions"


def _tie(analysis: Analysis, chosen: list[str]) -> str:
    pairs = _among(analysis, chosen)
    if any(pair.delta_corrected is None for pair in pairs):
        return (
            "they are not shown to differ in AUC, and the published estimate of sureness is too "
            "biased to choose by"
        )
    if squeezed := list(dict.fromkeys(name for pair in pairs if (name := pair.advantage[0]))):
        return (
            f"they are not shown to differ in AUC, and {_names(squeezed, 'is', 'are')} surer only "
            "through compressed outputs, at the cost of a worse Brier score"
        )
    return "they are not shown to differ in AUC or in corrected sureness"


def _why_not(analysis: Analysis, name: str) -> str:
    one = analysis.classifiers[name]
    if not one.better_than_chance:
        return f"{title(name)} is not shown to beat chance"
    if one.flat:
        return f"{title(name)}, trained on all the lesions, gives each the same output"
    usable = [other for other, its in analysis.classifiers.items() if _usable(its)]
    pairs = {_other(p, name): p for p in _among(analysis, usable) if name in (p.first, p.second)}
    if better := [other for other, pair in pairs.items() if _more_accurate(pair) == other]:
        return f"{title(name)} has a lower AUC than {_names(better)}"
    other, pair = next(item for item in pairs.items() if _steadier(item[1]) == item[0])
    return (
        f"{title(other)} has a corrected sureness {abs(pair.corrected_gap):.2f} higher than "
        f"that of {title(name)}, and no difference in AUC is shown"
    )


def _how_sure(analysis: Analysis, chosen: list[str]) -> str:
    if not chosen:
        return "Sureness is no merit here: an output can be steady and still say nothing."
    found = [analysis.classifiers[name].intervals for name in chosen]
    corrected = all(intervals["corrected_sureness"].known for intervals in found)
    medians = [one["corrected_sureness" if corrected else "sureness"].median for one in found]
    if np.isnan(medians).any():
        return "Sureness is unknown, since the lesions were tested too seldom."
    values = listing(f"{v:.2f} for {title(name)}" for name, v in zip(chosen, medians, strict=True))
    if np.median(analysis.bootstrap.times_tested) < ENOUGH_TESTS:
        advice = "but so few resamples make it too high to trust"
    elif corrected:
        advice = "so " + next(words for least, words in TRUST if min(medians) >= least)
    else:
        advice = "but it can be far off, and is often too low where features are selected"
    if not corrected:
        return f"Only the published estimate of sureness is known: a median of {values}, {advice}."
    widths = listing(f"{100 * (1 - value):.0f}" for value in medians)
    return (
        f"Median corrected sureness is {values}: over other training cohorts of this size, a "
        f"typical lesion's probability would span {widths} percentage points, {advice}."
    )
