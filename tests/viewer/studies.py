"""One scene with two lesions, stored in several ways."""

import csv
from functools import cache

import nibabel
import numpy as np
from scipy.spatial.transform import Rotation

from sureness.image import Grid

TIMES = "0 60 150 240"
LARGE = np.array([14.0, 9.0, 6.0])
SMALL = np.array([-16.0, -10.0, -8.0])
NOTHING = np.array([-20.0, 20.0, 16.0])

# Each stored axis in RAS mm, and the number of voxels along it.
STORAGE = {
    "axial": (np.diag([-1.0, -1.0, 2.0]), (72, 64, 26)),
    "sagittal": (np.array([[0, 0, 2.0], [-1, 0, 0], [0, -1, 0]]), (64, 52, 36)),
    "oblique": (
        Rotation.from_euler("z", 25, degrees=True).as_matrix() @ np.diag([1.0, 1.2, -2.0]),
        (72, 56, 26),
    ),
}


def grid_of(storage):
    axes, shape = STORAGE[storage]
    origin = -axes @ (np.array(shape) - 1) / 2
    return Grid(shape, nibabel.affines.from_matvec(axes, origin))


@cache
def signal_of(storage):
    """(frame, i, j, k)"""
    grid = grid_of(storage)
    points = grid.to_ras(np.moveaxis(np.indices(grid.shape), 0, -1))
    signal = np.random.default_rng(0).normal(100, 3, (4, *grid.shape))
    for centre, radius, curve in ((LARGE, 9, [0, 160, 140, 120]), (SMALL, 6, [0, 90, 120, 140])):
        signal[:, np.linalg.norm(points - centre, axis=-1) < radius] += np.c_[curve]
    return signal.astype(np.int16)


def write_study(folder, storage):
    path = folder / f"{storage}.nii"
    nibabel.Nifti1Image(
        np.moveaxis(signal_of(storage), 0, -1), grid_of(storage).affine
    ).to_filename(path)
    return path


def write_manifest(folder, rows):
    """A row's study may be the name of a way of storage."""
    for row in rows:
        if row["study"] in STORAGE:
            row.update(study=write_study(folder, row["study"]).name, times=TIMES)
    path = folder / "manifest.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(name for row in rows for name in row)))
        writer.writeheader()
        writer.writerows(rows)
    return path


def seeded(case_id, study, point_ras):
    return {"id": case_id, "study": study} | dict(
        zip(("seed_r", "seed_a", "seed_s"), point_ras, strict=True)
    )
