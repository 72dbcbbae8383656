import pandas as pd
import pytest

from sureness import InputError
from sureness.cohort.case import Frames
from sureness.cohort.manifest import read_manifest
from tests.cohort.cohorts import write_manifest

ROW = {"id": "007", "study": "a", "seed_l": "1.5", "seed_p": "-2", "seed_s": "3"}


def read_row(folder, **cells):
    return read_manifest(write_manifest(folder, [ROW | cells])).cases[0]


def test_a_row_keeps_its_text_and_its_paths_are_relative_to_the_manifest(tmp_path, monkeypatch):
    write_manifest(tmp_path, [ROW | {"study": r"scans\a b", "site": "NA", "segment": "upper"}])
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    (case,) = read_manifest("../manifest.csv").cases
    assert (case.id, case.study) == ("007", tmp_path.resolve() / "scans" / "a b")
    assert case.location.seed_ras == (-1.5, 2, 3)
    assert case.columns == {"site": "NA", "segment": "upper"}


def test_spreadsheets_give_the_same_cases(tmp_path):
    clean = read_row(tmp_path, times="0 60.5 120")
    text = "My study\r\n\r\nID;Study ;Seed L;SEED_P;seed_s;Times\r\n007;a;1,5;−2;3;0 60,5 120\r\n"
    (tmp_path / "excel.csv").write_text(text, "utf-16")
    pd.DataFrame([ROW | {"seed_l": 1.5, "times": "0 60.5 120"}]).to_excel(
        tmp_path / "m.xlsx", index=False
    )
    for name in ("excel.csv", "m.xlsx"):
        assert read_manifest(tmp_path / name).cases == (clean,)


@pytest.mark.parametrize(
    "text",
    ["0 90 180", "0,90,180", "0, 90, 180", "[0.0; 90.0; 180.0]", "0 1,5 3 min", "0s 90s 180s"],
)
def test_times_as_people_type_them(tmp_path, text):
    assert read_row(tmp_path, times=text).frames.times == (0, 90, 180)


def test_numbers_as_people_type_them(tmp_path):
    case = read_row(tmp_path, seed_l="1.5 mm", seed_p="\uff0d\uff12", injection_time="12,5 s")
    assert (case.location.seed_ras, case.frames.injection_time) == ((-1.5, 2, 3), 12.5)


@pytest.mark.parametrize("text", ["0.7 0.7 2", "0,7 x 0,7 x 2 mm", "[0.7, 0.7, 2.0]", "0.7x0.7x2"])
def test_voxel_sizes_as_people_type_them(tmp_path, text):
    assert read_row(tmp_path, voxel_size_mm=text).frames.voxel_size_mm == (0.7, 0.7, 2)


def test_acquisition_times_stand_in_for_times(tmp_path):
    listed = "[0, 584, 714]"
    assert read_row(tmp_path, acquisition_times=listed).frames.times == (0, 584, 714)
    assert read_row(tmp_path, acquisition_times=listed, times="0 60 90").frames.times == (0, 60, 90)


def test_part_of_a_box_is_only_carried(tmp_path):
    case = read_row(tmp_path, start_slice="3", end_slice="9")
    assert (case.location.box, case.columns) == (None, {"start_slice": "3", "end_slice": "9"})


def test_a_wall_clock_may_pass_midnight(tmp_path):
    cells = {"times": "23:59:00 00:00:30 00:02:00", "injection_time": "00:00:10"}
    frames = read_row(
        tmp_path, **cells, pre_contrast="1.0", series="2, 4", image_kind="water"
    ).frames
    assert frames == Frames(
        times=(86340, 86430, 86520), injection_time=86410, series=(2, 4), kind="water"
    )


@pytest.mark.parametrize(
    ("cells", "reason"),
    [
        ({"times": "0:00 1:30 3:00"}, "hours and minutes, or minutes and seconds"),
        ({"times": "101500 101630 101800"}, "hhmmss"),
        ({"times": "91500 91630 91800"}, "hhmmss"),
        ({"voxel_size_mm": "0.7"}, "three lengths"),
        ({"times": "0 1,371 1,492"}, "thousands or decimals"),
        ({"times": "0 60s 2min"}, "mixes units"),
        ({"times": "0 60", "injection_time": "10:00:00"}, "both in seconds"),
        ({"injection_time": "1,300"}, "thousands or decimals"),
        ({"pre_contrast": "0"}, "1 or more"),
        ({"series": "2-4"}, "List the series"),
        ({"seed_p": ""}, "seed_p is ''"),
        ({"seed_l": "left"}, "must be a number"),
        ({"seed_file": "a.fcsv"}, "more than one convention"),
        ({"study": ""}, "study is not given"),
    ],
)
def test_a_doubtful_cell_fails_its_own_row(tmp_path, cells, reason):
    bad, good = read_manifest(write_manifest(tmp_path, [ROW | cells, ROW | {"id": "8"}])).cases
    assert reason in bad.fault
    assert good.fault is None


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("name,study,mask\na,b,c", "no column 'id'"),
        ("id,folder,mask\na,b,c", "no column 'study'"),
        ("id,study,mask\n", "no rows"),
        ("id,study,mask\na,b,c\n,b,c", "Row 3 .* has no id"),
        ("id,study,mask\na,b,c\na,d,e", "Rows 2 and 3 .* same id"),
        ("id,study,seed_x,seed_y,seed_z\na,b,1,2,3", "known convention"),
        ("id,study,seed_r,seed_p,seed_s\na,b,1,2,3", "known convention"),
        ("id,study\na,b", "gives no seeds"),
    ],
)
def test_a_fault_of_the_whole_table_is_refused(tmp_path, text, reason):
    (tmp_path / "m.csv").write_text(text)
    with pytest.raises(InputError, match=reason):
        read_manifest(tmp_path / "m.csv")


@pytest.mark.parametrize("footer", ["Total,,12", "Summe,,\nExported 2021,,", ",,12"])
def test_rows_of_totals_are_no_lesions_but_one_without_its_study_is(tmp_path, footer):
    (tmp_path / "m.csv").write_text(f"id,study,size\nL9,a,5\nL10,,7\n{footer}\n")
    manifest = read_manifest(tmp_path / "m.csv", require_seeds=False)
    assert [(case.id, bool(case.fault)) for case in manifest.cases] == [
        ("L9", False),
        ("L10", True),
    ]
    assert "rows from 4 on" in manifest.notes[0]
