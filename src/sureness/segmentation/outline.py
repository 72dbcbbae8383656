"""The outline and the two classes of fuzzy c-means, each refitted to the other until they stay."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sureness.clustering import fuzzy_c_means
from sureness.errors import LesionError
from sureness.image import Box, Lesion, enclosing, relative
from sureness.segmentation.morphology import (
    Mask,
    Spacing,
    around,
    bounding,
    extent_mm,
    reaches,
    seen_in,
    shared,
    touching,
    within,
)
from sureness.segmentation.patch import Patch
from sureness.segmentation.region import REACH_MM, region_above
from sureness.segmentation.starts import Start
from sureness.upright import Upright

FIRST_THRESHOLD = 0.35
"""Of the brightest part's gain. From below, a hot spot is not taken for the whole lesion."""
BOUNDARY = 0.48
"""Of the way from the surroundings' prototype to the lesion's: a membership of 0.46.
Just under a half, since a lesion's weaker parts fade out before its bright ones."""
SHELL_MM = 4.1
"""The surroundings: wide enough that most of them lie beyond the lesion's own blur."""
CLASS_VOXELS = 2000
"""Enough to fix each prototype within 1%."""
NOISE_FLOOR = 1.2
"""Of a voxel's noise. Under a lower threshold, its specks join into webs that lead anywhere."""
ROUGH = 0.1
SETTLED = 0.015
"""Changes in the threshold that end the search. The second moves about 1% of the voxels."""
FADED = 0.6
"""A typical cancer's class has two thirds of its brightest part's gain. A sprawling outline with
less may be parenchyma, so a mass with an edge of its own is sought within it, from above."""
SHARP = 2.0
"""The greatest `blur` of such an edge. A hot spot fades more gradually."""
MOST_ROUNDS = 10
FIRST_MARGIN_MM = 25.1
"""Holds a lesion of 20 mm and its branches."""
LARGEST_MM = 200.0
"""No breast holds a larger lesion."""


class Prototypes(NamedTuple):
    """The gains of the two classes."""

    surroundings: float
    lesion: float

    def threshold(self, noise: float) -> float:
        boundary = self.surroundings + BOUNDARY * (self.lesion - self.surroundings)
        return max(boundary, min(NOISE_FLOOR * noise, (boundary + self.lesion) / 2))


class Outline(NamedTuple):
    lesion: Lesion
    patch: Patch
    threshold: float
    classes: Prototypes
    n_cut: int

    @property
    def mask(self) -> Mask:
        return self.lesion.mask_in(self.patch.box)

    @property
    def enhancing(self) -> Mask:
        """The rest of the lesion is enclosed by these voxels."""
        return self.mask & (self.patch.gain > self.threshold)

    @property
    def blur(self) -> float:
        """The volume at 0.8 of the threshold over that at 1.25: near 1 for a sharp edge."""
        gain, mask = self.patch.gain, self.mask
        wider = np.count_nonzero(mask | touching(gain > 0.8 * self.threshold, mask))
        return int(wider) / max(int(np.count_nonzero(mask & (gain > 1.25 * self.threshold))), 1)

    @property
    def sprawls(self) -> bool:
        """Wide, and not a compact mass: a ball fills half of its box, and has an edge all round."""
        loose = self.lesion.cropped.mean() < 0.3 or reaches(self.lesion.box, self.patch.box)
        return extent_mm(self.lesion) > 40 and bool(loose)

    @property
    def is_sluggish(self) -> bool:
        """As normal parenchyma is. BI-RADS calls a first enhancement under 50% slow."""
        enhancement = self.enhancement
        return bool(enhancement[0] < 0.5 and enhancement.max() < 1)

    @property
    def enhancement(self) -> NDArray[np.float64]:
        """Of the brighter half of those voxels, which partial volumes do not dilute."""
        enhancing = self.enhancing
        return self.patch.enhancement(
            enhancing & (self.patch.gain >= np.median(self.patch.gain[enhancing]))
        )


