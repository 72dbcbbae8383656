"""From a threshold to a region: a lesion's lobes and what they enclose, without vessels."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from sureness.segmentation.morphology import (
    Mask,
    Spacing,
    bounding,
    depth_mm,
    holes,
    in_plane,
    opened,
    touching,
    within,
)
from sureness.segmentation.patch import Patch

VESSEL_RADIUS_MM = 1.9
"""The breast's vessels look no thicker, even blurred and brighter than the lesion."""
OWN_DEPTH = 0.75
"""In a lesion that is itself so thin, its lobes are what has this share of its depth."""
REACH_MM = 12.6
"""A thin branch that ends this near a lobe is a spicule or a neck. Vessels and skin run on."""
COLLAR_MM = 1.6
"""A branch is cut this far from the lobe, whose own rough surface is thin too."""
LUMP_MM = 1.0
"""Specks of noise are thinner."""
NECK_MM = 1.6
"""Half of the widest dip that still joins two lumps."""
DIP = 0.6
"""Of the threshold. Tissue that gains less parts two lesions."""
FAINT = 0.75
"""A rim thinner than a voxel fades, and is followed down to this share of the threshold."""
GAP_MM = 1.6
"""Half of the widest gap in a rim. The cavity must be twice as wide as that gap."""
LIKE_LESION = 0.75
"""Before contrast, necrosis has about the lesion's signal. Fat has less than this share of it
if it is suppressed, and more than the inverse if not."""


class Region(NamedTuple):
    mask: Mask
    n_cut: int = 0
    """Enhancing voxels that were joined to it, and were left to vessels or other thin tissue."""


def region_above(
    patch: Patch,
    threshold: float,
    anchor: Mask,
    free: Mask,
    tissue_signal: float,
    spacing: Spacing,
) -> Region:
    """The region at the anchor, among the `free` voxels. It may be empty."""
    enhancing = patch.gain > threshold
    between = ~opened(~opened(enhancing, LUMP_MM, spacing), NECK_MM, spacing)
    enhancing |= between & (patch.gain > DIP * threshold)
    solid = enhancing | holes(~enhancing, spacing)
    solid |= _cavities(patch, FAINT * threshold, tissue_signal, spacing)
    joined = touching(solid, anchor & free)
    if not joined.any():
        return Region(joined)
    box = bounding(joined, 1)
    mask = np.zeros_like(joined)
    mask[box] = _without_vessels(joined[box], anchor[box], free[box], spacing)
    return Region(mask, int(np.count_nonzero(joined & free) - np.count_nonzero(mask)))


def _cavities(patch: Patch, threshold: float, tissue_signal: float, spacing: Spacing) -> Mask:
    """Necrotic centres whose rim is faint or has gaps, with that rim."""
    wall, flat = patch.gain > threshold, in_plane(spacing)
    wide = ~within(wall, 2 * GAP_MM, flat)
    centres = holes(~within(wall, GAP_MM, flat), spacing, wide)
    if not centres.any():
        return centres
    parts, count = ndimage.label(centres)
    signal = ndimage.mean(patch.frames[0][centres], parts[centres], np.arange(1, count + 1))
    alike = (signal > LIKE_LESION * tissue_signal) & (LIKE_LESION * signal < tissue_signal)
    centres = np.append(False, alike).take(parts)
    return within(centres, GAP_MM, flat) | (within(centres, 2 * GAP_MM, flat) & wall)


def _without_vessels(joined: Mask, anchor: Mask, free: Mask, spacing: Spacing) -> Mask:
    """The lobes that short necks link to the anchor, with the branches that end near them."""
    own = joined & free
    depth = depth_mm(own, VESSEL_RADIUS_MM / OWN_DEPTH, spacing)
    deepest = float(depth[within(own & anchor, REACH_MM, spacing)].max())
    lobes = opened(own, OWN_DEPTH * deepest, spacing)
    near = within(lobes, REACH_MM, spacing)
    if not lobes.any():
        return own
    if not (joined & ~near).any():
        return touching(own, lobes)
    linked = lobes & touching(own & near, anchor)
    if linked.any() and (linked != lobes).any():
        lobes, near = linked, within(linked, REACH_MM, spacing)
    far = joined & ~near
    thin = joined & ~within(lobes, COLLAR_MM, spacing)
    return touching(own & ~touching(thin & within(far, REACH_MM, spacing), far), lobes)
