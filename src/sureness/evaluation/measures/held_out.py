"""Each resample's test set, and the order of the outputs within it.

Test sets differ in size. Packed to the left of a padded array, they sort in one call.
"""

from typing import Any, NamedTuple

import numpy as np

from sureness.jit import Flags, Floats, Indices, kernel
from sureness.parallel import spread

NUMBERS_IN_CHUNK = 2**17
"""Few enough to stay in the processor's cache."""
LARGEST = float(np.finfo(np.float64).max)


def chunks(n_rows: int, n_columns: int) -> list[slice]:
    step = max(8, NUMBERS_IN_CHUNK // max(1, n_columns))
    return [slice(first, min(first + step, n_rows)) for first in range(0, n_rows, step)]


def pack(values: Floats, keep: Flags) -> tuple[Floats, Indices, Indices]:
    """Each row's kept values, their columns, and their number.

    The padding is infinite and the values are not, so that it sorts last. NaN would too, but it
    turns off NumPy's vectorised argsort.
    """
    sizes = np.count_nonzero(keep, axis=1)
    packed = np.empty((len(keep), sizes.max() + 1))
    columns = np.zeros(packed.shape, np.intp)
    layout: Any = "CW"  # each other layout would compile a copy of the kernel
    _pack(np.require(values, float, layout), np.require(keep, bool, layout), packed, columns)
    return packed, columns, sizes


def probability(logits: Floats) -> Floats:
    """The logistic function, with NumPy's vectorised exponential."""
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-logits))


@kernel
def _pack(values: Floats, keep: Flags, packed: Floats, columns: Indices) -> None:
    for row in range(len(keep)):
        size = 0
        for column in range(keep.shape[1]):  # without a branch, which would be unpredictable
            columns[row, size] = column
            size += keep[row, column]
        for place in range(size):
            packed[row, place] = min(max(values[row, columns[row, place]], -LARGEST), LARGEST)
        for place in range(size, packed.shape[1]):
            packed[row, place] = np.inf


class HeldOutRanks(NamedTuple):
    ranks: Floats
    """(resample, lesion): the share of test lesions below this one, a tie counting as half."""
    wilcoxon: Floats
    """(resample,): NaN where the test set lacks a class."""
    tied: Floats
    """(resample,): the share of pairs of test lesions that have the same output."""
    span: Floats
    """(resample,): the range of the central 90% of the test scores."""


def rank_test_sets(scores: Floats, tested: Flags, positive: Flags, n_jobs: int = 1) -> HeldOutRanks:
    ranks = np.empty(tested.shape)
    measures = np.empty((len(tested), 3))
    classes = np.array(positive, float)

    def rank(rows: slice) -> None:
        packed, lesions, sizes = pack(scores[rows], tested[rows])
        _rank(packed, np.argsort(packed), lesions, sizes, classes, ranks[rows], measures[rows])

    list(spread(rank, chunks(*tested.shape), n_jobs=n_jobs))
    return HeldOutRanks(ranks, *measures.T)


@kernel
def _rank(
    scores: Floats,
    order: Indices,
    lesions: Indices,
    sizes: Indices,
    positive: Floats,
    ranks: Floats,
    measures: Floats,
) -> None:
    for row in range(len(scores)):
        size, values, places = sizes[row], scores[row], order[row]
        for lesion in range(ranks.shape[1]):
            ranks[row, lesion] = np.nan
        positives = rank_sum = tied = 0.0
        first = 0
        while first < size:
            end = first + 1
            while end < size and values[places[end]] == values[places[first]]:
                end += 1
            middle = (first + end) / 2
            for place in range(first, end):
                lesion = lesions[row, places[place]]
                ranks[row, lesion] = middle / size
                positives += positive[lesion]
                rank_sum += positive[lesion] * middle
            tied += (end - first) * (end - first - 1)
            first = end
        margin = size // 20
        measures[row, 0] = (rank_sum - positives**2 / 2) / (positives * (size - positives))
        measures[row, 1] = tied / (size * (size - 1.0))
        measures[row, 2] = values[places[max(size - 1 - margin, 0)]] - values[places[margin]]
