import numpy as np
import pytest

from sureness.image import Grid
from sureness.phantoms.drawing import Rod, coverage, random_field

GRID = Grid((20, 18, 10), np.diag([0.8, 0.9, 1.7, 1.0]))


def test_a_ball_covers_its_volume():
    centre = np.array([7.3, 7.9, 8.1])
    volume = coverage([Rod(centre, centre, 5.0, 5.0)], GRID).sum() * GRID.voxel_volume_mm3
    assert volume == pytest.approx(4 / 3 * np.pi * 5**3, rel=0.005)


def test_a_tapered_rod_covers_what_testing_every_point_gives():
    rod = Rod(np.array([-2.0, 3.1, 4.2]), np.array([11.3, 12.4, 9.9]), 2.3, 0.6)
    quarters = (np.argwhere(np.ones((4, 4, 4))) - 1.5) / 4
    points = GRID.to_ras(np.argwhere(np.ones(GRID.shape))[:, None] + quarters) - rod.start
    span = rod.end - rod.start
    along = np.clip(points @ span / (span @ span), 0, 1)
    inside = np.linalg.norm(points - along[..., None] * span, axis=2) < 2.3 - 1.7 * along
    assert np.array_equal(coverage([rod], GRID).ravel(), inside.mean(axis=1))


def test_a_random_field_has_unit_variance_and_is_smooth():
    field = random_field(Grid((60, 60, 60), np.eye(4)), 3.0, np.random.default_rng(0))
    assert field.std() == pytest.approx(1, abs=0.05)
    assert np.corrcoef(field[1:].ravel(), field[:-1].ravel())[0, 1] > 0.9
