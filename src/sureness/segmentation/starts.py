"""Where the search for a lesion begins: at the seed, at a rim around it, or all over a box."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np
from scipy import ndimage

from sureness.image import Box, Lesion, relative
from sureness.segmentation.morphology import (
    Mask,
    around,
    seen_in,
    slice_axis,
    touching,
    within,
)
from sureness.segmentation.patch import Patch
from sureness.upright import Upright

CLICK_MM = 1.1
"""A click means its voxel and that voxel's neighbours."""
MISS_MM = 3.1
"""How far a click may miss."""
LOOK_MM = 15.1
"""The lesion's level is first judged from its part this near the seed."""
CONVINCING = 0.7
"""Below this enhancement, a seed may lie in necrosis or just outside its lesion."""
RIM_REACHES_MM = (15.1, 30.1, 60.1)
"""A rim is sought this far from a seed in its centre."""
N_RAYS = 36

Kind = Literal["seed", "rim", "box"]


class Start(NamedTuple):
    anchor: Lesion
    """The outline is what enhances and touches this."""
    frame: int
    level: float
    """The gain of the lesion's brightest part."""
    tissue_signal: float
    """The lesion's signal before contrast."""
    enhancement: float
    """The peak enhancement of the part where it was found."""
    noise: float
    kind: Kind

    @classmethod
    def of(cls, kind: Kind, anchor: Lesion, patch: Patch, part: Mask, level: float) -> "Start":
        tissue_signal = float(np.median(patch.frames[0][part]))
        enhancement, noise = patch.enhancement(part).max(), patch.noise(anchor.grid.spacing_mm)
        return cls(anchor, patch.frame, level, tissue_signal, float(enhancement), noise, kind)


def from_seed(view: Upright, seed: Lesion) -> Iterator[Start]:
    """The likeliest first. Later ones are not computed unless they are asked for."""
    spacing = view.grid.spacing_mm
    box = around(seed, LOOK_MM)
    at_seed = seen_in(seed, box)
    near = within(at_seed, MISS_MM, spacing)
    patch = Patch.read(view, box, at=near)
    spot = within(at_seed, CLICK_MM, spacing)
    if patch.enhancement(spot).max() < CONVINCING:
        yield from _rims(view, seed)
        spot = within(near & (patch.gain == patch.gain[near].max()), CLICK_MM, spacing)
    yield Start.of(
        "seed", Lesion.from_mask(spot, view.grid, box), patch, *_bright_part(patch, spot)
    )


def from_box(view: Upright, box: Box) -> Start:
    patch, spacing = Patch.read(view, box), view.grid.spacing_mm
    # A further blur lets a mass outshine a vessel.
    blurred = ndimage.uniform_filter(patch.gain, np.ceil(2 * MISS_MM / spacing).astype(int))
    spot = within(blurred == blurred.max(), CLICK_MM, spacing)
    everything = Lesion(view.grid, box, np.ones(spot.shape, bool))
    return Start.of("box", everything, patch, *_bright_part(patch, spot))


def _bright_part(patch: Patch, spot: Mask) -> tuple[Mask, float]:
    """All that is joined to the spot and half as bright, and its level, which varies less."""
    part = touching(patch.gain > np.quantile(patch.gain[spot], 0.75) / 2, spot)
    part = part if part.any() else spot
    return part, float(np.quantile(patch.gain[part], 0.98))


def _rims(view: Upright, seed: Lesion) -> Iterator[Start]:
    """Walls that three in four rays meet within the seed's slice, and that far outshine it."""
    spacing, across = view.grid.spacing_mm, slice_axis(view.grid.spacing_mm)
    turns = np.linspace(0, 2 * np.pi, N_RAYS, endpoint=False)
    directions = np.insert(np.c_[np.cos(turns), np.sin(turns)], across, 0, axis=1) / spacing
    for reach_mm in RIM_REACHES_MM:
        box = view.grid.widen(seed.box, np.where(np.arange(3) == across, 1, reach_mm / spacing))
        patch = Patch.read(view, box)
        origin = [side.start for side in relative(seed.box, box)]
        steps = directions[:, None] * np.arange(0, reach_mm, spacing.min() / 2)[:, None]
        voxels = np.moveaxis(np.rint(origin + steps).astype(int), -1, 0)
        rays = np.ravel_multi_index(tuple(voxels), patch.gain.shape, mode="clip")
        gain = patch.gain.take(rays)
        peaks = gain.max(axis=1)
        level = float(np.median(peaks))
        # Neighbouring rays meet a rim at about one distance, and scattered vessels at any.
        reached = np.argmax(gain > level / 2, axis=1)
        even = np.median(abs(reached - np.roll(reached, 1))) <= 0.15 * np.median(reached) + 1
        if level > 2 * max(gain[0, 0], 0) and np.mean(peaks > level / 2) >= 0.75 and even:
            # The nearest point of each ray, since a brighter one further on is another structure.
            met = peaks > level / 2
            first = np.argmax(gain >= np.minimum(peaks, level)[:, None], axis=1)
            wall = np.zeros(patch.gain.shape, bool)
            wall.flat[rays[met, first[met]]] = True
            yield Start.of("rim", Lesion.from_mask(wall, view.grid, box), patch, wall, level)
