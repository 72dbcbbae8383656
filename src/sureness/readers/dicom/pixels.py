"""The stored values of one slice."""

from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pydicom
from numpy.typing import NDArray
from pydicom.pixels.decoders.base import get_decoder
from pydicom.pixels.utils import pixel_array
from pydicom.uid import (
    UID,
    DeflatedExplicitVRLittleEndian,
    ExplicitVRLittleEndian,
    ImplicitVRLittleEndian,
)

from sureness.errors import InputError
from sureness.readers.dicom import tags
from sureness.readers.dicom.scanning import PARSING_ERRORS
from sureness.readers.dicom.tags import Values
from sureness.readers.paths import damaged, unreadable

FORMAT_TAGS = (
    *(tags.TRANSFER_SYNTAX, tags.N_FRAMES, tags.ROWS, tags.COLUMNS),
    *(tags.BITS_ALLOCATED, tags.BITS_STORED, tags.SIGNED),
)


class PixelFormat(NamedTuple):
    syntax: str
    n_frames: int
    rows: int
    columns: int
    bits_allocated: int
    bits_stored: int
    signed: int

    @classmethod
    def from_values(cls, values: Values) -> Self:
        return cls(
            tags.text(values.get(tags.TRANSFER_SYNTAX)) or str(ImplicitVRLittleEndian),
            max(1, int(tags.number(values.get(tags.N_FRAMES), 1))),
            *(tags.integer(values.get(tag)) for tag in FORMAT_TAGS[2:]),
        )

    @property
    def n_bytes(self) -> int:
        """Of all frames, uncompressed."""
        return self.n_frames * self.rows * self.columns * self.bits_allocated // 8

    @property
    def plain(self) -> bool:
        """Whether any row can be read straight from the file."""
        return (
            self.syntax in (ImplicitVRLittleEndian, ExplicitVRLittleEndian)
            and self.bits_allocated in (8, 16, 32)
            and 0 < self.bits_stored <= self.bits_allocated
        )


class Pixels(NamedTuple):
    """Where a slice is stored."""

    file: str
    offset: int
    frame: int
    format: PixelFormat

    def read_rows(self, rows: slice) -> NDArray[Any]:
        """For a plain format. A lesion covers few rows, and the system caches the file."""
        layout = self.format
        dtype = np.dtype(f"<{'i' if layout.signed else 'u'}{layout.bits_allocated // 8}")
        stored = np.empty((rows.stop - rows.start, layout.columns), dtype)
        first_row = self.frame * layout.rows + rows.start
        try:
            with open(self.file, "rb", buffering=0) as file:  # noqa: PTH123
                file.seek(self.offset + first_row * layout.columns * dtype.itemsize)
                if file.readinto(stored.data) < stored.nbytes:
                    raise damaged(self.file)
        except OSError as error:
            raise unreadable(self.file, error) from error
        return stored

    def significant(self, stored: NDArray[Any]) -> NDArray[Any]:
        """Without the unused high bits, which may hold an overlay."""
        unused = self.format.bits_allocated - self.format.bits_stored
        return (stored << unused) >> unused if unused > 0 else stored

    def decode(self) -> NDArray[Any]:
        """The whole slice, as (row, column)."""
        layout = self.format
        if layout.plain:
            return self.significant(self.read_rows(slice(0, layout.rows)))
        try:
            return self._decode()
        except (*PARSING_ERRORS, RuntimeError, AttributeError) as error:
            raise InputError(
                f"The pixels of {self.file} ({UID(layout.syntax).name}) cannot be decoded. The "
                "file is damaged, or its compression is unusual: export it again, uncompressed."
            ) from error

    def _decode(self) -> NDArray[Any]:
        layout = self.format
        if layout.syntax == DeflatedExplicitVRLittleEndian:
            return pixel_array(pydicom.dcmread(self.file), index=self.frame)
        options: dict[str, Any] = {
            "rows": layout.rows,
            "columns": layout.columns,
            "number_of_frames": layout.n_frames,
            "samples_per_pixel": 1,
            "bits_allocated": layout.bits_allocated,
            "bits_stored": layout.bits_stored,
            "pixel_representation": layout.signed,
            "photometric_interpretation": "MONOCHROME2",
            "pixel_keyword": "PixelData",
        }
        with Path(self.file).open("rb") as file:
            file.seek(self.offset)
            return get_decoder(layout.syntax).as_array(file, index=self.frame, **options)[0]
