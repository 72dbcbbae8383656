from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import ks_2samp

from sureness.stats.areas import Ranking
from sureness.stats.holm import holm_adjust
from sureness.stats.ks import clustered_ks, draw_shuffles, exact_ks

sample = st.lists(st.integers(0, 3), min_size=1, max_size=6)


def distance(values, second):
    below = values[:, None] <= values
    return np.abs(below[second].mean(axis=0) - below[~second].mean(axis=0)).max()


def shuffles_for(second, units, n_resamples):
    in_sample = np.zeros((2, units.max() + 1), bool)
    in_sample[second.astype(int), units] = True
    return draw_shuffles(in_sample, n_resamples, np.random.default_rng(0))


@given(sample, sample)
def test_exact_p_counts_every_split(first, other):
    values = np.array(first + other, float)
    places = np.arange(len(values))
    observed = distance(values, places >= len(first))
    splits = [distance(values, np.isin(places, c)) for c in combinations(places, len(other))]
    with_gap = Ranking.of(np.append(values, np.nan)[None])
    found = exact_ks(with_gap, np.arange(len(values) + 1) >= len(first))
    assert_allclose(found.distance, observed)
    assert_allclose(found.p, np.mean(np.array(splits) >= observed - 1e-12))


def test_exact_p_and_holm_match_r_given_ties(shared):
    data = pd.read_csv(shared("statistics/asah.csv"))
    expected = pd.read_csv(shared("statistics/asah_ks_holm.csv"))
    found = []
    for poor, rows in expected.groupby("poor"):
        here = data[data.poor == poor]
        ranking = Ranking.of(here[rows.marker].to_numpy(float).T)
        found.append(exact_ks(ranking, (here.gender == "Male").to_numpy()))
    distances, p = np.hstack(found)
    assert_allclose(distances, expected.D, rtol=1e-12)
    assert_allclose(p, expected.p_exact_given_ties, rtol=1e-10)
    assert_allclose(holm_adjust(p), expected.p_exact_holm, rtol=1e-10)


@pytest.mark.parametrize("shift", [0, 0.4, 3])
def test_exact_p_matches_scipy_without_ties_far_into_the_tail(shift):
    second = np.arange(500) >= 180
    values = np.random.default_rng(0).normal(size=500) + shift * second
    expected = ks_2samp(values[~second], values[second], method="exact").pvalue
    assert_allclose(exact_ks(Ranking.of(values[None]), second).p, expected, rtol=1e-8)


def test_an_empty_sample_gives_no_test():
    found = exact_ks(Ranking.of(np.array([[1, 2, np.nan]])), np.array([False, False, True]))
    assert np.isnan(found).all()


@pytest.mark.parametrize("seed", range(4))
def test_clustered_p_matches_naive_permutations_and_flips(seed):
    rng = np.random.default_rng(seed)
    units = np.r_[0:12, 6:20, 0:3, 18:20]
    second = np.r_[np.zeros(12), np.ones(14), np.zeros(3), np.ones(2)] == 1
    values = rng.integers(5, size=len(units)) + 1.0 * second
    values[rng.integers(len(units))] = np.nan
    shuffles = shuffles_for(second, units, 300)
    found = clustered_ks(Ranking.of(values[None]), second, units, shuffles)

    known = ~np.isnan(values)
    values, second, units = values[known], second[known], units[known]
    moves, flips = (np.hstack(np.unpackbits(b, axis=2)).T[:300, units] == 1 for b in shuffles[:2])
    scaled = [
        distance(values, s) * np.sqrt(s.sum() * (~s).sum()) for s in (second, *second ^ moves)
    ]
    below = values[:, None] <= values
    parts = (below - below.mean(axis=0)) * np.where(second, -1 / second.sum(), 1 / (~second).sum())[
        :, None
    ]
    flipped = np.abs(np.where(flips, -1, 1) @ parts).max(axis=1)
    counts = (
        np.sum(np.array(scaled[1:]) >= scaled[0] - 1e-9),
        np.sum(flipped >= distance(values, second) - 1e-9),
    )
    assert_allclose(found.p, (1 + max(counts)) / 301)


def test_copies_of_a_lesion_add_no_evidence():
    second = np.arange(80) >= 40
    values = np.random.default_rng(0).normal(size=(5, 80)) + 0.3 * second
    alone = exact_ks(Ranking.of(values), second)
    units = np.arange(80).repeat(3)
    shuffles = shuffles_for(second[units], units, 5000)
    copied = clustered_ks(Ranking.of(values[:, units]), second[units], units, shuffles)
    assert_allclose(copied.distance, alone.distance)
    assert_allclose(copied.p, alone.p, atol=0.03)
