import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import ncx2, norm

from sureness import InputError, fit_proper_binormal
from sureness.stats.binormal.fit import BinormalFit, fit_binormal_rows

ratings = st.lists(st.integers(0, 7), min_size=1, max_size=25)


def fit_classes(negatives, positives):
    y = np.repeat([0, 1], [len(negatives), len(positives)])
    return fit_proper_binormal(y, np.r_[negatives, positives])


def test_matches_proproc_on_reader_studies(shared):
    expected = pd.read_csv(shared("statistics/proproc_expected.csv"), index_col="id")
    studies = pd.read_csv(shared("statistics/proproc_counts.csv")).groupby("id")
    assert len(studies) == 236
    for name, table in studies:
        fit = fit_classes(table.rating.repeat(table.n_neg), table.rating.repeat(table.n_pos))
        row = expected.loc[name]
        assert fit.auc == pytest.approx(row.auc, abs=2e-5), name
        if row.return_code == 0 and row.d_a > 0.01:
            assert (fit.d_a, fit.c) == pytest.approx((row.d_a, row.c), abs=1e-3), name


def test_matches_proproc_on_continuous_scores(shared):
    expected = pd.read_csv(shared("statistics/continuous_expected.csv"), index_col="id")
    sets = pd.read_csv(shared("statistics/continuous_scores.csv")).groupby("id")
    assert len(sets) == 29
    for name, table in sets:
        fit, row = fit_proper_binormal(table.truth, table.score), expected.loc[name]
        assert fit.wilcoxon == pytest.approx(row.wilcoxon), name
        if name == "n390_7":  # so flat that the two programs differ
            assert row.proproc_auc <= fit.auc <= row.mrmcaov_auc
        elif name == "edge_binary":  # not identified
            assert fit.degenerate
        else:
            auc = row.mrmcaov_auc if np.isnan(row.proproc_auc) else row.proproc_auc
            assert fit.auc == pytest.approx(auc, abs=2e-5), name
        if row.proproc_d_a > 0.01:
            assert (fit.d_a, fit.c) == pytest.approx((row.proproc_d_a, row.proproc_c), abs=1e-3)


@pytest.mark.parametrize(
    ("negatives", "positives", "auc", "reason"),
    [
        ([0, 1], [2, 3], 1, "no negative"),
        ([0, 1], [1, 2], 1, "no negative"),
        ([2, 3], [0, 1], 0.5, "no positive"),
        ([1, 1], [1], 0.5, "tied"),
        ([0, 0, 0, 1], [0, 1, 1, 1], 0.75, "single"),
        ([0, 0], [0, 0, 0, 1], 0.625, "single"),
        ([0, 1, 1, 1], [0, 0, 0, 1], 0.5, "single"),
    ],
)
def test_flags_scores_that_define_no_curve(negatives, positives, auc, reason):
    fit = fit_classes(negatives, positives)
    assert fit.auc == pytest.approx(auc)
    assert reason in fit.degenerate
    fpf = np.linspace(0, 1, 2001)
    assert np.trapezoid(fit.curve(fpf), fpf) == pytest.approx(auc, abs=1e-4)


@given(ratings, ratings)
def test_swapping_classes_mirrors_the_fit(negatives, positives):
    fit = fit_classes(negatives, positives)
    mirror = fit_classes(-np.array(positives), -np.array(negatives))
    assert 0.5 <= fit.auc <= 1
    assert mirror.auc == pytest.approx(fit.auc, abs=2e-5)
    assert mirror.degenerate == fit.degenerate
    pairs = [(p > n) + (p == n) / 2 for n in negatives for p in positives]
    assert fit.wilcoxon == pytest.approx(np.mean(pairs))


