from dataclasses import replace

import numpy as np
import pytest

from sureness.dynamics import check_dynamics
from sureness.errors import InputError, LesionError
from sureness.segmentation.seeded import segment
from tests.segmentation.balls import CENTRE, R, Y, region, study_of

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
    assert np.array_equal(segment(study, seed_voxel=CENTRE).mask, BALL)


def test_negative_padding_is_not_a_subtraction():
    signal = RAW.signal.copy()
    signal[:, :12] = -1024
    assert np.array_equal(segment(replace(RAW, signal=signal), seed_voxel=CENTRE).mask, BALL)


def test_a_slow_first_frame_is_not_a_second_baseline():
    study = study_of(BALL, curve=np.array([0, 0.2, 0.7, 1.2]))
    assert np.array_equal(segment(study, seed_voxel=CENTRE).mask, BALL)
