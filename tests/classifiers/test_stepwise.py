import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from sureness.classifiers import stepwise
from sureness.classifiers.compiled import Stepwise
from sureness.classifiers.estimators import StepwiseLDA
from sureness.classifiers.preparation import LinearModels, Table
from tests.classifiers.cases import cohort, training_sets


def naive_selection(x, y, most):
    """Stepwise regression, with a fresh least-squares fit for every candidate."""
    x = stats.zscore(x)

    def unexplained(columns):
        design = np.column_stack([np.ones(len(y)), x[:, columns]])
        return np.sum((y - design @ np.linalg.lstsq(design, y)[0]) ** 2)

    def p_value(fewer, more):
        freedom = len(y) - len(more) - 1
        return stats.f.sf(freedom * (unexplained(fewer) / unexplained(more) - 1), 1, freedom)

    chosen, removals = [], 0
    while True:
        larger = [[*chosen, j] for j in range(x.shape[1]) if j not in chosen]
        best = min(larger, key=unexplained, default=None)
        if not chosen and p_value(chosen, best) >= 0.05:
            return best, removals
        if best and p_value(chosen, best) < 0.05:
            if len(best) > most:
                return sorted(chosen), removals
            chosen = best
            continue
        smaller = min(([k for k in chosen if k != j] for j in chosen), key=unexplained)
        if not smaller or p_value(smaller, chosen) <= 0.10:
            return sorted(chosen), removals
        chosen, removals = smaller, removals + 1


def naive_scores(features, positive, counts):
    x, y = np.repeat(features, counts, axis=0), np.repeat(positive, counts)
    chosen, removals = naive_selection(x, y.astype(float), max(1, np.count_nonzero(counts) // 5))
    x = x[:, chosen]
    means = [x[~y].mean(axis=0), x[y].mean(axis=0)]
    residuals = x - np.where(y[:, None], means[1], means[0])
    direction = np.linalg.solve(residuals.T @ residuals / (len(y) - 2), means[1] - means[0])
    return (features[:, chosen] - (means[0] + means[1]) / 2) @ direction, removals


def fit(features, positive, weights, folds, method=None):
    table = Table.of(features, positive)
    preparation = table.prepare(weights)
    fits = (method or Stepwise()).fit(table, weights, folds, preparation)
    return fits, LinearModels.of(preparation, fits.coefficients).logits(features)


def test_every_fit_and_fold_matches_naive_regression():
    removals = 0
    for shape in [(30, 50, 12), (6, 6, 3), (20, 20, 45), (60, 90, 16)]:
        features, positive = cohort(*shape)
        features[:, -1] = stats.zscore(features[:, :2]).sum(axis=1) + np.sin(
            np.arange(len(positive))
        )
        weights, folds = training_sets(positive)
        fits, logits = fit(features, positive, weights, folds)
        for m, counts in enumerate(weights.astype(int)):
            expected, removed = naive_scores(features, positive, counts)
            assert_allclose(logits[m], expected, atol=1e-7)
            removals += removed
            for fold in range(5):
                tested = (folds[m] == fold) & (counts > 0)
                expected, removed = naive_scores(features, positive, counts * ~tested)
                assert_allclose(fits.out_of_fold[m, tested], expected[tested], atol=1e-7)
                removals += removed
    assert removals > 0


def test_the_discriminant_is_scikit_learns_when_all_features_enter():
    features, positive = cohort(40, 70, 5)
    weights, folds = training_sets(positive)
    _, logits = fit(features, positive, weights, folds, Stepwise(1, 1))
    scaled = stats.zscore(features)
    reference = LinearDiscriminantAnalysis(solver="lsqr").fit(scaled, positive)
    pooled_over_n = reference.decision_function(scaled) - np.log(70 / 40)
    assert_allclose(logits[-1], pooled_over_n * 108 / 110, atol=1e-9)


def test_selection_turns_at_the_p_values_of_the_hald_log(shared):
    cement = pd.read_csv(shared("statistics/hald_cement.csv"))
    log = pd.read_csv(shared("statistics/hald_stepwise_expected.csv"))
    names = cement.columns[:4]
    table = Table.of(cement[names], (cement.y - cement.y.min()) / 100)
    weights, folds = np.ones((1, 13)), (np.arange(13, dtype=np.uint8) % 5)[None]

    def chosen(p_enter, p_remove):
        fits = Stepwise(p_enter, p_remove, 0).fit(table, weights, folds, table.prepare(weights))
        return set(names[fits.coefficients[0, :4] != 0]), fits.events[0]

    add_x4, _, add_x2, remove_x4 = log.p
    assert chosen(0.06, 0.10) == ({"x1", "x2"}, None)
    assert chosen(add_x4 * 0.999, 1) == ({"x4"}, stepwise.EVENTS[stepwise.NONE_ENTERED])
    assert chosen(add_x4 * 1.001, 1)[0] == {"x4", "x1"}
    assert chosen(add_x2 * 0.999, 1)[0] == {"x4", "x1"}
    assert chosen(add_x2 * 1.001, remove_x4 * 1.001)[0] == {"x4", "x1", "x2"}
    assert chosen(add_x2 * 1.001, remove_x4 * 0.999)[0] == {"x1", "x2"}


def test_constant_and_repeated_features_change_nothing():
    features, positive = cohort(40, 40, 6)
    jitter = np.where(positive, 0.1 + 0.2, 0.3)
    padded = np.column_stack(
        [features, features * 7 + 1, np.full(80, 0.1), jitter, np.full(80, np.nan)]
    )
    sets = training_sets(positive, 20)
    fits, logits = fit(padded, positive, *sets)
    assert_allclose(logits, fit(features, positive, *sets)[1], atol=1e-8)
    assert not fits.coefficients[:, 6:-1].any()


@pytest.mark.parametrize(
    ("leak", "ending"), [(0, stepwise.CAPPED), (1, stepwise.SEPARATED)], ids=["wide", "separable"]
)
def test_selection_is_stopped_with_finite_outputs(leak, ending):
    features, positive = cohort(20, 20, 300)
    features[:, 0] = positive if leak else 0
    fits, logits = fit(features, positive, *training_sets(positive))
    assert set(fits.events) == {stepwise.EVENTS[ending]}
    assert np.isfinite(logits).all()
    assert np.isfinite(fits.out_of_fold).all()


def test_columns_that_share_a_slot_of_the_cache_give_the_same_model():
    features, positive = cohort(40, 40, 4)
    n_features = 4094
    wide = np.zeros((len(positive), n_features))
    wide[:, : 4 * 256 : stepwise.SLOT_NUMBERS // (n_features + 2)] = features
    narrow_fit, wide_fit = (StepwiseLDA(0.9, 0.95).fit(X, positive) for X in (features, wide))
    assert_allclose(wide_fit.predict_proba(wide), narrow_fit.predict_proba(features))
