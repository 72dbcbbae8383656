"""What is measured of each feature on its own, before any correction for their number."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sureness.jit import Counts, Flags, Floats, Indices
from sureness.parallel import spread
from sureness.robustness.design import Comparison
from sureness.robustness.draws import MOST_FOR_PRECISION, Draws
from sureness.stats.areas import Ranking, average_precisions, roc_areas
from sureness.stats.delong import Areas, Difference, chance_p, delong_areas, delong_p
from sureness.stats.holm import ALPHA
from sureness.stats.intervals import sorted_percentiles
from sureness.stats.ks import clustered_ks, exact_ks
from sureness.stats.resampling import FEWEST_IN_CLASS

CLASSES = ("negative", "positive")
SIDES = ("a", "b")
VALUES_AT_ONCE = 2**20
"""Features are taken in batches, so that memory does not grow with their number."""
ROUNDING = 1e-12


class Measurements(NamedTuple):
    """Features are on the last axis. A `limit` axis holds the estimate and its 95% limits."""

    measurable: Flags
    """Whether enough patients have a value in each class and condition. If not, areas are NaN."""
    constant: Flags
    direction: Indices
    lesions: Indices
    """(condition, class, feature): how many have a value."""
    ks: Floats
    """(class, 2, feature): the Kolmogorov-Smirnov distance, and its p."""
    auc: Floats
    """(condition, limit, feature), as are the next three."""
    delong_auc: Floats
    average_precision: Floats
    matched_average_precision: Floats
    delta_auc: Floats
    """(limit, feature)"""
    tails: Floats
    """(2, place, feature): a few of the lowest and of the highest resampled differences."""
    bootstrap_p: Floats
    bootstrap_equivalence_p: Floats
    delong_p: Floats
    chance_p: Floats
    """(condition, feature)"""


def measure_features(
    values: Floats, comparison: Comparison, draws: Draws, margin: float, n_jobs: int
) -> tuple[Measurements, Difference]:
    """`values` is (feature, lesion of the comparison)."""
    places = _tail_places(draws.n_resamples, len(values))

    def measure(rows: slice) -> tuple[Measurements, Difference]:
        batch = _FeatureBatch(Ranking.of(values[rows]), comparison, draws)
        return batch.measure(margin, places), Difference.between(*batch.areas)

    step = max(1, VALUES_AT_ONCE // max(draws.n_resamples, 4 * values.shape[1]))
    batches = [slice(start, start + step) for start in range(0, len(values), step)]
    parts = (
        spread(measure, batches, n_jobs=n_jobs, label="Comparing features")
        if len(batches) > 1
        else map(measure, batches)  # starting threads would take longer
    )
    measured, differences = (
        [np.concatenate(field, axis=-1) for field in zip(*batches, strict=True)]
        for batches in zip(*parts, strict=True)
    )
    return Measurements(*measured), Difference(*differences)


def difference_limits(measured: Measurements, levels: Floats, n_resamples: int) -> Floats:
    """(2, feature): percentile limits of the difference in AUC, each at one of Holm's levels."""
    places, wanted = _tail_places(n_resamples, len(levels)), levels / 2 * (n_resamples - 1)
    return np.array(
        [
            [np.interp(place, places, tail) for place, tail in zip(wanted, tails.T, strict=True)]
            for tails in measured.tails
        ]
    )


def _tail_places(n_resamples: int, n_features: int) -> Indices:
    """The few sorted draws, counted from either end, that any of Holm's levels can fall between.

    A feature's level depends on all the others, and all their draws would not fit in memory.
    """
    below = (ALPHA / np.arange(1, n_features + 1) / 2 * (n_resamples - 1)).astype(np.intp)
    return np.union1d(below, below + 1)


