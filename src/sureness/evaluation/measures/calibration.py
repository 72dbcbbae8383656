"""Whether outputs mean what they say, and how far they move from the full-data model's."""

from typing import NamedTuple

import numpy as np
from scipy.special import logit

from sureness.evaluation.measures.held_out import chunks, probability
from sureness.evaluation.measures.repeatability import N_BINS, equal_bins
from sureness.jit import Flags, Floats
from sureness.parallel import spread
from sureness.stats.decisions import fit_platt
from sureness.stats.intervals import share, wilson_limits

FEWEST_IN_BIN = 10
NEAREST_TO_CERTAIN = 1e-6
"""Outputs of exactly 0 or 1, as forests give, would otherwise decide the slope alone."""


class Calibration(NamedTuple):
    """The curve has one value a bin of lesions with neighbouring outputs."""

    predicted: Floats
    observed: Floats
    low: Floats
    high: Floats
    slope: float
    """Of a logistic regression on the logit: 1 is right, over 1 compressed, under 1 too extreme."""
    mean_output: float


class Errors(NamedTuple):
    brier: Floats
    """(resample,): the mean squared error of the test outputs."""
    mape: Floats
    """(lesion,): the mean distance of the resampled models' outputs from the full-data model's."""
    instability: Floats
    """(lesion,): the share of them on the other side of the full-data model's threshold."""


def calibrate(output: Floats, positive: Flags) -> Calibration:
    known = ~np.isnan(output)
    output, positive = output[known], positive[known]
    bins = equal_bins(output, int(np.clip(len(output) // FEWEST_IN_BIN, 2, N_BINS)))
    sizes = np.array([len(members) for members in bins])
    positives = np.array([positive[members].sum() for members in bins])
    logits = logit(output.clip(NEAREST_TO_CERTAIN, 1 - NEAREST_TO_CERTAIN))
    fittable = 0 < positive.sum() < len(positive) and np.ptp(logits) > 0
    return Calibration(
        np.array([output[members].mean() for members in bins]),
        positives / sizes,
        *wilson_limits(positives, sizes),
        fit_platt(logits, positive.astype(float), np.ones(len(logits)))[0] if fittable else np.nan,
        float(output.mean()),
    )


def measure_errors(
    logits: Floats, threshold: float, tested: Flags, positive: Flags, shift: float, n_jobs: int
) -> Errors:
    """The Brier score, and Riley and Collins' (2023) measures over all resampled models.

    The last row of `logits`, and `threshold`, are the full-data model's. `shift` takes a logit
    back to the cohort's prevalence, the only one at which the labels can judge it.
    """
    full_output, full_call = probability(logits[-1]), logits[-1] >= threshold

    def measure(rows: slice) -> tuple[Floats, Floats]:
        outputs = probability(logits[rows])
        errors = (probability(logits[rows] + shift) if shift else outputs) - positive
        # fmax turns NaN, an output that was not given, into 0.
        brier = np.einsum("ij,ij->i", np.fmax(errors**2, 0), tested[rows])
        distances = np.abs(outputs - full_output)
        known = ~np.isnan(distances)
        changed = ((logits[rows] >= threshold) != full_call) & known
        sums = [values.sum(axis=0) for values in (np.fmax(distances, 0), changed, known)]
        return brier / np.count_nonzero(tested[rows], axis=1), np.array(sums)

    briers, sums = zip(*spread(measure, chunks(*tested.shape), n_jobs=n_jobs), strict=True)
    distance, changes, n_models = np.sum(sums, axis=0)
    instability = share(changes, 0 * n_models if np.isnan(threshold) else n_models)
    return Errors(np.concatenate(briers), share(distance, n_models), instability)
