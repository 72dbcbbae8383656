"""Whether scores beat chance, by shuffling the labels of whole patients."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sureness.jit import Flags, Floats, Indices
from sureness.stats.holm import ALPHA

SHUFFLES_WITHOUT_REFITTING = 999
SHARED_TRAINING = 2.0
"""How many times larger the variance of a held-out AUC is on noise than that of fixed scores.

Each pair of lesions counts twice: either one's label trains the models that score the other.
"""
ROUNDING = 1e-12


class ChanceTest(NamedTuple):
    p: float
    """One-sided: the share of shuffles, and the true labels, that do as well as the true labels."""
    permutations: int
    refitted: bool
    """Whether the classifier was trained again on each shuffle."""

    @classmethod
    def of(cls, observed: float, shuffled: Floats, *, refitted: bool) -> "ChanceTest":
        as_good = int(np.sum(shuffled >= observed - ROUNDING))
        return cls((1 + as_good) / (1 + len(shuffled)), len(shuffled), refitted)

    @property
    def passed(self) -> bool:
        return self.p <= ALPHA


def shuffle_labels(
    positive: Flags, units: Indices, n_shuffles: int, rng: np.random.Generator
) -> Iterator[Flags]:
    """Patients of one class trade labels. A patient with both classes shuffles their own."""
    shares = np.bincount(units, positive) / np.bincount(units).clip(1)
    pure = np.flatnonzero((shares % 1 == 0) & (np.bincount(units) > 0))
    mixed = np.flatnonzero(shares[units] % 1 != 0)
    mixed = mixed[np.argsort(units[mixed], kind="stable")]
    for _ in range(n_shuffles):
        labels = shares == 1
        labels[pure] = rng.permutation(labels[pure])
        labels = labels[units]
        labels[mixed] = positive[mixed[np.lexsort((rng.random(len(mixed)), units[mixed]))]]
        yield labels


def chance_of_ranks(ranks: Floats, positive: Flags, units: Indices, seed: int) -> ChanceTest:
    """The test for models that cannot be trained again, from (resample, lesion) test-set ranks.

    The statistic is the positives' mean rank minus the negatives'. Shuffling labels against fixed
    ranks misses that the labels also trained the models, so the shuffles' spread is widened.
    """
    times = np.count_nonzero(~np.isnan(ranks), axis=0)
    known = times > 0
    scores, positive = np.nansum(ranks, axis=0)[known] / times[known], positive[known]

    def separation(labels: Flags) -> float:
        return float(scores @ labels / labels.sum() - scores @ ~labels / (~labels).sum())

    rng = np.random.default_rng(seed)
    shuffles = shuffle_labels(positive, units[known], SHUFFLES_WITHOUT_REFITTING, rng)
    shuffled = np.array([separation(labels) for labels in shuffles])
    widened = shuffled.mean() + np.sqrt(SHARED_TRAINING) * (shuffled - shuffled.mean())
    return ChanceTest.of(separation(positive), widened, refitted=False)
