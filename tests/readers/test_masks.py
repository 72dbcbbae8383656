"""Masks in each format, on their own grids."""

import itertools
from dataclasses import replace

import highdicom
import nibabel
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from numpy.testing import assert_array_equal
from pydicom.sr.codedict import codes
from pydicom.uid import RTStructureSetStorage, generate_uid
from scipy.spatial.transform import Rotation

from sureness import Grid, InputError, Lesion, LesionError, read_mask, read_study
from sureness.readers.masks import mask_bytes
from tests.readers.writers import (
    SAGITTAL,
    classic_slices,
    save,
    small_study,
    write_dicom,
    write_nrrd_array,
)

STUDY = small_study(shape=(16, 12, 9), axes=SAGITTAL)
GRID = STUDY.grid
MASK = np.zeros(GRID.shape, np.uint8)
MASK[3:9, 2:7, [1, 2, 5]] = np.random.default_rng(0).random((6, 5, 3)) < 0.7
SECOND = np.roll(MASK, (7, 1), axis=(0, 2))


@pytest.fixture
def write(tmp_path):
    def write(voxels, affine=GRID.affine, name="mask.nii.gz"):
        if name.endswith(".nrrd"):
            return write_nrrd_array(voxels, affine, tmp_path / name)
        nibabel.save(nibabel.Nifti1Image(voxels, affine), tmp_path / name)
        return tmp_path / name

    return write


@pytest.mark.parametrize("name", ["mask.nii.gz", "mask.nrrd"])
def test_flipped_permuted_cropped_and_rounded(name, write):
    image = nibabel.Nifti1Image(MASK, GRID.affine)
    for axes, signs, part in itertools.product(
        itertools.permutations(range(3)),
        [(1, 1, 1), (-1, 1, -1)],
        [image, image.slicer[3:9, 2:7, 1:6]],
    ):
        moved = part.as_reoriented(np.column_stack([axes, signs]))
        lesion = read_mask(write(np.asarray(moved.dataobj), moved.affine.round(2), name), GRID)
        assert_array_equal(lesion.mask, MASK)
        assert not lesion.notes


def test_rounded_spacing_does_not_drift_across_a_wide_image(write):
    grid = Grid((512, 4, 4), np.diag([0.703125, 1, 1, 1]))
    mask = np.zeros(grid.shape, np.uint8)
    mask[440:470, 1:3, 1:3] = 1
    assert_array_equal(read_mask(write(mask, grid.affine.round(2)), grid).mask, mask)
    # Two more voxels show a grid that really is of 0.7 mm.
    finer = np.pad(mask, [(0, 2), (0, 0), (0, 0)])
    assert read_mask(write(finer, grid.affine.round(2)), grid).box[0] == slice(438, 468)


def test_another_grid_is_resampled_as_itk_does(write):
    affine = np.eye(4)
    affine[:3, :3] = 0.45 * Rotation.from_euler("xy", [20, 35], degrees=True).as_matrix()
    affine[:3, 3] = GRID.to_ras([8, 6, 4]) - affine[:3, :3] @ [10, 10, 10]
    ball = np.uint8(np.linalg.norm(np.indices((20, 20, 20)) - 9.7, axis=0) < 6.5)
    path, reference = write(ball, affine), sitk.ReadImage(write(MASK, name="image.nii"))
    expected = sitk.Resample(sitk.ReadImage(path), reference, interpolator=sitk.sitkNearestNeighbor)
    lesion = read_mask(path, GRID)
    assert_array_equal(lesion.mask, sitk.GetArrayFromImage(expected).T)
    assert "resampled" in lesion.notes[0]


@pytest.mark.parametrize("shift", [10, 200])
def test_a_mask_outside_the_image_is_refused_with_both_extents(shift, write):
    affine = GRID.affine + np.outer([shift, 0, 0, 0], [0, 0, 0, 1])
    with pytest.raises(InputError, match=r"outside the image.*spans L .* the image L -47.0 to"):
        read_mask(write(MASK, affine), GRID)


