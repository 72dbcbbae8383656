"""Frames that stay where they are stored until they are indexed."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from sureness.errors import InputError
from sureness.image import Box

CACHE_BYTES = 2**29
"""The most decoded voxels that one study keeps in memory."""


@dataclass(frozen=True, eq=False)
class LazySignal:
    """A read-only float32 array of (frame, i, j, k), which threads may share."""

    shape: tuple[int, ...]
    read_frame: Callable[[int, Box], NDArray[Any]]

    ndim = 4
    dtype = np.dtype(np.float32)

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self[:], dtype)

    def __getitem__(self, index: Any, /) -> NDArray[np.float32]:
        parts = index if isinstance(index, tuple) else (index,)
        if not all(isinstance(part, int | np.integer | slice) or part is ... for part in parts):
            return self[:][index]
        np.broadcast_to(0, self.shape)[parts]  # NumPy's own errors for a bad index
        gap = parts.index(...) if ... in parts else len(parts)
        before, after = parts[:gap], parts[gap + 1 :]
        parts = (*before, *[slice(None)] * (self.ndim - len(before) - len(after)), *after)

        frames, *axes = (_indices(part, size) for part, size in zip(parts, self.shape, strict=True))
        block = np.empty([len(frames), *map(len, axes)], np.float32)
        if block.size:
            box = tuple(slice(min(axis), max(axis) + 1) for axis in axes)
            steps = tuple(slice(None, None, axis.step) for axis in axes)
            for place, frame in enumerate(frames):
                block[place] = self.read_frame(frame, box)[steps]
        kept = tuple(slice(None) if isinstance(part, slice) else 0 for part in parts)
        return block[kept] if 0 in kept else block

    def refuse_blank_frames(self, name: Callable[[int], str]) -> None:
        """Frames are looked at from the middle outwards, so a sound one costs a single slice."""
        *plane, depth = self.shape[1:]
        order = sorted(range(depth), key=lambda k: abs(k - depth // 2))
        boxes = [(slice(0, plane[0]), slice(0, plane[1]), slice(k, k + 1)) for k in order]
        for frame in range(len(self)):
            slices = (self.read_frame(frame, box) for box in boxes)
            if not any(np.any(np.isfinite(image) & (image != 0)) for image in slices):
                raise InputError(
                    f"Frame {frame} ({name(frame)}) is blank. Export it again, or leave it out."
                )


def _indices(part: Any, size: int) -> range:
    if isinstance(part, slice):
        return range(size)[part]
    index = range(size)[operator.index(part)]
    return range(index, index + 1)
