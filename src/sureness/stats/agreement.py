"""Agreement between repeated measurements."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import fdtri


class Correlation(NamedTuple):
    icc: float
    low: float
    high: float
    n_targets: int
    """Those with two or more measurements, on which the estimate rests."""


def intraclass_correlation(ratings: ArrayLike) -> Correlation:
    """ICC(1,1) of Shrout and Fleiss (1979) for (target, repeat) values, with its 95% interval.

    (F - 1) / (F + k - 1), where F is the ratio of the mean squares between and within targets. The
    model is one-way, since the n-th repeats of two targets have nothing in common. NaN marks a
    missing repeat, and k is then the adjusted mean count. Undefined (NaN) with under two targets,
    or if all values are equal.
    """
    values = np.asarray(ratings, float)
    values = np.where(np.isfinite(values), values, np.nan)
    values = values[np.isfinite(values).sum(axis=1) > 1]
    n = len(values)
    if n < 2 or np.nanmin(values) == np.nanmax(values):
        return Correlation(np.nan, np.nan, np.nan, n)
    counts, means = np.isfinite(values).sum(axis=1), np.nanmean(values, axis=1)
    total = counts.sum()
    between = counts @ (means - np.nanmean(values)) ** 2 / (n - 1)
    within = np.nansum((values - means[:, None]) ** 2) / (total - n)
    k = (total - counts @ counts / total) / (n - 1)
    scaled = between / np.array([1, *fdtri(n - 1, total - n, [0.975, 0.025])])
    icc, low, high = ((scaled - within) / (scaled + (k - 1) * within)).tolist()
    return Correlation(icc, low, high, n)