@pytest.mark.parametrize(
    "voxels", [MASK * 255, MASK * 2, MASK / 255, np.where(MASK, 1, np.nan), MASK[..., None]]
)
def test_a_lone_label_is_used(voxels, write):
    assert_array_equal(read_mask(write(voxels), GRID).mask, MASK)


def test_a_mask_stored_with_a_scale(tmp_path):
    nibabel.save(nibabel.Nifti1Image(MASK * 1.0, GRID.affine, dtype=np.int16), tmp_path / "a.nii")
    assert_array_equal(read_mask(tmp_path / "a.nii", GRID).mask, MASK)


def test_several_labels_need_a_choice(write):
    path = write(MASK + 3 * SECOND)
    with pytest.raises(InputError, match=r"2 segments: 1, 3. Choose with `segment`"):
        read_mask(path, GRID)
    with pytest.raises(InputError, match="matches 0"):
        read_mask(path, GRID, 2)
    for segment in (3, "3"):
        assert_array_equal(read_mask(path, GRID, segment).mask, SECOND)


def test_layered_slicer_segments(tmp_path):
    overlapping = np.roll(MASK, 1, axis=0)
    described = [("Tumour", 0, 1), ("Node", 0, 2), ("Margin", 1, 1), ("Unused", 1, 2)]
    fields = {
        f"Segment{number}_{key}": value
        for number, values in enumerate(described)
        for key, value in zip(("Name", "Layer", "LabelValue"), values, strict=True)
    }
    layers = np.stack([MASK + 2 * SECOND, overlapping])
    path = write_nrrd_array(layers, GRID.affine, tmp_path / "a.seg.nrrd", **fields)
    for segment, expected in (("tumour", MASK), (2, SECOND), ("Margin", overlapping)):
        assert_array_equal(read_mask(path, GRID, segment).mask, expected)
    with pytest.raises(InputError, match='3 segments: 1 "Tumour", 2 "Node", 1 "Margin"'):
        read_mask(path, GRID)
    with pytest.raises(InputError, match="matches 2"):
        read_mask(path, GRID, 1)


BIT_FIELD = np.where(MASK, 0, np.where(SECOND, 17, 49)).astype(np.uint8)


@pytest.mark.parametrize(
    ("voxels", "message"),
    [
        (STUDY.signal[1], "an image or a probability map"),
        (MASK * 0.5 + SECOND * 0.75, "an image or a probability map"),
        (np.moveaxis(STUDY.signal, 0, -1), "an image and not a mask"),
        (1 - MASK, "inverted"),
        (BIT_FIELD, "bit field"),
    ],
)
def test_what_is_no_mask_is_refused(voxels, message, write):
    with pytest.raises(InputError, match=message):
        read_mask(write(voxels), GRID)


def test_the_lesion_of_a_bit_field_is_segment_0(write, tmp_path):
    for path in (write(BIT_FIELD), write_seg(tmp_path, [BIT_FIELD / 255], "FRACTIONAL")):
        with pytest.raises(InputError, match="set `segment` to 0"):
            read_mask(path, GRID)
        for segment in (0, "0"):
            assert_array_equal(read_mask(path, GRID, segment).mask, MASK)
    with pytest.raises(InputError, match="covers nearly everything"):
        read_mask(write(MASK), GRID, 0)


def write_named_segments(folder, *names):
    fields = {"Segment0_Name": "@0", "Segment1_Name": "@1", "Segment1_LabelValue": "2"}
    path = write_nrrd_array(MASK + 2 * SECOND, GRID.affine, folder / "a.seg.nrrd", **fields)
    for number, name in enumerate(names):
        path.write_bytes(path.read_bytes().replace(f":=@{number}".encode(), f":={name}".encode()))
    return path


