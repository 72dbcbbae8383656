"""Comparing grids."""

import hashlib
from dataclasses import dataclass, field

import numpy as np

from sureness.image import UNIT_CUBE, Grid


@dataclass(frozen=True, eq=False)
class DicomGrid(Grid):
    frames_of_reference: frozenset[bytes] = field(repr=False)
    """Digests of the world frame's UIDs, so that a segmentation of another exam can be refused."""


def digest(uid: str) -> bytes:
    """A UID can hold a date and a scanner's serial number."""
    return hashlib.sha256(uid.encode()).digest()


def same_grid(first: Grid, second: Grid) -> bool:
    """Whether each voxel is the other grid's nearest, which allows for rounded affines."""
    corners = UNIT_CUBE * (np.array(first.shape) - 1)
    drift = second.to_voxel(first.to_ras(corners)) - corners
    return first.shape == second.shape and bool(np.abs(drift).max() < 0.5)


def describe_grid(grid: Grid) -> str:
    spacing = " x ".join(f"{step:.3g}" for step in grid.spacing_mm)
    return f"{' x '.join(map(str, grid.shape))} voxels of {spacing} mm"
