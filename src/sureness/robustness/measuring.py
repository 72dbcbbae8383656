"""What is measured of each feature on its own, before any correction for their number."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sureness.parallel import spread
from sureness.robustness.design import Comparison
from sureness.robustness.draws import MOST_FOR_PRECISION, Draws
from sureness.stats.areas import Ranking, average_precisions, roc_areas
from sureness.stats.areas_difference import Difference
from sureness.stats.delong import Areas, delong_areas, delong_p
from sureness.stats.holm import ALPHA
from sureness.stats.intervals import sorted_percentiles
from sureness.stats.ks import clustered_ks, exact_ks
from sureness.stats.resampling import FEWEST_IN_CLASS

Fields = dict[str, NDArray[Any]]
"""Columns by name, with an entry for each feature."""

CLASSES = ("negative", "positive")
SIDES = ("a", "b")
VALUES_AT_ONCE = 2**20
"""Features are taken in batches, so that memory does not grow with their number."""
ROUNDING = 1e-12


def measure_features(
    values: NDArray[np.float64], comparison: Comparison, draws: Draws, margin: float, n_jobs: int
) -> tuple[Fields, Difference]:
    """`values` is (feature, lesion of the comparison)."""
    places = _tail_places(draws.n_resamples, len(values))

    def measure(rows: slice) -> tuple[Fields, Difference]:
        batch = _FeatureBatch(Ranking.of(values[rows]), comparison, draws)
        fields = batch.distributions() | batch.bootstrap(margin, places) | batch.delong()
        return fields | batch.precisions(), Difference.between(*batch.areas)

    step = max(1, VALUES_AT_ONCE // max(draws.n_resamples, 4 * values.shape[1]))
    batches = [slice(start, start + step) for start in range(0, len(values), step)]
    parts = (
        spread(measure, batches, n_jobs=n_jobs, label="Comparing features")
        if len(batches) > 1
        else map(measure, batches)  # starting threads would take longer
    )
    fields, differences = zip(*parts, strict=True)
    return (
        {name: np.concatenate([part[name] for part in fields]) for name in fields[0]},
        Difference(*(np.concatenate(parts, axis=-1) for parts in zip(*differences, strict=True))),
    )


def difference_limits(
    fields: Fields, levels: NDArray[np.float64], n_resamples: int
) -> NDArray[np.float64]:
    """(2, feature): percentile limits of the difference in AUC, each at one of Holm's levels."""
    places, wanted = _tail_places(n_resamples, len(levels)), levels / 2 * (n_resamples - 1)
    return np.array(
        [
            [np.interp(place, places, tail) for place, tail in zip(wanted, tails, strict=True)]
            for tails in (fields["lower_tail"], fields["upper_tail"])
        ]
    )


