"""The proper binormal ROC curve (Metz and Pan, J Math Psychol 1999;43:1), by maximum likelihood."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr, ndtri, owens_t

from sureness.errors import InputError
from sureness.jit import Flags, Floats, kernel
from sureness.parallel import spread
from sureness.stats.binormal.search import search


class Pattern(IntEnum):
    """How the scores of the two classes interleave. Only an ordinary pattern defines a curve."""

    ORDINARY = 0
    SEPARATED = 1
    INVERTED = 2
    ALL_TIED = 3
    ONE_POINT = 4


_ROWS_AT_ONCE = 64
_REASONS = {
    Pattern.SEPARATED: "no negative scores above a positive",
    Pattern.INVERTED: "no positive scores above a negative",
    Pattern.ALL_TIED: "all scores are tied",
    Pattern.ONE_POINT: "the scores give a single operating point",
}


@dataclass(frozen=True)
class BinormalFit:
    """A fitted curve. Its area is never under 0.5, so judge "better than chance" by `wilcoxon`."""

    auc: float
    d_a: float
    """The separation of the classes: 0 or more, and infinite for a perfect curve."""
    c: float
    """The curve's asymmetry, in (-1, 1): negative when the positives are the more spread out."""
    wilcoxon: float
    """The empirical area, with a tie counted as half."""
    degenerate: str | None
    """Why the scores define no curve, so that the area is set by rule; None for an ordinary fit."""

    def curve(self, fpf: ArrayLike) -> Floats:
        """The true-positive fraction at each false-positive fraction."""
        fpf = np.asarray(fpf, np.float64)
        if not np.all((fpf >= 0) & (fpf <= 1)):
            raise InputError("A false-positive fraction is missing or outside 0 to 1.")
        if np.isinf(self.d_a):
            return np.ones_like(fpf)
        inside = (fpf > 0) & (fpf < 1)
        return np.where(inside, _true_positives(self.d_a, self.c, np.where(inside, fpf, 0.5)), fpf)


@dataclass(frozen=True, eq=False)
class BinormalFits:
    """One fit for each row of scores."""

    d_a: Floats
    c: Floats
    wilcoxon: Floats
    pattern: NDArray[np.int64]

    @cached_property
    def auc(self) -> Floats:
        return _area(self.d_a, self.c)

    @property
    def degenerate(self) -> Flags:
        return self.pattern != Pattern.ORDINARY

    def __len__(self) -> int:
        return len(self.pattern)

    def __getitem__(self, row: int) -> BinormalFit:
        d_a, c, reason = self.d_a[row], self.c[row], _REASONS.get(self.pattern[row])
        return BinormalFit(
            float(_area(d_a, c)), float(d_a), float(c), float(self.wilcoxon[row]), reason
        )


def fit_proper_binormal(y: ArrayLike, scores: ArrayLike) -> BinormalFit:
    """Fit the proper binormal ROC curve to continuous scores or to ratings.

    Parameters
    ----------
    y
        1 or True for a positive case, and 0 or False for a negative one.
    scores
        Higher means more likely positive. Only their order counts, and they may be infinite.

    Returns
    -------
    BinormalFit
        With `auc`, `d_a`, `c`, `wilcoxon`, `degenerate` and `curve(fpf)`.

    Examples
    --------
    >>> fit = sureness.fit_proper_binormal([0, 0, 0, 0, 1, 1, 1, 1], [1, 2, 3, 5, 3, 4, 6, 7])
    >>> fit.wilcoxon, round(fit.auc, 1)
    (0.84375, 0.8)
    """
    labels, values = _numbers(y, "y"), _numbers(scores, "scores")
    if len(labels) != len(values):
        raise InputError(
            f"There are {len(labels)} labels and {len(values)} scores. Give one of each a case."
        )
    positive = labels == 1
    other = labels[~positive & (labels != 0)]
    if other.size:
        raise InputError(
            f"y holds {other[0]:g}. Give 1 or True for positive cases, and 0 or False for the rest."
        )
    return _as_fits(_fit_rows(positive, values[None], np.ones((1, len(values)), bool)))[0]


def fit_binormal_rows(
    positive: ArrayLike, scores: ArrayLike, included: ArrayLike, n_jobs: int = 1
) -> BinormalFits:
    """Fit each row of `scores` (row, case) on the cases that are `included` in that row."""
    labels, chosen = np.asarray(positive, bool), np.asarray(included, bool)
    values = np.asarray(scores)
    blocks = [slice(at, at + _ROWS_AT_ONCE) for at in range(0, len(values), _ROWS_AT_ONCE)]
    parts = spread(
        lambda rows: _fit_rows(labels, values[rows], chosen[rows]), blocks, n_jobs=n_jobs
    )
    return _as_fits(np.concatenate([np.empty((0, 4)), *parts]))


