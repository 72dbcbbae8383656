"""What leaves the body: spicules end nearby, while vessels and sheets of tissue run on."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sureness.image import Lesion
from sureness.segmentation.body import Body
from sureness.segmentation.bounds import Bounds
from sureness.segmentation.classes import FAINT
from sureness.segmentation.morphology import (
    Mask,
    around,
    faces,
    seen_in,
    touching,
    within,
)
from sureness.segmentation.upright import Upright

LONGEST_SPICULE_MM = 18.1
COLLAR_MM = 1.6
"""Branches are told apart beyond this distance from the body, whose roughness would join them."""
STUMP_MM = 2.1


class Outline(NamedTuple):
    lesion: Lesion
    enhancing: Mask
    """Over the lesion's box; the rest of the lesion is enclosed by these voxels."""
    cut_voxels: int
    """Enhancing voxels beside the lesion that were left to a vessel or sheet."""


def add_spicules(view: Upright, body: Body, bounds: Bounds) -> Outline:
    spacing = view.grid.spacing_mm
    for reach_mm in (6.1, LONGEST_SPICULE_MM):
        patch = view.read(around(body.region, reach_mm + 2))
        own = body.region.mask_in(patch.box)
        share = body.classes.share(patch.gain)
        free = bounds.free(patch.box)
        collar = within(own, COLLAR_MM, spacing)
        far = faces(own.shape) | ~within(own, reach_mm, spacing)
        foreign = touching((share > FAINT) & ~collar, far, diagonally=True)
        stumps = within(foreign & free, STUMP_MM, spacing)
        if not (stumps & collar).any():
            break
    free &= ~stumps
    mask = touching(own | (free & (share > 0.5)), own, diagonally=True)
    empty = float(body.classes.share(np.zeros_like(body.classes.lesion)))
    mask |= free & _half_full(mask, share, empty)
    mask = ~touching(~mask, faces(mask.shape))
    lesion = Lesion.from_mask(mask, view.grid, patch.box)
    enhancing = seen_in(Lesion(view.grid, patch.box, mask & (share > 0.5)), lesion.box)
    return Outline(lesion, enhancing, int(np.count_nonzero(collar & ~mask & (share > 0.5))))


def _half_full(mask: Mask, share: NDArray[np.float32], empty: float) -> Mask:
    """Voxels at the edge that are half lesion, given the tissue just beyond them.

    Where that is fat, it takes less gain to be half lesion than the classes assume.
    """
    added = np.zeros_like(mask)
    for axis in range(3):
        for step in (1, -1):
            inside, out = (np.moveaxis(a, axis, 0)[::step] for a in (mask, added))
            level = np.moveaxis(share, axis, 0)[::step]
            edge = inside[:-2] & ~inside[1:-1]
            out[1:-1][edge] |= level[1:-1][edge] > (1 + np.maximum(level[2:][edge], empty)) / 2
    return added
