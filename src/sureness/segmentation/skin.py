"""Skin and nipple enhance as lesions do, so they are known by the air beside them."""

import numpy as np
from scipy import ndimage

from sureness.image import Lesion
from sureness.segmentation.morphology import Mask, Spacing, around, faces, opened, touching, within
from sureness.segmentation.upright import Patch, Upright

SKIN_MM = 2.1
NIPPLE_RADIUS_MM = 8.1
"""A bulge of the breast's surface that is narrower than this is the nipple."""


def under_skin(view: Upright, body: Lesion) -> Lesion | None:
    """The inside of the breast near a body, or None if the body does not reach the skin."""
    spacing = view.grid.spacing_mm
    patch = view.read(around(body, 2 * SKIN_MM + 1))
    level = float(np.median(patch.baseline[body.mask_in(patch.box)]))
    if not _air(patch, level, spacing).any():
        return None
    patch = view.read(around(body, 2.5 * NIPPLE_RADIUS_MM))
    air = _air(patch, level, spacing)
    breast = opened(~air, NIPPLE_RADIUS_MM, spacing)
    inside = ~within(~breast & touching(~breast, air), SKIN_MM, spacing)
    own = body.mask_in(patch.box)
    if inside[own].all() or not inside[own].any():
        return None
    return Lesion(view.grid, patch.box, inside)


def _air(patch: Patch, tissue_signal: float, spacing: Spacing) -> Mask:
    """Open space that holds only noise. Suppressed fat is dark too, but rises above the noise."""
    signal = patch.baseline + patch.gain.sum(axis=0) / (len(patch.gain) + 1)
    dark = opened(
        ndimage.uniform_filter(signal, _in_plane(spacing)) < 0.25 * tissue_signal, 1.6, spacing
    )
    if not dark.any():
        return dark
    noise = patch.gain[0][dark].std() / np.sqrt(2)
    # Magnitude noise has a mean of 1.9 standard deviations, and more with several coils.
    floor = max(3.5 * noise, 0.03 * tissue_signal)
    smooth = ndimage.uniform_filter(signal, _in_plane(spacing))
    air = opened(dark & (smooth < floor), 1.6, spacing)
    return touching(air, faces(air.shape))


def _in_plane(spacing: Spacing) -> list[int]:
    return [3 if step_mm < 1.1 else 1 for step_mm in spacing]
