import numpy as np
import pytest
from scipy import ndimage

from tests.features.lesions import enhancing_signal, measure, rough_mask


def test_agrees_with_whole_image_gradients():
    mask, spacing = rough_mask((20, 22, 15)), (0.8, 0.7, 2.0)
    signal = enhancing_signal(mask) + np.random.default_rng(0).integers(0, 64, (5, 20, 22, 15)) / 64
    shell = ndimage.binary_dilation(mask & ~ndimage.binary_erosion(mask))
    offsets = (np.argwhere(shell) - ndimage.center_of_mass(mask)) * spacing
    frames = []
    for frame in signal[1:]:
        gradient = np.stack(np.gradient(frame - signal[0], *spacing), axis=-1)[shell]
        norm, mean = np.linalg.norm(gradient, axis=1), frame[shell].mean()
        cosine = abs((gradient * offsets).sum(axis=1)) / norm / np.linalg.norm(offsets, axis=1)
        heights = np.histogram(cosine, 10, (0, 1))[0] / shell.sum()
        frames.append((norm.mean() / mean, norm.var() / mean**2, heights.var()))
    values = measure(signal, mask, spacing)
    assert (values["M1"], values["M2"]) == pytest.approx(max(frames)[:2])
    assert values["M3"] == pytest.approx(max(frame[2] for frame in frames))


def test_a_round_lesion_has_radial_gradients_and_blur_lowers_sharpness():
    radius = np.linalg.norm(np.mgrid[-14:15, -14:15, -14:15], axis=0)
    sharp, blurred = (
        measure(np.array([0 * radius + 100, 200 - 100 * np.tanh((radius - 8) / width)]), radius < 8)
        for width in (1.5, 4)
    )
    assert sharp["M3"] == blurred["M3"] == pytest.approx(np.var([1] + [0] * 9))
    assert sharp["M1"] > 1.5 * blurred["M1"]
