"""The test sets' ROC curves, summarised point by point."""

from typing import NamedTuple

import numpy as np

from sureness.evaluation.measures.held_out import chunks, pack
from sureness.jit import Flags, Floats, Indices, kernel
from sureness.stats.intervals import percentiles

FPF = np.linspace(0, 1, 201)


class RocBand(NamedTuple):
    """The median true-positive fraction, and its central 95%, at each false-positive fraction."""

    fpf: Floats
    median: Floats
    low: Floats
    high: Floats
    area: float
    """Under the median curve, as it is drawn."""


def roc_band(logits: Floats, tested: Flags, positive: Flags) -> RocBand:
    """From (resample, lesion) arrays. The curves are empirical, so noise stays on the diagonal."""
    curves = np.empty((len(tested), len(FPF)))
    for rows in chunks(*tested.shape):
        packed, lesions, sizes = pack(-logits[rows], tested[rows])
        order = np.argsort(packed)
        scores, lesions = np.sort(packed), np.take_along_axis(lesions, order, axis=1)
        # Padding may point one past the last lesion.
        _trace(scores, positive.take(lesions, mode="clip"), sizes, FPF, curves[rows])
    middle, low, high = percentiles(curves.T)
    area = np.diff(FPF) @ (middle[1:] + middle[:-1]) / 2
    return RocBand(FPF, middle, low, high, float(area))


@kernel
def _trace(scores: Floats, positive: Flags, sizes: Indices, fpf: Floats, curves: Floats) -> None:
    """Rows are sorted, the most suspicious first. A run of tied scores is a straight line."""
    for row in range(len(scores)):
        size, positives = sizes[row], 0
        for place in range(size):
            positives += positive[row, place]
        hits = alarms = point = first = 0
        while first < size:
            end, new_hits = first, 0
            while end < size and scores[row, end] == scores[row, first]:
                new_hits += positive[row, end]
                end += 1
            new_alarms = end - first - new_hits
            while point < len(fpf):
                beyond = fpf[point] * (size - positives) - alarms
                if beyond >= new_alarms - 1e-9:
                    break
                curves[row, point] = (hits + new_hits * max(beyond, 0) / new_alarms) / positives
                point += 1
            hits, alarms, first = hits + new_hits, alarms + new_alarms, end
        for rest in range(point, len(fpf)):
            curves[row, rest] = 1.0
