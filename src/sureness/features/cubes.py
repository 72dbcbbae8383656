"""Linear resampling to cubic voxels, with weights that are whole numbers.

Equal signals share a grey level, and a cube that is exactly half in the lesion belongs to it.
Rounding would break such ties one way or another, by the order of the axes or the last digit of
the spacing. With whole weights there is no rounding.
"""

from fractions import Fraction
from math import ceil, prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sureness import limits
from sureness.image import Box

PARTS = 997
"""Proportions are kept to one part in this many: a prime, so no real spacing is borderline."""


def voxel_proportions(spacing_mm: NDArray[np.float64]) -> list[Fraction]:
    """Each side over the shortest, as a simple fraction: 1.9999999 and 2.0000001 both give 2."""
    return [_simplest_fraction(ratio) for ratio in spacing_mm / spacing_mm.min()]


def _simplest_fraction(ratio: float) -> Fraction:
    multiples = ratio * np.arange(1, PARTS)
    first = int(np.argmax(abs(multiples - multiples.round()) < multiples / PARTS))
    return Fraction(round(multiples[first]), first + 1)


def resample_to_cubes(
    image: NDArray[np.float32], mask: NDArray[np.bool_], box: Box, spacing_mm: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Image and mask on cubes of the shortest voxel side, centred on the mask's bounding box.

    The signal comes back multiplied by a constant, which no grey level depends on.
    """
    proportions = voxel_proportions(spacing_mm)
    counts = [ceil((s.stop - s.start) * p) for s, p in zip(box, proportions, strict=True)]
    limits.LESION_BOX.check(prod(counts), "The lesion, resampled to cubes for texture,")
    # Beyond the image there is no lesion, and the signal is taken to go on unchanged.
    signal = np.pad(image, 1, mode="edge").astype(float)
    share = np.pad(mask, 1).astype(float)
    whole = 1
    for axis in np.argsort(spacing_mm):
        side, proportion = box[axis], proportions[axis]
        unit = 2 * proportion.numerator
        centre = (side.start + side.stop + 1) * proportion.numerator
        positions = centre + np.arange(1 - counts[axis], counts[axis], 2) * proportion.denominator
        signal = _interpolate(signal, axis, positions, unit)
        share = _interpolate(share, axis, positions, unit)
        whole *= unit
    return signal, share >= whole // 2


def _interpolate(
    volume: NDArray[Any], axis: int, positions: NDArray[np.intp], unit: int
) -> NDArray[Any]:
    """`unit` times the values at `positions / unit` along one axis."""
    lower, past = np.divmod(positions, unit)
    weights = np.expand_dims(past, [other for other in range(3) if other != axis])
    below = volume.take(lower, axis)
    below *= unit - weights
    if past.any():
        # A neighbour with no weight is not read, since it may be NaN.
        above = volume.take(lower + (past > 0), axis)
        above *= weights
        below += above
    return below
