"""Signs that a column gives the label away, by its values or by their absence."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

LEAK_AUC = 0.99
LEAK_CLASS_SIZE = 20
MISSING_ALPHA = 0.01
"""The chance, over all columns together, of stopping a table whose gaps fall at random."""
MISSING_GAP = 0.1
"""The least difference between the classes' shares of missing values that matters."""


class Suspect(NamedTuple):
    column: str
    evidence: str


def leaking_columns(features: pd.DataFrame, positive: NDArray[np.bool_]) -> list[Suspect]:
    """Columns that alone separate the classes almost perfectly, in either direction."""
    suspects = []
    for name, values in zip(features.columns, features.to_numpy().T, strict=True):
        known = ~np.isnan(values)
        negatives, positives = (np.sort(values[known & side]) for side in (~positive, positive))
        if min(len(negatives), len(positives)) < LEAK_CLASS_SIZE:
            continue
        pairs = 2 * len(negatives) * len(positives)
        wins = sum(negatives.searchsorted(positives, side).sum() for side in ("left", "right"))
        if (auc := max(wins, pairs - wins) / pairs) >= LEAK_AUC:
            suspects.append(Suspect(name, f"alone has an AUC of {auc:.3f}"))
    return suspects


def telling_gaps(
    features: pd.DataFrame,
    positive: NDArray[np.bool_],
    groups: NDArray[np.str_] | None,
    class_names: tuple[str, str],
) -> list[Suspect]:
    """Columns missing more often in one class, by Fisher's test with Bonferroni's correction.

    Columns with the same gaps are one test. A patient's lesions of one class count once.
    """
    missing = features.isna()
    missing = missing.loc[:, missing.any()]
    if missing.empty:
        return []
    if groups is not None:
        missing = missing.groupby([groups, positive]).mean() >= 0.5
        positive = missing.index.get_level_values(1).to_numpy(bool)
    gaps = missing.to_numpy()
    n_tests = len({column.tobytes() for column in gaps.T})
    sizes = int((~positive).sum()), int(positive.sum())
    counts = np.column_stack([gaps[~positive].sum(axis=0), gaps[positive].sum(axis=0)]).tolist()
    return [
        Suspect(
            name,
            f"is missing in {in_negative} of {sizes[0]} {class_names[0]!r} and "
            f"{in_positive} of {sizes[1]} {class_names[1]!r}",
        )
        for name, (in_negative, in_positive) in zip(missing.columns, counts, strict=True)
        if abs(in_negative / sizes[0] - in_positive / sizes[1]) >= MISSING_GAP
        and fisher_p(in_negative, in_positive, *sizes) * n_tests < MISSING_ALPHA
    ]


def fisher_p(first: int, second: int, n_first: int, n_second: int) -> float:
    """Twice the tail of Fisher's exact test of first / n_first against second / n_second."""
    total = first + second
    if first * n_second < second * n_first:
        first, n_first, n_second = second, n_second, n_first
    everything = _log_choose(n_first + n_second, total)
    tail = sum(
        math.exp(_log_choose(n_first, k) + _log_choose(n_second, total - k) - everything)
        for k in range(first, min(total, n_first) + 1)
    )
    return min(1.0, 2 * tail)


def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
