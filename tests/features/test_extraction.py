import pickle
import re
from itertools import permutations, product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from sureness import limits
from sureness.catalogue import BY_CODE, BY_COLUMN
from sureness.errors import InputError
from sureness.features.extraction import extract_features
from sureness.image import Grid, Lesion, Study
from sureness.readers.study import read_study
from sureness.settings.features import FeatureSettings
from tests.features.lesions import by_code, enhancing_signal, make_study, measure, rough_mask

MASK = rough_mask((20, 21, 14))
SIGNAL = enhancing_signal(MASK)
SPACING = np.array([0.703125, 0.703125, 2.0])
TEXTURE = " ".join(f"T{n}" for n in range(1, 15))
KINETIC = " ".join(f"K{n}" for n in range(1, 11))
MARGIN, VARIANCE = "M1 M2 M3", "E1 E2 E3 E4"


def assert_same(actual, expected, rtol):
    assert np.isfinite(list(expected.values())).all()
    assert dict(actual) == pytest.approx(dict(expected), rel=rtol, abs=0)


@pytest.fixture(scope="module")
def duke(shared):
    """A real study, with the tissue that enhances strongly inside the radiologist's box."""
    times = [0, 1371.1, 1492.5, 1615.2, 1736.7]
    study = read_study(shared("studies/duke-153-nifti"), times=times)
    box = np.s_[40:75, 32:68, 20:38]
    frames = study.read(box)
    return study, Lesion.from_mask(frames[1] - frames[0] > 130, study.grid, box)


def test_the_result_is_a_mapping_in_the_catalogues_order():
    result = extract_features(make_study(SIGNAL), MASK)
    assert list(result) == list(BY_COLUMN)
    assert all(type(value) is float for value in result.values())
    assert pickle.loads(pickle.dumps(result)) == result
    assert pd.DataFrame([result]).shape == (1, 38)
    assert "S1_volume" in repr(result)


@pytest.mark.parametrize("source", ["workstation", "ours"])
def test_the_workstations_identities_hold(source, shared, duke):
    if source == "workstation":
        f = pd.read_csv(shared("chicago/features.csv"))
    else:
        rows = [by_code(extract_features(*duke)), measure(SIGNAL, MASK), measure(SIGNAL[:3], MASK)]
        f = pd.DataFrame(rows)
    for left, right in [
        (f.S2, (6 * f.S1 / np.pi) ** (1 / 3)),
        (f.G2, 1 - np.pi * f.S2**2 / f.S3),
        (f.G3, f.S3 / f.S1),
        (f.T2, 1 - f.T1 / (2 * f.T14)),
        (f.T9, np.sqrt(1 - np.exp(2 * f.T8 * f.T6 / (2 + f.T8)))),
        (f.T13, 4 * f.T14 - f.T1),
        (f.K3, f.K1 / f.K2),
        (f.K7, 1 / (1 + f.K5)),
        (f.E3, f.E1 / f.E2),
        (f.K2 == 60, np.isclose(f.K1, f.K6)),
        (f.K4 == 0, np.isclose(f.K1, f.K6 * (1 + f.K5))),
    ]:
        assert_allclose(left, right, rtol=2e-6)
    assert (f.T10 >= f.T2).all()


# The last two put many cubes exactly half inside the lesion.
@pytest.mark.parametrize("spacing", [SPACING, (0.6, 0.9, 1.5), (1, 1, 1.5), (0.8, 1.0, 1.2)])
def test_flips_and_permutations_change_nothing(spacing):
    expected = measure(SIGNAL, MASK, spacing)
    flips = list(product([1, -1], repeat=3))[1:]
    for order, signs in zip([(0, 1, 2), *permutations(range(3))], flips, strict=True):
        flip = (..., *(slice(None, None, sign) for sign in signs))
        signal = SIGNAL[flip].transpose(0, *np.add(order, 1))
        turned = measure(signal, MASK[flip].transpose(order), np.take(spacing, order))
        assert_same(turned, expected, 1e-10)


@pytest.mark.parametrize(
    "spacing", [SPACING, (0.6, 0.9, 1.5), (0.8594, 0.8594, 3), (0.7, 0.7, 1.4)]
)
def test_the_last_digits_of_the_spacing_change_nothing(spacing):
    expected = measure(SIGNAL, MASK, spacing)
    for rounded in (np.float32(spacing), np.add(spacing, [1e-7, -1e-7, 1e-7])):
        assert_same(measure(SIGNAL, MASK, rounded), expected, 1e-6)


def test_cropping_changes_nothing():
    cropped = measure(SIGNAL[:, 1:, :-1, 1:-1], MASK[1:, :-1, 1:-1], SPACING)
    assert cropped == measure(SIGNAL, MASK, SPACING)


@pytest.mark.parametrize("curve", ["pooled", "single-class"])
def test_an_unconverged_clustering_ignores_storage_order_and_threads(duke, curve):
    study, _ = duke
    signal = study.read(np.s_[36:79, 28:72, 16:42])
    mask = np.pad(np.ones((37, 38, 20), bool), 3)
    spacing, settings = study.grid.spacing_mm, FeatureSettings(curve=curve)
    stored = make_study(signal, spacing)
    alone = extract_features(stored, mask, settings=settings, n_jobs=1)
    assert ("stopped at its cap" in " ".join(alone.notes)) == (curve == "single-class")
    assert alone.motion_mm > 1
    affine = stored.affine[:, [2, 1, 0, 3]] * [1, 1, -1, 1]
    turned = Study(
        signal[:, ::-1].swapaxes(1, 3), Grid(mask.shape[::-1], affine), stored.start_times
    )
    shared = extract_features(turned, mask.T, settings=settings, n_jobs=3)
    assert_same(shared, alone, 1e-10)
    assert shared.enhancement.tolist() == alone.enhancement.tolist()


