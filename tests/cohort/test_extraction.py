"""What `extract_cohort` makes of each column of a manifest, and what it writes."""

import json
import re
from dataclasses import replace

import nibabel
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import sureness
from sureness import extract_cohort
from sureness.catalogue import BY_COLUMN
from sureness.plots.overlay import GAP_PX, OUTLINE, PANEL_PX, draw_overlay
from sureness.readers.study import read_study
from sureness.settings import Columns
from sureness.stats.agreement import intraclass_correlation
from sureness.tables.loading import load_dataset
from tests.cohort.cohorts import (
    TIMES,
    contents,
    phantom,
    seed_cells,
    write_manifest,
    write_seed_file,
    write_studies,
)
from tests.readers.writers import classic_slices, save, write_nifti, write_nifti_frames

pytestmark = pytest.mark.usefixtures("worked_on")
FEATURES = list(BY_COLUMN)


def read_exactly(path):
    return pd.read_csv(path, engine="pyarrow")


def whole_numbers(n):
    """As DICOM can hold it."""
    study = phantom(n).study
    return replace(study, signal=np.rint(study.signal[:].clip(0)).astype(np.float32))


def test_every_way_to_name_a_study_and_a_lesion_gives_the_same_features(tmp_path):
    study, seed = whole_numbers(0), phantom(0).seed_ras
    lesion = sureness.segment(study, seed_ras=seed)
    write_nifti(study, tmp_path / "a.nii.gz")
    write_nifti_frames(study, tmp_path / "frames")
    write_nifti(replace(study, signal=study.signal[[0, 0, 1, 2, 3, 4]]), tmp_path / "two-pre.nii")
    other = classic_slices(replace(study, signal=study.signal * 2 + 9), "one-series", series=9)
    save(classic_slices(study) + other, tmp_path / "dicom")
    write_seed_file(tmp_path / "seed.fcsv", seed)
    labels = 2 * lesion.mask.astype(np.uint8)
    labels[0, 0, 0] = 1
    nibabel.save(nibabel.Nifti1Image(labels, study.affine), tmp_path / "labels.nii")

    nifti, lps = {"study": "a.nii.gz", "times": TIMES}, seed_cells(0)
    voxel = np.rint(study.grid.to_voxel(seed))
    ways = {
        "lps": nifti | lps,
        "ras": nifti | dict(zip(("seed_r", "seed_a", "seed_s"), seed, strict=True)),
        "voxel": nifti | dict(zip(("seed_i", "seed_j", "seed_k"), voxel, strict=True)),
        "slicer": nifti | {"seed_file": "seed.fcsv"},
        "mask": nifti | {"mask": "labels.nii", "segment": "2"},
        "folder": nifti | lps | {"study": "frames"},
        "glob": nifti | lps | {"study": "frames/t*.nii.gz"},
        "two-pre": lps | {"study": "two-pre.nii", "times": f"-90 {TIMES}", "pre_contrast": 2},
        "dicom": lps | {"study": "dicom", "series": "2 3 4 5 6"},
    }
    rows = [{"id": name} | cells for name, cells in ways.items()]
    table = extract_cohort(write_manifest(tmp_path, rows))
    assert set(table["status"]) == {"ok"}, table["notes"].tolist()
    expected = list(sureness.extract_features(study, lesion).values())
    assert_allclose(table[FEATURES], np.tile(expected, (len(ways), 1)), rtol=1e-6, equal_nan=False)


def test_times_count_from_the_injection_and_without_them_only_rates_are_empty(tmp_path):
    (row,) = write_studies(tmp_path, 1)
    changes = {
        "early": {"injection_time": 5},
        "late": {"injection_time": 25},
        "none": {"times": ""},
    }
    rows = [row | {"id": name} | cells for name, cells in changes.items()]
    table = extract_cohort(write_manifest(tmp_path, rows))
    early, late, untimed = table["K2_time_to_peak"]
    assert early - late == 20
    assert np.isnan(untimed)
    assert "times" in table["notes"][2]
    assert table["K1_maximum_enhancement"].nunique(dropna=False) == 1


