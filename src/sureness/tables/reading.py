"""A table as text under its header, wherever in the file the header is."""

import re
from collections.abc import Iterable
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sureness import limits
from sureness.errors import InputError
from sureness.tables.cells import FORMULA, Cells, cell_text, cells_of
from sureness.tables.decimals import with_decimal_points
from sureness.tables.formats import Sheet, read_file
from sureness.tables.names import distinct_names, find_column, name_key
from sureness.wording import listed

__all__ = ["find_column", "frame_table", "read_table", "reading_notes"]

_TEXT = pd.StringDtype("pyarrow", na_value=np.nan)
_NUMERIC = re.compile(r"[+\-−]?[\d.,]*\d([eE][+-]?\d+)?")

_HEAD_ROWS = 100
"""Rows at the top of a sheet, among which the header must be."""

Rows = list[list[str]]


def read_table(
    path: Path, expect: Iterable[str] = (), *, row_limit: limits.Limit = limits.ROWS
) -> pd.DataFrame:
    """Read CSV, TSV, gzipped CSV, xlsx or Parquet as stripped text, with "" for an empty cell.

    The index is the row number that a spreadsheet shows. Numbers have a decimal point, and read
    back exactly. `expect` holds column names that help to find the sheet and its header.
    """
    path = Path(path)
    content = read_file(path, row_limit)
    if isinstance(content, pd.DataFrame):
        frame = frame_table(content, path, row_limit)
        return _text_frame({name: cells_of(frame, name) for name in frame}, frame.index, [])
    keys = {name_key(name) for name in expect}
    heads = ((sheet, sheet.head(_HEAD_ROWS)) for sheet in content)
    sheets = [(sheet, head, _matches(head, keys)) for sheet, head in heads if any(map(any, head))]
    if not sheets:
        raise InputError(f"{path} is empty. It needs a header and one row for each lesion.")
    sheet, head, matches = max(sheets, key=lambda entry: max(entry[2]))
    notes = []
    if others := [other.name for other, *_ in sheets if other is not sheet]:
        notes.append(f"{path.name}: sheet {sheet.name!r} was read, and not {listed(others)}.")
    return _under_header(sheet, head, _find_header(head, matches), path, notes)


def frame_table(
    frame: pd.DataFrame, source: object, row_limit: limits.Limit = limits.ROWS
) -> pd.DataFrame:
    """A DataFrame with names and row numbers as `read_table` gives them, and its own types.

    An index that has a name, or is text, becomes a column.
    """
    row_limit.check(len(frame), source)
    limits.COLUMNS.check(frame.shape[1], source)
    index = frame.index
    if index.nlevels == 1 and index.name is None and index.dtype.kind == "O":
        frame = frame.rename_axis("id")
    if levels := [name for name in frame.index.names if name is not None and name not in frame]:
        frame = frame.reset_index(levels)
    frame = frame.set_axis(distinct_names([cell_text(name) for name in frame.columns]), axis=1)
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1))


def reading_notes(table: pd.DataFrame) -> list[str]:
    """What `read_table` passed over in the file, other than empty rows and columns."""
    return list(table.attrs.get("notes", ()))


def _matches(head: Rows, keys: set[str]) -> list[int]:
    """How many of the expected names each row holds. Numbers are passed over, for speed."""
    words = ([c for c in row if not c[-1:].isdigit() or c[:1].isalpha()] for row in head)
    return [len(keys.intersection(map(name_key, row))) for row in words]


def _find_header(head: Rows, matches: list[int]) -> int:
    """The first row with the most expected names, among those too full to be a title."""
    filled = [len(row) - row.count("") for row in head]
    widest = max(filled)
    return max(
        range(len(head)),
        key=lambda i: (matches[i] if filled[i] > 1 or widest == 1 else 0, 2 * filled[i] > widest),
    )


