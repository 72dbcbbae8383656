"""From a file to its cells, before any is known to be a header. Sizes are checked first."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import TextIO
from zipfile import BadZipFile, ZipFile

import chardet
import clevercsv
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sureness import limits
from sureness.errors import InputError
from sureness.tables.cells import Cells, cell_text

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
_SEPARATORS = [",", ";", "\t", "|"]
_SAMPLE_CHARACTERS = 8_000
_BATCH_ROWS = 500
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c\b(?:[^>]*? r="([A-Z]+)(\d+)")?[^>/]*>\s*<(?!/)')
_SHARED_TEXT = re.compile(rb't="s"[^>]*>\s*<(?:\w+:)?v>(\d+)')
_DAMAGE = (EOFError, UnicodeError, zlib.error, BadZipFile, clevercsv.Error, pa.ArrowException)


@dataclass(frozen=True)
class Sheet:
    """A rectangle of text, kept in one array so that each step takes all of it at once."""

    cells: Cells
    places: NDArray[np.int32]
    """(row, column): where each cell is in `cells`. Row 1 of the file is at position 0."""
    lengths: NDArray[np.int32]
    """How many cells each row had, before it was filled up with empty ones."""
    separator: str
    name: str = ""
    merged: Sequence[tuple[tuple[int, int], tuple[int, int]]] = ()
    """The first and last (row, column) of each block of merged cells."""

    def head(self, n_rows: int) -> list[list[str]]:
        places = self.places[:n_rows]
        texts = self.cells.take(places.ravel()).to_numpy(zero_copy_only=False)
        return texts.reshape(places.shape).tolist()


def read_file(path: Path, row_limit: limits.Limit) -> list[Sheet] | pd.DataFrame:
    """The sheets of a workbook or text file, or the frame of a Parquet file, known by content."""
    with _reading(path):
        content = _content(path)
        if content.startswith(b"PAR1"):
            return _read_parquet(content, path, row_limit)
        if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            return _read_workbook(content, path, row_limit)
        row_limit.check(max(content.count(b"\n"), content.count(b"\r")) - 1, path)
        limits.CELLS.check(max(content.count(mark.encode()) for mark in _SEPARATORS), path)
        lines = _lines(content, path)
        separator = _separator(lines, path)
        return [_sheet(_records(lines, separator, path), path, row_limit, separator)]


def read_lines(path: Path) -> list[str]:
    with _reading(path):
        return list(_lines(_content(path), path))


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, *_DAMAGE) as e:
        reason = getattr(e, "strerror", None) or f"it is damaged or cut short ({e})"
        raise InputError(f"Cannot read {path}: {reason}.") from e


def _check_shape(rows: int, columns: int, source: Path, row_limit: limits.Limit) -> None:
    row_limit.check(rows, source)
    limits.COLUMNS.check(columns, source)
    limits.CELLS.check(rows * columns, source)


def _content(path: Path) -> bytes:
    limits.TABLE_BYTES.check(path.stat().st_size, path)
    content = path.read_bytes()
    if not content.startswith(b"\x1f\x8b"):
        return content
    with gzip.open(io.BytesIO(content)) as file:
        size = file.seek(limits.TABLE_BYTES.most + 1)  # measures it, and keeps nothing
    limits.TABLE_BYTES.check(size, path)
    return gzip.decompress(content)


def _read_parquet(content: bytes, path: Path, row_limit: limits.Limit) -> pd.DataFrame:
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(pa.BufferReader(content))
    about = file.metadata
    _check_shape(about.num_rows, about.num_columns, path, row_limit)
    size = sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups))
    limits.TABLE_BYTES.check(size, path)
    # A text is stored once however many cells hold it, so it is read that way and then measured.
    flat = [i for i in range(about.num_columns) if "." not in about.schema.column(i).path]
    table = ParquetFile(pa.BufferReader(content), read_dictionary=flat).read()
    parts = (p for column in table.columns for p in column.chunks if pa.types.is_dictionary(p.type))
    texts = (
        part
        for part in parts
        if part.dictionary.type in (pa.string(), pa.large_string(), pa.binary())
    )
    sizes = (pc.sum(pc.binary_length(p.dictionary).take(p.indices)).as_py() or 0 for p in texts)
    limits.TEXT_BYTES.check(sum(sizes), path)
    return table.cast(file.schema_arrow).to_pandas(integer_object_nulls=True)


def _read_workbook(content: bytes, path: Path, row_limit: limits.Limit) -> list[Sheet]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    if content.startswith(b"PK"):
        _check_workbook_size(content, path, row_limit)
    sheets = []
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        for about in book.sheets_metadata:
            if about.visible == SheetVisibleEnum.Visible:
                can_merge = b"opendocument" not in content[:100]
                sheet = book.get_sheet_by_name(about.name, load_merged_cells=can_merge)
                rows = (list(map(cell_text, row)) for row in sheet.to_python(skip_empty_area=False))
                merged = sheet.merged_cell_ranges if can_merge else ()
                sheets.append(
                    replace(_sheet(rows, path, row_limit), name=about.name, merged=merged)
                )
    except CalamineError as error:
        raise InputError(f"Cannot read {path} as a workbook: {error}.") from error
    return sheets


def _check_workbook_size(content: bytes, path: Path, row_limit: limits.Limit) -> None:
    """calamine lays a sheet out as a full rectangle, with a copy of a shared text in each cell."""
    with ZipFile(io.BytesIO(content)) as archive:
        limits.TABLE_BYTES.check(sum(part.file_size for part in archive.infolist()), path)
        parts = [archive.read(n) for n in archive.namelist() if n.lower().endswith("strings.xml")]
        lengths = dict(enumerate(map(len, re.split(rb"<(?:\w+:)?si\b", b"".join(parts))[1:])))
        sheets = (archive.read(n) for n in archive.namelist() if re.search(r"sheets/[^/]+xml$", n))
        size = 0
        for xml in sheets:
            size += sum(lengths.get(int(number), 0) for number in _SHARED_TEXT.findall(xml))
            limits.TEXT_BYTES.check(size, path)
            places = _FILLED_CELL.findall(xml)
            height = max((int(row) for _, row in places if row), default=0)
            width = max(map(_column_number, {letters for letters, _ in places}), default=0)
            if (b"", b"") in places:  # A cell that states no place follows the one before it.
                rows = re.split(rb"<(?:\w+:)?row\b", xml)
                height = max([len(rows), *map(int, re.findall(rb'row r="(\d+)"', xml))])
                width = max(width, *(len(re.findall(rb"<(?:\w+:)?c\b", row)) for row in rows))
            _check_shape(height - 1, width, path, row_limit)
            if height * width > 10 * len(places) + limits.EMPTY_CELLS:
                raise InputError(
                    f"A sheet of {path} has only {len(places):,} values, yet they reach row "
                    f"{height:,} and column {width:,}. Clear those that lie far from the table."
                )


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(letters[::-1]))


def _lines(content: bytes, path: Path) -> TextIO:
    encoding = chardet.detect(
        content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS, no_match_encoding=None
    )["encoding"]
    if encoding is None:
        raise InputError(
            f"{path} is not text in a known encoding, nor xlsx or Parquet. If it is a table, "
            "save it again as xlsx, or as CSV in UTF-8."
        )
    return io.TextIOWrapper(io.BytesIO(content), encoding, newline="")


def _separator(lines: TextIO, path: Path) -> str:
    sample = lines.read(_SAMPLE_CHARACTERS) + lines.readline(4 * _SAMPLE_CHARACTERS)
    lines.seek(0)
    dialect = clevercsv.Detector().detect(sample, delimiters=_SEPARATORS)
    if dialect is None:
        raise InputError(
            f"Cannot tell what separates the columns of {path}. Save it as xlsx, or as CSV with "
            "the same number of cells in each row."
        )
    return dialect.delimiter or ","  # A single column has none.


def _records(lines: TextIO, separator: str, path: Path) -> Iterator[list[str]]:
    def checked(line: str) -> str:
        limits.COLUMNS.check(line.count(separator), path)
        return line

    # If not strict, a quotation mark that is never closed swallows the following rows.
    reader = csv.reader(
        map(checked, lines), delimiter=separator, skipinitialspace=True, strict=True
    )
    done = 0
    try:
        for record in reader:
            done = reader.line_num
            yield record
    except csv.Error as error:
        raise InputError(
            f"{path}, line {done + 1}: a quotation mark opens a cell but does not close it "
            f"({error}). Close or remove it."
        ) from error


def _sheet(
    rows: Iterator[Sequence[str]],
    path: Path,
    row_limit: limits.Limit,
    separator: str = "",
) -> Sheet:
    parts = [pa.array([""])]
    counts: list[int] = []
    while batch := list(islice(rows, _BATCH_ROWS)):
        parts.append(pc.utf8_trim_whitespace(pa.array(list(chain(*batch)), pa.string())))
        counts += map(len, batch)
    lengths = np.array(counts, np.int32)[:, None]
    columns = np.arange(lengths.max(initial=0), dtype=np.int32)
    _check_shape(len(lengths) - 1, len(columns), path, row_limit)
    starts = 1 + lengths.cumsum(axis=0, dtype=np.int32) - lengths
    places = np.where(columns < lengths, starts + columns, 0)
    return Sheet(pa.concat_arrays(parts), places, lengths.ravel(), separator)
