"""Texture (T1-T14): Haralick's features of one co-occurrence matrix over 13 directions."""

import math
from itertools import product

import numpy as np
from numpy.typing import NDArray

from sureness.features.cubes import resample_to_cubes
from sureness.features.values import NOT_FINITE, Measures, Undefined, undefined
from sureness.image import Box
from sureness.jit import kernel
from sureness.settings.features import FeatureSettings

DIRECTIONS = np.array([step for step in product((-1, 0, 1), repeat=3) if step > (0, 0, 0)])


def measure_texture(
    image: NDArray[np.float32],
    mask: NDArray[np.bool_],
    box: Box,
    spacing_mm: NDArray[np.float64],
    settings: FeatureSettings,
) -> Measures:
    """`box` is the mask's bounding box. Resampling reads the image one voxel beyond it."""
    counts = count_pairs(image[box], mask[box], settings)
    # Interpolation would invent texture for a uniform lesion, and pairs for lone voxels.
    if not settings.native_grid and counts is not None and np.count_nonzero(counts) > 1:
        with np.errstate(invalid="ignore"):
            counts = count_pairs(*resample_to_cubes(image, mask, box, spacing_mm), settings)
    if counts is None:
        return undefined("T", NOT_FINITE)
    if not counts.any():
        return undefined("T", Undefined("no two voxels of the lesion touch"))
    return describe_matrix(counts / counts.sum())


def count_pairs(
    image: NDArray[np.floating], mask: NDArray[np.bool_], settings: FeatureSettings
) -> NDArray[np.int64] | None:
    """Neighbours inside the mask by their two grey levels, in both orders.

    None if a voxel has no finite signal.
    """
    values = image[mask].astype(float, copy=False)
    if not np.isfinite(values).all():
        return None
    # Level 0 is everything outside the lesion. A rim of it lets every step stay in the array.
    padded = np.zeros([size + 2 for size in mask.shape], bool)
    padded[1:-1, 1:-1, 1:-1] = mask
    places = np.flatnonzero(padded)
    levels = np.zeros(padded.size, np.uint16)
    if values.size:
        levels[places] = quantise(values, settings)
    counts = np.zeros((settings.grey_levels + 1,) * 2, np.int64)
    _count(levels, places, DIRECTIONS @ padded.strides, counts)
    return (counts + counts.T)[1:, 1:]


def quantise(values: NDArray[np.float64], settings: FeatureSettings) -> NDArray[np.integer]:
    """Grey levels, counted from 1."""
    n = settings.grey_levels
    if settings.quantisation == "equal-count":
        # The same as ceil(n F(x)), where F(x) is the share of values at or below x.
        edges = np.sort(values)[np.arange(n) * len(values) // n]
        return np.searchsorted(edges, values, side="right")
    low, high = values.min(), values.max()
    return np.minimum((n * (values - low) / (high - low or 1)).astype(np.int32) + 1, n)


@kernel
def _count(
    levels: NDArray[np.uint16],
    places: NDArray[np.intp],
    steps: NDArray[np.intp],
    counts: NDArray[np.int64],
) -> None:
    for place in places:
        row = counts[levels[place]]
        for direction in range(13):
            # Unsigned, to spare the check for an index counted from the end.
            row[levels[np.uint64(place + steps[direction])]] += 1


def describe_matrix(p: NDArray[np.float64]) -> Measures:
    """The features of a symmetric matrix that sums to 1."""
    index = np.arange(len(p))
    marginal = p.sum(axis=0)
    differences = np.bincount(abs(index[:, None] - index).ravel(), p.ravel()).astype(float)
    sums = np.bincount((index[:, None] + index).ravel(), p.ravel()).astype(float)
    deviations = index - marginal @ index
    variance = _variance(marginal)
    entropy, marginal_entropy = _entropy(p), _entropy(marginal)
    information = max(0.0, 2 * marginal_entropy - entropy)
    measures: Measures = {
        "T1": float(differences @ index**2),
        "T3": _entropy(differences),
        "T4": _variance(differences),
        "T5": (p**2).sum(),
        "T6": entropy,
        "T7": float(differences @ (1 / (1 + index))),
        "T9": math.sqrt(-math.expm1(-2 * information)),
        "T11": 2 * (marginal @ index + 1),
        "T12": _entropy(sums),
        "T13": _variance(sums),
        "T14": variance,
    }
    used = np.flatnonzero(marginal)
    if len(used) == 1:
        why = Undefined("the lesion has one grey level")
        return measures | {"T2": why, "T8": why, "T10": why}
    root = np.sqrt(marginal[used])
    eigenvalues = np.linalg.eigvalsh(p[used][:, used] / root / root[:, None])
    return measures | {
        "T2": deviations @ p @ deviations / variance,
        "T8": -information / marginal_entropy,
        "T10": np.sort(abs(eigenvalues))[-2],
    }


def _entropy(p: NDArray[np.float64]) -> float:
    positive = p[p > 0]
    return abs(float(positive @ np.log(positive)))


def _variance(p: NDArray[np.float64]) -> float:
    """Of a variable that takes consecutive whole values with these probabilities."""
    values = np.arange(len(p))
    return float(p @ (values - p @ values) ** 2)
