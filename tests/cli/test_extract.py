import json
import os
import signal
import subprocess
import sys
from contextlib import suppress

import pandas as pd
import psutil
import pytest

from sureness.cli import main
from tests.cohort.cohorts import (
    PATIENCE_S,
    Gate,
    contents,
    until,
    work_in_this_process,
    write_manifest,
    write_studies,
)


@pytest.fixture
def worked_on(monkeypatch):
    return work_in_this_process(monkeypatch)


def extract(manifest, out, *options):
    return main(["extract", str(manifest), "--out", str(out), *options])


def test_the_status_is_0_when_all_is_done_and_options_reach_the_summary(tmp_path, capsys):
    manifest, out = write_manifest(tmp_path, write_studies(tmp_path, 1)), tmp_path / "out"
    options = "--native-grid --seed-repeats 1 --no-correct-motion --curve single-class"
    assert extract(manifest, out, "--no-report", *options.split()) == 0
    assert "median seed Dice" in capsys.readouterr().out
    settings = json.loads((out / "summary.json").read_bytes())["extraction"]["settings"]
    assert (settings["native_grid"], settings["seed_repeats"]) == (True, 1)
    assert (settings["correct_motion"], settings["curve"]) == (False, "single-class")
    assert not (out / "report.html").exists()


@pytest.mark.parametrize("n_good", [0, 1])
def test_the_status_is_1_when_a_lesion_fails(tmp_path, capsys, worked_on, n_good):
    (row,) = write_studies(tmp_path, 1)
    rows = [row] * n_good + [row | {"id": "bad\x1b", "study": "lost"}]
    assert extract(write_manifest(tmp_path, rows), tmp_path / "out") == 1
    assert rf"Failed, bad\x1b: {tmp_path / 'lost'} does not exist" in capsys.readouterr().err
    assert f"Measured: {n_good} of" in (tmp_path / "out/report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("lost.csv", []),
        ("manifest.csv", ["--id", "lesion"]),
        ("manifest.csv", ["--seed-repeats", "-1"]),
        ("manifest.csv", ["--jobs", "0"]),
        ("manifest.csv", ["--labels", "lost.csv"]),
        ("s0.nii", []),
    ],
)
def test_the_status_is_2_with_one_message_for_bad_input(tmp_path, capsys, name, options):
    write_manifest(tmp_path, write_studies(tmp_path, 1))
    assert extract(tmp_path / name, tmp_path / "out", *options) == 2
    shown = capsys.readouterr()
    assert (shown.out, len(shown.err.splitlines())) == ("", 1)
    assert contents(tmp_path / "out") == {}


def test_a_manifest_is_read_from_the_sheet_that_is_named(tmp_path, worked_on):
    rows = write_studies(tmp_path, 2)
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        for n, row in enumerate(rows):
            pd.DataFrame([row]).to_excel(book, sheet_name=f"site {n}", index=False)
    assert extract(tmp_path / "book.xlsx", tmp_path / "out", "--sheet=site 1", "--no-report") == 0
    assert worked_on == ["c1"]


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.mark.parametrize("blow", ["ctrl-c", "kill"])
def test_a_stopped_run_leaves_no_worker_and_resumes_to_the_same_files(tmp_path, worked_on, blow):
    gate, out = Gate(tmp_path, 3), tmp_path / "out"
    command = [sys.executable, "-m", "sureness", "extract", gate.manifest, "--out", out, "--jobs=1"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, process_group=0) as run:
        try:
            with gate.hold_one_worker():
                until((out / ".sureness/lesions/c1.json").exists)
                workers = psutil.Process(run.pid).children()
                if blow == "ctrl-c":
                    os.killpg(run.pid, signal.SIGINT)  # as a terminal does
                else:
                    run.kill()
                said = run.communicate(timeout=PATIENCE_S)[1]
                assert until(lambda: workers and all(map(is_gone, workers)))
        finally:
            run.kill()
    assert run.returncode == {"ctrl-c": 130, "kill": -signal.SIGKILL}[blow]
    assert "Traceback" not in said
    assert "features.csv" not in contents(out)

    assert extract(gate.manifest, out) == 0
    assert worked_on == ["c2"]
    assert extract(gate.manifest, tmp_path / "unbroken") == 0
    assert contents(out) == contents(tmp_path / "unbroken")
