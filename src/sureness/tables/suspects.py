"""Features that would spoil a result: those that give the label away, and wild values."""

import math
from collections.abc import Collection

import numpy as np
import pandas as pd

from sureness.catalogue import find_feature
from sureness.errors import InputError
from sureness.tables.cells import Flags, Texts
from sureness.tables.dataset import Dataset
from sureness.wilcoxon import wilcoxon_area
from sureness.wording import listed

LEAK_AUC = 0.99
LEAK_CLASS_SIZE = 20
LEAK_ORDERS = 1e9
"""Smaller classes count if they lie well apart, and can be ordered in this many ways: 17 and 17."""
ALPHA = 0.01
"""The chance, over all columns together, of a suspect in a table that is random."""
MISSING_GAP = 0.1
"""The least difference between the classes' shares of missing values that matters."""
WILD = 1e4
"""Times further from the median than the next value. Real radiomics tables reach 170."""
NINES = (999, 9_999, 99_999, 999_999)
NINES_WILD = 30
"""The same for these codes of a missing value, which a measurement seldom hits."""

Evidence = dict[str, str]
"""What speaks against each column."""


def check_features(dataset: Dataset, named: Collection[str], *, is_array: bool) -> list[str]:
    """Stop at a suspect feature. For one that the user has named, return a note."""
    leaks, unproven = _leaks(dataset.features, dataset.positive)
    notes = []
    if unproven:
        notes.append(f"Check that no feature is derived from the label: {_said(unproven)}.")
    for suspects, allowed, problem in (
        (leaks, leaks if is_array else named, "may be derived from the label"),
        (_telling_gaps(dataset), named, "gives the label away by being missing"),
        (_wild(dataset.features, dataset.ids), named, "has a value that would swamp the others"),
    ):
        if doubted := {name: why for name, why in suspects.items() if name not in allowed}:
            example = ",".join(list(doubted)[:3])
            raise InputError(
                f"A feature {problem}: {_said(doubted)}. Correct it, or leave it out with "
                f"--exclude {example!r}; or, if it is a true measurement, name it, as in "
                f"--features {'all,' + example!r} (exclude= and features= in Python)."
            )
        if suspects:
            notes.append(f"Kept as asked, though it {problem}: {_said(suspects)}.")
    return notes


def _said(suspects: Evidence) -> str:
    shown = "; ".join(f"{name!r} {why}" for name, why in list(suspects.items())[:3])
    return shown + (f"; likewise {listed(list(suspects)[3:], 20)}" if len(suspects) > 3 else "")


def _leaks(features: pd.DataFrame, positive: Flags) -> tuple[Evidence, Evidence]:
    """Columns that alone all but separate the classes; and those that do so in too few lesions."""
    leaks, unproven = {}, {}
    for name, values in zip(features.columns, features.to_numpy().T, strict=True):
        a, b = (values[side & ~np.isnan(values)] for side in (~positive, positive))
        if (
            not (fewer := min(len(a), len(b)))
            or (area := abs(wilcoxon_area(a, b) - 0.5) + 0.5) < LEAK_AUC
        ):
            continue
        orders = math.comb(len(a) + len(b), min(fewer, LEAK_CLASS_SIZE))
        gap = max(b.min() - a.max(), a.min() - b.max())
        # A strong measurement can part small classes, but leaves no wide gap between them.
        disguised = orders >= LEAK_ORDERS and gap > max(a.std(), b.std())
        is_ours = find_feature(name) is not None
        if fewer >= LEAK_CLASS_SIZE or (disguised and not is_ours):
            leaks[name] = f"alone has an AUC of {area:.3f}"
        elif 2 * features.shape[1] < ALPHA * orders and not is_ours:
            unproven[name] = f"alone has an AUC of {area:.3f}"
    return leaks, unproven


def _telling_gaps(dataset: Dataset) -> Evidence:
    """Columns missing more often in one class, by Fisher's test with Bonferroni's correction.

    Columns with the same gaps are one test. A patient's lesions of one class count once.
    """
    missing, positive = dataset.features.isna(), dataset.positive
    if not missing.to_numpy().any():
        return {}
    missing = missing.loc[:, missing.any()]
    if dataset.groups is not None:
        missing = missing.groupby([dataset.groups, positive]).mean() >= 0.5
        positive = missing.index.get_level_values(1).to_numpy(bool)
    gaps = missing.to_numpy()
    n_tests = len({column.tobytes() for column in gaps.T})
    n0, n1 = (~positive).sum(), positive.sum()
    k0, k1 = gaps[~positive].sum(axis=0), gaps[positive].sum(axis=0)
    telling = np.abs(k0 / n0 - k1 / n1) >= MISSING_GAP
    if telling.any():
        from scipy.stats import hypergeom  # slow to import, and seldom needed

        null = hypergeom(n0 + n1, k0 + k1, n0)
        telling &= 2 * np.minimum(null.cdf(k0), null.sf(k0 - 1)) * n_tests < ALPHA
    first, second = dataset.class_names
    return {
        name: f"is missing in {a} of {n0} {first!r} and {b} of {n1} {second!r}"
        for name, a, b in zip(missing.columns[telling], k0[telling], k1[telling], strict=True)
    }


def _wild(features: pd.DataFrame, ids: Texts) -> Evidence:
    """Columns with values far beyond all others, as software writes for a failed measurement."""
    found = {}
    for name, values in zip(features.columns, features.to_numpy().T, strict=True):
        # Beside rounding errors any value is wild, so it must be large in itself too.
        if not ((sizes := np.abs(values)) >= NINES[0]).any():
            continue
        distances = np.abs(values - np.nanmedian(values))
        outer = np.unique(distances[distances >= np.nanmedian(distances)])
        outer = outer[outer > 0]
        below = np.r_[np.inf, outer][np.searchsorted(outer, distances)]
        ratio = np.where(np.isin(sizes, NINES), NINES_WILD, np.where(sizes >= WILD, WILD, np.inf))
        if (wild := distances / ratio > below).any():
            row = wild.argmax()
            found[name] = f"is {values[row]:.3g} for {str(ids[row])!r}"
    return found
