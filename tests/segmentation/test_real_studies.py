from dataclasses import replace

import nibabel
import numpy as np
import pytest
from scipy import ndimage

from sureness import extract_features
from sureness.errors import LesionError
from sureness.readers.study import read_study
from sureness.segmentation.repeats import dice, other_seeds
from sureness.segmentation.seeded import segment
from sureness.upright import Upright
from validation.real_cancers import judge, slabs

DUKE_LPS = (-92.67, -106.69, -40.61)
UCSF_LPS = (113.80, -45.53, -10.59)


@pytest.fixture(scope="module")
def duke(shared):
    study = read_study(shared("studies/duke-153-nifti"))
    return study, segment(study, seed_lps=DUKE_LPS)


@pytest.fixture(scope="module")
def duke_dicom(unpacked):
    return read_study(unpacked("studies/duke-153.tar.xz"))


@pytest.fixture(scope="module")
def ucsf(unpacked):
    study = read_study(unpacked("studies/ucsf-06.tar.xz"))
    return study, segment(study, seed_lps=UCSF_LPS)


def test_duke_lies_in_the_radiologists_box(duke):
    _, lesion = duke
    assert 3000 <= lesion.volume_mm3 <= 5800
    assert lesion.mask[40:75, 32:68, 20:38].sum() >= 0.95 * lesion.mask.sum()
    assert lesion.flags == ()


def test_duke_is_the_same_from_dicom_and_nifti(duke, duke_dicom):
    study, lesion = duke
    points = duke_dicom.grid.to_ras(np.argwhere(segment(duke_dicom, seed_lps=DUKE_LPS).mask))
    voxels = np.unique(np.rint(study.grid.to_voxel(points)), axis=0)
    assert np.array_equal(voxels, np.argwhere(lesion.mask))


def test_duke_from_the_radiologists_box(duke):
    study, lesion = duke
    boxed = segment(study, corners_ras=study.grid.to_ras([(40, 32, 20), (74, 67, 37)]))
    assert dice(boxed, lesion) >= 0.98


def test_duke_with_the_wrong_signs(duke_dicom):
    with pytest.raises(LesionError, match=r"patient's left.*hits a lesion.*patient's right"):
        segment(duke_dicom, seed_ras=DUKE_LPS)


def test_ucsf_matches_its_reference(ucsf, shared):
    study, lesion = ucsf
    image = nibabel.load(shared("studies/ucsf-06-threshold-mask.nii.gz"))
    points = nibabel.affines.apply_affine(image.affine, np.argwhere(image.get_fdata()))
    inside = lesion.mask[tuple(np.rint(study.grid.to_voxel(points)).astype(int).T)]
    assert 2 * inside.sum() / (len(points) + lesion.mask.sum()) >= 0.86
    assert lesion.flags == ()


@pytest.mark.parametrize("case", ["duke", "ucsf"])
def test_other_seeds_give_the_same_outline(case, request):
    study, lesion = request.getfixturevalue(case)
    again = [segment(study, seed_ras=seed) for seed in other_seeds(lesion, 7, 0)]
    assert min(dice(lesion, other) for other in again) >= 0.97


def kinetics(study, lesion):
    timed = replace(study, start_times=120.0 * np.arange(study.signal.shape[0]))
    values = extract_features(timed, lesion)
    return {name.split("_")[0]: value for name, value in values.items() if name[0] in "KE"}


@pytest.mark.parametrize("gain", [2, 1.1, 1 / 4095])
def test_one_gain_on_every_frame_changes_no_kinetic_feature(duke, gain):
    study, lesion = duke
    scaled = replace(study, signal=gain * np.asarray(study.signal[:], float))
    assert kinetics(scaled, lesion) == pytest.approx(kinetics(study, lesion), rel=2e-3)


