"""Comparing grids, and carrying a mask from its own grid to a study's."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sureness.errors import InputError, LesionError
from sureness.image import UNIT_CUBE, Grid, Lesion

_MOST_OUTSIDE = 0.01
"""The share of a mask that may overhang the image, as resampling elsewhere can make it do."""


@dataclass(frozen=True, eq=False)
class DicomGrid(Grid):
    frames_of_reference: frozenset[bytes] = field(repr=False)
    """Digests of the world frame's UIDs, so that a segmentation of another exam can be refused."""
    instance_numbers: tuple[float, ...] = field(default=(), repr=False)
    """Of the first frame's slices, along k."""

    def k_of_instances(self, numbers: NDArray[np.float64]) -> NDArray[np.float64]:
        """Instance numbers may run either way along the slices' normal."""
        own = np.array(self.instance_numbers)
        if set(np.diff(own)) not in ({1}, {-1}):
            raise InputError(
                "The first frame's InstanceNumber does not count its slices one by one, so a box "
                "cannot be given in slices. Give a seed in mm."
            )
        if numbers.min() < own.min() or numbers.max() > own.max():
            raise InputError(
                f"The box spans slices {numbers.min():g} to {numbers.max():g}, but the first "
                f"frame's InstanceNumber runs from {own.min():g} to {own.max():g}."
            )
        return np.abs(numbers - own[0])


class UnsizedGrid(Grid):
    """Of a file whose header states no voxel size. Its voxels of 1 mm are only a stand-in."""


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


def lacks_position(grid: Grid) -> bool:
    """No scanner puts the first voxel at its centre: this is what a saved array gets."""
    return not (grid.affine[:3] - np.eye(3, 4) * grid.affine[:3]).any()


def lacks_size(grid: Grid) -> bool:
    return lacks_position(grid) and bool((grid.spacing_mm == 1).all())


def place_on_grid(mask: NDArray[np.bool_], own: Grid, grid: Grid, path: Path) -> Lesion:
    """Each of the study's voxels takes the value of the mask at its centre."""
    if not mask.any():
        raise LesionError(f"The mask in {path} is empty.")
    own = _positioned(_unrounded(own, grid), grid, path)
    drawn = Lesion.from_mask(mask, own)
    tight = own.crop(drawn.box)
    to_study = np.linalg.solve(grid.affine, tight.affine)
    whole = _as_whole_voxels(to_study, tight.shape)
    placed = Grid(tight.shape, grid.affine @ whole) if whole is not None else tight

    notes = []
    if outside := _share_outside(drawn.cropped, placed, grid):
        if outside > _MOST_OUTSIDE:
            raise InputError(
                f"{outside:.0%} of the mask in {path} lies outside the image. The mask spans "
                f"{tight.describe_extent()}, and the image {grid.describe_extent()}. Check that it "
                "was drawn on this study, and saved with its position."
            )
        notes.append(f"{outside:.2%} of the mask lies outside the image, and was cut off.")
    if whole is None:
        notes.append(f"The mask was resampled from its own grid, {describe_grid(own)}.")

    reach = grid.to_voxel(placed.corners_ras)
    low = np.clip(np.ceil(reach.min(axis=0)), 0, grid.shape).astype(int).tolist()
    high = np.clip(np.floor(reach.max(axis=0)) + 1, 0, grid.shape).astype(int).tolist()
    box = tuple(map(slice, low, high))
    sampled = _sample(drawn.cropped, placed, grid.crop(box))
    if not sampled.any():
        raise LesionError(f"The mask in {path} is too small to hold any voxel of the image.")
    return Lesion.from_mask(sampled, grid, box, notes=tuple(notes))


