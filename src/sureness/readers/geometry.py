"""Comparing grids."""

import hashlib
import itertools
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from sureness.image import LPS_TO_RAS, Grid

UNIT_CUBE = np.array(list(itertools.product((0.0, 1.0), repeat=3)))


@dataclass(frozen=True, eq=False)
class DicomGrid(Grid):
    frames_of_reference: frozenset[bytes] = field(repr=False)
    """Digests of the world frame's UIDs, so that a segmentation of another exam can be refused."""


def digest(uid: str) -> bytes:
    """A UID can hold a date and a scanner's serial number."""
    return hashlib.sha256(uid.encode()).digest()


def corners_ras(grid: Grid) -> NDArray[np.float64]:
    """The eight outer corners of the grid's voxels."""
    return grid.to_ras(UNIT_CUBE * grid.shape - 0.5)


def same_grid(first: Grid, second: Grid) -> bool:
    """Whether each voxel is the other grid's nearest, which allows for rounded affines."""
    corners = UNIT_CUBE * (np.array(first.shape) - 1)
    drift = second.to_voxel(first.to_ras(corners)) - corners
    return first.shape == second.shape and bool(np.abs(drift).max() < 0.5)


def describe_extent(grid: Grid) -> str:
    corners = corners_ras(grid) * LPS_TO_RAS
    spans = zip("LPS", corners.min(axis=0), corners.max(axis=0), strict=True)
    return ", ".join(f"{axis} {low:.1f} to {high:.1f}" for axis, low, high in spans) + " mm"


def describe_grid(grid: Grid) -> str:
    spacing = " x ".join(f"{step:.3g}" for step in grid.spacing_mm)
    return f"{' x '.join(map(str, grid.shape))} voxels of {spacing} mm"
