"""Skin and nipple enhance as lesions do, so they are known by the air beside them."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from sureness.image import Lesion
from sureness.segmentation.body import VESSEL_RADIUS_MM, Body
from sureness.segmentation.classes import FAINT
from sureness.segmentation.morphology import (
    Mask,
    Spacing,
    around,
    depth_mm,
    faces,
    opened,
    seen_in,
    touching,
    within,
)
from sureness.segmentation.upright import Patch, Upright

THICKEST_SKIN_MM = 5.1
NEAR_MM = 7.1
"""A lesion deeper than this touches neither skin nor nipple."""
BULGE_MM = 12.1
"""The breast's surface is nowhere more tightly curved than this, except at the nipple."""


def skin_and_nipple(view: Upright, body: Body) -> Lesion | None:
    """Those near a body, if they enhance enough to be taken for it."""
    spacing = view.grid.spacing_mm
    patch = view.read(around(body.region, NEAR_MM + 1))
    own = body.region.mask_in(patch.box)
    tissue_signal = float(np.median(patch.baseline[own]))
    air = _air(patch, tissue_signal, spacing)
    if not (air.any() and (shallow := own & within(air, NEAR_MM, spacing)).any()):
        return None
    patch = view.read(around(Lesion.from_mask(shallow, view.grid, patch.box), BULGE_MM + 3))
    air = _air(patch, tissue_signal, spacing)
    breast = opened(~air, BULGE_MM, spacing)
    if not breast.any():  # the dark lies all around the lesion, and so is fat
        return None
    share = body.classes.share(patch.gain)
    nipple = _nipple(~air & ~breast, ~air & (_smooth(share, spacing) > FAINT), spacing)
    clear = ~within(seen_in(body.region, patch.box) | nipple, 2.1, spacing)
    found = nipple | _skin(air, share > 0.5, clear, spacing)
    return Lesion.from_mask(found, view.grid, patch.box) if found.any() else None


def _air(patch: Patch, tissue_signal: float, spacing: Spacing) -> Mask:
    """Open space that holds only noise. Suppressed fat is dark too, but rises above the noise."""
    signal = patch.baseline + patch.gain.sum(axis=0) / (len(patch.gain) + 1)
    smooth = _smooth(signal, spacing)
    darkest = smooth <= np.quantile(smooth.ravel()[::7], 0.02)
    level = smooth[darkest].mean()
    noise = patch.gain[0][darkest].std() / np.sqrt(2)
    # Magnitude noise has a mean of 1.9 standard deviations.
    if level > max(2.2 * noise, 0.1 * tissue_signal):
        return np.zeros(signal.shape, bool)
    ceiling = level + max(2 * noise, 0.05 * tissue_signal)
    air = touching(opened(smooth < ceiling, 1.6, spacing), faces(signal.shape))
    # Smoothing moved the surface out by a voxel.
    return within(air, 0.7, spacing) & (signal < 0.5 * tissue_signal)


def _smooth(image: NDArray[np.float32], spacing: Spacing) -> NDArray[np.float32]:
    return ndimage.uniform_filter(image, np.where(spacing < 1.3, 3, 1))


def _nipple(bulges: Mask, enhancing: Mask, spacing: Spacing) -> Mask:
    """A bulge into the air, with its root: the largest enhancing ball that is centred in it."""
    radii = depth_mm(enhancing, 8.1, spacing) * within(bulges, 1.1, spacing)
    if radii.max() < VESSEL_RADIUS_MM:
        return np.zeros_like(bulges)
    ball = within(radii == radii.max(), float(radii.max()), spacing)
    return ball | touching(bulges, ball)


def _skin(air: Mask, enhancing: Mask, clear: Mask, spacing: Spacing) -> Mask:
    """The layer under the air, as thick as it enhances where it is clear of the lesion."""
    depth = depth_mm(~air, THICKEST_SKIN_MM, spacing)
    layer = clear & ~air & (depth < 0.99 * THICKEST_SKIN_MM)
    depths = depth[layer & enhancing]
    if len(depths) <= 0.1 * np.count_nonzero(layer):
        return np.zeros_like(air)
    return depth <= np.quantile(depths, 0.77)
