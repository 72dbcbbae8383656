"""The stages in order: a start, the body, the skin, the spicules, and the doubts."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from sureness import limits
from sureness.errors import LesionError
from sureness.image import Box, Lesion
from sureness.segmentation.body import Body, find_body
from sureness.segmentation.bounds import Bounds
from sureness.segmentation.branches import add_spicules
from sureness.segmentation.doubts import doubts, is_slender, is_sluggish, is_sprawling
from sureness.segmentation.morphology import extent_mm, part_in, part_near
from sureness.segmentation.skin import skin_and_nipple
from sureness.segmentation.starts import SEED_REACH_MM, Start, starts, too_far
from sureness.segmentation.upright import Upright


def outline(view: Upright, seed: Lesion, box: Box | None, min_enhancement: float) -> Lesion:
    """The lesion from the first start that gives one. The seed is a region of one voxel."""
    for start in starts(view, seed, box, min_enhancement):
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
    if not start.clear:
        raise LesionError("nothing there enhances clearly above the noise. Move the seed.")
    bounds = Bounds(box or view.grid.box)
    body = find_body(view, start, bounds)
    skin = skin_and_nipple(view, body)
    # A seed in the skin or nipple asks for it.
    if skin and part_in(start.anchor, skin) < 0.75:
        bounds = bounds._replace(barred=skin)
        if part_in(body.region, skin):
            body = find_body(view, start, bounds)
    found = add_spicules(view, body, bounds)
    lesion = found.lesion
    enhancement = view.read(lesion.box).enhancement(np.flatnonzero(found.enhancing))
    if not enhancement.max() >= min_enhancement:
        raise _too_weak(float(enhancement.max()), min_enhancement)
    if not box:
        _check_is_mass(lesion, body, seed, enhancement)
    limits.LESION_VOXELS.check(int(np.count_nonzero(lesion.cropped)), "The outline")
    return replace(lesion, flags=tuple(doubts(found, body, skin, enhancement, seed, box)))


def _check_is_mass(
    lesion: Lesion, body: Body, seed: Lesion, enhancement: NDArray[np.float32]
) -> None:
    """Refuse what a stray seed finds. A box shows that the user means it."""
    if not part_near(seed, lesion, SEED_REACH_MM):
        raise too_far()
    if not part_in(seed, lesion) and is_slender(body.region):
        raise LesionError("only a vessel or skin enhances near it. Move the seed, or draw a box.")
    if is_sluggish(enhancement) and is_sprawling(lesion):
        raise LesionError(
            f"the tissue there enhances slowly, by {enhancement.max():.0%}, over "
            f"{extent_mm(lesion):.0f} mm, as normal parenchyma does. "
            "If it is a lesion, draw a box around it."
        )


def _too_weak(enhancement: float, least: float) -> LesionError:
    return LesionError(
        f"the tissue there enhances by {max(enhancement, 0):.0%}, and {least:.0%} is needed. "
        "Move the seed, or lower min_enhancement."
    )
