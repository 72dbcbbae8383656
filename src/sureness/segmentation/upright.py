"""A study with its axes in one order and direction, so that storage cannot change an outline."""

import itertools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sureness.image import Box, Grid, Lesion, Study
from sureness.segmentation.morphology import relative, shared


class Patch(NamedTuple):
    """The voxels of one box."""

    box: Box
    baseline: NDArray[np.float32]
    gain: NDArray[np.float32]
    """(frame, i, j, k): each post-contrast image minus the baseline."""

    def curves(self, voxels: NDArray[np.intp]) -> NDArray[np.float32]:
        """The gain as (voxel, frame), at flat indices."""
        return self.gain.reshape(len(self.gain), -1)[:, voxels].T

    def enhancement(self, voxels: NDArray[np.intp]) -> NDArray[np.float32]:
        """The voxels' mean gain over their mean baseline, in each frame."""
        return self.curves(voxels).mean(axis=0) / max(self.baseline.ravel()[voxels].mean(), 1e-12)


class Upright:
    """Axes 0, 1 and 2 run as nearly as they can to the right, the front and the head."""

    def __init__(self, study: Study) -> None:
        self.study = study
        cosines = study.affine[:3, :3] / study.grid.spacing_mm
        self._axes = max(
            itertools.permutations(range(3)), key=lambda axes: np.abs(cosines[:, axes]).trace()
        )
        signs = np.where(cosines[:, self._axes].diagonal() < 0, -1, 1)
        self._flipped = tuple(np.flatnonzero(signs < 0).tolist())
        shape = tuple(study.grid.shape[axis] for axis in self._axes)
        affine = study.affine[:, (*self._axes, 3)]
        affine[:, 3] += affine[:, :3] @ np.where(signs < 0, np.subtract(shape, 1), 0)
        affine[:, :3] *= signs
        self.placed = Grid(shape, affine)
        """For coordinates."""
        self.grid = Grid(shape, np.diag([*self.placed.spacing_mm.round(4), 1]))
        """For lengths, which must not depend on the precision that a file format keeps."""
        self._widest: Patch | None = None

    def read(self, box: Box) -> Patch:
        """Voxels that are not finite in every frame count as empty."""
        if self._widest is None or shared(self._widest.box, box) != box:
            self._widest = None  # or two large patches would be held at once
            self._widest = self._read(box)
        inner = relative(box, self._widest.box)
        baseline, gain = self._widest.baseline[inner], self._widest.gain[:, *inner]
        return Patch(box, np.ascontiguousarray(baseline), np.ascontiguousarray(gain))

    def _read(self, box: Box) -> Patch:
        frames = np.moveaxis(self.study.read(self._stored(box)), np.add(self._axes, 1), (1, 2, 3))
        frames = np.ascontiguousarray(np.flip(frames, tuple(a + 1 for a in self._flipped)))
        if not np.isfinite(frames).all():
            frames[:, ~np.isfinite(frames).all(axis=0)] = 0
        frames[1:] -= frames[0]
        return Patch(box, frames[0], frames[1:])

    def as_stored(self, lesion: Lesion) -> Lesion:
        cropped = np.moveaxis(np.flip(lesion.cropped, self._flipped), (0, 1, 2), self._axes)
        box = self._stored(lesion.box)
        return Lesion(self.study.grid, box, cropped.copy(), lesion.notes, lesion.flags)

    def _stored(self, box: Box) -> Box:
        sides = [
            slice(size - side.stop, size - side.start) if axis in self._flipped else side
            for axis, (side, size) in enumerate(zip(box, self.grid.shape, strict=True))
        ]
        return tuple(sides[axis] for axis in np.argsort(self._axes))
