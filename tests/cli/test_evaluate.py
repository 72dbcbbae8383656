import json
import re
import subprocess
import sys
from hashlib import sha256
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import sureness
from sureness.cli import main
from tests.evaluation.cases import labelled_table

DX = "--label dx --positive malignant"
QUICK = "--resamples 40 --no-report"


@pytest.fixture(autouse=True)
def tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    labelled_table().to_csv("table.csv", index=False)
    labelled_table(seed=1).assign(id=range(100)).to_csv("new.csv", index=False)


def run(line):
    return main(line.split())


def read_json(path):
    with open(path, encoding="utf-8") as file:  # noqa: PTH123
        return json.load(file, parse_constant=pytest.fail)


def test_the_folder_holds_what_the_interface_promises(tmp_path, capsys):
    assert run(f"evaluate table.csv {DX} --out out --resamples 50 --predict new.csv") == 0
    assert "AUC (0.632+)" in capsys.readouterr().out
    lesions, summary = pd.read_csv("out/lesions.csv"), read_json("out/summary.json")
    measures = ("output", "low", "high", "sureness", "sureness_se", "rank_sureness", "correct")
    measures += ("corrected_sureness",)
    columns = [f"{name}_{measure}" for name in ("lda", "svm") for measure in measures]
    assert list(lesions) == ["id", "label", "times_tested", *columns]
    table = labelled_table()
    in_python = sureness.evaluate(table, table.dx == "malignant", n_resamples=50).lesions
    np.testing.assert_allclose(lesions[columns], in_python[columns], rtol=1e-13)
    assert summary["format"] == 1 and summary["validation"]["external"]
    hashes = [sha256((tmp_path / n).read_bytes()).hexdigest() for n in ("table.csv", "new.csv")]
    assert [entry["sha256"] for entry in summary["inputs"]] == hashes
    assert summary["settings"]["classifiers"] == "lda,svm"
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert page.count("not a medical device") == 1
    assert not re.search(r'(src|href)="(?!data:|#)', page)
    figures = {path.name for path in (tmp_path / "out/figures").iterdir()}
    assert {"roc.svg", "roc.png", "repeatability-profiles.svg", "tiers-lda-svm.png"} <= figures


def test_a_second_run_leaves_nothing_of_the_first(tmp_path):
    run(f"evaluate table.csv {DX} --out out --resamples 20 --save-outputs --predict new.csv")
    for out in ("out", "fresh"):
        run(f"evaluate table.csv {DX} --out {out} {QUICK} --classifiers lda")
    used, fresh = ({p.name for p in (tmp_path / out).rglob("*.*")} for out in ("out", "fresh"))
    assert used == fresh


def test_another_analysis_in_the_same_folder_loses_nothing(tmp_path):
    labelled_table().assign(site=["a", "b"] * 50).to_csv("sites.csv", index=False)
    run(f"evaluate sites.csv {DX} --out out {QUICK}")
    first = read_json("out/summary.json")
    assert run(f"robustness sites.csv {DX} --condition site --out out --no-report") == 0
    assert read_json("out/summary-evaluation.json") == first
    assert read_json("out/summary.json")["settings"]["margin"] == 0.1
    assert (tmp_path / "out/model.npz").exists()


def test_users_text_stays_text(tmp_path):
    table = labelled_table().rename(columns={"f0": "<script>$x_$", "f1": "=cmd()"})
    table["id"] = [f"=1+{i}<b>" for i in range(100)]
    table["dx"] = table.dx.replace({"benign": "良性<i>"})
    table["site"] = np.where(table.f4 > 0, "../$a^$", "_b&")
    table.to_csv("odd.csv", index=False)
    assert (
        run(f"evaluate odd.csv {DX} --out out --resamples 40 --subgroup site --predict odd.csv")
        == 0
    )
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert not re.search("<(script|b|i)>", page) and "&lt;script&gt;" in page
    assert pd.read_csv("out/lesions.csv").id.str.startswith("'=").all()
    labels = "".join(ElementTree.parse("out/figures/feature-selection.svg").getroot().itertext())
    assert "<script>$x_$" in labels


def test_the_duke_table_has_192_features_and_no_other_outcome(shared):
    table = str(shared("tables/duke-tumours.csv"))
    assert main(["evaluate", table, *f"--label ER --positive 1 --out out {QUICK}".split()]) == 0
    summary = read_json("out/summary.json")
    assert len(summary["features"]) == 192
    assert not {"PR", "triple_negative", "field_strength"} & set(summary["features"])
    assert all(0.5 < c["oob_wilcoxon_auc"]["median"] < 0.7 for c in summary["classifiers"].values())


def test_scikit_learns_classifiers_by_name():
    options = "--classifiers logistic,rbf-svm,forest --resamples 3 --no-report --jobs 1"
    assert run(f"evaluate table.csv {DX} --out out {options} --predict new.csv") == 0
    assert len(read_json("out/summary.json")["comparisons"]) == 3
    assert "forest_sureness" in pd.read_csv("out/predictions.csv")
    assert np.load("out/model.npz")["classifiers"].tolist() == ["logistic"]


