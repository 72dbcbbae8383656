"""Shapes and textures on a grid whose axes are the world's."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sureness.image import Grid
from sureness.jit import kernel

Image = NDArray[np.float32]
Point = NDArray[np.float64]


class Rod(NamedTuple):
    """A tapered rod with round ends. One of no length is a ball."""

    start: Point
    end: Point
    start_radius_mm: float
    end_radius_mm: float


def axes_mm(grid: Grid) -> list[Image]:
    """The voxel centres' x, y and z, shaped to broadcast against each other."""
    lines = zip(grid.affine[:3, 3], grid.spacing_mm, grid.shape, strict=True)
    return list(np.ix_(*((a + step * np.arange(n)).astype(np.float32) for a, step, n in lines)))


def random_field(grid: Grid, grain_mm: float, rng: np.random.Generator) -> Image:
    """Smooth Gaussian noise of unit variance, built axis by axis from knots `grain_mm` apart."""
    bases = []
    for axis in axes_mm(grid):
        knots = np.arange(axis.min() - grain_mm, axis.max() + 2 * grain_mm, grain_mm)
        offsets = (axis.ravel() - knots[:, None]) / grain_mm
        basis = np.exp(-(offsets**2)) * (np.abs(offsets) < 3)
        bases.append((basis / np.linalg.norm(basis, axis=0)).astype(np.float32))
    field = rng.standard_normal([len(basis) for basis in bases], np.float32)
    for basis in bases:
        field = np.tensordot(field, basis, (0, 0))
    return field


def random_directions(n: int, rng: np.random.Generator) -> Point:
    directions = rng.standard_normal((n, 3))
    return directions / np.linalg.norm(directions, axis=1, keepdims=True)


def coverage(rods: Sequence[Rod], grid: Grid) -> Image:
    """The share of each voxel that lies inside any rod, from 64 points a voxel."""
    origin = grid.affine[:3, 3]
    points_inside = np.zeros(grid.shape, np.uint64)
    for start, end, *radii in rods:
        _mark_rod(points_inside, grid.spacing_mm, start - origin, end - start, *map(float, radii))
    return np.divide(np.bitwise_count(points_inside), 64, dtype=np.float32)


@kernel
def _mark_rod(
    points_inside: NDArray[np.uint64],
    spacing: Point,
    start: Point,
    span: Point,
    first_radius: float,
    last_radius: float,
) -> None:
    """Set one bit for each of a voxel's 4 x 4 x 4 points that the rod holds."""
    length2 = max(span[0] ** 2 + span[1] ** 2 + span[2] ** 2, 1e-12)
    reach = 0.5 * (spacing[0] ** 2 + spacing[1] ** 2 + spacing[2] ** 2) ** 0.5

    def depth(i: float, j: float, k: float) -> float:
        x, y, z = i * spacing[0] - start[0], j * spacing[1] - start[1], k * spacing[2] - start[2]
        t = min(max((x * span[0] + y * span[1] + z * span[2]) / length2, 0.0), 1.0)
        away = ((x - t * span[0]) ** 2 + (y - t * span[1]) ** 2 + (z - t * span[2]) ** 2) ** 0.5
        return first_radius + t * (last_radius - first_radius) - away

    def near(axis: int) -> range:
        margin = max(first_radius, last_radius) + reach
        low = (start[axis] + min(span[axis], 0.0) - margin) / spacing[axis]
        high = (start[axis] + max(span[axis], 0.0) + margin) / spacing[axis]
        return range(max(int(low), 0), min(int(high) + 1, points_inside.shape[axis]))

    for i in near(0):
        for j in near(1):
            for k in near(2):
                centre = depth(i, j, k)
                if centre > reach:
                    points_inside[i, j, k] = ~np.uint64(0)
                elif centre > -reach:
                    for bit in range(64):
                        a, b, c = bit >> 4, (bit >> 2) & 3, bit & 3
                        if depth(i + (a - 1.5) / 4, j + (b - 1.5) / 4, k + (c - 1.5) / 4) > 0:
                            points_inside[i, j, k] |= np.uint64(1) << np.uint64(bit)
