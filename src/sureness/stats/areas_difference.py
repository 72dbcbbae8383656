"""Tests of a difference in AUC that keep their level far into the tails, in small classes too.

Each AUC gets Wilson's score interval, at the effective sample size that DeLong's variance implies,
and the two are joined as Newcombe joins those of two proportions (Stat Med 1998;17:873). Unlike a
symmetric or percentile interval, it does not narrow just because an AUC came out near 1.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtr, stdtrit

from sureness.stats.delong import Areas, difference_variance
from sureness.stats.holm import ALPHA, holm_margins

POWER = 0.8
LARGEST_SCORE = 40.0
HALVINGS = 40
LEVELS_AT_ONCE = 64


class Difference(NamedTuple):
    """AUC b minus AUC a. Features are on the last axis."""

    auc: NDArray[np.float64]
    """(condition, feature)"""
    size: NDArray[np.float64]
    """(condition, feature): the trials for which a proportion would be as precise."""
    pairing: NDArray[np.float64]
    """The difference's variance over what it would be if the conditions shared no patients."""
    freedom: NDArray[np.float64]
    """One less than the patients in the smallest class, which holds whatever the variances are."""

    @classmethod
    def between(cls, a: Areas, b: Areas) -> "Difference":
        auc, variance = np.array([a.auc, b.auc]), np.array([a.variance, b.variance])
        lesions, patients = np.array([a.lesions, b.lesions]), np.array([a.patients, b.patients])
        varies = variance > 1e-20
        with np.errstate(divide="ignore", invalid="ignore"):
            # Near an AUC of 1 the variance rests on a few lesions. So the size is at most that of
            # a two-valued feature, and without any variance that of the smaller class.
            implied = np.minimum(auc * (1 - auc) / variance, 4 / (1 / lesions).sum(axis=1))
            pairing = difference_variance(a, b) / variance.sum(axis=0)
        size = np.where(varies, implied, patients.min(axis=1))
        freedom = patients.min(axis=(0, 1)) - 1.0
        return cls(auc, size, np.where(varies.all(axis=0), pairing, 1), freedom)

    def among(self, features: NDArray[np.bool_]) -> "Difference":
        return Difference(*(part[..., features] for part in self))

    def p_values(self, margin: float) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Two-sided against no difference; and the larger of two one-sided against the margin."""
        distance = np.array([[0], [margin], [-margin]]) - (self.auc[1] - self.auc[0])
        sign, score = np.sign(distance), np.zeros_like(distance)
        # Find the score at which the interval just reaches each value.
        for step in LARGEST_SCORE / 2 ** np.arange(1, HALVINGS):
            score += step * (self._reach(score + step, sign) < np.abs(distance))
        zero, upper, lower = sign * score
        equivalence = stdtr(self.freedom, -np.minimum(upper, -lower))
        return 2 * stdtr(self.freedom, -np.abs(zero)), equivalence

    def smallest_margins(self) -> NDArray[np.float64]:
        """The margin beyond which each feature is equivalent, under Holm's correction over all."""
        return holm_margins(self._margins_by_level(), len(self.freedom))

    def growth_needed(self, margin: float) -> NDArray[np.float64]:
        """How many times the cohort it takes to show equivalence, if the true AUCs are equal.

        That is at Holm's strictest level, with the power that POWER states.
        """
        error = self._reach(np.ones(1), np.array([[1.0], [-1.0]])).mean(axis=0)
        score = ndtri(1 - ALPHA / max(len(error), 1)) + ndtri((1 + POWER) / 2)
        return (score * error / margin) ** 2

    def _margins_by_level(self) -> Iterator[NDArray[np.float64]]:
        freedoms, inverse = np.unique(self.freedom, return_inverse=True)
        delta, up = self.auc[1] - self.auc[0], np.ones(1)
        levels = ALPHA / np.arange(len(delta), 0, -1)
        for start in range(0, len(levels), LEVELS_AT_ONCE):
            score = -stdtrit(freedoms, levels[start : start + LEVELS_AT_ONCE, None])[:, inverse]
            yield from np.maximum(delta + self._reach(score, up), self._reach(score, -up) - delta)

    def _reach(self, score: NDArray[np.float64], sign: NDArray[np.float64]) -> NDArray[np.float64]:
        """How far the interval at this score extends above the estimate (sign 1) or below (-1)."""
        a, b = (
            _wilson_reach(auc, score**2 / size, way)
            for auc, size, way in zip(self.auc, self.size, (-sign, sign), strict=True)
        )
        return np.sqrt(self.pairing * (a * a + b * b))


def _wilson_reach(
    share: NDArray[np.float64], pull: NDArray[np.float64], sign: NDArray[np.float64]
) -> NDArray[np.float64]:
    width = np.sqrt(pull * (share * (1 - share) + pull / 4))
    return (width + sign * pull * (0.5 - share)) / (1 + pull)
