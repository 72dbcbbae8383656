"""Comparing what was read with what was written."""

import nibabel
import numpy as np
from numpy.testing import assert_allclose


def upright(signal, affine):
    """Voxels as (i, j, k, frame) on the axes nearest to RAS, and their affine."""
    voxels = np.moveaxis(np.asarray(signal[:], float), 0, -1)
    image = nibabel.as_closest_canonical(nibabel.Nifti1Image(voxels, affine))
    return image.get_fdata(), image.affine


def assert_same(found, written, *, timed=True, rtol=0.0):
    """Voxel for voxel, in world coordinates."""
    voxels, affine = upright(found.signal, found.affine)
    expected_voxels, expected_affine = upright(written.signal, written.affine)
    assert_allclose(voxels, expected_voxels, rtol=rtol, strict=True)
    assert_allclose(affine, expected_affine, atol=2e-3)
    if timed:
        assert_allclose(found.start_times, written.start_times, atol=1e-3)
    else:
        assert found.start_times is None
