"""Whether the images bear out their reading: raw frames of one anatomy, the baseline first.

The limits lie well outside what 270 real cancers show, also with a frame moved by 7 mm;
docs/studies.md has the figures. Where the images hold too little evidence, they pass.
"""

import math
from collections.abc import Iterator
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import ndimage

from sureness.errors import InputError
from sureness.image import Box, Lesion, Study

Images = NDArray[np.float32]

RAW_FRAMES = "Give the raw pre-contrast and post-contrast images, all on one scale."
OTHER_FRAMES = "Name the right frames with `series` (DICOM) or `frame_files`."

MOTION_MM = 6.0
"""How far the patient may move between two frames, along each axis."""
WINDOW_MM = 50.0
"""Frames are compared this far around the lesion, which leaves out most of the beating heart."""
BLOCK_MM = 2.0
"""They are compared in squares of this size, which average out the noise."""
FEWEST_BLOCKS = 16
"""Along each side of the window. Fewer show too little anatomy."""
WEAK = 0.25
"""A peak enhancement below that of any cancer."""


class _Bounds(NamedTuple):
    """For two frames in a row: past the first value is a doubt, past the second a refusal."""

    likeness: tuple[float, float]
    gain: tuple[float, float]


_SAME_PHASE = _Bounds(likeness=(0.55, 0.45), gain=(1.25, 1.6))
"""Both frames precede the contrast, or both follow it."""
_ARRIVAL = _Bounds(likeness=(0.4, 0.27), gain=(1.35, 1.8))
"""The contrast arrives between them. It leaves the air as it was, and so the body's outline."""
_ARRIVAL_WITHOUT_AIR = _Bounds(likeness=(0.25, -0.6), gain=(1.9, 3.0))
"""Dense gland can be featureless before contrast, and then enhance throughout."""


def check_dynamics(study: Study, lesion: Lesion) -> tuple[str, ...]:
    """Refuse frames that would give this lesion wrong kinetics, and return lesser doubts."""
    check_frame_count(study)
    nearby = _Surroundings(study, lesion)
    plane = _Plane(study, lesion)
    _check_signal(nearby, plane)
    _check_baseline(nearby.curve[0], nearby.curve.max())
    _check_arrival(nearby, study.pre_contrast)
    cautions = _compare_frames(plane)
    if plane.shows_anatomy:
        _check_order(nearby, plane)
    if nearby.peak < WEAK:
        cautions.append(
            f"The lesion's signal rises by only {max(nearby.peak, 0):.0%}. Check that the mask "
            "lies on the lesion, and that the first frame precedes the contrast."
        )
    if study.start_times is not None and (doubt := doubt_about_times(study.start_times)):
        cautions.append(f"Check the times, which must be seconds: {doubt}.")
    return (*cautions, *_describe_pieces(lesion))


def check_scale(study: Study, place: Lesion) -> None:
    """The part of `check_dynamics` that needs no outline, and can explain why none was found."""
    plane = _Plane(study, place)
    _check_signal(_Surroundings(study, place), plane)
    _compare_frames(plane)


def check_frame_count(study: Study) -> None:
    n_frames = study.signal.shape[0]
    if n_frames <= study.pre_contrast:
        raise InputError(
            f"The study has {n_frames} frame(s), of which {study.pre_contrast} precede contrast; "
            "a post-contrast frame is needed too. If each frame is its own series or file, "
            "give the folder that holds them all."
        )


def doubt_about_times(start_times: NDArray[np.float64]) -> str | None:
    """Why these cannot be the seconds of a dynamic breast study, if they cannot."""
    steps = np.diff(start_times)
    # Only an ultrafast series is over in a minute, and it has many frames, 3 s or more apart.
    if steps.size and steps[1:].sum() < 60 and steps.min() < (3 if steps.size >= 7 else 8):
        return f"frames start only {steps.min():.2g} s apart, as if in minutes, hhmm or days"
    if steps.sum() > 2 * 3600:
        return f"the frames span {steps.sum() / 3600:.1f} hours, as if in milliseconds or hhmmss"
    return None


