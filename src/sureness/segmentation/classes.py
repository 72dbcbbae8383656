"""The two classes of fuzzy c-means: the lesion, and the tissue most easily taken for it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sureness.clustering import fuzzy_c_means
from sureness.segmentation.morphology import Mask, Spacing, within
from sureness.segmentation.upright import Patch

Curve = NDArray[np.floating]

CLASS_VOXELS = 2000
SHELL_MM = 5.1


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

        It passes 1/2 exactly where the lesion membership does. In a voxel that mixes the two
        tissues, it is the lesion's share of the volume.
        """
        step = self.lesion - self.surroundings
        weights = (step / max(float(step @ step), 1e-30)).astype(np.float32)
        return np.tensordot(weights, gain, 1) - np.float32(weights @ self.surroundings)

    @property
    def likeness(self) -> float:
        """The surroundings' gain over the lesion's, in the frame that separates them best."""
        enhanced = self.lesion >= 0.25 * self.lesion.max()
        return float(np.min(self.surroundings[enhanced] / self.lesion[enhanced], initial=1.0))


def fit_classes(patch: Patch, body: Mask, enhancing: Mask, spacing: Spacing) -> Classes:
    """Cluster the body's enhancing voxels with as many from the brightest third of its shell.

    Equal numbers keep the clustering from splitting whichever of the two is far larger.
    """
    inside = patch.curves(_spread(np.flatnonzero(body & enhancing), CLASS_VOXELS))
    lesion = inside.mean(axis=0)
    # The shell starts a voxel out, past the partial volumes.
    gap = within(body, 0.51 * max(2.1, spacing.max()), spacing)
    shell = np.flatnonzero(within(body, SHELL_MM, spacing) & ~gap & ~enhancing)
    if shell.size == 0:
        return Classes.split_at(lesion, 0.6)
    shell = _spread(shell, 3 * CLASS_VOXELS)
    # Ranked by their neighbours, or the brightest would be those with the most noise.
    strides = np.array(body.strides)
    neighbours = np.clip(shell + np.concatenate([strides, -strides])[:, None], 0, body.size - 1)
    brightness = np.median((patch.curves(neighbours.ravel()) @ lesion).reshape(6, -1), axis=0)
    outside = patch.curves(shell[np.argsort(brightness, kind="stable")[-CLASS_VOXELS:]])
    start = [lesion, outside.mean(axis=0)]
    classes = Classes(*fuzzy_c_means(np.concatenate([inside, outside]), start).prototypes)
    return Classes.split_at(classes.lesion, 0.6) if _is_one_tissue(classes) else classes


def _spread(voxels: NDArray[np.intp], n: int) -> NDArray[np.intp]:
    """Exactly n, evenly from first to last, repeating if there are too few."""
    return voxels[np.arange(n) * len(voxels) // n]


def _is_one_tissue(classes: Classes) -> bool:
    """Whether the surroundings are a weaker part of the lesion. Parenchyma enhances late."""
    early = classes.surroundings[0] > 0.7 * classes.surroundings.max()
    return classes.likeness > (0.6 if early else 0.75)