@pytest.mark.parametrize("case", ["duke", "ucsf"])
def test_other_seeds_give_the_same_curve(case, request):
    study, lesion = request.getfixturevalue(case)
    first = kinetics(study, lesion)
    for seed in other_seeds(lesion, 3, 1):
        again = kinetics(study, segment(study, seed_ras=seed))
        assert again["K2"] == first["K2"]
        assert again["K1"] == pytest.approx(first["K1"], rel=0.01)
        assert again["K5"] == pytest.approx(first["K5"], abs=0.01)


def test_ucsf_washes_out_as_its_brightest_voxels_do(ucsf):
    """Its brightest 1% fall from 155% to 128%, and its mean from 110% to 106%."""
    _, first, last = extract_features(*ucsf).enhancement
    assert 1.1 < first < 1.55
    assert last < 0.9 * first


@pytest.mark.parametrize(
    ("frame", "shift_mm"),
    [(1, (0.76, 0, 0)), (1, (0, -2.3, 0)), (0, (2.5, 2.5, -1.5)), (4, (-1.2, 0.4, 3.7))],
)
def test_motion_does_not_change_the_kinetics(duke, frame, shift_mm):
    study, lesion = duke
    signal = np.array(study.signal[:], np.float32)
    signal[frame] = ndimage.shift(signal[frame], shift_mm / study.grid.spacing_mm, mode="nearest")
    moved = replace(study, signal=signal)
    still, found = kinetics(study, lesion), kinetics(moved, segment(moved, seed_lps=DUKE_LPS))
    assert found["K1"] == pytest.approx(still["K1"], rel=0.08)
    assert found["K5"] == pytest.approx(still["K5"], abs=0.05)


RIMS = ("ISPY2-391942", "ISPY2-111038", "Breast_MRI_869")
MASSES = ("Breast_MRI_014", "ISPY2-418593", "ACRIN-6698-860901", "ISPY2-169536", "Breast_MRI_736")
DIFFUSE = "ACRIN-6698-628823"


@pytest.fixture(scope="module")
def hard_slabs(shared):
    shared("studies/slabs")
    return {slab.id: slab for slab in slabs((*RIMS, *MASSES, DIFFUSE).__contains__)}


@pytest.mark.parametrize("name", [*RIMS, *MASSES])
def test_hard_real_cancers_are_outlined_whole_from_any_click(hard_slabs, name):
    ours = judge(hard_slabs[name])[0]
    assert not any(ours[fault] for fault in ("refused", "clicks", "cut", "leak", "unstable"))


@pytest.mark.parametrize("name", RIMS)
def test_a_real_rim_is_the_same_from_its_centre(hard_slabs, name):
    slab = hard_slabs[name]
    rim = segment(slab.study, seed_voxel=slab.seed)
    plane = rim.mask[..., slab.seed[2]]
    centre = np.unravel_index(ndimage.distance_transform_edt(plane).argmax(), plane.shape)
    assert dice(segment(slab.study, seed_voxel=(*centre, slab.seed[2])), rim) > 0.8


def test_diffuse_enhancement_is_flagged_and_not_filled_in(hard_slabs):
    _, study, seed, _ = hard_slabs[DIFFUSE]
    lesion = segment(study, seed_voxel=seed)
    assert lesion.cropped.mean() < 0.5
    assert len(lesion.flags) > 1


@pytest.mark.parametrize(
    "voxel", [(161, 170, 15), (173, 201, 20), (316, 102, 25), (69, 260, 19), (397, 168, 44)]
)
def test_a_seed_in_normal_tissue_or_air_is_refused_without_reading_the_whole_study(
    duke_dicom, voxel, monkeypatch
):
    read, sizes = Upright.read, []
    monkeypatch.setattr(Upright, "read", lambda *a: sizes.append((f := read(*a))[0].size) or f)
    with pytest.raises(LesionError):
        segment(duke_dicom, seed_voxel=voxel)
    assert max(sizes) < np.prod(duke_dicom.grid.shape) / 10
