import pandas as pd
import pytest

from sureness.cli import main
from sureness.cohort.manifest import read_manifest
from sureness.parallel import as_finished
from tests.readers.writers import (
    classic_slices,
    save,
    small_study,
    write_dicom,
    write_nifti,
    write_nifti_frames,
)


def inspect(*arguments):
    return main(["inspect", *map(str, arguments)])


def test_it_lists_the_candidates_and_then_says_what_it_chose(tmp_path, capsys):
    first = classic_slices(small_study(), "one-series", series=3, PatientName="Secret")
    other = classic_slices(small_study(origin=(90, 20, -10)), "one-series", series=8)
    save(first + other, tmp_path)
    assert inspect(tmp_path) == 2
    shown = capsys.readouterr()
    assert "series 3" in shown.out
    assert "`series`" in shown.err

    assert inspect(tmp_path, "--series", "3", "--pre-contrast", "2") == 0
    used, left_out = capsys.readouterr().out.split("Left out")
    for fact in ("series 3", "0, 90, 150, 215 s", "AcquisitionTime", "2 before contrast"):
        assert fact in used
    assert "series 8" in left_out
    assert "Secret" not in used + left_out


def test_times_are_checked_as_in_a_manifest(tmp_path, capsys):
    study = write_nifti(small_study(), tmp_path / "a.nii")
    assert inspect(study, "--times", "0 1 2 3 min") == 0
    assert "0, 60, 120, 180 s" in capsys.readouterr().out
    assert inspect(study, "--times", "0 60") == 2
    assert "has 4 frames" in capsys.readouterr().err


def test_a_draft_has_a_row_for_each_study_also_a_damaged_one(tmp_path, capsys):
    archive, draft = tmp_path / "archive", tmp_path / "work" / "draft.csv"
    for n in (2, 10):
        write_dicom(small_study(), archive / f"p{n}" / "exam", StudyInstanceUID=f"1.2.{n}")
    write_nifti_frames(small_study(), archive / "p11")
    (archive / "p12.nii.gz").write_bytes(b"cut")
    assert inspect(archive) == 2
    assert "holds 4 studies: --draft" in capsys.readouterr().err

    assert inspect(archive, "--draft", draft) == 1
    assert "Cannot be read, p12" in capsys.readouterr().err
    assert pd.read_csv(draft, index_col="id")["study"].to_dict() == {
        "p2": "../archive/p2/exam",
        "p10": "../archive/p10/exam",
        "p11": "../archive/p11",
        "p12": "../archive/p12.nii.gz",
    }
    cases = read_manifest(draft, require_seeds=False).cases
    assert [case.study.exists() and not case.fault for case in cases] == [True] * 4


@pytest.mark.parametrize(
    ("paths", "ids"),
    [
        (["a/dce.nii"], ["a"]),
        (["benign/a.nii", "benign/b.nii"], ["a", "b"]),
        (["a/1.nii", "a/2.nii", "b/1.nii"], ["a_1", "a_2", "b_1"]),
        (["a.nii", "a.nii.gz"], ["a.nii", "a.nii.gz"]),
    ],
)
def test_a_draft_s_ids_tell_the_studies_apart(tmp_path, monkeypatch, paths, ids):
    monkeypatch.setattr(
        "sureness.cohort.drafting.as_finished", lambda *work, **_: as_finished(*work, n_jobs=1)
    )
    for path in paths:
        (tmp_path / path).parent.mkdir(exist_ok=True)
        write_nifti(small_study(), tmp_path / path)
    assert inspect(tmp_path, "--draft", tmp_path / "draft.csv") == 0
    assert pd.read_csv(tmp_path / "draft.csv")["id"].tolist() == ids


def test_a_draft_replaces_nothing(tmp_path):
    write_nifti(small_study(), tmp_path / "a.nii")
    (tmp_path / "draft.csv").write_text("mine")
    assert inspect(tmp_path, "--draft", tmp_path / "draft.csv") == 2
    assert (tmp_path / "draft.csv").read_text() == "mine"
