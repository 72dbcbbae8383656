"""A lesion's two curves over time: its characteristic enhancement, and the voxels' variance."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sureness.clustering import MAX_ITERATIONS, fuzzy_c_means
from sureness.features.values import NOT_FINITE, Undefined
from sureness.progress import say
from sureness.settings.features import CurveRule

VOXELS_PER_CLASS = 80
"""As the papers' workstation has it."""
DARKEST_BASELINE = 0.75
"""Of the enhancing tissue's median. Darker voxels are partly fat, and their ratios too high."""
POOLED_CLASSES = 96
POOLED_ITERATIONS = 5
"""With these two fixed, time is linear in the voxels. After five iterations the classes have
formed. Later ones trade voxels among them, in a way that hangs on single voxels."""
NEAR_TIE = 0.04
"""A class whose first enhancement is this share below the highest has 1/e of the weight."""
MINUTES_OF_WORK = 250_000


class Curves(NamedTuple):
    enhancement: NDArray[np.float64]
    variance: NDArray[np.float64]
    """NaN if there is only one voxel."""
    class_size: float
    """Voxels that gave the enhancement curve, each counted by its class's weight."""
    converged: bool
    dark_share: float
    """Of the voxels, left out for their baseline."""


def find_curves(signal: NDArray[np.float32], rule: CurveRule, n_jobs: int) -> Curves | Undefined:
    """From the lesion's (frame, voxel) signal, after Chen et al. (2004, 2006)."""
    if not np.isfinite(signal).all():
        return NOT_FINITE
    baseline = _tissue_baseline(signal)
    if baseline <= 0:
        return Undefined("the lesion's pre-contrast signal is not positive")
    # The slack keeps a whole-number signal at the limit from hanging on the last digit of a gain.
    bright = signal[0] >= (DARKEST_BASELINE - 1e-6) * baseline
    voxels = _ranked(signal[:, bright].astype(float) / baseline).T

    pooled = rule == "pooled"
    n_classes = min(len(voxels), max(2, len(voxels) // VOXELS_PER_CLASS))
    if pooled:
        n_classes = min(n_classes, POOLED_CLASSES)
    elif len(voxels) > MINUTES_OF_WORK:
        say(f"Clustering the curves of {len(voxels):,} voxels. This takes minutes.")
    bounds = np.arange(n_classes + 1) * len(voxels) // n_classes
    start = np.add.reduceat(voxels, bounds[:-1]) / np.diff(bounds)[:, None]
    iterations = POOLED_ITERATIONS if pooled else MAX_ITERATIONS
    clusters = fuzzy_c_means(voxels, start, iterations=iterations, n_jobs=n_jobs)

    sizes = np.bincount(clusters.nearest(voxels), minlength=n_classes)
    prototypes, sizes = clusters.prototypes[sizes > 0], sizes[sizes > 0]
    first = _enhancement(prototypes)[:, 1]
    if pooled:
        weights = sizes * np.exp((first - first.max()) / (NEAR_TIE * abs(first.max()) or 1))
    else:
        weights = sizes * (np.arange(len(first)) == first.argmax())
    return Curves(
        enhancement=_enhancement(np.average(prototypes, 0, weights)[None])[0],
        variance=_sample_variance(_enhancement(voxels)),
        class_size=float(weights.sum()),
        converged=pooled or clusters.converged,
        dark_share=1 - float(bright.mean()),
    )


def _tissue_baseline(signal: NDArray[np.float32]) -> float:
    """Of the voxels that gain most, since a lesion's centre may be bright blood or dark fluid."""
    gain = signal[1:].mean(axis=0, dtype=float) - signal[0]
    top = np.quantile(gain, 0.99)
    return float(np.median(signal[0, gain >= min(top / 2, top)]))


def _ranked(signal: NDArray[np.float64]) -> NDArray[np.float64]:
    """Voxels by first enhancement, and ties by a mixture of their signals.

    A clustering can magnify rounding, so the order of storage must leave no trace.
    """
    mixture = sum(frame * np.sqrt(n + np.pi) for n, frame in enumerate(signal))
    return signal.take(np.argsort(signal[1] / signal[0] + 1e-5 * mixture / len(signal)), axis=1)


def _enhancement(signal: NDArray[np.float64]) -> NDArray[np.float64]:
    return signal / signal[:, :1] - 1


def _sample_variance(rows: NDArray[np.float64]) -> NDArray[np.float64]:
    if len(rows) == 1:
        return np.full(rows.shape[1], np.nan)
    return np.var(rows - rows[0], axis=0, ddof=1)  # Shifted, so that equal rows give exactly 0.
