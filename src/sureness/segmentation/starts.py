"""First guesses at the lesion, from what lies at and around the seed."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from sureness.errors import LesionError
from sureness.image import Box, Lesion
from sureness.segmentation.classes import FIRST_LEVEL, Classes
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
    clear: bool
    """Whether its gain stands out from the noise. In dark fat, noise alone gives large ratios."""
    largest_mm: float = LARGEST_MM


def too_far() -> LesionError:
    return LesionError(
        f"no enhancing mass lies within {SEED_REACH_MM:.0f} mm. Move the seed, or draw a box."
    )


def starts(view: Upright, seed: Lesion, box: Box | None, min_enhancement: float) -> Iterator[Start]:
    """The most likely first. Later ones cost more, and are not computed unless asked for."""
    patch = view.read(around(seed, SEED_REACH_MM + 1))
    at_seed = seen_in(seed, patch.box)
    spacing = view.grid.spacing_mm
    own = _brightest(view, patch, within(at_seed, 1.6, spacing), 0.5)
    convincing = own.clear and own.enhancement >= CONVINCING
    if not convincing:
        nearby = _brightest(view, patch, within(at_seed, SEED_REACH_MM, spacing), 0.05)
        yield from _rim(view, seed, own, min_enhancement)
        if nearby.classes.lesion.mean() > 1.5 * own.classes.lesion.mean():
            yield nearby
    if box and not convincing:
        patch = view.read(box)
        yield _brightest(view, patch, np.ones(patch.baseline.shape, bool), 0.05)
    yield own


def _brightest(view: Upright, patch: Patch, among: Mask, fraction: float) -> Start:
    # A median over 2 mm passes over noise and fine vessels.
    size = np.where(view.grid.spacing_mm <= 1.1, 3, 1)
    unfiltered = patch.gain.mean(axis=0)
    gain = ndimage.median_filter(unfiltered, size)
    spot = among & (gain >= np.quantile(gain[among], 1 - fraction))
    voxels = np.flatnonzero(spot)
    classes = Classes.split_at(patch.curves(voxels).mean(axis=0), FIRST_LEVEL)
    anchor = Lesion.from_mask(spot, view.grid, patch.box)
    # The lower quartile of a difference's size is 0.45 of the noise, and passes over edges.
    lines = np.moveaxis(unfiltered, int(view.grid.spacing_mm.argmin()), 0)
    noise = np.quantile(np.abs(lines - np.roll(lines, 2, axis=0)), 0.25) / 0.45
    clear = bool(classes.lesion.mean() > 3 * noise)
    return Start(anchor, classes, float(patch.enhancement(voxels).max()), clear)


def _rim(view: Upright, seed: Lesion, centre: Start, min_enhancement: float) -> Iterator[Start]:
    """The nearest wall that two in three rays from the seed meet, at twice the seed's gain."""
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
        # Noise alone peaks at 2.5 standard deviations along a ray.
        noise = np.subtract(*np.quantile(gain[:, : max(gain.shape[1] // 4, 4)], [0.5, 0.16]))
        clear = bool(level > max(2 * floor, floor + 5 * noise))
        if clear and enhancement >= min_enhancement and len(met) >= 2 / 3 * N_RAYS:
            wall = seen_in(seed, patch.box).copy()
            wall.flat[rays[met][np.arange(rays.shape[1]) <= walls[met].argmax(axis=1)[:, None]]] = (
                True
            )
            anchor = Lesion.from_mask(wall, view.grid, patch.box)
            curve = np.median(patch.curves(peaks), axis=0)
            classes = Classes(curve, centre.classes.lesion)
            yield Start(
                anchor, classes, enhancement, clear, min(extent_mm(anchor) + 40, LARGEST_MM)
            )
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
