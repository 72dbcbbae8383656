"""From a file to its cells, before any is known to be a header. Sizes are checked first."""

import csv
import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from charset_normalizer import from_bytes
from clevercsv import Detector

from sureness import limits
from sureness.errors import InputError
from sureness.tables.cells import Cells, cell_text, count_matches

HEAD_ROWS = 100
"""Rows at the top of a sheet, among which the header must be."""

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_32", "cp1252"]
_SEPARATORS = [",", ";", "\t", "|"]
_SAMPLE_CHARACTERS = 32_000
_BLOCK_BYTES = 2**25


@dataclass(frozen=True)
class Sheet:
    """Stripped text cells, column by column. Row 1 of the file is at position 0."""

    columns: list[Cells]
    name: str = ""
    separator: str = ""
    row_lengths: dict[int, int] = field(default_factory=dict)
    """How many cells a row had, by position, for rows with fewer than the widest."""


def read_file(path: Path, row_limit: limits.Limit) -> list[Sheet] | pd.DataFrame:
    """The sheets of a workbook or text file, or the frame of a Parquet file, known by content."""
    with _reading(path):
        content = _content(path)
        if content.startswith(b"PAR1"):
            return _read_parquet(content, path, row_limit)
        if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            return _read_workbook(content, path, row_limit)
        return [_read_text(content, path, row_limit)]


def read_lines(path: Path) -> list[str]:
    with _reading(path):
        return _decoded(_content(path), path).splitlines()


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile, csv.Error, pa.ArrowException) as e:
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
    return file.read().to_pandas(integer_object_nulls=True)


def _read_workbook(content: bytes, path: Path, row_limit: limits.Limit) -> list[Sheet]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    if content.startswith(b"PK"):
        _check_workbook_size(content, path, row_limit)
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        grids = [book.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in names]
    except CalamineError as error:
        raise InputError(f"Cannot read {path} as a workbook: {error}.") from error
    return [Sheet(_columns_of(rows), name) for name, rows in zip(names, grids, strict=True)]


def _check_workbook_size(content: bytes, path: Path, row_limit: limits.Limit) -> None:
    """A sheet is read as a full rectangle, so one far cell can cost more than the whole file."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        limits.TABLE_BYTES.check(sum(part.file_size for part in archive.infolist()), path)
        for name in archive.namelist():
            if not re.search(r"worksheets/[^/]+\.xml$", name):
                continue
            xml = archive.read(name)
            for pattern in (rb'dimension ref="\w+:([A-Z]+)(\d+)', rb' r="([A-Z]+)(\d+)"[^>/]*>'):
                if places := re.findall(pattern, xml):
                    letters, rows = (set(part) for part in zip(*places, strict=True))
                    width = max(map(_column_number, letters))
                    _check_shape(max(map(int, rows)) - 1, width, path, row_limit)


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(letters[::-1]))


def _columns_of(rows: Sequence[Sequence[object]]) -> list[Cells]:
    return [
        pa.chunked_array([[cell_text(value) for value in column]], pa.large_string())
        for column in zip(*rows, strict=True)
    ]


def _decoded(content: bytes, path: Path) -> str:
    match = from_bytes(content, cp_isolation=_ENCODINGS, threshold=1).best()
    if match is None or "\0" in str(match):
        raise InputError(
            f"{path} is not text in a known encoding, nor xlsx or Parquet. Save it in UTF-8."
        )
    return str(match)


def _read_text(content: bytes, path: Path, row_limit: limits.Limit) -> Sheet:
    line_ends = max(content.count(b"\n"), content.count(b"\r"))
    row_limit.check(line_ends - 1, path)
    text = _decoded(content, path)
    sample = text[:_SAMPLE_CHARACTERS]
    if not sample.strip():
        return Sheet([])
    dialect = Detector().detect(sample, delimiters=_SEPARATORS)
    if dialect is None:
        raise InputError(
            f"Cannot tell what separates the columns of {path}. Save it as xlsx, or as CSV with "
            "the same number of cells in each row."
        )
    separator = dialect.delimiter or ","
    content = text.encode()
    del text
    head = islice(_records(content, separator), HEAD_ROWS)
    width = max(map(len, head))
    _check_shape(line_ends - 1, width, path, row_limit)
    sheet = _split(content, separator, width, path)
    if len(sheet.columns[0]) <= line_ends:
        _check_quotes(sheet, path)
    return sheet


def _records(content: bytes, separator: str) -> Iterator[list[str]]:
    lines = io.TextIOWrapper(io.BytesIO(content), "utf-8", newline="")
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _split(content: bytes, separator: str, width: int, path: Path) -> Sheet:
    """Arrow reads the rows of full width, and hands back the rest, such as titles."""
    odd: dict[int, list[str]] = {}

    def set_aside(row: pa.csv.InvalidRow) -> str:
        odd[row.number - 1] = next(_records(row.text.encode(), separator))
        return "skip"

    names = [str(i) for i in range(width)]
    grid = pa.csv.read_csv(
        pa.BufferReader(content if content.endswith((b"\n", b"\r")) else content + b"\n"),
        pa.csv.ReadOptions(column_names=names, use_threads=False, block_size=_BLOCK_BYTES),
        pa.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pa.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
    )
    columns = [_unquoted(pc.utf8_trim_whitespace(column)) for column in grid.columns]
    if not odd:
        return Sheet(columns, separator=separator)
    for position, row in odd.items():
        if any(row[width:]):
            raise uneven_row(path, position, len(row), width)
    padded = _columns_of([(row + [""] * width)[:width] for row in odd.values()])
    regular = np.delete(np.arange(len(grid) + len(odd)), list(odd))
    order = np.argsort(np.concatenate([regular, list(odd)]), kind="stable")
    columns = [
        pa.chunked_array(first.chunks + second.chunks).take(order)
        for first, second in zip(columns, padded, strict=True)
    ]
    return Sheet(columns, separator=separator, row_lengths={p: len(r) for p, r in odd.items()})


def _unquoted(cells: Cells) -> Cells:
    """Arrow leaves the quotes on a cell that has a space before them."""
    if not pc.any(pc.starts_with(cells, '"')).as_py():
        return cells
    return pc.replace_substring_regex(cells, r'^"([^"]*)"$', r"\1")


def _check_quotes(sheet: Sheet, path: Path) -> None:
    """A quote that is never closed swallows the following rows into one cell."""
    others = max(1, len(sheet.columns) - 1)
    for cells in sheet.columns:
        if not count_matches(cells, r"[\r\n]"):
            continue
        for position, text in enumerate(cells.to_pylist()):
            if any(line.count(sheet.separator) >= others for line in text.splitlines()[1:]):
                raise InputError(
                    f"{path}, row {position + 1}: a quotation mark is not closed, so later rows "
                    "fall into one cell. Close or remove it."
                )


def uneven_row(path: Path, position: int, length: int, width: int) -> InputError:
    return InputError(
        f"{path}, row {position + 1}, has {length} cells where the header has {width}, so its "
        "values may be in the wrong columns. Look for a stray or missing separator, a decimal "
        "comma without quotes, or a file that was cut short."
    )
