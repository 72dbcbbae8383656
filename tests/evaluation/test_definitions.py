"""Every reported number, worked out again from outputs.npz by its definition."""

import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import expit
from scipy.stats import rankdata
from sklearn.metrics import roc_auc_score
from statsmodels.stats.proportion import proportion_confint

import sureness
from sureness.evaluation.measures.held_out import rank_test_sets
from sureness.evaluation.measures.performance import auc_632_plus
from sureness.evaluation.measures.repeatability import _draw_halves, measure_repeatability
from sureness.stats.intervals import wilson_limits
from tests.evaluation.cases import cohort

X, Y = cohort()
SITE = np.where(np.arange(len(Y)) % 3, "north", "south")
NAMES = ("lda", "svm")


def interval(values):
    levels = np.nanquantile(values, [0.5, 0.025, 0.975])
    return pytest.approx(dict(zip(("median", "low", "high"), levels, strict=True)))


def width(values):
    return np.subtract(*np.nanquantile(values, [0.975, 0.025], axis=0))


@pytest.fixture(scope="module")
def result():
    return sureness.evaluate(X, Y, n_resamples=200, condition=SITE, save_outputs=True)


@pytest.fixture(scope="module")
def saved(result):
    return dict(np.load(io.BytesIO(result.files()["outputs.npz"])))


def held_out(saved, name):
    return np.where(saved["counts"] == 0, saved[f"output_{name}"], np.nan)


def corrected_aucs(saved, name):
    apparent = sureness.fit_proper_binormal(Y, saved[f"full_output_{name}"]).auc
    aucs = []
    for row, counts in zip(saved[f"output_{name}"], saved["counts"], strict=True):
        test = sureness.fit_proper_binormal(Y[counts == 0], row[counts == 0]).auc
        rate = 1 if test <= 0.5 else (apparent - test) / (apparent - 0.5) if apparent > test else 0
        weight = 0.632 / (1 - 0.368 * rate)
        aucs.append((1 - weight) * apparent + weight * max(test, 0.5))
    return np.array(aucs)


@pytest.mark.parametrize("name", NAMES)
def test_the_lesion_table(result, saved, name):
    outputs, lesions = held_out(saved, name), result.lesions
    tested = saved["counts"] == 0
    ranks = (rankdata(outputs, axis=1, nan_policy="omit") - 0.5) / tested.sum(1, keepdims=True)
    right = (outputs >= saved[f"threshold_{name}"][:, np.newaxis]) == Y
    assert (lesions.times_tested == tested.sum(axis=0)).all()
    assert (lesions.label == Y).all()
    assert_allclose(lesions[f"{name}_output"], np.nanmedian(outputs, axis=0))
    assert_allclose(lesions[f"{name}_low"], np.nanquantile(outputs, 0.025, axis=0))
    assert_allclose(lesions[f"{name}_sureness"], 1 - width(outputs))
    assert_allclose(lesions[f"{name}_rank_sureness"], 1 - width(ranks))
    assert_allclose(lesions[f"{name}_correct"], np.mean(right, axis=0, where=tested))


@pytest.mark.parametrize("name", NAMES)
def test_the_summary(result, saved, name):
    found, counts = result.summary()["classifiers"][name], saved["counts"]
    outputs, tested = saved[f"output_{name}"], counts == 0
    called = outputs >= saved[f"threshold_{name}"][:, np.newaxis]
    areas = [roc_auc_score(Y[t], row[t]) for row, t in zip(outputs, tested, strict=True)]
    assert found["auc"] == interval(corrected_aucs(saved, name))
    assert found["oob_wilcoxon_auc"] == interval(areas)
    assert found["threshold"] == interval(saved[f"threshold_{name}"])
    assert found["train_sensitivity"] == interval(np.average(called, 1, weights=counts * Y))
    assert found["sensitivity"] == interval(np.mean(called, axis=1, where=tested & Y))
    assert found["specificity"] == interval(np.mean(~called, axis=1, where=tested & ~Y))
    assert found["brier"] == interval(np.mean((outputs - Y) ** 2, axis=1, where=tested))


def test_instability(result, saved):
    outputs, full = saved["output_svm"], saved["full_output_svm"]
    threshold = saved["full_threshold_svm"]
    changed = (outputs >= threshold) != (full >= threshold)
    assert_allclose(result.instability.svm_mape, np.abs(outputs - full).mean(axis=0))
    assert_allclose(result.instability.svm_instability, changed.mean(axis=0))


