"""NIfTI, NRRD and MetaImage studies."""

import gzip
import shutil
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
from sureness.readers.paths import study_files
from sureness.readers.volumes import count_volumes, read_volumes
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


@pytest.mark.parametrize("name", ["a.nrrd", "a.nhdr", "a.nii.gz", "a.mha", "a.mhd"])
@pytest.mark.parametrize("join", [sitk.JoinSeries, sitk.Compose], ids=["4D", "vectors"])
@pytest.mark.parametrize("compressed", [False, True])
def test_files_written_by_itk(compressed, join, name, tmp_path):
    frames = sorted(write_nifti_frames(STUDY, tmp_path / "frames").iterdir())
    sitk.WriteImage(join([sitk.ReadImage(frame) for frame in frames]), tmp_path / name, compressed)
    assert_same(read_study(tmp_path / name), STUDY, timed=False)
    assert count_volumes(tmp_path / name) == 4
    assert study_files(tmp_path / name) == sorted(tmp_path.glob("a.*"))


def write_itk_frames(folder, suffix, compressed=False, dtype=sitk.sitkUInt16):
    for number, frame in enumerate(sorted(write_nifti_frames(STUDY, folder / "nifti").iterdir())):
        sitk.WriteImage(sitk.ReadImage(frame, dtype), folder / f"t{number}{suffix}", compressed)
    shutil.rmtree(folder / "nifti")
    return folder


@pytest.mark.parametrize("suffix", [".mha", ".mhd", ".nhdr"])
@pytest.mark.parametrize("dtype", [sitk.sitkInt16, sitk.sitkInt64, sitk.sitkFloat32])
def test_a_folder_of_itk_frames(dtype, suffix, tmp_path):
    assert_same(read_study(write_itk_frames(tmp_path, suffix, dtype=dtype)), STUDY, timed=False)


@pytest.mark.parametrize("compressed", [False, True])
def test_a_metaimage_cut_anywhere_is_refused(compressed, tmp_path):
    path = write_itk_frames(tmp_path, ".mha", compressed) / "t1.mha"
    whole = path.read_bytes()
    for length in [*range(0, len(whole), 41), len(whole) - 1]:
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match=r"t1.mha is (cut short|a header)"):
            read_study(tmp_path)


@pytest.mark.parametrize("suffix", [".mhd", ".nhdr"])
def test_a_header_without_its_voxels_is_refused(suffix, tmp_path):
    (write_itk_frames(tmp_path, suffix) / "t2.raw").unlink()
    with pytest.raises(InputError, match=f"t2{suffix} is a header"):
        read_study(tmp_path)


def test_a_big_endian_metaimage_behind_another_header(tmp_path):
    (tmp_path / "a.img").write_bytes(b"other header" + STUDY.signal[0].astype(">i2").tobytes("F"))
    (tmp_path / "a.mhd").write_text(
        "NDims = 3\nDimSize = 8 6 5\nElementSize = 0.5 0.6 2\nPosition = 1 2 3\nHeaderSize = -1\n"
        "ElementByteOrderMSB = True\nElementType = MET_SHORT\nElementDataFile = a.img\n"
    )
    volumes, image = read_volumes(tmp_path / "a.mhd"), sitk.ReadImage(tmp_path / "a.mhd")
    assert_array_equal(volumes.stored[0], sitk.GetArrayFromImage(image).T)
    corner = volumes.grid.to_ras([7, 5, 4]) * [-1, -1, 1]
    assert_allclose(corner, image.TransformIndexToPhysicalPoint((7, 5, 4)))


@pytest.mark.parametrize(
    "fields",
    [
        {"scl_slope": 1, "scl_inter": np.nan},
        {"scl_slope": 0, "scl_inter": 5},
        {
            "sform_code": 0,
            "qform_code": 1,
            "quatern_b": 0,
            "quatern_c": 0.7072,
            "quatern_d": 0.7072,
        },
    ],
)
def test_nifti_headers_as_other_programs_write_them(fields, tmp_path):
    content = write_nifti(STUDY, tmp_path / "a.nii").read_bytes()
    header = nibabel.Nifti1Header(content[:348], check=False)
    for name, value in fields.items():
        header[name] = value
    (tmp_path / "a.nii").write_bytes(header.binaryblock + content[348:])
    study = read_study(tmp_path / "a.nii")
    assert_array_equal(study.signal[:], STUDY.signal)
    if "quatern_b" in fields:  # half a turn about the diagonal of j and k
        turn = [[-1, 0, 0], [0, 0, 1], [0, 1, 0]]
        assert_allclose(study.affine[:3, :3], turn * STUDY.grid.spacing_mm, atol=1e-3)


