"""Reasons why a person should look at an outline."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from sureness.image import Box, Lesion
from sureness.segmentation.body import Body
from sureness.segmentation.branches import Outline
from sureness.segmentation.morphology import depth_mm, extent_mm, part_in, part_near


def doubts(
    found: Outline,
    body: Body,
    skin: Lesion | None,
    enhancement: NDArray[np.float32],
    seed: Lesion,
    box: Box | None,
) -> Iterator[str]:
    lesion = found.lesion
    voxels = int(np.count_nonzero(lesion.cropped))
    if _reaches(lesion.box, lesion.grid.box):
        yield "The outline reaches the edge of the image."
    elif box and _reaches(lesion.box, box):
        yield "The outline reaches the edge of the box."
    if not box and not part_in(seed, lesion):
        yield "The seed lies just outside the outline."
    if skin and part_near(lesion, skin, 2.1) > 0.08:
        yield "The lesion adjoins enhancing skin or nipple, with no edge between them."
    if not body.settled:
        yield "The outline did not settle: the lesion has no clear edge."
    if body.classes.likeness > 0.4:
        yield f"The surroundings enhance {body.classes.likeness:.0%} as much as the lesion."
    if is_sluggish(enhancement):
        yield "The enhancement is slow and weak, like that of normal parenchyma."
    if found.cut_voxels > 0.3 * voxels:
        yield "A vessel or other enhancing tissue adjoins the lesion, and was cut off."
    if voxels > 3 * np.count_nonzero(body.region.cropped):
        yield "Most of the outline is thin branches, which were taken for spicules."
    if (hollow := 1 - np.count_nonzero(found.enhancing) / voxels) > 2 / 3:
        yield f"{hollow:.0%} of the volume does not enhance, and was included as a rim's centre."
    if is_sprawling(lesion) and body.fading < 0.7:
        yield f"The outline spread into tissue that enhances {body.fading:.0%} as much as the seed."
    if extent_mm(lesion) > 120:
        yield f"The outline is {extent_mm(lesion):.0f} mm across."
    if voxels < 30:
        yield f"The lesion is only {voxels} voxel(s), too small for this voxel size."
    elif min(lesion.cropped.shape) == 1:
        yield "The lesion lies in one slice."
    elif is_slender(body.region):
        yield "The outline is long and thin, like a vessel or skin."


def is_sluggish(enhancement: NDArray[np.float32]) -> bool:
    """As normal parenchyma is."""
    return bool(enhancement[0] < 0.5 and enhancement.max() < 1)


def is_sprawling(lesion: Lesion) -> bool:
    """Wide, and not a compact mass: a ball fills half of its box."""
    loose = lesion.cropped.mean() < 0.3 or _reaches(lesion.box, lesion.grid.box)
    return extent_mm(lesion) > 50 and bool(loose)


def _reaches(inner: Box, outer: Box) -> bool:
    return any(a.start <= b.start or a.stop >= b.stop for a, b in zip(inner, outer, strict=True))


def is_slender(lesion: Lesion) -> bool:
    depth = depth_mm(np.pad(lesion.cropped, 1), 2.6, lesion.grid.spacing_mm).max()
    return bool(depth < 2.5 and extent_mm(lesion) > 8 * depth)
