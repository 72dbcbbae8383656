"""A study from one 4D NIfTI or NRRD file, or from several files in natural order."""

from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sureness import limits
from sureness.errors import InputError
from sureness.image import Box, Grid, Study
from sureness.readers.frame_names import frame_files
from sureness.readers.geometry import describe_grid, same_grid
from sureness.readers.signal import CACHE_BYTES, LazySignal
from sureness.readers.source import Choice, Finding, Source
from sureness.readers.volumes import Scale, Volumes, read_volumes


class VolumeSource(Source):
    def __init__(self, path: Path, files: list[Path]) -> None:
        self._path = path
        self._files = files
        self._frames = frame_files(files)

    def assemble(self, choice: Choice) -> Study:
        if choice.series or choice.kind:
            raise InputError(
                f"{self._path} is not DICOM, so it has no series or kinds to choose from. "
                "Name the frames' files with a glob instead."
            )
        return self._study

    def findings(self, choice: Choice) -> list[Finding]:
        reason = "named as a mask or another kind of image"
        return [Finding(file.name, "", used=True) for file in self._frames] + [
            Finding(file.name, "", used=False, reason=reason) for file in self._left_out
        ]

    @property
    def _left_out(self) -> list[Path]:
        return [file for file in self._files if file not in self._frames]

    @cached_property
    def _study(self) -> Study:
        files = self._read_files()
        grid = files[0].grid
        frames = [(file.scale, stored) for file in files for stored in file.stored]
        paths = [path for path, file in zip(self._frames, files, strict=True) for _ in file.stored]
        if len(frames) < 2:
            raise InputError(
                f"{self._path} has 1 frame; a study needs a pre-contrast and a post-contrast "
                "image. If each frame is its own file, give their folder or a glob."
            )
        signal = LazySignal((len(frames), *grid.shape), partial(_read_frame, frames))
        signal.refuse_blank_frames(lambda frame: str(paths[frame]))
        notes = files[0].notes
        if self._left_out:
            notes += (f"Left out, by name: {', '.join(file.name for file in self._left_out)}.",)
        return Study(signal, grid, notes=notes)

    def _read_files(self) -> list[Volumes]:
        limits.FRAMES.check(len(self._frames), self._path)
        self._refuse_several_studies()
        first, *others = self._frames
        files = [read_volumes(first, CACHE_BYTES // len(self._frames))]
        grid = files[0].grid
        _refuse_shear(grid, first)
        limits.check_study_size(len(self._frames), int(np.prod(grid.shape)), self._path)
        for path in others:
            file = read_volumes(path, CACHE_BYTES // len(self._frames))
            if not same_grid(grid, file.grid):
                raise InputError(
                    f"{path} ({describe_grid(file.grid)}; {file.grid.describe_extent()}) is not on "
                    f"the grid of {first.name} ({describe_grid(grid)}; {grid.describe_extent()}). "
                    "Name only the frames with a glob, or resample them to one grid."
                )
            files.append(file)
        if others:
            self._refuse_strangers(files)
        return files

    def _refuse_several_studies(self) -> None:
        folders = {file.parent for file in self._frames}
        if 1 < len(folders) < len(self._frames):
            raise InputError(
                f"{self._path} has images in {len(folders)} folders, which may be several "
                "studies. Give one study's folder, or a glob of its frames."
            )

    def _refuse_strangers(self, files: list[Volumes]) -> None:
        """Only the first file may be 3D beside a 4D one, and no frame may be a mask."""
        counts = [len(file.stored) for file in files]
        if max(counts) > 1 and (len(counts) > 2 or counts[0] > 1):
            raise InputError(
                f"{self._frames[int(np.argmax(counts))]} is a whole time series, but has other "
                "images beside it. Give the path of the one file that is the study."
            )
        levels = [_count_levels(file.stored[0]) for file in files]
        if 2 in levels and max(levels) > 100:
            raise InputError(
                f"{self._frames[levels.index(2)]} has only two values, so it is a mask and "
                "not a frame. Move it, or name only the frames with a glob."
            )


def _read_frame(frames: list[tuple[Scale, NDArray[Any]]], frame: int, box: Box) -> NDArray[Any]:
    scale, stored = frames[frame]
    return scale(stored[box])


def _count_levels(volume: NDArray[Any]) -> int:
    """A sample is enough for an image. What looks blank in the sample may be a small mask."""
    sample = volume[tuple(slice(None, None, 1 + size // 32) for size in volume.shape)]
    levels = np.unique(sample).size
    return levels if levels > 2 else np.unique(volume).size


def _refuse_shear(grid: Grid, path: Path) -> None:
    directions = grid.affine[:3, :3] / grid.spacing_mm
    # Rounding to three decimals stays well below this cosine, which is about one degree.
    if np.abs(directions.T @ directions - np.eye(3)).max() > 0.02:
        raise InputError(
            f"{path} has axes that are not at right angles, which would distort size and shape. "
            "Resample it to an orthogonal grid."
        )
