"""The stages in order: a start, the body, the skin, the spicules, and the doubts."""

from dataclasses import replace

import numpy as np

from sureness import limits
from sureness.errors import LesionError
from sureness.image import Box, Lesion
from sureness.segmentation.body import find_body
from sureness.segmentation.branches import add_spicules
from sureness.segmentation.doubts import doubts
from sureness.segmentation.morphology import around, seen_in, within
from sureness.segmentation.skin import under_skin
from sureness.segmentation.starts import SEED_REACH_MM, Start, starts
from sureness.segmentation.upright import Upright


def outline(view: Upright, seed: Lesion, box: Box | None, min_enhancement: float) -> Lesion:
    """The lesion from the first start that gives one. The seed is a region of one voxel."""
    for start in starts(view, seed, box):
        try:
            return _outline_from(start, view, seed, box, min_enhancement)
        except LesionError as error:
            reason = str(error)
    raise LesionError(reason)


def _outline_from(
    start: Start, view: Upright, seed: Lesion, box: Box | None, min_enhancement: float
) -> Lesion:
    # The start is a lesion's brighter part, unless it is partial volume: allow it some slack.
    if not start.enhancement > 0.75 * min_enhancement:
        raise _too_weak(start.enhancement, min_enhancement)
    allowed = [Lesion(view.grid, box, np.ones(view.grid.crop(box).shape, bool))] if box else []
    body = find_body(view, start, allowed)
    flags = []
    if inside := under_skin(view, body.region):
        allowed.append(inside)
        body = find_body(view, start, allowed)
        flags.append("The lesion reaches the skin or nipple, which was left out.")
    found = add_spicules(view, body, allowed)
    lesion = found.lesion
    enhancement = view.read(lesion.box).enhancement(np.flatnonzero(found.enhancing))
    if not enhancement.max() >= min_enhancement:
        raise _too_weak(float(enhancement.max()), min_enhancement)
    if not box and not _is_near(lesion, seed):
        raise LesionError(
            f"the nearest enhancing mass is over {SEED_REACH_MM:.0f} mm away. "
            "Move the seed, or draw a box."
        )
    limits.LESION_VOXELS.check(int(np.count_nonzero(lesion.cropped)), "The outline")
    return replace(lesion, flags=(*flags, *doubts(found, body, enhancement, seed, box)))


def _is_near(lesion: Lesion, seed: Lesion) -> bool:
    box = around(seed, SEED_REACH_MM)
    near = within(seed.mask_in(box), SEED_REACH_MM, seed.grid.spacing_mm)
    return bool((near & seen_in(lesion, box)).any())


def _too_weak(enhancement: float, least: float) -> LesionError:
    return LesionError(
        f"the tissue there enhances by {max(enhancement, 0):.0%}, and {least:.0%} is needed. "
        "Move the seed, or lower min_enhancement."
    )
