import numpy as np
import pytest

from sureness.phantoms.lesions import make_phantom
from sureness.phantoms.models import Mass, Scan, Uptake

SHARP = Scan(noise=0.0, blur_voxels=0.0)


def test_a_round_mass_has_its_volume_centre_and_curve():
    mass = Mass(lobulation=0, heterogeneity=0, uptake=Uptake(1.5, 60.0))
    study, truth, seed = make_phantom(mass, scan=SHARP)
    assert truth.volume_mm3 == pytest.approx(np.pi / 6 * 20**3, rel=0.02)
    assert study.grid.to_ras(np.argwhere(truth.mask)).mean(axis=0) == pytest.approx(seed, abs=0.2)
    curve = np.median(study.signal[:, truth.mask], axis=1)
    assert curve / curve[0] - 1 == pytest.approx(
        1.5 - 1.5 * np.exp(-study.start_times / 60), abs=0.01
    )


def test_a_rims_centre_belongs_to_the_truth_and_hardly_enhances():
    study, truth, seed = make_phantom(Mass(rim_mm=2.0), scan=SHARP)
    centre = tuple(np.rint(study.grid.to_voxel(seed)).astype(int))
    assert truth.mask[centre]
    assert study.signal[:, *centre].max() < 1.15 * study.signal[0, *centre]


def test_the_random_seed_decides_the_image():
    first, again, other = (make_phantom(rng=rng).study.signal for rng in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
