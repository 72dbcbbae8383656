"""Decisions at a threshold: the operating point, and the performance metric curves."""

from dataclasses import dataclass

import numpy as np

from sureness.evaluation.bootstrap import Bootstrap
from sureness.evaluation.measures.held_out import chunks, pack, probability
from sureness.jit import Flags, Floats
from sureness.stats.decisions import sensitivity_thresholds
from sureness.stats.intervals import Interval, percentiles, share

N_STEPS = 200
TARGETS = np.linspace(0.01, 1, 100)


@dataclass(frozen=True, eq=False)
class OperatingPoint:
    """Over the resamples, each at its own threshold."""

    threshold: Interval
    train_sensitivity: Interval
    sensitivity: Interval
    specificity: Interval
    correct: Floats
    """(lesion,): the share of its tests in which it was classified correctly."""

    def intervals(self) -> dict[str, Interval]:
        return {name: value for name, value in vars(self).items() if isinstance(value, Interval)}


@dataclass(frozen=True, eq=False)
class MetricCurves:
    """Each curve is (3, point): the median, 2.5th and 97.5th percentile over the resamples."""

    thresholds: Floats
    test: dict[str, Floats]
    """Sensitivity, specificity, PPV and NPV at each of `thresholds`."""
    targets: Floats
    training: dict[str, Floats]
    """The threshold at which sensitivity or specificity reaches each of `targets`, if known."""


def operating_point(bootstrap: Bootstrap, logits: Floats, thresholds: Floats) -> OperatingPoint:
    """From the resamples' rows. A lesion at or above the threshold is called positive."""
    positive, tested = bootstrap.positive, bootstrap.tested
    right = (logits >= thresholds[:, np.newaxis]) == positive
    drawn = bootstrap.counts * positive
    train_sensitivity = share(_row_sums(drawn * right), _row_sums(drawn))
    right &= tested
    specificity, sensitivity = (
        Interval.of(share(_row_sums(right & members), size))
        for members, size in zip((~positive, positive), bootstrap.test_sizes, strict=True)
    )
    return OperatingPoint(
        Interval.of(probability(thresholds)),
        Interval.of(train_sensitivity if knows_training(logits) else []),
        sensitivity,
        specificity,
        share(right.sum(axis=0, dtype=np.uint32), bootstrap.times_tested),
    )


def knows_training(logits: Floats) -> bool:
    """Outputs computed elsewhere may cover the test sets only."""
    return not np.isnan(logits).any()


def metric_curves(bootstrap: Bootstrap, logits: Floats) -> MetricCurves:
    """Predictive values are for the prevalence at which the outputs are stated."""
    positive, prevalence = bootstrap.positive, bootstrap.prevalence
    sensitivity = _shares_called(logits, bootstrap.tested & positive)
    specificity = 1 - _shares_called(logits, bootstrap.tested & ~positive)
    hits, rejections = prevalence * sensitivity, (1 - prevalence) * specificity
    test = {
        "Sensitivity": sensitivity,
        "Specificity": specificity,
        "PPV": share(hits, hits + (1 - prevalence) * (1 - specificity)),
        "NPV": share(rejections, rejections + prevalence * (1 - sensitivity)),
    }
    sides = {"Sensitivity": (positive, 1), "Specificity": (~positive, -1)}
    training = {
        name: percentiles(_training_thresholds(bootstrap, logits, *side).T)
        for name, side in sides.items()
        if knows_training(logits)
    }
    curves = {name: _where_mostly_known(values) for name, values in test.items()}
    return MetricCurves(np.arange(N_STEPS) / N_STEPS, curves, TARGETS, training)


def _row_sums(values: np.ndarray) -> np.ndarray:
    return values.sum(axis=1, dtype=np.uint32)


def _where_mostly_known(values: Floats) -> Floats:
    """A predictive value is undefined where nothing is called; a few resamples make no curve."""
    return np.where(np.isnan(values).mean(axis=0) < 0.5, percentiles(values.T), np.nan)


def _shares_called(logits: Floats, included: Flags) -> Floats:
    """(resample, threshold): the share of the included lesions at or above each threshold."""
    parts = []
    for rows in chunks(*included.shape):
        packed, _, sizes = pack(logits[rows], included[rows])
        steps = np.minimum(probability(packed) * N_STEPS, N_STEPS - 1).astype(np.intp)
        cells = steps + N_STEPS * np.arange(len(steps))[:, np.newaxis]
        tally = np.bincount(cells[packed < np.inf], minlength=N_STEPS * len(steps))
        from_top = tally.reshape(-1, N_STEPS)[:, ::-1].cumsum(axis=1)[:, ::-1]
        parts.append(share(from_top, sizes[:, np.newaxis]))
    return np.vstack(parts)


def _training_thresholds(bootstrap: Bootstrap, logits: Floats, members: Flags, sign: int) -> Floats:
    """(resample, target). Specificity is the sensitivity for the negatives, scores reversed."""
    parts = [
        sensitivity_thresholds(
            sign * logits[rows].compress(members, axis=1),
            bootstrap.counts[rows].compress(members, axis=1),
            TARGETS,
        )
        for rows in chunks(*logits.shape)
    ]
    return probability(sign * np.vstack(parts))
