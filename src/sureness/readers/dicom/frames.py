"""The signal inside a box, from only the slices that it touches."""

from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sureness.image import Box
from sureness.readers.dicom.pixels import Pixels
from sureness.readers.dicom.slices import Slice
from sureness.readers.signal import CACHE_BYTES


class FrameReader:
    """Of each header it keeps only where the pixels are and how they are scaled."""

    def __init__(self, frames: list[list[Slice]]) -> None:
        self._frames = [[(s.pixels, s.slope, s.intercept) for s in frame] for frame in frames]

    def __getstate__(self) -> dict[str, Any]:
        return {"_frames": self._frames}

    def __call__(self, frame: int, box: Box) -> NDArray[np.float32]:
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