def _header_end(head: Rows, header: int) -> int:
    """The position after the header and any rows of units or codes that belong to it."""
    first = next(i for i, name in enumerate(head[header]) if name)
    data = (
        position
        for position, row in enumerate(head[header + 1 :], header + 1)
        if row[first] or any(map(_NUMERIC.fullmatch, row))
    )
    if (end := next(data, None)) is None:
        return header + 1
    # Such rows have words where the data have numbers.
    numeric = [i for i, cell in enumerate(head[end]) if _NUMERIC.fullmatch(cell)]
    explains = any(row[i] for row in head[header + 1 : end] for i in numeric)
    return end if explains else header + 1


def _headers(head: Rows, header: int, end: int) -> list[str]:
    """Where a header cell is empty, its name may be in another row of a tall header."""
    above = [row for row in head[max(0, header - 1) : header] if sum(map(bool, row)) > 1]
    rows = head[header:end] + above
    return [next(filter(None, cells), "") for cells in zip(*rows, strict=True)]


def _under_header(
    sheet: Sheet, head: Rows, header: int, path: Path, notes: list[str]
) -> pd.DataFrame:
    end = _header_end(head, header)
    filled = (pc.binary_length(sheet.cells).to_numpy() > 0)[sheet.places]
    written = filled.any(axis=1)
    is_data = written & ~_copies_of(sheet, header)  # joined files repeat their header
    is_data[:end] = written[header] = False
    if skipped := (np.flatnonzero(written & ~is_data) + 1).tolist():
        numbers = ", ".join(map(str, skipped[:10])) + (" and more" if skipped[10:] else "")
        notes.append(f"{path.name}: the header is row {header + 1}; not read as data: {numbers}.")
    _check_row_lengths(sheet, filled & is_data[:, None], head[end:], header, path)

    headers = _unguarded(pa.array(_headers(head, header, end))).to_pylist()
    used = filled[is_data].any(axis=0) | np.array(headers, dtype=object).astype(bool)
    names = list(compress(distinct_names(headers), used))
    rows = np.flatnonzero(is_data) + 1
    cells = _unguarded(sheet.cells.take(sheet.places[is_data].T[used].ravel()))
    cells = with_decimal_points(cells, names, rows, sheet.separator, path)
    columns = {name: cells.slice(i * len(rows), len(rows)) for i, name in enumerate(names)}
    return _text_frame(columns, rows, notes)


def _copies_of(sheet: Sheet, row: int) -> NDArray[np.bool_]:
    same = np.arange(len(sheet.places))
    for places in sheet.places.T:
        equal = pc.equal(sheet.cells.take(places[same]), sheet.cells[places[row]])
        if len(same := same[np.asarray(equal)]) == 1:
            break
    return np.isin(np.arange(len(sheet.places)), same)


def _check_row_lengths(
    sheet: Sheet, filled: NDArray[np.bool_], body: Rows, header: int, path: Path
) -> None:
    """A row may leave off trailing text, but nothing that suggests shifted numbers."""
    width = sheet.lengths[header]
    numeric = (i for i in range(width)[::-1] if any(_NUMERIC.fullmatch(row[i]) for row in body))
    short = (sheet.lengths <= next(numeric, -1)) & filled[:, 1:].any(axis=1)
    if (uneven := short | filled[:, width:].any(axis=1)).any():
        row = int(uneven.argmax())
        raise InputError(
            f"{path}, row {row + 1}, has {sheet.lengths[row]} cells where the header has {width}, "
            "so its values may be in the wrong columns. Look for a stray or missing separator, a "
            "decimal comma without quotes, row names without a header, or a file cut short."
        )


def _unguarded(cells: Cells) -> Cells:
    """Take off the apostrophe that `csv_bytes` puts before a formula."""
    if not pc.any(pc.starts_with(cells, "'")).as_py():
        return cells
    return pc.replace_substring_regex(cells, rf"^'({FORMULA})", r"\1")


def _text_frame(columns: dict[str, Cells], rows: Iterable[int], notes: list[str]) -> pd.DataFrame:
    frame = pa.table(columns).to_pandas(types_mapper=lambda _: _TEXT)
    frame.index = pd.Index(rows)
    if notes:
        frame.attrs["notes"] = tuple(notes)
    return frame
