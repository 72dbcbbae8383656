import numpy as np
import pytest
from scipy import ndimage

from sureness.segmentation.morphology import _count_lines, depth_mm, filled, opened, ringed, within
from tests.segmentation.balls import SPACING, R, X, Y, Z

STEPS = np.array(SPACING)


def specks(share, shape=(9, 10, 8)):
    return np.random.default_rng(0).random(shape) < share


@pytest.mark.parametrize("radius_mm", [0.6, 2.1, 5.1])
def test_within_measures_to_the_nearest_voxels_surface(radius_mm):
    mask = specks(0.005)
    offsets = abs(np.argwhere(np.ones_like(mask))[:, None] - np.argwhere(mask))
    exact = np.linalg.norm(np.maximum(offsets - 0.5, 0) * STEPS, axis=2).min(axis=1)
    # Squared distances are kept in 127 steps.
    decided = abs(exact / radius_mm - 1) > 0.01
    found = within(mask, radius_mm, STEPS).ravel()
    assert np.array_equal(found[decided], exact[decided] < radius_mm)


def test_depth_follows_the_distance_transform():
    exact = ndimage.distance_transform_edt(R <= 10, STEPS)
    assert abs(depth_mm(R <= 10, 5.1, STEPS) - np.minimum(exact, 5.1)).max() < 0.8


def test_opening_drops_a_rod_and_keeps_a_ball():
    rod = np.hypot(Y, Z) + 0 * X < 1.3
    body = opened((R <= 8) | rod, 2.6, STEPS)
    assert body[R <= 7].all()
    assert not body[R > 9].any()


def test_a_shell_with_a_hole_is_filled_and_a_cup_is_not():
    shell = (R <= 12) & (R > 10)
    assert filled(shell & (X < 11), STEPS)[R <= 8].all()
    assert not filled(shell & (X < 0), STEPS)[(R <= 8) & (X > -3)].any()


def test_rings_are_the_holes_of_each_slice():
    mask = specks(0.55)
    holes = ndimage.binary_fill_holes(mask, axes=(0, 1)) & ~mask
    assert holes.any()
    assert np.array_equal(ringed(mask, STEPS), holes)


@pytest.mark.parametrize("slope", [(0, 0), (1, -1), (-0.4, 0.7)])
def test_lines_are_counted_as_by_walking_them(slope):
    walls = specks(0.15)
    drift = np.rint(np.outer(np.arange(len(walls)), slope)).astype(np.intp)
    counts = np.zeros(walls.shape, np.uint8)
    _count_lines(walls.view(np.uint8), drift - drift.min(axis=0), counts)
    met = np.argwhere(walls)
    for voxel in np.argwhere(np.ones_like(walls)):
        on_line = (met[:, 1:] - drift[met[:, 0]] == voxel[1:] - drift[voxel[0]]).all(axis=1)
        planes = met[on_line, 0]
        assert counts[*voxel] == (any(planes <= voxel[0]) and any(planes >= voxel[0]))