def _numbers(values: ArrayLike, name: str) -> Floats:
    try:
        numbers = np.asarray(values, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold a number or a truth value a case: {error}.") from None
    if numbers.ndim != 1:
        raise InputError(f"{name} has the shape {numbers.shape}. Give one value a case.")
    return numbers


def _fit_rows(positive: Flags, scores: Floats, included: Flags) -> Floats:
    if (np.isnan(scores) & included).any():
        raise InputError("Some scores are missing (NaN). Leave those cases out, or score them.")
    classes = []
    for name, members in (("negative", ~positive), ("positive", positive)):
        chosen = included.compress(members, axis=1)
        sizes = chosen.sum(axis=1, dtype=np.int64)
        if not sizes.all():
            raise InputError(f"No case is {name}. An ROC curve needs cases of both classes.")
        # Cases left out sort to the end, beyond the class's size.
        values = np.where(chosen, scores.compress(members, axis=1), np.inf)
        values = np.ascontiguousarray(values, np.float64)
        values.sort(axis=1)
        classes += [values, sizes]
    return fit_sorted(*classes)


def _as_fits(rows: Floats) -> BinormalFits:
    h, c, wilcoxon, pattern = rows.T
    d_a = 2 * h / np.sqrt(1 + c * c)
    one_point = pattern == Pattern.ONE_POINT
    d_a[one_point] = np.sqrt(2) * ndtri(np.maximum(wilcoxon[one_point], 0.5))
    return BinormalFits(d_a, c, wilcoxon, pattern.astype(np.int64))


def _area(d_a: Floats, c: Floats) -> Floats:
    """At c = 0 the second argument is infinite, which gives Phi(d_a / sqrt 2)."""
    with np.errstate(divide="ignore"):
        return 1 - 2 * owens_t(d_a / np.sqrt(2), (1 - c * c) / (2 * np.abs(c)))


def _true_positives(d_a: float, c: float, fpf: Floats) -> Floats:
    """Find each cut-off by bisection, as the negatives' normal deviate z = -(1 - c) v - h."""
    h = d_a * np.sqrt(1 + c * c) / 2
    side = 1.0 if c > 0 else -1.0
    fold = h / c if c else -np.inf

    def share(z: Floats, shift: float) -> Floats:
        return ndtr(z) - side * ndtr(-side * (z + fold - shift))

    low, high = np.full_like(fpf, -40), np.full_like(fpf, 40)
    for _ in range(64):
        middle = (low + high) / 2
        over = share(middle, -h) > fpf
        low, high = np.where(over, low, middle), np.where(over, middle, high)
    return share((high + h) * (1 + c) / (1 - c) + h, h).clip(fpf, 1)


@kernel
def count_runs(negatives: Floats, positives: Floats) -> tuple[Floats, float]:
    """The (class, run) counts of two sorted samples, and their Wilcoxon area.

    Neighbouring scores of one class form one run, which leaves the maximum where it is.
    """
    n, m = len(negatives), len(positives)
    runs = np.empty((2 * min(n, m) + 1, 2))
    i = j = size = 0
    wins = 0.0
    while i < n or j < m:
        first_i, first_j = i, j
        while i < n and (j == m or negatives[i] < positives[j]):
            i += 1
        if i == first_i:
            while j < m and (i == n or positives[j] < negatives[i]):
                j += 1
        if i == first_i and j == first_j:
            tie = negatives[i]
            while i < n and negatives[i] == tie:
                i += 1
            while j < m and positives[j] == tie:
                j += 1
        runs[size, 0], runs[size, 1] = i - first_i, j - first_j
        wins += (j - first_j) * (first_i + i) / 2
        size += 1
    counts = np.empty((2, size))
    for k in range(size):
        counts[0, k], counts[1, k] = runs[k, 0], runs[k, 1]
    return counts, wins / (n * m)


@kernel
def fit_sorted(
    negatives: Floats,
    n_negative: NDArray[np.int64],
    positives: Floats,
    n_positive: NDArray[np.int64],
) -> Floats:
    """(h, c, Wilcoxon area, pattern) of each row, whose first so many scores are used."""
    fits = np.empty((len(negatives), 4))
    for row in range(len(fits)):
        low, high = negatives[row, : n_negative[row]], positives[row, : n_positive[row]]
        counts, wilcoxon = count_runs(low, high)
        h = c = 0.0
        if counts.shape[1] == 1:
            pattern = Pattern.ALL_TIED
        elif counts.shape[1] == 2 and 0 < wilcoxon < 1:
            pattern = Pattern.ONE_POINT
        elif low[-1] <= high[0]:
            pattern, h = Pattern.SEPARATED, np.inf
        elif high[-1] <= low[0]:
            pattern = Pattern.INVERTED
        else:
            pattern = Pattern.ORDINARY
            _, h, c = search(counts, wilcoxon)
        fits[row, 0], fits[row, 1], fits[row, 2], fits[row, 3] = h, c, wilcoxon, pattern.value
    return fits
