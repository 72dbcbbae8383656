import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import ndtr

from benchmarks.binormal import log_likelihood, runs, scipy_auc
from sureness import fit_proper_binormal
from sureness.stats.binormal import likelihood
from sureness.stats.binormal.fit import count_runs
from sureness.stats.binormal.search import climb, place_cuts, scratch, search

ratings = st.lists(st.integers(0, 9), min_size=1, max_size=15)
COUNTS = np.array([[9.0, 0, 4, 2, 0, 1], [1, 3, 0, 5, 8, 6]])


@given(ratings, ratings)
def test_runs_match_numpy(negatives, positives):
    counts, _ = count_runs(np.sort(negatives).astype(float), np.sort(positives).astype(float))
    y = np.repeat([0, 1], [len(negatives), len(positives)])
    assert_array_equal(counts, runs(y, np.r_[negatives, positives]))


def test_normal_tail_keeps_its_digits():
    z = np.linspace(0, 25, 1001)
    work = scratch(len(z) + 1)
    likelihood.class_shares(1.0, 1e-20, -1e-30, z, work)
    assert_allclose(work[likelihood.PART, 2 : len(z) + 1], ndtr(-z[1:]), rtol=1e-12)


@pytest.mark.parametrize(("h", "c"), [(0.6, -0.3), (0.6, 0.3), (0.05, -0.6), (1.0, 0.01)])
def test_newton_system_matches_differences_of_the_naive_likelihood(h, c):
    n, work = 5, scratch(6)
    cuts = np.empty(n)
    place_cuts(COUNTS, h, c, cuts, work)
    value, by_h, by_c, hh, hc, cc = likelihood.newton_system(COUNTS, h, c, cuts, work)
    rows = work[:, :n]
    block = np.diag(rows[likelihood.DIAGONAL] + rows[likelihood.BEND])
    block += sum(np.diag(rows[likelihood.OFF_DIAGONAL, :-1], k) for k in (-1, 1))
    border = rows[[likelihood.CROSS_H, likelihood.CROSS_C]]
    hessian = -np.block([[np.array([[hh, hc], [hc, cc]]), border], [border.T, block]])

    def naive(step):
        return log_likelihood(COUNTS, h + step[0], c + step[1], cuts + step[2:])

    steps = 2e-5 * np.eye(n + 2)
    first = [(naive(a) - naive(-a)) / 4e-5 for a in steps]
    second = [
        [(naive(a + b) - naive(a - b) - naive(b - a) + naive(-a - b)) / 4e-5**2 for a in steps]
        for b in steps
    ]
    assert value == pytest.approx(naive(np.zeros(n + 2)), abs=1e-10)
    assert_allclose(np.r_[by_h, by_c, rows[likelihood.GRADIENT]], first, atol=1e-5)
    assert_allclose(hessian, second, atol=1e-3, rtol=1e-5)


def test_fit_matches_scipy():
    y = np.repeat([0, 1], 40)
    scores = np.random.default_rng(0).normal(size=80) + 1.3 * y
    assert fit_proper_binormal(y, scores).auc == pytest.approx(scipy_auc(y, scores), abs=2e-5)


def best_of_many_starts(counts):
    work, best = scratch(counts.shape[1]), -np.inf
    for angle in np.linspace(-np.pi / 2, np.pi / 2, 42):
        for radius in (0.1, 0.5, 0.9):
            h, c = radius * np.cos(angle), radius * np.sin(angle)
            best = max(best, climb(counts, h, c, bool(h > 1e-9), 1e-9, work)[0])
    return best


@pytest.mark.parametrize("size", [5, 25, 150])
@pytest.mark.parametrize("shift", [0, 1, 3])
def test_search_finds_the_highest_maximum(size, shift):
    rng = np.random.default_rng([size, shift])
    for _ in range(12):
        negatives = np.r_[rng.normal(size=size), shift]
        positives = np.r_[rng.standard_t(3, size) * rng.lognormal(0, 0.4) + shift, shift - 1]
        counts, wilcoxon = count_runs(np.sort(negatives), np.sort(positives))
        assert search(counts, wilcoxon)[0] > best_of_many_starts(counts) - 1e-4
