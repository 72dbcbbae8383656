"""The Wilcoxon area of two samples. `stats.areas` has it for many resamples at once."""

import numpy as np
from numpy.typing import NDArray


def wilcoxon_area(low: NDArray[np.float64], high: NDArray[np.float64]) -> float:
    """The chance that a value of `high` exceeds one of `low`. A tie counts as half."""
    low, high = np.sort(low), np.sort(high)
    twice_wins = low.searchsorted(high, "left").sum() + low.searchsorted(high, "right").sum()
    return float(twice_wins / (2 * len(low) * len(high)))
