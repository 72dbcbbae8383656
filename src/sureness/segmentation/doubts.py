"""Why an outline is no lesion, and why a person should look at one that may be."""

from collections.abc import Iterator

import numpy as np

from sureness.errors import LesionError
from sureness.image import Lesion
from sureness.segmentation.morphology import (
    depth_mm,
    extent_mm,
    opened,
    part_in,
    part_near,
    reaches,
    seen_in,
    within,
)
from sureness.segmentation.outline import Outline
from sureness.segmentation.region import REACH_MM, VESSEL_RADIUS_MM
from sureness.segmentation.skin import BLUR_MM
from sureness.segmentation.starts import CONVINCING, MISS_MM, Start

CLEAR_OF_NOISE = 1.5
"""In standard deviations of a voxel's gain. Blobs of noise reach about 1, and cancers 2 or more."""
SPECK_MM3 = 100.0
"""Under 6 mm across, a spot must gain three times as much as its surroundings to be a lesion."""

# Together, the next limits flag most bad outlines of real cancers and a fifth of the sound ones.
LIKE_SURROUNDINGS = 0.4
UNCLEAR_EDGE = 2.3
HOLLOW = 0.2
CUT_OFF = 0.3
NEIGHBOURS = 0.15


def check_start(start: Start, min_enhancement: float) -> None:
    """Refuse at once where even the brightest part is too weak."""
    least = CONVINCING if start.kind == "rim" else min_enhancement / 2
    if start.level <= CLEAR_OF_NOISE * start.noise or start.enhancement < least:
        _check_strength(start, start.enhancement, 0, min_enhancement)


def check_growth(start: Start, seed: Lesion, min_enhancement: float, found: Outline) -> None:
    """Refuse an outline that is not yet whole, where no more of it could make it a lesion."""
    peak = float(found.enhancement.max())
    _check_strength(start, peak, found.classes.lesion, min_enhancement)
    if start.kind == "rim":
        astray = not part_in(seed, found.lesion) or found.enhancement[0] < CONVINCING
    else:
        # A threshold that had to fall to reach a weak seed: the seed is in the surroundings.
        wanted = found.classes.threshold(start.noise)
        at_seed = found.patch.gain[seen_in(start.anchor, found.patch.box)].max()
        astray = wanted > max(1.25 * found.threshold, at_seed)
    if astray and start.kind != "box":
        raise _no_mass()


def check_is_lesion(found: Outline, start: Start, seed: Lesion, min_enhancement: float) -> None:
    """Refuse what a stray seed finds. A box shows that the user means what enhances in it."""
    check_growth(start, seed, min_enhancement, found)
    if start.kind == "box":
        return
    lesion, classes = found.lesion, found.classes
    if lesion.volume_mm3 < SPECK_MM3 and 3 * classes.surroundings > classes.lesion:
        raise _no_mass()
    if not part_in(seed, lesion):
        if not part_near(seed, lesion, MISS_MM) or found.blur > UNCLEAR_EDGE:
            raise _no_mass()
        if _is_slender(lesion):
            raise LesionError("only a vessel or skin is near it. Move the seed, or draw a box.")
    if found.is_sluggish and found.sprawls:
        raise LesionError(
            f"the tissue there enhances slowly, by {found.enhancement.max():.0%}, over "
            f"{extent_mm(lesion):.0f} mm, as normal parenchyma does. "
            "If it is a lesion, draw a box around it."
        )


def _no_mass() -> LesionError:
    return LesionError(
        f"no enhancing mass lies within {MISS_MM:.0f} mm. Move the seed, or draw a box."
    )


def _check_strength(start: Start, enhancement: float, gain: float, least: float) -> None:
    move = "Move the box" if start.kind == "box" else "Move the seed"
    if not enhancement >= least:
        raise LesionError(
            f"the tissue there enhances by {max(enhancement, 0):.0%}, and {least:.0%} is needed. "
            f"{move}, or lower min_enhancement."
        )
    if not gain > CLEAR_OF_NOISE * start.noise:
        raise LesionError(f"nothing there enhances clearly above the noise. {move}.")


def doubts(found: Outline, start: Start, seed: Lesion, skin: Lesion | None) -> Iterator[str]:
    lesion, gain, mask = found.lesion, found.patch.gain, found.mask
    voxels, spacing = int(np.count_nonzero(lesion.cropped)), lesion.grid.spacing_mm
    if reaches(lesion.box, lesion.grid.box):
        yield "The outline reaches the edge of the image."
    elif start.kind == "box" and reaches(lesion.box, start.anchor.box):
        yield "The outline reaches the edge of the box."
    if start.kind != "box" and not part_in(seed, lesion):
        yield "The seed lies just outside the outline."
    if skin and part_near(lesion, skin, BLUR_MM) > 0.08:
        yield "The lesion adjoins enhancing skin or nipple, with no edge between them."

    if (hollow := 1 - np.count_nonzero(found.enhancing) / voxels) > HOLLOW:
        yield f"{hollow:.0%} of the volume enhances little, and lies among parts that do."
    elif (fold := found.blur) > UNCLEAR_EDGE:
        yield f"The edge is unclear: nearby thresholds change the volume {fold:.1f}-fold."
    if (likeness := found.classes.surroundings / found.classes.lesion) > LIKE_SURROUNDINGS:
        yield f"The surroundings enhance {likeness:.0%} as much as the lesion."
    if found.n_cut > CUT_OFF * voxels:
        yield "A vessel or other enhancing tissue adjoins the lesion, and was cut off."
    masses = opened(gain > found.threshold, VESSEL_RADIUS_MM, spacing)
    masses &= within(mask, REACH_MM, spacing)
    if start.kind != "box" and np.count_nonzero(masses & ~mask) > NEIGHBOURS * voxels:
        yield "Another enhancing mass lies nearby, and is not in the outline."

    if found.is_sluggish:
        yield "The enhancement is slow and weak, like that of normal parenchyma."
    if extent_mm(lesion) > 120:
        yield f"The outline is {extent_mm(lesion):.0f} mm across."
    if voxels < 30:
        yield f"The lesion is only {voxels} voxel(s), too small for this voxel size."
    elif min(lesion.cropped.shape) == 1:
        yield "The lesion lies in one slice."
    elif _is_slender(lesion):
        yield "The outline is long and thin, like a vessel or skin."


def _is_slender(lesion: Lesion) -> bool:
    """Nowhere much thicker than a vessel, and over four times as long as it is thick."""
    depth = depth_mm(np.pad(lesion.cropped, 1), 2 * VESSEL_RADIUS_MM, lesion.grid.spacing_mm).max()
    return bool(depth < 1.3 * VESSEL_RADIUS_MM and extent_mm(lesion) > 8 * depth)
