import re
from html import unescape

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.special import expit
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import sureness
from sureness.cli import main
from tests.evaluation.cases import cohort, labelled_table

X, Y = cohort()


def opening(folder):
    """The text of "In brief", without its picture."""
    page = (folder / "report.html").read_text(encoding="utf-8")
    brief = page[page.index("In brief") : page.index("</section>")]
    return unescape(re.sub(r'src="[^"]*"', "", brief))


def outputs(**classifiers):
    """A long table, from each classifier's slope on the class and noise across the resamples."""
    rng, y = np.random.default_rng(0), np.arange(100) % 2
    draws, own = sureness.resamples(y, 300), rng.normal(size=100)
    row = draws["id"].astype(int) - 1
    tables = [
        draws.assign(
            classifier=name,
            label=y[row],
            output=expit(slope * (y[row] - 0.5) + own[row] + rng.normal(0, noise, len(row))),
        )
        for name, (slope, noise) in classifiers.items()
    ]
    return sureness.summarize(pd.concat(tables))


@pytest.fixture(scope="module")
def result():
    return sureness.evaluate(X, Y, n_resamples=300)


def test_the_answer_opens_the_report_and_the_terminal_has_it(tmp_path, capsys):
    labelled_table().to_csv(tmp_path / "Roe.csv", index=False)
    line = f"--label dx --positive malignant --resamples 30 --out {tmp_path}"
    assert main(["evaluate", str(tmp_path / "Roe.csv"), *line.split()]) == 0
    answer = re.findall('<p class="answer">(.*?)</p>', brief := opening(tmp_path))
    assert len(answer) == 3 and answer[1].startswith("Use ")
    assert brief.index(answer[1]) < brief.index("figures/overview") < brief.index("<li>")
    assert "\n".join(answer) in capsys.readouterr().out
    header = (tmp_path / "report.html").read_text(encoding="utf-8").split("</header>")[0]
    assert "<strong>dx</strong>" in header and "60 positive (malignant)" in header
    assert "SHA-256" in header and "Roe" not in header


def test_the_answer_quotes_corrected_sureness(result):
    assert result.findings[:3] == result.answer == result.summary()["findings"][:3]
    for name in ("lda", "svm"):
        median = result.lesions[f"{name}_corrected_sureness"].median()
        assert f"{median:.2f} for {name.upper()}" in result.answer[2]


def test_noise_is_not_recommended_and_no_optimistic_auc_leads():
    noise = sureness.evaluate(*cohort(30, 30, 40, shift=0), n_resamples=60)
    assert noise.answer[1].startswith("Use neither") and "no merit" in noise.answer[2]
    assert not re.search("0.632|surer|net gain", " ".join(noise.findings))


class Rescaled(LinearDiscriminantAnalysis):
    """Ranks as LDA does, with logits that are scaled, and shifted anew by each training set."""

    def __init__(self, scale=1.0, wobble=0.0):
        super().__init__()
        self.scale, self.wobble = scale, wobble

    def predict_proba(self, X):
        shift = self.wobble * np.sin(1e4 * self.intercept_)
        output = expit(self.scale * self.decision_function(X) + shift)
        return np.column_stack([1 - output, output])


@pytest.mark.parametrize(
    ("other", "advice"),
    [
        (Rescaled(wobble=3), "Use plain: plain has a corrected sureness"),
        (Rescaled(scale=0.05), "Use plain or other: they are not shown to differ in AUC, and"),
    ],
)
def test_of_equally_accurate_classifiers_the_surer_is_chosen_unless_squeezed(other, advice):
    found = sureness.evaluate(X, Y, {"plain": Rescaled(), "other": other}, 60, n_jobs=1)
    assert found.answer[1].startswith(advice)


def test_accuracy_comes_before_sureness_and_chance_is_never_chosen():
    found = outputs(good=(3, 1), steady=(0.9, 0.01), guess=(0, 0.01))
    assert found.answer[1] == (
        "Use good: steady has a lower AUC than good; guess is not shown to beat chance."
    )
    assert found.answer[2].startswith("Only the published estimate")


def test_the_published_estimate_chooses_no_classifier():
    found = outputs(shaky=(3, 0.4), steady=(3, 0.01))
    assert found.answer[1].startswith("Use shaky or steady")


