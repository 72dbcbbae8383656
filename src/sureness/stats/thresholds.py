"""The threshold that reaches a target sensitivity."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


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
