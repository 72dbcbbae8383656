"""A folder's results belong together, or it says which are stale."""

import json
import tarfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest

import sureness
from sureness import files
from sureness.cli import main
from tests.cohort.cohorts import contents, work_in_this_process
from tests.test_files import room_for

FROZEN = Path(__file__).parents[1] / "frozen/output-folder.tar.xz"
"""Two balls and a table of noise, with the folder `out` that version 0.1.0 made of them by
`evaluate --save-outputs` and then `extract`."""
OUT = Path("out")
TO = "--out out --no-report --jobs 1"
EVALUATE = f"evaluate table.csv --label dx --positive 1 --resamples 10 --classifiers lda {TO}"
ROBUSTNESS = f"robustness table.csv --label dx --positive 1 --condition site --resamples 100 {TO}"
SUMMARIZE = f"summarize out/outputs.npz {TO}"
EXTRACT = f"extract manifest.csv {TO}"
EVALUATION = {"instability.csv", "lesions.csv", "model.npz", "outputs.npz"}


@pytest.fixture(autouse=True)
def folder_of_format_1(tmp_path, monkeypatch):
    with tarfile.open(FROZEN) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(files, "LOCK_PATIENCE_S", 0.1)


def run(*lines):
    assert [main(line.split()) for line in lines] == [0] * len(lines)


def summary(name="summary.json"):
    return json.loads((OUT / name).read_bytes())


def stale():
    """As both the notice and the summary have them."""
    notice = OUT / "STALE.txt"
    names = notice.read_text().splitlines()[1:] if notice.exists() else []
    assert names == summary()["stale"]
    return set(names)


def test_a_folder_of_format_1_is_measured_by_todays_recipe_and_then_resumes(monkeypatch):
    worked_on, before = work_in_this_process(monkeypatch), contents(OUT)
    run(EXTRACT, EXTRACT)
    assert worked_on == ["L0", "L1"]
    assert pd.read_csv("out/features.csv").status.tolist() == ["ok", "ok"]
    assert stale() == {*EVALUATION, "summary-evaluation.json"}
    assert all(contents(OUT)[name] == before[name] for name in stale())
    run(EVALUATE)
    assert not stale() and summary()["earlier"] == {"extraction": "summary-extraction.json"}
    assert "summary-evaluation.json" not in contents(OUT)


def test_summarize_keeps_what_it_cannot_make_again():
    run(f"{EVALUATE} --save-outputs --predict table.csv")
    before, trained = contents(OUT), {"model.npz", "outputs.npz", "predictions.csv"}
    run(SUMMARIZE)
    assert not stale()
    run(f"{SUMMARIZE} --prevalence 0.1")
    assert stale() == trained
    sureness.summarize("out/outputs.npz", prevalence=0.1).save("out", report=False)
    assert stale() == trained and all(contents(OUT)[name] == before[name] for name in trained)


def test_each_kind_of_analysis_has_one_summary():
    run(EVALUATE, ROBUSTNESS, f"{EVALUATE} --features f0")
    assert summary()["features"] == ["f0"] and not stale()
    kept = {"extraction": "summary-extraction.json", "robustness": "summary-robustness.json"}
    assert summary()["earlier"] == kept
    assert {path.name for path in OUT.glob("summary-*")} == set(kept.values())


def test_results_of_a_table_that_has_changed_are_stale_until_they_are_replaced(capsys):
    run(f"{EVALUATE} --save-outputs")
    pd.read_csv("table.csv")[1:].to_csv("table.csv", index=False)
    run(ROBUSTNESS)
    assert "STALE.txt" in capsys.readouterr().err
    run(ROBUSTNESS.replace("--no-report", ""))
    assert stale() == {*EVALUATION, "summary-evaluation.json"}
    assert "STALE.txt" in (OUT / "report.html").read_text(encoding="utf-8")
    run(EVALUATE)
    assert not stale() and (OUT / "report-robustness.html").exists()


@pytest.mark.parametrize("room", [2500, 4000, 8000])
def test_a_full_disk_leaves_all_the_old_results(room):
    before = contents(OUT)
    run(EVALUATE.replace("--out out", "--out compiled"))
    with room_for(room):
        assert main(f"{EVALUATE} --features f0 --save-outputs".split()) == 2
    assert contents(OUT) == before


@pytest.mark.parametrize(
    ("line", "work"),
    [
        (EVALUATE, "evaluation.run_bootstrap"),
        (SUMMARIZE, "evaluation.analyse"),
        (ROBUSTNESS, "robustness.analyse"),
        (EXTRACT, "extraction.measure_cohort"),
    ],
    ids=lambda text: text.split()[0],
)
def test_the_folder_is_reserved_and_checked_before_the_work(line, work, monkeypatch, capsys):
    finished = sureness.summarize("out/outputs.npz")

    def others_try(*arguments, **options):
        with ThreadPoolExecutor(1) as other:
            assert other.submit(main, EVALUATE.split()).result() == 2
            with pytest.raises(sureness.InputError, match="Another run"):
                other.submit(finished.save, "out").result()
        raise KeyboardInterrupt

    before = contents(OUT)
    monkeypatch.setattr(f"sureness.api.{work}", others_try)
    (OUT / "report.html").write_text("mine")
    assert main(line.replace("--no-report", "").split()) == 2
    (OUT / "report.html").unlink()
    assert main(line.split()) == 130
    assert "Another run" in capsys.readouterr().err and contents(OUT) == before


def test_predictions_do_not_lie_beside_an_older_validation():
    line = "predict out/model.npz table.csv --out new.csv"
    run(f"{line} --label dx --positive 1")
    assert Path("new.validation.json").exists()
    run(line)
    assert not Path("new.validation.json").exists()
    Path("new.validation.json").write_text("mine")
    run(line)
    Path("new.csv").unlink()
    assert main(f"{line} --label dx --positive 1".split()) == 2
    assert Path("new.validation.json").read_text() == "mine" and not Path("new.csv").exists()
