import nibabel
import numpy as np
import pytest

from sureness.errors import LesionError
from sureness.readers.study import read_study
from sureness.segmentation.repeats import dice, other_seeds
from sureness.segmentation.seeded import segment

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
    assert 2 * inside.sum() / (len(points) + lesion.mask.sum()) >= 0.8
    assert lesion.flags == ()


@pytest.mark.parametrize("case", ["duke", "ucsf"])
def test_other_seeds_give_the_same_outline(case, request):
    study, lesion = request.getfixturevalue(case)
    again = [segment(study, seed_ras=seed) for seed in other_seeds(lesion, 7, 0)]
    assert np.median([dice(lesion, other) for other in again]) >= 0.98
