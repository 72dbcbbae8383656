from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk
from numpy.testing import assert_allclose
from scipy import ndimage

from sureness import FeatureSettings, extract_features, read_study, segment
from sureness.motion import BINS, _mutual_information, _sample, undo_motion
from sureness.phantoms.lesions import make_phantom
from tests.segmentation.balls import R, region, study_of

STUDY, TRUTH, _ = make_phantom()
SPACING = STUDY.grid.spacing_mm


def changed(frame, change):
    signal = STUDY.signal.astype(np.float32)
    signal[frame] = change(signal[frame])
    return replace(STUDY, signal=signal)


def shifted(frame, shift_mm):
    return changed(frame, lambda image: ndimage.shift(image, shift_mm / SPACING, mode="nearest"))


def test_sampling_is_trilinear_and_holds_the_edge():
    rng = np.random.default_rng(0)
    image, points = rng.random((5, 6, 1), np.float32), rng.uniform(-2, 7, (3, 200)).astype("f")
    expected = ndimage.map_coordinates(image, points, order=1, mode="nearest")
    assert_allclose(_sample(image, points), expected, atol=1e-6)


def test_mutual_information_agrees_with_its_definition():
    rng = np.random.default_rng(0)
    image = rng.uniform(0, BINS - 1.001, (6, 6, 6)).astype("f")
    points, steps = rng.uniform(0, 5, (3, 500)).astype("f"), np.float32([[0, 0, 0], [0.3, -1, 2]])
    still, expected = _sample(image, points), []
    for step in steps:
        moved = ndimage.map_coordinates(image, points + step[:, None], order=1, mode="nearest")
        a, b = (np.maximum(1 - abs(v[:, None] - np.arange(BINS)), 0) for v in (still, moved))
        joint = a.T @ b / len(still)
        apart = np.outer(joint.sum(axis=1), joint.sum(axis=0))
        expected.append(joint[joint > 0] @ np.log(joint[joint > 0] / apart[joint > 0]))
    assert_allclose(_mutual_information(still, image, points, steps), expected, rtol=1e-4)


def test_a_still_study_is_left_untouched():
    motion = undo_motion(STUDY, TRUTH)
    assert motion.study is STUDY
    assert motion.furthest_mm < 0.1
    assert motion.flags == ()


def test_a_baseline_without_landmarks_is_neither_moved_nor_flagged():
    study = study_of(R <= 8)
    motion = undo_motion(study, region(R <= 8))
    assert (motion.study, motion.flags) == (study, ())


@pytest.mark.parametrize("frame", [0, 3])
@pytest.mark.parametrize("shift_mm", [(0.6, 0, 0), (-2.2, 3.1, 0), (1, -1.5, 3.6), (-5, 5, 0)])
def test_a_known_shift_is_found_and_undone(frame, shift_mm):
    motion = undo_motion(shifted(frame, shift_mm), TRUTH)
    assert motion.furthest_mm == pytest.approx(np.linalg.norm(shift_mm), abs=0.15)
    assert motion.flags == ()
    mended, original = motion.study.read(TRUTH.box), STUDY.read(TRUTH.box)
    assert np.array_equal(np.delete(mended, frame, 0), np.delete(original, frame, 0))
    assert np.corrcoef(mended[frame].ravel(), original[frame].ravel())[0, 1] > 0.98


def test_real_motion_agrees_with_simpleitk(shared):
    study = read_study(shared("studies/duke-153-nifti"))
    lesion = segment(study, seed_voxel=(57, 48, 29))
    box = study.grid.widen(lesion.box, 10 / study.grid.spacing_mm)
    moving, still = (sitk.GetImageFromArray(frame.T) for frame in study.read(box)[:2])
    for image in (moving, still):
        image.SetSpacing(study.grid.spacing_mm.tolist())
    method = sitk.ImageRegistrationMethod()
    method.SetMetricAsMattesMutualInformation(32)
    method.SetInterpolator(sitk.sitkLinear)
    method.SetOptimizerAsRegularStepGradientDescent(1, 0.01, 100)
    method.SetInitialTransform(sitk.TranslationTransform(3))
    expected_mm = method.Execute(still, moving).GetParameters()
    steps = undo_motion(study, lesion).study.signal.steps
    assert_allclose(steps[0] * study.grid.spacing_mm, expected_mm, atol=0.25)


@pytest.mark.parametrize(
    ("change", "flag"),
    [
        (lambda image: np.roll(image, 18, 0), "could not be corrected in frame 2"),
        (lambda image: ndimage.rotate(image, 12, reshape=False, mode="nearest"), "only partly"),
    ],
)
def test_what_a_shift_cannot_mend_is_flagged(change, flag):
    assert flag in " ".join(undo_motion(changed(2, change), TRUTH).flags)


def test_the_correction_can_be_turned_off_and_the_motion_is_still_told():
    study = shifted(0, np.array([3.0, 0, 0]))
    on = extract_features(study, TRUTH)
    off = extract_features(study, TRUTH, settings=FeatureSettings(correct_motion=False))
    assert on.motion_mm == off.motion_mm
    assert "Motion of up to 3.0 mm was corrected." in on.notes
    assert "Motion of up to 3.0 mm was not corrected." in off.notes
    sharpness = extract_features(STUDY, TRUTH)["M1_margin_sharpness"]
    assert on["M1_margin_sharpness"] == pytest.approx(sharpness, rel=0.01)
    assert off["M1_margin_sharpness"] != pytest.approx(sharpness, rel=0.01)
