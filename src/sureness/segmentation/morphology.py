"""Operations on masks, with lengths in mm."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sureness.image import Box, Grid, Lesion, relative
from sureness.jit import kernel

Mask = NDArray[np.bool_]
Spacing = NDArray[np.float64]
Words = NDArray[np.uint64]

LEVELS = 127
"""Steps in which squared distances are kept: two of them still add up within a byte."""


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
    costs = [_costs(most_mm, spacing[axis], inset[axis], mask.shape[axis]) for axis in range(3)]
    # Each pass runs over the flattened array, and the padding keeps one row from the next.
    padded = np.full(np.add(mask.shape, [0, len(costs[1]), len(costs[2])]), LEVELS, np.uint8)
    squared, flat = padded[:, : mask.shape[1], : mask.shape[2]], padded.ravel()
    np.multiply(~mask, np.uint8(LEVELS), out=squared)
    for axis in (2, 1, 0):
        moved = flat.copy()
        for steps, rise in enumerate(np.diff([0, *costs[axis]]).tolist(), 1):
            moved += rise
            shift = steps * padded.strides[axis]
            np.minimum(flat[shift:], moved[:-shift], out=flat[shift:])
            np.minimum(flat[:-shift], moved[shift:], out=flat[:-shift])
    return squared


@lru_cache(1024)
def _costs(most_mm: float, step_mm: float, inset_mm: float, size: int) -> list[int]:
    """The squared distance of one, two, ... steps along an axis, while it is under LEVELS."""
    steps = range(1, min(size, int((most_mm + inset_mm) / step_mm) + 1))
    costs = (round(LEVELS * ((n * step_mm - inset_mm) / most_mm) ** 2) for n in steps)
    return [max(cost, 1) for cost in costs if cost < LEVELS]


def opened(mask: Mask, radius_mm: float, spacing: Spacing) -> Mask:
    """The parts of the mask that a ball of this radius can reach from inside."""
    centres = _squared_distance(~mask, radius_mm, spacing, _inset(spacing)) == LEVELS
    return _squared_distance(centres, radius_mm, spacing, _inset(spacing)) < LEVELS


def touching(mask: Mask, anchor: Mask) -> Mask:
    """The connected parts of the mask that share a voxel with the anchor."""
    reached = _packed(anchor & mask)
    _flood(reached, _packed(mask), True)
    return _unpacked(reached, mask.shape[2])


def holes(space: Mask, spacing: Spacing, holding: Mask | None = None) -> Mask:
    """The parts of a space that are closed within their slice and, if given, meet `holding`."""
    across = slice_axis(spacing)
    closed = _packed(np.moveaxis(space, across, 2))
    outside = closed.copy()
    outside[2:-2, 2:-2] = 0
    _flood(outside, closed, False)
    found = closed = closed & ~outside
    if holding is not None:
        found = closed & _packed(np.moveaxis(holding, across, 2))
        _flood(found, closed, False)
    return np.moveaxis(_unpacked(found, space.shape[across]), 2, across)


def _packed(mask: Mask) -> Words:
    """The last axis as bits, 64 to a word, with an empty row and column on each side."""
    rows, columns, depth = mask.shape
    bits = np.zeros((rows + 2, columns + 2, -(-depth // 64) * 64), bool)
    bits[1:-1, 1:-1, :depth] = mask
    return np.packbits(bits, bitorder="little").view("<u8").reshape(rows + 2, columns + 2, -1)


def _unpacked(words: Words, depth: int) -> Mask:
    bits = np.unpackbits(words.view(np.uint8), bitorder="little").reshape(*words.shape[:2], -1)
    return bits[1:-1, 1:-1, :depth].astype(bool)


@kernel
def _flood(reached: Words, space: Words, along_bits: bool) -> None:
    """Spread through the space, in sweeps to and fro until nothing changes.

    A word moves 64 voxels at once, which makes this several times faster than labelling.
    """
    rows, columns, depth = space.shape
    one, top = np.uint64(1), np.uint64(63)
    changed, backwards = True, False
    while changed:
        changed, backwards = False, not backwards
        for a in range(1, rows - 1):
            for b in range(1, columns - 1):
                i, j = (rows - 1 - a, columns - 1 - b) if backwards else (a, b)
                for w in range(depth):
                    own, room = reached[i, j, w], space[i, j, w]
                    if own == room:
                        continue
                    near = own | reached[i - 1, j, w] | reached[i + 1, j, w]
                    near |= reached[i, j - 1, w] | reached[i, j + 1, w]
                    if along_bits and w:
                        near |= reached[i, j, w - 1] >> top
                    if along_bits and w + 1 < depth:
                        near |= reached[i, j, w + 1] << top
                    near &= room
                    before = np.uint64(0)
                    while along_bits and near != before:
                        before, near = near, (near | near << one | near >> one) & room
                    changed |= near != own
                    reached[i, j, w] = near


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


def reaches(inner: Box, outer: Box) -> bool:
    return any(a.start <= b.start or a.stop >= b.stop for a, b in zip(inner, outer, strict=True))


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


def slice_axis(spacing: Spacing) -> int:
    """Pixels are square, so this is the axis that is unlike the others; of cubes, the last."""
    return 2 - int(np.argmax(abs(spacing - np.median(spacing))[::-1]))


def in_plane(spacing: Spacing) -> Spacing:
    """A spacing with which no distance crosses from one slice to the next."""
    return np.where(np.arange(3) == slice_axis(spacing), 1e3, spacing)


def bounding(mask: Mask, margins: ArrayLike) -> Box:
    """The box of a mask that is not empty, with so many voxels more on each side."""
    grid = Grid(mask.shape, np.eye(4))
    return grid.widen(Lesion.from_mask(mask, grid).box, margins)
