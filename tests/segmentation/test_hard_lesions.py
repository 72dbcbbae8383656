import numpy as np
import pytest

from sureness.errors import LesionError
from sureness.phantoms.hard import KINDS, hard_phantom
from sureness.segmentation.morphology import opened
from sureness.segmentation.repeats import dice
from sureness.segmentation.seeded import segment

SMALLEST_MM = dict.fromkeys(KINDS, 5) | {"vessels": 7, "thin rim": 9}
CASES = [
    *((kind, mm) for kind in KINDS for mm in (SMALLEST_MM[kind], 12, 30)),
    ("plain", 100),
    ("thin rim", 100),
]
CLEAR = ("plain", "heterogeneous", "spicules", "chest wall", "no fat suppression")


@pytest.mark.parametrize(("kind", "diameter_mm"), CASES)
def test_each_kind_of_lesion_is_outlined(kind, diameter_mm):
    """The median of three scans, since the thickest slices leave a small lesion few voxels."""
    overlaps = []
    for draw in range(3 if diameter_mm < 20 else 1):
        study, truth, seed = hard_phantom(kind, diameter_mm, draw)
        lesion = segment(study, seed_ras=seed)
        overlaps.append(dice(lesion, truth))
        if kind in CLEAR and diameter_mm >= 8:
            assert lesion.flags == ()
    assert np.median(overlaps) >= (0.9 if diameter_mm >= 8 else 0.8)


@pytest.mark.parametrize("draw", range(6))
def test_five_millimetres_between_two_brighter_vessels_never_fails_in_silence(draw):
    study, truth, seed = hard_phantom("vessels", 5, draw)
    try:
        lesion = segment(study, seed_ras=seed)
    except LesionError as refusal:
        assert "draw a box" in str(refusal)
    else:
        assert dice(lesion, truth) >= 0.8 or lesion.flags


def test_spicules_are_kept():
    kept = []
    for rng in range(5):
        study, truth, seed = hard_phantom("spicules", 18, rng)
        spicules = truth.mask & ~opened(truth.mask, 3.1, study.grid.spacing_mm)
        kept.append(segment(study, seed_ras=seed).mask[spicules].mean())
    assert np.median(kept) >= 0.8
