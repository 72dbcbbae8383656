"""Areas under ROC and precision-recall curves, for many features and resamples from one sort.

Kernels walk down a feature's sorted lesions once for a whole block of resamples, which lie side by
side in memory so that each step is a few vector instructions.
"""

from typing import NamedTuple, Self

import numpy as np

from sureness.jit import Counts, Flags, Floats, Indices, vector_kernel

LANES = 256
"""Resamples in a block."""


class Ranking(NamedTuple):
    """A row for each feature: its lesions from the highest value down, and missing values last."""

    order: Indices
    values: Floats

    @classmethod
    def of(cls, features: Floats) -> Self:
        """Sort (feature, lesion) values."""
        rows = np.ascontiguousarray(features, np.float64)
        order = np.argsort(-rows, axis=1)
        return cls(order, np.take_along_axis(rows, order, axis=1))

    @property
    def present(self) -> Indices:
        return np.count_nonzero(~np.isnan(self.values), axis=1)

    def among(self, chosen: Flags) -> "Ranking":
        """Only these lesions, under the same numbers."""
        kept, shape = chosen[self.order], (len(self.order), -1)
        return Ranking(self.order[kept].reshape(shape), self.values[kept].reshape(shape))

    def times(self, direction: Indices) -> "Ranking":
        """The ranking of each feature multiplied by 1 or -1."""
        places, last = np.arange(self.order.shape[1]), self.present[:, None] - 1
        source = np.where((direction[:, None] < 0) & (places <= last), last - places, places)
        return Ranking(
            np.take_along_axis(self.order, source, axis=1),
            np.take_along_axis(self.values, source, axis=1) * direction[:, None],
        )


def count_blocks(n_resamples: int) -> int:
    return -(-n_resamples // LANES)


def to_blocks(rows: Counts) -> Counts:
    """(resample, lesion) to (block, lesion, lane), for a whole number of blocks."""
    return np.ascontiguousarray(rows.reshape(-1, LANES, rows.shape[1]).transpose(0, 2, 1))


def roc_areas(ranking: Ranking, positive: Flags, counts: Counts) -> Floats:
    """(feature, resample): the Wilcoxon area, a tie counting a half. NaN where a class is absent.

    `counts` is (block, lesion, lane): times drawn.
    """
    areas = np.empty((len(ranking.order), len(counts) * LANES))
    _roc_areas(*ranking, ranking.present, positive, counts, areas)
    return areas


def average_precisions(ranking: Ranking, positive: Flags, counts: Counts) -> Floats:
    """(feature, resample): the mean, over positive lesions, of the precision at their value."""
    areas = np.empty((len(ranking.order), len(counts) * LANES))
    _average_precisions(*ranking, ranking.present, positive, counts, areas)
    return areas


@vector_kernel
def _roc_areas(
    order: Indices, values: Floats, present: Indices, positive: Flags, counts: Counts, areas: Floats
) -> None:
    # Single precision holds these whole numbers exactly up to some 5,000 lesions, and to seven
    # digits beyond.
    above, negatives = np.empty(LANES, np.float32), np.empty(LANES, np.float32)
    twice_wins, before_tie = np.empty(LANES, np.float32), np.empty(LANES, np.float32)
    for block in range(len(counts)):
        for feature in range(len(order)):
            for lane in range(LANES):
                above[lane] = negatives[lane] = twice_wins[lane] = 0
            start = 0
            while start < present[feature]:
                stop = start + 1
                while stop < present[feature] and values[feature, stop] == values[feature, start]:
                    stop += 1
                tied = stop > start + 1
                if tied:
                    for lane in range(LANES):
                        before_tie[lane] = above[lane]
                for place in range(start, stop):
                    lesion = order[feature, place]
                    if positive[lesion]:
                        for lane in range(LANES):
                            above[lane] += np.float32(counts[block, lesion, lane])
                for place in range(start, stop):
                    lesion = order[feature, place]
                    if not positive[lesion]:
                        for lane in range(LANES):
                            drawn = np.float32(counts[block, lesion, lane])
                            strictly = before_tie[lane] if tied else above[lane]
                            twice_wins[lane] += drawn * (strictly + above[lane])
                            negatives[lane] += drawn
                start = stop
            for lane in range(LANES):
                pairs = np.float64(above[lane]) * np.float64(negatives[lane])
                areas[feature, block * LANES + lane] = twice_wins[lane] / (2 * pairs)


@vector_kernel
def _average_precisions(
    order: Indices, values: Floats, present: Indices, positive: Flags, counts: Counts, areas: Floats
) -> None:
    called, found = np.empty(LANES, np.float32), np.empty(LANES, np.float32)
    fresh, total = np.empty(LANES, np.float32), np.empty(LANES, np.float32)
    for block in range(len(counts)):
        for feature in range(len(order)):
            for lane in range(LANES):
                called[lane] = found[lane] = fresh[lane] = total[lane] = 0
            any_fresh, last = False, present[feature] - 1
            for place in range(last + 1):
                lesion = order[feature, place]
                if positive[lesion]:
                    any_fresh = True
                    for lane in range(LANES):
                        drawn = np.float32(counts[block, lesion, lane])
                        called[lane] += drawn
                        fresh[lane] += drawn
                else:
                    for lane in range(LANES):
                        called[lane] += np.float32(counts[block, lesion, lane])
                tie_goes_on = place < last and values[feature, place + 1] == values[feature, place]
                if any_fresh and not tie_goes_on:
                    any_fresh = False
                    for lane in range(LANES):
                        found[lane] += fresh[lane]
                        total[lane] += fresh[lane] * found[lane] / max(called[lane], np.float32(1))
                        fresh[lane] = 0
            for lane in range(LANES):
                areas[feature, block * LANES + lane] = np.float64(total[lane]) / found[lane]
