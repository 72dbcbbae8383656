"""One contract for every format, and the real studies."""

import pickle
from functools import partial

import nibabel
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

from sureness import Grid, InputError, Study, inspect_study, read_mask, read_study
from sureness.image import LPS_TO_RAS
from tests.readers import writers
from tests.readers.checks import assert_same
from tests.readers.writers import AXIAL, SAGITTAL, small_study, write_dicom

OBLIQUE = Rotation.from_euler("xyz", [12, -20, 7], degrees=True).as_matrix() @ AXIAL
FORMATS = {
    **{layout: partial(write_dicom, layout=layout) for layout in writers.LAYOUTS},
    "nii": lambda study, folder: writers.write_nifti(study, folder / "study.nii"),
    "nii.gz": lambda study, folder: writers.write_nifti(study, folder / "study.nii.gz"),
    "nrrd": lambda study, folder: writers.write_nrrd(study, folder / "study.nrrd"),
    "frames": writers.write_nifti_frames,
}


@pytest.mark.parametrize("axes", [AXIAL, SAGITTAL, OBLIQUE, AXIAL * [1, 1, -1]])
@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_study(name, axes, tmp_path):
    study = small_study(axes=axes)
    assert_same(read_study(FORMATS[name](study, tmp_path)), study, timed=name in writers.LAYOUTS)


@pytest.mark.parametrize("name", ["one-series", "nii.gz"])
def test_the_signal_is_indexed_as_an_array(name, tmp_path):
    study = small_study()
    signal = read_study(FORMATS[name](study, tmp_path)).signal
    s = np.s_
    for index in (1, s[-1, 2, 3, 4], s[:, 1:4, 2:, ::2], s[..., 3], s[:, ::-2], s[1:1], [0, 2]):
        assert_array_equal(signal[index], study.signal[index])
    with pytest.raises(IndexError):
        signal[4]


@pytest.mark.parametrize("name", ["one-series", "enhanced", "nii.gz", "nrrd"])
def test_a_study_can_go_to_another_process_and_holds_no_identity(name, tmp_path):
    study = small_study()
    options = {"SeriesDescription": writers.IDENTITY} if name in writers.LAYOUTS else {}
    packed = pickle.dumps(read_study(FORMATS[name](study, tmp_path, **options)))
    for private in (writers.IDENTITY, "19370405", "20000101", "2.25."):
        assert private.encode() not in packed
    assert_array_equal(pickle.loads(packed).signal[:], study.signal)


