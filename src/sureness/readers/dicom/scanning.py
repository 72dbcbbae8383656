"""Reading many DICOM headers quickly.

pydicom parses every element that we have not met before. But the files of a series differ in only
a dozen elements out of hundreds, and equal bytes at an element's boundary parse equally. So each
run of elements that has stayed the same is recognised by one comparison, and its values reused.
"""

import os
import struct
import zlib
from collections.abc import Callable
from io import BytesIO, FileIO
from itertools import groupby
from typing import Any, NamedTuple

from pydicom.errors import BytesLengthException
from pydicom.filereader import data_element_generator
from pydicom.uid import DeflatedExplicitVRLittleEndian, ExplicitVRBigEndian

from sureness.readers.dicom import tags
from sureness.readers.dicom.tags import Values
from sureness.readers.paths import PREAMBLE_BYTES, starts_as_dicom, unreadable

PARSING_ERRORS = (
    BytesLengthException,
    EOFError,
    LookupError,
    NotImplementedError,
    OSError,
    RecursionError,
    StopIteration,
    TypeError,
    ValueError,
    struct.error,
    zlib.error,
)
"""What pydicom raises on bytes that are not what they claim to be."""

_UNDEFINED_LENGTH = 0xFFFFFFFF
_END_OF_FRAGMENTS = b"\xfe\xff\xdd\xe0\0\0\0\0"
_MOST_INFLATED_BYTES = 2**30
_BINARY_VRS = frozenset({"US", "SS", "UL", "FL", "FD"})


class Header(NamedTuple):
    values: Values
    pixel_offset: int = 0
    """Where the pixel data start; 0 if the file ends or breaks before them."""
    pixel_bytes: int | None = 0
    """How many bytes of them are present. None for compressed data that are all there."""


class _Run(NamedTuple):
    """Whole consecutive elements, and the values that we want from them."""

    encoded: bytes
    values: Values


class _Parser:
    """Parses elements in one encoding, and remembers them for the next file."""

    def __init__(self, implicit: bool, little: bool, ends: Callable[[bytes], bool]) -> None:
        self._encoding = implicit, little
        self._ends = ends
        # All are keyed by the four bytes of a tag.
        self._runs: dict[bytes, _Run] = {}
        self._last_seen: dict[bytes, bytes] = {}
        self._varying: set[bytes] = set()

    def parse(self, data: bytes, position: int, values: Values) -> int:
        """Add to `values` up to the ending tag, and return its position."""
        stream = BytesIO(data)
        elements = data_element_generator(stream, *self._encoding)
        runs, met, outdated = self._runs, [], False
        while True:
            tag = data[position : position + 4]
            run = runs.get(tag)
            if run is None or not data.startswith(run.encoded, position):
                if self._ends(tag):
                    break
                stream.seek(position)
                element = next(elements)
                run = _Run(data[position : stream.tell()], self._wanted(element))
                if position + len(run.encoded) >= len(data):  # so it may be incomplete
                    raise EOFError
                if tag not in self._varying:
                    outdated = True
                    if self._last_seen.setdefault(tag, run.encoded) != run.encoded:
                        self._varying.add(tag)
                else:
                    runs[tag] = run
            met.append(run)
            values.update(run.values)
            position += len(run.encoded)
        if outdated:
            self._remember(met)
        return position

    def _wanted(self, element: Any) -> Values:
        tag = int(element.tag)
        if tag in tags.SEQUENCES:
            return {tag: element}
        if tag not in tags.WANTED or not element.is_raw or not element.value:
            return {}
        swap = not self._encoding[1] and element.VR in _BINARY_VRS
        return {tag: element.value[::-1] if swap else element.value}

    def _remember(self, met: list[_Run]) -> None:
        self._runs = {}
        for varies, group in groupby(met, lambda run: run.encoded[:4] in self._varying):
            runs = list(group)
            if not varies:
                values = {tag: value for run in runs for tag, value in run.values.items()}
                runs = [_Run(b"".join(run.encoded for run in runs), values)]
            self._runs.update((run.encoded[:4], run) for run in runs)


class Scanner:
    """Reads one header after another. Not for sharing between threads."""

    def __init__(self) -> None:
        self._meta = _Parser(False, True, lambda tag: not tag.startswith(b"\2\0"))
        self._parsers = {
            (True, True): _Parser(True, True, b"\xe0\x7f\x10\0".__eq__),
            (False, True): _Parser(False, True, b"\xe0\x7f\x10\0".__eq__),
            (False, False): _Parser(False, False, b"\x7f\xe0\0\x10".__eq__),
        }
        self._head_bytes = 2**13

    def read(self, name: str) -> Header | None:
        """None if the file is not DICOM."""
        try:
            with open(name, "rb", buffering=0) as file:  # noqa: PTH123
                return self._read(file)
        except OSError as error:
            raise unreadable(name, error) from error

    def _read(self, file: FileIO) -> Header | None:
        data = file.read(self._head_bytes)
        if not starts_as_dicom(data):
            return None
        size = os.fstat(file.fileno()).st_size
        while True:
            values: Values = {}
            try:
                offset, length, size = self._parse(data, values, size)
                break
            except PARSING_ERRORS:
                more = file.read(7 * len(data))
                if not more:
                    return Header(values)
                data += more
        self._head_bytes = min(offset + 2**10, 2**18)
        if length != _UNDEFINED_LENGTH:
            return Header(values, offset, min(length, size - offset))
        return Header(values, offset, None if _fragments_end(file, offset, size) else 0)

    def _parse(self, data: bytes, values: Values, size: int) -> tuple[int, int, int]:
        """The offset and claimed length of the pixel data, and the size of what holds them."""
        start = PREAMBLE_BYTES if data[128:PREAMBLE_BYTES] == b"DICM" else 0
        position = self._meta.parse(data, start, values)
        syntax = tags.text(values.get(tags.TRANSFER_SYNTAX))
        if syntax == DeflatedExplicitVRLittleEndian:
            if len(data) < size:
                raise EOFError
            inflater = zlib.decompressobj(-zlib.MAX_WBITS)
            data, position = inflater.decompress(data[position:], _MOST_INFLATED_BYTES), 0
            size = len(data)
        # As pydicom does, believe the first element over the declared syntax.
        representation = data[position + 4 : position + 6]
        implicit = not (representation.isalpha() and representation.isupper())
        little = syntax != ExplicitVRBigEndian
        position = self._parsers[implicit, little].parse(data, position, values)
        offset = position + (8 if implicit else 12)
        (length,) = struct.unpack_from("<L" if little else ">L", data, offset - 4)
        return offset, length, size


def _fragments_end(file: FileIO, position: int, size: int) -> bool:
    """Whether the fragments of compressed pixel data lead to their delimiter."""
    while position + 8 <= size:
        file.seek(position)
        item = file.read(8)
        if not item.startswith(b"\xfe\xff\0\xe0"):
            return item == _END_OF_FRAGMENTS
        position += 8 + tags.integer(item[4:])
    return False
