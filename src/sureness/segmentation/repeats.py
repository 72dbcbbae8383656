"""Two outlines compared: from other clicks in a lesion, or of two lesions in a study."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from sureness.image import Lesion, enclosing
from sureness.segmentation.morphology import part_in


def other_seeds(lesion: Lesion, n: int, rng: np.random.Generator | int) -> NDArray[np.float64]:
    """Points, in RAS mm, where another reader might click: the deeper half of the lesion's voxels.

    They differ from each other unless the lesion has too few voxels.
    """
    inside = np.pad(lesion.cropped, 1)
    depth_mm = ndimage.distance_transform_edt(inside, lesion.grid.spacing_mm)
    voxels = np.argwhere(depth_mm >= np.median(depth_mm[inside]))
    chosen = np.random.default_rng(rng).choice(voxels, n, replace=n > len(voxels))
    return lesion.grid.to_ras(chosen - 1 + [side.start for side in lesion.box])


def dice(a: Lesion, b: Lesion) -> float:
    """Twice the shared volume over the summed volumes, of two outlines on one grid."""
    both = enclosing(a.box, b.box)
    shared = np.count_nonzero(a.mask_in(both) & b.mask_in(both))
    return float(2 * shared / (np.count_nonzero(a.cropped) + np.count_nonzero(b.cropped)))


def same_tumour(a: Lesion, b: Lesion) -> bool:
    """Whether most of either outline lies in the other."""
    one_grid = a.grid.shape == b.grid.shape and np.allclose(a.grid.affine, b.grid.affine)
    return one_grid and max(part_in(a, b), part_in(b, a)) > 0.5