def _tail_places(n_resamples: int, n_features: int) -> NDArray[np.intp]:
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
    def _unturned(self) -> list[Areas]:
        positive, units = self.comparison.positive, self.comparison.units
        return [delong_areas(ranking, positive, units) for ranking in self._rankings]

    @cached_property
    def direction(self) -> NDArray[np.intp]:
        """One for both conditions and all resamples: turning as one goes would hide reversals."""
        a, b = self._unturned
        return np.where(a.auc + b.auc < 1 - ROUNDING, -1, 1)

    @cached_property
    def areas(self) -> list[Areas]:
        return [areas.times(self.direction) for areas in self._unturned]

    @cached_property
    def rankings(self) -> list[Ranking]:
        return [ranking.times(self.direction) for ranking in self._rankings]

    @cached_property
    def enough(self) -> NDArray[np.bool_]:
        """(condition, class, feature): whether enough patients have a value."""
        return np.array([areas.patients for areas in self.areas]) >= FEWEST_IN_CLASS

    @cached_property
    def measurable(self) -> NDArray[np.bool_]:
        return np.asarray(self.enough.all(axis=(0, 1)))

    def distributions(self) -> Fields:
        comparison, values = self.comparison, self.ranking.values
        constant = np.count_nonzero(values < values[:, :1], axis=1) == 0
        fields: Fields = {"measurable": self.measurable, "constant": constant}
        for side, (name, shuffles) in enumerate(zip(CLASSES, self.draws.shuffles, strict=True)):
            ranking = self.ranking.among(comparison.positive == side)
            tests = (
                exact_ks(ranking, comparison.in_b)
                if shuffles is None
                else clustered_ks(ranking, comparison.in_b, comparison.units, shuffles)
            )
            enough = self.enough[:, side].all(axis=0)
            fields[f"ks_d_{name}"], fields[f"ks_p_{name}"] = np.where(enough, tests, np.nan)
            for condition, areas in zip(SIDES, self.areas, strict=True):
                fields[f"n_{name}_{condition}"] = areas.lesions[side].astype(np.intp)
        return fields

    def _resampled_areas(self) -> list[NDArray[np.float64]]:
        resampled = []
        for ranking, areas in zip(self.rankings, self.areas, strict=True):
            drawn = roc_areas(ranking, self.comparison.positive, self.draws.counts)
            # Missing values can empty a class, in under 1% of resamples at the smallest size.
            np.copyto(drawn, areas.auc[:, None], where=np.isnan(drawn))
            resampled.append(drawn[:, : self.draws.n_resamples])
        return resampled

    def bootstrap(self, margin: float, tail_places: NDArray[np.intp]) -> Fields:
        a, b = self._resampled_areas()
        delta, total = b - a, 1 + self.draws.n_resamples
        fields = _interval("auc_a", a) | _interval("auc_b", b) | _interval("delta_auc", delta)
        # (feature, bound): the draws at or beyond 0, and the margin.
        bounds = np.array([0, -margin]) + ROUNDING
        below = np.array([row.searchsorted(bounds) for row in delta])
        above = np.array([len(row) - row.searchsorted(-bounds) for row in delta])
        fields["bootstrap_p"] = np.minimum(1, 2 * (1 + np.minimum(below, above)[:, 0]) / total)
        fields["bootstrap_equivalence_p"] = (1 + np.maximum(below, above)[:, 1]) / total
        tails = {"lower_tail": delta[:, tail_places], "upper_tail": delta[:, -1 - tail_places]}
        return {"direction": self.direction} | self._if_measurable(fields) | tails

    def delong(self) -> Fields:
        fields = {}
        for side, areas in zip(SIDES, self.areas, strict=True):
            name = f"delong_auc_{side}"
            fields[name] = areas.auc
            fields[f"{name}_low"], fields[f"{name}_high"] = areas.interval()
        return self._if_measurable(fields | {"delong_p": delong_p(*self.areas)})

    def precisions(self) -> Fields:
        fields, matched = {}, self.draws.matched
        used = slice(min(self.draws.n_resamples, MOST_FOR_PRECISION))
        for side, ranking, areas in zip(SIDES, self.rankings, self.areas, strict=True):
            fields[f"prevalence_{side}"] = areas.lesions[1] / areas.lesions.sum(axis=0).clip(1)
            for kind, counts in (("", self.draws.counts[: len(matched)]), ("matched_", matched)):
                drawn = average_precisions(ranking, self.comparison.positive, counts)
                fields |= _interval(f"{kind}average_precision_{side}", drawn[:, used])
        return self._if_measurable(fields)

    def _if_measurable(self, fields: Fields) -> Fields:
        return {name: np.where(self.measurable, column, np.nan) for name, column in fields.items()}


def _interval(name: str, drawn: NDArray[np.float64]) -> Fields:
    """Sorts each row in place."""
    drawn.sort(axis=1)
    found = sorted_percentiles(drawn, np.array([row.searchsorted(np.nan) for row in drawn]))
    return dict(zip((name, f"{name}_low", f"{name}_high"), found, strict=True))
