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
STUDY_VOXELS = Limit(2**33, "voxels in all frames")
DICOM_IMAGES = Limit(500_000, "DICOM images")
LESION_VOXELS = Limit(4_000_000, "voxels in one lesion")
LESION_BOX = Limit(50_000_000, "voxels in its bounding box")
LESION_SIGNAL = Limit(250_000_000, "values in its bounding box (voxels times frames)")
ROWS = Limit(1_000_000, "rows")
COLUMNS = Limit(20_000, "columns")
CELLS = Limit(100_000_000, "cells")
TABLE_BYTES = Limit(2**29, "bytes or more when unpacked")
TEXT_BYTES = Limit(2**28, "bytes of text in its cells")
NAME_LETTERS = Limit(500, "characters, as an identifier, a label or a category")
SMALL_COLUMN = 2**25
"""Rows times the longest text, up to which a column may exceed NAME_LETTERS."""
EMPTY_CELLS = 5_000_000
"""In a sheet of a workbook, besides ten for each cell that holds a value."""
RESAMPLES = Limit(1_000_000, "resamples")
OUTPUTS = Limit(250_000_000, "outputs (resamples times lesions)")
OUTPUT_ROWS = Limit(50_000_000, "rows of outputs")
ARCHIVE_BYTES = Limit(2**35, "bytes of arrays")
COUNTS = Limit(1_000_000_000, "draws (resamples times lesions)")


def check_study_size(n_frames: int, n_voxels: int, source: object) -> None:
    VOXELS.check(n_voxels, source)
    FRAMES.check(n_frames, source)
    STUDY_VOXELS.check(n_frames * n_voxels, source)
