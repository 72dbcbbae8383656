"""The outline at a seed."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from sureness.clustering import fuzzy_c_means
from sureness.errors import LesionError
from sureness.image import Box, Lesion, Study


def outline(study: Study, seed_ras: NDArray[np.float64], limits: Box | None) -> Lesion:
    grid, spacing = study.grid, study.grid.spacing_mm
    seed = np.rint(grid.to_voxel(seed_ras)).astype(int)
    box = limits or grid.widen(tuple(slice(i, i + 1) for i in seed), 10.1 // spacing)
    while True:
        frames = study.read(box)
        curves = (frames[1:] - frames[0]).reshape(len(frames) - 1, -1).T
        ranked = curves[np.argsort(curves.mean(axis=1))]
        start = [ranked[: len(ranked) // 2].mean(0), ranked[-len(ranked) // 100 :].mean(0)]
        clusters = fuzzy_c_means(curves, start)
        mask = ndimage.binary_fill_holes(clusters.nearest(curves).reshape(frames.shape[1:]) == 1)
        inner = ndimage.distance_transform_edt(mask, spacing) > 1.6
        core = ndimage.distance_transform_edt(~inner, spacing) <= 1.6
        at = tuple(seed - [side.start for side in box])
        if not inner.any() or not core[at]:
            raise LesionError("nothing there enhances more than its surroundings.")
        labels = ndimage.label(core)[0]
        core = labels == labels[at]
        near = ndimage.distance_transform_edt(~core, spacing) <= 2.1
        lesion = Lesion.from_mask(ndimage.binary_propagation(core, mask=mask & near), grid, box)
        needed = grid.widen(lesion.box, 4.1 // spacing)
        wider = tuple(
            slice(min(a.start, b.start), max(a.stop, b.stop))
            for a, b in zip(box, needed, strict=True)
        )
        if limits or wider == box:
            return lesion
        box = wider
