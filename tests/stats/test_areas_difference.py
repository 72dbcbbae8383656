import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import ndtri
from statsmodels.stats.proportion import confint_proportions_2indep

from sureness.stats.areas import Ranking
from sureness.stats.delong import POWER, Difference, delong_areas, delong_p
from sureness.stats.holm import ALPHA, holm_adjust


def simulate(sizes, aucs, n_features, spread=1):
    """Each condition's areas. `spread` is the positive class's standard deviation."""
    cells = np.repeat(np.arange(4), sizes)
    positive, units = cells % 2 == 1, np.arange(len(cells))
    noise = np.random.default_rng(0).normal(size=(n_features, len(cells)))
    gaps = np.hypot(1, spread) * ndtri(aucs)[cells // 2]
    ranking = Ranking.of(np.where(positive, spread * noise + gaps, noise))
    return [delong_areas(ranking.among(cells // 2 == side), positive, units) for side in (0, 1)]


def test_limits_are_newcombes():
    trials, successes = np.array([[80.0], [70.0]]), np.array([[48], [56]])
    difference = Difference(successes / trials, trials, np.full((2, 1), 1e9), np.ones(1))
    _, high = confint_proportions_2indep(56, 70, 48, 80, method="newcomb", alpha=2 * ALPHA)
    assert_allclose(difference.smallest_margins(), high, rtol=1e-7)
    assert_allclose(difference.p_of_margin(high), ALPHA, rtol=1e-6)
    low, _ = confint_proportions_2indep(
        56, 70, 48, 80, method="newcomb", alpha=difference.p_of_none()[0]
    )
    assert low == pytest.approx(0, abs=1e-8)


def test_large_samples_agree_with_delong():
    areas = simulate((900, 700, 800, 1000), (0.75, 0.76), 20)
    assert_allclose(Difference.between(*areas).p_of_none(), delong_p(*areas), atol=0.005)


@pytest.mark.parametrize(
    ("sizes", "spread"), [((80, 34, 46, 178), 1), ((43, 13, 30, 111), 3), ((200, 8, 100, 100), 3)]
)
def test_both_tests_hold_their_level_in_small_classes(sizes, spread):
    bound = ALPHA + 2 * np.sqrt(ALPHA * (1 - ALPHA) / 2000)
    same, apart = (
        Difference.between(*simulate(sizes, (0.85, b), 2000, spread)) for b in (0.85, 0.95)
    )
    assert np.mean(same.p_of_none() <= ALPHA) < bound
    assert np.mean(apart.p_of_margin(0.1) <= ALPHA) < bound


def test_the_smallest_margin_is_where_equivalence_begins():
    difference = Difference.between(*simulate((60, 50, 40, 70), (0.75, 0.75), 70))
    smallest = difference.smallest_margins()
    for margin in np.concatenate([smallest[:6] - 1e-6, smallest[:6] + 1e-6]):
        assert_array_equal(holm_adjust(difference.p_of_margin(margin)) <= ALPHA, smallest < margin)


@pytest.mark.parametrize("auc", [0.7, 0.93])
def test_the_sample_size_needed_gives_the_stated_power(auc):
    pilot = Difference.between(*simulate((50,) * 4, (auc, auc), 10))
    size = round(50 * np.median(pilot.growth_needed(0.1)))
    p = Difference.between(*simulate((size,) * 4, (auc, auc), 500)).p_of_margin(0.1)
    assert np.mean(p <= ALPHA / 10) == pytest.approx(POWER, abs=0.08)


def test_perfect_separation_of_a_few_lesions_proves_nothing():
    difference = Difference.between(*simulate((6,) * 4, (1 - 1e-12,) * 2, 1))
    assert_array_equal(difference.auc, 1)
    assert difference.p_of_margin(0.1) > 0.2
