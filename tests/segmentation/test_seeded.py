import itertools
from dataclasses import replace

import numpy as np
import pytest

from sureness.errors import InputError, LesionError
from sureness.image import LPS_TO_RAS, Grid
from sureness.phantoms.hard import hard_phantom
from sureness.segmentation.repeats import dice
from sureness.segmentation.seeded import segment
from tests.segmentation.balls import CENTRE, GRID, R, X, Y, Z, is_nearly, region, study_of

BALL = R <= 8
RAS = GRID.to_ras(CENTRE)


@pytest.mark.parametrize(
    "place",
    [
        {"seed_voxel": CENTRE},
        {"seed_ras": RAS},
        {"seed_lps": RAS * LPS_TO_RAS},
        {"corners_ras": [RAS - 12, RAS + 12]},
        {"corners_ras": [RAS - 10, RAS + 500]},
    ],
)
def test_every_way_to_point_gives_the_ball(place):
    lesion = segment(study_of(BALL), **place)
    assert is_nearly(lesion, BALL)
    assert lesion.flags == ()


@pytest.mark.parametrize("axes", list(itertools.permutations(range(3))))
def test_storage_order_does_not_change_the_mask(axes):
    study, _, seed = hard_phantom("spicules", 12, 3)
    flipped = tuple(axis for axis in range(3) if axes[axis] != 1)
    signal = np.flip(study.signal.transpose(0, *np.add(axes, 1)), tuple(np.add(flipped, 1)))
    affine = study.affine[:, (*axes, 3)]
    for axis in flipped:
        affine[:, 3] += affine[:, axis] * (signal.shape[axis + 1] - 1)
        affine[:, axis] *= -1
    stored = replace(study, signal=signal, grid=Grid(signal.shape[1:], affine.astype(np.float32)))
    expected = np.flip(segment(study, seed_ras=seed).mask.transpose(axes), flipped)
    assert np.array_equal(segment(stored, seed_ras=seed).mask, expected)


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_the_signals_unit_does_not_matter(scale):
    study = study_of(BALL)
    lesion = segment(replace(study, signal=study.signal * scale), seed_voxel=CENTRE)
    assert is_nearly(lesion, BALL)


@pytest.mark.parametrize("fat", [0.0, 10.0, 300.0])
def test_dark_fat_is_not_air_and_bright_fat_is_no_hindrance(fat):
    lesion = segment(study_of(BALL, np.where(BALL, 100, fat)), seed_voxel=CENTRE)
    assert is_nearly(lesion, BALL)
    assert lesion.flags == ()


def test_voxels_that_are_not_numbers_count_as_empty():
    study = study_of(BALL)
    study.signal[:, :15] = study.signal[1, *CENTRE] = np.nan
    assert is_nearly(segment(study, seed_voxel=CENTRE), BALL)


@pytest.mark.parametrize("offset", [0, 9, 18])
def test_a_rim_with_open_ends_is_filled_from_any_seed(offset):
    rim = (R <= 15) & (R > 13.5) & (abs(Z) < 11)
    lesion = segment(study_of(rim), seed_voxel=np.add(CENTRE, [offset, 0, 0]))
    assert dice(lesion, region((R <= 15) & (abs(Z) < 11))) > 0.95


def test_a_seed_on_a_hot_spot_gives_the_whole_mass():
    uptake = (R <= 12) * (1 + 0.7 * np.exp(-(R**2) / 40))
    assert dice(segment(study_of(uptake), seed_voxel=CENTRE), region(R <= 12)) > 0.99


def test_a_spicule_is_kept_and_a_vessel_of_its_width_is_cut():
    spicule = (np.hypot(X, Z) < 1.2) & (Y > 0) & (Y < 20)
    vessel = np.hypot(Y + 8, Z) + 0 * X < 1.2
    mask = segment(study_of(BALL | spicule | vessel), seed_voxel=CENTRE).mask
    assert mask[spicule & (Y < 19)].all()
    assert not mask[vessel & (abs(X) > 8)].any()


def test_a_box_takes_all_that_enhances_in_it_but_a_vessel():
    masses = (np.sqrt((X - 12) ** 2 + Y**2 + Z**2) <= 6) | (
        np.sqrt((X + 12) ** 2 + Y**2 + Z**2) <= 4
    )
    vessel = np.hypot(Y - 14, Z) + 0 * X < 1.2
    lesion = segment(study_of(masses | vessel), corners_ras=[RAS - 20, RAS + 20])
    assert dice(lesion, region(masses)) > 0.98


