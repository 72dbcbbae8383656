import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, logit

from sureness import InputError
from sureness.stats.decisions import logit_shift, sensitivity_thresholds
from sureness.stats.resampling import draw_counts, draw_resamples


def test_counts_are_a_tally_of_uniform_draws_within_each_stratum():
    strata = np.array([1, 0, 1, 1, 0])
    rng = np.random.default_rng(0)
    expected = np.zeros((50, 5))
    for members in ([1, 4], [0, 2, 3]):
        picks = rng.integers(len(members), size=(50, len(members)), dtype=np.uint32)
        expected[:, members] = [np.bincount(row, minlength=len(members)) for row in picks]
    assert_array_equal(draw_counts(strata, 50, np.random.default_rng(0)), expected)


def test_each_class_keeps_its_size_is_tested_and_is_dealt_evenly():
    positive = np.arange(45) % 9 == 0
    resamples = draw_resamples(positive, None, 500, 0)
    assert resamples.redrawn > 0
    assert (resamples.weights[-1] == 1).all()
    for members in (positive, ~positive):
        counts = resamples.counts[:, members]
        assert (counts.sum(axis=1) == members.sum()).all()
        assert (counts == 0).any(axis=1).all()
        for weights, folds in zip(resamples.weights, resamples.folds, strict=True):
            assert np.ptp(np.bincount(folds[members & (weights > 0)], minlength=5)) <= 1


def test_neighbours_share_a_fold_as_often_as_chance_has_it():
    resamples = draw_resamples(np.arange(200) < 100, None, 4000, 0)
    both = (resamples.weights[:, :2] > 0).all(axis=1)
    together = resamples.folds[both, 0] == resamples.folds[both, 1]
    assert together.mean() == pytest.approx(0.19, abs=0.03)


def test_a_patients_lesions_go_together_whatever_the_patient_is_called():
    patients = np.arange(60) // 3
    positive = (patients < 10) & (np.arange(60) % 3 > 0)
    resamples = draw_resamples(positive, patients, 50, 0)
    for rows in (resamples.weights, resamples.folds):
        assert_array_equal(rows[:, ::3].repeat(3, axis=1), rows)
    assert_array_equal(
        draw_resamples(positive, (-patients).astype(str), 50, 0).weights, resamples.weights
    )


@pytest.mark.parametrize(
    ("n_positive", "n_resamples", "message"),
    [(3, 10, "3 lesions.*at least 5"), (9, 0, "1 or more"), (9, 10**7, "the limit is")],
)
def test_refusals_give_the_number_needed(n_positive, n_resamples, message):
    with pytest.raises(InputError, match=message):
        draw_resamples(np.arange(30) < n_positive, None, n_resamples, 0)


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(1, 30)), min_size=1), st.integers(1, 100))
def test_the_threshold_is_the_highest_that_reaches_the_target(pairs, percent):
    scores, counts = np.array([*pairs, (9, 0)]).T
    reaching = [s for s in scores if 100 * counts[scores >= s].sum() >= percent * counts.sum()]
    assert sensitivity_thresholds([scores], [counts], percent / 100)[0, 0] == max(reaching)


def test_prevalence_scaling_gives_horschs_table(shared):
    table = pd.read_csv(shared("statistics/horsch_prevalence.csv"))
    for column, prevalence in (("p_at_20", 0.2), ("p_at_3", 0.03)):
        scaled = expit(logit(table.p_at_50) + logit_shift(0.5, prevalence))
        assert_allclose([float(f"{value:.2g}") for value in scaled], table[column])
