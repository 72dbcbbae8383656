import re
from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from sureness import Grid, Lesion, Study, read_study
from sureness.dynamics import check_dynamics
from sureness.errors import InputError, LesionError
from sureness.segmentation.seeded import segment
from tests.segmentation.balls import CENTRE, R, Y, is_nearly, region, study_of

BALL = R <= 8
RAW = study_of(BALL, np.where(Y + 0 * R < 15, 100, 0))
"""The noise in its air is signed."""
EACH = {"axis": (1, 2, 3), "keepdims": True}

WRONG = {
    "minus the baseline": (lambda x: x - x[0], "subtraction"),
    "subtractions alone": (lambda x: x[1:] - x[0], "subtraction"),
    "baseline and subtractions": (lambda x: np.r_[x[:1], x[1:] - x[0]], "subtraction"),
    "z-scores": (lambda x: (x - x.mean(**EACH)) / x.std(**EACH), "normalised one by one"),
    "scaled to one": (lambda x: x / x.max(**EACH), "normalised one by one"),
    "blank frame": (lambda x: np.r_[x[:2], 0 * x[:1]], "blank"),
    "two baselines": (lambda x: np.r_[x[:1], x], "set pre_contrast to 2"),
    "three baselines": (lambda x: np.r_[x[:1], x[:1], x], "set pre_contrast to 3"),
    "one frame": (lambda x: x[:1], "post-contrast frame is needed"),
}


@pytest.mark.parametrize("fault", WRONG)
@pytest.mark.parametrize(
    "use", [lambda s: segment(s, seed_voxel=CENTRE), lambda s: check_dynamics(s, region(BALL))]
)
def test_wrong_frames_are_a_fault_of_the_study(fault, use):
    change, message = WRONG[fault]
    with pytest.raises(InputError, match=message) as refusal:
        use(replace(RAW, signal=change(RAW.signal)))
    assert not isinstance(refusal.value, LesionError)


def test_several_baselines_work_once_declared():
    study = replace(RAW, signal=np.r_[RAW.signal[:1], RAW.signal], pre_contrast=2)
    assert is_nearly(segment(study, seed_voxel=CENTRE), BALL)


def test_negative_padding_is_not_a_subtraction():
    signal = RAW.signal.copy()
    signal[:, :12] = -1024
    assert is_nearly(segment(replace(RAW, signal=signal), seed_voxel=CENTRE), BALL)


def test_a_slow_first_frame_is_not_a_second_baseline():
    study = study_of(BALL, curve=np.array([0, 0.2, 0.7, 1.2]))
    assert is_nearly(segment(study, seed_voxel=CENTRE), BALL)


@pytest.fixture(scope="module")
def duke(shared):
    study = read_study(shared("studies/duke-153-nifti"))
    study = replace(study, signal=study.signal[:])
    return study, segment(study, seed_voxel=(57, 48, 29))


def changed(signal, where, value):
    signal = signal.copy()
    signal[where] = value
    return signal


def phase_image(shape):
    return 500 * (np.indices(shape).sum(axis=0) / 90 % 1)


def with_noise(frame):
    return [frame + np.random.default_rng(0).normal(0, 2, frame.shape)]


NOT_AS_READ = {
    "other contrast last": (lambda x: np.r_[x, np.clip(600 - x[:1], 1, None)], "look unlike"),
    "other contrast first": (lambda x: changed(x, 0, np.clip(120 - x[0] / 2, 1, None)), "unlike"),
    "phase image": (lambda x: np.r_[x, [phase_image(x.shape[1:])]], "look unlike"),
    "other anatomy": (lambda x: changed(x, 3, x[3].transpose(1, 0, 2)), "look unlike"),
    "no baseline": (lambda x: x[1:], "seems to be missing"),
    "baseline last": (lambda x: np.roll(x, -1, axis=0), "missing|out of order"),
    "two baselines": (lambda x: np.r_[with_noise(x[0]), x], "set pre_contrast to 2"),
    "baseline again": (lambda x: np.r_[x, with_noise(x[0])], "back at its pre-contrast"),
    "a frame twice": (lambda x: x[[0, 1, 2, 2, 3]], "Frames 2 and 3.* same image"),
    "blank slice": (lambda x: changed(x, np.s_[1, :, :, 31], 0), "Slice . = .* is blank"),
    "slice of NaN": (lambda x: changed(x, np.s_[2, :, :, 27], np.nan), "Slice . = .* is blank"),
    "blank in all frames": (lambda x: changed(x, np.s_[..., 31], 0), "Slice . = .* is blank"),
    "posts on a larger scale": (lambda x: np.r_[x[:1], 2 * x[1:]], "scaled one by one"),
    "one on a larger scale": (lambda x: changed(x, 4, 2 * x[4]), "scaled one by one"),
}