def test_dicom_and_nifti_copies_agree(duke, unpacked):
    nifti, lesion = duke
    dicom = read_study(unpacked("studies/duke-153.tar.xz"))
    voxels = dicom.grid.to_voxel(nifti.grid.to_ras(np.argwhere(lesion.mask)))
    mask = np.zeros(dicom.grid.shape, bool)
    mask[tuple(np.rint(voxels).astype(int).T)] = True
    timed = Study(nifti.signal, nifti.grid, dicom.start_times)
    assert_same(extract_features(dicom, mask), extract_features(timed, lesion), 1e-6)


def only(*index):
    mask = np.zeros_like(MASK)
    mask[index] = True
    return mask


def with_value(value, *index):
    signal = SIGNAL.copy()
    signal[index] = value
    return signal


EVERY_THIRD = slice(3, -3, 3)
DEGENERATE = {
    "empty": (SIGNAL, only(slice(0)), " ".join(BY_CODE), "the mask is empty"),
    "one voxel": (SIGNAL, only(9, 9, 7), f"S4 {TEXTURE} {VARIANCE}", "one voxel"),
    "line": (SIGNAL, only(slice(4, 16), 9, 7), "", "Texture is unreliable"),
    "one slice": (SIGNAL, MASK & only(..., 7), "", "Texture is unreliable"),
    "specks": (SIGNAL, only(*[EVERY_THIRD] * 3), TEXTURE, "no two voxels"),
    "flat": (
        100 + np.multiply.outer([0, 70, 90, 80, 70], MASK),
        MASK,
        "T2 T8 T10 E2 E3 E4",
        "one grey level",
    ),
    "constant image": (
        0 * SIGNAL + 50,
        MASK,
        "M3 T2 T8 T10 K2 K3 K4 K5 K7 K10 E2 E3 E4",
        "does not enhance",
    ),
    "blank image": (0 * SIGNAL, MASK, f"{MARGIN} T2 T8 T10 {KINETIC} {VARIANCE}", "not positive"),
    "cut by the edge": (SIGNAL[..., 7:], MASK[..., 7:], MARGIN, "only the part inside"),
    "fills the image": (SIGNAL, only(...), MARGIN, "the image ends"),
    "one-slice image": (SIGNAL[..., 7:8], MASK[..., 7:8], MARGIN, "the image ends"),
    "NaN inside": (
        with_value(np.nan, 1, 9, 9, 7),
        MASK,
        f"{TEXTURE} {KINETIC} {VARIANCE}",
        "NaN or infinite",
    ),
    "infinity around": (with_value(np.inf, ..., ~MASK), MASK, f"{MARGIN} {TEXTURE}", "infinite"),
    "NaN far away": (with_value(np.nan, ..., 2, 2, 2), MASK, "", ""),
    "one post-contrast frame": (SIGNAL[:2], MASK, "K4 K5 K7 K9 K10 E4", "only one"),
    "no post-contrast frame": (
        SIGNAL[:1],
        MASK,
        f"{MARGIN} {TEXTURE} {KINETIC} {VARIANCE}",
        "no post-contrast frame",
    ),
}


def assert_undefined(result, codes):
    values = by_code(result)
    assert [code for code, value in values.items() if not np.isfinite(value)] == codes.split()
    assert not np.isinf(list(values.values())).any()
    explained = " ".join(note.split(":")[0] for note in result.notes if note.startswith("No "))
    assert set(re.findall(r"[A-Z]\d+", explained)) == set(codes.split())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("case", DEGENERATE)
def test_an_undefined_feature_is_nan_with_its_reason(case):
    signal, mask, codes, reason = DEGENERATE[case]
    result = extract_features(make_study(signal, SPACING), mask)
    assert_undefined(result, codes)
    assert reason in " ".join(result.notes)
    assert len(result.enhancement) == len(result.variance) == len(signal)


def test_times_are_never_invented():
    result = extract_features(make_study(SIGNAL, times=None), MASK)
    assert_undefined(result, "K2 K3 K4 K9 K10 E2 E3 E4")
    assert (result.time_rule, result.times_s) == ("unknown", None)


@pytest.mark.parametrize(
    ("lesion", "message"),
    [
        (MASK[1:], "has shape"),
        (2 * MASK, "other than 0 and 1"),
        (Lesion.from_mask(MASK, Grid(MASK.shape, np.diag([-1.0, 1, 1, 1]))), "another grid"),
    ],
)
def test_a_mask_that_does_not_fit_is_refused(lesion, message):
    with pytest.raises(InputError, match=message):
        extract_features(make_study(SIGNAL), lesion)


def test_limits_apply_before_any_signal_is_read():
    class Unreadable:
        shape = (5, 400, 400, 400)

    study = Study(Unreadable(), Grid((400,) * 3, np.eye(4)))
    corners = np.zeros((400,) * 3, bool)
    corners[0, 0, 0] = corners[-1, -1, -1] = True
    for mask, limit in [(corners, limits.LESION_BOX), (~corners, limits.LESION_VOXELS)]:
        with pytest.raises(InputError, match=limit.what):
            extract_features(study, mask)
    with pytest.raises(InputError, match="resampled to cubes"):
        extract_features(make_study(SIGNAL, (0.001, 1, 1)), MASK)


@pytest.mark.parametrize(
    "fields",
    [{"grey_levels": 1}, {"grey_levels": 10**6}, {"grey_levels": 8.0}, {"quantisation": "x"}],
)
def test_impossible_settings_are_refused(fields):
    with pytest.raises(InputError, match="Give"):
        FeatureSettings(**fields)
