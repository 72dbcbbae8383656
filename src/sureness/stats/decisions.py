"""From outputs to decisions: a change of prevalence, and the threshold for a sensitivity."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray


def logit_shift(source: float, target: float) -> float:
    """What to add to a logit at the prevalence `source`, to state it at `target`."""
    return math.log(target / (1 - target)) - math.log(source / (1 - source))


def sensitivity_thresholds(
    scores: ArrayLike, counts: ArrayLike, targets: ArrayLike
) -> NDArray[np.float64]:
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
