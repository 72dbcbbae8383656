"""A study from one 4D file, or from 3D files whose order is known."""

from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sureness import limits
from sureness.dynamics import RAW_FRAMES, doubt_about_times
from sureness.errors import InputError
from sureness.image import Box, Grid, Study
from sureness.readers.frame_names import (
    is_named_as_mask,
    list_files,
    named_as_baseline,
    named_as_others,
    order_by_names,
    pick_files,
    skips_a_number,
)
from sureness.readers.geometry import describe_grid, same_grid
from sureness.readers.segments import MOST_LABELS
from sureness.readers.signal import CACHE_BYTES, LazySignal
from sureness.readers.source import Choice, Finding, Source
from sureness.readers.volumes import Scale, Volumes, read_volumes

_MOST_FILES_OPENED = 32
"""To see whether they are masks. A larger folder whose names give no order is not one study."""
_LIST_THEM = (
    "List the frames in order of time in `frame_files`, with semicolons between their names, or "
    "give a glob that matches only numbered frames, or the one 4D file."
)

Frame = tuple[Scale, NDArray[Any]]


class _Selection(NamedTuple):
    frames: list[Path]
    """Empty if nothing gives their order."""
    left_out: dict[Path, str]
    """With the reason for each."""


class VolumeSource(Source):
    def __init__(self, path: Path, files: list[Path]) -> None:
        self._path = path
        self._files = files
        self._read: dict[Path, Volumes] = {}
        self._studies: dict[tuple[str, ...], Study] = {}

    def assemble(self, choice: Choice) -> Study:
        if choice.series or choice.kind:
            raise InputError(
                f"{self._path} is not DICOM, so it has no series or kinds to choose from. "
                "Name its frames with `frame_files` instead."
            )
        if choice.files not in self._studies:
            self._studies[choice.files] = self._assemble(self._select(choice), bool(choice.files))
            self._read.clear()
        return self._studies[choice.files]

    def findings(self, choice: Choice) -> list[Finding]:
        frames, left_out = self._select(choice)
        return [Finding(file.name, "", used=True) for file in frames] + [
            Finding(file.name, "", used=False, reason=reason) for file, reason in left_out.items()
        ]

    def _select(self, choice: Choice) -> _Selection:
        if not choice.files:
            return self._by_names
        frames = pick_files(self._files, choice.files, self._path)
        return _Selection(frames, {f: "not listed" for f in self._files if f not in frames})

    @cached_property
    def _by_names(self) -> _Selection:
        left_out = dict.fromkeys(named_as_others(self._files), "named as a mask or another image")
        rest = [file for file in self._files if file not in left_out]
        limits.FRAMES.check(len(rest), self._path)
        frames = order_by_names(rest)
        if frames is None and len(rest) <= _MOST_FILES_OPENED:
            images = [
                f for f in rest if not 1 < _count_levels(self._volumes(f, len(rest))) <= MOST_LABELS
            ]
            if frames := order_by_names(images):
                left_out |= {
                    file: "a mask, by its few values" for file in rest if file not in images
                }
        if not frames:
            return _Selection([], dict.fromkeys(rest, "its name gives it no place") | left_out)
        return _Selection(frames, left_out)

    def _volumes(self, path: Path, n_held: int) -> Volumes:
        if path not in self._read:
            self._read[path] = read_volumes(path, CACHE_BYTES // n_held)
        return self._read[path]

    def _assemble(self, selection: _Selection, listed: bool) -> Study:
        paths, left_out = selection
        if not paths:
            raise InputError(
                f"The names of the images in {self._path} do not show which are the frames, and "
                f"in what order: {list_files(list(left_out))}. {_LIST_THEM}"
            )
        files = self._read_frames(paths)
        frames = [(file.scale, stored) for file in files for stored in file.stored]
        if not listed:
            self._refuse_strangers(paths, files)
            self._refuse_lost_baseline(selection, files)
        if len(frames) < 2:
            raise InputError(
                f"{self._path} has 1 frame; a study needs a pre-contrast and a post-contrast "
                "image. If each frame is its own file, give their folder or a glob."
            )
        grid = files[0].grid
        owners = [path for path, file in zip(paths, files, strict=True) for _ in file.stored]
        signal = LazySignal((len(frames), *grid.shape), partial(_read_frame, frames))
        signal.refuse_blank_frames(lambda frame: str(owners[frame]))
        _refuse_normalised(frames, self._path)

        notes = list(files[0].notes)
        if len(paths) > 1:
            basis = "as listed" if listed else "in the order that their names give"
            notes.append(f"{len(frames)} frames, {basis}: {list_files(paths)}.")
        if not listed and skips_a_number(paths):
            notes.append("Their numbers skip, so a frame may be missing.")
        for reason in dict.fromkeys(() if listed else left_out.values()):
            own = [file for file in left_out if left_out[file] == reason]
            notes.append(f"Left out ({reason}): {list_files(own)}.")
        times = _slicer_times(files[0]) if len(files) == 1 else None
        if times is not None:
            notes.append("Timed by 3D Slicer's frame labels.")
        return Study(signal, grid, times, notes=tuple(notes))

    def _read_frames(self, paths: list[Path]) -> list[Volumes]:
        grid, files = self._volumes(paths[0], len(paths)).grid, []
        _refuse_shear(grid, paths[0])
        n_frames = len(paths)
        for path in paths:
            limits.check_study_size(n_frames, int(np.prod(grid.shape)), self._path)
            file = self._volumes(path, len(paths))
            if not same_grid(grid, file.grid):
                raise InputError(
                    f"{path} ({describe_grid(file.grid)}; {file.grid.describe_extent()}) is not on "
                    f"the grid of {paths[0].name} ({describe_grid(grid)}; "
                    f"{grid.describe_extent()}). If it is a frame, resample it. {_LIST_THEM}"
                )
            n_frames += len(file.stored) - 1
            files.append(file)
        return files

    def _refuse_strangers(self, paths: list[Path], files: list[Volumes]) -> None:
        """Only the first file may be 3D beside a 4D one, and no frame may be a mask."""
        if len(files) == 1:
            return
        counts = [len(file.stored) for file in files]
        if max(counts) > 1 and (len(counts) > 2 or counts[0] > 1):
            raise InputError(
                f"{paths[int(np.argmax(counts))]} is a whole time series, but has other images "
                f"beside it. {_LIST_THEM}"
            )
        levels = list(map(_count_levels, files))
        if 2 in levels and max(levels) > MOST_LABELS:
            raise InputError(
                f"{paths[levels.index(2)]} has only two values, so it is a mask and not a frame. "
                + _LIST_THEM
            )

    def _refuse_lost_baseline(self, selection: _Selection, files: list[Volumes]) -> None:
        """GE calls the pre-contrast scan the mask, and some protocols call it `pre for sub`."""
        if named_as_baseline(selection.frames):
            return
        named, first = named_as_baseline(self._files), _sample(files[0].stored[0])
        for path in selection.left_out:
            if not (path in named or is_named_as_mask(path)):
                continue
            try:
                other = self._volumes(path, len(self._files))
            except InputError:
                continue
            sample = _sample(other.stored[0])
            if (
                same_grid(files[0].grid, other.grid)
                and 2 * np.count_nonzero(sample) > np.count_nonzero(first)
                and np.unique(sample).size > MOST_LABELS
                and not np.array_equal(sample, first)
            ):
                raise InputError(
                    f"{path} is named as a mask or another image, but could be the pre-contrast "
                    f"frame of {list_files(selection.frames)}. {_LIST_THEM}"
                )


def _read_frame(frames: list[Frame], frame: int, box: Box) -> NDArray[Any]:
    scale, stored = frames[frame]
    return scale(stored[box])


def _sample(volume: NDArray[Any]) -> NDArray[Any]:
    return volume[tuple(slice(None, None, 1 + size // 32) for size in volume.shape)]


def _count_levels(file: Volumes) -> int:
    """A sample is enough for an image. What looks blank in the sample may be a small mask."""
    volume = file.stored[0]
    levels = np.unique(_sample(volume)).size
    return levels if levels > 2 else 1 + np.unique(volume[volume != volume[0, 0, 0]]).size


def _refuse_normalised(frames: list[Frame], source: Path) -> None:
    """The usual ways to normalise a volume leave every frame with the same peak or mean."""
    scale, stored = frames[0]
    brightest = scale(_sample(stored)).max()
    # Raw signal, in 16 bits or with larger values, costs no pass over its voxels.
    if brightest > 255 or (stored.itemsize == 2 and scale == Scale()):
        return

    def peaks_at(level: float, scale: Scale, stored: NDArray[Any]) -> bool:
        peak = stored.max()
        # Frames that were clipped on one scale reach its top in many voxels.
        return bool(abs(scale(peak) / level - 1) < 1e-4 and np.count_nonzero(stored == peak) < 3)

    if all(peaks_at(255 if brightest > 1.001 else 1, *frame) for frame in frames) or all(
        abs(scale(stored.mean(dtype=float)) - 1) < 1e-4 and stored.max() > stored.min()
        for scale, stored in frames
    ):
        raise InputError(
            f"All frames of {source} have the same peak or mean, so they were normalised one by "
            f"one. {RAW_FRAMES}"
        )


def _slicer_times(file: Volumes) -> NDArray[np.float64] | None:
    """Slicer labels frames with whichever attribute told them apart, which need not be a clock."""
    units = file.fields.get("MultiVolume.FrameIdentifyingDICOMTagUnits", "")
    unit = {"ms": 1e-3, "s": 1.0}.get(units, np.nan)
    try:
        times = unit * np.array(file.fields.get("MultiVolume.FrameLabels", "").split(","), float)
    except ValueError:
        return None
    # Echo and repetition times are in ms too, but far too short to pass for a dynamic study's.
    usable = len(times) == len(file.stored) and (np.diff(times) > 0).all()
    return times - times[0] if usable and not doubt_about_times(times) else None


def _refuse_shear(grid: Grid, path: Path) -> None:
    directions = grid.affine[:3, :3] / grid.spacing_mm
    # Rounding to three decimals stays well below this cosine, which is about one degree.
    if np.abs(directions.T @ directions - np.eye(3)).max() > 0.02:
        raise InputError(
            f"{path} has axes that are not at right angles, which would distort size and shape. "
            "Resample it to an orthogonal grid."
        )
