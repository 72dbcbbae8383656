from itertools import product

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

from sureness.features.cubes import resample_to_cubes, voxel_proportions
from sureness.features.extraction import extract_features
from sureness.features.texture import count_pairs, describe_matrix, quantise
from sureness.settings.features import FeatureSettings
from tests.features.lesions import by_code, enhancing_signal, make_study, rough_mask


def test_reproduces_the_ibsi_phantom(shared):
    phantom, mask = (nib.load(shared(f"ibsi/{name}.nii.gz")) for name in ("phantom", "mask"))
    study = make_study(np.array([phantom.get_fdata()] * 2), phantom.header.get_zooms())
    # Six levels of equal width leave the phantom's 1, 3, 4 and 6 as they are.
    settings = FeatureSettings(grey_levels=6, quantisation="equal-width", native_grid=True)
    values = by_code(extract_features(study, mask.get_fdata() > 0, settings=settings))
    for code in ("T3", "T6", "T12"):
        values[code] /= np.log(2)
    values["T9"] = np.sqrt(1 - (1 - values["T9"] ** 2) ** (1 / np.log(2)))
    expected = pd.read_csv(shared("ibsi/expected.csv"), index_col="feature")["value"]
    for code, value in expected.drop("T7_squared").items():
        assert float(f"{values[code]:.3g}") == value, code


@given(arrays(float, st.integers(1, 200), elements=st.integers(-3, 20)), st.integers(2, 40))
def test_equal_count_levels_follow_the_distribution(values, n):
    at_or_below = (values <= values[:, None]).sum(axis=1)
    expected = -(-n * at_or_below // len(values))
    assert_array_equal(quantise(values, FeatureSettings(grey_levels=n)), expected)


@given(arrays(int, array_shapes(min_dims=3, max_dims=3, max_side=5), elements=st.integers(0, 4)))
def test_pairs_agree_with_visiting_every_neighbour(image):
    mask, settings = image > 0, FeatureSettings(grey_levels=4)
    voxels = list(map(tuple, np.argwhere(mask)))
    levels = dict(zip(voxels, quantise(image[mask], settings) if voxels else [], strict=True))
    expected = np.zeros((4, 4), int)
    for voxel, step in product(voxels, product((-1, 0, 1), repeat=3)):
        if any(step) and (other := tuple(np.add(voxel, step))) in levels:
            expected[levels[voxel] - 1, levels[other] - 1] += 1
    assert_array_equal(count_pairs(image, mask, settings), expected)


def test_maximal_correlation_is_haralicks():
    counts = np.random.default_rng(0).poisson(3, (6, 6))
    p = (counts + counts.T) / (2 * counts.sum())
    marginal = p.sum(axis=0)
    q = np.einsum("ik,jk,i,k->ij", p, p, 1 / marginal, 1 / marginal)
    expected = np.sqrt(np.sort(np.linalg.eigvals(q).real)[-2])
    assert describe_matrix(np.pad(p, 1))["T10"] == pytest.approx(expected)


@pytest.mark.parametrize("spacing", [(1, 1, 1), (0.7, 0.7, 2.1), (1.1, 0.8, 0.5), (3, 1, 2)])
def test_resampling_agrees_with_scipy(spacing):
    spacing = np.array(spacing, float)
    mask = rough_mask((15, 16, 13))
    image = enhancing_signal(mask)[1].astype(np.float32)
    (box,) = ndimage.find_objects(mask.astype(int))
    signal, cubes = resample_to_cubes(image, mask, box, spacing)
    axes = [
        (side.start + side.stop - 1) / 2 + (np.arange(n) - (n - 1) / 2) * spacing.min() / size
        for side, n, size in zip(box, cubes.shape, spacing, strict=True)
    ]
    places = np.meshgrid(*axes, indexing="ij")
    expected = ndimage.map_coordinates(image.astype(float), places, order=1)
    assert_allclose(signal / signal.mean(), expected / expected.mean())
    share = ndimage.map_coordinates(mask.astype(float), places, order=1)
    assert_array_equal(cubes, share > 0.5 - 1e-9)
    assert cubes.sum() * spacing.min() ** 3 == pytest.approx(mask.sum() * spacing.prod(), rel=0.1)


def test_proportions_ignore_the_last_digits_of_real_spacings():
    for field, matrix, slab in product(range(160, 420, 10), [256, 448, 512], [1, 1.1, 2, 2.5, 3]):
        pixel = field / matrix
        spacing = np.array([pixel, pixel, slab])
        exact = voxel_proportions(spacing)
        assert_allclose(np.array(exact, float), spacing / spacing.min(), rtol=1 / 997)
        for error in (-1e-7, 1e-7):
            assert voxel_proportions(np.array([pixel + error, pixel, slab - error])) == exact
