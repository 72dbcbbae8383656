"""From a study and a lesion to the 38 features."""

from collections.abc import Iterator
from math import prod

import numpy as np
from numpy.typing import ArrayLike

from sureness import limits
from sureness.clustering import MAX_ITERATIONS
from sureness.errors import InputError
from sureness.features.curves import Curves, find_curves
from sureness.features.geometry import measure_geometry
from sureness.features.kinetics import measure_kinetics, measure_variance
from sureness.features.margin import REACH, measure_margin
from sureness.features.texture import measure_texture
from sureness.features.times import Timing, frame_times
from sureness.features.values import (
    FeatureValues,
    Measures,
    Undefined,
    as_numbers,
    explain,
    undefined,
)
from sureness.image import Grid, Lesion, Study
from sureness.settings.features import FeatureSettings

DEFAULTS = FeatureSettings()
VOXELS_PER_LEVEL = 10
"""With fewer, much of the co-occurrence matrix is empty by chance."""


def extract_features(
    study: Study,
    lesion: Lesion | ArrayLike,
    *,
    settings: FeatureSettings = DEFAULTS,
    n_jobs: int = -1,
) -> FeatureValues:
    """The 38 features of a lesion, or of a boolean mask with the shape of the study's grid.

    A feature that is undefined for this lesion is NaN, and `notes` says why. `n_jobs` threads
    share the kinetic clustering, and do not change any value.
    """
    timing = frame_times(study)
    outline = _as_lesion(lesion, study.grid)
    if outline is None:
        return _collect(undefined("SGMTKE", Undefined("the mask is empty")), study, timing)
    box = study.grid.widen(outline.box, REACH)
    n_box = prod(side.stop - side.start for side in box)
    limits.LESION_VOXELS.check(int(np.count_nonzero(outline.cropped)), "The mask")
    limits.LESION_BOX.check(n_box, "The lesion")
    limits.LESION_SIGNAL.check(n_box * study.signal.shape[0], "The lesion")

    spacing = study.grid.spacing_mm
    measures = measure_geometry(outline.cropped, spacing)
    frames, mask = study.read(box), outline.mask_in(box)
    if len(frames) == 1:
        why = Undefined("there is no post-contrast frame")
        return _collect(measures | undefined("MTKE", why), study, timing)
    own_box = Lesion.from_mask(mask, study.grid.crop(box)).box
    measures |= measure_margin(frames, mask, spacing)
    measures |= measure_texture(frames[1], mask, own_box, spacing, settings)
    cautions = tuple(_outline_cautions(outline, settings))

    curves = find_curves(frames[:, mask], n_jobs)
    if isinstance(curves, Undefined):
        return _collect(measures | undefined("KE", curves), study, timing, cautions)
    class_volume = curves.class_size * study.grid.voxel_volume_mm3
    measures |= measure_kinetics(curves.enhancement, timing.seconds, class_volume)
    measures |= measure_variance(curves.variance, timing.seconds)
    return _collect(measures, study, timing, (*cautions, *_curve_cautions(curves)), curves)


def _as_lesion(lesion: Lesion | ArrayLike, grid: Grid) -> Lesion | None:
    """None for an empty mask."""
    if isinstance(lesion, Lesion):
        same_place = np.allclose(lesion.grid.affine, grid.affine, rtol=0, atol=1e-3)
        if tuple(lesion.grid.shape) != tuple(grid.shape) or not same_place:
            raise InputError(
                "The lesion was outlined on another grid than the study's. "
                "Save its mask, and read that onto this study's grid with read_mask."
            )
        return lesion
    mask = np.asarray(lesion)
    if mask.shape != tuple(grid.shape):
        raise InputError(
            f"The mask has shape {mask.shape}, and the study's grid {tuple(grid.shape)}. "
            "Give an array of that shape, or align a mask file with read_mask."
        )
    if mask.dtype != bool and not ((mask == 0) | (mask == 1)).all():
        raise InputError(
            "The mask has values other than 0 and 1. Give a boolean array, such as labels == 2."
        )
    return Lesion.from_mask(mask.astype(bool, copy=False), grid) if mask.any() else None


def _outline_cautions(lesion: Lesion, settings: FeatureSettings) -> Iterator[str]:
    count = np.count_nonzero(lesion.cropped)
    if count < VOXELS_PER_LEVEL * settings.grey_levels:
        yield (
            f"Texture is unreliable: a voxel count of {count} is low for "
            f"{settings.grey_levels} grey levels."
        )
    sides = zip(lesion.box, lesion.grid.shape, strict=True)
    if any(side.start == 0 or side.stop == size for side, size in sides):
        yield "The lesion reaches the edge of the image; only the part inside was measured."


def _curve_cautions(curves: Curves) -> Iterator[str]:
    if curves.n_dark:
        yield f"Voxels left out of the kinetics for a dark baseline: {curves.n_dark:,}."
    if not curves.converged:
        yield f"The kinetic clustering stopped at its cap of {MAX_ITERATIONS} iterations."


def _collect(
    measures: Measures,
    study: Study,
    timing: Timing,
    cautions: tuple[str, ...] = (),
    curves: Curves | None = None,
) -> FeatureValues:
    blank = np.full(study.signal.shape[0] - study.pre_contrast + 1, np.nan)
    return FeatureValues(
        as_numbers(measures),
        notes=(*explain(measures), *cautions),
        time_rule=timing.rule,
        times_s=timing.seconds,
        enhancement=curves.enhancement if curves else blank,
        variance=curves.variance if curves else blank,
    )
