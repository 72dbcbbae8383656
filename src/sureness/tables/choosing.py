"""Which columns can be features, and which of them `--features` and `--exclude` choose."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np

from sureness.catalogue import ACQUISITION_COLUMNS, CATALOGUE, PRESETS
from sureness.errors import InputError
from sureness.tables.cells import Flags, Floats, cell_text, distinct_texts, holds_numbers
from sureness.tables.dataset import Role
from sureness.tables.feature_lists import FeatureList, read_feature_list
from sureness.tables.names import (
    PYRADIOMICS,
    catalogue_columns,
    name_key,
    names_identifier,
    no_such_column,
)
from sureness.tables.rows import Rows
from sureness.wording import listed

Choice = str | os.PathLike[str] | Iterable[str] | None

_BOOKKEEPING = re.compile(
    r"diagnostics.*|generalinfo.*|label|mask|image|reader|(cv)?fold|split|seed[lpsraijk]|series"
    r"|segment|precontrast|injectiontime|motionmm|" + "|".join(map(name_key, ACQUISITION_COLUMNS))
)
_INDEX = re.compile(r"unnamed:.*|index|idx|row(no|number|names?)?|level0|#")
_SERIAL = re.compile(
    r"(?i:(^|[\W_])(id|uid|mrn|accession|date|dob|born)([\W_]|$)|birth.?(da|year)|of.?birth)"
    r"|[a-z](ID|Id|Date)$"
)
_PADDED = re.compile(r"0\d+")
_EXTENSIVE = re.compile(
    r"(?i)vol|voxel|pixel|area|size|(?<!ac)count|sum|energy|intensity|max|mean|varian|prominence"
)
LONG_NUMBER = 40_000
"""Above any age in days. Whole numbers that are all about this large are dates or serials."""


@dataclass
class Selection:
    columns: list[str] = field(default_factory=list)
    """In the order asked for."""
    named: set[str] = field(default_factory=set)
    """Columns given exactly, which the user is taken to vouch for."""
    matched: set[str] = field(default_factory=set)
    """Every column that a glob matched, whether or not it could be a feature."""
    lists: list[FeatureList] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class Candidates:
    """The columns of a table that have no given part."""

    def __init__(self, rows: Rows, names: list[str], *, is_array: bool = False) -> None:
        """An array's columns have neither names nor other purposes: all are features."""
        self.rows, self.names = rows, [name for name in names if name not in rows.joined]
        self.catalogue = catalogue_columns(self.names)
        has_status = "status" in map(name_key, self.names)
        self.is_ours = len(self.catalogue) >= (1 if has_status else len(CATALOGUE) / 2)
        doubted = (name for name in names if not is_array and name not in self.catalogue)
        self.objections = {name: why for name in doubted if (why := self._objection(name))}
        usable = [name for name in self.names if name not in self.objections]
        self.default = list(self.catalogue) if self.is_ours else usable
        self._spellings: dict[str, list[str]] = {}
        for name in rows.table.columns:
            feature = self.catalogue.get(name)
            for spelling in (feature.code, feature.column) if feature else (name,):
                self._spellings.setdefault(name_key(spelling), []).append(name)

    def why_unused(self, name: str) -> Role:
        if name in self.rows.joined:
            return Role.JOINED
        carried = self.is_ours and name not in self.catalogue
        return self.objections.get(name, Role.NOT_OURS if carried else Role.NOT_CHOSEN)

    def holds_names(self, name: str) -> bool:
        """Whether a column holds identifiers or words, and not quantities."""
        why = self.objections.get(name)
        is_path = why is Role.BOOKKEEPING and not holds_numbers(self.rows.table[name])
        return is_path or why in (Role.SERIAL, Role.TEXT)

    def measured(self, chosen: Iterable[str]) -> Flags:
        """The rows that have any measurement. A failed case may still have its age."""
        names = [name for name in self.default if PYRADIOMICS.search(name)]
        parsed = map(self.rows.numbers, names or {*self.default, *chosen})
        return np.any([unread | ~np.isnan(numbers) for numbers, unread in parsed], axis=0)

    def preset(self, preset: str) -> Selection:
        """A default preset narrows only our own features, and leaves another tool's table whole."""
        unwanted = {name for name, f in self.catalogue.items() if f not in PRESETS[preset]}
        return Selection([name for name in self.default if name not in unwanted])

    def select(self, choice: Choice) -> Selection:
        """The columns that a choice stands for. A part of it that matches nothing is refused."""
        selection, table, source = Selection(), self.rows.table, self.rows.source
        for term in self._terms(choice):
            if columns := self._called(term):
                selection.named.update(columns)
            elif term.lower() in PRESETS:
                columns = self._in_preset(term.lower(), selection.notes)
            elif os.path.isfile(term):  # noqa: PTH113 - pathlib raises for a name too long
                selection.lists.append(read_feature_list(Path(term)))
                for name in selection.lists[-1].names:
                    if not self._called(name):
                        raise no_such_column(table, name, f"{term} does not fit: {source}")
                    columns = columns + self._called(name)
                selection.named.update(columns)
            elif matches := [n for n in self.names if fnmatchcase(n.lower(), term.lower())]:
                # Default features first, so that T* takes textures and not a carried tumour_size.
                columns = [name for name in matches if name not in self.objections]
                columns = [n for n in columns if self.is_ours and n in self.catalogue] or columns
                selection.matched.update(matches)
            else:
                raise InputError(
                    f"{no_such_column(table, term, source)} Nor is it a file of names, a glob "
                    f"that matches a feature, or a preset ({', '.join(PRESETS)})."
                )
            selection.columns += columns
        return selection

    def _called(self, name: str) -> list[str]:
        """Columns by any of their names: S1, S1_volume and "s1 volume" are one."""
        return [name] if name in self.rows.table else self._spellings.get(name_key(name), [])

    def _terms(self, choice: Choice) -> Iterable[str]:
        """Commas part the terms, unless they are within the name of a column or a file."""
        if isinstance(choice, str | os.PathLike):
            choice = os.fspath(choice).split(",")
        parts = [] if choice is None else [cell_text(part) for part in choice]
        while parts:
            sizes = range(min(len(parts), 6), 1, -1)
            joined = ((n, comma.join(parts[:n])) for n in sizes for comma in (",", ", "))
            whole = (j for j in joined if self._called(j[1]) or os.path.isfile(j[1]))  # noqa: PTH113
            n, term = next(whole, (1, parts[0]))
            del parts[:n]
            if term:
                yield term

    def _in_preset(self, preset: str, notes: list[str]) -> list[str]:
        if preset == "all":
            return self.default
        columns = [name for name, f in self.catalogue.items() if f in PRESETS[preset]]
        if not columns:
            raise InputError(
                f"The preset {preset!r} names features of `sureness extract`, and "
                f"{self.rows.source} has none of them. Choose its columns by name or by a glob."
            )
        if absent := [f.code for f in PRESETS[preset] if f not in self.catalogue.values()]:
            notes.append(f"The table lacks {listed(absent, 12)} of the preset {preset!r}.")
        return columns

    def _objection(self, name: str) -> Role | None:
        """Why a column is a feature only if it is named exactly."""
        if _INDEX.fullmatch(name_key(name)) or names_identifier(name):
            return Role.SERIAL
        if _BOOKKEEPING.fullmatch(name_key(name)):
            return Role.BOOKKEEPING
        table, (numbers, unread) = self.rows.table, self.rows.numbers(name)
        if unread.any() and not holds_numbers(table[name]):
            return Role.TEXT
        values = numbers[~np.isnan(numbers)]
        n_values = len(np.unique(values))
        if n_values <= 2 and unread.any():
            n_values += len(distinct_texts(table[name][unread])[1])
        if n_values <= 2:
            return (Role.EMPTY, Role.CONSTANT, Role.TWO_VALUES)[n_values]
        if not len(values) or (values % 1).any():
            return None
        padded = any(map(_PADDED.fullmatch, distinct_texts(table[name])[1]))
        measure = PYRADIOMICS.search(name) or _EXTENSIVE.search(name)
        shaped = padded or _counts_up(values) or (_are_long(values) and not measure)
        return Role.SERIAL if shaped or _SERIAL.search(name) else None


def _counts_up(values: Floats) -> bool:
    """Whether whole numbers were issued one after another, in whatever order the rows are."""
    levels, counts = np.unique(values, return_counts=True)
    if len(levels) < 10 or np.mean(np.diff(levels) == 1) < 0.75:
        return False
    # Patients' numbers repeat with their lesions, but more evenly than by chance. Ages do not
    # start from 1, or from 100.
    even = counts.var() / counts.mean() < 1 - 3 * np.sqrt(2 / len(levels))
    return bool(
        counts.max() == 1
        or (even and np.mean(np.diff(levels) == 1) > 0.95 and not 1 < levels[0] < 100)
    )


def _are_long(values: Floats) -> bool:
    """Hospital numbers and dates have a fixed number of digits. Measures this large vary more."""
    middle = np.median(values)
    return bool(middle >= LONG_NUMBER and values.max() <= 3 * middle and (values % 10).any())
