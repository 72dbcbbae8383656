"""The segments of a DICOM SEG file."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from numpy.typing import NDArray
from pydicom.pixels.utils import pixel_array
from pydicom.uid import RTStructureSetStorage

from sureness import limits
from sureness.errors import InputError
from sureness.image import LPS_TO_RAS, Grid
from sureness.readers.dicom.scanning import PARSING_ERRORS
from sureness.readers.dicom.stacks import SAME_PLACE_MM
from sureness.readers.geometry import DicomGrid, digest
from sureness.readers.paths import damaged
from sureness.readers.segments import Segment, bit_field, covers_all


def dicom_segments(path: Path, study_grid: Grid, zero: bool = False) -> list[Segment]:
    """With `zero`, the one segment is the voxels that the frames leave at 0."""
    with _naming_damage(path):
        dataset = pydicom.dcmread(path, force=True)
        _check(dataset, study_grid, path)
        if zero:
            return [Segment(0, "", partial(_read, dataset, 0, study_grid, path))]
        return [
            Segment(
                item.SegmentNumber,
                str(item.get("SegmentLabel", "")),
                partial(_read, dataset, item.SegmentNumber, study_grid, path),
            )
            for item in dataset.SegmentSequence
            if item.SegmentNumber != 0  # a label map's background
        ]


@contextmanager
def _naming_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (*PARSING_ERRORS, AttributeError, RuntimeError) as error:
        raise damaged(path) from error


def _check(dataset: Any, study_grid: Grid, path: Path) -> None:
    if dataset.SOPClassUID == RTStructureSetStorage:
        raise InputError(
            f"{path} is an RTSTRUCT, which holds contours and not voxels. Convert it to a label "
            "map: load it in 3D Slicer with SlicerRT, and save it as .seg.nrrd."
        )
    if dataset.Modality != "SEG":
        raise InputError(f"{path} is DICOM but not a segmentation (SEG), so it is not a mask.")
    limits.VOXELS.check(dataset.Rows * dataset.Columns, path)
    ours = study_grid.frames_of_reference if isinstance(study_grid, DicomGrid) else None
    theirs = dataset.get("FrameOfReferenceUID")
    if ours and theirs and digest(theirs) not in ours:
        raise InputError(
            f"{path} has another frame of reference than the study, so it was drawn on another "
            "exam. If only anonymising changed the UID, convert the mask to NIfTI."
        )


def _read(
    dataset: Any, number: int, study_grid: Grid, path: Path
) -> tuple[NDArray[np.bool_], Grid]:
    with _naming_damage(path):
        label_map = dataset.SegmentationType == "LABELMAP"
        frames = {
            index: groups
            for index, groups in enumerate(dataset.PerFrameFunctionalGroupsSequence)
            if label_map
            or number == 0
            or _group(dataset, groups, "SegmentIdentification").ReferencedSegmentNumber == number
        }
        if not frames:
            return np.zeros((1, 1, 1), bool), study_grid
        grid, depths = _place_frames(dataset, list(frames.values()), study_grid, path)
        stored = np.zeros(grid.shape, np.uint8, order="F")
        for index, depth in zip(frames, depths, strict=True):
            image = _frame(dataset, index).T
            if label_map:
                image = image == number if number else image != 0
            stored[:, :, depth] |= image
        if number == 0:
            return (stored == 0) & np.isin(np.arange(grid.shape[2]), depths), grid
        return _occupied(stored, grid, dataset.get("MaximumFractionalValue", 1), path), grid


def _frame(dataset: Any, index: int) -> NDArray[Any]:
    """One-bit frames follow each other without padding, and pydicom cannot start within a byte."""
    n_pixels = dataset.Rows * dataset.Columns
    if dataset.BitsAllocated == 1 and n_pixels % 8 and dataset.get("NumberOfFrames", 1) > 1:
        limits.VOXELS.check(n_pixels * dataset.NumberOfFrames, dataset.filename)
        return dataset.pixel_array[index]
    return pixel_array(dataset, index=index)


def _occupied(stored: NDArray[np.uint8], grid: Grid, full: int, path: Path) -> NDArray[np.bool_]:
    """A lone value is a label, whatever fraction the header makes of it."""
    marked = stored != 0
    values = stored[marked]
    if values.size == 0 or values.min() == values.max():
        return marked
    if covers_all(values.size, grid):
        raise bit_field(path)
    return stored >= full / 2


def _group(dataset: Any, groups: Any, name: str) -> Any:
    """A frame's own functional group, or else the one that all frames share."""
    keyword = f"{name}Sequence"
    return (groups.get(keyword) or dataset.SharedFunctionalGroupsSequence[0][keyword].value)[0]


def _place_frames(
    dataset: Any, frames: list[Any], study_grid: Grid, path: Path
) -> tuple[Grid, list[int]]:
    """A grid that holds the frames, and the slice of each. Empty frames are often omitted."""
    orientation = _group(dataset, frames[0], "PlaneOrientation").ImageOrientationPatient
    across, down = np.array(orientation, float).reshape(2, 3) * LPS_TO_RAS
    normal = np.cross(across, down)
    positions = [_group(dataset, groups, "PlanePosition").ImagePositionPatient for groups in frames]
    positions_ras = np.array(positions, float) * LPS_TO_RAS
    depths = positions_ras @ normal
    measures = _group(dataset, frames[0], "PixelMeasures")
    study_step = np.abs(normal @ study_grid.affine[:3, :3]).max()
    step = _step_mm(depths - depths.min(), measures, study_step)

    row_step, column_step = map(float, measures.PixelSpacing)
    affine = np.eye(4)
    affine[:3, :3] = np.column_stack([across * column_step, down * row_step, normal * step])
    affine[:3, 3] = positions_ras[depths.argmin()]
    grid = Grid((dataset.Columns, dataset.Rows, round(np.ptp(depths) / step) + 1), affine)
    limits.VOXELS.check(math.prod(grid.shape), path)
    voxels = grid.to_voxel(positions_ras)
    slices = np.round(voxels[:, 2])
    if np.abs(voxels - slices[:, None] * [0, 0, 1]).max() > 0.25:
        raise InputError(f"The frames of {path} do not form an even stack. Convert it to NIfTI.")
    return grid, slices.astype(int).tolist()


def _step_mm(depths: NDArray[np.float64], measures: Any, study_step: float) -> float:
    """The declared step, else the study's, else the least gap: the first that all frames fit."""
    gaps = np.diff(np.sort(depths))
    gaps = gaps[gaps > SAME_PLACE_MM]
    least = gaps.min(initial=math.inf)
    thickness = float(measures.get("SliceThickness") or math.inf)
    # Frames that mostly touch, by their own thickness, were drawn on slices that far apart.
    touching = thickness > 0.9 * least and 2 * np.sum(gaps < 1.1 * least) > len(gaps)
    declared = abs(float(measures.get("SpacingBetweenSlices") or 0))
    for step in (declared, 0 if touching else study_step):
        if step > 0 and np.abs(depths / step - np.round(depths / step)).max() < 0.1:
            return step
    return float(depths.max() / round(depths.max() / least))
