import numpy as np
import pytest
from scipy.stats import f_oneway

from sureness.stats.agreement import intraclass_correlation

# The worked example of Shrout and Fleiss (1979): six targets, four judges.
JUDGES = np.array(
    [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]], float
)


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-9, 0), (-3, 1e6)])
def test_the_published_example_in_any_unit(scale, offset):
    """The paper gives 0.17. The other digits and the interval are those of R's psych::ICC."""
    found = intraclass_correlation(scale * JUDGES + offset)
    assert found == pytest.approx((0.1657418, -0.1329323, 0.7225601, 6), abs=1e-7)


def test_missing_repeats_follow_the_unbalanced_analysis_of_variance():
    ratings = JUDGES.copy()
    ratings[0, 1], ratings[2, :2], ratings[5, 1:] = np.inf, np.nan, np.nan
    groups = [row[np.isfinite(row)] for row in ratings[:5]]
    k = (17 - (9 + 16 + 4 + 16 + 16) / 17) / 4
    ratio = f_oneway(*groups).statistic
    found = intraclass_correlation(ratings)
    assert (found.icc, found.n_targets) == pytest.approx(((ratio - 1) / (ratio + k - 1), 5))


def test_identical_repeats_agree_perfectly():
    assert intraclass_correlation([[1, 1], [2, 2], [5, 5]]) == (1, 1, 1, 3)


@pytest.mark.parametrize("ratings", [[[1, 2, 3]], [[4, 4], [4, 4]], [[np.nan] * 2] * 3])
def test_it_is_undefined_without_two_targets_that_differ(ratings):
    assert np.isnan(intraclass_correlation(ratings)[:3]).all()