def test_predict_and_validate(capsys):
    run(f"evaluate table.csv {DX} --out out {QUICK}")
    for _ in range(2):  # its own result may be replaced
        assert run(f"predict out/model.npz new.csv --out scored.csv {DX}") == 0
    assert "External validation on 60 positive" in capsys.readouterr().out
    measures = ("output", "low", "high", "sureness", "positive", "corrected_sureness")
    columns = [f"{name}_{measure}" for name in ("lda", "svm") for measure in measures]
    assert list(pd.read_csv("scored.csv")) == ["id", *columns, "notes"]
    lda = read_json("scored.validation.json")["validation"]["classifiers"]["lda"]
    assert lda["wilcoxon_auc"]["low"] > 0.6


def test_every_new_lesion_keeps_its_row():
    run(f"evaluate table.csv {DX} --out out {QUICK}")
    new = labelled_table(seed=1)
    new.loc[0, "dx"], new.iloc[1, :5] = "", np.nan
    new.to_csv("new.csv", index=False)
    assert run(f"predict out/model.npz new.csv --out scored.csv {DX}") == 1
    scored = pd.read_csv("scored.csv")
    assert scored.id.equals(new.id) and scored.notes[1] == "Not scored, no feature values"
    assert scored.index[scored.svm_output.isna() | scored.svm_positive.isna()].tolist() == [1]
    found = read_json("scored.validation.json")["validation"]
    assert found["n_negative"] + found["n_positive"] == 98


def test_resamples_and_summarize_agree_with_evaluate(tmp_path):
    run(f"evaluate table.csv {DX} --out out {QUICK} --random-seed 4 --save-outputs")
    labelled_table()[["id", "dx"]].to_csv("labels.csv", index=False)
    assert run(f"resamples labels.csv {DX} --out draws.csv --resamples 40 --random-seed 4") == 0
    counts = pd.read_csv("draws.csv").pivot(index="resample", columns="id", values="count")
    assert (counts.loc[0:] == np.load("out/outputs.npz")["counts"]).all(axis=None)
    assert run("summarize out/outputs.npz --out again --no-report") == 0
    first, second = (tmp_path / folder / "lesions.csv" for folder in ("out", "again"))
    assert first.read_bytes() == second.read_bytes()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"evaluate nothing.csv {DX} --out out", "nothing.csv"),
        ("evaluate table.csv --label diagnosis --positive malignant --out out", "diagnosis"),
        ("evaluate table.csv --label dx --positive cancer --out out", "'malignant'"),
        ("evaluate table.csv --label dx --out out", "--positive"),
        (f"evaluate table.csv {DX} --out out --resamples many", "--resamples"),
        (f"evaluate table.csv {DX} --out new.csv", "is a file"),
        (f"resamples table.csv {DX} --resamples 5 --out table.csv", "is an input"),
        (f"resamples table.csv {DX} --resamples 5 --out new.csv", "holds something else"),
        ("predict table.csv new.csv --out scored.csv", "model.npz"),
        ("summarize table.csv --out out", "classifier"),
    ],
)
def test_bad_input_gets_one_message_and_status_2(line, message, capsys, tmp_path):
    assert run(line) == 2
    assert message in capsys.readouterr().err.splitlines()[-1]
    assert not (tmp_path / "out").exists()


def test_help_imports_no_numerical_library():
    script = "import sys, sureness.cli as c; c.main(['--help']); sys.exit('numpy' in sys.modules)"
    shown = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert b"robustness" in shown.stdout


def test_every_command_reads_the_sheet_that_is_named():
    table = labelled_table().assign(site=["a", "b"] * 50)
    draws = sureness.resamples(table.dx == "malignant", 3).assign(classifier="mine", output=0.5)
    draws["label"] = draws["id"].map(dict(zip(draws["id"], table.dx == "malignant", strict=False)))
    with pd.ExcelWriter("book.xlsx") as book:
        for name, sheet in {"first": table[::3], "mine": table, "draws": draws}.items():
            sheet.to_excel(book, sheet_name=name, index=False)
        draws.assign(classifier="other").to_excel(book, sheet_name="long", index=False)
    mine = f"book.xlsx --sheet mine {DX}"
    assert run(f"evaluate {mine} --out out {QUICK}") == 0
    assert run(f"predict out/model.npz {mine} --out scored.csv") == 0
    assert run(f"resamples {mine} --resamples 1 --out draws.csv") == 0
    assert run(f"robustness {mine} --condition site --resamples 100 --no-report --out out") == 0
    sizes = [len(pd.read_csv(name)) for name in ("out/lesions.csv", "scored.csv", "draws.csv")]
    assert sizes == [100, 100, 200]
    assert read_json("out/summary.json")["robustness"]["dataset"]["n_rows"] == 100
    assert run("summarize book.xlsx --sheet long --out long --no-report") == 0
    assert list(read_json("long/summary.json")["classifiers"]) == ["other"]
