"""NIfTI and NRRD studies."""

import gzip
from dataclasses import replace

import nibabel
import nrrd
import numpy as np
import pytest
import SimpleITK as sitk
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

from sureness import Grid, InputError, read_study
from sureness.readers.discovery import find_study_paths
from sureness.readers.volumes import read_volumes
from tests.readers import writers
from tests.readers.checks import assert_same
from tests.readers.writers import small_study, write_nifti, write_nifti_frames, write_nrrd

STUDY = small_study(axes=Rotation.from_euler("xz", [25, 10], degrees=True).as_matrix())
VOXELS = np.moveaxis(STUDY.signal, 0, -1)


def write_named(folder, names, frames=STUDY.signal, affine=STUDY.affine):
    for name, frame in zip(names, frames, strict=False):
        nibabel.save(nibabel.Nifti1Image(frame, affine), folder / f"{name}.nii.gz")
    return folder


def test_a_rounded_affine_is_accepted(tmp_path):
    write_named(write_nifti_frames(STUDY, tmp_path), ["t0"], affine=STUDY.affine.round(3))
    assert_same(read_study(tmp_path), STUDY, timed=False)


@pytest.mark.parametrize("sform_code", [0, 1, 2])
def test_the_sform_outranks_the_qform_where_it_is_set(sform_code, tmp_path):
    image, other = nibabel.Nifti1Image(VOXELS, None), np.diag([2.0, 2, 2, 1])
    image.set_qform(STUDY.affine, 1)
    image.set_sform(other, sform_code)
    nibabel.save(image, tmp_path / "a.nii")
    expected = other if sform_code else STUDY.affine
    assert_allclose(read_study(tmp_path / "a.nii").affine, expected, atol=1e-5)


@pytest.mark.parametrize("kind", [nibabel.Nifti1Image, nibabel.Nifti2Image])
@pytest.mark.parametrize("order", "<>")
def test_scaling_units_and_extensions_but_never_the_time_step(kind, order, tmp_path):
    header = kind.header_class(endianness=order)
    image = kind(VOXELS, np.diag([1e-3, 1e-3, 1e-3, 1]) @ STUDY.affine, header, dtype=np.int16)
    image.header.set_slope_inter(0.5, 3)
    image.header.set_xyzt_units("meter", "sec")
    image.header["pixdim"][4] = 60
    image.header.extensions.append(nibabel.nifti1.Nifti1Extension("comment", b"converted"))
    nibabel.save(image, tmp_path / "a.nii.gz")
    expected = replace(STUDY, signal=STUDY.signal / 2 + 3)
    assert_same(read_study(tmp_path / "a.nii.gz"), expected, timed=False)


@pytest.mark.parametrize("name", ["a.nrrd", "a.nii.gz"])
@pytest.mark.parametrize("join", [sitk.JoinSeries, sitk.Compose], ids=["4D", "vectors"])
def test_files_written_by_itk(join, name, tmp_path):
    frames = sorted(write_nifti_frames(STUDY, tmp_path / "frames").iterdir())
    sitk.WriteImage(join([sitk.ReadImage(frame) for frame in frames]), tmp_path / name)
    assert_same(read_study(tmp_path / name), STUDY, timed=False)


@pytest.mark.parametrize("space", ["RAS", "right-anterior-superior"])
def test_nrrd_in_ras(space, tmp_path):
    flipped = np.diag([-1, -1, 1, 1]) @ STUDY.affine
    path = writers.write_nrrd_array(STUDY.signal, flipped, tmp_path / "a.nrrd", space=space)
    assert_same(read_study(path), STUDY, timed=False)


@pytest.mark.parametrize(
    ("frames", "others"),
    [
        (["t1", "t2", "t9", "t10"], ["tumour_mask", "sub1"]),
        (["Pre", "Post_1", "Post_2", "Post_3"], ["Sub_1", "T2", "T1"]),
        ([f"sub-01_t1_{name}" for name in ("pre", "post1", "post2", "post10")], ["sub-01_seg"]),
        ([f"CASE_001_000{number}" for number in range(4)], []),
    ],
)
def test_frames_are_picked_and_ordered_by_name(frames, others, tmp_path):
    study = read_study(write_named(write_named(tmp_path, frames), others))
    assert_same(study, STUDY, timed=False)
    assert all(name in study.notes[0] for name in others)


def test_a_glob(tmp_path):
    write_named(write_nifti_frames(STUDY, tmp_path), ["anatomy"])
    assert_same(read_study(tmp_path / "t*.nii.gz"), STUDY, timed=False)


def test_a_pre_contrast_file_beside_a_4d_one(tmp_path):
    write_nifti(replace(STUDY, signal=STUDY.signal[1:]), tmp_path / "dynamic.nii.gz")
    assert_same(read_study(write_named(tmp_path, ["pre"])), STUDY, timed=False)


