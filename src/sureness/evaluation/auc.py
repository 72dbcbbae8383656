"""The 0.632+ bootstrap AUC on proper binormal fits (Sahiner, Chan and Hadjiiski, 2008)."""

from dataclasses import dataclass

import numpy as np

from sureness.evaluation.intervals import Flags, Floats
from sureness.stats.binormal import BinormalFit, BinormalFits, fit_binormal_rows
from sureness.stats.percentiles import LEVELS

BOOTSTRAP_TEST_SHARES = (0.25, 0.45)
"""A bootstrap leaves out about 0.368 of the lesions, on which the weights of 0.632+ rest."""


@dataclass(frozen=True, eq=False)
class Auc:
    """Arrays have one value a resample."""

    apparent: float
    """Of the model trained and scored on all lesions."""
    test: Floats
    corrected: Floats
    """0.632+. NaN without a full-data model, or for resamples that are not a bootstrap's."""
    degenerate: int
    """Test sets whose scores define no curve."""
    fits: BinormalFits

    def curves(self) -> list[BinormalFit]:
        """The test fits of the resamples at the median, 2.5th and 97.5th percentile."""
        order = np.lexsort((self.test, self.corrected))
        return [self.fits[int(order[round(level * (len(order) - 1))])] for level in LEVELS]


def measure_auc(logits: Floats, tested: Flags, positive: Flags, n_jobs: int) -> Auc:
    """`logits` has a row for each resample, and then the full-data model's."""
    has_full_model = not np.isnan(logits[-1]).any()
    included = np.vstack([tested, np.ones_like(positive)]) if has_full_model else tested
    fits = fit_binormal_rows(positive, logits[: len(included)], included, n_jobs)
    apparent = float(fits.auc[-1]) if has_full_model else np.nan
    test = fits.auc[: len(tested)]
    least, most = BOOTSTRAP_TEST_SHARES
    applies = has_full_model and least <= np.count_nonzero(tested) / tested.size <= most
    corrected = auc_632_plus(apparent, test) if applies else np.full(len(test), np.nan)
    return Auc(apparent, test, corrected, int(fits.degenerate[: len(tested)].sum()), fits)


def auc_632_plus(apparent: float, test: Floats) -> Floats:
    """Weigh each test AUC against the apparent one, the more as the model overfits."""
    overfit = (test > 0.5) & (test < apparent)
    rate = np.divide(apparent - test, apparent - 0.5, out=1.0 * (test <= 0.5), where=overfit)
    weight = 0.632 / (1 - 0.368 * rate)
    return (1 - weight) * apparent + weight * np.maximum(test, 0.5)
