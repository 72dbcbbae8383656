"""One lesion to be measured: where its study is, and where in the study it lies."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from sureness.errors import InputError
from sureness.image import Grid
from sureness.readers.geometry import DicomGrid

Point = tuple[float, ...]
Decision = Literal["accepted", "rejected"]

ACCEPTED_EARLIER = (
    "This lesion was accepted under the earlier method of outlining. Its outline has been made "
    "anew, so look at it and accept it again."
)


@dataclass(frozen=True, kw_only=True)
class Frames:
    """What the manifest says about a study's frames, as `read_study` takes it."""

    times: tuple[float, ...] | None = None
    injection_time: float | None = None
    pre_contrast: int = 1
    series: tuple[int, ...] | None = None
    kind: str | None = None
    frame_files: str | None = None
    voxel_size_mm: tuple[float, ...] | None = None


class IndexBox(NamedTuple):
    """A box by its first and last index along each axis."""

    axes: Literal["voxel", "dicom"]
    """i, j and k as a file stores them; or column, row and InstanceNumber."""
    starts: Point
    ends: Point

    def corners_ras(self, grid: Grid) -> tuple[Point, ...]:
        """The centres of its first and last voxels."""
        corners = np.array([self.starts, self.ends])
        if isinstance(grid, DicomGrid) != (self.axes == "dicom"):
            raise InputError(
                "A box in rows, columns and slices is for DICOM, and one in i, j and k for other "
                "formats, since converters reorder the axes. Give the other kind, or only a seed."
            )
        if isinstance(grid, DicomGrid):
            corners[:, 2] = grid.k_of_instances(corners[:, 2])
        return tuple(map(tuple, grid.to_ras(corners).tolist()))


@dataclass(frozen=True, kw_only=True)
class Location:
    """At most one kind of seed, perhaps with a box. A mask takes the place of both."""

    seed_ras: Point | None = None
    seed_voxel: Point | None = None
    seed_file: Path | None = None
    corners_ras: tuple[Point, ...] | None = None
    mask: Path | None = None
    segment: str | None = None
    box: IndexBox | None = None
    """The manifest's, which becomes `corners_ras` once the study is open."""

    def __bool__(self) -> bool:
        seeds = self.seed_ras, self.seed_voxel, self.seed_file
        return any((*seeds, self.corners_ras, self.box, self.mask))

    @property
    def files(self) -> list[Path]:
        return [path for path in (self.seed_file, self.mask) if path]


@dataclass(frozen=True, kw_only=True)
class Case:
    id: str
    study: Path | None
    """None if the row does not say how to open it; `fault` then says why."""
    frames: Frames = field(default_factory=Frames)
    location: Location = field(default_factory=Location)
    """False while the lesion has no seed, box or mask."""
    columns: dict[str, str] = field(default_factory=dict)
    """The manifest's other cells, as text."""
    fault: str | None = None
    """Why the row cannot be used."""
    decision: Decision | None = None
    accepted_earlier: bool = False
    """Whether the accepted outline came from an earlier method, and so is not today's."""
    added_to: str | None = None
    """For a lesion that is not in the manifest: the row in whose study it was marked."""
