"""Skin and nipple enhance as lesions do, so they are known by the air beside them."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from sureness.image import Lesion
from sureness.segmentation.morphology import (
    Mask,
    Spacing,
    around,
    depth_mm,
    faces,
    opened,
    touching,
    within,
)
from sureness.segmentation.outline import Outline
from sureness.segmentation.patch import Patch
from sureness.segmentation.region import FAINT
from sureness.upright import Upright

THICKEST_SKIN_MM = 5.1
NIPPLE_MM = 2.6
"""The least radius of a nipple or a mass. Skin is thinner."""
BLUR_MM = 2.1
"""How far the scan smears an edge."""
NEAR_MM = 7.1
"""A lesion deeper than this touches neither skin nor nipple."""
BULGE_MM = 12.1
"""The breast's surface is nowhere more tightly curved than this, except at the nipple."""


def skin_and_nipple(view: Upright, found: Outline, tissue_signal: float) -> Lesion | None:
    """Those near an outline, if they enhance enough to be taken for the lesion."""
    spacing = view.grid.spacing_mm
    air = _air(found.patch, tissue_signal, spacing)
    if not (air.any() and (shallow := found.mask & within(air, NEAR_MM, spacing)).any()):
        return None
    box = around(Lesion.from_mask(shallow, view.grid, found.patch.box), BULGE_MM + 3)
    patch = Patch.read(view, box, found.patch.frame)
    air = _air(patch, tissue_signal, spacing)
    breast = opened(~air, BULGE_MM, spacing)
    if not breast.any():  # the dark lies all around the lesion, and so is fat
        return None
    enhancing = ~air & (patch.gain > found.threshold)
    nipple = _nipple(~air & ~breast, ~air & (patch.gain > FAINT * found.threshold), spacing)
    clear = ~within(opened(enhancing, NIPPLE_MM, spacing) | nipple, BLUR_MM, spacing)
    barred = nipple | _skin(air, enhancing, clear, spacing)
    return Lesion.from_mask(barred, view.grid, box) if barred.any() else None


def _air(patch: Patch, tissue_signal: float, spacing: Spacing) -> Mask:
    """Open space that holds only noise. Suppressed fat is dark too, but rises above the noise."""
    signal = patch.frames.mean(axis=0)
    smooth = _smooth(signal, spacing)
    darkest = smooth <= np.quantile(smooth.ravel()[::7], 0.02)
    level = smooth[darkest].mean()
    noise = np.std(patch.frames[1][darkest] - patch.frames[0][darkest]) / np.sqrt(2)
    # Magnitude noise has a mean of 1.9 standard deviations.
    if level > max(2.2 * noise, 0.1 * tissue_signal):
        return np.zeros(signal.shape, bool)
    ceiling = level + max(2 * noise, 0.05 * tissue_signal)
    air = touching(opened(smooth < ceiling, 0.75 * BLUR_MM, spacing), faces(signal.shape))
    # Smoothing moved the surface out by a voxel.
    return within(air, 0.7, spacing) & (signal < 0.5 * tissue_signal)


def _smooth(image: NDArray[np.float32], spacing: Spacing) -> NDArray[np.float32]:
    return ndimage.uniform_filter(image, np.where(spacing < 1.3, 3, 1))


def _nipple(bulges: Mask, enhancing: Mask, spacing: Spacing) -> Mask:
    """A bulge into the air, with its root: the largest enhancing ball that is centred in it."""
    radii = depth_mm(enhancing, NEAR_MM + 1, spacing) * within(bulges, BLUR_MM / 2, spacing)
    if radii.max() < NIPPLE_MM:
        return np.zeros_like(bulges)
    ball = within(radii == radii.max(), float(radii.max()), spacing)
    # A ball that is a third embedded in enhancing tissue is part of a mass.
    embedded = enhancing[within(ball, BLUR_MM, spacing) & ~ball]
    if 3 * np.count_nonzero(embedded) >= len(embedded):
        return np.zeros_like(bulges)
    return ball | touching(bulges, ball)


def _skin(air: Mask, enhancing: Mask, clear: Mask, spacing: Spacing) -> Mask:
    """The layer under the air, as thick as it enhances where it is clear of the lesion."""
    depth = depth_mm(~air, THICKEST_SKIN_MM, spacing)
    layer = clear & ~air & (depth < 0.99 * THICKEST_SKIN_MM)
    depths = depth[layer & enhancing]
    if len(depths) <= 0.1 * np.count_nonzero(layer):
        return np.zeros_like(air)
    return depth <= np.quantile(depths, 0.75)
