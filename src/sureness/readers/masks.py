"""Reading a mask onto a study's grid, and writing one."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from isal import igzip
from numpy.typing import NDArray

from sureness import limits
from sureness.errors import InputError
from sureness.image import Grid, Lesion
from sureness.readers.geometry import place_on_grid
from sureness.readers.paths import StrPath, damaged, is_dicom_file, is_volume, study_files
from sureness.readers.segments import (
    MOST_LABELS,
    Segment,
    asks_for_zero,
    bit_field,
    choose_segment,
    covers_all,
)
from sureness.readers.volumes import Volumes, read_volumes

_BREAST_MM3 = 500_000


def read_mask(path: StrPath, grid: Grid, segment: int | str | None = None) -> Lesion:
    """Read a mask, and align it with a study by world coordinates.

    The mask is held against the images when its features are measured.

    Parameters
    ----------
    path
        A NIfTI, NRRD, 3D Slicer .seg.nrrd, MetaImage or DICOM SEG file.
    grid
        The study's grid.
    segment
        A name or a label value, needed only where the file has several. 0 takes the voxels that
        are 0, as I-SPY2's analysis masks need.

    Returns
    -------
    Lesion
        On the study's grid. Its notes say if it was resampled.

    Examples
    --------
    >>> import nibabel, numpy as np
    >>> grid = sureness.Grid((64, 64, 20), np.diag([0.5, 0.5, 2.0, 1.0]))
    >>> labels = np.zeros(grid.shape, np.uint8)
    >>> labels[10:30, 10:30, 5:10], labels[40:42, 40:42, 5] = 1, 2
    >>> nibabel.save(nibabel.Nifti1Image(labels, grid.affine), "labels.nii.gz")
    >>> sureness.read_mask("labels.nii.gz", grid, segment=1).volume_mm3
    1000.0
    """
    path = Path(path)
    if path.is_dir():  # archives keep a SEG alone in its series' folder
        files = study_files(path)
        files = [file for file in files if is_volume(file)] or files
        if len(files) > 1:
            raise InputError(f"{path} is a folder of {len(files)} files. A mask is one file.")
        path = files[0]
    if is_volume(path):
        volumes = read_volumes(path)
        segments, notes = _volume_segments(volumes, path, segment), volumes.notes
    elif is_dicom_file(path):
        from sureness.readers.dicom.segmentation import dicom_segments

        segments, notes = dicom_segments(path, grid, asks_for_zero(segment)), ()
    else:
        raise InputError(f"{path} is not a NIfTI, NRRD, MetaImage or DICOM SEG mask.")
    mask, mask_grid = choose_segment(segments, segment, path).read()
    lesion = place_on_grid(mask, mask_grid, grid, path)
    n_voxels = int(np.count_nonzero(lesion.cropped))
    # A mask cropped to its box may fill its own grid, but not one the size of a breast.
    if covers_all(n_voxels, grid) or (
        covers_all(int(np.count_nonzero(mask)), mask_grid) and lesion.volume_mm3 > _BREAST_MM3
    ):
        raise bit_field(path)
    limits.LESION_VOXELS.check(n_voxels, path)
    return replace(lesion, notes=notes + lesion.notes)


def mask_centre_ras(path: Path, segment: int | str | None = None) -> NDArray[np.float64]:
    """The centroid of a mask that is not DICOM, and so needs no study."""
    segments = _volume_segments(read_volumes(path), path, segment)
    mask, grid = choose_segment(segments, segment, path).read()
    lesion = Lesion.from_mask(mask, grid)
    return grid.crop(lesion.box).to_ras(np.argwhere(lesion.cropped).mean(axis=0))


def mask_bytes(lesion: Lesion) -> bytes:
    """A .nii.gz file on the study's whole grid. The same lesion gives the same bytes."""
    voxels = np.zeros(lesion.grid.shape, np.uint8, order="F")
    voxels[lesion.box] = lesion.cropped
    image = nibabel.Nifti1Image(voxels, lesion.grid.affine)
    image.set_sform(lesion.grid.affine, "scanner")
    image.set_qform(lesion.grid.affine, "scanner")
    image.header.set_xyzt_units("mm")
    return igzip.compress(image.to_bytes(), compresslevel=1, mtime=0)


def _volume_segments(volumes: Volumes, path: Path, wanted: int | str | None) -> list[Segment]:
    def read(layer: int, stored: Any) -> tuple[NDArray[np.bool_], Grid]:
        return volumes.stored[layer] == stored, volumes.grid

    if named := _slicer_segments(volumes, path):
        return [
            Segment(label, name, partial(read, layer, label))
            for name, layer, label in named
            if (volumes.stored[layer] == label).any()
        ]
    if len(volumes.stored) > 1:
        raise InputError(
            f"{path} has {len(volumes.stored)} volumes, so it is an image and not a mask. "
            "Give a 3D label map, or a seed in place of the mask."
        )
    stored = _stored_labels(volumes, path)
    labels = volumes.scale(stored).tolist()
    if asks_for_zero(wanted):
        return [Segment(0, "", lambda: (~np.isin(volumes.stored[0], stored), volumes.grid))]
    if len(stored) > 1 and covers_all(int(np.isin(volumes.stored, stored).sum()), volumes.grid):
        raise bit_field(path)
    return [
        Segment(label, "", partial(read, 0, value))
        for label, value in zip(labels, stored, strict=True)
    ]


def _stored_labels(volumes: Volumes, path: Path) -> NDArray[Any]:
    voxels = volumes.stored[0].ravel("K")
    stored = np.unique(voxels[volumes.scale(voxels) != 0])
    stored = stored[~np.isnan(stored)]
    labels = volumes.scale(stored)
    # Scaling can leave the background a rounding error away from zero.
    kept = np.abs(labels) > 1e-6 * np.abs(labels).max(initial=0)
    stored, labels = stored[kept], labels[kept]
    fractional = len(labels) > 1 and not np.allclose(labels, np.round(labels), atol=1e-3)
    if len(labels) > MOST_LABELS or fractional:
        raise InputError(
            f"{path} has {len(labels):,} different values from {labels.min():g} to "
            f"{labels.max():g}, so it is an image or a probability map, and not a mask. "
            "Threshold it, or give a seed in place of the mask."
        )
    return stored


def _slicer_segments(volumes: Volumes, path: Path) -> list[tuple[str, int, int]]:
    """The name, layer and label of each. Old files have a layer a segment, and do not say so."""
    fields = volumes.fields
    numbers = sorted({int(m[1]) for key in fields if (m := re.match(r"Segment(\d+)_", key))})
    layered = len(volumes.stored) > 1
    segments = []
    for number in numbers:
        layer = str(fields.get(f"Segment{number}_Layer", number if layered else 0))
        label = str(fields.get(f"Segment{number}_LabelValue", 1))
        if not (layer.isdecimal() and label.isdecimal() and int(layer) < len(volumes.stored)):
            raise damaged(path)
        segments.append((fields.get(f"Segment{number}_Name", ""), int(layer), int(label)))
    return segments