@pytest.mark.parametrize(
    ("names", "segment"),
    [
        (("Gefäß", "Läsion"), "LA\u0308SION"),
        (("血管", "病灶"), "病灶"),
        (("血管2", "病灶1"), "2"),
        (("2", "1"), 2),
        (("2", "1"), "label 2"),
        (("2", "1"), "name 1"),
    ],
)
def test_segment_names_in_any_script(names, segment, tmp_path):
    assert_array_equal(
        read_mask(write_named_segments(tmp_path, *names), GRID, segment).mask, SECOND
    )


def test_text_that_is_one_segments_name_and_anothers_label_is_refused(tmp_path):
    with pytest.raises(InputError, match="as `name 2` or `label 2`"):
        read_mask(write_named_segments(tmp_path, "2", "1"), GRID, "2")


@pytest.mark.parametrize("name", ["mask.mha", "mask.mhd", "mask.nhdr"])
def test_masks_written_by_itk(name, write, tmp_path):
    sitk.WriteImage(sitk.ReadImage(write(MASK)), tmp_path / name, True)
    assert_array_equal(read_mask(tmp_path / name, GRID).mask, MASK)


@pytest.mark.parametrize("voxels", [MASK, MASK.T])
@pytest.mark.parametrize("diagonal", [(1, 1, 1, 1), (-1, -1, 1, 1), (0.75, 0.625, 2, 1)])
def test_a_mask_that_lost_its_position_is_not_placed_by_chance(diagonal, voxels, write):
    affine = np.diag([0.75, 0.625, 2, 1])
    affine[:3, 3] = -3, -2, -1
    with pytest.raises(InputError, match="no position"):
        read_mask(write(voxels, np.diag(diagonal)), Grid(GRID.shape, affine))


def test_where_neither_has_a_position_a_mask_is_taken_voxel_for_voxel(write):
    sized = Grid(GRID.shape, np.diag([0.75, 0.625, 2, 1]))
    assert_array_equal(read_mask(write(MASK, np.diag([-1, -1, 1, 1])), sized).mask, MASK)
    with pytest.raises(InputError, match="the study has none"):
        read_mask(write(MASK, sized.affine), Grid(GRID.shape, np.eye(4)))


def test_an_empty_mask_fails_only_its_lesion(write):
    with pytest.raises(LesionError, match="empty"):
        read_mask(write(MASK * 0), GRID)


@pytest.mark.parametrize("part", [np.s_[4, 4, 4], np.s_[2:9, 4, 4], np.s_[..., 0], np.s_[::5, ::5]])
def test_specks_lines_and_slices_are_read(part, write):
    mask = MASK * 0
    mask[part] = 1
    assert_array_equal(read_mask(write(mask), GRID).mask, mask)


def test_the_ibsi_mask_may_fill_its_grid(write):
    grid = Grid((5, 4, 4), np.diag([2.0, 2, 2, 1]))
    assert read_mask(write(np.ones(grid.shape), grid.affine), grid).volume_mm3 == 640


def test_written_masks_read_back_and_are_reproducible(tmp_path):
    lesion = Lesion.from_mask(MASK > 0, GRID)
    (tmp_path / "a.nii.gz").write_bytes(mask_bytes(lesion))
    image = sitk.ReadImage(tmp_path / "a.nii.gz")
    assert_array_equal(sitk.GetArrayFromImage(image).T, MASK)
    assert mask_bytes(read_mask(tmp_path / "a.nii.gz", GRID)) == mask_bytes(lesion)


def write_seg(folder, masks, kind="BINARY", study=STUDY, **options):
    """By highdicom, which omits empty frames."""
    sources = classic_slices(study)[: study.grid.shape[2]]
    save(sources, folder / "sources")
    descriptions = [
        highdicom.seg.SegmentDescription(
            number, f"lesion {number}", codes.SCT.Tissue, codes.SCT.Mass, "MANUAL"
        )
        for number in range(1, len(masks) + 1)
    ]
    voxels = np.stack([mask.T for mask in masks], axis=-1)
    series = (generate_uid(), 99, generate_uid(), 1, "maker", "model", "1", "1")
    seg = highdicom.seg.Segmentation(sources, voxels, kind, descriptions, *series, **options)
    seg.save_as(folder / "seg.dcm")
    return folder / "seg.dcm"


