"""Results within each value of a column: a subgroup, or an acquisition condition."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from sureness.errors import InputError
from sureness.evaluation.bootstrap import Bootstrap
from sureness.evaluation.measures.held_out import HeldOutRanks, chunks, rank_test_sets
from sureness.evaluation.measures.performance import Performance
from sureness.jit import Flags, Floats
from sureness.stats.intervals import UNKNOWN, Interval, known_mean, median, share
from sureness.stats.permutation import ChanceTest, chance_of_ranks

MOST_LEVELS = 50
FEWEST_IN_CLASS = 5
"""With fewer, a test set holds a lesion or two of the class, and its AUC says nothing."""


class Within(NamedTuple):
    """One classifier in one level. Apart from the AUC, these describe the level's lesions."""

    oob_wilcoxon_auc: Interval
    sureness: Interval
    rank_sureness: float
    correct: float
    corrected_sureness: Interval

    @property
    def best_sureness(self) -> Interval:
        """Corrected if that is known, and otherwise the paper's."""
        return self.corrected_sureness if self.corrected_sureness.known else self.sureness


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
    """The test sets' Wilcoxon area if a lesion's score is its level's share of positives.

    The shares are the training lesions'.
    """
    chance: ChanceTest | None
    """Of those scores, if there are lesions enough."""

    @property
    def confounded(self) -> bool:
        """Whether the column alone is shown to predict the class."""
        return self.chance is not None and self.chance.passed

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
                        "corrected_sureness": within.corrected_sureness.record(),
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
            "own_auc_p": self.chance and self.chance.p,
            "confounded": self.confounded,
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
    bootstrap: Bootstrap,
    column: str,
    classifiers: Mapping[str, Performance],
    seed: int,
    n_jobs: int,
) -> Breakdown:
    values, positive = bootstrap.categories[column], bootstrap.positive
    levels = []
    for name in find_levels(column, values):
        members = values == name
        n_negative, n_positive = np.bincount(positive[members], minlength=2).tolist()
        within = {key: _within(one, members, n_jobs) for key, one in classifiers.items()}
        levels.append(Level(name, members, n_negative, n_positive, within))
    known = values != ""
    own = _rank_within(bootstrap, _training_shares(bootstrap, levels), known, n_jobs)
    if own is None:
        return Breakdown(column, levels, int(np.sum(~known)), UNKNOWN, None)
    chance = chance_of_ranks(own.ranks, positive[known], bootstrap.units[known], seed)
    return Breakdown(column, levels, int(np.sum(~known)), Interval.of(own.wilcoxon), chance)


def _training_shares(bootstrap: Bootstrap, levels: list[Level]) -> Floats:
    """(resample, lesion): the share of positives among those drawn of the lesion's level.

    A level of which none was drawn gets the cohort's.
    """
    members = np.array([level.members for level in levels], float)
    shares = np.empty(bootstrap.counts.shape)
    for rows in chunks(*bootstrap.counts.shape):
        counts = bootstrap.counts[rows]
        found = share((counts * bootstrap.positive) @ members.T, counts @ members.T)
        shares[rows] = np.nan_to_num(found, nan=bootstrap.cohort_prevalence)[:, members.argmax(0)]
    return shares


def _within(performance: Performance, members: Flags, n_jobs: int) -> Within:
    ranked = _rank_within(performance.bootstrap, performance.outputs.logits[:-1], members, n_jobs)
    corrected = performance.corrected_sureness
    return Within(
        UNKNOWN if ranked is None else Interval.of(ranked.wilcoxon),
        Interval.of(performance.lesions.sureness[members]),
        median(performance.lesions.rank_sureness[members]),
        known_mean(performance.point.correct[members]),
        UNKNOWN if corrected is None else Interval.of(corrected[members]),
    )


def _rank_within(
    bootstrap: Bootstrap, scores: Floats, members: Flags, n_jobs: int
) -> HeldOutRanks | None:
    """The models are the pooled ones: only their test sets are narrowed."""
    positive = bootstrap.positive[members]
    if np.bincount(positive, minlength=2).min() < FEWEST_IN_CLASS:
        return None
    scores, tested = (values.compress(members, axis=1) for values in (scores, bootstrap.tested))
    return rank_test_sets(scores, tested, positive, n_jobs)
