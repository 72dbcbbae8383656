import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sureness.clustering import Clusters, fuzzy_c_means


def naive_memberships(points, prototypes):
    closeness = 1 / np.maximum(((points[:, None] - prototypes) ** 2).sum(axis=2), 1e-100)
    return closeness / closeness.sum(axis=1, keepdims=True)


def naive_c_means(points, prototypes, iterations=300):
    for _ in range(iterations):
        weights = naive_memberships(points, prototypes) ** 2
        previous, prototypes = prototypes, weights.T @ points / weights.sum(axis=0)[:, None]
        if np.linalg.norm(prototypes - previous) < 1e-5 * np.linalg.norm(prototypes):
            return prototypes, True
    return prototypes, False


def blobs(n, k, d):
    rng = np.random.default_rng(n)
    centres = rng.uniform(100, 400, (k, d))
    return centres[np.arange(n) % k] + rng.normal(0, 12, (n, d)), centres + 9


# Around a tile's 64 points and a part's 4096, with odd and even numbers of classes.
@pytest.mark.parametrize(
    ("n", "k", "d"),
    [(1, 1, 1), (3, 2, 2), (63, 2, 1), (64, 3, 5), (65, 4, 3), (4097, 2, 4), (9000, 7, 40)],
)
def test_agrees_with_the_textbook_iteration(n, k, d):
    points, start = blobs(n, k, d)
    clusters = fuzzy_c_means(points, start)
    expected, converged = naive_c_means(points, start)
    assert_allclose(clusters.prototypes, expected, rtol=1e-5)
    assert clusters.converged == converged
    memberships = naive_memberships(points, clusters.prototypes)
    assert_array_equal(clusters.nearest(points), memberships.argmax(axis=1))
    for index in range(k):
        assert_allclose(clusters.membership(points, index), memberships[:, index], atol=1e-5)


def test_stops_at_the_cap_and_says_so():
    points, start = blobs(5000, 61, 5)
    clusters = fuzzy_c_means(points, start, iterations=4)
    assert not clusters.converged
    assert_allclose(clusters.prototypes, naive_c_means(points, start, 4)[0], rtol=1e-6)


def test_threads_change_no_bit():
    points, start = blobs(30_000, 130, 3)
    alone = fuzzy_c_means(points, start)
    for n_jobs in (2, 3, -1):
        assert_array_equal(fuzzy_c_means(points, start, n_jobs=n_jobs).prototypes, alone.prototypes)


@pytest.mark.parametrize("unit", [1e-20, 1e20])
def test_any_unit_of_signal_will_do(unit):
    points, start = blobs(500, 3, 4)
    scaled = fuzzy_c_means(points * unit, start * unit)
    assert_allclose(scaled.prototypes / unit, fuzzy_c_means(points, start).prototypes, rtol=1e-5)


def test_points_may_lie_on_prototypes():
    points = np.repeat([[0.0, 0.0], [5.0, 1.0]], 70, axis=0)
    clusters = fuzzy_c_means(points, [[0, 0], [5, 1], [900, 900]])
    assert_allclose(clusters.prototypes[:2], [[0, 0], [5, 1]], atol=1e-6)
    assert np.isfinite(clusters.prototypes).all()
    assert_allclose(clusters.membership(points, 1), np.repeat([0, 1], 70), atol=1e-6)


def test_equal_prototypes_share_points_and_the_first_is_nearest():
    points = np.full((100, 3), 7.0)
    clusters = fuzzy_c_means(points, points[:2])
    assert clusters.converged
    assert_array_equal(clusters.prototypes, points[:2])
    assert_allclose(clusters.membership(points, 0), 0.5)
    assert not clusters.nearest(points).any()


def test_layout_and_type_do_not_matter_and_inputs_are_left_alone():
    points, start = (array.round() for array in blobs(200, 2, 3))
    points.flags.writeable = start.flags.writeable = False
    expected = fuzzy_c_means(points, start).prototypes
    for copy in (np.asfortranarray(points), points.astype(np.float32), points.astype(np.uint16)):
        assert_array_equal(fuzzy_c_means(copy, start).prototypes, expected)


def test_refuses_what_would_read_outside_an_array():
    clusters = Clusters(np.eye(2), converged=True)
    with pytest.raises(IndexError):
        clusters.membership(np.eye(2), 2)
    with pytest.raises(ValueError, match="3 dimensions"):
        clusters.nearest(np.eye(3))
    with pytest.raises(ValueError, match="no points"):
        fuzzy_c_means(np.empty((0, 2)), np.eye(2))
