import json

import pandas as pd
import pytest

import sureness
from sureness.cli import main

DX = "--label diagnosis --positive malignant"


def run(line):
    return main(line.split())


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    manifest = sureness.write_phantoms(tmp_path_factory.mktemp("phantoms"), 16)
    table = pd.read_csv(manifest)
    return table.assign(study=[str(manifest.parent / study) for study in table.study])


def test_the_demo_has_all_three_analyses_and_says_that_it_is_synthetic(tmp_path):
    assert run("demo --lesions 40 --resamples 200") == 0
    out = tmp_path / "sureness-demo"
    summary = json.loads((out / "summary.json").read_bytes())
    assert len(summary["features"]) == 38 and len(summary["robustness"]["features"]) == 34
    assert summary["size_baseline"] and set(summary["conditions"]["levels"]) == {
        "pre-biopsy",
        "post-biopsy",
    }
    assert len(pd.read_csv(out / "lesions.csv")) == len(list((out / "masks").iterdir())) == 40
    assert "These data are synthetic" in (out / "report.html").read_text(encoding="utf-8")


def test_the_wisconsin_table_is_classified_as_well_as_it_is_known_to_be(tmp_path):
    assert run("demo --data wisconsin --out out --resamples 100 --no-report") == 0
    summary = json.loads((tmp_path / "out/summary.json").read_bytes())
    assert (len(summary["features"]), summary["n_positive"]) == (30, 212)
    assert all(found["auc"]["median"] > 0.98 for found in summary["classifiers"].values())


def test_run_is_extract_and_evaluate_and_goes_on_past_a_failure(cases, tmp_path):
    cases.assign(study=["missing.nii.gz", *cases.study[1:]]).to_csv("manifest.csv", index=False)
    options = f"{DX} --resamples 50 --no-report --jobs 1"
    assert run(f"run manifest.csv {options} --out whole") == 1
    assert run(f"evaluate whole/features.csv {options} --out step") == 0
    assert pd.read_csv("whole/features.csv").status.tolist() == ["failed", *["ok"] * 15]
    whole, step = (tmp_path / folder / "lesions.csv" for folder in ("whole", "step"))
    assert whole.read_bytes() == step.read_bytes()


def test_lesions_of_one_study_are_drawn_together_with_labels_from_another_table(cases):
    cases = pd.concat([cases, cases.head(1).assign(id="again")])
    cases.drop(columns="diagnosis").to_csv("manifest.csv", index=False)
    cases[["id", "diagnosis"]][::-1].to_csv("labels.csv", index=False)
    classes = {"label": "diagnosis", "positive": "malignant", "labels": "labels.csv"}
    done = sureness.run("manifest.csv", "out", n_resamples=20, report=False, n_jobs=1, **classes)
    assert done.evaluation.summary()["n_patients"] == 16
    assert done.evaluation.lesions.label.tolist() == cases.diagnosis.tolist()


@pytest.mark.parametrize(
    "options",
    [
        "--label pathology --positive malignant",
        "--label diagnosis --positive cancer",
        f"{DX} --condition scanner",
        f"{DX} --classifiers tree",
        f"{DX} --by biopsy",
    ],
)
def test_a_slip_is_refused_before_any_extraction(cases, options, tmp_path):
    cases.to_csv("manifest.csv", index=False)
    assert run(f"run manifest.csv {options} --out out") == 2
    assert not (tmp_path / "out").exists()


def test_too_few_lesions_to_evaluate_still_give_their_features(cases, capsys):
    cases.groupby("diagnosis").head(2).to_csv("manifest.csv", index=False)
    assert run(f"run manifest.csv {DX} --out out --no-report --jobs 1") == 2
    assert "at least 5" in capsys.readouterr().err
    assert pd.read_csv("out/features.csv").S1_volume.notna().sum() == 4