@dataclass(frozen=True, eq=False)
class _FeatureBatch:
    ranking: Ranking
    comparison: Comparison
    draws: Draws

    @cached_property
    def _rankings(self) -> list[Ranking]:
        return [self.ranking.among(self.comparison.in_b == side) for side in (False, True)]

    @cached_property
    def _unsigned(self) -> list[Areas]:
        positive, units = self.comparison.positive, self.comparison.units
        return [delong_areas(ranking, positive, units) for ranking in self._rankings]

    @cached_property
    def direction(self) -> Indices:
        """1 or -1, to put the mean AUC over 0.5. A sign for each condition would hide reversals."""
        a, b = self._unsigned
        return np.where(a.auc + b.auc < 1 - ROUNDING, -1, 1)

    @cached_property
    def areas(self) -> list[Areas]:
        return [areas.times(self.direction) for areas in self._unsigned]

    @cached_property
    def rankings(self) -> list[Ranking]:
        return [ranking.times(self.direction) for ranking in self._rankings]

    @cached_property
    def enough(self) -> Flags:
        """(condition, class, feature): whether enough patients have a value."""
        return np.array([areas.patients for areas in self.areas]) >= FEWEST_IN_CLASS

    def measure(self, margin: float, tail_places: Indices) -> Measurements:
        values, measurable = self.ranking.values, np.asarray(self.enough.all(axis=(0, 1)))
        positive, units = self.comparison.positive, self.comparison.units

        def if_measurable(*arrays: Floats) -> Floats:
            return np.where(measurable, arrays[0] if len(arrays) == 1 else arrays, np.nan)

        a, b = self._resampled_areas()
        delta, total = b - a, 1 + self.draws.n_resamples
        delta_auc = _sort_for_interval(delta)
        # (feature, bound): the draws at or beyond 0, and the margin.
        bounds = np.array([0, -margin]) + ROUNDING
        below = np.array([row.searchsorted(bounds) for row in delta])
        above = np.array([len(row) - row.searchsorted(-bounds) for row in delta])
        two_sided = np.minimum(1, 2 * (1 + np.minimum(below, above)[:, 0]) / total)
        return Measurements(
            measurable=measurable,
            constant=np.count_nonzero(values < values[:, :1], axis=1) == 0,
            direction=self.direction,
            lesions=np.array([areas.lesions for areas in self.areas], np.intp),
            ks=np.array([self._ks_test(side) for side in (0, 1)]),
            auc=if_measurable(_sort_for_interval(a), _sort_for_interval(b)),
            delong_auc=if_measurable(*(np.vstack([s.auc, s.interval()]) for s in self.areas)),
            average_precision=if_measurable(*self._precisions(self.draws.counts)),
            matched_average_precision=if_measurable(*self._precisions(self.draws.matched)),
            delta_auc=if_measurable(delta_auc),
            tails=np.array([delta[:, tail_places].T, delta[:, -1 - tail_places].T]),
            bootstrap_p=if_measurable(two_sided),
            bootstrap_equivalence_p=if_measurable((1 + np.maximum(below, above)[:, 1]) / total),
            delong_p=if_measurable(delong_p(*self.areas)),
            chance_p=if_measurable(*(chance_p(side, positive, units) for side in self._rankings)),
        )

    def _ks_test(self, side: int) -> Floats:
        comparison, shuffles = self.comparison, self.draws.shuffles[side]
        ranking = self.ranking.among(comparison.positive == side)
        tests = (
            exact_ks(ranking, comparison.in_b)
            if shuffles is None
            else clustered_ks(ranking, comparison.in_b, comparison.units, shuffles)
        )
        return np.where(self.enough[:, side].all(axis=0), tests, np.nan)

    def _resampled_areas(self) -> list[Floats]:
        resampled = []
        for ranking, areas in zip(self.rankings, self.areas, strict=True):
            drawn = roc_areas(ranking, self.comparison.positive, self.draws.counts)
            # Missing values can empty a class, in under 1% of resamples at the smallest size.
            np.copyto(drawn, areas.auc[:, None], where=np.isnan(drawn))
            resampled.append(drawn[:, : self.draws.n_resamples])
        return resampled

    def _precisions(self, counts: Counts) -> Iterator[Floats]:
        used, blocks = min(self.draws.n_resamples, MOST_FOR_PRECISION), len(self.draws.matched)
        for ranking in self.rankings:
            drawn = average_precisions(ranking, self.comparison.positive, counts[:blocks])
            yield _sort_for_interval(drawn[:, :used])


def _sort_for_interval(drawn: Floats) -> Floats:
    """(limit, feature). Sorts each feature's draws in place."""
    drawn.sort(axis=1)
    return sorted_percentiles(drawn, np.array([row.searchsorted(np.nan) for row in drawn]))
