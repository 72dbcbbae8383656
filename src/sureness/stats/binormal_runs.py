"""From sorted scores to tables of runs, and the tables that define no curve."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from sureness.jit import kernel
from sureness.stats.binormal_likelihood import Floats
from sureness.stats.binormal_search import search


class Case(IntEnum):
    ORDINARY = 0
    SEPARATED = 1
    INVERTED = 2
    ALL_TIED = 3
    ONE_POINT = 4


@kernel
def count_runs(negatives: Floats, positives: Floats) -> tuple[Floats, float]:
    """The (class, run) counts of two sorted samples, and their Wilcoxon area.

    Neighbouring scores of one class form one run, which leaves the maximum where it is.
    """
    n, m = len(negatives), len(positives)
    runs = np.empty((2 * min(n, m) + 1, 2))
    i = j = size = 0
    wins = 0.0
    while i < n or j < m:
        first_i, first_j = i, j
        while i < n and (j == m or negatives[i] < positives[j]):
            i += 1
        if i == first_i:
            while j < m and (i == n or positives[j] < negatives[i]):
                j += 1
        if i == first_i and j == first_j:
            tie = negatives[i]
            while i < n and negatives[i] == tie:
                i += 1
            while j < m and positives[j] == tie:
                j += 1
        runs[size, 0], runs[size, 1] = i - first_i, j - first_j
        wins += (j - first_j) * (first_i + i) / 2
        size += 1
    counts = np.empty((2, size))
    for k in range(size):
        counts[0, k], counts[1, k] = runs[k, 0], runs[k, 1]
    return counts, wins / (n * m)


@kernel
def fit_sorted(
    negatives: Floats,
    n_negative: NDArray[np.int64],
    positives: Floats,
    n_positive: NDArray[np.int64],
) -> Floats:
    """(h, c, Wilcoxon area, case) of each row, whose first so many scores are used."""
    fits = np.empty((len(negatives), 4))
    for row in range(len(fits)):
        low, high = negatives[row, : n_negative[row]], positives[row, : n_positive[row]]
        counts, wilcoxon = count_runs(low, high)
        h = c = 0.0
        if counts.shape[1] == 1:
            case = Case.ALL_TIED
        elif counts.shape[1] == 2 and 0 < wilcoxon < 1:
            case = Case.ONE_POINT
        elif low[-1] <= high[0]:
            case, h = Case.SEPARATED, np.inf
        elif high[-1] <= low[0]:
            case = Case.INVERTED
        else:
            case = Case.ORDINARY
            _, h, c = search(counts, wilcoxon)
        fits[row, 0], fits[row, 1], fits[row, 2], fits[row, 3] = h, c, wilcoxon, case.value
    return fits
