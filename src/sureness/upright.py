"""A study with its axes in one order and direction, so that storage cannot change a result."""

import itertools
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from sureness.image import Box, Grid, Lesion, Study


class Upright:
    """Axes 0, 1 and 2 run as nearly as they can to the right, the front and the head."""

    def __init__(self, study: Study) -> None:
        self.study = study
        cosines = study.affine[:3, :3] / study.grid.spacing_mm
        self._axes = max(
            itertools.permutations(range(3)), key=lambda axes: np.abs(cosines[:, axes]).trace()
        )
        self._signs = np.where(cosines[:, self._axes].diagonal() < 0, -1, 1)
        self._flipped = tuple(np.flatnonzero(self._signs < 0).tolist())
        shape = tuple(study.grid.shape[axis] for axis in self._axes)
        affine = study.affine[:, (*self._axes, 3)]
        affine[:, 3] += affine[:, :3] @ np.where(self._signs < 0, np.subtract(shape, 1), 0)
        affine[:, :3] *= self._signs
        self.placed = Grid(shape, affine)
        """For coordinates."""
        self.grid = Grid(shape, np.diag([*self.placed.spacing_mm.round(4), 1]))
        """For lengths, which must not depend on the precision that a file format keeps."""

    def read(self, box: Box) -> NDArray[np.float32]:
        """As `Study.read`. Voxels that are not finite in every frame count as empty."""
        frames = self.turned(self.study.read(self._stored_box(box)))
        if not np.isfinite(frames).all():
            frames[:, ~np.isfinite(frames).all(axis=0)] = 0
        return frames

    def turned(self, frames: NDArray[np.float32]) -> NDArray[np.float32]:
        """From (frame, i, j, k) as the study stores them."""
        frames = np.moveaxis(frames, np.add(self._axes, 1), (1, 2, 3))
        return np.ascontiguousarray(np.flip(frames, tuple(a + 1 for a in self._flipped)))

    def upright_box(self, stored: Box) -> Box:
        return self._mirrored(tuple(stored[axis] for axis in self._axes))

    def stored_steps(self, steps: NDArray[np.float64]) -> NDArray[np.float64]:
        """Rows of three distances along our axes, as distances along the study's."""
        return (steps * self._signs)[:, np.argsort(self._axes)]

    def as_stored(self, lesion: Lesion) -> Lesion:
        cropped = np.moveaxis(np.flip(lesion.cropped, self._flipped), (0, 1, 2), self._axes)
        box = self._stored_box(lesion.box)
        return replace(lesion, grid=self.study.grid, box=box, cropped=cropped.copy())

    def _stored_box(self, box: Box) -> Box:
        return tuple(self._mirrored(box)[axis] for axis in np.argsort(self._axes))

    def _mirrored(self, box: Box) -> Box:
        return tuple(
            slice(size - side.stop, size - side.start) if axis in self._flipped else side
            for axis, (side, size) in enumerate(zip(box, self.grid.shape, strict=True))
        )
