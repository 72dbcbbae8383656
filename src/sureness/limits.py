"""Sizes far above real use, past which input is refused before anything is allocated."""

from typing import NamedTuple

from sureness.errors import InputError


class Limit(NamedTuple):
    most: int
    what: str

    def check(self, count: int, source: object) -> None:
        if count > self.most:
            raise InputError(f"{source} has {count:,} {self.what}; the limit is {self.most:,}.")


VOXELS = Limit(2**29, "voxels in one frame")
FRAMES = Limit(1_000, "frames")
LESION_VOXELS = Limit(4_000_000, "voxels in one lesion")
LESION_BOX = Limit(50_000_000, "voxels in its bounding box")
LESION_SIGNAL = Limit(250_000_000, "values in its bounding box (voxels times frames)")
ROWS = Limit(1_000_000, "rows")
COLUMNS = Limit(20_000, "columns")
RESAMPLES = Limit(1_000_000, "resamples")
OUTPUTS = Limit(250_000_000, "outputs (resamples times lesions)")
