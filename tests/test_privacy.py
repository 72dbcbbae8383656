"""No folder or file name reaches what is stored."""

import shutil
from pathlib import PurePosixPath, PureWindowsPath

import pandas as pd
import pytest

from sureness.cli import main
from sureness.privacy import hide_paths
from tests.cohort.cohorts import (
    phantom,
    seed_cells,
    work_in_this_process,
    write_manifest,
    write_studies,
)
from tests.evaluation.cases import labelled_table
from tests.readers.writers import write_nifti_frames

NAME = "O'Roe Mary"


def files_that_name_her(folder):
    return [path for path in folder.rglob("*.*") if path.is_file() and b"Mary" in path.read_bytes()]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Cannot read /a/Roe M/T2: denied.", "Cannot read [study]: denied."),
        ("See /a/Roe M/T2/deeper/x.dcm.", "See [study]."),
        ("/a/Roe M/T2/Mary Roe.raw.gz is cut. Copy it.", "[study] is cut. Copy it."),
        ("/a/Roe M/T2/IM01 is cut. Copy it.", "[study] is cut. Copy it."),
        ("Used: O'Roe.nii, O&#39;Roe.nii.", "Used: [file], [file]."),
        ("No T2 in x-O'Roe.nii5, mm/s.", "No T2 in x-O'Roe.nii5, mm/s."),
        (repr("C:\\Roe\\m"), "'[mask]'"),
    ],
)
def test_paths_are_hidden_and_words_are_not(text, expected):
    study = PurePosixPath("/a/Roe M/T2")
    aliases = {study: "[study]", study / "O'Roe.nii": "[file]"}
    assert hide_paths(text, aliases | {PureWindowsPath("C:/Roe/m"): "[mask]"}) == expected


def test_extraction_stores_no_name_and_the_terminal_has_them(tmp_path, monkeypatch, capsys):
    work_in_this_process(monkeypatch)
    root = tmp_path / f"cohort of {NAME}"
    root.mkdir()
    (row,) = write_studies(root, 1)
    write_nifti_frames(phantom(0).study, root / NAME)
    frames = sorted((root / NAME).iterdir())
    shutil.copy(frames[0], root / NAME / f"{NAME} adc.nii.gz")
    for frame in frames:
        frame.rename(frame.with_name(f"{NAME} {frame.name}"))
    shutil.copytree(root / NAME, root / "damaged")
    (root / "damaged" / f"{NAME} {frames[1].name}").write_bytes(b"cut")
    for suffix in ("nii", "fcsv"):
        (root / f"{NAME}.{suffix}").write_text("cut")
    changes = [
        {"study": NAME},
        {"study": "damaged"},
        {"study": f"damaged/{NAME} t*"},
        {"study": f"../{NAME} lost"},
        {"mask": f"{NAME}.nii"},
        {"seed_file": f"{NAME}.fcsv"} | dict.fromkeys(seed_cells(0), ""),
    ]
    rows = [row | cells | {"id": f"c{n}"} for n, cells in enumerate(changes)]
    manifest = write_manifest(root, rows).rename(root / f"{NAME}.csv")
    labels = root / f"{NAME} labels.csv"
    pd.DataFrame({"id": ["c0", "other"], "dx": 1}).to_csv(labels, index=False)
    out = tmp_path / "out"
    assert main(["extract", str(manifest), "--labels", str(labels), "--out", str(out)]) == 1
    table = pd.read_csv(out / "features.csv")
    assert table.status.tolist() == ["ok", *["failed"] * 5]
    assert "[mask]" in table.notes[4] and "[seed file]" in table.notes[5]
    assert not files_that_name_her(out)
    assert capsys.readouterr().err.count(str(root)) >= 5


def test_a_fault_of_ours_stores_no_name(tmp_path, monkeypatch):
    def faulty(study):
        raise RuntimeError(f"{study!r} in {study.parent}, as {study.name}")

    work_in_this_process(monkeypatch)
    monkeypatch.setattr("sureness.cohort.worker.find_studies", faulty)
    manifest = write_manifest(tmp_path, [{"id": 1, "study": f"{NAME}/{NAME}.nii", **seed_cells(0)}])
    assert main(["extract", str(manifest), "--out", str(tmp_path / "out")]) == 1
    assert "RuntimeError" in (tmp_path / "out/features.csv").read_text()
    assert not files_that_name_her(tmp_path / "out")


def test_an_evaluation_stores_no_name_of_a_table(tmp_path):
    table, names = labelled_table(), [tmp_path / f"{NAME} {n}.csv" for n in range(2)]
    table.drop(columns="dx").to_csv(names[0], index=False)
    table[["id", "dx"]][1:].to_csv(names[1], index=False)
    options = ["--labels", names[1], "--predict", names[0], "--out", tmp_path / "out"]
    line = "--label dx --positive malignant --resamples 20 --classifiers lda --save-outputs"
    assert main(["evaluate", *map(str, [names[0], *options]), *line.split()]) == 0
    assert not files_that_name_her(tmp_path / "out")
