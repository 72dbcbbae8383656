"""The lesion's thick part, and the classes that outline it, each refitted to the other."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sureness.errors import LesionError
from sureness.image import Lesion
from sureness.segmentation.bounds import Bounds
from sureness.segmentation.classes import FAINT, Classes, fit_classes
from sureness.segmentation.morphology import (
    Mask,
    Spacing,
    around,
    depth_mm,
    enclosing,
    extent_mm,
    filled,
    opened,
    part_in,
    part_near,
    ringed,
    touching,
    within,
)
from sureness.segmentation.starts import SEED_REACH_MM, Start, too_far
from sureness.segmentation.upright import Upright

MARGIN_MM = 8.1
VESSEL_RADIUS_MM = 2.6
"""No vessel in the breast looks thicker."""
OWN_DEPTH = 0.8
"""In a small lesion, what is thinner than this share of its depth is not body."""
NECK_MM = 2.1
MOST_ROUNDS = 8


class Body(NamedTuple):
    region: Lesion
    classes: Classes
    settled: bool
    fading: float
    """The lesion class's gain over that at the start."""


def find_body(view: Upright, start: Start, bounds: Bounds) -> Body:
    """Alternate until the boundary between the classes stays, widening the box as needed."""
    spacing = view.grid.spacing_mm
    region, classes = start.anchor, start.classes
    margin_mm, rounds = MARGIN_MM, 0.0
    while True:
        patch = view.read(around(region, margin_mm))
        anchor = region.mask_in(patch.box)
        share = classes.share(patch.gain)
        enhancing = share > 0.5
        body = _thick_part(_solid(share * bounds.free(patch.box), anchor, spacing), anchor, spacing)
        if not (body & enhancing).any():
            raise LesionError("nothing there enhances more than its surroundings.")
        region = Lesion.from_mask(body, view.grid, patch.box)
        if not (part_in(start.anchor, region) or part_near(start.anchor, region, SEED_REACH_MM)):
            raise too_far()
        if extent_mm(region) > start.largest_mm:
            raise LesionError(
                f"the enhancement there has no edge within {start.largest_mm:.0f} mm, as in "
                "normal parenchyma. If it is a lesion, draw a box around it."
            )
        before, classes = classes, fit_classes(patch, body, enhancing, spacing)
        growing = enclosing(around(region, 3.1), patch.box) != patch.box
        swelling = np.count_nonzero(body) > 1.1 * np.count_nonzero(anchor)
        # Steps in proportion to the size keep the total work linear in the lesion's volume.
        margin_mm = max(MARGIN_MM, extent_mm(region) / 3) if growing and swelling else MARGIN_MM
        rounds += 0.25 if growing else 1
        moved = abs(float(before.share((classes.lesion + classes.surroundings) / 2)) - 0.5)
        if (rounds > 1 and not growing and moved < 0.006) or rounds >= MOST_ROUNDS:
            fading = float(classes.lesion.sum() / start.classes.lesion.sum())
            return Body(region, classes, not growing and moved < 0.05, fading)


def _solid(share: NDArray[np.float32], anchor: Mask, spacing: Spacing) -> Mask:
    """The enhancing voxels at the anchor, and all that they enclose."""
    enhancing = share > 0.5
    if np.mean(share[anchor] < FAINT) < 0.15:
        return filled(touching(enhancing, anchor, diagonally=True), spacing)
    # A hollow anchor has a rim, which may be thinner than a voxel, faint and in pieces.
    reach = within(anchor, max(NECK_MM, spacing.max()), spacing)
    rim = touching(share > FAINT, reach, diagonally=True)
    centre = (filled(rim, spacing) | ringed(rim, spacing)) & ~rim
    return filled((rim & enhancing) | centre, spacing)


def _thick_part(solid: Mask, anchor: Mask, spacing: Spacing) -> Mask:
    """The lobes at the anchor, and those that a short neck joins to them."""
    depth = depth_mm(solid, VESSEL_RADIUS_MM / OWN_DEPTH, spacing)[anchor].max()
    if depth == 0:
        return solid
    lobes = opened(solid, OWN_DEPTH * float(depth), spacing)
    return lobes & touching(within(lobes, NECK_MM, spacing) & solid, lobes & anchor)
