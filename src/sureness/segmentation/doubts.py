"""Reasons why a person should look at an outline."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from sureness.image import Box, Lesion
from sureness.segmentation.body import Body
from sureness.segmentation.branches import Outline
from sureness.segmentation.morphology import depth_mm, extent_mm, is_near, part_in

WIDE_MM = 50.0
"""Few masses are wider, while parenchyma usually is."""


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
    if skin and is_near(lesion, skin, 0.6 * lesion.grid.spacing_mm.min()):
        yield "The lesion adjoins enhancing skin or nipple, with no edge between them."
    if not body.settled:
        yield "The outline did not settle: the lesion has no clear edge."
    if body.classes.likeness > 0.4:
        yield f"The surroundings enhance {body.classes.likeness:.0%} as much as the lesion."
    if is_sluggish(enhancement):
        yield "The enhancement is slow and weak, like that of normal parenchyma."
    if found.cut_voxels > 0.3 * voxels:
        yield "A vessel or other enhancing tissue adjoins the lesion, and was cut off."
    if (hollow := 1 - np.count_nonzero(found.enhancing) / voxels) > 2 / 3:
        yield f"{hollow:.0%} of the volume does not enhance, and was included as a rim's centre."
    if extent_mm(lesion) > WIDE_MM and body.fading < 0.7:
        yield f"The outline spread into tissue that enhances {body.fading:.0%} as much as the seed."
    if extent_mm(lesion) > 120:
        yield f"The outline is {extent_mm(lesion):.0f} mm across."
    if voxels < 30 or min(lesion.cropped.shape) == 1:
        yield f"The lesion is only {voxels} voxel(s), too small or flat for this voxel size."
    elif is_slender(body.region):
        yield "The outline is long and thin, like a vessel or skin."


def is_sluggish(enhancement: NDArray[np.float32]) -> bool:
    """As normal parenchyma is."""
    return bool(enhancement[0] < 0.5 and enhancement.max() < 1)


def _reaches(inner: Box, outer: Box) -> bool:
    return any(a.start <= b.start or a.stop >= b.stop for a, b in zip(inner, outer, strict=True))


def is_slender(lesion: Lesion) -> bool:
    depth = depth_mm(np.pad(lesion.cropped, 1), 2.6, lesion.grid.spacing_mm).max()
    return bool(depth < 2.5 and extent_mm(lesion) > 8 * depth)