def find_outline(
    view: Upright,
    start: Start,
    check: Callable[[Outline], None],
    earlier: Outline | None = None,
    barred: Lesion | None = None,
) -> Outline:
    """A first outline is rough. One that starts from an `earlier` one is settled.

    More of the study is read as the outline grows, unless `check` refuses it first.
    """
    boxed = start.kind == "box"
    limit = start.anchor.box if boxed else view.grid.box
    box = around(start.anchor, REACH_MM + 2 if boxed else FIRST_MARGIN_MM)
    threshold, tolerance = FIRST_THRESHOLD * start.level, ROUGH
    if earlier:
        box = box if boxed else enclosing(_room_for(earlier, 2), start.anchor.box)
        threshold, tolerance = earlier.classes.threshold(start.noise), SETTLED
    while True:
        patch = Patch.read(view, box, start.frame)
        free = np.zeros(patch.gain.shape, bool)
        free[relative(shared(limit, box), box)] = True
        if barred:
            free &= ~seen_in(barred, box)
        found = _settle(view, patch, start, free, threshold, tolerance)
        if found.classes.lesion < FADED * start.level and found.sprawls:
            inner = _settle(view, patch, start, free, 2 * FIRST_THRESHOLD * start.level, tolerance)
            smaller = inner.lesion.volume_mm3 < found.lesion.volume_mm3 / 10
            found = inner if smaller and (inner.blur < SHARP or found.is_sluggish) else found
        if boxed or enclosing(_room_for(found, 0), box) == box:
            return found
        check(found)
        if (extent := extent_mm(found.lesion)) > LARGEST_MM:
            raise LesionError(f"the enhancement there has no edge within {LARGEST_MM:.0f} mm.")
        # Steps in proportion to the size keep the total work linear in the lesion's volume.
        box = enclosing(_room_for(found, extent / 4), box)
        threshold = found.classes.threshold(start.noise)


def _room_for(found: Outline, spare_mm: float) -> Box:
    """Enough to see where branches end. Much that was cut off may be a thin rim, and needs more."""
    hemmed = found.n_cut > np.count_nonzero(found.lesion.cropped)
    return around(found.lesion, (2.5 if hemmed else 1) * REACH_MM + 1 + spare_mm)


def _settle(
    view: Upright, patch: Patch, start: Start, free: Mask, threshold: float, tolerance: float
) -> Outline:
    """Where a part joins and leaves in turn, halving the interval ends the swing."""
    spacing = view.grid.spacing_mm
    anchor = seen_in(start.anchor, patch.box)
    low, high, found = 0.0, np.inf, None
    for _ in range(MOST_ROUNDS):
        region = region_above(patch, threshold, anchor, free, start.tissue_signal, spacing)
        if (enhancing := region.mask & (patch.gain > threshold)).any():
            classes = _fit_classes(patch, region.mask, enhancing, spacing)
            lesion = Lesion.from_mask(region.mask, view.grid, patch.box)
            found = Outline(lesion, patch, threshold, classes, region.n_cut)
            wanted = classes.threshold(start.noise)
        else:
            wanted = 0.7 * threshold
        low, high = (threshold, high) if wanted > threshold else (low, threshold)
        if found and min(abs(wanted - threshold), (high - low) / 2) <= tolerance * threshold:
            break
        threshold = wanted if low < wanted < high else (low + high) / 2
    if found is None:
        raise LesionError("nothing there enhances.")
    return found


def _fit_classes(patch: Patch, mask: Mask, enhancing: Mask, spacing: Spacing) -> Prototypes:
    """Cluster the lesion's voxels with as many from a shell around it.

    Equal numbers keep the clustering from splitting whichever of the two is far larger.
    """
    box = bounding(mask, np.ceil(SHELL_MM / spacing).astype(int) + 1)
    gain, mask = patch.gain[box], mask[box]
    inside, shell = gain[enhancing[box]], gain[within(mask, SHELL_MM, spacing) & ~mask]
    samples = [
        values[np.arange(CLASS_VOXELS) * len(values) // CLASS_VOXELS]
        for values in (shell if len(shell) else np.zeros(1, np.float32), inside)
    ]
    start = np.mean(samples, axis=1)[:, None]
    prototypes = fuzzy_c_means(np.concatenate(samples)[:, None], start).prototypes
    return Prototypes(*prototypes[:, 0].tolist())
