"""The median and central 95% of many rows at once: np.nanquantile, in a small part of its time."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

TAIL = 0.025
LEVELS = (0.5, TAIL, 1 - TAIL)


def percentiles(rows: Floats) -> Floats:
    """(3, row): the median, 2.5th and 97.5th percentiles of each row's values that are not NaN."""
    if not rows.size:
        return np.full((len(LEVELS), len(rows)), np.nan)
    return sorted_percentiles(np.sort(rows, axis=1), np.count_nonzero(~np.isnan(rows), axis=1))


def sorted_percentiles(rows: Floats, sizes: NDArray[np.intp]) -> Floats:
    """As `percentiles`, of rows whose first `sizes` values count and are in rising order."""
    last = np.maximum(sizes - 1, 0)
    places = np.outer(LEVELS, last)
    below = places.astype(np.intp)
    index = np.arange(len(rows))
    lower, upper = (
        np.where(sizes > 0, rows[index, place], np.nan)
        for place in (below, np.minimum(below + 1, last))
    )
    return lower + (places - below) * (upper - lower)