@pytest.mark.parametrize("kind", ["BINARY", "FRACTIONAL", "LABELMAP"])
def test_dicom_seg(kind, tmp_path):
    grid = read_study(write_dicom(STUDY, tmp_path / "study")).grid
    path = write_seg(tmp_path, [MASK, SECOND], kind)
    with pytest.raises(InputError, match='1 "lesion 1", 2 "lesion 2"'):
        read_mask(path, grid)
    for segment, expected in ((1, MASK), ("lesion 2", SECOND)):
        lesion = read_mask(path, GRID, segment)
        assert_array_equal(lesion.mask, expected)
        assert not lesion.notes
        assert read_mask(path, grid, segment).volume_mm3 == pytest.approx(lesion.volume_mm3)


@pytest.mark.parametrize("slices", [[1], [1, 5], [1, 3, 7]])
def test_seg_frames_far_apart_stay_one_slice_thick(slices, tmp_path):
    mask = MASK * 0
    mask[3:6, 4:8, slices] = 1
    path = write_seg(tmp_path, [mask])
    assert_array_equal(read_mask(path, GRID).mask, mask)
    dataset = pydicom.dcmread(path)
    dataset.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0].SpacingBetweenSlices = None
    dataset.save_as(path)
    assert_array_equal(read_mask(path, GRID).mask, mask)


@pytest.mark.parametrize("thickness", [4, None])
def test_a_seg_on_thicker_slices_is_not_read_as_stripes(thickness, tmp_path):
    thick = Grid(GRID.shape, GRID.affine * [1, 1, 2, 1])
    mask = MASK * 0
    mask[3:6, 4:8, 1:4] = 1
    path = write_seg(tmp_path, [mask], study=replace(STUDY, grid=thick))
    dataset = pydicom.dcmread(path)
    measures = dataset.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0]
    measures.SpacingBetweenSlices, measures.SliceThickness = None, thickness
    dataset.save_as(path)
    assert read_mask(path, GRID).volume_mm3 == pytest.approx(36 * thick.voxel_volume_mm3)


def test_seg_frames_that_are_not_whole_bytes(tmp_path):
    study = small_study(shape=(9, 7, 5))
    mask = np.uint8(study.signal[0] > 600)
    assert_array_equal(read_mask(write_seg(tmp_path, [mask], study=study), study.grid).mask, mask)


@pytest.mark.parametrize("fractions", [MASK / 255, MASK * 0.8 + SECOND * 0.3])
def test_fractional_seg(fractions, tmp_path):
    assert_array_equal(read_mask(write_seg(tmp_path, [fractions], "FRACTIONAL"), GRID).mask, MASK)


def test_dicom_that_is_no_mask_of_this_study_is_refused(tmp_path):
    with pytest.raises(InputError, match="bit field"):
        read_mask(write_seg(tmp_path, [BIT_FIELD / 255], "FRACTIONAL"), GRID)
    path = write_seg(tmp_path, [MASK])
    other = read_study(write_dicom(STUDY, tmp_path / "other", FrameOfReferenceUID="2.25.8"))
    with pytest.raises(InputError, match="another exam"):
        read_mask(path, other.grid)
    with pytest.raises(InputError, match="not a segmentation"):
        read_mask(next((tmp_path / "other").rglob("*.dcm")), GRID)
    contours = classic_slices(STUDY, SOPClassUID=RTStructureSetStorage, Modality="RTSTRUCT")[:1]
    with pytest.raises(InputError, match=r"RTSTRUCT.*3D Slicer"):
        read_mask(save(contours, tmp_path / "contours"), GRID)


def test_a_seg_cut_anywhere_is_refused(tmp_path):
    path = write_seg(tmp_path, [MASK, SECOND])
    whole = path.read_bytes()
    for length in [*range(0, len(whole), 97), len(whole) - 2]:
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match=r"seg.dcm"):
            read_mask(path, GRID, 1)
