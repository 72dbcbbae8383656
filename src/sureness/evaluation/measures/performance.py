"""Everything that is measured of one classifier, beginning with its 0.632+ bootstrap AUC.

The AUC is that of Sahiner, Chan and Hadjiiski (2008), on proper binormal fits.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import logit

from sureness.evaluation.bootstrap import Bootstrap, ClassifierOutputs
from sureness.evaluation.measures.calibration import Calibration, Errors, calibrate, measure_errors
from sureness.evaluation.measures.corrected import corrected_sureness
from sureness.evaluation.measures.held_out import probability, rank_test_sets
from sureness.evaluation.measures.operating import (
    MetricCurves,
    OperatingPoint,
    metric_curves,
    operating_point,
)
from sureness.evaluation.measures.repeatability import Repeatability, measure_repeatability
from sureness.evaluation.measures.roc import RocBand, roc_band
from sureness.jit import Flags, Floats
from sureness.stats.binormal.fit import BinormalFit, BinormalFits, fit_binormal_rows
from sureness.stats.decisions import logit_shift
from sureness.stats.intervals import LEVELS, UNKNOWN, Interval, known_mean, median
from sureness.stats.permutation import ChanceTest, chance_of_ranks

BOOTSTRAP_TEST_SHARES = (0.25, 0.45)
"""A bootstrap leaves out about 0.368 of the lesions, on which the weights of 0.632+ rest."""
SURE = 0.8
RARELY_CORRECT = 0.05
NEARLY_CONSTANT_SPAN = 0.2
"""Of the logit, which is at most 0.05 of the output."""
MANY_TIES = 0.1
MOSTLY = 0.5
LEAST_USEFUL = 0.1
"""Of sensitivity + specificity - 1, which is 0 for calls made at random."""


@dataclass(frozen=True, eq=False)
class Auc:
    """Arrays have one value a resample."""

    apparent: float
    """Of the model trained and scored on all lesions."""
    test: Floats
    corrected: Floats
    """0.632+. NaN without a full-data model, or for resamples that are not a bootstrap's."""
    degenerate: int
    """Test sets whose scores define no curve."""
    fits: BinormalFits

    def curves(self) -> list[BinormalFit]:
        """The test fits of the resamples at the median, 2.5th and 97.5th percentile."""
        order = np.lexsort((self.test, self.corrected))
        return [self.fits[int(order[round(level * (len(order) - 1))])] for level in LEVELS]


def measure_auc(logits: Floats, tested: Flags, positive: Flags, n_jobs: int) -> Auc:
    """`logits` has a row for each resample, and then the full-data model's."""
    has_full_model = not np.isnan(logits[-1]).any()
    included = np.vstack([tested, np.ones_like(positive)]) if has_full_model else tested
    fits = fit_binormal_rows(positive, logits[: len(included)], included, n_jobs)
    apparent = float(fits.auc[-1]) if has_full_model else np.nan
    test = fits.auc[: len(tested)]
    least, most = BOOTSTRAP_TEST_SHARES
    applies = has_full_model and least <= np.count_nonzero(tested) / tested.size <= most
    corrected = auc_632_plus(apparent, test) if applies else np.full(len(test), np.nan)
    return Auc(apparent, test, corrected, int(fits.degenerate[: len(tested)].sum()), fits)


def auc_632_plus(apparent: float, test: Floats) -> Floats:
    """Weigh each test AUC against the apparent one, the more as the model overfits."""
    overfit = (test > 0.5) & (test < apparent)
    rate = np.divide(apparent - test, apparent - 0.5, out=1.0 * (test <= 0.5), where=overfit)
    weight = 0.632 / (1 - 0.368 * rate)
    return (1 - weight) * apparent + weight * np.maximum(test, 0.5)


