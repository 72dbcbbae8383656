"""A methods paragraph for the robustness analysis, from the settings that were used."""

from collections.abc import Iterator
from importlib.metadata import version

from sureness.robustness.analysis import RobustnessAnalysis
from sureness.robustness.cases import compared_levels
from sureness.robustness.draws import MOST_FOR_PRECISION
from sureness.stats.delong import POWER
from sureness.stats.holm import ALPHA
from sureness.wording import count, listing


def methods_paragraph(analysis: RobustnessAnalysis) -> str:
    return " ".join((*_design(analysis), *_resampling(analysis), *_verdicts(analysis)))


def _design(analysis: RobustnessAnalysis) -> Iterator[str]:
    tested, (reference, *others) = analysis.dataset.features, compared_levels(analysis)
    yield (
        f"We compared {count(tested.shape[1], 'feature')} across {analysis.condition} "
        f"({listing(others)} against {reference}) with sureness {version('sureness')}, following "
        "Whitney et al. (J Med Imaging 2019;6:031408)."
    )
    if untested := list(analysis.values.columns.difference(tested.columns)):
        yield f"Size features ({listing(untested)}) were described but not tested."
    if tested.isna().any(axis=None):
        yield "Each feature was analysed in the lesions that had a value for it."
    if analysis.settings.by:
        yield f"The analysis was repeated within each level of {analysis.settings.by}."


def _resampling(analysis: RobustnessAnalysis) -> Iterator[str]:
    n_resamples = analysis.n_resamples
    clustered = any(found.clustered for found in analysis.tables)
    pairs_only = analysis.settings.pair and all(
        found.in_cell.any(axis=1).sum() == len(found.lesions) for found in analysis.tables
    )
    units = "lesions" if analysis.dataset.groups is None or pairs_only else "patients"
    yield (
        "Within each class, distributions were compared by the two-sample Kolmogorov–Smirnov "
        "test, exact given ties."
    )
    if clustered:
        yield (
            f"Where {units} contributed several rows to a class, the p-value was instead the "
            f"larger of those from {n_resamples:,} permutations and as many sign flips of whole "
            f"{units}, and the variance of an AUC was Obuchowski's for clustered data."
        )
    yield (
        f"Each feature's Wilcoxon AUC was estimated, in one direction for both conditions, from "
        f"{n_resamples:,} bootstrap resamples of {units}, stratified by class and condition "
        f"(random seed {analysis.settings.random_seed})."
    )
    if any(found.n_paired for found in analysis.tables):
        yield f"For {units} seen under both conditions, resampling and tests were paired."
    which = "the same" if n_resamples <= MOST_FOR_PRECISION else f"the first {MOST_FOR_PRECISION:,}"
    yield (
        f"Average precision was computed on {which} resamples, as drawn and with the larger class "
        "thinned to the size of the smaller."
    )


def _verdicts(analysis: RobustnessAnalysis) -> Iterator[str]:
    yield (
        "A feature was called better than chance in a condition by a two-sided rank-sum test, with "
        "Holm's correction over all features and both conditions."
    )
    yield (
        "A feature passed the uncorrected screen if its 95% percentile interval excluded 0.5 in "
        "both conditions. It was then called equivalent if two one-sided tests placed its "
        f"difference in AUC within ±{analysis.settings.margin:g}; otherwise different if a "
        "two-sided test found a difference; and otherwise inconclusive."
    )
    yield (
        "These tests joined a Wilson score interval for each AUC by Newcombe's method, at the "
        "effective sample size given by DeLong's variance (reduced for equivalence, to allow for "
        "one unseen outlier), with Student's t on one degree of freedom fewer than the size of "
        "the smallest class."
    )
    yield (
        f"Holm's correction over all the features tested held the family-wise error at {ALPHA} "
        "for each kind of test in each comparison. The sample size needed assumed equal AUCs, the "
        f"present mix of classes and conditions, Holm's strictest level and {POWER:.0%} power."
    )
