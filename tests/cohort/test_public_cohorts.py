"""The manifests of docs/cohorts.md, and a manifest's boxes and segments."""

import re
from pathlib import Path

import nibabel
import numpy as np
import pytest

from sureness import InputError, Study, extract_cohort, extract_features, read_study, segment
from sureness.cohort.case import IndexBox
from tests.readers.test_masks import STUDY, write_named_segments, write_seg
from tests.readers.writers import classic_slices, save, small_study, write_dicom, write_nifti

PAGE = (Path(__file__).parents[2] / "docs/cohorts.md").read_text("utf-8")
DUKE, MAMA_MIA, ISPY2 = re.findall(r"```csv\n(.*?)```", PAGE, re.DOTALL)


def measured(manifest, folder, **options):
    (folder / "manifest.csv").write_text(manifest)
    row = extract_cohort(folder / "manifest.csv", n_jobs=1, **options).iloc[0]
    assert row.status == "ok", row.notes
    return row


def assert_features(row, study, lesion):
    expected = dict(extract_features(study, lesion, n_jobs=1))
    assert dict(row[list(expected)]) == pytest.approx(expected, rel=1e-4)


@pytest.fixture(scope="module")
def crop(shared):
    study = read_study(shared("studies/duke-153-nifti"))
    times = np.array([0.0, 584, 714, 846, 977])
    study = Study(study.signal[:].astype(np.uint16), study.grid, times)
    return study, segment(study, seed_voxel=(57, 48, 29))


def test_duke(crop, unpacked, tmp_path):
    """The crop has the radiologist's box in its own voxels."""
    folder = tmp_path / "Duke-Breast-Cancer-MRI" / "Breast_MRI_153"
    folder.parent.mkdir()
    folder.symlink_to(unpacked("studies/duke-153.tar.xz"))
    study, corners = read_study(folder), crop[0].grid.to_ras([(40, 32, 20), (74, 67, 37)])
    row = measured(DUKE, tmp_path, id="Patient ID")
    assert_features(row, study, segment(study, corners_ras=corners))
    assert row.S1_volume == pytest.approx(3869, rel=0.25)


def test_mama_mia(crop, tmp_path):
    study, lesion = crop
    files = {f"images/DUKE_001/DUKE_001_000{n}": frame for n, frame in enumerate(study.signal)}
    files["segmentations/expert/DUKE_001"] = lesion.mask.astype(np.uint8)
    for name, voxels in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        nibabel.save(nibabel.Nifti1Image(voxels, study.affine), tmp_path / f"{name}.nii.gz")
    assert_features(measured(MAMA_MIA, tmp_path, id="patient_id"), study, lesion)


def test_ispy2(crop, tmp_path):
    study, lesion = crop
    visit = tmp_path / "ISPY2-111881" / "T0"
    described = {
        "ImageType": ["DERIVED", "SECONDARY"],
        "SeriesDescription": "ISPY2: VOLSER: uni-lateral cropped: original DCE",
    }
    write_dicom(study, visit / "original DCE", "one-series", **described)
    bits = np.where(lesion.mask, 0, np.where(study.signal[0] > 50, 33, 49))
    (visit / "Analysis Mask").mkdir()
    seg = write_seg(tmp_path, [bits / 255], "FRACTIONAL", study)
    seg.rename(visit / "Analysis Mask" / "1-1.dcm")
    assert_features(measured(ISPY2, tmp_path), study, lesion)


def test_a_box_in_voxels(crop, tmp_path):
    study = crop[0]
    write_nifti(study, tmp_path / "a.nii")
    manifest = (
        "id,study,times,start_i,end_i,start_j,end_j,start_k,end_k\n"
        "a,a.nii,0 584 714 846 977,40,74,32,67,20,37"
    )
    corners = study.grid.to_ras([(40, 32, 20), (74, 67, 37)])
    assert_features(measured(manifest, tmp_path), study, segment(study, corners_ras=corners))


@pytest.mark.parametrize(("step", "ks"), [(1, [1, 2]), (-1, [3, 2])])
def test_slices_are_instance_numbers(step, ks, tmp_path):
    slices = classic_slices(small_study())
    for place, item in enumerate(slices):
        item.InstanceNumber = range(11, 16)[::step][place % 5]
    grid = read_study(save(slices, tmp_path)).grid
    corners = IndexBox("dicom", (1, 2, 12), (3, 4, 13)).corners_ras(grid)
    assert grid.to_voxel(corners).round(6).tolist() == [[1, 2, ks[0]], [3, 4, ks[1]]]
    with pytest.raises(InputError, match="runs from 11 to 15"):
        IndexBox("dicom", (1, 2, 1), (3, 4, 2)).corners_ras(grid)
    with pytest.raises(InputError, match="is for DICOM"):
        IndexBox("voxel", (1, 2, 1), (3, 4, 2)).corners_ras(grid)


def test_names_of_segments_are_not_stored(tmp_path):
    write_nifti(STUDY, tmp_path / "a.nii")
    write_named_segments(tmp_path, "DOE_JANE", "node")
    (tmp_path / "m.csv").write_text("id,study,mask\na,a.nii,a.seg.nrrd")
    (note,) = extract_cohort(tmp_path / "m.csv", n_jobs=1).notes
    assert "2 segments, labelled 1, 2" in note
    assert "DOE" not in note