class _Surroundings:
    """Every frame in the lesion's box, widened so that it holds the lesion despite motion."""

    def __init__(self, study: Study, lesion: Lesion) -> None:
        self.study = study
        self.box = study.grid.widen(lesion.box, _voxels(MOTION_MM, study.grid.spacing_mm) + 1)
        self.frames = _read(study, self.box)
        self.mask = lesion.mask_in(self.box)
        self.inside = self.frames[:, self.mask]
        self.curve = self.inside.mean(axis=1, dtype=float)

    @cached_property
    def peak(self) -> float:
        """The enhancement of the lesion, or of its brightest part, since masks can be loose."""
        levels = np.array([self.curve, np.quantile(self.inside, 0.95, axis=1)])
        if levels[:, 0].min() <= 0:
            return np.inf
        return float((levels[:, self.study.pre_contrast :].max(axis=1) / levels[:, 0]).max() - 1)

    @cached_property
    def enhanced(self) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """In which frames the lesion surely has enhanced, and in which it surely has not.

        Even a slow lesion has a tenth of its peak in the first frame after contrast. Motion can
        take it out of its mask, but not out of the box.
        """
        gain = self.curve / self.curve[0] - 1
        least = max(0.1 * gain.max(), 0.05)
        in_box = self.energy(0)
        in_box -= in_box[0]
        return (
            (gain > 2.5 * least) & (in_box >= 0.05 * in_box.max()),
            (np.abs(gain) <= least) & (in_box <= 0.2 * in_box.max()),
        )

    def energy(self, reference: Images | float) -> NDArray[np.float64]:
        """Each frame's mean squared difference from the reference."""
        return np.array([np.square(frame - reference).mean(dtype=float) for frame in self.frames])


class _Plane:
    """The acquired slice through the lesion's centre, the same however its axes are stored."""

    def __init__(self, study: Study, lesion: Lesion, window_mm: float = WINDOW_MM) -> None:
        grid = study.grid
        self._study, self._lesion, self._window_mm = study, lesion, window_mm
        spacing = grid.spacing_mm.round(3)
        along = np.abs(grid.affine[:3, :3]).argmax(axis=0)
        self._signs = np.sign(grid.affine[along, range(3)]).astype(int)
        # Pixels are square, and slices fewer than rows. Failing that, the slice is axial.
        normal = min(
            range(3), key=lambda a: ((spacing == spacing[a]).sum(), grid.shape[a], -along[a])
        )
        self._axes = (normal, *sorted({0, 1, 2} - {normal}, key=along.__getitem__))
        self._spacing = spacing[[*self._axes]]
        self._centre = [
            (side.start + side.stop - (sign < 0)) // 2
            for side, sign in zip(lesion.box, self._signs, strict=True)
        ]
        self.whole = self._slice(0)
        """(frame, row, column), with each pre-contrast frame."""
        step = 1 + max(self.whole.shape[1:]) // 100
        self.voxels = self.whole[:, ::step, ::step].reshape(len(self.whole), -1)
        """A sample of it, as (frame, voxel)."""
        self.blocks = self._blocks(self.whole)
        """The mean of each block in the window about the lesion."""
        self.shows_anatomy = min(self.blocks.shape[1:]) >= FEWEST_BLOCKS
        self.pre_contrast = study.pre_contrast

    @cached_property
    def details(self) -> list[Images]:
        return [self._detail(frame, image) for frame, image in enumerate(self.blocks)]

    @cached_property
    def widened(self) -> "_Plane":
        return _Plane(self._study, self._lesion, np.inf)

    def likeness(self, frame: int) -> float:
        """The correlation of a frame's detail with that of the one before, where it is strongest.

        Other slices are read only while the two are not clearly alike.
        """
        reach = round(MOTION_MM / BLOCK_MM)
        # Smoothing lets a shift by whole blocks stand for any shift.
        before = ndimage.uniform_filter(self.details[frame - 1], 2)
        before = before[reach:-reach, reach:-reach]
        found: list[float] = []
        enough = _SAME_PHASE.likeness[0]
        for shift in (0, 0.5, -0.5, 1, -1):
            after = self.details[frame]
            if shift:
                after = self._detail(frame, self._blocks(self._slice(shift * MOTION_MM))[frame])
            after = ndimage.uniform_filter(after, 2)
            moved = sliding_window_view(after, before.shape).reshape(-1, before.size)
            found += _correlations(moved, before.ravel()).tolist()
            if max(found) >= enough:
                return max(found)
        return min(found) if min(found) < -enough else max(found)

    def samples(self) -> Images:
        """The mean and the scatter of blocks all over the slice, as (2, frame, block)."""
        patches = self._patches(self.whole, np.inf)
        step = 1 + max(patches.shape[1::2]) // 64
        patches = patches[:, ::step, :, ::step].transpose(2, 4, 0, 1, 3)
        patches = patches.reshape(math.prod(patches.shape[:2]), len(self.whole), -1)
        return np.array([patches.mean(axis=0), patches.std(axis=0)])

    def _detail(self, frame: int, blocks: Images) -> Images:
        """Ranks, so that no bright spot prevails, less the broad outline that all breasts share."""
        # Air is made flat, since its ghosts of the heart differ from frame to frame.
        air = 0.08 * np.sort(self.voxels[frame])[int(0.99 * self.voxels.shape[1])]
        ordered = np.sort(blocks, axis=None)
        ranks = np.searchsorted(ordered, np.maximum(blocks, air)).astype(np.float32)
        return ranks - ndimage.uniform_filter(ranks, 11)

    def _slice(self, shift_mm: float) -> Images:
        normal, grid = self._axes[0], self._study.grid
        index = self._centre[normal] + self._signs[normal] * _voxels(shift_mm, self._spacing[0])
        index = int(np.clip(index, 0, grid.shape[normal] - 1))
        frames = _read(self._study, _narrowed(grid.box, normal, index))
        frames = frames[:, *(slice(None, None, sign) for sign in self._signs)]
        return frames.transpose(0, *np.add(self._axes, 1))[:, 0]

    def _blocks(self, images: Images) -> Images:
        patches = self._patches(images, self._window_mm)
        return np.einsum("faxby->fab", patches) / (patches.shape[2] * patches.shape[4])

    def _patches(self, images: Images, reach_mm: float) -> Images:
        """A window about the lesion, as (frame, block's row, row, block's column, column)."""
        sides = []
        shape: list[int] = [len(images)]
        for axis, mm, size in zip(self._axes[1:], self._spacing[1:], images.shape[1:], strict=True):
            centre = self._centre[axis] if self._signs[axis] > 0 else size - 1 - self._centre[axis]
            reach, block = (
                int(_voxels(min(reach_mm, size * mm), mm)),
                max(1, int(_voxels(BLOCK_MM, mm))),
            )
            start = max(0, centre - reach)
            n_blocks = (min(size, centre + reach) - start) // block
            sides.append(slice(start, start + n_blocks * block))
            shape += [n_blocks, block]
        return images[:, *sides].reshape(shape)


