"""From a seed point or a box to a lesion, or to the reason why there is none."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sureness import limits
from sureness.dynamics import check_dynamics, check_frame_count, check_scale
from sureness.errors import InputError, LesionError
from sureness.image import LPS_TO_RAS, Box, Grid, Lesion, Study, enclosing
from sureness.motion import undo_motion
from sureness.segmentation.doubts import check_growth, check_is_lesion, check_start, doubts
from sureness.segmentation.morphology import part_in
from sureness.segmentation.outline import find_outline
from sureness.segmentation.skin import skin_and_nipple
from sureness.segmentation.starts import Start, from_box, from_seed
from sureness.settings.features import MIN_ENHANCEMENT, FeatureSettings
from sureness.upright import Upright

Point = NDArray[np.float64]


class NoLesion(LesionError):
    """The hint is for a seed that was typed, which can be in the wrong convention."""

    def __init__(self, finding: str, hint: str = "") -> None:
        super().__init__(finding + hint)
        self.finding = finding


def segment(
    study: Study,
    *,
    seed_lps: ArrayLike | None = None,
    seed_ras: ArrayLike | None = None,
    seed_voxel: ArrayLike | None = None,
    corners_ras: ArrayLike | None = None,
    min_enhancement: float = MIN_ENHANCEMENT,
    correct_motion: bool = FeatureSettings.correct_motion,
) -> Lesion:
    """Outline the enhancing lesion at a seed or in a box, by fuzzy c-means on its gain in signal.

    Parameters
    ----------
    study
        The time series.
    seed_lps, seed_ras, seed_voxel
        One point in the lesion or its necrotic centre: in LPS mm (as DICOM has it), in RAS mm, or
        as voxel indices from 0.
    corners_ras
        Points whose bounding box holds the lesion. All that enhances in it is outlined.
    min_enhancement
        The least peak enhancement of a lesion; 0.4 is 40%.
    correct_motion
        Whether the frames are first moved onto the first post-contrast one.

    Returns
    -------
    Lesion
        The outline in the first post-contrast frame, with any doubts about it in `flags`.

    Raises
    ------
    LesionError
        If there is no lesion at that place.

    Examples
    --------
    >>> from sureness.phantoms.lesions import make_phantom
    >>> study, truth, seed = make_phantom()
    >>> lesion = sureness.segment(study, seed_ras=seed)
    >>> round(lesion.volume_mm3 / truth.volume_mm3, 1), lesion.flags
    (1.0, ())
    """
    check_frame_count(study)
    seed = _seed_ras(study.grid, seed_lps, seed_ras, seed_voxel)
    view = Upright(study)
    box = None
    if corners_ras is not None:
        corners = _points(corners_ras, "corners_ras", 2)
        box = _holding(view.placed, corners)
        if any(side.start >= side.stop for side in box):
            raise LesionError(
                f"The box is outside the image, which spans {view.placed.describe_extent(0)}."
            )
        if seed is None:
            seed = view.placed.to_ras([(side.start + side.stop - 1) / 2 for side in box])
    if seed is None:
        raise InputError("No seed was given. Give seed_lps, seed_ras, seed_voxel or corners_ras.")
    try:
        return _segment_at(view, seed, box, min_enhancement, correct_motion)
    except LesionError as error:
        in_doubt = seed_voxel is None and box is None
        hint = _other_convention(view, seed, min_enhancement) if in_doubt else ""
        raise NoLesion(f"No lesion at {_describe(seed)}: {error}", hint) from None


def _segment_at(
    view: Upright, seed_ras: Point, box: Box | None, min_enhancement: float, correct_motion: bool
) -> Lesion:
    at_seed = _holding(view.placed, seed_ras[None])
    if any(side.start >= side.stop for side in at_seed):
        raise LesionError(
            f"the seed is outside the image, which spans {view.placed.describe_extent(0)}."
        )
    if box and enclosing(box, at_seed) != box:
        raise LesionError("the seed is outside the box. Move one of them.")
    seed = Lesion(view.grid, at_seed, np.ones((1, 1, 1), bool))
    for start in [from_box(view, box)] if box else from_seed(view, seed):
        try:
            lesion = _lesion_from(view, start, seed, min_enhancement, correct_motion)
        except LesionError as error:
            reason = str(error)
        else:
            check_dynamics(view.study, lesion)
            return lesion
    # Frames on the wrong scale hide every lesion, and are then the better explanation.
    check_scale(view.study, view.as_stored(seed))
    raise LesionError(reason)


def _lesion_from(
    view: Upright, start: Start, seed: Lesion, min_enhancement: float, correct_motion: bool
) -> Lesion:
    """A rough outline shows where to look for motion, and the settled one where skin may be."""
    check_start(start, min_enhancement)
    check = partial(check_growth, start, seed, min_enhancement)
    rough = find_outline(view, start, check)
    limits.LESION_VOXELS.check(int(np.count_nonzero(rough.lesion.cropped)), "The outline")
    if correct_motion:
        n_frames = view.study.pre_contrast + start.frame  # the later ones shape no outline
        view = Upright(undo_motion(view.study, view.as_stored(rough.lesion), n_frames).study)
    found = find_outline(view, start, check, rough)
    skin = skin_and_nipple(view, found, start.tissue_signal)
    # A seed in the skin or nipple asks for it, and so does a box that holds little else.
    asked_for = found.lesion if start.kind == "box" else start.anchor
    if skin and part_in(found.lesion, skin) and part_in(asked_for, skin) < 0.75:
        found = find_outline(view, start, check, found, skin)
    check_is_lesion(found, start, seed, min_enhancement)
    return view.as_stored(replace(found.lesion, flags=tuple(doubts(found, start, seed, skin))))


def _other_convention(view: Upright, seed: Point, min_enhancement: float) -> str:
    try:
        lesion = _segment_at(view, seed * LPS_TO_RAS, None, min_enhancement, False)
    except InputError:
        return " Swapping LPS and RAS would not hit a lesion either."
    return (
        f" With the first two signs reversed, the seed hits a lesion of {lesion.volume_mm3:,.0f} "
        f"mm3 on the patient's {_side(seed * LPS_TO_RAS)}: check whether it is LPS or RAS."
    )


def _seed_ras(
    grid: Grid, lps: ArrayLike | None, ras: ArrayLike | None, voxel: ArrayLike | None
) -> Point | None:
    if sum(seed is not None for seed in (lps, ras, voxel)) > 1:
        raise InputError("Several seeds were given. Give one of seed_lps, seed_ras and seed_voxel.")
    if lps is not None:
        return _points(lps, "seed_lps", 1) * LPS_TO_RAS
    if voxel is not None:
        return grid.to_ras(_points(voxel, "seed_voxel", 1))
    return None if ras is None else _points(ras, "seed_ras", 1)


def _points(given: ArrayLike, name: str, ndim: int) -> Point:
    needed = "three finite numbers" if ndim == 1 else "rows of three finite numbers"
    fault = InputError(f"{name} is {given!r}; it must be {needed}.")
    try:
        points = np.asarray(given, float)
    except (TypeError, ValueError):
        raise fault from None
    if (
        points.ndim != ndim
        or points.shape[-1] != 3
        or not points.size
        or not np.isfinite(points).all()
    ):
        raise fault
    return points


def _holding(grid: Grid, corners_ras: Point) -> Box:
    """The voxels that hold the corners, and all between them. Empty outside the image."""
    # Rounding first keeps a corner on a voxel's face from depending on the affine's last digits.
    voxels = np.round(grid.to_voxel(corners_ras), 3)
    starts = np.floor(voxels.min(axis=0) + 0.5)
    stops = np.maximum(np.ceil(voxels.max(axis=0) + 0.5), starts + 1)
    starts, stops = np.maximum(starts, 0), np.minimum(stops, grid.shape)
    return tuple(slice(int(a), int(b)) for a, b in zip(starts, stops, strict=True))


def _describe(seed_ras: Point) -> str:
    lps = ", ".join(f"{value + 0:.1f}" for value in seed_ras * LPS_TO_RAS)
    return f"LPS ({lps}), on the patient's {_side(seed_ras)}"


def _side(point_ras: Point) -> str:
    return "right" if point_ras[0] > 0 else "left"
