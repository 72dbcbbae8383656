"""Medians with their central 95% ranges, and proportions with their confidence limits."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sureness.stats.percentiles import percentiles

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

Z = 1.96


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
