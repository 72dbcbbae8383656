import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from sureness.stats.areas import Ranking
from sureness.stats.delong import delong_areas, delong_p


@pytest.fixture
def asah_areas(shared):
    data = pd.read_csv(shared("statistics/asah.csv"))

    def areas(marker, subset="all"):
        chosen = ((data.gender == subset) | (subset == "all")).to_numpy()
        ranking = Ranking.of(data[marker].to_numpy(float)[None]).among(chosen)
        return delong_areas(ranking, data.poor.to_numpy(bool), np.arange(len(data)))

    return areas


def test_intervals_match_proc(shared, asah_areas):
    for row in pd.read_csv(shared("statistics/asah_auc_delong.csv")).itertuples():
        areas = asah_areas(row.marker, row.subset)
        found = np.ravel([areas.auc, areas.variance, *areas.interval()])
        assert_allclose(found, [row.auc, row.delong_var, row.ci_low, row.ci_high], rtol=1e-12)


def test_paired_and_unpaired_tests_match_proc(shared, asah_areas):
    for row in pd.read_csv(shared("statistics/asah_delong_tests.csv")).itertuples():
        first, second = (asah_areas(*name.split(":")) for name in (row.first, row.second))
        assert_allclose(delong_p(first, second), row.p, rtol=1e-10)


@given(st.lists(st.tuples(st.integers(0, 3), st.booleans(), st.integers(0, 4)), max_size=15))
def test_clustered_variance_follows_obuchowski(listed):
    rows = np.array([(0, 0, 0), (2, 0, 1), (1, 1, 1), (3, 1, 2), *listed])
    values, positive, units = rows[:, 0].astype(float), rows[:, 1] == 1, rows[:, 2].copy()
    wins = np.sign(values[positive, None] - values[~positive]) / 2 + 0.5
    parts = np.zeros(5)
    for members, placements in ((positive, wins.mean(axis=1)), (~positive, wins.mean(axis=0))):
        patients = len(set(units[members]))
        sums = np.bincount(units[members], placements - wins.mean(), 5)
        parts += np.sqrt(patients / (patients - 1)) * sums / members.sum()
    areas = delong_areas(Ranking.of(values[None]), positive, units)
    assert_allclose([areas.auc[0], areas.variance[0]], [wins.mean(), parts @ parts], atol=1e-14)
