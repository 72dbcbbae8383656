"""First guesses at the lesion, from what lies at and around the seed."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from sureness.image import Box, Lesion
from sureness.segmentation.classes import Classes
from sureness.segmentation.morphology import Mask, around, extent_mm, seen_in, within
from sureness.segmentation.upright import Patch, Upright

SEED_REACH_MM = 3.1
"""How far a click may miss."""
LARGEST_MM = 160.0
CONVINCING = 0.7
"""Below this enhancement, a seed may be in necrosis or just outside its lesion."""
N_RAYS = 100


class Start(NamedTuple):
    anchor: Lesion
    """Voxels of the lesion, from which it grows."""
    classes: Classes
    enhancement: float
    largest_mm: float = LARGEST_MM


def starts(view: Upright, seed: Lesion, box: Box | None) -> Iterator[Start]:
    """The most likely first. Later ones cost more, and are not computed unless asked for."""
    patch = view.read(around(seed, SEED_REACH_MM + 1))
    at_seed = seen_in(seed, patch.box)
    spacing = view.grid.spacing_mm
    own = _brightest(view, patch, within(at_seed, 1.6, spacing), 0.5)
    if own.enhancement < CONVINCING:
        nearby = _brightest(view, patch, within(at_seed, SEED_REACH_MM, spacing), 0.05)
        yield from _rim(view, seed, own)
        if nearby.classes.lesion.mean() > 1.5 * own.classes.lesion.mean():
            yield nearby
    if box and own.enhancement < CONVINCING:
        patch = view.read(box)
        yield _brightest(view, patch, np.ones(patch.baseline.shape, bool), 0.05)
    yield own


def _brightest(view: Upright, patch: Patch, among: Mask, fraction: float) -> Start:
    # A median over 2 mm passes over noise and fine vessels.
    size = 2 * (1.1 // view.grid.spacing_mm).astype(int).clip(max=1) + 1
    gain = ndimage.median_filter(patch.gain.mean(axis=0), size)
    spot = among & (gain >= np.quantile(gain[among], 1 - fraction))
    voxels = np.flatnonzero(spot)
    # Starting high and working down keeps enhancing parenchyma out of the first outline.
    classes = Classes.split_at(patch.curves(voxels).mean(axis=0), 0.72)
    anchor = Lesion.from_mask(spot, view.grid, patch.box)
    return Start(anchor, classes, float(patch.enhancement(voxels).max()))


def _rim(view: Upright, seed: Lesion, centre: Start) -> Iterator[Start]:
    """The nearest wall that four in five rays from the seed meet, at twice the seed's gain."""
    floor = centre.classes.lesion.mean()
    for reach_mm in (15.1, 30.1, 60.1, 100.1):
        patch = view.read(around(seed, reach_mm))
        rays = _rays(seed, patch.box, reach_mm)
        gain = patch.curves(rays.ravel()).mean(axis=1).reshape(rays.shape)
        level = np.median(gain.max(axis=1))
        walls = gain > (floor + level) / 2
        met = np.flatnonzero(walls.any(axis=1))
        peaks = rays[np.arange(N_RAYS), gain.argmax(axis=1)]
        enhancement = float(patch.enhancement(peaks).max())
        if len(met) >= 0.8 * N_RAYS and level > 2 * floor and enhancement >= CONVINCING:
            wall = seen_in(seed, patch.box).copy()
            wall.flat[rays[met, walls[met].argmax(axis=1)]] = True
            anchor = Lesion.from_mask(wall, view.grid, patch.box)
            curve = np.median(patch.curves(peaks), axis=0)
            classes = Classes(curve, centre.classes.lesion)
            yield Start(anchor, classes, enhancement, min(extent_mm(anchor) + 40, LARGEST_MM))
            return


def _rays(seed: Lesion, box: Box, reach_mm: float) -> NDArray[np.intp]:
    """Flat indices in the box as (ray, step), in directions spread by the golden angle."""
    n = np.arange(N_RAYS) + 0.5
    z, turn = 1 - 2 * n / N_RAYS, n * np.pi * (3 - np.sqrt(5))
    ring = np.sqrt(1 - z**2)
    directions = np.column_stack([ring * np.cos(turn), ring * np.sin(turn), z])
    spacing = seed.grid.spacing_mm
    steps = np.arange(0, reach_mm, 0.7 * spacing.min())[:, None] / spacing
    origin = [own.start - side.start for own, side in zip(seed.box, box, strict=True)]
    shape = [side.stop - side.start for side in box]
    voxels = np.rint(directions[:, None] * steps).astype(int) + origin
    voxels[np.any((voxels < 0) | (voxels >= shape), axis=-1)] = origin
    return np.ravel_multi_index(tuple(np.moveaxis(voxels, -1, 0)), shape)
