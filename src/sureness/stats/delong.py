"""The variance of Wilcoxon areas and of their difference (DeLong et al., Biometrics 1988;44:837).

Each patient's placements are summed before they are squared (Obuchowski, Biometrics 1997;53:567),
so one formula serves independent lesions, patients with several, and pairs, whole or broken.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri, stdtr

from sureness.jit import Flags, Floats, Indices, kernel
from sureness.stats.areas import Ranking
from sureness.stats.holm import ALPHA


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