def _read(study: Study, box: Box) -> Images:
    frames = np.asarray(study.signal[:, *box], np.float32)
    finite = np.isfinite(frames)
    return frames if finite.all() else np.where(finite, frames, 0)


def _voxels(mm: float, spacing: NDArray[np.float64]) -> NDArray[np.intp]:
    return np.round(mm / np.round(spacing, 3)).astype(np.intp)


def _narrowed(box: Box, axis: int, index: int) -> Box:
    return (*box[:axis], slice(index, index + 1), *box[axis + 1 :])


def _correlations(rows: Images, other: Images) -> Images:
    rows, other = rows - rows.mean(axis=-1, keepdims=True), other - other.mean()
    return rows @ other / (np.linalg.norm(rows, axis=-1) * np.linalg.norm(other) + 1e-9)


def _check_signal(nearby: _Surroundings, plane: _Plane) -> None:
    """Refuse subtractions, frames normalised one by one, and blank slices."""
    voxels = plane.voxels
    if _is_offset(voxels[0], voxels[1]):
        raise InputError(
            "The pre-contrast signal is negative in much of the image, as in subtraction images "
            f"or frames normalised one by one. {RAW_FRAMES}"
        )
    if nearby.frames[0].any():
        _refuse_blank_slices(nearby)
    brightness = voxels.mean(axis=0)
    tissue = np.median(voxels[:, brightness >= min(brightness.mean(), brightness.max())], axis=1)
    _check_baseline(tissue[0], tissue.max())
    # Gadolinium only raises T1-weighted signal.
    if tissue[0] > 0 and (kept := tissue[1:].min() / tissue[0]) < 0.85:
        raise InputError(
            f"The tissue's signal falls by {1 - kept:.0%} after the pre-contrast frame, as when "
            "frames are subtractions, normalised one by one, blank or out of order. " + RAW_FRAMES
        )


