import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from sureness import InputError, extract_cohort
from sureness.cohort import marks
from sureness.cohort.manifest import read_manifest
from sureness.cohort.measuring import measure_case
from sureness.readers.masks import mask_bytes
from tests.cohort.cohorts import phantom, seed_cells, write_manifest, write_studies


@pytest.fixture
def rows(tmp_path):
    return [row | {"diagnosis": "benign"} for row in write_studies(tmp_path, 2)]


def test_extract_gives_what_was_marked_and_leaves_the_manifest_alone(tmp_path, rows, worked_on):
    rows[0]["seed_l"] = "?"
    path, out = write_manifest(tmp_path, rows), tmp_path / "out"
    written, manifest = path.read_bytes(), read_manifest(path)
    assert extract_cohort(path, out, report=False)["status"].tolist() == ["failed", "ok"]

    seed = phantom(0).seed_ras
    marks.place(manifest, "c0", seed)
    boxed = marks.add_lesion(manifest, "c0", None, [seed - 3, seed + 3])
    marks.decide(manifest, "c1", "rejected")
    table = extract_cohort(path, out, report=False).set_index("id")

    assert table["status"].to_dict() == {"c0": "ok", boxed: "ok", "c1": "rejected"}
    for case in marks.apply_marks(manifest).cases[:2]:
        shown = dict(measure_case(case).features)
        assert table.loc[case.id, list(shown)].to_dict() == shown
    assert table.loc[boxed, "S1_volume"] < table.loc["c0", "S1_volume"]
    assert table.loc["c1", list(shown)].isna().all()
    assert table["diagnosis"].tolist() == ["benign", "", "benign"]
    assert table["patient"].tolist() == ["c0", "c0", "c1"]
    assert {mask.name for mask in (out / "masks").iterdir()} == {"c0.nii.gz", f"{boxed}.nii.gz"}
    assert path.read_bytes() == written


def test_an_added_lesion_belongs_to_its_study_s_patient(tmp_path, rows, worked_on):
    path = write_manifest(tmp_path, [rows[0] | {"woman": "P7"}])
    marks.add_lesion(read_manifest(path), "c0", phantom(0).seed_ras)
    assert extract_cohort(path, group="woman")["woman"].tolist() == ["P7", "P7"]


def test_format_1_marks_stay_and_an_acceptance_says_that_it_is_of_the_earlier_method(
    tmp_path, worked_on
):
    rows = write_studies(tmp_path, 4)
    rows[3] |= dict.fromkeys(seed_cells(0), "") | {"mask": "drawn.nii.gz"}
    (tmp_path / "drawn.nii.gz").write_bytes(mask_bytes(phantom(3).truth))
    manifest = read_manifest(write_manifest(tmp_path, rows))
    shutil.copy(Path(__file__).with_name("format_1.marks.json"), manifest.marks_path)

    cases = marks.apply_marks(manifest).cases
    assert [case.decision for case in cases] == ["accepted", None, "rejected", "accepted"]
    assert cases[0].location.seed_ras == pytest.approx(phantom(0).seed_ras, abs=0.06)
    assert len(cases[1].location.corners_ras) == 2
    table = extract_cohort(manifest.path)
    assert table.status.tolist() == ["ok", "ok", "rejected", "ok"]
    assert table.notes.str.contains("accepted under the earlier method").tolist() == [1, 0, 0, 0]

    marks.decide(manifest, "c0", "accepted")
    assert not extract_cohort(manifest.path).notes.str.contains("earlier method").any()


def test_the_same_tumour_outlined_twice_is_said_for_as_long_as_it_lasts(tmp_path, rows, worked_on):
    path, out = write_manifest(tmp_path, rows), tmp_path / "out"
    manifest = read_manifest(path)

    def twice():
        notes = extract_cohort(path, out, report=False).notes
        return notes.str.contains("same tumour is outlined twice").tolist()

    assert twice() == [False, False]
    again = marks.add_lesion(manifest, "c0", phantom(0).seed_ras + 2)
    assert twice() == [True, True, False]
    marks.decide(manifest, again, "rejected")
    assert twice() == [False, False, False]


def test_a_decision_lapses_when_the_seed_moves(tmp_path, rows):
    manifest = read_manifest(write_manifest(tmp_path, rows))
    marks.decide(manifest, "c0", "rejected")
    assert marks.apply_marks(manifest).case("c0").decision == "rejected"
    rows[0]["seed_l"] += 20
    moved = read_manifest(write_manifest(tmp_path, rows))
    assert marks.apply_marks(moved).case("c0").decision is None


def test_marks_made_at_once_are_all_kept_and_can_be_undone(tmp_path, rows):
    manifest = read_manifest(write_manifest(tmp_path, rows))
    with ThreadPoolExecutor(3) as tabs:
        added = list(tabs.map(lambda n: marks.add_lesion(manifest, "c1", (n, 0, 0)), range(6)))
    marks.restore(manifest, added[0], None)
    kept = {name: mark.seed_ras[0] for name, mark in marks.read_marks(manifest).items()}
    assert kept == {name: n for n, name in enumerate(added) if n}


def test_marks_whose_row_is_gone_are_listed(tmp_path, rows):
    marks.place(read_manifest(write_manifest(tmp_path, rows)), "c1", (0, 0, 0))
    marked = marks.apply_marks(read_manifest(write_manifest(tmp_path, rows[:1])))
    assert [case.id for case in marked.cases] == ["c0"]
    assert marked.notes[-1].endswith("not used: c1.")


@pytest.mark.parametrize(
    "text", ["{", '{"format": 3}', '{"format": 1, "lesions": {"c0": {"seed_ras": [1, NaN, 3]}}}']
)
def test_unreadable_marks_stop_the_run_and_are_kept(tmp_path, rows, text):
    manifest = read_manifest(write_manifest(tmp_path, rows))
    manifest.marks_path.write_text(text)
    with pytest.raises(InputError, match=r"manifest\.csv\.marks\.json"):
        extract_cohort(manifest.path)
    with pytest.raises(InputError):
        marks.decide(manifest, "c0", "accepted")
    assert manifest.marks_path.read_text() == text
