"""Results within each value of a column: a subgroup, or an acquisition condition."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from sureness.errors import InputError
from sureness.evaluation.bootstrap import Bootstrap
from sureness.evaluation.measures.held_out import rank_test_sets
from sureness.evaluation.measures.performance import Performance
from sureness.jit import Flags, Floats
from sureness.stats.intervals import UNKNOWN, Interval, known_mean, median

MOST_LEVELS = 50
FEWEST_IN_CLASS = 5
"""With fewer, a test set holds a lesion or two of the class, and its AUC says nothing."""


class Within(NamedTuple):
    """One classifier in one level. Apart from the AUC, these describe the level's lesions."""

    oob_wilcoxon_auc: Interval
    sureness: Interval
    rank_sureness: float
    correct: float


class Level(NamedTuple):
    name: str
    members: Flags
    n_negative: int
    n_positive: int
    classifiers: dict[str, Within]


@dataclass(frozen=True, eq=False)
class Breakdown:
    column: str
    levels: list[Level]
    n_missing: int
    own_auc: Interval
    """The test sets' Wilcoxon area if a lesion's score is its level's share of positives."""

    def record(self) -> dict[str, Any]:
        """Its entry in summary.json."""
        levels = {
            level.name: {
                "n_negative": level.n_negative,
                "n_positive": level.n_positive,
                "classifiers": {
                    name: {
                        "oob_wilcoxon_auc": within.oob_wilcoxon_auc.record(),
                        "sureness": within.sureness.record(),
                        "median_rank_sureness": within.rank_sureness,
                        "mean_correct": within.correct,
                    }
                    for name, within in level.classifiers.items()
                },
            }
            for level in self.levels
        }
        return {
            "column": self.column,
            "own_auc": self.own_auc.record(),
            "n_missing": self.n_missing,
            "levels": levels,
        }


def find_levels(column: str, values: np.ndarray) -> list[str]:
    levels = [str(level) for level in np.unique(values) if level]
    if not 0 < len(levels) <= MOST_LEVELS:
        raise InputError(
            f"The column {column!r} has {len(levels)} distinct values. Subgroups and conditions "
            f"need between 1 and {MOST_LEVELS}: choose a column of categories, or bin this one."
        )
    return levels


def break_down(
    bootstrap: Bootstrap, column: str, classifiers: Mapping[str, Performance], n_jobs: int
) -> Breakdown:
    values, positive = bootstrap.categories[column], bootstrap.positive
    levels, prevalences = [], np.zeros(len(values))
    for name in find_levels(column, values):
        members = values == name
        prevalences[members] = positive[members].mean()
        n_negative, n_positive = np.bincount(positive[members], minlength=2).tolist()
        within = {key: _within(one, members, n_jobs) for key, one in classifiers.items()}
        levels.append(Level(name, members, n_negative, n_positive, within))
    scores = np.broadcast_to(prevalences, bootstrap.counts.shape)
    own_auc = _auc_within(bootstrap, scores, values != "", n_jobs)
    return Breakdown(column, levels, int(np.sum(values == "")), own_auc)


def _within(performance: Performance, members: Flags, n_jobs: int) -> Within:
    return Within(
        _auc_within(performance.bootstrap, performance.outputs.logits[:-1], members, n_jobs),
        Interval.of(performance.lesions.sureness[members]),
        median(performance.lesions.rank_sureness[members]),
        known_mean(performance.point.correct[members]),
    )


def _auc_within(bootstrap: Bootstrap, scores: Floats, members: Flags, n_jobs: int) -> Interval:
    """The models are the pooled ones: only their test sets are narrowed."""
    positive = bootstrap.positive[members]
    if np.bincount(positive, minlength=2).min() < FEWEST_IN_CLASS:
        return UNKNOWN
    scores, tested = (values.compress(members, axis=1) for values in (scores, bootstrap.tested))
    return Interval.of(rank_test_sets(scores, tested, positive, n_jobs).wilcoxon)
