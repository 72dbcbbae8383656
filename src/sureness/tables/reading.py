"""A table as text under its header, wherever in the file the header is."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sureness import limits
from sureness.errors import InputError
from sureness.tables.cells import FORMULA, Cells, cell_text, cells_of, listed
from sureness.tables.decimals import with_decimal_points
from sureness.tables.formats import HEAD_ROWS, Sheet, read_file, uneven_row
from sureness.tables.names import distinct_names, find_column, name_key

__all__ = ["find_column", "frame_table", "read_table", "reading_notes"]

_TEXT = pd.StringDtype("pyarrow", na_value=np.nan)
_NUMERIC = re.compile(r"[+\-−]?[\d.,]*\d([eE][+-]?\d+)?")

Rows = list[tuple[str, ...]]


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
    sheets = [(sheet, head) for sheet in content if any(map(any, head := _head(sheet)))]
    if not sheets:
        raise InputError(f"{path} is empty. It needs a header and one row for each lesion.")
    sheet, head = max(sheets, key=lambda pair: max(_matches(row, keys) for row in pair[1]))
    notes = []
    if others := [other.name for other, _ in sheets if other is not sheet]:
        notes.append(f"{path.name}: sheet {sheet.name!r} was read, and not {listed(others)}.")
    return _under_header(sheet, head, keys, path, notes)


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


def _head(sheet: Sheet) -> Rows:
    return list(zip(*(cells[:HEAD_ROWS].to_pylist() for cells in sheet.columns), strict=True))


def _matches(row: Sequence[str], keys: set[str]) -> int:
    words = (cell for cell in row if not cell[-1:].isdigit() or cell[:1].isalpha())
    return len(keys.intersection(map(name_key, words))) if keys else 0


def _find_header(head: Rows, keys: set[str]) -> int:
    """The first row with the most expected names, among those too full to be a title."""
    filled = [sum(map(bool, row)) for row in head]
    widest = max(filled)
    return max(
        range(len(head)),
        key=lambda i: (
            _matches(head[i], keys) if filled[i] > 1 or widest == 1 else 0,
            2 * filled[i] > widest,
        ),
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
    sheet: Sheet, head: Rows, keys: set[str], path: Path, notes: list[str]
) -> pd.DataFrame:
    header = _find_header(head, keys)
    end = _header_end(head, header)
    body = [cells[end:] for cells in sheet.columns]
    filled = _any_differs(body, [""] * len(body))
    is_data = filled & _any_differs(body, head[header])  # joined files repeat their header
    skipped = [i + 1 for i in range(end) if i != header and any(head[i])]
    if skipped := skipped + (np.flatnonzero(filled & ~is_data) + end + 1).tolist():
        numbers = ", ".join(map(str, skipped[:10]))
        notes.append(f"{path.name}: the header is row {header + 1}; not read as data: {numbers}.")
    _check_row_lengths(sheet, head, header, end, path)

    headers = _headers(head, header, end)
    names = distinct_names([re.sub(rf"^'({FORMULA})", r"\1", name) for name in headers])
    columns = {
        name: _unguarded(cells if is_data.all() else cells.filter(is_data))
        for name, written, cells in zip(names, headers, body, strict=True)
        if written or pc.any(pc.not_equal(cells, "")).as_py()
    }
    rows = np.flatnonzero(is_data) + end + 1
    return _text_frame(with_decimal_points(columns, rows, sheet.separator, path), rows, notes)


def _any_differs(columns: Sequence[Cells], row: Sequence[str]) -> NDArray[np.bool_]:
    differs = np.zeros(len(columns[0]), dtype=bool)
    for cells, text in zip(columns, row, strict=True):
        differs |= pc.not_equal(cells, text).to_numpy()
        if differs.all():
            break
    return differs


def _check_row_lengths(sheet: Sheet, head: Rows, header: int, end: int, path: Path) -> None:
    """A row may leave off trailing text, but nothing that suggests shifted numbers."""
    width = sheet.row_lengths.get(header, len(sheet.columns))
    for cells in sheet.columns[width:]:
        if (beyond := pc.not_equal(cells[end:], "").to_numpy()).any():
            position = end + int(beyond.argmax())
            length = sheet.row_lengths.get(position, len(sheet.columns))
            raise uneven_row(path, position, length, width)
    short = {p: n for p, n in sheet.row_lengths.items() if p >= end and 1 < n < width}
    for position, length in short.items():
        lacking = (cell for row in head[end:] for cell in row[length:width])
        if any(map(_NUMERIC.fullmatch, lacking)) and sheet.columns[1][position].as_py():
            raise uneven_row(path, position, length, width)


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
