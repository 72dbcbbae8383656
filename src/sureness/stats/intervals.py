"""Medians with their central 95% ranges, and proportions with their confidence limits."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sureness.jit import Floats, Indices

TAIL = 0.025
Z = 1.96
LEVELS = (0.5, TAIL, 1 - TAIL)


def percentiles(rows: Floats) -> Floats:
    """(3, row): the median, 2.5th and 97.5th percentiles of each row's values that are not NaN."""
    if not rows.size:
        return np.full((len(LEVELS), len(rows)), np.nan)
    return sorted_percentiles(np.sort(rows, axis=1), np.count_nonzero(~np.isnan(rows), axis=1))


def sorted_percentiles(rows: Floats, sizes: Indices) -> Floats:
    """As `percentiles`, of rows whose first `sizes` values count and are in rising order."""
    last = np.maximum(sizes - 1, 0)
    places = np.outer(LEVELS, last)
    below = places.astype(np.intp)
    index = np.arange(len(rows))
    lower, upper = (
        np.where(sizes > 0, rows[index, place], np.nan)
        for place in (below, np.minimum(below + 1, last))
    )
    return lower + (places - below) * (upper - lower)


class Interval(NamedTuple):
    median: float
    low: float
    high: float

    @classmethod
    def of(cls, values: ArrayLike) -> "Interval":
        """Of the values that are known."""
        return cls(*percentiles(np.asarray(values, float)[np.newaxis])[:, 0].tolist())

    @property
    def known(self) -> bool:
        return not math.isnan(self.median)

    def record(self) -> dict[str, float] | None:
        return self._asdict() if self.known else None

    def text(self, digits: int = 3) -> str:
        shown = [f"{value:z.{digits}f}" for value in self]
        return "{} [{}, {}]".format(*shown) if self.known else "n/a"


UNKNOWN = Interval(math.nan, math.nan, math.nan)


def median(values: ArrayLike) -> float:
    return Interval.of(values).median


def known_mean(values: Floats) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean()) if known.size else math.nan


def share(part: ArrayLike, whole: ArrayLike) -> Floats:
    """NaN where the whole is 0."""
    return np.divide(part, np.where(np.equal(whole, 0), np.nan, whole))


def wilson_limits(successes: ArrayLike, trials: ArrayLike) -> tuple[Floats, Floats]:
    """Wilson's 95% confidence limits of a proportion."""
    observed, padded = share(successes, trials), np.add(trials, Z**2)
    centre = np.add(successes, Z**2 / 2) / padded
    reach = Z * np.sqrt(np.multiply(successes, 1 - observed) + Z**2 / 4) / padded
    return np.clip(centre - reach, 0, observed), np.clip(centre + reach, observed, 1)
