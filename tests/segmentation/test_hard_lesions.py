import pytest

from sureness.errors import LesionError
from sureness.phantoms.hard import KINDS, hard_phantom
from sureness.phantoms.lesions import make_phantom
from sureness.phantoms.models import Mass, Uptake
from sureness.segmentation.morphology import opened, within
from sureness.segmentation.repeats import dice
from sureness.segmentation.seeded import segment

# The limits that the manual states: the least Dice, by diameter in mm.
LEAST_DICE = {5: 0.7, 8: 0.85, 12: 0.85, 30: 0.93, 100: 0.93}
BESIDE_BRIGHTER_VESSELS = LEAST_DICE | {5: 0, 8: 0.7, 12: 0.8}
CASES = [(kind, mm) for kind in KINDS for mm in (5, 8, 12, 30)] + [
    ("plain", 100),
    ("thin rim", 100),
]
CLEAR = ("plain", "heterogeneous", "chest wall", "no fat suppression")


@pytest.mark.parametrize(("kind", "diameter_mm"), CASES)
def test_each_kind_of_lesion_is_outlined_or_else_doubted(kind, diameter_mm):
    """Under 8 mm, where thick slices leave a lesion few voxels, a flag or a refusal will do."""
    least = (BESIDE_BRIGHTER_VESSELS if kind == "vessels" else LEAST_DICE)[diameter_mm]
    for draw in range(3 if diameter_mm < 20 else 1):
        study, truth, seed = hard_phantom(kind, diameter_mm, draw)
        try:
            lesion = segment(study, seed_ras=seed)
        except LesionError:
            assert diameter_mm < 8
            continue
        assert dice(lesion, truth) >= least or (diameter_mm < 8 and lesion.flags)
        if kind in CLEAR and diameter_mm >= 12:
            assert lesion.flags == ()


@pytest.mark.parametrize("kind", ["vessels", "skin", "nipple"])
@pytest.mark.parametrize("draw", range(3))
def test_what_touches_a_lesion_is_not_followed(kind, draw):
    study, truth, seed = hard_phantom(kind, 15, draw)
    beyond = ~within(truth.mask, 6.1, study.grid.spacing_mm)
    assert not segment(study, seed_ras=seed).mask[beyond].any()


@pytest.mark.parametrize("draw", range(4))
def test_over_half_of_the_spicules_volume_is_kept(draw):
    study, truth, seed = hard_phantom("spicules", 18, draw)
    spicules = truth.mask & ~opened(truth.mask, 3.1, study.grid.spacing_mm)
    assert segment(study, seed_ras=seed).mask[spicules].mean() > 0.5


def test_a_slow_benign_mass_is_told_from_parenchyma_and_flagged():
    study, truth, seed = make_phantom(Mass(uptake=Uptake(1.2, 400.0)))
    lesion = segment(study, seed_ras=seed)
    assert dice(lesion, truth) > 0.8
    assert any("slow and weak" in flag for flag in lesion.flags)