def test_nrrd_in_centimetres_and_with_a_key_that_repeats_a_field(tmp_path):
    affine = np.diag([0.1, 0.1, 0.1, 1]) @ STUDY.affine
    fields = {"space units": ["cm"] * 3, "spacf": "LPS"}
    path = writers.write_nrrd_array(STUDY.signal, affine, tmp_path / "a.nrrd", **fields)
    path.write_bytes(path.read_bytes().replace(b"spacf:=", b"space:="))
    assert_same(read_study(path), STUDY, timed=False)
    path.write_bytes(path.read_bytes().replace(b'"cm"', b'"ft"'))
    with pytest.raises(InputError, match="unknown 'space units'"):
        read_study(path)


@pytest.mark.parametrize(
    ("labels", "units", "timed"),
    [
        ("5000.0,95000.0,155000.0,220000.0", "ms", True),
        ("0,90,150,215", "s", True),
        ("0,1,2,3", "ms", False),
        ("0,90,150,215", "deg", False),
        ("0,90000", "ms", False),
    ],
)
def test_slicer_frame_labels_are_times_only_if_they_can_be(labels, units, timed, tmp_path):
    fields = {"MultiVolume.FrameLabels": labels, "MultiVolume.FrameIdentifyingDICOMTagUnits": units}
    path = writers.write_nrrd_array(STUDY.signal, STUDY.affine, tmp_path / "a.nrrd", **fields)
    assert_same(read_study(path), STUDY, timed=timed)


@pytest.mark.parametrize("measure", [np.max, np.mean, lambda frame: frame.max() / 255])
def test_frames_normalised_one_by_one_are_refused(measure, tmp_path):
    signal = STUDY.signal + np.random.default_rng(0).random(STUDY.signal.shape)
    each = replace(STUDY, signal=np.array([frame / measure(frame) for frame in signal]))
    with pytest.raises(InputError, match="normalised one by one"):
        read_study(write_nifti(each, tmp_path / "a.nii"))
    together = replace(STUDY, signal=np.minimum(signal / 900, 1))
    assert_same(
        read_study(write_nifti(together, tmp_path / "b.nii")), together, timed=False, rtol=1e-6
    )


def test_a_voxel_size_replaces_only_a_placeholder(tmp_path):
    bare = write_nifti(replace(STUDY, grid=Grid(STUDY.grid.shape, np.eye(4))), tmp_path / "a.nii")
    assert "placeholder" in read_study(bare).notes[0]
    sized = read_study(bare, voxel_size_mm=[0.75, 0.625, 2])
    assert (sized.grid.spacing_mm.tolist(), sized.notes) == ([0.75, 0.625, 2], ())
    placed = write_nifti(STUDY, tmp_path / "b.nii")
    assert_same(read_study(placed, voxel_size_mm=[0.75, 0.62, 2]), STUDY, timed=False)
    for size, message in (([1, 1, 1], "of its own"), ([1, 1], "three"), ([0, 1, 1], "three")):
        with pytest.raises(InputError, match=message):
            read_study(placed, voxel_size_mm=size)


def test_a_header_that_states_no_geometry_needs_a_voxel_size(tmp_path):
    voxels = np.moveaxis(STUDY.signal, 0, -1)
    nibabel.save(nibabel.Nifti1Image(voxels, None), tmp_path / "a.nii")
    header = "NDims = 4\nDimSize = {} {} {} {}\nElementType = MET_USHORT\nElementDataFile = LOCAL\n"
    (tmp_path / "a.mha").write_bytes(header.format(*voxels.shape).encode() + voxels.tobytes("F"))
    for path in (tmp_path / "a.nii", tmp_path / "a.mha"):
        with pytest.raises(InputError, match=r"no geometry.*voxel_size_mm"):
            read_study(path)
        for size in ([0.75, 0.625, 2], [1, 1, 1]):
            assert read_study(path, voxel_size_mm=size).grid.spacing_mm.tolist() == size


@pytest.mark.parametrize("space", ["RAS", "right-anterior-superior"])
def test_nrrd_in_ras(space, tmp_path):
    flipped = np.diag([-1, -1, 1, 1]) @ STUDY.affine
    path = writers.write_nrrd_array(STUDY.signal, flipped, tmp_path / "a.nrrd", space=space)
    assert_same(read_study(path), STUDY, timed=False)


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


def test_studies_that_share_a_folder_are_found_as_globs(tmp_path):
    for patient in ("P1", "P10"):
        write_named(tmp_path, [f"{patient}_000{number}" for number in range(4)])
    paths = find_study_paths(tmp_path)
    assert len(paths) == 2
    for path in paths:
        assert_same(read_study(path), STUDY, timed=False)
