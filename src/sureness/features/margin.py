"""Margin (M1-M3): gradients of enhancement in a shell, after Gilhuijs, Giger and Bick (1998)."""

import numpy as np
from numpy.typing import NDArray

from sureness.features.cubes import voxel_proportions
from sureness.features.values import NOT_FINITE, Measure, Measures, Undefined, undefined

REACH = 2
"""Voxels needed beyond the lesion: one for the shell, and one for its central differences."""
BINS = 10


def measure_margin(
    frames: NDArray[np.float32], mask: NDArray[np.bool_], spacing_mm: NDArray[np.float64]
) -> Measures:
    """`frames` is the baseline and then each post-contrast image, on the mask's grid."""
    if np.count_nonzero(mask[(slice(REACH, -REACH),) * 3]) < np.count_nonzero(mask):
        why = Undefined(f"the image ends less than {REACH} voxels beyond the lesion")
        return undefined("M", why)
    shell = _dilate(mask & _dilate(~mask))
    places = np.flatnonzero(shell)
    steps = np.array([[mask.shape[1] * mask.shape[2]], [mask.shape[2]], [1]])
    signal = frames.reshape(len(frames), -1)
    with np.errstate(invalid="ignore"):
        differences = signal.take(places + steps, 1).astype(float) - signal.take(places - steps, 1)
        differences = differences[1:] - differences[0]  # (post-contrast frame, axis, voxel)
        brightness = signal[1:].take(places, 1).mean(axis=1, dtype=float)
    if not (np.isfinite(differences).all() and np.isfinite(brightness).all()):
        return undefined("M", NOT_FINITE)
    offsets = np.array(np.nonzero(shell)) - np.mean(np.nonzero(mask), axis=1, keepdims=True)
    # Simple fractions keep the last digit of the spacing from moving a voxel to another bin.
    sides = np.array(voxel_proportions(spacing_mm), float)[:, None]
    return _sharpness(differences / (2 * spacing_mm[:, None]), brightness) | {
        "M3": _radial_variance(differences / sides, offsets * sides)
    }


def _dilate(mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """With the six neighbours that share a face."""
    grown = mask.copy()
    for axis in range(3):
        source, target = mask.swapaxes(0, axis), grown.swapaxes(0, axis)
        target[1:] |= source[:-1]
        target[:-1] |= source[1:]
    return grown


def _sharpness(gradients: NDArray[np.float64], brightness: NDArray[np.float64]) -> Measures:
    if brightness.min() <= 0:
        why = Undefined("the mean signal at the margin is not positive")
        return {"M1": why, "M2": why}
    relative = np.linalg.norm(gradients, axis=1) / brightness[:, None]
    sharpest = relative[np.argmax(relative.mean(axis=1))]
    return {"M1": sharpest.mean(), "M2": sharpest.var()}


def _radial_variance(gradients: NDArray[np.float64], offsets: NDArray[np.float64]) -> Measure:
    distances = np.linalg.norm(offsets, axis=0)
    variances = []
    for gradient in gradients:
        lengths = np.linalg.norm(gradient, axis=0) * distances
        directed = lengths > 0
        if directed.any():
            cosines = abs((gradient * offsets).sum(axis=0))[directed] / lengths[directed]
            # A cosine of exactly 3/5 goes to the upper bin, however it was rounded.
            bins = np.minimum(BINS * cosines + 1e-9, BINS - 1).astype(int)
            variances.append(float(np.var(np.bincount(bins, minlength=BINS) / len(bins))))
    return max(variances, default=Undefined("enhancement does not change across the margin"))