def _positioned(own: Grid, grid: Grid, path: Path) -> Grid:
    """The mask's grid, unless the mask is the study's array and one of them has lost its place."""
    ends = [np.sort(each.corners_ras, axis=0)[[0, -1]] for each in (own, grid)]
    coincide = np.abs(ends[0] - ends[1]).max() < grid.spacing_mm.min() / 2
    if coincide or sorted(own.shape) != sorted(grid.shape):
        return own
    if lacks_size(own) and lacks_position(grid) and own.shape == grid.shape:
        return grid
    if lacks_size(own) or (lacks_position(own) and not lacks_position(grid)):
        raise InputError(
            f"{path} has the study's shape but no position, as when it is saved from an array, "
            "so its axes could run either way. Save it with the affine or geometry of the image "
            "that it was drawn on."
        )
    if lacks_size(grid) and not np.allclose(own.spacing_mm, 1):
        raise InputError(
            f"{path} has a position and the study has none. If the mask was drawn on these "
            "frames, save them with its affine or geometry."
        )
    return own


def _unrounded(own: Grid, grid: Grid) -> Grid:
    """The study's own grid, flipped and permuted, if the mask's is that with a rounded spacing.

    Over 500 voxels, a spacing rounded to two decimals drifts by several of them.
    """
    to_study = np.linalg.solve(grid.affine, own.affine)
    whole = np.round(to_study)
    exact = Grid(own.shape, grid.affine @ whole)
    ends = np.array([np.zeros(3), np.subtract(own.shape, 1)]) @ whole[:3, :3].T + whole[:3, 3]
    same_voxels = np.array_equal(np.sort(ends, axis=0), [np.zeros(3), np.subtract(grid.shape, 1)])
    rounded = np.abs(exact.affine - own.affine)[:3, :3].max() < 0.0051
    return exact if same_voxels and rounded and np.abs(to_study - whole).max() < 0.1 else own


def _as_whole_voxels(
    to_study: NDArray[np.floating], shape: tuple[int, ...]
) -> NDArray[np.float64] | None:
    """The flip, permutation and shift that the transform is but for rounding, if it is one."""
    whole = np.round(to_study)
    corners = np.column_stack([UNIT_CUBE * (np.array(shape) - 1), np.ones(8)])
    error = to_study - whole
    permutes = np.array_equal(whole[:3, :3] @ whole[:3, :3].T, np.eye(3))
    # A spacing rounded to two decimals is off by up to 1%; no voxel may change its nearest.
    close = np.abs(error[:3, :3]).max() < 0.02 and np.abs(corners @ error.T).max() < 0.5
    return whole if permutes and close else None


def _share_outside(mask: NDArray[np.bool_], own: Grid, grid: Grid) -> float:
    if all(map(grid.contains, own.to_ras(UNIT_CUBE * (np.array(own.shape) - 1)))):
        return 0.0
    n_outside = 0
    for i, plane in enumerate(mask):
        voxels = grid.to_voxel(own.to_ras(np.insert(np.argwhere(plane), 0, i, axis=1)))
        n_outside += int(((voxels < -0.5) | (voxels >= np.array(grid.shape) - 0.5)).any(1).sum())
    return n_outside / int(np.count_nonzero(mask))


def _sample(mask: NDArray[np.bool_], own: Grid, target: Grid) -> NDArray[np.bool_]:
    """Nearest neighbours, a plane at a time to keep memory small."""
    to_own = np.linalg.solve(own.affine, target.affine)
    padded = np.pad(mask, 1)
    j, k = np.ogrid[: target.shape[1], : target.shape[2]]
    # The small shift settles ties the same way throughout, as at exactly half the voxel size.
    plane = [row[1] * j + row[2] * k + row[3] + 1.5 + 1e-4 for row in to_own[:3]]
    sampled = np.empty(target.shape, bool)
    for i in range(target.shape[0]):
        indices = (
            np.clip(plane[axis] + to_own[axis, 0] * i, 0, size - 1).astype(np.intp)
            for axis, size in enumerate(padded.shape)
        )
        sampled[i] = padded[tuple(indices)]
    return sampled
