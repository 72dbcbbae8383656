"""The two classes, from a column of the table or of a second one."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sureness.errors import InputError
from sureness.tables.cells import cell_text, level_key, to_levels, to_text
from sureness.tables.names import (
    find_column,
    name_key,
    names_identifier,
    names_patient,
    require_column,
)
from sureness.tables.reading import read_table, reading_notes
from sureness.wording import listed


class Classes(NamedTuple):
    positive: NDArray[np.bool_]
    known: NDArray[np.bool_]
    """False where the label is missing, or is neither of the two classes."""
    names: tuple[str, str]
    """The negative class and the positive, as the table spells them."""


class Joined(NamedTuple):
    table: pd.DataFrame
    """Every row of the first table, with the added columns; "" where no row matched."""
    matched: NDArray[np.bool_]
    added: tuple[str, ...]
    notes: tuple[str, ...]


def read_classes(
    table: pd.DataFrame,
    label: str,
    positive: str,
    negative: str | None,
    source: object,
    *,
    need_both: bool = True,
) -> Classes:
    """Each row's class. Letter case, spaces and a trailing ".0" do not matter."""
    column = require_column(table, label, source)
    levels = to_levels(table, column)
    counts = Counter(levels[levels != ""].tolist())
    found = f"Column {column!r} of {source} holds " + (
        ", ".join(f"{level[:40]!r} ({n:,})" for level, n in counts.most_common(8)) or "no values"
    )
    if len(counts) > 8:
        found += f" and {len(counts) - 8:,} other values"
    spelling = {level_key(level): level for level in counts}
    named = [cell_text(value) for value in (positive, negative) if value is not None]
    absent = [name for name in named if level_key(name) not in spelling]
    if absent and (need_both or absent == named):
        raise InputError(f"{found}, but not {absent[0]!r}. Name a class as the table does.")
    positive, *others = (spelling.get(level_key(name), name) for name in named)
    others = others or [level for level in counts if level != positive]
    if len(others) > 1:
        raise InputError(
            f"{found}. Say which two to compare, with --positive and --negative; the other rows "
            "are then left out."
        )
    if others == [positive] or (need_both and not others):
        raise InputError(f"{found}. Two different classes are needed.")
    negative = others[0] if others else "negative"
    return Classes(levels == positive, np.isin(levels, [negative, positive]), (negative, positive))


def join_labels(
    table: pd.DataFrame, id_column: str | None, labels_path: Path, wanted: Sequence[str] = ()
) -> Joined:
    """Add the columns of a second table to the rows with the same identifier.

    `wanted` names the columns to add, the label first; by default, all. A patient column always
    comes too. One that the first table has is kept, but two copies of the label must agree.
    """
    keys = [name for name in table.columns if names_identifier(name) and name != id_column]
    keys = keys if id_column is None else [id_column, *keys]
    labels = read_table(labels_path, [*wanted, *keys, "id"])
    if labels.empty:
        raise InputError(f"{labels_path} has no rows. It needs one for each identifier.")
    key, their_key = _shared_key(table, keys, labels, labels_path)
    written = to_text(labels, their_key)
    ours, theirs = _comparable(to_text(table, key), written)
    first_row = {name: row for row, name in reversed(list(enumerate(theirs))) if name}
    rows = np.array([first_row.get(name, -1) for name in ours], dtype=np.intp)
    first_copy = [first_row.get(name, row) for row, name in enumerate(theirs)]
    matched, needed = rows >= 0, np.isin(theirs, ours)

    notes = [*reading_notes(labels), f"{labels_path.name} was joined by {key!r} = {their_key!r}."]
    if unused := written[~needed].tolist():
        notes.append(
            f"{len(unused):,} row(s) of {labels_path.name} match no lesion: {listed(unused, 50)}."
        )
    names = [find_column(labels, name) for name in wanted] if wanted else list(labels.columns)
    names += [name for name in labels if names_patient(name) and name not in names]
    columns, added = {}, []
    for position, name in enumerate(names):
        if name is None or name == their_key:
            continue
        levels = to_levels(labels, name)
        firsts = levels[first_copy]
        if (clashes := np.flatnonzero(needed & (levels != firsts))).size:
            who, one, other = (str(texts[clashes[0]]) for texts in (written, firsts, levels))
            raise InputError(
                f"{labels_path} has several rows for {who!r}, with {name!r} both {one!r} and "
                f"{other!r}. Keep one row for each identifier."
            )
        values = np.where(matched, levels[rows], "")
        if (own := find_column(table, name)) is None:
            columns[name] = values
            added.append(name)
        elif wanted and position == 0:
            columns[own] = _agreed(to_levels(table, own), values, to_text(table, key), own)
        else:
            notes.append(f"Both tables have {name!r}; that of {labels_path.name} was not used.")
    joined = table.copy(deep=False)
    for name, values in columns.items():
        joined[name] = values
    return Joined(joined, matched, tuple(added), tuple(notes))


def _shared_key(
    table: pd.DataFrame, keys: Sequence[str], labels: pd.DataFrame, path: Path
) -> tuple[str, str]:
    """A column of each table with identifiers in common, by preference of the same name."""
    candidates = [name for name in labels.columns if names_identifier(name)]
    pairs = [(key, name) for key in keys for name in labels if name_key(name) == name_key(key)]
    # Columns of different names are paired only where there is no choice: two sets of serial
    # numbers would match by accident.
    if not pairs and len(keys) == len(candidates) == 1:
        pairs = [(keys[0], candidates[0])]
    if not pairs:
        raise InputError(
            f"Cannot tell how to join {path}: its identifiers are {listed(candidates) or 'unclear'}"
            f", and the table's are {listed(keys) or 'unclear'}. Give the column the same name in "
            "both, and name it with --id."
        )
    key, their_key = pairs[0]
    ours, theirs = to_text(table, key), to_text(labels, their_key)
    one, other = _comparable(ours, theirs)
    if not set(one) & set(other) - {""}:
        raise InputError(
            f"No identifier in column {their_key!r} of {path} ({listed(theirs, 3)}) is in column "
            f"{key!r} of the table ({listed(ours, 3)}). Write them alike, or choose with --id."
        )
    return key, their_key


def _comparable(ours: NDArray[np.str_], theirs: NDArray[np.str_]) -> tuple[list[str], list[str]]:
    """Spreadsheets drop leading zeros. Ignore those and letter case, unless they tell ids apart."""
    exact = ours.tolist(), theirs.tolist()
    one, other = (
        [key.lstrip("0") or "0" if key.isdigit() else key for key in map(level_key, ids)]
        for ids in exact
    )
    merges = len(set(one)) < len(set(exact[0])) or len(set(other)) < len(set(exact[1]))
    return exact if merges else (one, other)


def _agreed(
    ours: NDArray[np.str_], theirs: NDArray[np.str_], ids: NDArray[np.str_], column: str
) -> NDArray[np.str_]:
    for name, one, other in zip(ids.tolist(), ours.tolist(), theirs.tolist(), strict=True):
        if one and other and level_key(one) != level_key(other):
            raise InputError(
                f"Both tables have {column!r}, and they disagree: {name!r} is {one!r} in the "
                f"first and {other!r} in the labels. Remove or rename one of the columns."
            )
    return np.where(theirs == "", ours, theirs)