def test_the_folder_holds_the_table_masks_overlays_and_summary_and_no_identity(tmp_path):
    study, out = whole_numbers(1), tmp_path / "out"
    tags = {"Manufacturer": "Maker", "MagneticFieldStrength": 3, "PatientName": "Secret^Name"}
    save(classic_slices(study, **tags, PatientID="Secret1"), tmp_path / "dicom")
    row = {"id": "007", "study": "dicom", **seed_cells(1), "status": "alive", "age": "040"}
    table = extract_cohort(write_manifest(tmp_path, [row]), out)

    scan = {"voxel_volume_mm3": 2.0, "field_strength": 3.0, "manufacturer": "Maker"}
    carried = {"id": "007", "manifest_status": "alive", "age": "040"}
    assert list(table) == [*carried, *scan, "motion_mm", *FEATURES, "recipe", "status", "notes"]
    assert table.iloc[0, :6].to_dict() == carried | scan
    saved = read_exactly(out / "features.csv")
    assert_array_equal(saved[FEATURES], table[FEATURES])

    mask, read = nibabel.load(out / "masks/007.nii.gz"), read_study(tmp_path / "dicom")
    assert_allclose(mask.affine, read.affine, atol=1e-4)
    assert_array_equal(mask.dataobj, sureness.segment(read, seed_ras=phantom(1).seed_ras).mask)
    summary = json.loads((out / "summary.json").read_bytes())
    assert summary["extraction"]["lesions"]["ok"] == summary["format"] == 1
    assert [source["name"] for source in summary["inputs"]] == ["[input 1]"]
    assert {"overlays/007.png", "report.html"} < set(contents(out))
    assert not [
        path for path in out.rglob("*.*") if path.is_file() and b"Secret" in path.read_bytes()
    ]


def test_the_table_is_ready_for_evaluation(tmp_path):
    rows = write_studies(tmp_path, 4)
    rows += [row | {"id": row["id"] + "b"} for row in rows] + [{"id": "lost", "study": "x"}]
    ids = [row["id"] for row in rows]
    labels = pd.DataFrame({"id": ids, "diagnosis": [*"BMBMBMBMB"], "age": range(40, 49)})
    labels[::-1].to_csv(tmp_path / "labels.csv", index=False)
    manifest, out = write_manifest(tmp_path, rows), tmp_path / "out"
    table = extract_cohort(manifest, out, labels=tmp_path / "labels.csv", report=False)
    assert table["diagnosis"].tolist() == labels["diagnosis"].tolist()
    columns = Columns(label="diagnosis", positive="M", group="patient")
    dataset = load_dataset(out / "features.csv", columns)
    assert set(dataset.features) <= set(FEATURES)
    assert (dataset.summary()["n_lesions"], dataset.summary()["n_groups"]) == (8, 4)


def test_identifiers_stay_text(tmp_path):
    (row,) = write_studies(tmp_path, 1)
    ids = ["../up", "<script>x</script>", "=cmd", "a", "A", "CON", "病变"]
    out = tmp_path / "out"
    table = extract_cohort(write_manifest(tmp_path, [row | {"id": name} for name in ids]), out)
    assert table["id"].tolist() == ids
    assert len({path.name.lower() for path in (out / "masks").iterdir()}) == len(ids)
    assert b"<script" not in (out / "report.html").read_bytes()
    assert b"\n'=cmd," in (out / "features.csv").read_bytes()


def test_the_gallery_puts_doubtful_outlines_first_and_links_to_what_it_cannot_hold(
    tmp_path, monkeypatch
):
    monkeypatch.setattr("sureness.report.extraction.GALLERY_SIZE", 2)
    rows, (study, truth, _) = write_studies(tmp_path, 3), phantom(2)
    cut_short = study.signal[..., : truth.box[2].stop - 1]
    grid = replace(study.grid, shape=cut_short.shape[1:])
    write_nifti(replace(study, signal=cut_short, grid=grid), tmp_path / "s2.nii")
    extract_cohort(write_manifest(tmp_path, rows), tmp_path / "out")
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert re.findall(r'alt="Outline of (\w+)"', page) == ["c2", "c0"]
    assert "edge of the image" in page
    assert 'href="overlays/c1.png"' in page


@pytest.mark.parametrize(
    ("order", "flips"), [((0, 1, 2), ()), ((2, 0, 1), (0,)), ((1, 2, 0), (1, 2))]
)
def test_an_overlay_shows_the_patient_as_radiologists_do(order, flips, tmp_path):
    """A cube, with a bright spot to the patient's right, front and top of it on each axis."""
    rise = np.zeros((41, 41, 41), np.float32)
    rise[15:26, 15:26, 15:26] = 100
    mask = rise > 0
    rise[33:38, 15:26, 15:26] = rise[15:26, 33:38, 15:26] = rise[15:26, 15:26, 33:38] = 200
    affine = np.eye(4)[:, [*order, 3]]
    affine[:, list(flips)] *= -1
    rise, mask = (np.flip(volume.transpose(order), flips) for volume in (rise, mask))
    grid = sureness.Grid(rise.shape, affine)
    study = sureness.Study(np.stack([0 * rise, rise]), grid)
    (tmp_path / "a.png").write_bytes(draw_overlay(study, sureness.Lesion.from_mask(mask, grid)))
    pixels = np.asarray(Image.open(tmp_path / "a.png"))
    middle, px_per_mm = PANEL_PX // 2, PANEL_PX / 50
    near, far = (round(middle + mm * px_per_mm) for mm in (-15, 15))
    for n in range(3):
        panel = pixels[:, n * (PANEL_PX + GAP_PX) :][:, :PANEL_PX]
        assert min(panel[middle, near], panel[near, middle]) > 200
        assert max(panel[middle, far], panel[far, middle]) == 0
        edges = np.flatnonzero(panel[middle] == OUTLINE)
        assert np.ptp(edges) == pytest.approx(11 * px_per_mm, abs=2)