def stored_otherwise(study, lesion):
    """With the slices first, and the rows reversed."""
    affine = study.affine[:, [2, 0, 1, 3]]
    affine[:, 3] += affine[:, 2] * (study.grid.shape[1] - 1)
    affine[:, 2] *= -1
    signal = np.moveaxis(study.signal, 3, 1)[..., ::-1]
    grid = Grid(signal.shape[1:], affine)
    return Study(signal, grid), Lesion.from_mask(np.moveaxis(lesion.mask, 2, 0)[..., ::-1], grid)


@pytest.mark.parametrize("fault", NOT_AS_READ)
def test_real_frames_that_are_not_as_read_are_refused_however_they_are_stored(fault, duke):
    change, message = NOT_AS_READ[fault]
    study, lesion = replace(duke[0], signal=change(duke[0].signal)), duke[1]
    reasons = set()
    for stored in ((study, lesion), stored_otherwise(study, lesion)):
        with pytest.raises(InputError, match=message) as refusal:
            check_dynamics(*stored)
        reasons.add(str(refusal.value).replace("Slice i", "Slice k"))
    assert len(reasons) == 1


@pytest.mark.parametrize("k", [29, 31])
def test_an_outline_from_a_seed_does_not_stop_at_a_blank_slice(k, duke):
    study = replace(duke[0], signal=changed(duke[0].signal, np.s_[1, :, :, k], 0))
    with pytest.raises(InputError, match="blank"):
        segment(study, seed_voxel=(57, 48, 29))


@pytest.mark.parametrize("frame", [0, 1, 4])
@pytest.mark.parametrize("voxels", [(0, 0, 0), (4, -3, 2), (-6, 6, -4)])
def test_a_patient_may_move(frame, voxels, duke):
    study, lesion = duke
    moved = ndimage.shift(study.signal[frame], voxels, order=0, mode="nearest")
    assert check_dynamics(replace(study, signal=changed(study.signal, frame, moved)), lesion) == ()


def test_a_small_change_of_scale_is_a_caution(duke):
    study, lesion = duke
    study = replace(study, signal=np.r_[study.signal[:1], 1.5 * study.signal[1:]])
    assert "one scale" in check_dynamics(study, lesion)[0]


def test_too_many_declared_baselines_are_refused():
    with pytest.raises(InputError, match="set pre_contrast to 1"):
        check_dynamics(replace(RAW, pre_contrast=2), region(BALL))


def test_padding_beside_the_lesion_is_no_blank_slice():
    edge = np.flatnonzero(BALL.any(axis=(0, 1)))[0]
    padded = replace(RAW, signal=changed(RAW.signal, np.s_[..., :edge], 0))
    assert check_dynamics(padded, region(BALL)) == ()


def test_a_mask_on_tissue_that_does_not_enhance_is_a_caution():
    (caution,) = check_dynamics(RAW, region(np.roll(BALL, 21, axis=0)))
    assert "rises by only 0%" in caution


def test_stray_voxels_are_a_caution():
    (caution,) = check_dynamics(RAW, region(changed(BALL, ([2, 61], 32, 18), True)))
    assert re.search("3 separate pieces.*span 48 mm.*spans 17 mm", caution)


def test_times_of_a_study_made_from_arrays_are_doubted():
    (caution,) = check_dynamics(replace(RAW, start_times=np.arange(4.0)), region(BALL))
    assert "minutes" in caution


def test_a_signal_with_time_last_is_refused():
    with pytest.raises(InputError, match="Put time first"):
        replace(RAW, signal=np.moveaxis(RAW.signal, 0, -1))
