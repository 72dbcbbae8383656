"""What should temper the findings, the gravest first."""

from collections.abc import Iterator

import numpy as np

from sureness.classifiers import NAMES
from sureness.classifiers.stepwise import CAPPED, EVENTS
from sureness.evaluation.measures.analysis import Analysis
from sureness.evaluation.measures.performance import Performance
from sureness.evaluation.measures.repeatability import FEWEST_TESTS, FEWEST_TESTS_FOR_ERROR
from sureness.evaluation.measures.validation import Estimate, Validation
from sureness.wording import count, percent, title

ENOUGH_TESTS = 100
"""With fewer, a lesion's outputs understate their own range."""
SHORTFALL = 0.05
"""A gap of more than this from the target sensitivity is worth a note."""
PREVALENCE_GAP = 0.1
AUC_GAP = 0.05
OFTEN = 0.05
"""A share of the resamples that fills both tails of a lesion's outputs, and so sets sureness."""
FAIR_SLOPES = (2 / 3, 3 / 2)
"""Calibration slopes within which odds of 9 to 1 are truly between about 4 and 27 to 1."""


def cautions(analysis: Analysis) -> list[str]:
    notes = []
    if analysis.bootstrap.selection_used_labels:
        notes.append(
            "The features were chosen with the labels of these same lesions, outside the "
            "resamples, so every AUC here is optimistic, and so is the test against chance. "
            "Confirm it on other lesions."
        )
    for name, one in analysis.classifiers.items():
        built_in = analysis.bootstrap.methods.get(name) in NAMES
        notes += _fitting(title(name), one)
        notes += _doubts(title(name), one, analysis, built_in)
        notes += _decisions(title(name), one, analysis.settings.target_sensitivity)
        notes += _gaps(title(name), one)
    return [*notes, *_few_tests(analysis)]


def far_outside_caution(n_far: int, n_lesions: int) -> list[str]:
    return [
        f"Far outside the range of the training data: {n_far:,} of {count(n_lesions, 'new lesion')}"
        ". Their outputs are extrapolations, however sure they look."
    ] * bool(n_far)


def validation_cautions(validation: Validation, target_sensitivity: float) -> list[str]:
    return [
        f"On the new lesions, {title(name)} {fault}."
        for name, measures in validation.measures.items()
        for _, fault in external_faults(measures, target_sensitivity)
        if validation.external
    ]


def external_faults(measures: dict[str, Estimate], target: float) -> Iterator[tuple[str, str]]:
    """What did not carry over to the new lesions, and how it shows."""
    slope, (least, most) = measures["calibration_slope"].value, FAIR_SLOPES
    if slope < least or slope > most:
        how = "too timid" if slope > most else "too extreme" if slope > 0 else "reversed"
        found = f"has a calibration slope of {slope:.2f}, where 1 is right"
        yield "calibration", f"{found}: its probabilities are {how} there"
    mean, share = measures["mean_output"].value, measures["prevalence"].value
    if abs(mean - share) > PREVALENCE_GAP:
        yield "calibration", f"gives a mean output of {mean:.2f}, though {share:.0%} are positive"
    reached = measures["sensitivity"]
    if reached.high < target and reached.value < target - SHORTFALL:
        found = f"reaches a sensitivity of {reached.value:.0%}"
        yield "sensitivity", f"{found}, short of the target of {percent(target)}"


def _fitting(name: str, one: Performance) -> Iterator[str]:
    if one.flat:
        yield (
            f"Trained on all the lesions, {name} gives every lesion the prevalence as its output: "
            "its calibration found no signal, or one that would have reversed the scores."
        )
    if one.flat_share >= OFTEN:
        yield (
            f"In {one.flat_share:.0%} of the resamples, {name} gave every lesion the same output. "
            "Those models raise its sureness and say nothing."
        )
    capped = one.outputs.events.get(EVENTS[CAPPED], 0) / len(one.bootstrap.counts)
    if capped >= OFTEN:
        yield (
            f"In {capped:.0%} of the resamples, {name} stopped at its cap of one feature for five "
            "training lesions. There are too many candidates for this cohort, and many of those "
            "chosen are noise."
        )


def _doubts(name: str, one: Performance, analysis: Analysis, built_in: bool) -> Iterator[str]:
    if one.nearly_constant and not one.flat:
        yield (
            f"{name} gives nearly constant outputs. A constant has a sureness of 1 and says "
            "nothing, so its sureness is no merit."
        )
    elif not (one.ranks_comparable or one.nearly_constant):
        yield (
            f"{name} gives the same output to {one.tied:.0%} of pairs of test lesions. Ties carry "
            "no order, so its rank sureness is too high to compare with others'."
        )
    gap = one.intervals["auc"].median - one.intervals["oob_wilcoxon_auc"].median
    if gap > AUC_GAP:
        advice = "report both" if one.better_than_chance else "do not quote it"
        yield (
            f"The 0.632+ AUC of {name} is {gap:.2f} above its test AUC. With few lesions or little "
            f"signal it is optimistic, so {advice}."
        )
    mean, prevalence = one.calibration.mean_output, analysis.bootstrap.cohort_prevalence
    if abs(mean - prevalence) > PREVALENCE_GAP and not built_in:
        yield (
            f"The mean test output of {name} is {mean:.2f} at the cohort's prevalence, which is "
            f"{prevalence:.2f}. If it was trained with balanced classes, say so with "
            "output_prevalence=0.5 (--output-prevalence): sureness depends on the scale."
        )


def _decisions(name: str, one: Performance, target: float) -> Iterator[str]:
    reached, specificity = one.point.sensitivity.median, one.point.specificity.median
    if one.useless_point and one.better_than_chance:
        yield (
            f"The operating point of {name} is useless: a test sensitivity of {reached:.0%} with a "
            f"specificity of {specificity:.0%} is little better than calling lesions at random."
        )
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
