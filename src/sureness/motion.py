"""The patient's motion between frames: found near one lesion, as a translation, and undone."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce
from itertools import product
from operator import add
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sureness.image import Box, Lesion, Signal, Study
from sureness.jit import vector_kernel
from sureness.upright import Upright
from sureness.wording import listing

MARGIN_MM = 10.1
"""The tissue that is matched lies this near the lesion. Further away, a breast moves otherwise."""
FURTHEST_MM = 10.0
"""A breast that moved further has changed shape too."""
STILL_MM = (0.2, 0.4)
"""Less than the first is within the estimate's error, and is left alone. Up to the second the
correction fades in, so that no feature jumps at a limit."""
SAMPLES = 6000
"""Enough to find a shift within 0.1 mm."""
BINS = 20
LEAST_MATCH = 0.05
"""In nats: half of the faintest match among real cancers, and five times that of noise."""
COST_PER_MM = 0.002
"""In nats. Along a direction in which the tissue does not change, this prefers no shift."""
DEFORMED_MM = 1.4
"""The quarters of the tissue around 99% of real cancers agree on a shift more closely."""

Floats = NDArray[np.float64]
Image = NDArray[np.float32]

ALONG_AXES = np.vstack([np.eye(3), -np.eye(3)])
ALL_AROUND = np.array([step for step in product((-1.0, 0.0, 1.0), repeat=3) if any(step)])


class Motion(NamedTuple):
    study: Study
    """With each frame moved onto the first post-contrast one. The same object if none moved."""
    furthest_mm: float
    """The longest shift that was found; NaN if a frame could not be matched."""
    flags: tuple[str, ...]


def undo_motion(study: Study, lesion: Lesion, n_frames: int | None = None) -> Motion:
    """Match each frame, or the first `n_frames`, to the first post-contrast one at this lesion."""
    view, spacing = Upright(study), study.grid.spacing_mm.round(4)
    near = study.grid.widen(_bulk(lesion), np.ceil(MARGIN_MM / spacing))
    box = study.grid.widen(near, np.ceil(FURTHEST_MM / 2 / spacing))
    frames = view.turned(np.asarray(study.signal[(slice(n_frames), *box)], np.float32))
    points = _scattered(view.upright_box(near), view.upright_box(box))
    still = _sample(_in_bins(frames[study.pre_contrast], points), points)

    shifts_mm, lost, deformed = np.zeros((study.signal.shape[0], 3)), [], []
    for n, frame in enumerate(frames):
        if n == study.pre_contrast:
            continue
        pair = _Pair(still, _in_bins(frame, points), points, view.grid.spacing_mm)
        shift = pair.best_shift()
        if pair.prominence(shift) > LEAST_MATCH and np.linalg.norm(shift) < FURTHEST_MM:
            shifts_mm[n] = shift
            deformed += [n] * (pair.disagreement_mm(shift) > DEFORMED_MM)
        elif pair.has_landmarks():
            lost.append(n)

    lengths = np.linalg.norm(shifts_mm, axis=1)
    applied = shifts_mm * np.interp(lengths, STILL_MM, (0, 1))[:, None]
    if applied.any():
        study = replace(study, signal=_Shifted(study.signal, view.stored_steps(applied) / spacing))
    return Motion(study, np.nan if lost else float(lengths.max()), tuple(_flags(lost, deformed)))


def _flags(lost: list[int], deformed: list[int]) -> Iterator[str]:
    if lost:
        yield (
            f"Motion could not be corrected in frame {listing(map(str, lost))}, counting from 0: "
            f"no shift of under {FURTHEST_MM:.0f} mm matches it to the first post-contrast frame."
        )
    if deformed:
        yield (
            f"Motion was only partly corrected in frame {listing(map(str, deformed))}, counting "
            "from 0: the tissue turned or changed shape."
        )


def _bulk(lesion: Lesion) -> Box:
    """Its box without the outermost 1% of its voxels on each side, so that no spicule moves it."""
    sides = []
    for side, others in zip(lesion.box, ((1, 2), (0, 2), (0, 1)), strict=True):
        counts = np.count_nonzero(lesion.cropped, axis=others)
        first, last = (np.argmax(100 * c.cumsum() > c.sum()) for c in (counts, counts[::-1]))
        sides.append(slice(side.start + int(first), side.stop - int(last)))
    return tuple(sides)


def _scattered(inner: Box, outer: Box) -> Image:
    """(3, point): evenly through the inner box, in the outer one's voxels.

    Points on the voxels' own lattice would favour shifts by whole or half voxels. These follow
    Roberts' low-discrepancy sequence, so that any leading part of them is spread evenly too.
    """
    fractions = np.outer(1.2207440846 ** -np.arange(1.0, 4), np.arange(1, SAMPLES + 1)) % 1
    first = [[a.start - b.start] for a, b in zip(inner, outer, strict=True)]
    sizes = [[side.stop - side.start - 1] for side in inner]
    return (first + fractions * sizes).astype(np.float32)


def _in_bins(frame: Image, points: Image) -> Image:
    """The frame on a scale from 0 to just under the last bin."""
    values = np.nan_to_num(frame[tuple(points.astype(int))], posinf=0, neginf=0)
    low, high = np.sort(values)[[SAMPLES // 200, -SAMPLES // 200]]
    scaled = (frame - low) * np.float32((BINS - 1) / (high - low or 1))
    return np.fmin(np.fmax(scaled, 0), np.float32(BINS - 1.001))


class _Pair(NamedTuple):
    """The still frame's values at the points, and another frame to be moved onto them."""

    still: Image
    moving: Image
    points: Image
    spacing_mm: Floats

    def information(self, shifts_mm: Floats) -> Floats:
        steps = (shifts_mm / self.spacing_mm).astype(np.float32)
        return _mutual_information(self.still, self.moving, self.points, steps)

    def only(self, chosen: Any) -> "_Pair":
        points = np.ascontiguousarray(self.points[:, chosen])
        return self._replace(still=self.still[chosen], points=points)

    def best_shift(self) -> Floats:
        few = self.only(slice(SAMPLES // 5))
        shift = few.climb(np.zeros(3), 3.0, ALL_AROUND)
        shift = few.climb(shift, 1.5, ALONG_AXES)
        shift = self.climb(shift, 0.5, ALONG_AXES)
        # The top of a parabola through the last three scores along each axis.
        scores = self.information(np.vstack([shift, shift + 0.5 * ALONG_AXES]))
        rise, bend = scores[1:4] - scores[4:], 2 * scores[0] - scores[1:4] - scores[4:]
        return shift + 0.5 * np.clip(rise / np.maximum(2 * bend, 2 * COST_PER_MM), -0.5, 0.5)

    def climb(self, shift: Floats, step_mm: float, directions: Floats) -> Floats:
        while np.linalg.norm(shift) < FURTHEST_MM:
            tried = np.vstack([shift, shift + step_mm * directions])
            scores = self.information(tried) - COST_PER_MM * np.linalg.norm(tried, axis=1)
            if not (best := scores.argmax()):
                break
            shift = tried[best]
        return shift

    def prominence(self, shift: Floats) -> float:
        """How much better the frames match at this shift than well away from it."""
        scores = self.information(np.vstack([shift, shift + 4.0 * ALONG_AXES]))
        return float(scores[0] - scores[1:].mean())

    def has_landmarks(self) -> bool:
        """Whether the moving frame is more than noise, which is unrelated 2 mm further on."""
        itself = self._replace(still=_sample(self.moving, self.points))
        return bool(itself.information(2.0 * np.eye(3)).min() > LEAST_MATCH)

    def disagreement_mm(self, shift: Floats) -> float:
        """How far the four quarters of the tissue would each move on, at the median."""
        left, back = self.points[:2] < np.median(self.points[:2], axis=1, keepdims=True)
        quarters = (self.only(2 * left + back == quarter) for quarter in range(4))
        own = [quarter.climb(shift, 1.0, ALONG_AXES) for quarter in quarters]
        return float(np.median(np.linalg.norm(own - shift, axis=1)))


@vector_kernel
def _sample(image: Image, points: Image) -> Image:
    """Trilinear. Beyond its edge the image goes on unchanged."""
    ni, nj, nk = image.shape
    flat, values = image.ravel(), np.empty(points.shape[1], np.float32)
    zero = np.float32(0)
    for n in range(len(values)):
        x = min(max(points[0, n], zero), np.float32(ni - 1))
        y = min(max(points[1, n], zero), np.float32(nj - 1))
        z = min(max(points[2, n], zero), np.float32(nk - 1))
        i, j, k = np.uint64(x), np.uint64(y), np.uint64(z)
        x, y, z = x - np.float32(i), y - np.float32(j), z - np.float32(k)
        di, dj, dk = np.uint64(nj * nk * (x > 0)), np.uint64(nk * (y > 0)), np.uint64(z > 0)
        a = (i * np.uint64(nj) + j) * np.uint64(nk) + k
        b, c, d = a + dj, a + di, a + di + dj
        near = flat[a] + z * (flat[a + dk] - flat[a])
        near += y * (flat[b] + z * (flat[b + dk] - flat[b]) - near)
        far = flat[c] + z * (flat[c + dk] - flat[c])
        far += y * (flat[d] + z * (flat[d + dk] - flat[d]) - far)
        values[n] = near + x * (far - near)
    return values


@vector_kernel
def _mutual_information(still: Image, moving: Image, points: Image, steps: Image) -> Floats:
    """For each step. Values are shared between two bins, so that it changes smoothly."""
    information = np.zeros(len(steps))
    moved = np.empty_like(points)
    for s in range(len(steps)):
        for axis in range(3):
            for n in range(len(still)):
                moved[axis, n] = points[axis, n] + steps[s, axis]
        values = _sample(moving, moved)
        joint, rows, columns = np.zeros((BINS, BINS)), np.zeros(BINS), np.zeros(BINS)
        for n in range(len(still)):
            a, b = int(still[n]), int(values[n])
            p, q = still[n] - a, values[n] - b
            joint[a, b] += (1 - p) * (1 - q)
            joint[a, b + 1] += (1 - p) * q
            joint[a + 1, b] += p * (1 - q)
            joint[a + 1, b + 1] += p * q
        for a in range(BINS):
            for b in range(BINS):
                rows[a] += joint[a, b]
                columns[b] += joint[a, b]
        for a in range(BINS):
            for b in range(BINS):
                if joint[a, b] > 0:
                    ratio = joint[a, b] * len(still) / (rows[a] * columns[b])
                    information[s] += joint[a, b] / len(still) * np.log(ratio)
    return information


@dataclass(frozen=True, eq=False)
class _Shifted:
    """Frames that are resampled as they are read, a box at a time."""

    signal: Signal
    steps: Floats
    """(frame, axis): where the tissue of each voxel lies in that frame, in voxels from it."""

    @property
    def shape(self) -> tuple[int, ...]:
        return self.signal.shape

    def __getitem__(self, index: tuple[slice, ...]) -> Image:
        steps = self.steps[index[0]]
        reach = np.ceil(abs(steps).max(axis=0)).astype(int) + 2
        spans = [
            side.indices(size)[:2] for side, size in zip(index[1:], self.shape[1:], strict=True)
        ]
        wide = [slice(max(0, a - r), b + r) for (a, b), r in zip(spans, reach, strict=True)]
        places = [np.arange(*span) - side.start for span, side in zip(spans, wide, strict=True)]
        frames = np.asarray(self.signal[(index[0], *wide)])
        moved = [_resampled(*pair, places) for pair in zip(frames, steps, strict=True)]
        return np.array(moved, np.float32)


def _resampled(frame: NDArray[Any], step: Floats, places: list[NDArray[np.intp]]) -> NDArray[Any]:
    """By Catmull-Rom cubics, since linear weights would blur one frame and not another.

    Sums in double precision leave no trace of the axes' order in the single-precision result.
    """
    if not step.any():
        return frame[tuple(slice(along[0], along[-1] + 1) for along in places)]
    for axis, (along, whole, t) in enumerate(zip(places, *np.divmod(step, 1), strict=True)):
        weights = np.array([[-1, 2, -1, 0], [3, -5, 0, 2], [-3, 4, 1, 0], [1, -1, 0, 0]]) / 2
        taps = enumerate(weights @ [t**3, t**2, t, 1], int(whole) - 1)
        frame = reduce(
            add, (w * frame.take(along + tap, axis, mode="clip") for tap, w in taps if w)
        )
    return frame
