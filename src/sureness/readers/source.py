"""What the readers of every format share: the user's choices, and their checks."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sureness.dynamics import doubt_about_times
from sureness.errors import InputError
from sureness.image import Grid, Study
from sureness.readers.geometry import UnsizedGrid, describe_grid, lacks_size
from sureness.readers.paths import StrPath

FileList = str | Sequence[StrPath]

DICOM_CLOCK = re.compile(r"([01]\d|2[0-3]|[6-9])[0-5]\d[0-5]\d(\.\d*)?")
"""hhmmss. A spreadsheet drops the leading zero of a morning's."""


@dataclass(frozen=True, eq=False)
class Choice:
    """What picks one time series where a folder holds several."""

    series: tuple[int, ...] = ()
    kind: str | None = None
    near_ras: ArrayLike | None = None
    files: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        series: int | Sequence[int] | None,
        kind: str | None,
        near_ras: ArrayLike | None,
        files: FileList | None,
    ) -> "Choice":
        try:
            numbers = () if series is None else tuple(int(number) for number in np.ravel(series))
        except (TypeError, ValueError) as error:
            raise InputError(f"series must be DICOM series numbers, not {series!r}.") from error
        if isinstance(files, str):  # names can hold commas and spaces, so those separate last
            separator = next((s for s in (r"[;|\n]", ",") if re.search(s, files)), " ")
            files = list(
                filter(None, (name.strip(" \r[]'\"") for name in re.split(separator, files)))
            )
        names = tuple(map(str, files or ()))
        return cls(numbers, kind.strip().lower() if kind else None, near_ras, names)


class Finding(NamedTuple):
    """One series or file, and what became of it. `description` is a header's free text."""

    name: str
    content: str
    used: bool
    reason: str = ""
    description: str = ""


class Source(ABC):
    """Files whose headers have been read, from which studies open without another scan."""

    def open(
        self,
        times: ArrayLike | None = None,
        *,
        injection_time: float | None = None,
        pre_contrast: int = 1,
        series: int | Sequence[int] | None = None,
        kind: str | None = None,
        near_ras: ArrayLike | None = None,
        frame_files: FileList | None = None,
        voxel_size_mm: ArrayLike | None = None,
    ) -> Study:
        """The study that these choices pick. `read_study` explains them."""
        study = _sized(self.assemble(Choice.of(series, kind, near_ras, frame_files)), voxel_size_mm)
        n_frames = study.signal.shape[0]
        if pre_contrast not in range(1, n_frames):
            raise InputError(
                f"pre_contrast is {pre_contrast}, but the study has {n_frames} frames. "
                f"It must be from 1 to {n_frames - 1}."
            )
        pre_contrast = int(pre_contrast)
        start_times = study.start_times if times is None else _checked_times(times, n_frames)
        if injection_time is not None and start_times is not None:
            _check_injection(injection_time, start_times[0], start_times[pre_contrast])
        return replace(
            study, start_times=start_times, injection_time=injection_time, pre_contrast=pre_contrast
        )

    @abstractmethod
    def assemble(self, choice: Choice) -> Study:
        """The chosen frames, with only the times that their headers give."""

    @abstractmethod
    def findings(self, choice: Choice) -> list[Finding]:
        """Everything that was found, also where no study can be assembled from it."""


def _checked_times(times: ArrayLike, n_frames: int) -> NDArray[np.float64]:
    try:
        seconds = np.array(times, float).ravel()
    except (TypeError, ValueError) as error:
        raise InputError(f"times must be numbers of seconds, not {times!r}.") from error
    shown = " ".join(f"{value:g}" for value in seconds)
    if seconds.size != n_frames:
        raise InputError(
            f"{seconds.size} times were given ({shown}), but the study has {n_frames} frames. "
            "Give one start time a frame, pre-contrast frames included."
        )
    if not (np.isfinite(seconds).all() and (np.diff(seconds) > 0).all()):
        raise InputError(f"times must be finite and increase from frame to frame, not {shown}.")
    doubt = doubt_about_times(seconds)
    # No clock of one day counts this high in seconds.
    if seconds[0] >= 86_400 and all(DICOM_CLOCK.fullmatch(f"{value:f}") for value in seconds):
        doubt = "they look like DICOM's hhmmss"
    if doubt:
        raise InputError(
            f"times are {shown}, and must be seconds: {doubt}. Give seconds, as in 0 60 120. "
            "A manifest also takes 0 1 2 min, and 10:15:00 10:16:00 10:17:00."
        )
    return seconds


def _sized(study: Study, voxel_size_mm: ArrayLike | None) -> Study:
    """With the user's voxel size, where the files have only a placeholder."""
    grid = study.grid
    if voxel_size_mm is None:
        if isinstance(grid, UnsizedGrid):
            raise InputError(
                "The images' headers state no geometry, as when they are saved from bare arrays, "
                "so no length or volume can be measured. Give `voxel_size_mm`, as in 0.7 0.7 2."
            )
        doubt = (
            "The images have no position and voxels of exactly 1 mm, the placeholder geometry of "
            "a saved array. Unless that is their true size, all lengths and volumes are wrong: "
            "give `voxel_size_mm`."
        )
        return replace(study, notes=(doubt, *study.notes)) if lacks_size(grid) else study
    try:
        size = np.array(voxel_size_mm, float).reshape(3)
    except (TypeError, ValueError):
        size = np.zeros(3)
    if not ((size > 0.01) & (size < 100)).all():
        raise InputError(f"voxel_size_mm is {voxel_size_mm}. Give three lengths, along i, j and k.")
    if lacks_size(grid):
        return replace(study, grid=Grid(grid.shape, grid.affine * [*size, 1]))
    if not np.allclose(size, grid.spacing_mm, rtol=0.02):
        raise InputError(
            f"voxel_size_mm is {voxel_size_mm}, but the study has {describe_grid(grid)} of its "
            "own. Give it only for files that have no geometry."
        )
    return study


def _check_injection(injection_time: float, first: float, first_post: float) -> None:
    if not first <= injection_time < first_post:
        raise InputError(
            f"injection_time is {injection_time:g} s, but must lie between the start of the first "
            f"frame ({first:g} s) and that of the first post-contrast frame ({first_post:g} s). "
            "Give it on the same clock as the frames' times."
        )
