import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy.spatial import ConvexHull
from scipy.spatial.distance import pdist

from sureness.features.geometry import measure_geometry
from tests.features.lesions import measure


@pytest.mark.parametrize("case", range(4))
def test_reproduces_the_chicago_workstation(case, shared):
    expected = pd.read_csv(shared("chicago/expected-geometry.csv")).iloc[case]
    image = nib.load(shared(f"chicago/{expected['case']}_mask.nii.gz"))
    mask = np.asarray(image.dataobj) > 0
    values = measure(np.broadcast_to(1.0, (2, *mask.shape)), mask, image.header.get_zooms())
    for code in ("S1", "S2", "S3", "S4", "G1", "G2", "G3"):
        assert values[code] == pytest.approx(expected[code], rel=1e-6), code


@given(
    arrays(bool, array_shapes(min_dims=3, max_dims=3, max_side=7), fill=st.nothing()),
    arrays(float, 3, elements=st.sampled_from([0.4, 1.0, 3.0])),
)
def test_agrees_with_counting_voxel_by_voxel(mask, spacing):
    assume(mask.sum() > 1)
    values = measure_geometry(mask, spacing)
    centres = np.argwhere(mask) * spacing
    faces = [np.diff(np.pad(mask, 1), axis=axis).sum() for axis in range(3)]
    radii = np.linalg.norm(centres - centres.mean(axis=0), axis=1)
    assert values["S3"] == pytest.approx(faces @ (spacing.prod() / spacing))
    assert values["S4"] == pytest.approx(pdist(centres).max())
    assert values["G1"] == pytest.approx(np.mean(radii <= values["S2"] / 2))


def test_a_ball_of_100_mm():
    i, j, k = np.ogrid[-72:73, -72:73, -51:52]
    spacing = np.array([0.7, 0.7, 1.0])
    mask = (0.7 * i - 0.2) ** 2 + (0.7 * j) ** 2 + (k - 0.3) ** 2 <= 50**2
    values = measure_geometry(mask, spacing)
    rim = np.argwhere(mask & ~(np.roll(mask, 1, 0) & np.roll(mask, -1, 0))) * spacing
    assert values["S4"] == pytest.approx(pdist(rim[ConvexHull(rim).vertices]).max())
    assert values["S2"] == pytest.approx(100, rel=1e-3)
    assert values["G1"] == pytest.approx(1, abs=1e-3)
    assert values["G2"] == pytest.approx(1 / 3, abs=1e-3)
