"""Small studies for the features' tests."""

import numpy as np
from scipy import ndimage

from sureness.features.extraction import extract_features
from sureness.image import Grid, Study

TIMES = np.array([0.0, 300, 390, 480, 570])


def make_study(signal, spacing=(1, 1, 1), times=TIMES, **fields):
    grid = Grid(signal.shape[1:], np.diag([*np.asarray(spacing, float), 1]))
    return Study(signal, grid, None if times is None else times[: len(signal)], **fields)


def rough_mask(shape, seed=0):
    """A lumpy ellipsoid, at least three voxels from every side."""
    rng = np.random.default_rng(seed)
    axes = np.meshgrid(*(np.linspace(-1, 1, size - 6) for size in shape), indexing="ij")
    lumps = ndimage.gaussian_filter(rng.normal(size=axes[0].shape), 1)
    return np.pad(np.linalg.norm(axes, axis=0) + lumps < 0.9, 3)


def enhancing_signal(mask, seed=0):
    """Whole numbers in a narrow range, as scanners give, so that there are many ties."""
    rng = np.random.default_rng(seed)
    curve = np.array([0, 1.0, 1.3, 1.2, 1.1])[:, None, None, None]
    uptake = ndimage.gaussian_filter(mask * rng.uniform(0, 2.5, mask.shape), 0.6)
    return np.round(40 * (1 + curve * uptake) + rng.normal(0, 3, (5, *mask.shape)))


def by_code(values):
    return {column.split("_")[0]: value for column, value in values.items()}


def measure(signal, mask, *geometry, **fields):
    return by_code(extract_features(make_study(signal, *geometry, **fields), mask))