@dataclass(frozen=True, eq=False, kw_only=True)
class Performance:
    bootstrap: Bootstrap
    outputs: ClassifierOutputs
    auc: Auc
    wilcoxon: Floats
    """(resample,): the Wilcoxon area on each test set."""
    chance: ChanceTest
    lesions: Repeatability
    corrected_sureness: Floats | None
    """(lesion,). None if no models were trained without copies."""
    points: dict[str, OperatingPoint]
    """Under each threshold rule that is known."""
    rule: str | None
    """The one in use."""
    calibration: Calibration
    errors: Errors
    span: float
    """The typical range of the central 90% of a test set's logits."""
    tied: float
    """The typical share of pairs of test lesions with the same output."""
    flat_share: float
    """The share of resamples in which all test lesions have the same output."""

    @cached_property
    def point(self) -> OperatingPoint:
        unknown = np.full(len(self.bootstrap.ids), np.nan)
        blank = OperatingPoint(UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, unknown)
        return self.points[self.rule] if self.rule else blank

    @cached_property
    def curves(self) -> MetricCurves:
        return metric_curves(self.bootstrap, self.outputs.logits[:-1])

    @cached_property
    def roc(self) -> RocBand:
        return roc_band(self.outputs.logits[:-1], self.bootstrap.tested, self.bootstrap.positive)

    @property
    def best_sureness(self) -> Floats:
        """Corrected if that is known, and otherwise the paper's."""
        corrected = self.corrected_sureness
        return self.lesions.sureness if corrected is None else corrected

    @cached_property
    def intervals(self) -> dict[str, Interval]:
        """Over the resamples, and for the kinds of sureness over the lesions."""
        corrected = self.corrected_sureness
        return {
            "auc": Interval.of(self.auc.corrected),
            "oob_binormal_auc": Interval.of(self.auc.test),
            "oob_wilcoxon_auc": Interval.of(self.wilcoxon),
            **self.point.intervals(),
            "brier": Interval.of(self.errors.brier),
            "sureness": Interval.of(self.lesions.sureness),
            "corrected_sureness": UNKNOWN if corrected is None else Interval.of(corrected),
            "rank_sureness": Interval.of(self.lesions.rank_sureness),
        }

    @property
    def full_output(self) -> Floats:
        """(lesion,): of the model trained on all lesions."""
        return probability(self.outputs.logits[-1])

    @property
    def better_than_chance(self) -> bool:
        return self.chance.passed

    @property
    def flat(self) -> bool:
        """Whether the full-data model gives every lesion the same output."""
        return bool(np.ptp(self.outputs.logits[-1]) == 0)

    @property
    def useless_point(self) -> bool:
        """Whether decisions at the threshold are hardly better than calls made at random."""
        return self.point.sensitivity.median + self.point.specificity.median - 1 < LEAST_USEFUL

    @property
    def always_wrong(self) -> Flags:
        return self.point.correct == 0

    @property
    def nearly_constant(self) -> bool:
        return self.span < NEARLY_CONSTANT_SPAN

    @property
    def ranks_comparable(self) -> bool:
        """Tied outputs carry no order, so their ranks look steadier than they are."""
        return self.tied < MANY_TIES and not self.nearly_constant

    @property
    def surely_wrong(self) -> Flags:
        return (self.best_sureness >= SURE) & (self.point.correct <= RARELY_CORRECT)

    @property
    def selection(self) -> dict[str, float] | None:
        """The share of resamples that chose each feature, the most often chosen first."""
        if self.outputs.selected is None:
            return None
        shares = self.outputs.selected[:-1].mean(axis=0)
        order = np.argsort(-shares, kind="stable")
        return {self.bootstrap.features[index]: float(shares[index]) for index in order}

    def record(self) -> dict[str, Any]:
        """Its entry in summary.json."""
        return {name: interval.record() for name, interval in self.intervals.items()} | {
            "apparent_auc": self.auc.apparent,
            "better_than_chance": self.better_than_chance,
            "permutation_test": self.chance._asdict(),
            "widening": self.outputs.distinct and self.outputs.distinct.widening,
            "flat": self.flat,
            "useless_operating_point": self.useless_point,
            "threshold_from": self.rule,
            "operating_points": {
                rule: {name: interval.record() for name, interval in point.intervals().items()}
                for rule, point in self.points.items()
            },
            "calibration": self.calibration._asdict(),
            "median_sureness_se": median(self.lesions.sureness_se),
            "mean_absolute_prediction_error": known_mean(self.errors.mape),
            "classification_instability": known_mean(self.errors.instability),
            "nearly_constant": self.nearly_constant,
            "surely_wrong": self.bootstrap.ids[self.surely_wrong].tolist(),
            "selection_frequency": self.selection,
            "degenerate_binormal_fits": self.auc.degenerate,
            "events": dict(self.outputs.events),
        }


def measure_performance(
    bootstrap: Bootstrap, outputs: ClassifierOutputs, threshold_from: str, seed: int, n_jobs: int
) -> Performance:
    tested, positive, logits = bootstrap.tested, bootstrap.positive, outputs.logits
    ranking = rank_test_sets(logits[:-1], tested, positive, n_jobs)
    lesions = measure_repeatability(logits[:-1], ranking.ranks, tested, n_jobs)
    flat_share = float(np.mean(ranking.tied == 1))
    if flat_share >= MOSTLY:  # a constant puts nothing in order, however steadily
        lesions = replace(lesions, rank_sureness=np.full(len(positive), np.nan))
    corrected = None
    if distinct := outputs.distinct:
        corrected = corrected_sureness(distinct.logits[:-1], distinct.widening, tested)
    preferred = ("given", threshold_from, "training")
    rule = next((rule for rule in preferred if rule in outputs.thresholds), None)
    full_threshold = outputs.thresholds[rule][-1] if rule else np.nan
    to_cohort = logit_shift(bootstrap.prevalence, bootstrap.cohort_prevalence)
    return Performance(
        bootstrap=bootstrap,
        outputs=outputs,
        auc=measure_auc(logits, tested, positive, n_jobs),
        wilcoxon=ranking.wilcoxon,
        chance=outputs.chance or chance_of_ranks(ranking.ranks, positive, bootstrap.units, seed),
        lesions=lesions,
        corrected_sureness=corrected,
        points={
            name: operating_point(bootstrap, logits[:-1], thresholds[:-1])
            for name, thresholds in outputs.thresholds.items()
        },
        rule=rule,
        calibration=calibrate(probability(logit(lesions.output) + to_cohort), positive),
        errors=measure_errors(logits, full_threshold, tested, positive, to_cohort, n_jobs),
        span=median(ranking.span),
        tied=median(ranking.tied),
        flat_share=flat_share,
    )
