"""Test sets differ in size. Packed to the left of a padded array, they sort in one call."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sureness.evaluation.intervals import Flags, Floats
from sureness.jit import kernel

NUMBERS_IN_CHUNK = 2**17
"""Few enough to stay in the processor's cache."""
LARGEST = float(np.finfo(np.float64).max)


def chunks(n_rows: int, n_columns: int) -> list[slice]:
    step = max(8, NUMBERS_IN_CHUNK // max(1, n_columns))
    return [slice(first, min(first + step, n_rows)) for first in range(0, n_rows, step)]


def pack(values: Floats, keep: Flags) -> tuple[Floats, NDArray[np.intp], NDArray[np.intp]]:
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
def _pack(values: Floats, keep: Flags, packed: Floats, columns: NDArray[np.intp]) -> None:
    for row in range(len(keep)):
        size = 0
        for column in range(keep.shape[1]):  # without a branch, which would be unpredictable
            columns[row, size] = column
            size += keep[row, column]
        for place in range(size):
            packed[row, place] = min(max(values[row, columns[row, place]], -LARGEST), LARGEST)
        for place in range(size, packed.shape[1]):
            packed[row, place] = np.inf
