import numpy as np
import pytest
from scipy import ndimage

from sureness.segmentation.morphology import depth_mm, holes, opened, slice_axis, touching, within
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


@pytest.mark.parametrize("shape", [(9, 10, 8), (6, 5, 150), (1, 1, 1), (2, 30, 64)])
def test_touching_agrees_with_labelling(shape):
    mask = specks(0.45, shape)
    anchor = np.random.default_rng(1).random(shape) < 0.01
    parts = ndimage.label(mask)[0]
    assert np.array_equal(touching(mask, anchor), np.isin(parts, parts[anchor & mask]))


def test_holes_are_those_of_each_slice():
    mask = specks(0.55)
    expected = ndimage.binary_fill_holes(mask, axes=(0, 1)) & ~mask
    assert expected.any()
    assert np.array_equal(holes(~mask, STEPS), expected)
    assert np.array_equal(holes(~mask.T, STEPS[::-1]), expected.T)
    first_slice = np.indices(mask.shape)[2] == 0
    assert np.array_equal(holes(~mask, STEPS, first_slice), expected & first_slice)


@pytest.mark.parametrize(
    ("spacing", "axis"), [((2, 0.7, 0.7), 0), ((1.25, 1.25, 1), 2), ((1, 1, 1), 2), ((1, 3, 1), 1)]
)
def test_slices_lie_across_the_odd_axis(spacing, axis):
    assert slice_axis(np.array(spacing, float)) == axis