def test_a_failed_external_validation_and_the_tables_warnings_reach_the_top(tmp_path):
    table, new = labelled_table(), labelled_table(seed=1)
    table["hint"] = (table.dx == "malignant") + np.linspace(0, 0.1, 100)
    new["hint"] = np.linspace(-30, -20, 100)
    table.to_csv(tmp_path / "a.csv", index=False)
    new.assign(id="N" + new.id).to_csv(tmp_path / "b.csv", index=False)
    line = "--label dx --positive malignant --resamples 30 --features all,hint --classifiers svm"
    paths = [tmp_path / "a.csv", "--predict", tmp_path / "b.csv", "--out", tmp_path]
    assert main(["evaluate", *map(str, paths), *line.split()]) == 0
    brief = opening(tmp_path)
    assert "Do not use SVM on lesions like the new ones" in brief
    assert "may be derived from the label" in brief and "100 of 100 new lesions" in brief
    assert "reaches a sensitivity of 0%" in brief


def test_the_cap_on_features_is_a_caution():
    notes = sureness.evaluate(*cohort(15, 15, 300, shift=0), "lda", 40).notes
    assert "stopped at its cap" in " ".join(notes)


def test_the_methods_name_the_statistics_and_paste_no_repr():
    own = make_pipeline(StandardScaler(), LinearDiscriminantAnalysis(solver="lsqr"))
    found = sureness.evaluate(X, Y, {"own": own, "lda": "lda"}, 10, n_jobs=1)
    assert "pipeline built from StandardScaler and LinearDiscriminantAnalysis." in found.methods
    assert "lsqr" not in found.methods and "lsqr" in found.summary()["estimators"]["own"]
    for words in ("For own, the labels", "without retraining", "training included", "distinct"):
        assert words in found.methods


@pytest.mark.parametrize("published", [False, True])
def test_the_roc_legend_gives_the_area_of_the_line_drawn(result, published):
    ax = result.plot_roc(Figure().subplots(), published=published)
    for line, band in zip(ax.lines, ax.collections, strict=False):
        fpf, tpf = line.get_data()
        assert float(line.get_label().split()[-1]) == pytest.approx(
            np.trapezoid(tpf, fpf), abs=1e-3
        )
        edge = band.get_paths()[0].vertices
        for x, y in zip(fpf, tpf, strict=True):
            assert edge[edge[:, 0] == x, 1].min() <= y <= edge[edge[:, 0] == x, 1].max()


def test_the_overview_has_a_mark_for_each_classifier(result):
    ax = result.plot_overview(Figure().subplots())
    for line, one in zip(ax.lines, result.summary()["classifiers"].values(), strict=False):
        expected = [one[key]["median"] for key in ("corrected_sureness", "oob_wilcoxon_auc")]
        assert line.get_xydata().tolist() == [expected]


def test_a_model_that_is_miscalibrated_on_new_lesions_is_kept_off_them(tmp_path, capsys):
    table, new = labelled_table(), labelled_table(seed=1)
    new[["f0", "f1", "f2"]] -= 2
    table.to_csv(tmp_path / "a.csv", index=False)
    new.assign(id="N" + new.id).to_csv(tmp_path / "b.csv", index=False)
    a, b, model, scored = (str(tmp_path / n) for n in ("a.csv", "b.csv", "model.npz", "p.csv"))
    label = ["--label", "dx", "--positive", "malignant"]
    options = ["--resamples", "30", "--no-report", "--predict", b, "--out", str(tmp_path)]
    assert main(["evaluate", a, *label, *options]) == 0
    assert "but only on lesions like the training ones" in capsys.readouterr().out
    assert main(["predict", model, b, *label, "--out", scored]) == 0
    assert "On the new lesions, LDA reaches a sensitivity of" in capsys.readouterr().err


def test_without_the_correction_the_report_says_so(tmp_path):
    sureness.evaluate(X, Y, n_resamples=30, corrected=False, subgroup=X.f4 > 0).save(tmp_path)
    assert "Only the published estimate of sureness is known" in opening(tmp_path)
    assert "Corrected" not in (tmp_path / "figures/overview.svg").read_text(encoding="utf-8")
