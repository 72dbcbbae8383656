"""What the families of features return, and the named result that they add up to."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sureness.catalogue import CATALOGUE


class Undefined(NamedTuple):
    """Stands in for a number, so that no feature can be NaN without a reason."""

    reason: str


Measure = float | Undefined
Measures = dict[str, Measure]
"""By feature code."""

NOT_FINITE = Undefined("the image has NaN or infinite values at the lesion")


def undefined(families: str, why: Undefined) -> Measures:
    """Every feature whose code starts with one of these letters."""
    return {feature.code: why for feature in CATALOGUE if feature.code[0] in families}


def explain(measures: Measures) -> list[str]:
    """One sentence for each reason why features are undefined."""
    codes_by_reason: dict[str, list[str]] = {}
    for feature in CATALOGUE:
        if isinstance(measure := measures[feature.code], Undefined):
            codes_by_reason.setdefault(measure.reason, []).append(feature.code)
    return [f"No {', '.join(codes)}: {reason}." for reason, codes in codes_by_reason.items()]


def as_numbers(measures: Measures) -> dict[str, float]:
    """By column name, in the catalogue's order."""
    ordered = {feature.column: measures[feature.code] for feature in CATALOGUE}
    return {name: math.nan if isinstance(m, Undefined) else float(m) for name, m in ordered.items()}


@dataclass(frozen=True, eq=False, repr=False)
class FeatureValues(Mapping[str, float]):
    """One lesion's 38 features by column name, with the curves behind the kinetic ones."""

    _numbers: dict[str, float]
    notes: tuple[str, ...]
    """Why a value is NaN, and reasons to treat one with care."""
    flags: tuple[str, ...]
    """Those of the notes that call for a look at the images."""
    motion_mm: float
    """The furthest that a frame moved from the first post-contrast one; NaN if unknown."""
    time_rule: str
    times_s: NDArray[np.float64] | None
    """The time of each point on the curves; None if the study has no times."""
    enhancement: NDArray[np.float64]
    """The characteristic curve as a fraction of the baseline, frame 0 first; NaN if undefined."""
    variance: NDArray[np.float64]
    """The variance of the voxels' enhancement, likewise."""

    def __getitem__(self, column: str) -> float:
        return self._numbers[column]

    def __iter__(self) -> Iterator[str]:
        return iter(self._numbers)

    def __len__(self) -> int:
        return len(self._numbers)

    def __repr__(self) -> str:
        width = max(map(len, self))
        lines = [f"{column:<{width}}  {value:.6g}" for column, value in self.items()]
        return "\n".join([*lines, f"Times: {self.time_rule}.", *self.notes])
