"""A lesion's two curves over time: its characteristic enhancement, and the voxels' variance."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sureness.clustering import fuzzy_c_means
from sureness.features.values import NOT_FINITE, Undefined
from sureness.progress import console

VOXELS_PER_CLASS = 80
MINUTES_OF_WORK = 250_000
DARKEST_BASELINE = 0.1
"""As a share of the lesion's median. Below it, noise turns into large enhancement."""


class Curves(NamedTuple):
    enhancement: NDArray[np.float64]
    variance: NDArray[np.float64]
    """NaN if there is only one voxel."""
    class_size: int
    """Voxels in the class that gave the enhancement curve."""
    converged: bool
    n_dark: int
    """Voxels left out for their baseline."""


def find_curves(signal: NDArray[np.float32], n_jobs: int) -> Curves | Undefined:
    """From the lesion's (frame, voxel) signal, after Chen et al. (2004, 2006)."""
    if not np.isfinite(signal).all():
        return NOT_FINITE
    median = float(np.median(signal[0]))
    if median <= 0:
        return Undefined("the lesion's pre-contrast signal is not positive")
    voxels = _rank(signal[:, signal[0] >= DARKEST_BASELINE * median].astype(float)).T
    n_classes = min(len(voxels), max(2, len(voxels) // VOXELS_PER_CLASS))
    bounds = np.arange(n_classes + 1) * len(voxels) // n_classes
    start = np.add.reduceat(voxels, bounds[:-1]) / np.diff(bounds)[:, None]
    if len(voxels) > MINUTES_OF_WORK:
        console.print(f"Clustering the curves of {len(voxels):,} voxels. This takes minutes.")
    clusters = fuzzy_c_means(voxels, start, n_jobs=n_jobs)
    curves = _enhancement(clusters.prototypes)
    chosen = np.argmax(curves[:, 1])
    return Curves(
        enhancement=curves[chosen],
        variance=_sample_variance(_enhancement(voxels)),
        class_size=int(np.count_nonzero(clusters.nearest(voxels) == chosen)),
        converged=clusters.converged,
        n_dark=signal.shape[1] - len(voxels),
    )


def _rank(signal: NDArray[np.float64]) -> NDArray[np.float64]:
    """Voxels by first enhancement, and ties by their signal.

    An unconverged clustering magnifies rounding, so the order of storage must leave no trace.
    """
    return signal.take(np.lexsort((*signal[::-1], signal[1] / signal[0])), axis=1)


def _enhancement(signal: NDArray[np.float64]) -> NDArray[np.float64]:
    return signal / signal[:, :1] - 1


def _sample_variance(rows: NDArray[np.float64]) -> NDArray[np.float64]:
    if len(rows) == 1:
        return np.full(rows.shape[1], np.nan)
    return np.var(rows - rows[0], axis=0, ddof=1)  # Shifted, so that equal rows give exactly 0.
