"""Conclusions against truths that are known. validation/ measures their rates on more cohorts."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.special import expit
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import VotingClassifier
from sklearn.metrics import roc_auc_score, roc_curve
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC, LinearSVC

import sureness
from sureness.evaluation.measures.comparison import auc_lead
from sureness.evaluation.measures.corrected import additive_share, corrected_sureness
from sureness.evaluation.measures.roc import roc_band
from sureness.stats.intervals import UNKNOWN, Interval
from sureness.stats.permutation import shuffle_labels
from sureness.stats.resampling import draw_resamples
from tests.evaluation.cases import cohort

X, Y = cohort()
NOISE = cohort(shift=0, seed=3)


def evaluate(features, y, classifiers="lda,svm", n_resamples=60, **options):
    return sureness.evaluate(features, y, classifiers, n_resamples, **{"n_jobs": 1} | options)


def one_of(result):
    (one,) = result.analysis.classifiers.values()
    return one


def summarized(y, n_resamples, **outputs):
    """Each classifier is a (resample, lesion) array of outputs, with a threshold of one half."""
    rows = sureness.resamples(y, n_resamples).query("resample >= 0")
    parts = [rows.assign(classifier=n, output=o.ravel(), threshold=0.5) for n, o in outputs.items()]
    return sureness.summarize(pd.concat(parts))


def test_corrected_sureness_is_near_the_truth_where_the_papers_is_not():
    cohorts = [cohort(100, 100, 32, seed=seed) for seed in range(306)]
    lesions = pd.concat(features for features, _ in cohorts[:6])
    outputs = [sureness.StepwiseLDA().fit(*one).predict_proba(lesions)[:, 1] for one in cohorts[6:]]
    truth = 1 - np.diff(np.quantile(outputs, [0.025, 0.975], axis=0), axis=0).mean()
    found = pd.concat(evaluate(*one, "lda", 400).lesions for one in cohorts[:6])
    assert found.lda_corrected_sureness.mean() == pytest.approx(truth, abs=0.04)
    assert found.lda_sureness.mean() < truth - 0.1


def test_corrected_sureness_widens_the_test_logits_about_their_median():
    rng = np.random.default_rng(0)
    logits, tested = rng.normal(1, size=(201, 7)), rng.random((201, 7)) < 0.4
    for lesion, found in enumerate(corrected_sureness(logits, 1.3, tested)):
        own = logits[tested[:, lesion], lesion]
        low, high = expit(np.quantile(1.3 * own - 0.3 * np.median(own), [0.025, 0.975]))
        assert found == pytest.approx(1 - (high - low))


def test_an_output_of_exactly_0_does_not_widen_to_1():
    logits = np.r_[np.full(80, -700.0), np.full(20, -3.0)][:, np.newaxis]
    assert corrected_sureness(logits, 1.3)[0] > 0.8


@pytest.mark.parametrize("lesions_a_patient", [1, 3])
def test_the_additive_share_is_1_for_a_sum_and_0_for_noise(lesions_a_patient):
    rng, patients = np.random.default_rng(0), np.arange(60).repeat(lesions_a_patient)
    drawn = draw_resamples(patients % 2 == 0, patients, 2000, 0)
    tested = drawn.counts == 0
    sums = ~tested @ rng.normal(0, 0.02, (len(patients), len(patients)))
    noise = rng.normal(0, sums.std(axis=0).mean(), sums.shape)
    shares = [additive_share(part, tested, drawn.units) for part in (sums, noise, sums + noise)]
    assert shares == pytest.approx([1, 0, 0.5], abs=0.05)


def test_the_further_fits_change_nothing_else_and_can_be_skipped():
    full, skipped = (evaluate(X, Y, corrected=corrected) for corrected in (True, False))
    added = ["lda_corrected_sureness", "svm_corrected_sureness"]
    assert_frame_equal(full.lesions.drop(columns=added), skipped.lesions, check_exact=True)
    (pair,) = skipped.summary()["comparisons"]
    assert (pair["surer"], pair["surer_because"]) == (None, "uncorrected")
    assert "only the published sureness" in repr(skipped.model)


def test_estimators_are_trained_without_copies_and_on_whole_patients():
    seen = []

    class Watched(GaussianNB):
        def fit(self, X, y):
            seen.append(X.f0)
            return super().fit(X, y)

    patients = np.arange(100) // 2
    result = evaluate(X, Y, {"w": Watched()}, 4, groups=patients)
    for values, counts in zip(seen[-5:-1], result.analysis.bootstrap.counts, strict=True):
        assert_allclose(values, X.f0[counts > 0])
        assert (counts[::2] == counts[1::2]).all()


def test_every_route_gives_new_lesions_the_same_corrected_sureness(tmp_path):
    new = cohort(seed=1)[0]
    named = {"lda": "lda", "svm": "svm", "logistic": "logistic", "bayes": GaussianNB()}
    result = evaluate(X, Y, named, 20, predict=new, prevalence=0.3)
    result.save(tmp_path, report=False)
    stored = sureness.load_model(tmp_path / "model.npz").predict(new)
    assert_frame_equal(stored, result.predictions[stored.columns])
    assert result.predictions.filter(like="corrected").notna().sum().tolist() == [100] * 4


def test_saved_outputs_keep_the_verdicts_at_another_prevalence(tmp_path):
    evaluate(X, Y, save_outputs=True).save(tmp_path, report=False)
    again = sureness.summarize(tmp_path / "outputs.npz", prevalence=0.2)
    expected = evaluate(X, Y, prevalence=0.2)
    assert_frame_equal(again.lesions, expected.lesions)
    for name, one in again.analysis.classifiers.items():
        assert one.chance == expected.analysis.classifiers[name].chance


def test_a_format_1_model_says_what_it_lacks():
    model = sureness.load_model(Path(__file__).parent / "format_1" / "model.npz")
    assert "only the published sureness" in repr(model) and "not tested against chance" in repr(
        model
    )


def test_only_a_gap_beyond_the_margin_names_a_surer_classifier():
    twins = {"a": sureness.CalibratedSVM(), "b": sureness.CalibratedSVM(C=0.1)}
    assert evaluate(X, Y, twins).summary()["comparisons"][0]["surer"] is None
    wide, y = cohort(50, 50, 40, shift=0)
    diffuse = evaluate(wide.add(0.35 * y, axis=0), y, n_resamples=300)  # no selection is steady
    assert diffuse.summary()["comparisons"][0]["surer"] == "svm"


@pytest.mark.filterwarnings("ignore:.*probability.*:FutureWarning")
@pytest.mark.parametrize(
    "classifier",
    ["svm", LinearSVC(), VotingClassifier([("svc", SVC(probability=True))], voting="soft")],
)
def test_calibration_never_reverses_scores(classifier):
    flat = 0
    for seed in range(2, 6):
        features, y = cohort(15, 25, 60, shift=0, seed=seed)
        one = one_of(evaluate(features, y, {"c": classifier}, 2, corrected=False))
        assert roc_auc_score(y, one.full_output) >= 0.5
        if one.flat:
            assert_allclose(one.full_output, y.mean())
        flat += one.flat
    assert flat


def test_a_model_that_did_not_beat_chance_says_so_wherever_it_predicts(tmp_path):
    result = evaluate(*NOISE, predict=X)
    result.save(tmp_path, report=False)
    model = sureness.load_model(tmp_path / "model.npz")
    for table in (result.predictions, result.predict(X), model.predict(X)):
        assert table.notes.str.contains("LDA did not beat chance.*SVM did not beat chance").all()
    assert "did not beat chance" in repr(model.validate(X, Y))
    assert not evaluate(X, Y).predict(X).notes.str.contains("chance").any()


def test_the_permutation_test_holds_its_level_on_patients_and_has_power():
    def passes(features, y, **options):
        return one_of(
            evaluate(features, y, "lda", 1, corrected=False, **options)
        ).better_than_chance

    patients, false, true = np.arange(30).repeat(3), 0, 0
    for seed in range(20):
        features, y = cohort(15, 15, shift=0, seed=seed)
        alike = features.to_numpy()[patients] + np.random.default_rng(seed).normal(0, 0.3, (90, 5))
        false += passes(alike, y[patients], groups=patients)
        true += passes(*cohort(30, 30, 3, shift=0.75, seed=seed))
    assert false <= 3 and true >= 14


def test_outputs_from_elsewhere_are_tested_against_chance_too():
    for (features, y), expected in (((X, Y), True), (NOISE, False)):
        logits = one_of(evaluate(features, y, "lda")).outputs.logits[:-1]
        chance = one_of(summarized(y, 60, mine=expit(logits))).chance
        assert (chance.passed, chance.refitted) == (expected, False)


def test_the_permutation_test_is_the_same_on_any_number_of_cores():
    tests = [one_of(evaluate(*NOISE, "svm", 2, n_jobs=jobs)).chance for jobs in (1, 2)]
    assert tests[0] == tests[1] and tests[0].refitted


def test_patients_are_known_from_their_draws():
    patients = np.random.default_rng(0).permutation(100) // 2
    units = evaluate(X, Y, "lda", groups=patients).analysis.bootstrap.units
    assert ((units[:, None] == units) == (patients[:, None] == patients)).all()


def test_shuffles_keep_patients_whole():
    units = np.array([0, 0, 1, 2, 2, 2, 3, 4, 4])
    positive = np.array([1, 1, 0, 0, 0, 0, 1, 0, 1], bool)
    shuffles = np.array(list(shuffle_labels(positive, units, 200, np.random.default_rng(0))))
    assert (shuffles[:, [0, 3, 4]] == shuffles[:, [1, 4, 5]]).all()
    assert (shuffles[:, 7] != shuffles[:, 8]).all()
    assert len(np.unique(shuffles, axis=0)) == 6 * 2


def test_size_is_beaten_by_the_rule_of_every_comparison():
    above, across = Interval(0.1, 0.01, 0.2), Interval(0.1, -0.01, 0.2)
    assert [auc_lead(above, across), auc_lead(above, above), auc_lead(UNKNOWN, above)] == [0, 1, 1]
    for size, expected in (("f4", ["lda"]), ("f0,f1,f2", [])):
        result = evaluate(*cohort(150, 150), "lda", size_features=size)
        assert result.summary()["size_baseline"]["beaten_by"] == expected


def test_random_sites_are_no_confounder_and_a_real_one_is():
    rng = np.random.default_rng(0)
    found = [
        evaluate(X, Y, "lda", corrected=False, condition=sites).analysis.conditions
        for sites in (*rng.integers(25, size=(8, 100)), Y ^ (rng.random(100) < 0.25))
    ]
    assert np.mean([one.own_auc.median for one in found[:-1]]) == pytest.approx(0.5, abs=0.06)
    assert sum(one.confounded for one in found[:-1]) <= 1 and found[-1].confounded


def test_being_sure_of_lesions_that_are_always_wrong_is_no_gain():
    jitter = np.random.default_rng(0).uniform(size=(60, 100))
    result = summarized(Y, 60, loose=0.6 + 0.3 * jitter, tight=0.6 + 0.1 * jitter)
    summary = result.summary()
    assert summary["comparisons"][0]["paper_net_gain"] == {"negative": 40, "positive": 60}
    assert summary["comparisons"][0]["net_gain"] == {"negative": 0, "positive": 60}
    assert summary["classifiers"]["tight"]["useless_operating_point"]
    assert not one_of(evaluate(X, Y, "lda")).useless_point


def test_a_constant_has_no_rank_sureness_and_is_at_chance(tmp_path):
    result = evaluate(X, Y, {"constant": DummyClassifier(), "lda": "lda"})
    one = result.analysis.classifiers["constant"]
    assert result.lesions.constant_rank_sureness.isna().all()
    assert one.flat and one.useless_point and one.chance.p == 1
    assert one.intervals["auc"].median == one.intervals["oob_wilcoxon_auc"].median == 0.5
    assert one.roc.area == pytest.approx(0.5)
    result.save(tmp_path)


def test_the_roc_band_is_pointwise():
    rng = np.random.default_rng(0)
    logits, tested = np.round(rng.normal(Y, size=(30, 100)), 1), rng.random((30, 100)) < 0.4
    band = roc_band(logits, tested, Y)
    curves = [
        np.interp(band.fpf + 1e-12, *roc_curve(Y[kept], row[kept])[:2])
        for row, kept in zip(logits, tested, strict=True)
    ]
    assert_allclose(band[1:4], np.quantile(curves, [0.5, 0.025, 0.975], axis=0), atol=1e-9)
    assert band.area == pytest.approx(np.mean(band.median[1:] + band.median[:-1]) / 2)
