import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy.special import expit, logit

import sureness
from tests.evaluation.cases import cohort

X, Y = cohort()
X["S1_volume"] = np.exp(X.f0 + X.f4)
N = 60


@pytest.fixture(scope="module")
def result():
    return sureness.evaluate(X, Y, n_resamples=N, subgroup=np.arange(100) % 2, save_outputs=True)


@pytest.fixture(scope="module")
def saved(result, tmp_path_factory):
    folder = tmp_path_factory.mktemp("evaluation")
    result.save(folder, report=False)
    return folder / "outputs.npz"


@pytest.fixture
def long(saved):
    """The exported resamples, filled in as a user would."""
    arrays, rows = np.load(saved), sureness.resamples(Y, N)
    return pd.concat(
        rows.assign(
            classifier=name,
            output=np.r_[arrays[f"output_{name}"].ravel(), arrays[f"full_output_{name}"]],
            threshold=np.r_[arrays[f"threshold_{name}"], arrays[f"full_threshold_{name}"]].repeat(
                100
            ),
        )
        for name in ("lda", "svm")
    )


def uncorrected(result):
    """All that outputs from elsewhere can give."""
    return result.lesions.drop(columns=["lda_corrected_sureness", "svm_corrected_sureness"])


def test_our_saved_outputs_give_what_evaluate_gave(result, saved):
    again = sureness.summarize(saved)
    assert_frame_equal(again.lesions, result.lesions, check_exact=True)
    for key in ("comparisons", "size_baseline", "subgroups", "findings"):
        assert again.summary()[key] == result.summary()[key]
    np.testing.assert_equal(again.summary()["classifiers"], result.summary()["classifiers"])


@pytest.mark.parametrize(
    "options",
    [
        {"prevalence": 0.2},
        {"threshold_from": "training"},
        {"threshold_from": "training", "target_sensitivity": 0.8},
    ],
)
def test_saved_outputs_can_be_restated(saved, options):
    expected = sureness.evaluate(X, Y, n_resamples=N, **options).lesions
    assert_frame_equal(sureness.summarize(saved, **options).lesions, expected)


@pytest.mark.parametrize("asked", [{}, {"prevalence": 0.3}])
@pytest.mark.parametrize("built_in", [None, 0.5])
def test_a_classifier_added_to_saved_outputs_is_brought_to_their_scale(asked, built_in, tmp_path):
    ours = sureness.evaluate(X, Y, "lda", N, prevalence=0.1, save_outputs=True)
    ours.save(tmp_path, report=False)
    arrays, shift = dict(np.load(tmp_path / "outputs.npz")), logit(built_in or 0.6) - logit(0.1)
    for part in ("output", "threshold", "full_output", "full_threshold"):
        arrays[f"{part}_net"] = expit(logit(arrays[f"{part}_lda"]) + shift)
    np.savez(tmp_path / "mine.npz", **arrays)
    both = sureness.summarize(tmp_path / "mine.npz", output_prevalence=built_in, **asked)
    both.save(tmp_path / "again", report=False, save_outputs=True)
    expected = sureness.evaluate(X, Y, "lda", N, **{"prevalence": 0.1} | asked).lesions.lda_output
    for found in (both, sureness.summarize(tmp_path / "again" / "outputs.npz")):
        for name in ("lda", "net"):
            np.testing.assert_allclose(found.lesions[f"{name}_output"], expected, atol=1e-9)


def test_a_long_table_in_any_order_gives_the_same(result, long, tmp_path):
    long.sample(frac=1, random_state=0).to_csv(tmp_path / "outputs.csv", index=False)
    again = sureness.summarize(tmp_path / "outputs.csv")
    lesions = again.lesions.set_index("id").loc[result.lesions.id].reset_index()
    assert_frame_equal(lesions, uncorrected(result), check_like=True)
    expected = result.summary()["classifiers"]["svm"]["auc"]
    assert again.summary()["classifiers"]["svm"]["auc"] == pytest.approx(expected)


def test_without_thresholds_the_papers_rule_applies(long):
    expected = uncorrected(sureness.evaluate(X, Y, n_resamples=N, threshold_from="training"))
    assert_frame_equal(sureness.summarize(long.drop(columns="threshold")).lesions, expected)


def test_test_rows_alone_give_sureness_and_say_what_is_missing(result, long, tmp_path):
    again = sureness.summarize(long[long["count"] == 0].drop(columns="threshold"))
    lesions = again.lesions.set_index("id").loc[result.lesions.id]
    assert lesions.svm_sureness.tolist() == pytest.approx(result.lesions.svm_sureness.tolist())
    assert lesions.svm_correct.isna().all()
    assert again.summary()["classifiers"]["svm"]["auc"] is None
    again.save(tmp_path)
    assert "no operating point" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_outputs_of_balanced_training_are_noticed_and_can_be_moved(result, long):
    shifted = {c: expit(logit(long[c]) - logit(0.6) + logit(0.2)) for c in ("output", "threshold")}
    assert "mean test output" in " ".join(sureness.summarize(long.assign(**shifted)).notes)
    moved = sureness.summarize(long.assign(**shifted), output_prevalence=0.2)
    assert_frame_equal(moved.lesions, uncorrected(result))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: t.assign(output=logit(t.output)), "probabilities from 0 to 1"),
        (lambda t: t.assign(id=t.id.mask(t.id == "7", "x" * 10**5)), "the limit is"),
        (lambda t: t.drop(columns="count"), "no column 'count'"),
        (lambda t: pd.concat([t, t.head(1)]), "another row too"),
        (lambda t: t.assign(label=t.label ^ (t["resample"] == 3)), "another label"),
        (lambda t: t.assign(count=t["count"] * np.where(t.classifier == "svm", 2, 1)), "share"),
        (lambda t: t[(t.classifier == "lda") | (t["resample"] != 5)], "no output for the test"),
    ],
)
def test_inconsistent_outputs_are_refused(long, spoil, message):
    with pytest.raises(sureness.InputError, match=message):
        sureness.summarize(spoil(long))
