"""From scores to decisions: Platt's sigmoid, a change of prevalence, and thresholds."""

import math

import numpy as np
from numpy.typing import ArrayLike

from sureness.jit import Floats, kernel, vector_kernel


@vector_kernel
def fit_platt(scores: Floats, positive: Floats, counts: Floats) -> tuple[float, float]:
    """The slope and offset that turn a score into a logit at a prevalence of one half.

    Targets are Platt's smoothed ones, so that separable scores give a finite slope. Constant scores
    give a slope of 0.
    """
    drawn = positives = mean = variance = 0.0
    for i in range(len(scores)):
        drawn += counts[i]
        positives += counts[i] * positive[i]
        mean += counts[i] * scores[i]
    mean /= drawn
    for i in range(len(scores)):
        variance += counts[i] * (scores[i] - mean) ** 2 / drawn
    if variance < 1e-12:
        return 0.0, 0.0
    low, high = 1 / (drawn - positives + 2), (positives + 1) / (positives + 2)
    prior = np.log(positives / (drawn - positives))

    slope, offset = 0.0, prior
    slope_step = offset_step = decrement = 0.0
    for _ in range(200):
        g_slope = g_offset = h_slope = h_both = h_offset = 0.0
        for i in range(len(scores)):
            score = scores[i] - mean
            output = 1 / (1 + np.exp(-(slope * score + offset)))
            error = counts[i] * (output - low - positive[i] * (high - low))
            curvature = counts[i] * output * (1 - output)
            g_slope, g_offset = g_slope + error * score, g_offset + error
            h_slope += curvature * score * score
            h_both, h_offset = h_both + curvature * score, h_offset + curvature
        if g_slope * slope_step + g_offset * offset_step > decrement / 2:  # overshot: go half back
            slope_step, offset_step, decrement = slope_step / 2, offset_step / 2, decrement / 2
            slope, offset = slope - slope_step, offset - offset_step
            continue
        determinant = h_slope * h_offset - h_both * h_both
        slope_step = (h_both * g_offset - h_offset * g_slope) / determinant
        offset_step = (h_both * g_slope - h_slope * g_offset) / determinant
        slope, offset = slope + slope_step, offset + offset_step
        decrement = -(g_slope * slope_step + g_offset * offset_step)
        if decrement < 1e-10 * h_offset:  # Newton's method has just squared this error
            break
    return slope, offset - slope * mean - prior


@kernel
def fit_rising_platt(scores: Floats, positive: Floats, counts: Floats) -> tuple[float, float]:
    """As `fit_platt`, but never reversing the scores: with no signal, every logit is 0.

    Held-out scores of noise fall with the label about half the time. A falling sigmoid would give
    a model that is wrong about its own training lesions.
    """
    slope, offset = fit_platt(scores, positive, counts)
    return (slope, offset) if slope > 0 else (0.0, 0.0)


def logit_shift(source: float, target: float) -> float:
    """What to add to a logit at the prevalence `source`, to state it at `target`."""
    return math.log(target / (1 - target)) - math.log(source / (1 - source))


def sensitivity_thresholds(scores: ArrayLike, counts: ArrayLike, targets: ArrayLike) -> Floats:
    """(model, target): the highest score that the target share of positives is at or above.

    `scores` and `counts` are (model, positive lesion). A lesion counts as often as it was drawn,
    and the score of one that was not drawn is ignored. A model with none gives NaN.
    """
    copies = np.asarray(counts, np.intp)
    totals = copies.sum(axis=1, keepdims=True)
    drawn = np.full((len(copies), max(1, totals.max())), np.nan)
    drawn[np.arange(drawn.shape[1]) < totals] = np.repeat(scores, copies.ravel())
    drawn.sort(axis=1)
    # The allowance keeps 0.55 of 100 at 55, which floating point puts a little above.
    needed = np.ceil(totals * np.atleast_1d(targets) - 1e-9).clip(1, None).astype(np.intp)
    return np.take_along_axis(drawn, totals - needed, axis=1)