@pytest.mark.parametrize(
    ("name", "voxels", "shift", "message"),
    [
        ("t4", STUDY.signal[0], 5, "not on the grid"),
        ("t4", STUDY.signal[0] * 0, 0, r"Frame 4 \(.*t4.nii.gz\) is blank"),
        ("tumour", np.uint8(STUDY.signal[0] > 900), 0, "it is a mask"),
        ("whole", VOXELS, 0, "whole time series"),
    ],
)
def test_files_that_are_no_frames_are_named(name, voxels, shift, message, tmp_path):
    affine = STUDY.affine + np.outer([shift, 0, 0, 0], [0, 0, 0, 1])
    write_named(write_nifti_frames(STUDY, tmp_path), [name], [voxels], affine)
    with pytest.raises(InputError, match=message):
        read_study(tmp_path)


def test_one_frame_and_sheared_axes_are_refused(tmp_path):
    with pytest.raises(InputError, match="has 1 frame"):
        read_study(write_named(tmp_path, ["alone"]))
    sheared = Grid(STUDY.grid.shape, np.eye(4) + np.eye(4, k=1) * 0.2)
    with pytest.raises(InputError, match="right angles"):
        read_study(write_nifti(replace(STUDY, grid=sheared), tmp_path / "a.nii"))


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "a.nrrd", "raw.nrrd"])
def test_a_file_cut_anywhere_is_refused(name, tmp_path):
    path = tmp_path / name
    if name.endswith("nrrd"):
        encoding = "raw" if "raw" in name else "gzip"
        writers.write_nrrd_array(STUDY.signal, STUDY.affine, path, encoding=encoding)
    else:
        write_nifti(STUDY, path)
    whole = path.read_bytes()
    for length in [*range(0, len(whole) - 12, 41), len(whole) - 12]:
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match=name):
            read_study(path)


@pytest.mark.parametrize(("write", "name"), [(write_nifti, "a.nii.gz"), (write_nrrd, "a.nrrd")])
def test_a_flipped_bit_is_refused(write, name, tmp_path):
    content = bytearray(write(STUDY, tmp_path / name).read_bytes())
    content[-300] ^= 4
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        read_study(tmp_path / name)


@pytest.mark.parametrize("shape", [(30_000, 30_000, 30_000, 2), (8, 8, 8, 5000), (800,) * 4])
def test_sizes_that_a_header_claims_are_refused(shape, tmp_path):
    header = nibabel.Nifti1Header()
    header.set_data_shape(shape)
    (tmp_path / "a.nii.gz").write_bytes(gzip.compress(header.binaryblock))
    claim = " ".join(map(str, np.roll(shape, 1))).encode()
    path = write_nrrd(STUDY, tmp_path / "a.nrrd")
    path.write_bytes(path.read_bytes().replace(b"sizes: 4 8 6 5", b"sizes: " + claim))
    for name in ("a.nii.gz", "a.nrrd"):
        with pytest.raises(InputError, match="the limit is"):
            read_study(tmp_path / name)


def test_nrrd_without_positions_is_refused(tmp_path):
    nrrd.write(str(tmp_path / "a.nrrd"), VOXELS)
    with pytest.raises(InputError, match="no positions"):
        read_study(tmp_path / "a.nrrd")


@pytest.mark.parametrize(("write", "name"), [(write_nifti, "a.nii.gz"), (write_nrrd, "a.nrrd")])
def test_large_files_wait_on_disk(write, name, tmp_path):
    volumes = read_volumes(write(STUDY, tmp_path / name), memory_bytes=100)
    assert_array_equal(volumes.stored, STUDY.signal)


@pytest.mark.parametrize("memory_bytes", [100, 10**6])
def test_a_cut_file_that_was_then_compressed_is_refused(memory_bytes, tmp_path):
    cut = write_nifti(STUDY, tmp_path / "a.nii").read_bytes()[:-2]
    (tmp_path / "a.nii.gz").write_bytes(gzip.compress(cut))
    with pytest.raises(InputError, match="cut short"):
        read_volumes(tmp_path / "a.nii.gz", memory_bytes)


def test_studies_are_found_in_a_folder_of_many(tmp_path):
    expected = [
        writers.write_dicom(STUDY, tmp_path / "p1" / "exam1"),
        writers.write_dicom(STUDY, tmp_path / "p1" / "exam2", StudyInstanceUID="2.25.9"),
        write_named(write_nifti_frames(STUDY, tmp_path / "p2"), ["mask"]),
        write_nifti(STUDY, tmp_path / "p3.nii.gz"),
        write_nrrd(STUDY, tmp_path / "p10.nrrd"),
    ]
    write_named(tmp_path, ["p3_mask", "p10_mask"])
    assert find_study_paths(tmp_path) == expected
