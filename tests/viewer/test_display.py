import base64

import numpy as np
import pytest
from nibabel.affines import from_matvec

from sureness.image import Grid, Lesion, Study
from sureness.viewer import display as module
from sureness.viewer.display import Display
from tests.viewer.studies import grid_of

ORDERS = [(0, 1, 2), (1, 2, 0), (2, 0, 1), (0, 2, 1)]
SIGNS = [(1, 1, 1), (-1, 1, -1), (1, -1, -1)]


def decode(display, study, n):
    content = bytes(display.frame(study, n))
    voxels = np.frombuffer(content, "<i2", offset=4).reshape(display.grid.shape, order="F")
    return np.frombuffer(content, "<f4", 1) * voxels


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("signs", SIGNS)
def test_every_voxel_keeps_its_place_in_the_patient(order, signs, monkeypatch):
    monkeypatch.setattr(module, "SLAB_VOXELS", 40)
    axes = np.eye(3)[:, order] * signs * [0.7, 0.9, 2.0]
    grid = Grid((4, 5, 7), from_matvec(axes, [10, -20, 30]))
    rng = np.random.default_rng(0)
    signal = rng.integers(0, 4000, (3, *grid.shape))
    mask = np.pad(rng.random((2, 3, 4)) < 0.6, [(2, 0), (0, 2), (1, 2)])
    display = Display(grid)
    shown = np.moveaxis(np.indices(display.grid.shape), 0, -1)
    stored = tuple(
        np.moveaxis(np.rint(grid.to_voxel(display.grid.to_ras(shown))), -1, 0).astype(int)
    )

    assert display.geometry()["sides"] == [["R", "L"], ["A", "P"], ["S", "I"]]
    assert display.geometry()["sliceAxis"] == order[2]
    assert np.array_equal(decode(display, Study(signal, grid), 2), signal[2][stored])

    outline = display.outline(Lesion.from_mask(mask, grid))
    bits = np.unpackbits(np.frombuffer(base64.b64decode(outline["bits"]), "u1"), bitorder="little")
    cropped = bits[: np.prod(outline["shape"])].reshape(outline["shape"], order="F")
    assert np.array_equal(np.argwhere(cropped) + outline["start"], np.argwhere(mask[stored]))


def test_oblique_axes_get_two_letters():
    sides = Display(grid_of("oblique")).geometry()["sides"]
    assert sides == [["RA", "LP"], ["AL", "PR"], ["S", "I"]]


@pytest.mark.parametrize("size", [1e-6, 1e7])
def test_the_baseline_is_the_mean_on_any_scale_and_gaps_are_black(size):
    grid = Grid((2, 2, 2), np.diag([-1.0, -1, -1, 1]))
    signal = size * np.arange(24.0).reshape(3, 2, 2, 2)
    signal[2, 0, 0, 0] = np.nan
    study = Study(signal, grid, pre_contrast=2)
    for n, expected in enumerate([signal[:2].mean(axis=0), np.nan_to_num(signal[2])]):
        assert decode(Display(grid), study, n) == pytest.approx(expected, abs=size * 1e-3)
