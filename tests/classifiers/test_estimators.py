import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.utils.estimator_checks import parametrize_with_checks

from sureness import CalibratedSVM, StepwiseLDA
from sureness.classifiers.preparation import Table
from tests.classifiers.cases import cohort


@parametrize_with_checks([StepwiseLDA(), CalibratedSVM()])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", [StepwiseLDA(), CalibratedSVM()])
def test_coefficients_are_in_the_features_own_units(estimator):
    features, positive = cohort(30, 60, 6)
    estimator.fit(features, positive, groups=np.arange(90) // 2)
    expected = features @ estimator.coef_[0] + estimator.intercept_
    assert_allclose(estimator.decision_function(features), expected, atol=1e-9)
    assert estimator.predict_proba(features)[:, 1].mean() == pytest.approx(2 / 3, abs=0.05)


@given(st.lists(st.tuples(st.sampled_from([0, 1, 2.5, np.nan]), st.integers(0, 3)), min_size=1))
def test_the_median_counts_copies_and_skips_missing_values(pairs):
    values, counts = map(np.array, zip(*pairs, strict=True))
    table = Table.of(values[:, None], counts)
    drawn = np.repeat(table.scaled[:, 0], counts)
    expected = 0 if np.isnan(drawn).all() else np.nanmedian(drawn)
    assert table.prepare(counts[None]).medians[0, 0] == pytest.approx(expected)
