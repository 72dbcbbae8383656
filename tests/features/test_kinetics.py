import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

from sureness import FeatureSettings
from sureness.errors import InputError
from sureness.features.extraction import extract_features
from tests.features.lesions import by_code, enhancing_signal, make_study, measure, rough_mask
from tests.test_clustering import naive_c_means

MASK = rough_mask((18, 18, 16))
EXAMPLE = np.array([0, 1, 1.5, 1.35, 1.2])
MINUTES = 60.0 * np.arange(5)


def uniform(enhancement):
    return 100 + np.multiply.outer(100 * np.asarray(enhancement), MASK)


def test_the_worked_example():
    values = measure(uniform(EXAMPLE), MASK, (1, 1, 2), MINUTES)
    expected = [1.5, 120, 0.0125, 0.0025, 0.2, 1, 0.83333, 2 * MASK.sum(), 3.19444e-4, 2.12963e-4]
    assert [values[f"K{n}"] for n in range(1, 11)] == pytest.approx(expected, rel=1e-5)


def test_a_tie_goes_to_the_earliest_frame_and_a_last_peak_has_no_washout():
    assert measure(uniform([0, 1, 2, 2, 1]), MASK, times=MINUTES)["K2"] == 120
    rising = measure(uniform([0, 1, 2, 3, 4]), MASK, times=MINUTES)
    assert (rising["K2"], rising["K4"]) == (240, 0)


def test_uneven_times_weigh_the_rate_variation():
    values = measure(uniform([0, 1.2, 1.5, 0.9]), MASK, times=np.array([0, 500, 530, 650]))
    assert values["K9"] == pytest.approx(0.01 / 45 + 0.015 / 75)


@pytest.mark.parametrize("curve", ["pooled", "single-class"])
def test_agrees_with_the_definition_in_double_precision(curve):
    signal = enhancing_signal(MASK) + np.random.default_rng(0).random((5, *MASK.shape))
    signal = signal.astype(np.float32).astype(float)
    signal[0, 9, 9, 8] = 1
    result = extract_features(make_study(signal), MASK, settings=FeatureSettings(curve=curve))
    values = by_code(result)

    voxels = signal[:, MASK].T
    gain = voxels[:, 1:].mean(axis=1) - voxels[:, 0]
    voxels = voxels[
        voxels[:, 0] >= 0.75 * np.median(voxels[gain >= np.quantile(gain, 0.99) / 2, 0])
    ]
    voxels = voxels[np.argsort(voxels[:, 1] / voxels[:, 0])]
    k = len(voxels) // 80
    groups = np.split(voxels, np.arange(1, k) * len(voxels) // k)
    start = np.array([group.mean(axis=0) for group in groups])
    prototypes, _ = naive_c_means(voxels, start, 5 if curve == "pooled" else 300)
    sizes = np.bincount(np.linalg.norm(voxels[:, None] - prototypes, axis=2).argmin(axis=1))
    first = prototypes[:, 1] / prototypes[:, 0] - 1
    near = np.exp((first / first.max() - 1) / 0.04) if curve == "pooled" else first == first.max()
    chosen = (sizes * near) @ prototypes
    variance = np.var(voxels / voxels[:, :1] - 1, axis=0, ddof=1)
    assert_allclose(result.enhancement, chosen / chosen[0] - 1, rtol=1e-4)
    assert_allclose(result.variance, variance)
    assert values["K8"] == pytest.approx(sizes @ near, rel=1e-3)
    expected = [variance[2], 150, variance[2] / 150, (variance[2] - variance[4]) / 180]
    assert [values[f"E{n}"] for n in range(1, 5)] == pytest.approx(expected)


def test_dark_edge_voxels_give_neither_the_curve_nor_the_variance():
    signal = uniform([0, 1.5, 1.3, 1.1, 1.0])
    edge = MASK & ~ndimage.binary_erosion(MASK) & (np.indices(MASK.shape).sum(axis=0) % 2 == 0)
    signal[:, edge] = 30 * np.c_[[1, 3, 3.2, 3.4, 3.6]]
    values = measure(signal, MASK)
    assert (values["K6"], values["K7"], values["E1"]) == pytest.approx((1.5, 1.5, 0))


def test_a_lesion_that_is_mostly_bright_blood_keeps_its_rims_curve():
    signal = uniform([0, 1.5, 1.3, 1.1, 1.0])
    blood = MASK & (np.indices(MASK.shape)[0] < 11)
    assert blood.sum() > 0.6 * MASK.sum()
    signal[:, blood] = 220
    assert measure(signal, MASK)["K6"] == pytest.approx(1.5, rel=1e-3)


def test_the_wait_before_the_first_frame_does_not_count():
    result = extract_features(make_study(uniform(EXAMPLE)), MASK)
    assert_array_equal(result.times_s, [0, 60, 150, 240, 330])
    assert "60 s" in result.time_rule


def test_an_injection_time_sets_the_clock():
    result = extract_features(make_study(uniform(EXAMPLE), injection_time=280), MASK)
    assert_array_equal(result.times_s, [0, 20, 110, 200, 290])
    assert result["K2_time_to_peak"] == 110
    assert "injection" in result.time_rule


def test_several_pre_contrast_frames_are_averaged():
    result = extract_features(make_study(uniform([-0.2, 0.2, 1, 2, 1]), pre_contrast=2), MASK)
    assert_allclose(result.enhancement, [0, 1, 2, 1])
    assert_array_equal(result.times_s, [0, 60, 150, 240])


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"injection_time": 300}, "earlier injection"),
        ({"injection_time": np.nan}, "earlier injection"),
        ({"times": np.array([0, 60, 60, 120, 180])}, "increasing"),
        ({"times": np.array([0, 60, 120])}, "one start time a frame"),
    ],
)
def test_impossible_times_are_refused(fields, message):
    with pytest.raises(InputError, match=message):
        extract_features(make_study(uniform(EXAMPLE), **fields), MASK)
