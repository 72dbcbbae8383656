"""From a stack of slices to a study, or to the reason why it is not one."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sureness import limits
from sureness.errors import InputError
from sureness.image import LPS_TO_RAS, Box, Study, enclosing, relative
from sureness.readers.dicom import tags
from sureness.readers.dicom.clocks import (
    FrameOrder,
    find_order,
    shares_moments,
    simultaneous_series,
)
from sureness.readers.dicom.pixels import Pixels
from sureness.readers.dicom.slices import STAMP_TAGS, Slice
from sureness.readers.dicom.stacks import Stack
from sureness.readers.signal import CACHE_BYTES, LazySignal


def assemble(stack: Stack, source: object) -> Study:
    grid, acquisition = stack.grid, stack.acquisition
    where = f"{source}, {stack.name},"
    limits.check_study_size(stack.n_frames, math.prod(grid.shape), where)
    _check_counts(stack, source)
    _check_positions(stack, where)
    if len({item.philips_scaled for item in stack.slices}) > 1:
        raise InputError(
            f"{where} has Philips' scale slope (2005,100E) in only some of its files, so their "
            "signals cannot be compared. Export it again with its private tags."
        )
    if shares_moments(stack.repeats):
        raise InputError(
            f"{where} has several images at each position and time, and nothing in their headers "
            "says how they differ. Export each kind, such as water and fat, as its own series."
        )
    timing = find_order(stack.repeats)
    if timing is None:
        raise InputError(
            f"{where} has {stack.n_frames} images at each position, but no clock, temporal "
            "position or series number puts them in order. Export it again with its times, or "
            "give the frames as NIfTI files."
        )
    frames = [
        [row[repeat] for row, repeat in zip(stack.repeats, order, strict=True)]
        for order in timing.order.T.tolist()
    ]
    if timing.start_times is None:
        _refuse_copies(frames, where)
    _refuse_reconstructions(stack, where)
    signal = LazySignal((len(frames), *grid.shape), FrameReader(frames))
    signal.refuse_blank_frames(lambda frame: f"{frames[frame][0].pixels.file} and the rest of it")
    field = acquisition.field_strength_t
    instance = STAMP_TAGS.index(tags.INSTANCE_NUMBER)
    return Study(
        signal,
        replace(grid, instance_numbers=tuple(tags.number(s.stamps[instance]) for s in frames[0])),
        timing.start_times,
        field_strength_t=field if field > 0 else None,
        manufacturer=acquisition.manufacturer or None,
        notes=tuple(_notes(stack, timing)),
    )


def _point(position_lps: Any) -> str:
    return f"LPS ({', '.join(f'{value:.1f}' for value in position_lps)}) mm"


def _check_counts(stack: Stack, source: object) -> None:
    """Every series has as many slices at one position as at any other."""
    counts = [Counter(item.acquisition.series_number for item in row) for row in stack.repeats]
    if all(dict.__eq__(count, counts[0]) for count in counts):
        return
    for number in sorted(set().union(*counts)):
        own = [count[number] for count in counts]
        usual = Counter(filter(None, own)).most_common(1)[0][0]
        odd = [place for place, count in enumerate(own) if count != usual]
        if odd:
            row = stack.repeats[odd[0]]
            files = sorted({s.pixels.file for s in row if s.acquisition.series_number == number})
            remedy = (
                "A slice is missing: copy or export the study again, or leave that series out "
                "with `series`."
                if own[odd[0]] < usual
                else f"Slices are missing elsewhere, or one of these is stray: {', '.join(files)}."
            )
            others = f" and {len(odd) - 1} more positions" if len(odd) > 1 else ""
            raise InputError(
                f"{source}, series {number}, has {own[odd[0]]} image(s) at "
                f"{_point(row[0].position_lps)}{others}, and {usual} elsewhere. {remedy}"
            )


def _check_positions(stack: Stack, where: str) -> None:
    positions = stack.positions_lps
    steps = np.diff(positions @ stack.acquisition.axes_lps[2])
    if steps.max() > 1.5 * steps.min():
        gap = int(steps.argmax())
        raise InputError(
            f"{where} has a gap of {steps[gap]:.3g} mm between the slices at "
            f"{_point(positions[gap])} and {_point(positions[gap + 1])}, where others are "
            f"{steps.min():.3g} mm apart. A slice is missing: copy or export the study again."
        )
    found = np.array([item.position_lps for item in stack.slices]) * LPS_TO_RAS
    drift = stack.grid.to_voxel(found)
    drift[:, 2] -= np.repeat(np.arange(len(positions)), stack.n_frames)
    worst = int(np.abs(drift).max(axis=1).argmax())
    if np.abs(drift[worst]).max() > 0.25:
        raise InputError(
            f"{where} is not an even, upright stack: {stack.slices[worst].pixels.file} lies "
            f"{np.abs(drift[worst]).max():.1f} voxels from its place. Resample the frames to one "
            "regular grid and give them as NIfTI."
        )


def _refuse_copies(frames: list[list[Slice]], where: str) -> None:
    """A series saved twice under two numbers defeats every clock, and would pass for a frame."""
    for first, second in combinations(frames, 2):
        numbers = first[0].acquisition.series_number, second[0].acquisition.series_number
        pairs = zip(first, second, strict=True)
        if numbers[0] != numbers[1] and all(
            a.slope == b.slope and np.array_equal(a.pixels.decode(), b.pixels.decode())
            for a, b in pairs
        ):
            raise InputError(
                f"{where} has the same image in series {numbers[0]} and {numbers[1]}. "
                "Name the frames with `series`."
            )


def _refuse_reconstructions(stack: Stack, where: str) -> None:
    """Scanners can save each frame twice, filtered and not. Nothing says which is wanted."""
    sets = simultaneous_series(stack.repeats[len(stack.repeats) // 2])
    if not sets:
        return
    single = {one.series_number for one in stack.acquisitions}.difference(*sets)
    choices = (sorted(single | {numbers[side] for numbers in sets}) for side in (0, -1))
    raise InputError(
        f"{where} has series that were acquired at the same time, such as "
        f"{' and '.join(map(str, sets[0]))}, so they are reconstructions of one frame. Choose one "
        f"of each with `series`: {', or '.join(' '.join(map(str, c)) for c in choices)}."
    )


def _notes(stack: Stack, timing: FrameOrder) -> Iterator[str]:
    images = f"DICOM {stack.name}" + (f" ({stack.kind})" if stack.kind != "magnitude" else "")
    if timing.start_times is None:
        yield f"{images}, ordered by {timing.basis}: no clock in the headers separates the frames."
    else:
        yield f"{images}, timed by {timing.basis}."
    numbered = timing.temporal_positions
    if numbered[0] > 1 or (np.diff(numbered) > 1).any():
        listed = " ".join(f"{number:g}" for number in numbered[~np.isnan(numbered)])
        yield f"The temporal positions are {listed}, so a frame may be missing."
    if stack.n_duplicates:
        yield f"{stack.n_duplicates} duplicate image(s) dropped."
    if stack.is_slab:
        yield "The slices form separate slabs, of which one is used."
    several = len({one.series_uid for one in stack.acquisitions}) > 1
    philips = "PHILIPS" in stack.acquisition.manufacturer.upper()
    if several and philips and not stack.slices[0].philips_scaled:
        yield "Philips' scale slope (2005,100E) is absent, so the series may differ in scale."


KEPT_VOXELS = 2**21
"""Of one frame: a lesion of 60 mm with its surroundings, in 8 MB."""


class FrameReader:
    """The signal inside a box, from only the slices that it touches.

    Of each header it keeps only where the pixels are and how they are scaled.
    """

    def __init__(self, frames: list[list[Slice]]) -> None:
        self._frames = [[(s.pixels, s.slope, s.intercept) for s in frame] for frame in frames]

    def __getstate__(self) -> dict[str, Any]:
        return {"_frames": self._frames}

    def __call__(self, frame: int, box: Box) -> NDArray[np.float32]:
        """Outlining and measuring ask for one neighbourhood many times, so the last one is kept."""
        kept = self._kept.get(frame)
        if kept is None or enclosing(box, kept[0]) != kept[0]:
            block = self._read(frame, box)
            if block.shape[2] == 1 or block.size > KEPT_VOXELS:
                return block
            kept = self._kept[frame] = box, np.ascontiguousarray(block)
        return kept[1][relative(box, kept[0])]

    @cached_property
    def _kept(self) -> dict[int, tuple[Box, NDArray[np.float32]]]:
        return {}

    def _read(self, frame: int, box: Box) -> NDArray[np.float32]:
        columns, rows, depths = box
        block = np.empty([side.stop - side.start for side in box[::-1]], np.float32)
        for image, (pixels, *scale) in zip(block, self._frames[frame][depths], strict=True):
            if pixels.format.plain:
                stored = pixels.significant(pixels.read_rows(rows)[:, columns])
            else:
                stored = self._decode(pixels)[rows, columns]
            image[:] = stored if scale == [1, 0] else stored * scale[0] + scale[1]
        return block.T

    @cached_property
    def _decode(self) -> Any:
        layout = self._frames[0][0][0].format
        slice_bytes = max(1, layout.n_bytes // layout.n_frames)
        return lru_cache(CACHE_BYTES // slice_bytes)(Pixels.decode)
