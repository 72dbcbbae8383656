"""From a study and a lesion to the 38 features."""

from collections.abc import Iterator
from dataclasses import replace
from math import prod

import numpy as np
from numpy.typing import ArrayLike

from sureness import limits
from sureness.clustering import MAX_ITERATIONS
from sureness.dynamics import check_dynamics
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
from sureness.motion import undo_motion
from sureness.settings.features import FeatureSettings

DEFAULTS = FeatureSettings()
NOTED_MOTION_MM = 0.7
"""About one pixel."""
VOXELS_PER_LEVEL = 10
"""With fewer, much of the co-occurrence matrix is empty by chance."""


def extract_features(
    study: Study,
    lesion: Lesion | ArrayLike,
    *,
    settings: FeatureSettings = DEFAULTS,
    n_jobs: int = -1,
) -> FeatureValues:
    """The 38 features of a lesion.

    Parameters
    ----------
    study
        The time series. Frames that would give wrong kinetics are refused.
    lesion
        An outline in the first post-contrast frame, or a boolean mask with the grid's shape.
    settings
        Choices for texture, the kinetic curve and motion.
    n_jobs
        Threads for the kinetic clustering; -1 is all. They change no value.

    Returns
    -------
    FeatureValues
        A mapping from column names to numbers, with `motion_mm` and the curves. A feature that is
        undefined for this lesion is NaN, and `notes` says why.

    Examples
    --------
    >>> from sureness.phantoms.lesions import make_phantom
    >>> study, truth, seed = make_phantom()
    >>> features = sureness.extract_features(study, truth)
    >>> len(features), features["K2_time_to_peak"], round(features.motion_mm)
    (38, 150.0, 0)
    """
    return measure_lesion(study, lesion, settings, n_jobs)[0]


def measure_lesion(
    study: Study, lesion: Lesion | ArrayLike, settings: FeatureSettings, n_jobs: int
) -> tuple[FeatureValues, Study]:
    """The features, and the frames from which they were taken."""
    timing = frame_times(study)
    outline = _as_lesion(lesion, study.grid)
    if outline is None:
        return _collect(undefined("SGMTKE", Undefined("the mask is empty")), study, timing), study
    box = study.grid.widen(outline.box, REACH)
    n_box = prod(side.stop - side.start for side in box)
    limits.LESION_VOXELS.check(int(np.count_nonzero(outline.cropped)), "The mask")
    limits.LESION_BOX.check(n_box, "The lesion")
    limits.LESION_SIGNAL.check(n_box * study.signal.shape[0], "The lesion")

    spacing = study.grid.spacing_mm
    measures = measure_geometry(outline.cropped, spacing)
    if study.signal.shape[0] <= study.pre_contrast:
        why = Undefined("there is no post-contrast frame")
        return _collect(measures | undefined("MTKE", why), study, timing), study
    flags = check_dynamics(study, outline)
    motion = undo_motion(study, outline)
    if settings.correct_motion:
        study = motion.study

    frames, mask = study.read(box), outline.mask_in(box)
    own_box = Lesion.from_mask(mask, study.grid.crop(box)).box
    measures |= measure_margin(frames, mask, spacing)
    measures |= measure_texture(frames[1], mask, own_box, spacing, settings)
    cautions = list(_cautions(outline, motion.furthest_mm, settings))

    curves = find_curves(frames[:, mask], settings.curve, n_jobs)
    if isinstance(curves, Undefined):
        values = _collect(measures | undefined("KE", curves), study, timing)
    else:
        class_volume = curves.class_size * study.grid.voxel_volume_mm3
        measures |= measure_kinetics(curves.enhancement, timing.seconds, class_volume)
        measures |= measure_variance(curves.variance, timing.seconds)
        cautions += _curve_cautions(curves)
        values = _collect(measures, study, timing, curves)
    flags += motion.flags
    notes = (*flags, *values.notes, *cautions)
    return replace(values, notes=notes, flags=flags, motion_mm=motion.furthest_mm), study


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


def _cautions(lesion: Lesion, motion_mm: float, settings: FeatureSettings) -> Iterator[str]:
    if motion_mm >= NOTED_MOTION_MM:
        done = "corrected" if settings.correct_motion else "not corrected"
        yield f"Motion of up to {motion_mm:.1f} mm was {done}."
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
    if curves.dark_share > 0.25:
        yield f"{curves.dark_share:.0%} of the voxels are left out of the kinetics, as too dark."
    if not curves.converged:
        yield f"The kinetic clustering stopped at its cap of {MAX_ITERATIONS} iterations."


def _collect(
    measures: Measures, study: Study, timing: Timing, curves: Curves | None = None
) -> FeatureValues:
    blank = np.full(study.signal.shape[0] - study.pre_contrast + 1, np.nan)
    return FeatureValues(
        as_numbers(measures),
        notes=tuple(explain(measures)),
        flags=(),
        motion_mm=np.nan,
        time_rule=timing.rule,
        times_s=timing.seconds,
        enhancement=curves.enhancement if curves else blank,
        variance=curves.variance if curves else blank,
    )
