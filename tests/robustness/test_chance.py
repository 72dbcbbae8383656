import numpy as np
import pytest
from scipy.stats import mannwhitneyu

from sureness.stats.areas import Ranking
from sureness.stats.delong import chance_p
from tests.robustness.cohorts import by_feature, cohort


def test_it_is_the_rank_sum_test_with_ties_and_gaps():
    rng, positive = np.random.default_rng(0), np.arange(50) < 20
    values = np.round(rng.normal(0.5 * positive, size=(6, 50)), 1)
    values[0, ::7] = np.nan
    expected = mannwhitneyu(
        values[:, positive],
        values[:, ~positive],
        False,
        axis=1,
        method="asymptotic",
        nan_policy="omit",
    ).pvalue
    assert chance_p(Ranking.of(values), positive, np.arange(50)) == pytest.approx(expected)


def test_copies_of_a_patient_add_no_evidence():
    positive, patients = np.arange(50) < 20, np.arange(50).repeat(4)
    values = np.random.default_rng(0).normal(0.5 * positive, size=(6, 50))
    copied = chance_p(Ranking.of(values[:, patients]), positive[patients], patients)
    assert copied == pytest.approx(chance_p(Ranking.of(values), positive, np.arange(50)), rel=0.15)


def test_holms_correction_clears_the_noise_that_the_papers_screen_lets_through():
    noise = {f"noise{index}": 0.5 for index in range(90)}
    table = cohort({"a": (50, 50), "b": (50, 50)}, both=0.85, a=(0.85, 0.5), b=(0.5, 0.85), **noise)
    found = by_feature(table)
    assert found.better_than_chance.tolist() == ["both", "a", "b"] + ["neither"] * 90
    assert (found.classifies_in[3:] != "neither").sum() > 5
