import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from sureness.robustness.design import Comparison
from sureness.robustness.draws import draw, match_classes


def comparison(cells, units):
    return Comparison(
        "all", None, ("a", "b"), np.arange(len(cells)), cells % 2 == 1, cells > 1, units
    )


def test_each_class_and_condition_keeps_its_size_and_matching_keeps_the_smaller():
    cells = np.repeat(np.arange(4), (20, 7, 9, 30))
    draws = draw(comparison(cells, np.arange(len(cells))), 600, 0)
    for counts, sizes in ((draws.counts, (20, 7, 9, 30)), (draws.matched, (7, 7, 9, 9))):
        for cell, size in enumerate(sizes):
            assert_array_equal(counts[:, cells == cell].sum(axis=1), size)
    assert (draws.matched <= draws.counts).all()
    assert draws.shuffles == (None, None)


def test_a_patients_lesions_are_drawn_together_across_conditions():
    cells = np.tile(np.repeat([0, 1], 10), 2) + np.repeat([0, 2], 20)
    counts = draw(comparison(cells, np.tile(np.arange(20), 2)), 300, 0).counts
    assert_array_equal(counts[:, :20], counts[:, 20:])
    assert counts.std() > 0.9


def test_thinning_is_drawing_without_replacement():
    drawn, cells = np.array([7, 0, 1, 4, 5, 1, 1]), np.array([0, 0, 0, 0, 1, 2, 3])
    rng = np.random.default_rng(0)
    ours = match_classes(np.tile(drawn.astype(np.uint8), (20_000, 1)), cells, rng)[:, :4]
    naive = rng.multivariate_hypergeometric(drawn[:4], 5, 20_000)
    assert_allclose(ours.mean(axis=0), naive.mean(axis=0), atol=0.03)
    assert_allclose(np.cov(ours.T), np.cov(naive.T), atol=0.03)
