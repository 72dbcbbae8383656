"""Voxels with their geometry. The world frame is RAS+ in mm everywhere inside the package."""

from dataclasses import dataclass
from itertools import product
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sureness.errors import InputError, LesionError

Box = tuple[slice, ...]
"""Three slices of voxel indices, each with an explicit start and stop."""

LPS_TO_RAS = np.array([-1.0, -1.0, 1.0])
"""Multiply a point by this to go either way between DICOM's frame and ours."""

UNIT_CUBE = np.array(list(product((0.0, 1.0), repeat=3)))


def relative(inner: Box, outer: Box) -> Box:
    """A box as indices of an array that covers another."""
    return tuple(
        slice(p.start - q.start, p.stop - q.start) for p, q in zip(inner, outer, strict=True)
    )


def enclosing(a: Box, b: Box) -> Box:
    return tuple(
        slice(min(p.start, q.start), max(p.stop, q.stop)) for p, q in zip(a, b, strict=True)
    )


@dataclass(frozen=True, eq=False)
class Grid:
    """Where the voxels of an image lie in the patient.

    Parameters
    ----------
    shape
        The number of voxels along i, j and k.
    affine
        The 4 x 4 matrix from a voxel's indices (i, j, k, 1) to its centre in RAS+ mm.

    Examples
    --------
    >>> import numpy as np
    >>> grid = sureness.Grid((64, 64, 20), np.diag([0.5, 0.5, 2.0, 1.0]))
    >>> grid.to_ras([10, 20, 3]).tolist(), grid.voxel_volume_mm3
    ([5.0, 10.0, 6.0], 0.5)
    """

    shape: tuple[int, ...]
    affine: NDArray[np.float64]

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
    """One DCE-MRI time series. It holds no identity field from any header.

    `read_study` makes one from files. Make one yourself from arrays.

    Parameters
    ----------
    signal
        The raw images as (frame, i, j, k), all on one scale and in order of time.
    grid
        The place of the voxels (i, j, k).
    start_times
        The start of each frame in seconds, on any clock. Without them, the features that need
        times are NaN.
    pre_contrast
        How many of the first frames precede the injection.
    injection_time
        On the clock of `start_times`.
    field_strength_t, manufacturer
        Of the scanner.
    notes
        How the files were read.

    Examples
    --------
    >>> import numpy as np
    >>> grid = sureness.Grid((64, 64, 20), np.diag([0.5, 0.5, 2.0, 1.0]))
    >>> time_last = np.ones((64, 64, 20, 3))
    >>> study = sureness.Study(np.moveaxis(time_last, -1, 0), grid, np.array([0, 90, 180]))
    >>> study.signal.shape
    (3, 64, 64, 20)
    """

    signal: Signal
    grid: Grid
    start_times: NDArray[np.float64] | None = None
    pre_contrast: int = 1
    injection_time: float | None = None
    field_strength_t: float | None = None
    manufacturer: str | None = None
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        shape, space = tuple(self.signal.shape), tuple(self.grid.shape)
        if shape[1:] != space:
            advice = " Put time first: np.moveaxis(signal, -1, 0)." if shape[:-1] == space else ""
            raise InputError(
                f"The signal has shape {shape}, and must be frames of the grid's {space}.{advice}"
            )

    @property
    def affine(self) -> NDArray[np.float64]:
        return self.grid.affine

    def read(self, box: Box) -> NDArray[np.float32]:
        """The mean pre-contrast image inside the box, then each post-contrast image."""
        frames = np.require(
            self.signal[(slice(None), *box)], np.float32, ["OWNDATA", "ENSUREARRAY"]
        )
        frames[self.pre_contrast - 1] = frames[: self.pre_contrast].mean(axis=0)
        return frames[self.pre_contrast - 1 :]


@dataclass(frozen=True, eq=False)
class Lesion:
    """An outline on a study's grid, kept as its bounding box because lesions are small.

    `segment` and `read_mask` make one, and `Lesion.from_mask` makes one from an array.

    Parameters
    ----------
    grid
        The study's grid.
    box
        Three slices of voxel indices that just enclose the lesion.
    cropped
        The mask inside the box.
    notes
        How the outline was made.
    flags
        Reasons why a person should look at this outline.

    Examples
    --------
    >>> import numpy as np
    >>> grid = sureness.Grid((64, 64, 20), np.diag([0.5, 0.5, 2.0, 1.0]))
    >>> mask = np.zeros(grid.shape, bool)
    >>> mask[10:30, 10:30, 5:10] = True
    >>> sureness.Lesion.from_mask(mask, grid).volume_mm3
    1000.0
    """

    grid: Grid
    box: Box
    cropped: NDArray[np.bool_]
    notes: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()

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
