"""Operations on masks, with lengths in mm."""

import itertools

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from sureness.image import Box, Lesion
from sureness.jit import kernel

Mask = NDArray[np.bool_]
Spacing = NDArray[np.float64]

LINES = np.array([step for step in itertools.product((-1, 0, 1), repeat=3) if step > (0, 0, 0)])
"""The 13 lines through a cube's faces, edges and corners."""
ENCLOSING_LINES = 9
LEVELS = 127


def within(mask: Mask, radius_mm: float, spacing: Spacing) -> Mask:
    """The voxels whose centre is within the radius of the mask's surface, or inside it."""
    return _squared_distance(mask, radius_mm, spacing) < LEVELS


def depth_mm(mask: Mask, most_mm: float, spacing: Spacing) -> NDArray[np.float32]:
    """How far each voxel's centre lies under the mask's surface, up to a limit."""
    return np.sqrt(_squared_distance(~mask, most_mm, spacing) * np.float32(most_mm**2 / LEVELS))


def _squared_distance(mask: Mask, most_mm: float, spacing: Spacing) -> NDArray[np.uint8]:
    """From 0 to LEVELS, which stands for `most_mm` or more. Bytes make the passes fast."""
    squared = (~mask).view(np.uint8) * np.uint8(LEVELS)
    for step_mm in spacing:
        before = squared.copy()
        for shift in range(1, len(squared)):
            cost = round(LEVELS * ((shift - 0.5) * step_mm / most_mm) ** 2)
            if cost >= LEVELS:
                break
            moved = before + np.uint8(max(cost, 1))
            np.minimum(squared[shift:], moved[:-shift], out=squared[shift:])
            np.minimum(squared[:-shift], moved[shift:], out=squared[:-shift])
        squared = np.ascontiguousarray(squared.transpose(1, 2, 0))
    return squared


def opened(mask: Mask, radius_mm: float, spacing: Spacing) -> Mask:
    """The parts of the mask that a ball of this radius can reach from inside."""
    return within(~within(~mask, radius_mm, spacing), radius_mm, spacing)


def touching(mask: Mask, anchor: Mask, *, diagonally: bool = False) -> Mask:
    """The connected parts of the mask that share a voxel with the anchor."""
    parts, count = ndimage.label(mask, np.ones((3, 3, 3)) if diagonally else None)
    chosen = np.zeros(count + 1, bool)
    chosen[parts[anchor & mask]] = True
    return chosen.take(parts)


def faces(shape: tuple[int, ...]) -> Mask:
    """The outermost voxels of a box."""
    outermost = np.ones(shape, bool)
    outermost[1:-1, 1:-1, 1:-1] = False
    return outermost


def seen_in(region: Lesion, box: Box) -> Mask:
    """The part of a region that lies in any box."""
    both = enclosing(region.box, box)
    inner = (slice(b.start - o.start, b.stop - o.start) for b, o in zip(box, both, strict=True))
    return region.mask_in(both)[tuple(inner)]


def enclosing(a: Box, b: Box) -> Box:
    return tuple(
        slice(min(p.start, q.start), max(p.stop, q.stop)) for p, q in zip(a, b, strict=True)
    )


def around(region: Lesion, margin_mm: float) -> Box:
    return region.grid.widen(region.box, np.ceil(margin_mm / region.grid.spacing_mm))


def extent_mm(region: Lesion) -> float:
    """The longest side of its box."""
    return float(np.max(region.cropped.shape * region.grid.spacing_mm))


def filled(mask: Mask, spacing: Spacing) -> Mask:
    """The mask with what it encloses, even where its wall has gaps.

    A voxel is enclosed if most of 13 lines through it meet the mask on both sides.
    """
    lines = np.zeros(mask.shape, np.uint8)
    slopes = LINES / spacing
    leading = np.abs(slopes).argmax(axis=1)
    for axis in range(3):
        # Each line advances one voxel a step along its steepest axis, and so skips no wall.
        walls = np.ascontiguousarray(np.moveaxis(mask, axis, 0))
        counts = np.zeros(walls.shape, np.uint8)
        for slope in slopes[leading == axis]:
            drift = np.rint(np.outer(np.arange(len(walls)), np.delete(slope, axis) / slope[axis]))
            _count_lines(walls.view(np.uint8), (drift - drift.min(axis=0)).astype(np.intp), counts)
        lines += np.moveaxis(counts, 0, axis)
    return mask | (lines >= ENCLOSING_LINES)


@kernel
def _count_lines(
    walls: NDArray[np.uint8], drift: NDArray[np.intp], counts: NDArray[np.uint8]
) -> None:
    """Add 1 at each voxel with a wall before it and after it, on lines that drift so by plane."""
    planes, rows, columns = walls.shape
    most_down, most_right = max(drift[0, 0], drift[-1, 0]), max(drift[0, 1], drift[-1, 1])
    sides = np.ones(walls.shape, np.uint8)
    for sweep in range(2):
        met = np.zeros((rows + most_down, columns + most_right), np.uint8)
        for step in range(planes):
            i = planes - 1 - step if sweep else step
            for j in range(rows):
                line = met[j + most_down - drift[i, 0], most_right - drift[i, 1] :]
                wall, side, count = walls[i, j], sides[i, j], counts[i, j]
                for k in range(columns):
                    line[k] |= wall[k]
                    side[k] &= line[k]
                if sweep:
                    for k in range(columns):
                        count[k] += side[k]