def test_given_times_replace_the_headers(tmp_path):
    folder = write_dicom(small_study(), tmp_path)
    study = read_study(folder, [5, 10, 70, 130], injection_time=40, pre_contrast=2)
    assert study.start_times.tolist() == [5, 10, 70, 130]
    assert_allclose(study.read(study.grid.box)[0], study.signal[:2].mean(axis=0))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"times": [0, 60, 120]}, "3 times were given.*4 frames"),
        ({"times": [0, 60, 60, 120]}, "increase"),
        ({"times": [0, 1.5, 3, 7.5]}, "must be seconds.*minutes"),
        ({"times": [0, 22.8, 24.9, 26.9]}, "must be seconds.*minutes"),
        ({"times": [940, 1002, 1004, 1006]}, "must be seconds.*hhmm"),
        ({"times": [0.4271, 0.4278, 0.4285, 0.4292]}, "must be seconds.*days"),
        ({"times": [0, 6e4, 12e4, 18e4]}, "must be seconds.*milliseconds"),
        ({"times": [101500, 101630, 101800, 101930]}, "must be seconds.*hhmmss"),
        ({"frame_files": ["a", "b"]}, "name its frames with `series`"),
        ({"times": "soon"}, "numbers of seconds"),
        ({"pre_contrast": 4}, "from 1 to 3"),
        ({"pre_contrast": 1.5}, "from 1 to 3"),
        ({"injection_time": 100}, "same clock"),
        ({"series": 9}, "no MR series 9"),
        ({"series": "two"}, "series numbers"),
        ({"kind": "water"}, "not the kind asked for"),
    ],
)
def test_choices_that_do_not_fit_are_refused(arguments, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read_study(write_dicom(small_study(), tmp_path), **arguments)


@pytest.mark.parametrize(
    "times",
    [[0, 10, 20], 4 * np.arange(9), [36_000, 37_371, 37_492], 1.7e9 + np.arange(0, 300, 90)],
)
def test_seconds_are_taken_on_any_clock_and_at_any_pace(times, tmp_path):
    path = writers.write_nifti(small_study(times=times), tmp_path / "a.nii")
    assert_array_equal(read_study(path, times).start_times, times)


def test_paths_without_a_study_are_refused(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        read_study(tmp_path / "absent")
    with pytest.raises(InputError, match="holds no files"):
        read_study(tmp_path)
    (tmp_path / "study.zip").write_bytes(b"PK")
    with pytest.raises(InputError, match="Unpack"):
        read_study(tmp_path)


def dcm2niix(folder):
    image = nibabel.load(folder / "reference.nii.gz")
    return np.moveaxis(image.get_fdata(), -1, 0), Grid(image.shape[:3], image.affine)


@pytest.mark.parametrize("name", ["ge-classic", "philips-classic"])
def test_classic_sets_equal_dcm2niix(name, unpacked):
    folder = unpacked(f"dicom-4d/{name}.tar.xz") / name
    study = read_study(folder / "dicom")
    assert_same(study, Study(*dcm2niix(folder), [0, 2, 4]), timed="philips" in name, rtol=1e-6)


def test_each_kind_of_the_enhanced_set_equals_dcm2niix(unpacked):
    folder = unpacked("dicom-4d/philips-enhanced.tar.xz") / "philips-enhanced"
    with pytest.raises(InputError, match="Choose one with `kind`"):
        read_study(folder / "dicom")
    signal, grid = dcm2niix(folder)
    for kind, frames in (("type 1", signal[:3]), ("type 2", signal[3:])):
        study = read_study(folder / "dicom", kind=kind)
        assert_same(study, Study(frames, grid, study.start_times), rtol=1e-6)


def voxel_at(study, seed_lps):
    return np.round(study.grid.to_voxel(LPS_TO_RAS * seed_lps)).astype(int)


def five_by_five(study, seed_lps):
    i, j, k = voxel_at(study, seed_lps)
    return study.signal[:, i - 2 : i + 3, j - 2 : j + 3, k]


def test_duke(unpacked, shared):
    study = read_study(unpacked("studies/duke-153.tar.xz"))
    assert_allclose(study.start_times, [0, 1371.1, 1492.5, 1615.2, 1736.7], atol=0.05)
    assert_allclose(study.grid.spacing_mm, [0.759, 0.759, 1.1], atol=1e-3)
    assert (study.manufacturer, study.field_strength_t) == ("SIEMENS", 1.5)
    around = five_by_five(study, (-92.67, -106.69, -40.61))
    # The reference was rounded twice: 398.48, 398.5, 399.
    assert_allclose(around.mean(axis=(1, 2)), [141, 424, 399, 376, 352], atol=0.55)

    crop = read_study(shared("studies/duke-153-nifti"))
    assert voxel_at(crop, (-92.67, -106.69, -40.61)).tolist() == [57, 48, 29]
    assert_array_equal(crop.signal[:, 55:60, 46:51, 29], around)


def test_ucsf(unpacked, shared):
    folder = unpacked("studies/ucsf-06.tar.xz") / "ucsf-06"
    inspection = inspect_study(folder)
    study = inspection.study
    assert study.start_times.tolist() == [0, 407, 761]
    assert (study.manufacturer, study.field_strength_t) == ("GE MEDICAL SYSTEMS", 1.5)
    around = five_by_five(study, (113.80, -45.53, -10.59))
    assert_allclose(around.mean(axis=(1, 2)), [66, 149, 127], atol=0.5)
    assert [finding.used for finding in inspection.findings] == [True, False, False]
    assert "ContentTime" in str(inspection)

    lesion = read_mask(shared("studies/ucsf-06-threshold-mask.nii.gz"), study.grid)
    assert lesion.volume_mm3 == pytest.approx(41_300, abs=50)
    # The archive's SEG is of fibroglandular tissue, which takes in the tumour.
    tissue = read_mask(folder / "mask", study.grid)
    assert not tissue.notes
    assert tissue.mask[lesion.mask].mean() > 0.9