@pytest.mark.parametrize("uptake", [0.0, 0.2 * BALL])
def test_a_refusal_in_a_box_does_not_advise_a_box(uptake):
    with pytest.raises(LesionError, match="Move the box") as refusal:
        segment(study_of(uptake), corners_ras=[RAS - 12, RAS + 12])
    assert "draw a box" not in str(refusal.value)


@pytest.mark.parametrize("share", [0.3, 0.4, 0.5])
def test_a_mass_stands_out_from_enhancing_parenchyma(share):
    assert is_nearly(segment(study_of(np.where(BALL, 1, share)), seed_voxel=CENTRE), BALL)


def test_a_box_parts_two_masses_that_touch():
    other = np.sqrt((X - 14) ** 2 + Y**2 + Z**2) <= 8
    lesion = segment(study_of(BALL | other), corners_ras=[RAS - 11, RAS + np.array([7, 11, 11])])
    assert dice(lesion, region(BALL)) > 0.98
    assert "The outline reaches the edge of the box." in lesion.flags


@pytest.mark.parametrize("noise", [0.0, 4.0, 30.0])
def test_nothing_enhances(noise):
    with pytest.raises(LesionError, match=r"enhances by \d+%|above the noise"):
        segment(study_of(0.1, noise=noise), seed_voxel=CENTRE)


def test_noise_in_dark_tissue_is_not_enhancement():
    study = study_of(0.0, baseline=0.0)
    study = replace(study, signal=abs(study.signal))
    for voxel in np.random.default_rng(0).integers(5, 30, (10, 3)):
        with pytest.raises(LesionError):
            segment(study, seed_voxel=voxel)


def test_the_least_enhancement_can_be_lowered():
    study = study_of(0.25 * BALL, noise=2.0)
    with pytest.raises(LesionError, match="and 40% is needed"):
        segment(study, seed_voxel=CENTRE)
    assert dice(segment(study, seed_voxel=CENTRE, min_enhancement=0.2), region(BALL)) > 0.99


def test_a_click_may_miss_by_a_little_only():
    study = study_of(BALL)
    near = segment(study, seed_ras=RAS + np.array([9.6, 0, 0]))
    assert is_nearly(near, BALL)
    assert near.flags == ("The seed lies just outside the outline.",)
    with pytest.raises(LesionError):
        segment(study, seed_ras=RAS + np.array([13, 0, 0]))


def test_wide_slow_enhancement_is_refused_unless_boxed():
    study = study_of(1.0, curve=np.array([0, 0.3, 0.5, 0.7]))
    with pytest.raises(LesionError, match="as normal parenchyma does"):
        segment(study, seed_voxel=CENTRE)
    assert segment(study, corners_ras=[RAS - 8, RAS + 8]).flags


def test_wrong_signs_name_the_side_and_the_other_convention():
    with pytest.raises(LesionError, match=r"patient's left.*hits a lesion.*patient's right"):
        segment(study_of(BALL), seed_lps=RAS)
    with pytest.raises(LesionError, match="would not hit a lesion either"):
        segment(study_of(0.0), seed_lps=RAS)


@pytest.mark.parametrize(
    ("place", "message"),
    [
        ({}, "No seed was given"),
        ({"seed_ras": RAS, "seed_voxel": CENTRE}, "Several seeds"),
        ({"seed_ras": (1, 2)}, "three finite numbers"),
        ({"seed_lps": (1, 2, np.nan)}, "three finite numbers"),
        ({"seed_voxel": "here"}, "three finite numbers"),
        ({"seed_voxel": (1e30, 0, 0)}, "outside the image"),
        ({"corners_ras": RAS}, "rows of three"),
        ({"corners_ras": np.empty((0, 3))}, "rows of three"),
        ({"corners_ras": [RAS + 200, RAS + 210]}, "box is outside the image"),
        ({"corners_ras": [RAS + 5, RAS + 15], "seed_ras": RAS}, "outside the box"),
    ],
)
def test_a_bad_seed_or_box_is_refused(place, message):
    with pytest.raises(InputError, match=message):
        segment(study_of(BALL), **place)
