"""The rows of a table: what each is called, whose it is, and why some are left out."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sureness.errors import InputError
from sureness.recipe import FIRST_RELEASE, differences
from sureness.tables.cells import to_levels, to_text
from sureness.tables.labels import Classes, join_labels, read_classes
from sureness.tables.names import find_column, name_key, names_identifier, require_column
from sureness.tables.reading import frame_table, read_table, reading_notes
from sureness.tables.roles import catalogue_columns
from sureness.wording import listed


@dataclass(eq=False)
class Rows:
    """A table on its way to being a dataset."""

    table: pd.DataFrame
    source: str
    id_column: str | None
    notes: list[str] = field(default_factory=list)
    sources: list[Path] = field(default_factory=list)
    joined: tuple[str, ...] = ()
    """Columns that came from the table of labels."""
    recipe: str | None = None

    def __post_init__(self) -> None:
        if not len(self.table):
            raise InputError(f"{self.source} has no rows. It needs one for each lesion.")
        self.kept = np.ones(len(self.table), dtype=bool)
        self.reasons = np.full(len(self.table), "", dtype=object)
        self.ids = np.arange(1, len(self.table) + 1).astype(str)
        if self.id_column is not None:
            written = to_text(self.table, self.id_column)
            places = np.strings.add("row ", self.table.index.to_numpy(str))
            self.ids = np.where(written == "", places, written)

    def leave_out(self, rows: NDArray[np.bool_], reason: str | NDArray[np.str_]) -> None:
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

    def leave_out_failures(self) -> None:
        """Lesions that `extract` failed on, or that were rejected in the workstation."""
        status = find_column(self.table, "status") if catalogue_columns(self.table) else None
        if status is not None:
            states = np.strings.lower(to_text(self.table, status))
            reasons = states
            if notes := find_column(self.table, "notes"):
                detail = to_text(self.table, notes)
                reasons = np.where(detail == "", states, states + ": " + detail)
            self.leave_out(np.isin(states, ("failed", "rejected")), reasons)

    def read_recipe(self) -> None:
        """The one recipe of the measured rows. Our tables that state none are older than it."""
        ours = catalogue_columns(self.table)
        columns = [to_text(self.table, n) for n in self.table if name_key(n) == "recipe"]
        stated = [c for c in columns if np.strings.startswith(c, "definitions=").any()]
        if not stated:
            # Other tools have a T1_contrast too, named after the sequence.
            own = any(
                name_key(n) == name_key(f.column)
                for n, f in ours.items()
                if f.code not in ("T1", "T2")
            )
            whole = self.sources or find_column(self.table, "status")
            self.recipe = FIRST_RELEASE if own and whole else None
            return
        filled = [to_text(self.table, name) != "" for name in ours]
        measured = self.kept & (np.any(filled, axis=0) if ours else True)
        recipes = np.where(
            np.strings.startswith(stated[0], "definitions="), stated[0], FIRST_RELEASE
        )
        found = dict(zip(recipes[measured].tolist(), self.ids[measured].tolist(), strict=True))
        if len(found) > 1:
            (a, one), (b, other), *_ = found.items()
            how = "; ".join(f"{k} {x} and {y}" for k, (x, y) in differences(a, b).items())
            raise InputError(
                f"{self.source} mixes features of different recipes: {one!r} and {other!r} have "
                f"{how}. They cannot be compared. Extract all the lesions again, with one version "
                "of sureness and the same settings."
            )
        self.recipe = next(iter(found), None)

    def join(self, labels: Path, wanted: Sequence[str]) -> None:
        joined = join_labels(self.table, self.id_column, labels, wanted)
        self.table, self.joined = joined.table, joined.added
        self.notes += joined.notes
        self.sources.append(labels)
        self.source += f" with {labels}"
        label = require_column(self.table, wanted[0], self.source)
        unlabelled = to_text(self.table, label) == ""
        self.leave_out(~joined.matched & unlabelled, f"no row in {labels.name}")

    def classes(self, label: str, positive: str, negative: str | None, need_both: bool) -> Classes:
        """Read the label, and leave out the rows of neither class."""
        label = require_column(self.table, label, self.source)
        classes = read_classes(
            self.table, label, positive, negative, self.source, need_both=need_both
        )
        levels = to_levels(self.table, label)
        reasons = np.where(levels == "", "no label", "label is another class: " + levels)
        self.leave_out(~classes.known, reasons)
        return classes


def open_rows(table: Path | str | pd.DataFrame, id_name: str | None, expect: Iterable[str]) -> Rows:
    """Read a table, find its identifiers, and leave out the lesions that were not measured."""
    if isinstance(table, pd.DataFrame):
        source, sources = "The table", []
        frame, notes = frame_table(table, source), []
    else:
        source, sources = str(table), [Path(table)]
        frame = read_table(Path(table), [id_name or "id", *expect])
        notes = reading_notes(frame)
    id_column = require_column(frame, id_name, source) if id_name else default_id(frame, table)
    rows = Rows(frame, source, id_column, notes, sources)
    if id_column is None and (others := [name for name in frame if names_identifier(name)]):
        rows.notes.append(
            f"Lesions are numbered by row. To name them by {others[0]!r}, give it as --id."
        )
    rows.leave_out_failures()
    rows.read_recipe()
    return rows


def default_id(table: pd.DataFrame, given: object) -> str | None:
    """A column named "id", else the one that was the index of the DataFrame given."""
    index = given.index.name if isinstance(given, pd.DataFrame) else None
    return find_column(table, "id") or (None if index is None else find_column(table, str(index)))


def read_groups(rows: Rows, column: str) -> NDArray[np.str_]:
    groups = to_levels(rows.table, column)[rows.kept]
    if (groups == "").any():
        raise InputError(
            f"Column {column!r} is empty for {listed(rows.ids[rows.kept][groups == ''])}. Every "
            "lesion needs its patient, so that a patient is never on both sides of a split."
        )
    return groups


def check_independent(
    rows: Rows, column: str, units: Sequence[NDArray[np.str_]], other_remedy: str
) -> None:
    """Rows that share a value of `column` must be resampled together, by one of `units`."""
    values = to_levels(rows.table, column)[rows.kept]
    filled = values != ""
    names, counts = np.unique(values[filled], return_counts=True)
    if len(names) == filled.sum():
        return
    for unit in units:
        if len(set(zip(values[filled].tolist(), unit[filled].tolist(), strict=True))) == len(names):
            return
    raise InputError(
        f"Column {column!r} of {rows.source} repeats {listed(names[counts > 1], 3)}. Rows of one "
        "patient must be resampled together, or the results look better than they are. Name the "
        f"patient column with --group (groups= in Python), as in --group {column!r}; "
        f"{other_remedy}."
    )


def numbered_repeats(ids: NDArray[np.str_]) -> NDArray[np.str_]:
    """A patient's second lesion under the same identifier becomes "P1 (2)"."""
    taken, unique = set(ids.tolist()), []
    seen: Counter[str] = Counter()
    for name in ids.tolist():
        seen[name] += 1
        while seen[name] > 1 and f"{name} ({seen[name]})" in taken:
            seen[name] += 1
        unique.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return np.array(unique, dtype=str)
