"""The variance of Wilcoxon areas and of their difference (DeLong et al., Biometrics 1988;44:837).

Each patient's placements are summed before they are squared (Obuchowski, Biometrics 1997;53:567),
so one formula serves independent lesions, patients with several, and pairs, whole or broken.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from sureness.jit import Flags, Floats, Indices, kernel
from sureness.stats.areas import Ranking
from sureness.stats.holm import ALPHA, holm_margins

POWER = 0.8
LARGEST_SCORE = 40.0
HALVINGS = 36
LEVELS_AT_ONCE = 64
BOTH_WAYS = np.array([[1.0], [-1.0]])


@dataclass(frozen=True, eq=False)
class Areas:
    """The AUC of each feature in one set of lesions."""

    auc: Floats
    influence: Floats
    """(feature, unit): each patient's part in the error, so that squares sum to the variance."""
    has_value: Flags
    """(feature, unit)"""
    lesions: Floats
    """(class, feature): how many have a value."""
    patients: Indices
    """(class, feature): how many have a value."""

    @cached_property
    def variance(self) -> Floats:
        return np.square(self.influence).sum(axis=1)

    def times(self, direction: Indices) -> "Areas":
        """The areas of each feature multiplied by 1 or -1."""
        auc = np.where(direction < 0, 1 - self.auc, self.auc)
        return replace(self, auc=auc, influence=self.influence * direction[:, None])

    def interval(self) -> Floats:
        """(2, feature): the 95% limits."""
        reach = ndtri(1 - ALPHA / 2) * np.sqrt(self.variance)
        return np.clip([self.auc - reach, self.auc + reach], 0, 1)


def delong_areas(ranking: Ranking, positive: Flags, units: Indices) -> Areas:
    """`units` numbers each lesion's patient from 0."""
    shape = (2, len(ranking.order), units.max() + 1)
    placements, lesions = np.zeros(shape), np.zeros(shape)
    _sum_placements(*ranking, ranking.present, positive, units, placements, lesions)
    sizes = lesions.sum(axis=2, keepdims=True)
    patients = np.count_nonzero(lesions, axis=2, keepdims=True)
    with np.errstate(divide="ignore", invalid="ignore"):
        pairs = sizes[0] * sizes[1]
        auc = placements[0].sum(axis=1, keepdims=True) / pairs
        # A negative lesion wins against the positives above it, and a positive against the rest.
        wins = np.array([placements[0], lesions[1] * sizes[0] - placements[1]])
        errors = (wins / sizes[::-1] - auc * lesions) / sizes
        influence = (errors * np.sqrt(patients / (patients - 1))).sum(axis=0)
    return Areas(auc[:, 0], influence, lesions.sum(axis=0) > 0, sizes[..., 0], patients[..., 0])


def chance_p(ranking: Ranking, positive: Flags, units: Indices) -> Floats:
    """Two-sided, that each feature's AUC is one half: the rank-sum test, with ties.

    DeLong's variance shrinks as a small sample's AUC strays, which Holm's small levels cannot
    bear. This one holds under the hypothesis, and grows as a patient's lesions are alike.
    """
    p = np.ones(len(ranking.order))
    for feature, size in enumerate(ranking.present):
        lesions, values = ranking.order[feature, :size], -ranking.values[feature, :size]
        labels = positive[lesions]
        if labels.all() or not labels.any() or values[0] == values[-1]:
            continue
        ranks = values.searchsorted(values) + values.searchsorted(values, "right") - float(size)
        terms = ranks * (labels - labels.mean())
        clustering = np.square(np.bincount(units[lesions], terms)).sum() / np.square(terms).sum()
        variance = ranks @ ranks * labels.var() * size / (size - 1) * max(clustering, 1)
        p[feature] = 2 * ndtr(-abs(terms.sum()) / np.sqrt(variance))
    return p


def difference_variance(a: Areas, b: Areas) -> Floats:
    return np.square(b.influence - a.influence).sum(axis=1)


def delong_p(a: Areas, b: Areas) -> Floats:
    """Two-sided, as pROC has it: Welch's t for separate patients, and normal for shared ones."""
    with np.errstate(divide="ignore", invalid="ignore"):
        score = np.abs(b.auc - a.auc) / np.sqrt(difference_variance(a, b))
        spread = sum(side.variance**2 / (side.has_value.sum(axis=1) - 1) for side in (a, b))
        freedom = (a.variance + b.variance) ** 2 / spread
    normal = (a.has_value & b.has_value).any(axis=1) | (spread == 0)
    return np.where(a.auc == b.auc, 1, 2 * np.where(normal, ndtr(-score), stdtr(freedom, -score)))


@kernel
def _sum_placements(
    order: Indices,
    values: Floats,
    present: Indices,
    positive: Flags,
    units: Indices,
    placements: Floats,
    lesions: Floats,
) -> None:
    """By class and patient: lesions, and those of the other class above each, a tie as a half."""
    above, tied = np.zeros(2), np.zeros(2)
    for feature in range(len(order)):
        above[0] = above[1] = start = 0
        while start < present[feature]:
            tied[0] = tied[1] = 0
            stop = start
            while stop < present[feature] and values[feature, stop] == values[feature, start]:
                tied[np.intp(positive[order[feature, stop]])] += 1
                stop += 1
            for place in range(start, stop):
                lesion = order[feature, place]
                side = np.intp(positive[lesion])
                placements[side, feature, units[lesion]] += above[1 - side] + tied[1 - side] / 2
                lesions[side, feature, units[lesion]] += 1
            above[0] += tied[0]
            above[1] += tied[1]
            start = stop


