"""Holm's step-down correction (Scand J Stat 1979;6:65). A NaN is no test, and is not counted."""

from collections.abc import Iterable

import numpy as np

from sureness.jit import Floats

ALPHA = 0.05


def holm_divisors(p: Floats) -> Floats:
    """What each test's level is divided by: the family's size for the smallest p, down to 1."""
    ranks = np.argsort(np.argsort(p, kind="stable"))
    return np.where(np.isnan(p), np.nan, np.count_nonzero(~np.isnan(p)) - ranks)


def holm_adjust(p: Floats) -> Floats:
    """The smallest family-wise level at which each test rejects."""
    order = np.argsort(p, kind="stable")
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate((p * holm_divisors(p))[order])
    return np.minimum(adjusted, 1)


def holm_margins(needed: Iterable[Floats], n_tests: int) -> Floats:
    """The margin beyond which each of a family of equivalence tests rejects.

    `needed` gives that margin for each test alone, at each of Holm's levels from the strictest.
    """
    waiting, margins, reached = np.arange(n_tests), np.empty(n_tests), 0.0
    for at_this_level in needed:
        easiest = waiting[at_this_level[waiting].argmin()]
        margins[easiest] = reached = max(reached, at_this_level[easiest])
        waiting = waiting[waiting != easiest]
    return margins