def test_seed_repeats_report_dice_and_correlations_whatever_the_order_of_rows(tmp_path):
    rows, out = write_studies(tmp_path, 3), tmp_path / "out"
    table = extract_cohort(write_manifest(tmp_path, rows), out, seed_repeats=2)
    repeats = read_exactly(out / "seed_repeats.csv")
    assert repeats["id"].tolist() == ["c0", "c0", "c1", "c1", "c2", "c2"]
    assert_array_equal(table["seed_dice"], repeats.groupby("id")["dice"].median())

    study = read_study(tmp_path / "s0.nii")
    first = sureness.segment(study, seed_ras=phantom(0).seed_ras).mask
    again = sureness.segment(study, seed_lps=repeats.loc[0, list(seed_cells(0))].tolist()).mask
    assert repeats["dice"][0] == 2 * (first & again).sum() / (first.sum() + again.sum())
    volumes = np.c_[table["S1_volume"], repeats["S1_volume"].to_numpy().reshape(3, 2)]
    icc = pd.read_csv(out / "seed_icc.csv", index_col="feature")["icc"]
    assert icc["S1_volume"] == pytest.approx(intraclass_correlation(volumes).icc)
    assert "figures/seed-agreement.svg" in contents(out)

    manifest = write_manifest(tmp_path, rows[::-1])
    extract_cohort(manifest, tmp_path / "reversed", seed_repeats=2, report=False)
    backwards = read_exactly(tmp_path / "reversed/seed_repeats.csv")
    assert_array_equal(backwards[-2:], repeats[:2])
    extract_cohort(manifest, out)
    assert not [name for name in contents(out) if "seed" in name]


def test_real_studies(tmp_path, shared, unpacked):
    duke = {"seed_l": -92.67, "seed_p": -106.69, "seed_s": -40.61}
    ucsf = {"seed_l": 113.80, "seed_p": -45.53, "seed_s": -10.59}
    dicom = unpacked("studies/duke-153.tar.xz")
    copy = {"study": shared("studies/duke-153-nifti"), "seed_i": 57, "seed_j": 48, "seed_k": 29}
    rows = [
        {"id": "dicom", "study": dicom, **duke},
        {"id": "nifti", **copy, "times": " ".join(map(str, read_study(dicom).start_times))},
        {"id": "ucsf", "study": unpacked("studies/ucsf-06.tar.xz"), **ucsf},
    ]
    table = extract_cohort(write_manifest(tmp_path, rows)).set_index("id")
    assert np.isfinite(table[FEATURES]).all(axis=None)
    assert 3000 <= table.loc["dicom", "S1_volume"] <= 5800
    assert table["manufacturer"].tolist() == ["SIEMENS", "", "GE MEDICAL SYSTEMS"]
    assert_allclose(*table.loc[["nifti", "dicom"], FEATURES].to_numpy(), rtol=1e-5)


def test_a_mask_chooses_between_two_slabs_of_one_series(tmp_path):
    study = phantom(0).study
    affine = study.affine.copy()
    affine[:3, 3] += 200 * affine[:3, 2]
    other = replace(study, grid=replace(study.grid, affine=affine))
    save(
        classic_slices(study, "one-series") + classic_slices(other, "one-series"), tmp_path / "both"
    )
    mask = sureness.segment(study, seed_ras=phantom(0).seed_ras).mask
    nibabel.save(nibabel.Nifti1Image(mask.astype(np.uint8), affine), tmp_path / "mask.nii")
    table = extract_cohort(
        write_manifest(tmp_path, [{"id": 1, "study": "both", "mask": "mask.nii"}])
    )
    assert table.S1_volume[0] == pytest.approx(mask.sum() * study.grid.voxel_volume_mm3)
