"""The two classes of fuzzy c-means: the lesion, and the tissue most easily taken for it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sureness.clustering import fuzzy_c_means
from sureness.segmentation.morphology import Mask, Spacing, within
from sureness.segmentation.upright import Patch

Curve = NDArray[np.floating]

CLASS_VOXELS = 5000
"""With fewer, the choice of sample moves the outline from one seed to the next."""
SHELL_MM = 5.1
FIRST_LEVEL = 0.72
"""Starting high and working down keeps enhancing parenchyma out of the first outline."""
FAINT = 0.35
"""Thin vessels and rims fade in and out with partial volume, and are followed to this share."""


class Classes(NamedTuple):
    """The prototypes, as signal gained in each post-contrast frame."""

    lesion: Curve
    surroundings: Curve

    @classmethod
    def split_at(cls, lesion: Curve, level: float) -> "Classes":
        """Classes whose boundary is at this fraction of the lesion's gain."""
        return cls(lesion, (2 * level - 1) * lesion)

    def share(self, gain: Curve) -> NDArray[np.float32]:
        """Where each curve of (frame, ...) lies from the surroundings (0) to the lesion (1).

        It passes 1/2 where the lesion membership does. In a voxel that mixes the two tissues, it
        is the lesion's share of the volume.
        """
        step = self.lesion - self.surroundings
        weighted = step * _emphasis(len(step))
        weights = (weighted / max(float(weighted @ step), 1e-30)).astype(np.float32)
        return np.tensordot(weights, gain, 1) - np.float32(weights @ self.surroundings)

    @property
    def ratios(self) -> Curve:
        """The surroundings' gain over the lesion's, in each frame where the lesion has enhanced."""
        enhanced = self.lesion > 0.25 * self.lesion.max()
        return self.surroundings[enhanced] / self.lesion[enhanced] if enhanced.any() else np.ones(1)

    @property
    def likeness(self) -> float:
        """The ratio in the frame that separates the classes best."""
        return float(self.ratios.min())


def fit_classes(patch: Patch, body: Mask, enhancing: Mask, spacing: Spacing) -> Classes:
    """Cluster the body's enhancing voxels with as many from the brightest third of its shell.

    Equal numbers keep the clustering from splitting whichever of the two is far larger.
    """
    own = np.flatnonzero(body & enhancing)
    n = min(CLASS_VOXELS, max(len(own), 500))
    inside = patch.curves(_spread(own, n))
    lesion = inside.mean(axis=0)
    # The shell starts a voxel out, past the partial volumes.
    gap = within(body, 0.51 * max(2.1, spacing.max()), spacing)
    shell = np.flatnonzero(within(body, SHELL_MM, spacing) & ~gap)
    if enhancing.flat[shell].all():
        return Classes.split_at(lesion, 0.6)
    shell = _spread(shell, 3 * n)
    levels = _neighbours_median(np.tensordot(lesion / (lesion @ lesion), patch.gain, 1), shell)
    ranked = shell[np.argsort(levels, kind="stable")]
    outside = patch.curves(ranked[np.argsort(~enhancing.flat[ranked], kind="stable")[-n:]])
    scale = np.sqrt(_emphasis(len(lesion)))
    start = np.array([lesion, outside.mean(axis=0)])
    clusters = fuzzy_c_means(np.concatenate([inside, outside]) * scale, start * scale)
    classes = Classes(*clusters.prototypes / scale)
    if _is_one_tissue(classes, levels):
        return Classes.split_at(classes.surroundings, FIRST_LEVEL)
    return classes


def _emphasis(n_frames: int) -> Curve:
    """The weight of each frame in a squared distance. Parenchyma catches up in the later ones."""
    return 1 / np.arange(1, n_frames + 1)


def _neighbours_median(image: Curve, voxels: NDArray[np.intp]) -> Curve:
    """Judged by their own values, the brightest voxels would be those with the most noise."""
    strides = np.array(image.strides) // image.itemsize
    neighbours = voxels + np.concatenate([strides, -strides])[:, None]
    return np.sort(image.take(neighbours, mode="clip"), axis=0)[2:4].mean(axis=0)


def _spread(voxels: NDArray[np.intp], n: int) -> NDArray[np.intp]:
    """Exactly n, evenly from first to last, repeating if there are too few."""
    return voxels[np.arange(n) * len(voxels) // n]


def _is_one_tissue(classes: Classes, levels: Curve) -> bool:
    """Whether a shell, at these fractions of the lesion's gain, is a weaker part of it.

    It then has the lesion's kinetics, where parenchyma lags, and rises towards it without a step.
    """
    ratios = classes.ratios
    in_step = ratios.min() > 0.7 * ratios.max()
    high, highest = np.quantile(levels, [0.78, 0.93])
    graded = highest - high > 0.1 * (1 - high)
    return classes.likeness > (0.5 if in_step and graded else 0.75)
