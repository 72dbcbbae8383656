"""Voxels with their geometry. The world frame is RAS+ in mm everywhere inside the package."""

from dataclasses import dataclass
from itertools import product
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sureness.errors import LesionError

Box = tuple[slice, ...]
"""Three slices of voxel indices, each with an explicit start and stop."""

LPS_TO_RAS = np.array([-1.0, -1.0, 1.0])
"""Multiply a point by this to go either way between DICOM's frame and ours."""

UNIT_CUBE = np.array(list(product((0.0, 1.0), repeat=3)))


@dataclass(frozen=True, eq=False)
class Grid:
    shape: tuple[int, ...]
    affine: NDArray[np.float64]
    """Voxel (i, j, k) to RAS+ mm."""

    @property
    def spacing_mm(self) -> NDArray[np.float64]:
        return np.linalg.norm(self.affine[:3, :3], axis=0)

    @property
    def voxel_volume_mm3(self) -> float:
        return float(np.prod(self.spacing_mm))

    @property
    def box(self) -> Box:
        return tuple(slice(0, size) for size in self.shape)

    @property
    def corners_ras(self) -> NDArray[np.float64]:
        """The eight outer corners of the voxels."""
        return self.to_ras(UNIT_CUBE * self.shape - 0.5)

    def describe_extent(self, digits: int = 1) -> str:
        lps = self.corners_ras * LPS_TO_RAS
        spans = zip("LPS", lps.min(axis=0), lps.max(axis=0), strict=True)
        return ", ".join(f"{axis} {a:.{digits}f} to {b:.{digits}f}" for axis, a, b in spans) + " mm"

    def to_ras(self, voxels: ArrayLike) -> NDArray[np.float64]:
        return np.asarray(voxels, float) @ self.affine[:3, :3].T + self.affine[:3, 3]

    def to_voxel(self, points_ras: ArrayLike) -> NDArray[np.float64]:
        """Fractional indices; whole numbers are voxel centres."""
        offsets = np.asarray(points_ras, float) - self.affine[:3, 3]
        return offsets @ np.linalg.inv(self.affine[:3, :3]).T

    def contains(self, point_ras: ArrayLike) -> bool:
        voxel = self.to_voxel(point_ras)
        return bool(np.all((voxel >= -0.5) & (voxel < np.array(self.shape) - 0.5)))

    def widen(self, box: Box, voxels: ArrayLike) -> Box:
        """The box with a margin (one number, or one an axis), as far as the grid reaches."""
        margins = np.broadcast_to(voxels, 3)
        return tuple(
            slice(max(0, side.start - int(margin)), min(size, side.stop + int(margin)))
            for side, margin, size in zip(box, margins, self.shape, strict=True)
        )

    def crop(self, box: Box) -> "Grid":
        affine = self.affine.copy()
        affine[:3, 3] = self.to_ras([side.start for side in box])
        return Grid(tuple(side.stop - side.start for side in box), affine)


class Signal(Protocol):
    """An array of (frame, i, j, k) that may stay on disk until it is indexed."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, index: Any, /) -> NDArray[Any]: ...


@dataclass(frozen=True, eq=False)
class Study:
    """One DCE-MRI time series. It holds no identity field from any header."""

    signal: Signal
    grid: Grid
    start_times: NDArray[np.float64] | None = None
    """Start of each frame in seconds, on any clock; None where unknown."""
    pre_contrast: int = 1
    """How many of the first frames precede the injection."""
    injection_time: float | None = None
    """On the clock of `start_times`."""
    field_strength_t: float | None = None
    manufacturer: str | None = None
    notes: tuple[str, ...] = ()

    @property
    def affine(self) -> NDArray[np.float64]:
        return self.grid.affine

    def read(self, box: Box) -> NDArray[np.float32]:
        """The mean pre-contrast image inside the box, then each post-contrast image."""
        frames = np.asarray(self.signal[(slice(None), *box)], np.float32)
        baseline = frames[: self.pre_contrast].mean(axis=0, keepdims=True)
        return np.concatenate([baseline, frames[self.pre_contrast :]])


@dataclass(frozen=True, eq=False)
class Lesion:
    """An outline on a study's grid, kept as its bounding box because lesions are small."""

    grid: Grid
    box: Box
    cropped: NDArray[np.bool_]
    """The mask inside the box."""
    notes: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    """Reasons why a person should look at this outline."""

    @classmethod
    def from_mask(
        cls,
        mask: NDArray[np.bool_],
        grid: Grid,
        box: Box | None = None,
        *,
        notes: tuple[str, ...] = (),
        flags: tuple[str, ...] = (),
    ) -> Self:
        """From a mask that covers `box`, by default the whole grid."""
        spans = [np.flatnonzero(mask.any(axis=others)) for others in ((1, 2), (0, 2), (0, 1))]
        if spans[0].size == 0:
            raise LesionError("The mask is empty.")
        tight = tuple(slice(int(span[0]), int(span[-1]) + 1) for span in spans)
        placed = tuple(
            slice(outer.start + inner.start, outer.start + inner.stop)
            for outer, inner in zip(box or grid.box, tight, strict=True)
        )
        return cls(grid, placed, mask[tight].copy(), notes, flags)

    @property
    def mask(self) -> NDArray[np.bool_]:
        """The mask on the study's whole grid."""
        return self.mask_in(self.grid.box)

    @property
    def volume_mm3(self) -> float:
        return int(np.count_nonzero(self.cropped)) * self.grid.voxel_volume_mm3

    def mask_in(self, box: Box) -> NDArray[np.bool_]:
        """The mask inside a box that encloses the lesion's own."""
        margins = [
            (own.start - outer.start, outer.stop - own.stop)
            for own, outer in zip(self.box, box, strict=True)
        ]
        return np.pad(self.cropped, margins)
