"""The part of a study in which a lesion is sought, as the signal that it gains."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from sureness.image import Box
from sureness.segmentation.morphology import Mask, Spacing
from sureness.upright import Upright

Image = NDArray[np.float32]

SMOOTHING_MM = 0.7
"""About one pixel: enough to keep noise from breaking a lesion up, and it moves no edge."""
EARLY = 0.4
"""The lesion is outlined in the first frame that has this share of its gain. Parenchyma catches up
in later ones."""


class Patch(NamedTuple):
    box: Box
    frames: Image
    """The baseline, then each post-contrast image."""
    gain: Image
    """One frame less the baseline, smoothed. A ratio would make lesions of the noise in fat."""

    frame: int
    """Which frame that is."""

    @classmethod
    def read(
        cls, view: Upright, box: Box, frame: int | None = None, at: Mask | None = None
    ) -> Self:
        """By default in the early frame of what enhances most, in the box or `at` some voxels."""
        frames = view.read(box)
        frame = frame or _early_frame(
            frames.reshape(len(frames), -1) if at is None else frames[:, at]
        )
        sigma = SMOOTHING_MM / view.grid.spacing_mm
        gain = ndimage.gaussian_filter(frames[frame] - frames[0], sigma, truncate=3)
        return cls(box, frames, gain, frame)

    def enhancement(self, voxels: Mask) -> NDArray[np.float64]:
        """The voxels' mean gain over their mean baseline, in each post-contrast frame."""
        signal = self.frames[:, voxels].mean(axis=1, dtype=float)
        return (signal[1:] - signal[0]) / max(signal[0], 1e-30)

    def noise(self, spacing: Spacing) -> float:
        """The standard deviation of one voxel's gain, before smoothing.

        The lower quartile of a difference between two voxels is 0.45 of it, and passes over edges.
        """
        lines = np.moveaxis(self.frames[self.frame] - self.frames[0], int(spacing.argmin()), 0)
        measured = np.moveaxis(self.frames[self.frame], int(spacing.argmin()), 0) != 0  # no padding
        differences = abs(lines - np.roll(lines, 2, axis=0))[measured]
        sample = differences[:: 1 + len(differences) // 10_000]
        return float(np.quantile(sample, 0.25) / 0.45) if len(sample) else 0.0


def _early_frame(signal: Image) -> int:
    """From (frame, voxel)."""
    gains = signal[1:] - signal[0]
    total = gains.sum(axis=0)
    curve = gains[:, total >= np.quantile(total, 0.95)].mean(axis=1)
    return 1 + int(np.argmax(curve >= EARLY * curve.max()))
