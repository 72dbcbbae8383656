"""The whole analysis: every comparison, and the features that held up in all of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from sureness import limits
from sureness.catalogue import PRESETS, find_feature
from sureness.errors import InputError
from sureness.parallel import count_jobs
from sureness.robustness.design import Comparison, find_level, plan_comparisons
from sureness.robustness.verdicts import (
    has_changed,
    is_reversed,
    is_shifted,
    judge_features,
    smaller_ks_p,
)
from sureness.settings import RobustnessSettings
from sureness.stats.holm import ALPHA
from sureness.tables.dataset import Dataset
from sureness.wording import name_some

PAPER_RESAMPLES = 2000
RESAMPLES_A_FEATURE = 400
"""Puts ten resamples in the smallest tail that Holm's correction looks at."""


@dataclass(frozen=True, eq=False)
class RobustnessAnalysis:
    dataset: Dataset
    condition: str
    settings: RobustnessSettings
    n_resamples: int
    values: pd.DataFrame
    """The features tested, and the size features that are only shown."""
    tables: dict[Comparison, pd.DataFrame]
    notes: tuple[str, ...]

    @cached_property
    def features(self) -> pd.DataFrame:
        return pd.concat(self.tables.values(), ignore_index=True)

    def find(self, condition: object = None, stratum: object = None) -> Comparison:
        """The comparison of a condition with the reference; by default the first, in everyone."""
        if isinstance(condition, Comparison):
            return condition
        for found in self.tables:
            in_stratum = found.whole if stratum is None else find_level(stratum, [found.stratum])
            if in_stratum and (condition is None or find_level(condition, [found.conditions[1]])):
                return found
        raise InputError(
            f"There is no comparison of condition {condition!r} in stratum {stratum!r}. "
            f"These were made: {name_some(found.title for found in self.tables)}."
        )

    def rows(self, comparison: Comparison, features: Sequence[str]) -> pd.DataFrame:
        return self.tables[comparison].iloc[self.values.columns.get_indexer(features)]

    def judged(self, comparison: Comparison) -> list[str]:
        """The informative features, and any others whose AUC differs between the conditions."""
        table = self.tables[comparison]
        return list(table["feature"][table["informative"] | has_changed(table)])

    def examples(self, comparison: Comparison) -> list[str]:
        """The feature with the strongest sign of a shift, and the best classifier of the rest."""
        table = self.tables[comparison].query("tested").set_index("feature")
        shifted = smaller_ks_p(table).idxmin()
        weaker = table[["auc_a", "auc_b"]].min(axis=1).drop(shifted)
        return [shifted, *weaker.nlargest(1).index]

    def held_up(self, *, equivalent: bool) -> list[str]:
        """Features that are equivalent, or informative with no difference found, in the whole
        cohort for every condition; and that no test in any stratum speaks against."""
        held = np.ones(self.values.shape[1], bool)
        for comparison, table in self.tables.items():
            alike = table["verdict"] == "equivalent"
            changed = has_changed(table) & ~alike if equivalent else has_changed(table)
            held &= ~(is_shifted(table) | is_reversed(table) | changed)
            if comparison.whole:
                held &= alike if equivalent else table["informative"]
        return list(self.values.columns[held])


def check_robustness(
    dataset: Dataset, condition: str, settings: RobustnessSettings
) -> tuple[list[Comparison], list[str], int]:
    """Every refusal that needs no values. Returns the comparisons, notes and resamples."""
    comparisons, notes = plan_comparisons(dataset, condition, settings)
    n_resamples = _count_resamples(dataset, settings.resamples)
    n_features = dataset.features.shape[1]
    if any(found.clustered for found in comparisons) and n_features > _most_tests(n_resamples):
        raise InputError(
            f"With {n_resamples:,} resamples, permuting patients could never show a difference in "
            f"distribution among {n_features} features. Give at least {n_features / ALPHA:,.0f}."
        )
    return comparisons, notes, n_resamples


def analyse(
    dataset: Dataset, condition: str, settings: RobustnessSettings, n_jobs: int
) -> RobustnessAnalysis:
    comparisons, notes, n_resamples = check_robustness(dataset, condition, settings)
    n_jobs = count_jobs(n_jobs)
    values = _with_size_features(dataset)
    tested = values.columns.isin(dataset.features.columns)
    tables = {
        comparison: judge_features(values, tested, comparison, settings, n_resamples, n_jobs)
        for comparison in comparisons
    }
    notes += _missing_values(dataset, condition) + _too_few_resamples(tables, n_resamples)
    return RobustnessAnalysis(
        dataset, condition, settings, n_resamples, values, tables, tuple(notes)
    )


def _count_resamples(dataset: Dataset, asked: int | None) -> int:
    n_lesions, n_features = dataset.features.shape
    allowed = min(limits.RESAMPLES.most, limits.COUNTS.most // n_lesions)
    n_resamples = asked or min(max(PAPER_RESAMPLES, RESAMPLES_A_FEATURE * n_features), allowed)
    limits.RESAMPLES.check(n_resamples, "This analysis")
    limits.COUNTS.check(n_resamples * n_lesions, "This analysis")
    return n_resamples


def _with_size_features(dataset: Dataset) -> pd.DataFrame:
    sizes = [name for name in dataset.context if find_feature(name) in PRESETS["size"]]
    if not sizes:
        return dataset.features
    shown = dataset.context[sizes].set_axis(dataset.features.index)
    return pd.concat([shown, dataset.features], axis=1)


def _missing_values(dataset: Dataset, condition: str) -> list[str]:
    missing = np.isnan(dataset.features.to_numpy())
    if not missing.any():
        return []
    return [
        f"Empty cells: {missing.sum():,}, in {missing.any(axis=0).sum()} of the features. Nothing "
        "is imputed: each feature is judged on the lesions that have it, and robustness.csv gives "
        f"their numbers by class and {condition}."
    ]


def _too_few_resamples(tables: dict[Comparison, pd.DataFrame], n_resamples: int) -> list[str]:
    if 2 * max(table["informative"].sum() for table in tables.values()) <= _most_tests(n_resamples):
        return []
    return [
        f"With {n_resamples:,} resamples and this many informative features, the published test "
        "cannot find any difference, so paper_verdict is unreliable. The verdict is unaffected."
    ]


def _most_tests(n_resamples: int) -> float:
    """A resampled tail is never under 1 / (1 + resamples), so Holm over more could never reject."""
    return ALPHA * (1 + n_resamples)
