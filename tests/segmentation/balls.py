"""Hard-edged shapes in uniform tissue, drawn without the package's phantoms."""

import numpy as np

from sureness.image import Grid, Lesion, Study

SHAPE = (64, 64, 36)
SPACING = (0.8, 0.8, 1.5)
CENTRE = np.array(SHAPE) // 2
X, Y, Z = np.ix_(*((np.arange(n) - n // 2) * mm for n, mm in zip(SHAPE, SPACING, strict=True)))
R = np.sqrt(X**2 + Y**2 + Z**2)
CURVE = np.array([0.0, 1.0, 1.3, 1.2])

GRID = Grid(SHAPE, np.diag([*SPACING, 1.0]))
GRID.affine[:3, 3] = np.array([70.0, 40.0, 0.0]) - CENTRE * SPACING


def study_of(uptake, baseline=100.0, curve=CURVE, noise=4.0):
    """Each voxel enhances by the curve times its uptake."""
    signal = baseline * (1 + np.multiply.outer(curve, np.broadcast_to(uptake, SHAPE)))
    return Study(signal + noise * np.random.default_rng(0).standard_normal(signal.shape), GRID)


def region(mask):
    return Lesion.from_mask(np.broadcast_to(mask, SHAPE), GRID)


def is_nearly(lesion, mask):
    """Smoothing may move a few voxels at the corners of a hard edge."""
    return np.count_nonzero(lesion.mask ^ mask) <= 0.005 * np.count_nonzero(mask)
