"""Bootstrap resamples, held as counts, and the folds inside each."""

from dataclasses import dataclass, replace
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sureness import limits
from sureness.errors import InputError
from sureness.jit import Counts, Flags, Floats, Indices, kernel

N_FOLDS = 5
FEWEST_IN_CLASS = 5
"""With fewer, training sets often hold one case of a class, which no fold could leave out."""
BLOCK = 2**22
"""Random numbers held at one time."""


@dataclass(frozen=True, eq=False)
class Resamples:
    """Training sets, a row each: every resample, and then all the lesions."""

    weights: Counts
    """(model, lesion): times drawn."""
    folds: Counts
    """(model, lesion): the fold of each lesion drawn. A patient's lesions share one."""
    units: Indices
    """What is drawn: the number of each lesion's patient, or its own."""
    seeds: NDArray[np.uint32]
    """(model,): for estimators that use random numbers."""
    redrawn: int
    """Draws that were replaced because they lacked a class to test on or to train on."""

    @property
    def counts(self) -> Counts:
        """(resample, lesion): times drawn. Lesions with 0 are the resample's test set."""
        return self.weights[:-1]

    def without_copies(self) -> "Resamples":
        return replace(self, weights=np.minimum(self.weights, 1))

    def part(self, rows: slice) -> "Resamples":
        weights, folds, seeds = self.weights[rows], self.folds[rows], self.seeds[rows]
        return replace(self, weights=weights, folds=folds, seeds=seeds)


def draw_counts(strata: ArrayLike, n_resamples: int, rng: np.random.Generator) -> Counts:
    """(resample, unit): times drawn, when each stratum is drawn to its own size."""
    labels = np.asarray(strata)
    counts = np.zeros((n_resamples, len(labels)), np.uint8)
    for stratum in np.unique(labels):
        members = np.flatnonzero(labels == stratum)
        step = max(1, BLOCK // len(members))
        for start in range(0, n_resamples, step):
            block = counts[start : start + step]
            picks = rng.integers(len(members), size=(len(block), len(members)), dtype=np.uint32)
            _tally(picks, members, block)
    return counts


def draw_resamples(
    positive: Flags,
    groups: ArrayLike | None,
    n_resamples: int,
    rng: np.random.Generator | int | None,
) -> Resamples:
    """Draw lesions within each class, or patients by whether they have a positive lesion."""
    units, has_class = check_resampling(positive, groups, n_resamples)
    rng = np.random.default_rng(rng)
    counts = draw_counts(has_class[1], n_resamples, rng)
    pending = np.flatnonzero(~_usable(counts, has_class))
    redrawn = 0
    while pending.size:
        redrawn += pending.size
        counts[pending] = draw_counts(has_class[1], pending.size, rng)
        pending = pending[~_usable(counts[pending], has_class)]

    weights = np.vstack([counts, np.ones_like(counts[:1])])
    folds = draw_folds(weights, has_class, rng)
    seeds = rng.integers(2**31, size=len(weights), dtype=np.uint32)
    return Resamples(weights.take(units, axis=1), folds.take(units, axis=1), units, seeds, redrawn)


def check_resampling(
    positive: Flags, groups: ArrayLike | None, n_resamples: int
) -> tuple[Indices, Flags]:
    """Refuse what cannot be drawn. Returns each lesion's unit, and (class, unit): who has which."""
    if not isinstance(n_resamples, Integral) or n_resamples < 1:
        raise InputError(
            f"The number of resamples is {n_resamples!r}. It must be a whole number, 1 or more."
        )
    limits.RESAMPLES.check(n_resamples, "This analysis")
    limits.OUTPUTS.check(n_resamples * len(positive), "This analysis")
    units = number_units(groups, len(positive))
    has_class = classes_of_units(positive, units)
    noun = "lesions" if groups is None else "patients"
    for name, count in zip(("negative", "positive"), has_class.sum(axis=1), strict=True):
        if count < FEWEST_IN_CLASS:
            raise InputError(
                f"The {name} class has {count} {noun}. Resampling needs at least "
                f"{FEWEST_IN_CLASS} in each class, to train, calibrate and test on."
            )
    return units, has_class


def classes_of_units(positive: Flags, units: Indices) -> Flags:
    """(2, unit): whether each has a negative lesion, and a positive one."""
    return np.array([np.bincount(units, positive == side) > 0 for side in (False, True)])


def number_units(groups: ArrayLike | None, n_lesions: int) -> Indices:
    """Number patients in order of appearance, so that their names cannot change a result."""
    if groups is None:
        return np.arange(n_lesions)
    _, first, inverse = np.unique(groups, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]


def draw_folds(weights: Counts, has_class: Flags, rng: np.random.Generator) -> Counts:
    """(model, unit): shuffle the units drawn, and deal them into folds class by class.

    `has_class` is (2, unit): whether each unit has a negative lesion, and a positive one.
    """
    # Units with both classes go between the others, so that each class is dealt without a break.
    kinds = has_class[1].astype(np.intp) - has_class[0]
    order = np.argsort(kinds, kind="stable")
    first_of_kind = np.searchsorted(kinds[order], kinds[order])
    folds = np.zeros_like(weights)
    step = max(1, BLOCK // len(order))
    for start in range(0, len(weights), step):
        block = weights[start : start + step]
        _deal(block, order, first_of_kind, rng.random(block.shape), folds[start : start + step])
    return folds


def _usable(counts: Counts, has_class: Flags) -> Flags:
    """Whether each class is in the test set, and in the training set whichever fold is left out."""
    drawn = np.array([np.count_nonzero(counts[:, members], axis=1) for members in has_class])
    return np.all((drawn >= 2) & (drawn < has_class.sum(axis=1, keepdims=True)), axis=0)


@kernel
def _tally(picks: NDArray[np.uint32], members: Indices, counts: Counts) -> None:
    for row in range(len(picks)):
        for pick in picks[row]:
            counts[row, members[pick]] += 1


@kernel
def _deal(
    weights: Counts, order: Indices, first_of_kind: Indices, uniforms: Floats, folds: Counts
) -> None:
    deck = np.empty_like(order)
    for row in range(len(weights)):
        for place in range(len(order)):  # Fisher and Yates' shuffle, within each kind
            first = first_of_kind[place]
            other = first + int(uniforms[row, place] * (place - first + 1))
            deck[place] = deck[other]
            deck[other] = order[place]
        dealt = 0
        for unit in deck:
            folds[row, unit] = dealt % N_FOLDS
            dealt += weights[row, unit] > 0
