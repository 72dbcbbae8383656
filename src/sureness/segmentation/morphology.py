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
    return _squared_distance(mask, radius_mm, spacing, spacing / 2) < LEVELS


def depth_mm(mask: Mask, most_mm: float, spacing: Spacing) -> NDArray[np.float32]:
    """How far each voxel's centre lies under the mask's surface, up to a limit."""
    squared = _squared_distance(~mask, most_mm, spacing, _inset(spacing))
    return np.sqrt(squared * np.float32(most_mm**2 / LEVELS))


def _inset(spacing: Spacing) -> Spacing:
    """Thick slices do not show where a surface lies, so thickness is judged mostly in plane."""
    return np.full(3, spacing.min() / 2)


def _squared_distance(
    mask: Mask, most_mm: float, spacing: Spacing, inset: Spacing
) -> NDArray[np.uint8]:
    """From 0 to LEVELS, which stands for `most_mm` or more. Bytes make the passes fast.

    The mask's surface lies `inset` mm from its voxels' centres, along each axis.
    """
    squared = (~mask).view(np.uint8) * np.uint8(LEVELS)
    for step_mm, inset_mm in zip(spacing, inset, strict=True):
        before = squared.copy()
        for shift in range(1, len(squared)):
            cost = round(LEVELS * ((shift * step_mm - inset_mm) / most_mm) ** 2)
            if cost >= LEVELS:
                break
            moved = before + np.uint8(max(cost, 1))
            np.minimum(squared[shift:], moved[:-shift], out=squared[shift:])
            np.minimum(squared[:-shift], moved[shift:], out=squared[:-shift])
        squared = np.ascontiguousarray(squared.transpose(1, 2, 0))
    return squared


def opened(mask: Mask, radius_mm: float, spacing: Spacing) -> Mask:
    """The parts of the mask that a ball of this radius can reach from inside."""
    centres = _squared_distance(~mask, radius_mm, spacing, _inset(spacing)) == LEVELS
    return _squared_distance(centres, radius_mm, spacing, _inset(spacing)) < LEVELS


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
    mask = np.zeros([side.stop - side.start for side in box], bool)
    both = shared(region.box, box)
    mask[relative(both, box)] = region.cropped[relative(both, region.box)]
    return mask


def shared(a: Box, b: Box) -> Box:
    """The overlap of two boxes, which may be empty."""
    spans = ((max(p.start, q.start), min(p.stop, q.stop)) for p, q in zip(a, b, strict=True))
    return tuple(slice(start, max(start, stop)) for start, stop in spans)


def relative(inner: Box, outer: Box) -> Box:
    """A box as indices of an array that covers another."""
    return tuple(
        slice(p.start - q.start, p.stop - q.start) for p, q in zip(inner, outer, strict=True)
    )


def enclosing(a: Box, b: Box) -> Box:
    return tuple(
        slice(min(p.start, q.start), max(p.stop, q.stop)) for p, q in zip(a, b, strict=True)
    )


def around(region: Lesion, margin_mm: float) -> Box:
    return region.grid.widen(region.box, np.ceil(margin_mm / region.grid.spacing_mm))


def part_in(region: Lesion, other: Lesion) -> float:
    """The share of a region's voxels that lie in another."""
    return float(seen_in(other, region.box)[region.cropped].mean())


def part_near(region: Lesion, other: Lesion, reach_mm: float) -> float:
    """The share of a region's voxels that lie within reach of another."""
    box = around(region, reach_mm)
    near = within(seen_in(other, box), reach_mm, region.grid.spacing_mm)
    return float(near[region.mask_in(box)].mean())


def extent_mm(region: Lesion) -> float:
    """The longest side of its box."""
    return float(np.max(region.cropped.shape * region.grid.spacing_mm))


def ringed(mask: Mask, spacing: Spacing) -> Mask:
    """What the mask encloses within a slice. Slices lie across the last of the coarsest axes."""
    across = 2 - int(np.argmax(spacing[::-1]))
    in_plane = ndimage.generate_binary_structure(3, 1)
    np.moveaxis(in_plane, across, 0)[::2] = False
    parts, _ = ndimage.label(~mask, in_plane)
    slices = np.moveaxis(parts, across, 0)
    open_parts = np.zeros(parts.max() + 1, bool)
    open_parts[0] = open_parts[slices[:, (0, -1)]] = open_parts[slices[:, :, (0, -1)]] = True
    return ~open_parts.take(parts)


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
