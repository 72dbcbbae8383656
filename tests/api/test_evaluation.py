"""The sureness analysis on data whose answer is known."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.special import expit, logit
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import sureness
from tests.evaluation.cases import cohort

X, Y = cohort()


def medians(result, measure):
    return [found[measure]["median"] for found in result.summary()["classifiers"].values()]


def mean_area(datasets):
    """One cohort of noise can look informative by chance, so several are averaged."""
    results = [sureness.evaluate(X, y, n_resamples=30, groups=groups) for X, y, groups in datasets]
    return np.mean([medians(result, "oob_wilcoxon_auc") for result in results], axis=0)


@pytest.mark.parametrize("n_features", [10, 900])
def test_noise_has_an_auc_near_a_half(n_features):
    datasets = [(*cohort(60, 60, n_features, shift=0, seed=seed), None) for seed in range(5)]
    assert_allclose(mean_area(datasets), 0.5, atol=0.05)


def test_near_identical_lesions_of_a_patient_give_no_signal_once_grouped():
    datasets = []
    for seed in range(5):
        X, y = cohort(30, 30, 15, shift=0, seed=seed)
        jitter = np.random.default_rng(seed).normal(0, 0.01, (180, 15))
        datasets.append((X.to_numpy().repeat(3, 0) + jitter, y.repeat(3), np.arange(180) // 3))
    assert_allclose(mean_area(datasets), 0.5, atol=0.06)
    assert (mean_area([(X, y, np.arange(180)) for X, y, _ in datasets]) > 0.62).all()


def test_noise_is_not_said_to_separate_the_classes():
    result = sureness.evaluate(*cohort(60, 60, 10, shift=0), n_resamples=200)
    assert all("not shown to beat chance" in finding for finding in result.findings[:2])


@pytest.mark.parametrize("name", ["fusco-2022", "ispy1"])
def test_wide_real_tables_reach_the_target_sensitivity(shared, name):
    table = pd.read_csv(shared(f"tables/{name}.csv.gz"))
    result = sureness.evaluate(table, table.Target, n_resamples=100)
    assert min(medians(result, "sensitivity")) >= 0.9
    svm = result.summary()["classifiers"]["svm"]["operating_points"]
    assert svm["training"]["sensitivity"]["median"] < 0.8  # why the paper's rule is no default


class Squashed(LinearDiscriminantAnalysis):
    def predict_proba(self, X):
        output = expit(self.decision_function(X) / 4)
        return np.column_stack([1 - output, output])


def test_a_squashed_copy_wins_on_sureness_but_not_on_rank_sureness():
    pair = {"plain": LinearDiscriminantAnalysis(), "squashed": Squashed()}
    result = sureness.evaluate(X, Y, pair, n_resamples=60, n_jobs=1)
    plain, squashed = medians(result, "sureness")
    assert squashed > plain + 0.1
    assert (result.lesions.plain_rank_sureness == result.lesions.squashed_rank_sureness).all()
    assert "comes only from compressed outputs" in " ".join(result.findings)


def test_a_better_classifier_is_named_by_both_rules():
    guess = make_pipeline(FunctionTransformer(lambda X: X[["f4"]]), LinearDiscriminantAnalysis())
    result = sureness.evaluate(*cohort(100, 100), {"guess": guess, "lda": "lda"}, 40, n_jobs=1)
    (pair,) = result.summary()["comparisons"]
    assert pair["higher_auc"] == pair["paper_higher_auc"] == "lda"


def test_jobs_change_nothing_and_the_seed_does():
    first, second = (sureness.evaluate(X, Y, n_resamples=300, n_jobs=n) for n in (1, 3))
    assert first.files() == second.files()
    assert not first.lesions.equals(sureness.evaluate(X, Y, n_resamples=300, rng=1).lesions)


def test_a_generator_leaves_a_seed_that_repeats_the_run():
    first = sureness.evaluate(X, Y, "lda", 30, rng=np.random.default_rng(5))
    seed = first.summary()["settings"]["random_seed"]
    assert_frame_equal(first.lesions, sureness.evaluate(X, Y, "lda", 30, rng=seed).lesions)


def test_another_prevalence_shifts_the_logits_and_changes_no_decision():
    own, screening = (sureness.evaluate(X, Y, n_resamples=101, prevalence=p) for p in (None, 0.1))
    odd = own.lesions.times_tested % 2 == 1  # the median is then one of the outputs
    shift = logit(screening.lesions.svm_output) - logit(own.lesions.svm_output)
    assert_allclose(shift[odd], logit(0.1) - logit(0.6))
    assert (screening.lesions.svm_correct == own.lesions.svm_correct).all()
    assert medians(screening, "brier") == pytest.approx(medians(own, "brier"))


def test_size_alone_is_the_baseline_even_when_it_is_no_feature():
    sized = X.assign(S1_volume=np.exp(X.f0 + 7))
    result = sureness.evaluate(sized, Y, n_resamples=100, features="f3,f4")
    alone = sureness.evaluate(X[["f0"]], Y, "lda", 100).summary()["classifiers"]["lda"]
    assert result.summary()["size_baseline"]["auc"] == pytest.approx(alone["auc"])


def test_the_features_with_signal_are_selected_most_often():
    result = sureness.evaluate(*cohort(100, 100, 8), "lda", 100)
    shares = result.summary()["classifiers"]["lda"]["selection_frequency"]
    assert set(list(shares)[:3]) == {"f0", "f1", "f2"}


def test_a_mislabelled_lesion_is_surely_wrong():
    X, y = cohort(100, 100, shift=2)
    clearest = X.iloc[:, :3].sum(axis=1).idxmin()
    y[clearest] = True
    result = sureness.evaluate(X, y, "lda", 200)
    assert str(clearest + 1) in result.summary()["classifiers"]["lda"]["surely_wrong"]


def test_a_subgroup_and_a_condition_of_one_name_keep_their_own_values():
    subgroup, condition = (pd.Series(list(levels) * 50, name="site") for levels in ("ab", "cd"))
    result = sureness.evaluate(X, Y, "lda", 20, subgroup=subgroup, condition=condition)
    assert [*result.subgroups.level, *result.conditions.level] == list("abcd")


def test_the_methods_follow_the_settings():
    options = {"target_sensitivity": 0.9, "threshold_from": "training", "prevalence": 0.25}
    methods = sureness.evaluate(X, Y, "svm", 40, np.arange(100) // 2, rng=3, **options).methods
    for phrase in ("40 bootstrap", "50 patients", "seed 3", "90% sensitivity on its training"):
        assert phrase in methods
    assert "25%" in methods and "discriminant" not in methods


def test_every_plot_draws_on_the_callers_axes():
    table = X.assign(site=np.where(X.f4 > 0, "a", "b"))
    result = sureness.evaluate(table, Y, n_resamples=50, subgroup="site", condition="site")
    plots = [name for name in dir(result) if name.startswith("plot_")]
    assert len(plots) == 11
    for name in plots:
        ax = Figure().subplots()
        assert getattr(result, name)(ax) is ax
        assert ax.has_data() and ax.get_xlabel()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"classifiers": "lda,tree"}, "no classifier named 'tree'"),
        ({"n_resamples": 0}, "1 or more"),
        ({"n_resamples": 2e3}, "whole number"),
        ({"n_resamples": 10**7}, "limit"),
        ({"prevalence": 20}, "between 0 and 1"),
        ({"target_sensitivity": 95}, "such as 0.95"),
        ({"subgroup": "f0"}, "100 distinct values"),
        ({"groups": "patient"}, "patient"),
        ({"output_prevalence": {"net": 0.5}}, "'net'"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(sureness.InputError, match=message):
        sureness.evaluate(X, Y, **options)
