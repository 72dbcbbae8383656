import json

import pandas as pd
import pytest

import sureness
from sureness.cli import main
from tests.cohort.cohorts import work_in_this_process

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


@pytest.mark.parametrize("label", ["diagnosis", "case", "status"])
def test_a_study_links_its_lesions_whatever_the_label_is_called(cases, label, monkeypatch):
    work_in_this_process(monkeypatch)
    twice = pd.concat([cases, cases.head(2).assign(id=["again", "too"])])
    twice.rename(columns={"diagnosis": label}).to_csv("manifest.csv", index=False)
    quick = {"n_resamples": 20, "classifiers": ["lda"], "report": False}
    done = sureness.run("manifest.csv", "out", label=label, positive="malignant", **quick)
    assert done.evaluation.summary()["n_patients"] == 16


def write_sound_manifest():
    """Of studies that do not exist, which only extraction can find."""
    columns = {"diagnosis": ["benign", "malignant"] * 12, "site": ["A"] * 12 + ["B"] * 12}
    table = pd.DataFrame(columns | {"rare": ["yes"] * 4 + ["no"] * 20})
    table = table.assign(id=table.index, study=[f"{n}.nii" for n in table.index], mask="mask.nii")
    table.to_csv("manifest.csv", index=False)


@pytest.mark.parametrize(
    "options",
    [
        "--condition site --reference B --breakdown rare,manufacturer --by field_strength",
        "--condition field_strength --features K*,S1 --size-features S1_volume",
    ],
)
def test_sound_options_reach_extraction_whose_table_is_then_kept(options, monkeypatch, capsys):
    write_sound_manifest()
    worked_on = work_in_this_process(monkeypatch)
    assert run(f"run manifest.csv {DX} {options} --out out --no-report") == 2
    assert "The features are in out" in capsys.readouterr().err
    assert len(worked_on) == len(pd.read_csv("out/features.csv")) == 24


@pytest.mark.parametrize("name", ["model.npz", "conditions.csv", "equivalent.txt", "report.html"])
def test_a_file_in_the_way_is_found_before_any_extraction(name, tmp_path, monkeypatch, capsys):
    write_sound_manifest()
    worked_on = work_in_this_process(monkeypatch)
    (tmp_path / name).write_text("mine")
    assert run(f"run manifest.csv {DX} --condition site --out .") == 2
    assert not worked_on and f"{name} exists" in capsys.readouterr().err


@pytest.mark.parametrize(
    "options",
    [
        "--label pathology --positive malignant",
        "--label diagnosis --positive cancer",
        f"{DX} --condition scanner",
        f"{DX} --classifiers tree",
        f"{DX} --by biopsy",
        f"{DX} --features volumes",
        f"{DX} --exclude all",
        f"{DX} --size-features size",
        f"{DX} --group person",
        f"{DX} --id lesion",
        f"{DX} --subgroup subtype",
        f"{DX} --resamples 0",
        f"{DX} --resamples 100000000",
        f"{DX} --jobs 0",
        f"{DX} --condition site --reference C",
        f"{DX} --condition site --breakdown site,ward",
        f"{DX} --condition site --by site",
        f"{DX} --condition site --pair lesion",
        f"{DX} --condition site --resamples 50",
        f"{DX} --condition diagnosis",
        "--label rare --positive yes",
    ],
)
def test_a_slip_is_refused_before_any_extraction(options, tmp_path):
    write_sound_manifest()
    assert run(f"run manifest.csv {options} --out out") == 2
    assert not (tmp_path / "out").exists()
