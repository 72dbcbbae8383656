import numpy as np
import pytest

from sureness.segmentation.repeats import dice, other_seeds
from tests.segmentation.balls import CENTRE, GRID, R, X, region


def test_dice_of_nested_and_of_separate_regions():
    small, large = R <= 4, R <= 8
    expected = 2 * small.sum() / (small.sum() + large.sum())
    assert dice(region(small), region(large)) == pytest.approx(expected)
    assert dice(region(large & (X < 0)), region(large & (X > 2))) == 0


def test_other_seeds_are_distinct_deep_and_repeatable():
    seeds = other_seeds(region(R <= 8), 50, 1)
    assert len(np.unique(seeds, axis=0)) == 50
    assert np.linalg.norm(seeds - GRID.to_ras(CENTRE), axis=1).max() < 7
    assert np.array_equal(seeds, other_seeds(region(R <= 8), 50, 1))


def test_one_voxel_gives_itself_each_time():
    assert np.allclose(other_seeds(region(R == 0), 3, 0), [GRID.to_ras(CENTRE)] * 3)
