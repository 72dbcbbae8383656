"""The two classes, from a column of the table or of a second one."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from sureness.errors import InputError
from sureness.tables.cells import Flags, Texts, cell_text, id_key, level_key, to_levels, to_text
from sureness.tables.names import find_column, name_key, names_identifier, names_patient
from sureness.tables.reading import read_table
from sureness.wording import listed, name_some


class Classes(NamedTuple):
    positive: Flags
    known: Flags
    """False where the label is missing, or is neither of the two classes."""
    names: tuple[str, str] = ("negative", "positive")
    """The negative class and the positive, as the table spells them."""


class Joined(NamedTuple):
    table: pd.DataFrame
    """Every row of the first table, with the added columns; "" where no row matched."""
    matched: Flags
    added: tuple[str, ...]
    notes: tuple[str, ...]
    source: str


def read_classes(
    labels: pd.Series, positive: str, negative: str | None, source: object, need_both: bool = True
) -> Classes:
    """Each row's class. Letter case, spaces and a trailing ".0" do not matter."""
    levels = to_levels(labels)
    counts = Counter(levels[levels != ""].tolist())
    shown = name_some((f"{level[:40]!r} ({n:,})" for level, n in counts.most_common()), 8)
    found = f"Column {labels.name!r} of {source} holds {shown or 'no values'}"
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
    table: pd.DataFrame,
    id_column: str | None,
    path: Path,
    wanted: Sequence[str] = (),
    sheet: str | None = None,
) -> Joined:
    """Add the columns of a second table to the rows with the same identifier.

    `wanted` names the columns that will be used, the label first; by default, all. A column that
    the first table has is kept, but two copies of the label must agree.
    """
    keys = [name for name in table.columns if names_identifier(name) and name != id_column]
    keys = keys if id_column is None else [id_column, *keys]
    read = read_table(path, [*wanted, *keys, "id"], sheet=sheet, as_text=keys)
    labels, source = read.frame, read.source
    if labels.empty:
        raise InputError(f"{source} has no rows. It needs one for each identifier.")
    key, their_key = _shared_key(table, keys, labels, source)
    written = to_text(labels[their_key])
    ours, theirs = _comparable(to_text(table[key]), written)
    if not set(ours) & set(theirs) - {""}:
        raise InputError(
            f"No identifier in column {their_key!r} of {source} ({listed(written, 3)}) is in "
            f"column {key!r} of the table ({listed(table[key], 3)}). Write them alike, or choose "
            "with --id."
        )
    first_row = {name: row for row, name in reversed(list(enumerate(theirs))) if name}
    rows = np.array([first_row.get(name, -1) for name in ours], dtype=np.intp)
    first_copy = [first_row.get(name, row) for row, name in enumerate(theirs)]
    matched, needed = rows >= 0, np.isin(theirs, ours)

    notes = [f"In the table of labels: {note}" for note in read.notes]
    notes.append(f"The table of labels was joined by {key!r} = {their_key!r}.")
    if unused := written[~needed].tolist():
        notes.append(f"{len(unused):,} row(s) of labels match no lesion: {listed(unused, 50)}.")
    used, columns = [find_column(labels, name) for name in wanted], {}
    owners = {name_key(name): name for name in reversed(table.columns)}
    for name in labels.columns.drop(their_key):
        own = name if name in table else owners.get(name_key(name))
        values = labels[name].array[rows]
        if is_used := not wanted or name in used or names_patient(name):
            levels = to_levels(labels[name])
            if (clashes := np.flatnonzero(needed & (levels != levels[first_copy]))).size:
                who, one, other = (
                    str(t[clashes[0]]) for t in (written, levels[first_copy], levels)
                )
                raise InputError(
                    f"{source} has several rows for {who!r}, with {name!r} both {one!r} and "
                    f"{other!r}. Keep one row for each identifier."
                )
            values = levels[rows]
        values = pd.Series(values, table.index).where(matched, "")
        if own is None:
            columns[name] = values
        elif [name] == used[:1]:
            table = table.assign(**{own: _agreed(table, own, values.to_numpy(str), key)})
        elif is_used:
            notes.append(f"Both tables have {name!r}; that of the table of labels was not used.")
    joined = pd.concat([table, pd.DataFrame(columns, table.index)], axis=1)
    return Joined(joined, matched, tuple(columns), tuple(notes), source)


def _shared_key(
    table: pd.DataFrame, keys: Sequence[str], labels: pd.DataFrame, path: str
) -> tuple[str, str]:
    """A column of each table with identifiers in common, by preference of the same name."""
    candidates = [name for name in labels.columns if names_identifier(name)]
    pairs = [(key, name) for key in keys for name in labels if name_key(name) == name_key(key)]
    # Columns of different names are paired only where there is no choice: two sets of serial
    # numbers would match by accident.
    if not pairs and len(keys) == len(candidates) == 1:
        pairs = [(keys[0], candidates[0])]
    if not pairs and any(labels[name].isin(table.columns).mean() > 0.5 for name in labels):
        raise InputError(f"The lesions of {path} are the table's columns. Transpose the table.")
    if not pairs:
        raise InputError(
            f"Cannot tell how to join {path}: its identifiers are {listed(candidates) or 'unclear'}"
            f", and the table's are {listed(keys) or 'unclear'}. Give the column the same name in "
            "both, and name it with --id."
        )
    return pairs[0]


def _comparable(ours: Texts, theirs: Texts) -> tuple[list[str], list[str]]:
    """Spreadsheets drop leading zeros. Ignore those and letter case, unless they tell ids apart."""
    exact = ours.tolist(), theirs.tolist()
    one, other = (list(map(id_key, ids)) for ids in exact)
    merges = len(set(one)) < len(set(exact[0])) or len(set(other)) < len(set(exact[1]))
    return exact if merges else (one, other)


def _agreed(table: pd.DataFrame, column: str, theirs: Texts, key: str) -> Texts:
    ids, ours = to_text(table[key]), to_levels(table[column])
    for name, one, other in zip(ids.tolist(), ours.tolist(), theirs.tolist(), strict=True):
        if one and other and level_key(one) != level_key(other):
            raise InputError(
                f"Both tables have {column!r}, and they disagree: {name!r} is {one!r} in the "
                f"first and {other!r} in the labels. Remove or rename one of the columns."
            )
    return np.where(theirs == "", ours, theirs)
