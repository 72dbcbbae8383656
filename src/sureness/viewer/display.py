"""Images and outlines as the page draws them.

The page's axes are the study's own, turned to run as nearly as they can to the patient's left,
back and feet. In radiological orientation each then runs rightwards or downwards on the screen.
"""

import base64
import math
from typing import Any

import numpy as np
from nibabel.orientations import (
    apply_orientation,
    axcodes2ornt,
    inv_ornt_aff,
    io_orientation,
    ornt_transform,
)
from numpy.typing import ArrayLike, NDArray

from sureness.image import Grid, Lesion, Study

SIDES = ("LR", "PA", "IS")
"""Of each RAS axis: the negative end, and the positive."""
OBLIQUE_COSINE = 0.25
"""An axis that leans 15 degrees or more gets a second letter."""
SLAB_VOXELS = 2**19
"""Read at once. So few stay in the processor's cache while they are turned."""


class Display:
    def __init__(self, stored: Grid) -> None:
        own, wanted = io_orientation(stored.affine), axcodes2ornt("LPI")
        self._turn, self._turn_back = ornt_transform(own, wanted), ornt_transform(wanted, own)
        self._stored = stored
        shape = tuple(int(stored.shape[axis]) for axis in np.argsort(self._turn[:, 0]))
        self.grid = Grid(shape, stored.affine @ inv_ornt_aff(self._turn, stored.shape))

    def geometry(self) -> dict[str, Any]:
        directions = (self.grid.affine[:3, :3] / self.grid.spacing_mm).T
        return {
            "shape": self.grid.shape,
            "spacing": self.grid.spacing_mm.tolist(),
            "affine": self.grid.affine[:3].tolist(),
            "sides": [[_side(-direction), _side(direction)] for direction in directions],
            "sliceAxis": int(self._turn[2, 0]),
        }

    def frame(self, study: Study, n: int) -> memoryview:
        """Frame `n` of `Study.read`: a float32 scale, then int16 voxels, first axis fastest."""
        frames = slice(0, study.pre_contrast) if n == 0 else study.pre_contrast + n - 1
        width, height, depth = self._stored.shape
        step = math.ceil(SLAB_VOXELS / (width * height))
        slabs = [slice(start, min(start + step, depth)) for start in range(0, depth, step)]
        parts = []
        for slab in slabs:
            part = np.asarray(study.signal[frames, :, :, slab], np.float32)
            part = part.mean(axis=0) if n == 0 else part
            parts.append(np.where(np.isfinite(part), part, 0))
        # A power of two, so that whole numbers of up to 15 bits come through exactly.
        peak = max(float(np.abs(part).max()) for part in parts) or 1.0
        scale = 2.0 ** math.ceil(math.log2(peak / np.iinfo(np.int16).max))
        content = np.empty(2 + width * height * depth, "<i2")
        content[:2].view("<f4")[0] = scale
        voxels = apply_orientation(content[2:].reshape(self.grid.shape, order="F"), self._turn_back)
        for slab, part in zip(slabs, parts, strict=True):
            voxels[:, :, slab] = np.rint(part / scale)
        return content.data.cast("B")

    def outline(self, lesion: Lesion) -> dict[str, Any]:
        """The mask inside its bounding box, a bit a voxel and the first axis fastest."""
        ends = [[side.start for side in lesion.box], [side.stop - 1 for side in lesion.box]]
        mask = apply_orientation(lesion.cropped, self._turn)
        bits = np.packbits(mask.ravel(order="F"), bitorder="little")
        return {
            "start": self.box(self._stored.to_ras(ends))[0],
            "shape": mask.shape,
            "bits": base64.b64encode(bits.tobytes()).decode(),
        }

    def voxel(self, point_ras: ArrayLike) -> list[Any]:
        return np.floor(self.grid.to_voxel(point_ras) + 0.5).astype(int).tolist()

    def box(self, corners_ras: ArrayLike) -> list[list[int]]:
        """The first and last voxels."""
        voxels = np.array(self.voxel(corners_ras))
        return [voxels.min(axis=0).tolist(), voxels.max(axis=0).tolist()]


def _side(direction: NDArray[np.float64]) -> str:
    """Where a direction points in the patient, the main way first: "L", or "LP" if it leans."""
    axes = [a for a in np.argsort(-np.abs(direction)) if abs(direction[a]) > OBLIQUE_COSINE]
    return "".join(SIDES[axis][int(direction[axis] > 0)] for axis in axes)
