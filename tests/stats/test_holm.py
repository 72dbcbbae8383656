import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from statsmodels.stats.multitest import multipletests

from sureness.stats.holm import holm_adjust, holm_divisors


@settings(max_examples=10)  # statsmodels collects garbage on every call
@given(st.lists(st.sampled_from([0, 0.001, 0.01, 0.02, 0.3, 1, np.nan]), max_size=12))
def test_holm_matches_statsmodels_and_skips_missing_tests(listed):
    p = np.array([0.04, *listed])
    known, adjusted = ~np.isnan(p), holm_adjust(p)
    assert_allclose(adjusted[known], multipletests(p[known], method="holm")[1])
    assert np.isnan(adjusted[~known]).all()


def test_the_smallest_p_gets_the_strictest_level():
    assert_array_equal(holm_divisors(np.array([0.5, np.nan, 0.01, 0.2])), [1, np.nan, 3, 2])