def test_the_comparison(result, saved):
    (pair,), lesions = result.summary()["comparisons"], result.lesions
    assert pair["delta_auc"] == interval(
        corrected_aucs(saved, "svm") - corrected_aucs(saved, "lda")
    )
    for name, other in (NAMES, NAMES[::-1]):
        surer = lesions[f"{name}_sureness"] > lesions[f"{other}_sureness"]
        gain = lesions[f"{name}_correct"] - lesions[f"{other}_correct"]
        for side, members in (("negative", ~Y), ("positive", Y)):
            tiers = {"1": gain > 0, "2": gain == 0, "3": gain < 0}
            assert pair["tiers"][name][side] == {t: sum(surer & members & tiers[t]) for t in tiers}
    lda, svm = (pair["tiers"][name]["positive"]["2"] for name in NAMES)
    assert pair["net_gain"]["positive"] == svm - lda


def test_the_metric_curves(result, saved):
    curves = result.analysis.classifiers["lda"].curves
    outputs, counts, tested = saved["output_lda"], saved["counts"], saved["counts"] == 0
    step = 70
    called = outputs >= curves.thresholds[step]
    sensitivity = np.mean(called, axis=1, where=tested & Y)
    false_alarms = np.mean(called, axis=1, where=tested & ~Y)
    ppv = 0.6 * sensitivity / (0.6 * sensitivity + 0.4 * false_alarms)
    assert curves.test["Sensitivity"][0, step] == pytest.approx(np.median(sensitivity))
    assert curves.test["Specificity"][0, step] == pytest.approx(1 - np.median(false_alarms))
    assert curves.test["PPV"][2, step] == pytest.approx(np.quantile(ppv, 0.975))
    # 54 of the 60 positives drawn are at or above the seventh lowest.
    seventh = [np.sort(row.repeat(n * Y))[6] for row, n in zip(outputs, counts, strict=True)]
    assert curves.training["Sensitivity"][0, 89] == pytest.approx(np.median(seventh))


def test_the_auc_within_a_condition(result, saved):
    chosen = (saved["counts"] == 0) & (SITE == "north")
    areas = [
        roc_auc_score(Y[t], row[t]) for row, t in zip(saved["output_lda"], chosen, strict=True)
    ]
    level = result.summary()["conditions"]["levels"]["north"]
    assert level["classifiers"]["lda"]["oob_wilcoxon_auc"] == interval(areas)


def test_biopsy_status_alone_has_the_auc_of_the_papers_table():
    sizes = (80, 34, 46, 178)
    y, biopsied = np.repeat([0, 1, 0, 1], sizes), np.repeat(["pre", "pre", "post", "post"], sizes)
    noise = np.random.default_rng(0).normal(size=(len(y), 2))
    found = sureness.evaluate(noise, y, "lda", 500, condition=biopsied).summary()["conditions"]
    assert found["own_auc"]["median"] == pytest.approx(0.74, abs=0.01)


def test_the_632_plus_rule_at_its_edges():
    found = auc_632_plus(0.9, np.array([0.5, 0.7, 0.9, 0.95]))
    assert_allclose(found, [0.5, 0.9 - 0.2 * 0.632 / 0.816, 0.9, 0.9 + 0.05 * 0.632])


@given(
    st.lists(st.tuples(st.integers(0, 3), st.booleans(), st.booleans()), min_size=2, max_size=25)
)
def test_ranks_count_a_tie_as_half(lesions):
    scores, tested, positive = map(
        np.array, zip(*lesions, (1, True, True), (2, True, False), strict=True)
    )
    found = rank_test_sets(scores[np.newaxis] * 1.0, tested[np.newaxis], positive)
    assert_allclose(found.ranks[0, tested], (rankdata(scores[tested]) - 0.5) / tested.sum())
    assert np.isnan(found.ranks[0, ~tested]).all()
    assert found.wilcoxon[0] == pytest.approx(roc_auc_score(positive[tested], scores[tested]))


def test_the_sureness_of_each_half_is_that_of_its_outputs():
    rng = np.random.default_rng(0)
    logits, tested = rng.normal(size=(300, 6)).round(1), rng.random((300, 6)) < 0.37
    found = measure_repeatability(logits, logits, tested, 1)
    in_half = _draw_halves(tested.sum(axis=0).max()) == 1
    for lesion in range(6):
        outputs = expit(logits[tested[:, lesion], lesion])
        paired = outputs[: len(outputs) // 2 * 2]
        expected = [1 - width(paired[half[: len(paired)]]) for half in in_half.T]
        assert_allclose(found.halves[lesion], expected)


def test_the_monte_carlo_error_is_the_spread_between_random_seeds():
    runs = [sureness.evaluate(X, Y, "lda", 1000, rng=seed).lesions for seed in range(12)]
    spread = np.var([run.lda_sureness for run in runs], axis=0, ddof=1).mean() ** 0.5
    stated = np.mean([run.lda_sureness_se**2 for run in runs]) ** 0.5
    assert stated == pytest.approx(spread, rel=0.15)


def test_wilsons_limits():
    successes, trials = np.array([0, 3, 19, 20]), np.full(4, 20)
    expected = proportion_confint(successes, trials, method="wilson")
    assert_allclose(wilson_limits(successes, trials), expected, atol=1e-5)