def test_recovers_a_known_curve_and_its_mirror():
    rng = np.random.default_rng(0)
    # The likelihood ratio of N(2, 2^2) to N(0, 1) rises with the distance from -2/3.
    negatives, positives = np.abs(rng.normal([[0], [2]], [[1], [2]], (2, 20_000)) + 2 / 3)
    fit, mirror = fit_classes(negatives, positives), fit_classes(-positives, -negatives)
    assert (fit.d_a, fit.c) == pytest.approx((2 / np.sqrt(2.5), -1 / 3), abs=0.03)
    assert (mirror.d_a, -mirror.c) == pytest.approx((fit.d_a, fit.c), abs=1e-6)


def test_infinite_scores_count_as_the_extremes():
    y, scores = [0, 1, 0, 0, 1, 0, 1, 1], np.array([-9.0, -9, 1, 2, 3, 9, 9, 9])
    infinite = np.where(np.abs(scores) == 9, scores * np.inf, scores)
    assert fit_proper_binormal(y, infinite) == fit_proper_binormal(y, scores)


def test_rows_are_fitted_as_if_alone():
    rng = np.random.default_rng(1)
    positive = rng.random(80) < 0.6
    included = rng.random((150, 80)) < 0.5
    scores = np.where(included, rng.normal(size=(150, 80)) + positive, np.nan)
    scores[3], scores[4, :9] = positive, np.inf
    fits = fit_binormal_rows(positive, np.asfortranarray(scores), included, n_jobs=2)
    alone = [fit_proper_binormal(positive[i], s[i]) for s, i in zip(scores, included, strict=True)]
    assert list(fits) == alone
    assert_array_equal(fits.auc, [fit.auc for fit in alone])
    assert_array_equal(np.flatnonzero(fits.degenerate), [3])


@pytest.mark.parametrize(
    ("y", "scores", "message"),
    [
        ([0, 1], [0, np.nan], "missing"),
        ([0, 1], [0, None], "missing"),
        ([0, 1], [0, 1, 2], "2 labels and 3 scores"),
        ([1, 2], [0, 1], "y holds 2"),
        ([0, np.nan], [0, 1], "y holds nan"),
        (["benign", "malignant"], [0, 1], "y must hold a number"),
        ([1, 1], [0, 1], "No case is negative"),
        ([], [], "No case is"),
        ([0, 1], [[0.9, 0.1], [0.2, 0.8]], "shape"),
    ],
)
def test_refuses_bad_input(y, scores, message):
    with pytest.raises(InputError, match=message):
        fit_proper_binormal(y, scores)


def curve_of(d_a, c):
    return BinormalFit(np.nan, d_a, c, np.nan, None).curve


@pytest.mark.parametrize("d_a", [0, 1e-6, 0.5, 2])
@pytest.mark.parametrize("c", [-0.999999, -0.9, -0.2, 0.2, 0.9, 0.999999])
def test_curve_is_that_of_two_chi_squared_variables(d_a, c):
    """Hillis, Stat Med 2016;35:2031."""
    ratio = ((1 - c) / (1 + c)) ** 2
    theta = d_a**2 * (1 + c * c) * (1 + c) ** 2 / (16 * c * c)
    fpf = np.array([1e-9, 1e-3, 0.1, 0.5, 0.9, 0.999])
    if c < 0:
        expected = ncx2.sf(ncx2.isf(fpf, 1, theta) / ratio, 1, ratio * theta)
    else:
        expected = ncx2.cdf(ncx2.ppf(fpf, 1, theta) / ratio, 1, ratio * theta)
    assert_allclose(curve_of(d_a, c)(fpf), expected, atol=1e-7)


@pytest.mark.parametrize("c", [0, 1e-12, -1e-12])
@pytest.mark.parametrize("d_a", [0, 1.2])
def test_curve_has_equal_variances_at_c_zero(d_a, c):
    fpf = np.linspace(0, 1, 21)
    assert_allclose(curve_of(d_a, c)(fpf), norm.cdf(norm.ppf(fpf) + d_a), atol=1e-10)


def test_curve_refuses_percentages():
    with pytest.raises(InputError, match="outside 0 to 1"):
        curve_of(1, 0)([5, 10])
