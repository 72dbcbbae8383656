"""Which columns can be features, and why the others cannot."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sureness.catalogue import ACQUISITION_COLUMNS, CATALOGUE, Feature
from sureness.tables.cells import cells_of, holds_numbers, matching, parse_numbers, to_levels
from sureness.tables.names import name_key, names_identifier

EMPTY = "empty"

_BY_NAME = {name_key(feature.column): feature for feature in CATALOGUE}
_BY_CODE = {name_key(feature.code): feature for feature in CATALOGUE}
_ACQUISITION = {name_key(name) for name in ACQUISITION_COLUMNS}
_BOOKKEEPING = re.compile(
    r"diagnostics.*|generalinfo.*|label|mask|image|reader|(cv)?fold|split|seed[lpsraijk]"
    r"|series|segment|precontrast|injectiontime|motionmm"
)
_INDEX = re.compile(r"unnamed:.*|index|idx|row(no|number|names?)?|level0|#")
_SERIAL = re.compile(r"(?i:(^|[\W_])(id|uid|mrn|accession|date)([\W_]|$))|[a-z](ID|Id|Date)$")
_PYRADIOMICS = re.compile(r"_(shape|shape2d|firstorder|glcm|glrlm|glszm|gldm|ngtdm)_", re.I)


def catalogue_columns(names: Iterable[str]) -> dict[str, Feature]:
    """The columns that hold our features. A few bare codes, such as T1 and T2, are not ours."""
    keys = {name: name_key(name) for name in names}
    coded = sum(key in _BY_CODE for key in keys.values())
    known = _BY_NAME | _BY_CODE if 2 * coded >= len(CATALOGUE) else _BY_NAME
    return {name: known[key] for name, key in keys.items() if key in known}


@dataclass(frozen=True, eq=False)
class Candidates:
    """The columns of a table that have no other role."""

    table: pd.DataFrame
    names: tuple[str, ...]
    all_are_features: bool = False
    """True for the columns of an array, which have neither names nor other purposes."""

    @cached_property
    def catalogue(self) -> dict[str, Feature]:
        return catalogue_columns(self.names)

    @cached_property
    def is_ours(self) -> bool:
        """Whether this is a table of the 38 features, in which other numbers are only carried."""
        has_status = "status" in map(name_key, self.names)
        return 2 * len(self.catalogue) >= len(CATALOGUE) or (has_status and bool(self.catalogue))

    @cached_property
    def parsed(self) -> Mapping[str, tuple[NDArray[np.float64], NDArray[np.bool_]]]:
        return {name: parse_numbers(self.table, name) for name in self.names}

    @cached_property
    def objections(self) -> dict[str, str]:
        """Why a column is a feature only if it is named exactly."""
        return {name: why for name in self.names if (why := self._objection(name))}

    @cached_property
    def default(self) -> list[str]:
        """The features if the user chooses none, with any that are ours but empty."""
        if self.is_ours:
            return list(self.catalogue)
        return [name for name in self.names if name not in self.objections]

    def measured(self, chosen: Iterable[str]) -> NDArray[np.bool_]:
        """The rows that have any measurement. A failed case may still have its age."""
        names = [name for name in self.default if _PYRADIOMICS.search(name)]
        filled = np.zeros(len(self.table), dtype=bool)
        for name in names or {*self.default, *chosen}:
            numbers, unread = self.parsed[name]
            filled |= unread | ~np.isnan(numbers)
        return filled

    def _objection(self, name: str) -> str | None:
        if self.all_are_features or name in self.catalogue:
            return None
        key = name_key(name)
        if _INDEX.fullmatch(key) or names_identifier(name):
            return "identifier or index"
        if key in _ACQUISITION or _BOOKKEEPING.fullmatch(key):
            return "describes the scan or the software"
        numbers, unread = self.parsed[name]
        if unread.any() and not holds_numbers(self.table, name):
            return "text"
        values = numbers[~np.isnan(numbers)]
        n_values = len(np.unique(values))
        if n_values <= 2 and unread.any():
            n_values += len(set(to_levels(self.table, name)[unread]))
        if n_values <= 2:
            return (EMPTY, "constant", "two values only")[n_values]
        return "identifier or index" if self._is_serial(name, values) else None

    def _is_serial(self, name: str, values: NDArray[np.float64]) -> bool:
        """Whole numbers that are named as, written as, or issued like serial numbers."""
        if not len(values) or (values % 1).any():
            return False
        if _SERIAL.search(name) or matching(cells_of(self.table, name), r"^0\d+$").any():
            return True
        steps = np.diff(np.sort(values))
        if len(values) >= 10 and steps.all() and np.mean(steps == 1) >= 0.75:
            return True
        # A patient's number repeats with each lesion, but still counts up through the table.
        steps = np.diff(values)
        return bool((steps == 1).sum() >= 20 and np.mean(np.isin(steps, (0, 1))) >= 0.95)