def _is_offset(before: Images, after: Images) -> bool:
    """Noise can take air below zero, but then it is below zero again only half of the time."""
    # Padding is the same in every frame.
    again = after[(before < 0) & (before != after)] < 0
    return len(again) > 0.05 * len(before) and again.mean() > 0.55 + 2 / np.sqrt(len(again))


def _check_baseline(baseline: float, peak: float) -> None:
    """No tissue enhances to twenty times its signal."""
    if baseline <= 0.05 * peak and peak > 0:
        raise InputError(
            f"The pre-contrast signal is near zero ({baseline:.3g}, against {peak:.3g} later), "
            f"as in subtraction images. {RAW_FRAMES}"
        )


def _refuse_blank_slices(nearby: _Surroundings) -> None:
    """In the lesion or next to it, since an outline from a seed stops at such a slice."""
    study, signal = nearby.study, nearby.frames != 0
    if signal.all():
        return
    for axis, side in enumerate(nearby.box):
        others = tuple({0, 1, 2} - {axis})
        if signal.any(axis=tuple(np.add(others, 1))).all():
            continue
        share = signal.mean(axis=tuple(np.add(others, 1)))
        filled = share > 0.5
        between = (filled.cumsum(axis=1) > 0) & (filled[:, ::-1].cumsum(axis=1)[:, ::-1] > 0)
        touched = np.convolve(nearby.mask.any(axis=others), np.ones(3))[1:-1] > 0
        # Padding at the edge of the image is blank in every frame, and has nothing beyond it.
        for frame, place in np.argwhere((share == 0) & touched & (between | filled.any(axis=0))):
            index = side.start + place
            if not _read(study, _narrowed(study.grid.box, axis, index))[frame].any():
                raise InputError(
                    f"Slice {'ijk'[axis]} = {index} of frame {frame}, counting from 0, is blank "
                    "where it meets the lesion. Export or convert the study again."
                )


def _check_arrival(nearby: _Surroundings, pre_contrast: int) -> None:
    curve = nearby.curve
    if not curve.max() > 1.2 * curve[0] > 0:
        return
    enhanced, unenhanced = nearby.enhanced
    if enhanced[:pre_contrast].any():
        arrival = int(enhanced.argmax())
    elif unenhanced[: pre_contrast + 1].all():
        arrival = int(unenhanced.argmin())
    else:
        return
    shown = ", ".join(f"{x / curve[0] - 1:.0%}" for x in curve[: max(arrival, pre_contrast) + 1])
    raise InputError(
        f"The lesion first enhances in frame {arrival}, counting from 0 ({shown}), but "
        f"pre_contrast is {pre_contrast}. If {arrival} frame(s) were acquired before the "
        f"contrast, set pre_contrast to {arrival}. Do any not belong? {OTHER_FRAMES}"
    )


def _check_order(nearby: _Surroundings, plane: _Plane) -> None:
    """Refuse a first frame that has enhanced, and a later one that has not."""
    first, curve = nearby.frames[0], nearby.curve
    if nearby.peak >= WEAK:
        enhanced, unenhanced = nearby.enhanced
        late = unenhanced & (enhanced.cumsum() > 0)
        if late.any():
            late &= nearby.energy(first) < 0.2 * nearby.energy(nearby.frames[curve.argmax()])
        if late.any():
            raise InputError(
                f"In frame {late.argmax()}, counting from 0, the lesion is back at its "
                "pre-contrast signal, as when frames are out of order or one is another scan. "
                + OTHER_FRAMES
            )
    elif not nearby.mask.all() and curve[0] > 1.5 * np.median(first[~nearby.mask]) > 0:
        brightest = np.quantile(plane.blocks, 0.99, axis=(1, 2))
        if brightest.max() < (1 + WEAK) * brightest[0]:
            raise InputError(
                "The lesion is bright in the first frame, and nothing near it enhances later, so "
                f"the pre-contrast frame seems to be missing. {OTHER_FRAMES}"
            )


