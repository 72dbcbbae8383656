"""A table as text under its header, wherever in the file the header is."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sureness import limits
from sureness.errors import InputError
from sureness.tables.cells import FORMULA, Cells, Flags, cell_text, cells_of, matching
from sureness.tables.formats import Sheet, read_file
from sureness.tables.names import distinct_names, name_key, names_identifier
from sureness.wording import listed, name_some

_TEXT = pd.StringDtype("pyarrow", na_value=np.nan)
_NUMERIC = re.compile(r"[+\-−]?[\d.,]*\d([eE][+-]?\d+)?")
_GROUPING = r"[. \x{a0}\x{202f}]"
_WITH_COMMA = rf"(\d*|\d{{1,3}}({_GROUPING}\d{{3}})+),\d+([eE][+-]?\d+)?"
_WITH_POINT = r"(\d*|\d{1,3}(,\d{3})+)\.\d+([eE][+-]?\d+)?"
_HEAD_ROWS = 100
"""Rows at the top of a sheet, among which the header must be."""

Head = list[list[str]]


@dataclass(frozen=True)
class TypedTable:
    frame: pd.DataFrame
    source: str
    """What a message calls it: the file, and the sheet."""
    notes: list[str] = field(default_factory=list)
    """What was passed over in the file, other than empty rows and columns."""
    sheet: str = ""
    doubtful: Sequence[str] = ()
    """Columns whose points could mark decimals or thousands."""


def read_table(
    path: Path,
    expect: Iterable[str] = (),
    *,
    sheet: str | None = None,
    as_text: Iterable[str] = (),
    row_limit: limits.Limit = limits.ROWS,
) -> TypedTable:
    """Read CSV, TSV, gzipped CSV, xlsx or Parquet as stripped text, with "" for an empty cell.

    The index is the row number that a spreadsheet shows. Numbers have a decimal point and read
    back exactly, except in the columns `as_text`, which stay as written. `expect` holds column
    names that help to find the header, and the sheet of a workbook unless `sheet` names it.
    """
    path = Path(path)
    content = read_file(path, row_limit)
    if isinstance(content, pd.DataFrame):
        frame = frame_table(content, path, row_limit)
        return TypedTable(
            _text_frame({n: cells_of(frame[n]) for n in frame}, frame.index), str(path)
        )
    if sheet is not None and (names := [found.name for found in content if found.name]):
        content = [found for found in content if name_key(found.name) == name_key(str(sheet))]
        if not content:
            raise InputError(f"{path} has no sheet {sheet!r}. It shows {listed(names, 12)}.")
    heads = ((found, found.head(_HEAD_ROWS)) for found in content)
    keys = set(map(name_key, expect))
    tables = [(s, head, *_find_header(head, keys)) for s, head in heads if any(map(any, head))]
    if not tables:
        raise InputError(f"{path} is empty. It needs a header and one row for each lesion.")
    headers = [set(head[header]) - {""} for _, head, header, _ in tables]

    def fitness(place: int) -> tuple[bool, int, bool, bool]:
        """A data dictionary has the expected names too, but down a column. A summary is short."""
        _, head, header, n_matches = tables[place]
        columns = [set(column) for column in zip(*head, strict=True)][:3]
        others = headers[:place] + headers[place + 1 :]
        explains = any(len(column & names) >= 3 for column in columns for names in others)
        numbers = sum(any(map(_NUMERIC.fullmatch, row)) for row in head[header + 1 :])
        return not explains, n_matches, numbers >= 10, numbers > 1

    found, head, header, _ = tables[max(range(len(tables)), key=fitness)]
    table = _under_header(found, head, header, set(map(name_key, as_text)), path)
    if len(tables) > 1:
        table.notes.append(f"Of {len(tables)} sheets, {found.name!r} was read.")
    return table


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


def _find_header(head: Head, keys: set[str]) -> tuple[int, int]:
    """The first row with the most expected names, of those too full to be a title; and how many."""
    words = ([c for c in row if not c[-1:].isdigit() or c[:1].isalpha()] for row in head)
    filled = [len(row) - row.count("") for row in head]
    widest = max(filled)
    scores = [
        (len(keys.intersection(map(name_key, row))) if n > 1 or widest == 1 else 0, 2 * n > widest)
        for row, n in zip(words, filled, strict=True)
    ]
    return scores.index(max(scores)), max(scores)[0]


def _header_end(head: Head, header: int) -> int:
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


def _headers(head: Head, header: int, end: int) -> list[str]:
    """Where a header cell is empty, its name may be in another row of a tall header."""
    above = [row for row in head[max(0, header - 1) : header] if sum(map(bool, row)) > 1]
    rows = head[header:end] + above
    return [next(filter(None, cells), "") for cells in zip(*rows, strict=True)]


def _under_header(
    sheet: Sheet, head: Head, header: int, as_text: set[str], path: Path
) -> TypedTable:
    end = _header_end(head, header)
    filled = (pc.binary_length(sheet.cells).to_numpy() > 0)[sheet.places]
    written = filled.any(axis=1)
    is_data = written & ~_copies_of(sheet, header)  # joined files repeat their header
    is_data[:end] = written[header] = False
    skipped = name_some(map(str, np.flatnonzero(written & ~is_data) + 1), 10)
    notes = [f"The header is row {header + 1}; not read as data: {skipped}."] if skipped else []
    source = f"{path} (sheet {sheet.name!r})" if sheet.name else str(path)
    _check_row_lengths(sheet, filled & is_data[:, None], head[end:], header, source)
    for (top, left), (bottom, _) in sheet.merged:  # as a patient's name beside their lesions
        if end <= top < len(filled) and left < filled.shape[1]:
            sheet.places[top : bottom + 1, left] = sheet.places[top, left]

    headers = _unguarded(pa.array(_headers(head, header, end))).to_pylist()
    used = filled[is_data].any(axis=0) | np.array(headers, dtype=object).astype(bool)
    names = list(compress(distinct_names(headers), used))
    rows = np.flatnonzero(is_data) + 1
    cells = _unguarded(sheet.cells.take(sheet.places[is_data].T[used].ravel()))
    numeric = np.array([not (names_identifier(n) or name_key(n) in as_text) for n in names])
    cells, doubtful = _with_decimal_points(cells, numeric, sheet.separator)
    columns = {name: cells.slice(i * len(rows), len(rows)) for i, name in enumerate(names)}
    return TypedTable(
        _text_frame(columns, rows), source, notes, sheet.name, [*compress(names, doubtful)]
    )


def _with_decimal_points(cells: Cells, numeric: Flags, separator: str) -> tuple[Cells, Flags]:
    """The cells, column after column, with points for commas if most columns show a decimal comma.

    1,234 and 1.234 show nothing. Also gives the columns in which the second could be either.
    """
    no_doubt = np.zeros_like(numeric)
    if separator != ";" and not pc.any(pc.match_substring(cells, ",")).as_py():
        sample = cells.take(np.arange(0, len(cells), 1 + len(cells) // 1000))
        if not separator or matching(sample, r"^-?(0\.\d+|\d+\.(\d\d?|\d{4,}))$").any():
            return cells, no_doubt

    def like(pattern: str) -> Flags:
        found = matching(cells, rf"^[+\-−–]?({pattern})$")
        return found.reshape(len(numeric), len(cells) // len(numeric)).T & numeric

    with_comma, either = like(_WITH_COMMA), like(r"[1-9]\d{0,2}\.\d{3}")
    commas = (with_comma & ~like(r"[1-9]\d{0,2},\d{3}")).any(axis=0)
    points = (like(_WITH_POINT) & ~either).any(axis=0)
    if points.any() and points.sum() >= commas.sum():
        return cells, no_doubt
    # Counts have some values under 1000. A column of nothing but 1.637 may have been pasted in.
    counts = like(r"\d{3}").any(axis=0) & ~(with_comma | like(r"\d{4,}")).any(axis=0)
    grouped = like(r"[1-9]\d{0,2}(\.\d{3})+(,\d+)?")
    thousands = ~points & ((counts & commas.any()) | (grouped & ~either).any(axis=0))
    foreign = separator == ";" or commas.any()
    doubtful = either.any(axis=0) & ~(thousands | points) & (foreign | counts & bool(separator))
    numbers = ((with_comma & commas.any()) | (grouped & thousands)).T.ravel()
    plain = pc.replace_substring(pc.replace_substring_regex(cells, _GROUPING, ""), ",", ".")
    return pc.if_else(numbers, plain, cells), np.asarray(doubtful)


def _copies_of(sheet: Sheet, row: int) -> Flags:
    same = np.arange(len(sheet.places))
    for places in sheet.places.T:
        equal = pc.equal(sheet.cells.take(places[same]), sheet.cells[places[row]])
        if len(same := same[np.asarray(equal)]) == 1:
            break
    return np.isin(np.arange(len(sheet.places)), same)


def _check_row_lengths(sheet: Sheet, filled: Flags, body: Head, header: int, path: str) -> None:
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


def _text_frame(columns: dict[str, Cells], rows: Iterable[int]) -> pd.DataFrame:
    frame = pa.table(columns).to_pandas(types_mapper=lambda _: _TEXT)
    frame.index = pd.Index(rows)
    return frame
