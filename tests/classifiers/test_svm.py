import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.optimize import lsq_linear
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from sureness.classifiers.preparation import LinearModels, Table
from sureness.classifiers.svm import fitting as svm
from sureness.stats.decisions import fit_platt
from tests.classifiers.cases import cohort, training_sets


def fit(features, positive, weights, folds):
    """Raw scores of all lesions, raw out-of-fold scores, and the endings."""
    table = Table.of(features, positive)
    preparation = table.prepare(weights)
    models, raw, endings, _ = svm.fit_svm(
        table.scaled, table.positive, weights, folds, preparation, 1.0
    )
    return LinearModels.of(preparation, models).logits(features), raw, endings


def balanced(positive, counts):
    return counts * counts.sum() / (2 * np.bincount(positive, counts)[positive.astype(int)])


def libsvm(scaled, positive, counts):
    drawn = counts > 0
    costs = balanced(positive, counts)[drawn]
    fitted = SVC(kernel="linear", tol=1e-8).fit(scaled[drawn], positive[drawn], costs)
    scores = fitted.decision_function(scaled)
    if np.allclose(abs(fitted.dual_coef_), costs[fitted.support_], rtol=1e-12, atol=0):
        # No lesion fixes the intercept. libsvm means to centre it, but rounding can hide the case.
        signs, supports = 2 * positive[drawn] - 1, np.isin(np.arange(len(costs)), fitted.support_)
        to_margin, above = signs - scores[drawn], supports == (signs > 0)
        scores += (to_margin[above].min() + to_margin[~above].max()) / 2
    return scores


@pytest.mark.parametrize(
    "shape", [(6, 6, 1), (10, 10, 2), (40, 160, 12), (30, 30, 40), (15, 25, 200), (50, 50, 4, 9)]
)
def test_every_fit_and_fold_matches_libsvm(shape):
    features, positive = cohort(*shape)
    weights, folds = training_sets(positive)
    scores, out_of_fold, _ = fit(features, positive, weights, folds)
    for m, counts in enumerate(weights):
        scaled = StandardScaler().fit(features, sample_weight=counts).transform(features)
        # libsvm keeps its kernel in single precision; the next test is the exact one.
        assert_allclose(scores[m], libsvm(scaled, positive, counts), atol=5e-4)
        for fold in range(5):
            tested = (folds[m] == fold) & (counts > 0)
            expected = libsvm(scaled, positive, counts * ~tested)
            assert_allclose(out_of_fold[m, tested], expected[tested], atol=5e-4)


def test_the_solution_meets_the_optimality_conditions_at_the_papers_size():
    features, positive = cohort(201, 851, 32)
    weights, folds = training_sets(positive, 20)
    for counts, scores in zip(weights, fit(features, positive, weights, folds)[0], strict=True):
        scaled = StandardScaler().fit(features, sample_weight=counts).transform(features)
        design = np.column_stack([scaled, np.ones(len(scaled))])
        penalised = np.linalg.lstsq(design, scores)[0] * (np.arange(33) < 32)
        signs = np.where(positive, 1, -1)
        terms = design.T * signs * balanced(positive, counts)
        short, on_margin = (
            signs * scores < 1 - 1e-6,
            (abs(signs * scores - 1) <= 1e-6) & (counts > 0),
        )
        rest = lsq_linear(
            terms[:, on_margin], penalised - terms[:, short].sum(axis=1), (0, 1), "bvls"
        )
        assert abs(rest.fun).max() < 1e-5


@pytest.mark.parametrize("seed", range(6))
def test_ties_outliers_and_constants_are_solved(seed):
    rng = np.random.default_rng(seed)
    n, p = rng.choice([12, 40, 300]), rng.choice([1, 3, 20, 60])
    features = rng.integers(0, 2, (n, p)) * rng.standard_cauchy(p) + rng.standard_cauchy(
        (n, p)
    ) ** 3 * (seed % 2)
    features[:, -1] = 5
    positive = np.arange(n) % 2 == 0
    scores, _, endings = fit(features, positive, *training_sets(positive, 50))
    assert svm.UNSOLVED not in endings
    assert np.isfinite(scores).all()


@pytest.mark.parametrize("separation", [-1, 0, 1, 30])
def test_platts_sigmoid_is_a_binomial_regression_on_smoothed_targets(separation):
    rng = np.random.default_rng(0)
    positive = (np.arange(60) < 9).astype(float)
    scores, counts = rng.normal(size=60) + separation * positive, rng.integers(1, 4, 60) * 1.0
    n1, n0 = counts @ positive, counts @ (1 - positive)
    targets = np.where(positive, (n1 + 1) / (n1 + 2), 1 / (n0 + 2))
    model = sm.GLM(targets, sm.add_constant(scores), sm.families.Binomial(), freq_weights=counts)
    offset, slope = model.fit(tol=1e-12).params
    assert_allclose(
        fit_platt(scores, positive, counts), [slope, offset - np.log(n1 / n0)], atol=1e-7
    )