def _compare_frames(plane: _Plane) -> list[str]:
    """Refuse a frame that differs from the one before in anatomy, contrast or scale."""
    _refuse_copies(plane)
    if not plane.shows_anatomy:
        return []
    samples, cautions = plane.samples(), []
    detailed = list(map(_is_anatomy, plane.details))
    for frame in range(1, len(plane.blocks)):
        both, arrives = slice(frame - 1, frame + 1), frame == plane.pre_contrast
        if not (all if arrives else any)(detailed[both]):
            continue
        pair = f"Frames {frame - 1} and {frame}, counting from 0,"

        usual, least = _bounds(plane.blocks[frame - 1], arrives).likeness
        likeness = plane.likeness(frame)
        if likeness < usual:  # perhaps only here, as among the ghosts of the heart
            likeness = max(likeness, plane.widened.likeness(frame))
        unlike = f"{pair} look unlike (their detail correlates by {likeness:.2f})"
        if likeness < least:
            raise InputError(
                f"{unlike}, as when one is a T2-weighted or phase image, or another patient's. "
                + OTHER_FRAMES
            )
        if likeness < usual:
            cautions.append(f"{unlike}. Check that they belong together, and for motion.")

        usual, most = _bounds(samples[0, frame - 1], arrives).gain
        gain = _common_gain(samples[:, both])
        scaled = f"{pair} differ {gain:.1f}-fold, even in the background's noise"
        if gain > most:
            raise InputError(f"{scaled}, so they were scaled one by one. {RAW_FRAMES}")
        if gain > usual:
            cautions.append(f"{scaled}. Check that they are on one scale.")
    return cautions


def _bounds(earlier: Images, arrives: bool) -> _Bounds:
    if not arrives:
        return _SAME_PHASE
    dark, bright = np.quantile(earlier[earlier > 0], [0.1, 0.95]) if earlier.max() > 0 else (0, 0)
    return _ARRIVAL if dark < 0.1 * bright else _ARRIVAL_WITHOUT_AIR


def _refuse_copies(plane: _Plane) -> None:
    """Noise makes any two acquired frames differ nearly everywhere."""
    images = plane.whole
    for a, b in combinations(range(plane.pre_contrast, len(images)), 2):
        if np.array_equal(plane.blocks[a], plane.blocks[b]):
            noisy = np.mean(images[0] != images[a]) > 0.25 and np.unique(images[0]).size > 20
            if noisy and np.array_equal(images[a], images[b]):
                raise InputError(
                    f"Frames {a} and {b}, counting from 0, are the same image. {OTHER_FRAMES}"
                )


def _is_anatomy(detail: Images) -> bool:
    """Whether neighbouring blocks are alike, as those of mere noise are not."""
    return all(_correlations(d[1:].ravel(), d[:-1].ravel()) > 0.3 for d in (detail, detail.T))


def _common_gain(pair: Images) -> float:
    """The factor by which everything rises, or everything falls, between two frames.

    A new scale multiplies the darkest and the brightest signal alike, and the noise too.
    """
    pair = pair[..., (pair > 0).all(axis=(0, 1))]
    if pair.shape[-1] < FEWEST_BLOCKS**2:
        return 1.0
    levels = np.sort(pair)[..., (np.linspace(0.1, 0.9, 5) * pair.shape[-1]).astype(int)]
    ratios = levels[:, 1] / levels[:, 0]
    return float(max(1, ratios.min(), 1 / ratios.max()))


def _describe_pieces(lesion: Lesion) -> Iterator[str]:
    pieces, n_pieces = ndimage.label(lesion.cropped, np.ones((3, 3, 3)))
    if n_pieces > 1:
        sizes = np.bincount(pieces[lesion.cropped])
        main = ndimage.find_objects(pieces)[sizes.argmax() - 1]
        own, whole = (
            max(mm * (s.stop - s.start) for s, mm in zip(box, lesion.grid.spacing_mm, strict=True))
            for box in (main, lesion.box)
        )
        yield (
            f"The mask is in {n_pieces:,} separate pieces, and size and shape are of them all. "
            f"Together they span {whole:.0f} mm. The largest, with {sizes.max():,} of the "
            f"{sizes.sum():,} voxels, spans {own:.0f} mm."
        )
