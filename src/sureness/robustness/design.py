"""Which lesions are compared with which, and what is left out."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sureness.errors import InputError
from sureness.jit import Flags, Indices
from sureness.settings import RobustnessSettings
from sureness.stats.resampling import FEWEST_IN_CLASS, number_units
from sureness.tables.dataset import Dataset
from sureness.wording import name_some


@dataclass(frozen=True, eq=False)
class Comparison:
    """Two conditions, in the whole cohort or in one stratum."""

    stratum: str
    by: str | None
    """The column that the stratum is a value of; None for the whole cohort."""
    conditions: tuple[str, str]
    lesions: Indices
    """Rows of the dataset. The fields below have an entry for each."""
    positive: Flags
    in_b: Flags
    units: Indices
    """What is resampled: the number of each lesion's group in the dataset, or its own."""

    @property
    def whole(self) -> bool:
        return self.by is None

    @property
    def cells(self) -> Indices:
        """Each lesion's group: negative in a, positive in a, negative in b, positive in b."""
        return 2 * self.in_b.astype(np.intp) + self.positive

    @property
    def in_cell(self) -> Flags:
        """(condition, class, unit): whether the unit has such a lesion."""
        found = np.zeros((4, self.units.max() + 1), bool)
        found[self.cells, self.units] = True
        return found.reshape(2, 2, -1)

    @property
    def n_paired(self) -> int:
        return int(self.in_cell.any(axis=1).all(axis=0).sum())

    @property
    def clustered(self) -> bool:
        return bool(self.units.max() + 1 < len(self.units))

    @property
    def title(self) -> str:
        a, b = self.conditions
        return f"{b} against {a}" + ("" if self.whole else f", within {self.by} {self.stratum}")


def sorted_levels(values: NDArray[np.str_]) -> list[str]:
    """The values that occur: numbers in their order, then words."""
    return sorted((str(level) for level in np.unique(values) if level), key=_level_key)


def find_level(asked: object, levels: list[str]) -> str | None:
    """The level that the user means, however they wrote its case or its number."""
    text = str(asked).strip()
    alike = (level for level in levels if _level_key(level) == _level_key(text))
    return text if text in levels else next(alike, None)


def plan_comparisons(
    dataset: Dataset, condition: str, settings: RobustnessSettings
) -> tuple[list[Comparison], list[str]]:
    """Each condition against the reference, in the whole cohort and then in each stratum."""
    if condition in (settings.by, settings.pair):
        raise InputError(f"{condition} is the condition, so it cannot also give strata or pairs.")
    units = number_units(dataset.groups, len(dataset.positive))
    cohort = _Cohort(dataset, dataset.categories[condition], units)
    everyone = np.ones(len(dataset.positive), bool)
    usable, short = cohort.sift(everyone, sorted_levels(cohort.conditions))
    reference = _reference(condition, settings.reference, usable, short, cohort.need)
    notes = _missing(cohort.conditions, condition, "are left out")
    if short:
        notes.append(f"Left out, since a condition needs {cohort.need}: {_listed(short)}.")

    strata = sorted_levels(dataset.categories[settings.by]) if settings.by else []
    whole = "all"
    while whole in strata:
        whole = f"({whole})"
    comparisons = cohort.compare(everyone, reference, usable, whole, None)
    if settings.by:
        notes += _missing(dataset.categories[settings.by], settings.by, "are in no stratum")
        gaps: dict[str, str] = {}
        for stratum in strata:
            members = dataset.categories[settings.by] == stratum
            here, lacking = cohort.sift(members, usable)
            gaps |= {f"{level} within {stratum}": counts for level, counts in lacking.items()}
            if reference in here:
                comparisons += cohort.compare(members, reference, here, stratum, settings.by)
        if gaps:
            notes.append(
                f"Within a stratum of {settings.by}, two conditions are compared only if each has "
                f"{cohort.need}. These do not: {_listed(gaps)}."
            )
    if settings.pair and not any(comparison.n_paired for comparison in comparisons):
        notes.append(f"No value of {settings.pair} occurs under two conditions: nothing is paired.")
    return comparisons, notes


@dataclass(frozen=True, eq=False)
class _Cohort:
    dataset: Dataset
    conditions: NDArray[np.str_]
    units: Indices

    @property
    def need(self) -> str:
        what = "lesions" if self.dataset.groups is None else "patients"
        return f"at least {FEWEST_IN_CLASS} {what} in each class"

    def sift(self, members: Flags, levels: list[str]) -> tuple[list[str], dict[str, str]]:
        """The conditions with enough of each class; and the others, with what they have."""
        usable, short = [], {}
        conditions, positive = self.conditions[members], self.dataset.positive[members]
        units, names = self.units[members], self.dataset.class_names
        for level in levels:
            here = conditions == level
            counts = [len(np.unique(units[here & (positive == side)])) for side in (False, True)]
            if min(counts) >= FEWEST_IN_CLASS:
                usable.append(level)
            else:
                short[level] = f"{names[0]}: {counts[0]}; {names[1]}: {counts[1]}"
        return usable, short

    def compare(
        self, members: Flags, a: str, levels: list[str], stratum: str, by: str | None
    ) -> list[Comparison]:
        comparisons = []
        for b in (level for level in levels if level != a):
            rows = np.flatnonzero(members & np.isin(self.conditions, (a, b)))
            positive, in_b = self.dataset.positive[rows], self.conditions[rows] == b
            units = number_units(self.units[rows], len(rows))
            comparisons.append(Comparison(stratum, by, (a, b), rows, positive, in_b, units))
        return comparisons


def _level_key(level: str) -> tuple[float, str]:
    try:
        number = float(level)
    except ValueError:
        number = math.inf
    return (number, "") if math.isfinite(number) else (math.inf, level.casefold())


def _reference(
    condition: str, asked: str | None, usable: list[str], short: dict[str, str], need: str
) -> str:
    if len(usable) < 2:
        raise InputError(
            f"Comparing by {condition} needs two conditions with {need}. "
            f"It has {len(usable)}{f' ({usable[0]})' if usable else ''}."
            + (f" Too small: {_listed(short)}." if short else "")
        )
    reference = usable[0] if asked is None else find_level(asked, usable)
    if reference is None:
        raise InputError(
            f"The reference {asked!r} is not a value of {condition} with {need}. "
            f"Choose from: {name_some(usable)}."
        )
    return reference


def _listed(short: dict[str, str]) -> str:
    return name_some(f"{level} ({counts})" for level, counts in short.items())


def _missing(values: NDArray[np.str_], column: str, fate: str) -> list[str]:
    count = np.count_nonzero(values == "")
    return [f"Lesions with no value of {column} {fate}: {count}."] if count else []
