"""The order of the outputs within each resample's test set."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sureness.evaluation.intervals import Flags, Floats
from sureness.evaluation.packing import chunks, pack
from sureness.jit import kernel
from sureness.parallel import spread


class Ranking(NamedTuple):
    ranks: Floats
    """(resample, lesion): the share of test lesions below this one, a tie counting as half."""
    wilcoxon: Floats
    """(resample,): NaN where the test set lacks a class."""
    tied: Floats
    """(resample,): the share of pairs of test lesions that have the same output."""
    span: Floats
    """(resample,): the range of the central 90% of the test scores."""


def rank_test_sets(scores: Floats, tested: Flags, positive: Flags, n_jobs: int = 1) -> Ranking:
    ranks = np.empty(tested.shape)
    measures = np.empty((len(tested), 3))
    classes = np.array(positive, float)

    def rank(rows: slice) -> None:
        packed, lesions, sizes = pack(scores[rows], tested[rows])
        _rank(packed, np.argsort(packed), lesions, sizes, classes, ranks[rows], measures[rows])

    list(spread(rank, chunks(*tested.shape), n_jobs=n_jobs))
    return Ranking(ranks, *measures.T)


@kernel
def _rank(
    scores: Floats,
    order: NDArray[np.intp],
    lesions: NDArray[np.intp],
    sizes: NDArray[np.intp],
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
