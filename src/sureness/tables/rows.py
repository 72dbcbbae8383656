"""The rows of a table: what each is called, how it was measured, and why some are left out."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sureness.errors import InputError
from sureness.recipe import FIRST_RELEASE, differences
from sureness.tables.cells import (
    Flags,
    Floats,
    Texts,
    cell_text,
    distinct_texts,
    parse_numbers,
    to_levels,
    to_numbers,
    to_text,
)
from sureness.tables.labels import Classes, join_labels, read_classes
from sureness.tables.names import (
    PYRADIOMICS,
    catalogue_columns,
    find_column,
    name_key,
    names_identifier,
    require_column,
)
from sureness.tables.reading import TypedTable, frame_table, read_table

_SUMMARY = re.compile(r"(?i)((min|max)(imum)?|mean|average|median|sum|total|count|sd|std\w*)\b")
_MOST_SUMMARIES = 10
_NAMES_FEATURES = re.compile(r"(feature|variable|parameter|metric|measure)s?(name)?")


class Rows:
    """A table on its way to being a dataset. Rows that hold no measured lesion are left out."""

    def __init__(self, read: TypedTable, ids: pd.Series | None, path: Path | None) -> None:
        table = self.table = read.frame
        if not len(table):
            raise InputError(f"{read.source} has no rows. It needs one for each lesion.")
        self._read, self.source, self.notes, self.id_values = read, read.source, read.notes, ids
        self.sources = [path] if path else []
        self.joined: tuple[str, ...] = ()
        self._numbers: dict[str, tuple[Floats, Flags]] = {}
        self.ids = self._read_ids()
        self.kept = np.ones(len(table), dtype=bool)
        self.reasons = np.full(len(table), "", dtype=object)
        self.rejected = ~self.kept
        self._summaries = self._find_summaries()
        self.leave_out(self._summaries, "a summary of the other rows")
        stated, ours = self._stated_recipes(), catalogue_columns(table)
        if status := ours and find_column(table, "status"):
            # The first release named files in its causes of failure.
            self._leave_out_failures(status, with_cause=stated is not None)
        # Other tools have a T1_contrast too, named after the sequence.
        own = {name_key(f.column) for f in ours.values() if f.code not in ("T1", "T2")}
        is_old = status and own.intersection(map(name_key, ours))
        self.recipe = FIRST_RELEASE if is_old else None
        if stated is not None:
            self.recipe = self._one_recipe(stated, ours)

    def column(self, name: str) -> pd.Series:
        return self.table[require_column(self.table, name, self.source)]

    def numbers(self, column: str) -> tuple[Floats, Flags]:
        """A column's numbers in every row, and which cells are neither a number nor missing."""
        if column not in self._numbers:
            self._numbers[column] = parse_numbers(self.table[column])
        return self._numbers[column]

    def read_numbers(self, columns: Sequence[str]) -> Floats:
        """(kept row, column). A cell that is no number, or could be two, is refused."""
        values = np.empty((len(columns), self.kept.sum()))
        for row, name in zip(values, columns, strict=True):
            numbers, unread = self.numbers(name)
            if unread[self.kept].any():
                to_numbers(self.table[name][self.kept], self.source)
            if name in self._read.doubtful:
                cell = self.table[name][self.table[name].str.contains(r"\.\d{3}$")]
                raise InputError(
                    f"{self.source}, row {cell.index[0]}, column {name!r}: the point in "
                    f"{cell.iloc[0]} can mark decimals or thousands. Save the table as xlsx, or "
                    "with one decimal mark and no thousands separators."
                )
            row[:] = numbers[self.kept]
        return values.T

    def leave_out(self, rows: Flags, reason: str | Texts) -> None:
        """Each row keeps the first reason that it is given."""
        self.reasons = np.where(rows & self.kept, reason, self.reasons)
        self.kept &= ~rows
        if not self.kept.any():
            raise InputError(f"No row of {self.source} can be used. {self.why_left_out()}")

    def left_out(self) -> tuple[tuple[str, str], ...]:
        gone = ~self.kept
        return tuple(zip(self.ids[gone].tolist(), map(str, self.reasons[gone]), strict=True))

    def why_left_out(self) -> str:
        counts = Counter(reason for _, reason in self.left_out()).most_common(3)
        return " ".join(f"Left out ({n:,}): {reason.rstrip('.')}." for reason, n in counts)

    def join(self, labels: Path, wanted: Sequence[str], sheet: str | None) -> None:
        """Add the columns of a table of labels. `wanted` begins with the label."""
        key = None if self.id_values is None else str(self.id_values.name)
        sheet = None if self._read.sheet else sheet
        joined = join_labels(self.table, key, labels, wanted, sheet)
        self.table, self.joined = joined.table, joined.added
        self.notes += joined.notes
        self.sources.append(labels)
        self.source += f" with {joined.source}"
        unlabelled = to_text(self.column(wanted[0])) == ""
        self.leave_out(~joined.matched & unlabelled, "no row in the table of labels")

    def classes(self, label: str, positive: str, negative: str | None, need_both: bool) -> Classes:
        """Read the label, and leave out the rows of neither class."""
        column = self.column(label).mask(self._summaries)
        classes = read_classes(column, positive, negative, self.source, need_both)
        levels = to_levels(column)
        reasons = np.where(levels == "", "no label", "label is another class: " + levels)
        self.leave_out(~classes.known, reasons)
        return classes

    def _read_ids(self) -> Texts:
        if self.id_values is not None:
            written = to_text(self.id_values)
            return np.where(written == "", "row " + np.array(self.table.index, str), written)
        if others := [name for name in self.table if names_identifier(name)]:
            advice = f"To name them by {others[0]!r}, give it as --id."
            self.notes.append(f"Lesions are numbered by row. {advice}")
        return np.arange(1, len(self.table) + 1).astype(str)

    def _leave_out_failures(self, status: str, *, with_cause: bool) -> None:
        """Lesions that `extract` failed on, or that were rejected in the workstation."""
        states = np.strings.lower(to_text(self.table[status])).astype(object)
        self.rejected, failed = states == "rejected", states == "failed"
        if notes := find_column(self.table, "notes"):
            detail = np.array([cell_text(note) for note in self.table[notes]], object)
            told = (detail != "") & (self.rejected | with_cause)
            states = np.where(told, states + ": " + detail, states)
        self.leave_out(self.rejected | failed, states)

    def _stated_recipes(self) -> Texts | None:
        """Each row's recipe, if any states one. A user's own column of that name holds none."""
        for name in (name for name in self.table if name_key(name) == "recipe"):
            if (stated := self.table[name].astype(str).str.startswith("definitions=")).any():
                return np.where(stated, to_levels(self.table[name].where(stated)), FIRST_RELEASE)
        return None

    def _one_recipe(self, stated: Texts, ours: Iterable[str]) -> str | None:
        filled = [~np.isnan(self.numbers(name)[0]) for name in ours] or [self.kept]
        measured = self.kept & np.any(filled, axis=0)
        found = dict(zip(stated[measured].tolist(), self.ids[measured].tolist(), strict=True))
        if len(found) > 1:
            (a, one), (b, other), *_ = found.items()
            how = "; ".join(f"{name} {x} and {y}" for name, (x, y) in differences(a, b).items())
            raise InputError(
                f"{self.source} mixes features of different recipes: {one!r} and {other!r} have "
                f"{how}. They cannot be compared. Extract all the lesions again, with one version "
                "of sureness and the same settings."
            )
        return next(iter(found), None)

    def _find_summaries(self) -> Flags:
        """Rows at either end that hold the minimum, maximum, mean and so on of the others."""
        n, some = len(self.table), self.table.columns[:: 1 + self.table.shape[1] // 16]
        # Only where few values tie is it no coincidence that a row has the least.
        enough = min(max(5, n - _MOST_SUMMARIES) / 2, 20)
        columns = (self.numbers(name)[0] for name in some)
        values = np.array([x for x in columns if len(np.unique(x[:200])) > enough]).reshape(-1, n)
        ends = np.r_[: min(n, _MOST_SUMMARIES), max(0, n - _MOST_SUMMARIES) : n]
        titled = np.zeros(n, bool)
        cells = self.table.iloc[ends, :3].to_numpy()
        titled[ends] = [any(_SUMMARY.match(str(cell)) for cell in row) for row in cells]
        found = _last_summaries(values, titled)
        return found | _last_summaries(values[:, ::-1], titled[::-1])[::-1] if titled[0] else found


@np.errstate(all="ignore")  # wild values are named later
def _last_summaries(columns: Floats, titled: Flags) -> Flags:
    n = len(titled)
    # In a long table the search is slow, so it takes a title to start it.
    if columns.size and (n < 2000 or titled.any()):
        for start in range(max(5, n - _MOST_SUMMARIES), n):
            above, found = columns[:, :start], _statistics(columns[:, :start])
            rows = (_summarises(above, found, columns[:, i], titled[i]) for i in range(start, n))
            if next(rows):
                return np.r_[np.zeros(start, bool), True, list(rows)].astype(bool)
    return np.zeros(n, bool)


def _statistics(columns: Floats) -> Floats:
    """(rounding, statistic, column): what a spreadsheet's user writes below a table."""
    ordered, n = np.sort(columns), np.count_nonzero(~np.isnan(columns), axis=1)
    places = np.outer([0, 0.25, 0.5, 0.75, 1], n - 1)
    low, high = (ordered[range(len(n)), near(places).astype(int)] for near in (np.floor, np.ceil))
    quartiles, total = low + (high - low) * (places % 1), np.nansum(columns, axis=1)
    squares = np.nansum(np.square(columns - (total / n)[:, None]), axis=1)
    found = [*quartiles, high[-1] - low[0], total, total / n, n, *np.sqrt(squares / [n, n - 1])]
    scales = 10.0 ** np.array([1, 2, 3, 4, 5, 6, 15])[:, None, None]
    return np.round(found * scales) / scales


def _summarises(columns: Floats, statistics: Floats, row: Floats, titled: bool) -> bool:
    """Without a title, a value that ties easily proves nothing."""
    rare = (row % 1 > 0) & (np.count_nonzero(columns == row[:, None], axis=1) <= 1)
    counted = np.isfinite(row) if titled else rare
    same = (np.abs(statistics - row) <= 1e-7 * np.abs(row)).any(axis=0) & counted
    return bool(same.sum(axis=1).max() >= max(0.8 * counted.sum(), 1 if titled else 3))


def open_rows(
    given: Path | str | pd.DataFrame,
    ids: str | pd.Series | None,
    expect: Sequence[str] = (),
    *,
    sheet: str | None = None,
    as_text: Iterable[str | None] = (),
    source: str = "The table",
    if_present: bool = False,
) -> Rows:
    """`ids` holds the identifiers or names their column, which `if_present` lets be absent.

    By default it is the column "id", else the index of a DataFrame.
    """
    name = ids if isinstance(ids, str) else None
    if isinstance(given, pd.DataFrame):
        path, index, read = None, given.index.name, TypedTable(frame_table(given, source), source)
    else:
        path, index, texts = Path(given), None, filter(None, [name, *as_text])
        read = read_table(path, [name or "id", *expect], sheet=sheet, as_text=texts)
    table = read.frame
    _check_layout(table, read.source)
    if name and not if_present:
        require_column(table, name, read.source)
    if not isinstance(ids, pd.Series):
        found = (find_column(table, str(one)) for one in (name, "id", index) if one is not None)
        ids = next((table[column] for column in found if column), None)
    return Rows(read, ids, path)


def _check_layout(table: pd.DataFrame, source: str) -> None:
    """Refuse a table that has the features' names down a column, and not across its top."""
    table, headers = table.iloc[:20_000], table.columns
    numbers = {n: parse_numbers(table[n]) for n in headers[: 16 if len(headers) <= 16 else 4]}
    texts = {n: distinct_texts(table[n]) for n, (_, is_text) in numbers.items() if is_text.any()}
    measured = [n for n, (x, _) in numbers.items() if len(np.unique(x[x % 1 > 0])) > len(x) / 4]
    # A row of labels, taken for the header, names most columns alike.
    down = headers[0] if len(headers) > 4 * len(set(map(name_key, headers))) else None
    for name, (codes, levels) in texts.items():
        n_known = len(catalogue_columns(levels)) + sum(bool(PYRADIOMICS.search(t)) for t in levels)
        known = _NAMES_FEATURES.fullmatch(name_key(name)) or 2 * n_known > len(levels)
        if len(measured) == 1 and len(headers) <= 16 and 3 <= len(levels) <= len(table) / 10:
            most = 1.1 * len(table) / len(levels)
            subjects = (n for n in numbers if 10 <= table[n].nunique() <= most)
            counts = (pd.crosstab(table[subject].array, codes).to_numpy() for subject in subjects)
            if known or (len(levels) >= 5 and any(map(_is_even, counts))):
                raise InputError(
                    f"{source} seems to have a row for each feature of each lesion: {name!r} "
                    f"names the feature, and {measured[0]!r} holds its value. Reshape it to one "
                    "row a lesion and one column a feature, as a pivot table does."
                )
        elif known and len(levels) > min(20, len(table) / 2) and name in headers[:4]:
            down = name
    if down is not None:
        raise InputError(
            f"{source} seems to have a row for each feature, named in {down!r}, and a column for "
            "each lesion. Transpose it, to one row a lesion."
        )


def _is_even(counts: NDArray[np.intp]) -> bool:
    """Whether nearly every lesion has each level equally often."""
    return bool(np.mean(counts == max(1, np.median(counts))) > 0.9)