class Difference(NamedTuple):
    """AUC b minus AUC a, with tests that keep their level far into the tails, in small classes.

    Each AUC gets Wilson's score interval, at the effective sample size that DeLong's variance
    implies, and the two are joined as Newcombe joins those of two proportions (Stat Med
    1998;17:873). Unlike a symmetric or percentile interval, it does not narrow just because an AUC
    came out near 1. Features are on the last axis.
    """

    auc: Floats
    """(condition, feature)"""
    size: Floats
    """(condition, feature): the trials for which a proportion would be as precise."""
    fewest: Floats
    """(condition, feature): the patients in the smaller class."""
    pairing: Floats
    """The difference's variance over what it would be if the conditions shared no patients."""

    @classmethod
    def between(cls, a: Areas, b: Areas) -> "Difference":
        auc, variance = np.array([a.auc, b.auc]), np.array([a.variance, b.variance])
        lesions = np.array([a.lesions, b.lesions])
        fewest, varies = np.array([a.patients, b.patients], float).min(axis=1), variance > 1e-20
        with np.errstate(divide="ignore", invalid="ignore"):
            # Near an AUC of 1 the variance rests on a few lesions. So the size is at most that of
            # a two-valued feature, and without any variance that of the smaller class.
            implied = np.minimum(auc * (1 - auc) / variance, 4 / (1 / lesions).sum(axis=1))
            pairing = difference_variance(a, b) / variance.sum(axis=0)
        # Nor does pairing count as perfect just because no pair happened to change its rank.
        pairing = np.where(
            varies.all(axis=0), np.maximum(pairing, 1 / fewest.min(axis=0).clip(1)), 1
        )
        return cls(auc, np.where(varies, implied, fewest), fewest, pairing)

    @property
    def freedom(self) -> Floats:
        """One less than the smallest class, which holds whatever the variances are."""
        return self.fewest.min(axis=0) - 1

    def among(self, features: Flags) -> "Difference":
        return Difference(*(part[..., features] for part in self))

    def p_of_none(self) -> Floats:
        """Two-sided, against no difference."""
        return 2 * stdtr(self.freedom, -np.abs(self._score(np.zeros(1))))

    def p_of_margin(self, margin: float) -> Floats:
        """The larger of two one-sided tests, against a difference of `margin` either way."""
        scores = BOTH_WAYS * self._conservative()._score(BOTH_WAYS * margin)
        return stdtr(self.freedom, -scores.min(axis=0))

    def smallest_margins(self) -> Floats:
        """The margin beyond which each feature is equivalent, under Holm's correction over all."""
        return holm_margins(self._conservative()._margins_by_level(), len(self.pairing))

    def growth_needed(self, margin: float) -> Floats:
        """How many times the cohort it takes to show equivalence, if the true AUCs are equal.

        That is at Holm's strictest level, with the power that POWER states.
        """
        level, growth = ALPHA / max(len(self.pairing), 1), 2 / self.fewest.min(axis=0)
        equal = self._replace(auc=self.auc.mean(axis=0) * np.ones((2, 1)))
        for factor in 2 ** (16 / 2 ** np.arange(14)):  # the largest growth that falls short
            tried = growth * factor
            larger = equal._replace(size=self.size * tried, fewest=self.fewest * tried)
            error = np.sqrt(self.pairing * (equal.auc * (1 - equal.auc) / larger.size).sum(axis=0))
            reach = (
                larger._conservative()
                ._reach(-stdtrit(larger.freedom, level), BOTH_WAYS)
                .mean(axis=0)
            )
            growth = np.where(reach + ndtri((1 + POWER) / 2) * error > margin, tried, growth)
        return growth

    def _conservative(self) -> "Difference":
        """With the variance of one more patient in the smaller class, who could rank anywhere.

        A small class often lacks its rare outliers, and would then pass as equivalent too often.
        """
        size = 1 / (1 / self.size + 1 / self.fewest**2)
        return self._replace(size=np.maximum(size, np.minimum(self.size, self.fewest)))

    def _score(self, value: Floats) -> Floats:
        """The score at which the interval just reaches `value`; negative if that lies below."""
        distance = value - (self.auc[1] - self.auc[0])
        sign, score = np.sign(distance), np.zeros_like(distance)
        for step in LARGEST_SCORE / 2 ** np.arange(1, HALVINGS):
            score += step * (self._reach(score + step, sign) < np.abs(distance))
        return sign * score

    def _margins_by_level(self) -> Iterator[Floats]:
        freedoms, inverse = np.unique(self.freedom, return_inverse=True)
        delta, up = self.auc[1] - self.auc[0], np.ones(1)
        levels = ALPHA / np.arange(len(delta), 0, -1)
        for start in range(0, len(levels), LEVELS_AT_ONCE):
            score = -stdtrit(freedoms, levels[start : start + LEVELS_AT_ONCE, None])[:, inverse]
            yield from np.maximum(delta + self._reach(score, up), self._reach(score, -up) - delta)

    def _reach(self, score: Floats, sign: Floats) -> Floats:
        """How far the interval at this score extends above the estimate (sign 1) or below (-1)."""
        a, b = (
            _wilson_reach(auc, score**2 / size, way)
            for auc, size, way in zip(self.auc, self.size, (-sign, sign), strict=True)
        )
        return np.sqrt(self.pairing * (a * a + b * b))


def _wilson_reach(share: Floats, z2_over_n: Floats, sign: Floats) -> Floats:
    """How far Wilson's interval extends above a proportion (sign 1) or below it (-1)."""
    width = np.sqrt(z2_over_n * (share * (1 - share) + z2_over_n / 4))
    return (width + sign * z2_over_n * (0.5 - share)) / (1 + z2_over_n)
