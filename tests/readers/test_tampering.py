"""However the frames' files are tampered with, the features are right or the study is refused."""

from dataclasses import replace

import nibabel
import numpy as np
import pytest

from sureness import InputError, Lesion, Study, extract_features, read_study, segment
from sureness.dynamics import check_dynamics
from tests.readers.writers import classic_slices, save

TIMES = np.array([0.0, 200, 320, 440, 560])
SCHEMES = [
    "dce_0 dce_1 dce_2 dce_3 dce_4",
    "pre post post2 post3 post4",
    "s8_preGd s9_postGd1 s10_postGd2 s11_postGd3 s12_postGd4",
    "ax_dyn_pre ax_dyn_1st_pass ax_dyn_2nd_pass ax_dyn_3rd_pass ax_dyn_4th_pass",
    "native first second third fourth",
    "pre post_90s post_3min post_5min post_7min",
]
WORDS = ["MASK", "PRE (for sub)", "scout", "late", "early", "T1", "copy", "roi", "final", "x"]


@pytest.fixture(scope="module")
def clean(shared):
    whole = read_study(shared("studies/duke-153-nifti"))
    lesion = segment(whole, seed_voxel=(57, 48, 29))
    box = whole.grid.widen(lesion.box, 8)
    study = Study(whole.signal[:, *box].astype(np.uint16), whole.grid.crop(box), TIMES)
    mask = lesion.mask_in(box)
    return study, mask, dict(extract_features(study, mask, n_jobs=1))


def tampered(rng):
    """The frames in the folder. One may be dropped, and one doubled."""
    frames = list(range(5))
    if rng.random() < 0.25:
        frames.pop(rng.integers(5))
    if rng.random() < 0.25:
        place = rng.integers(len(frames))
        frames.insert(place, frames[place])
    return frames


def write_files(study, folder, rng):
    frames = tampered(rng)
    scheme = [*rng.choice(SCHEMES).split(), "dce_5"]
    names = scheme[: len(frames)]
    if rng.random() < 0.3:  # the baseline's file goes elsewhere in the count
        frames.insert(rng.integers(1, len(frames)), frames.pop(0))
    if rng.random() < 0.4:
        names[rng.integers(len(names))] = rng.choice(WORDS)
    for place in rng.permutation(len(frames)):
        image = nibabel.Nifti1Image(study.signal[frames[place]], study.affine)
        nibabel.save(image, folder / f"{names[place]}.nii")


def write_series(study, folder, rng):
    frames = tampered(rng)
    for frame, number in zip(frames, rng.permutation(30) + 1, strict=False):
        one = replace(study, signal=study.signal[[frame]], start_times=TIMES[[frame]])
        described = rng.choice(WORDS) if rng.random() < 0.3 else "dynamic"
        save(classic_slices(one, series=int(number), SeriesDescription=str(described)), folder)


@pytest.mark.parametrize(("write", "n_trials"), [(write_files, 150), (write_series, 12)])
def test_the_clean_features_or_a_refusal(write, n_trials, clean, tmp_path):
    """A dropped frame shows against `times`, or else in the images."""
    study, mask, features = clean
    n_measured = 0
    for seed in range(n_trials):
        (folder := tmp_path / str(seed)).mkdir()
        write(study, folder, np.random.default_rng(seed))
        try:
            found = read_study(folder, TIMES)
            check_dynamics(found, Lesion.from_mask(mask, found.grid))
        except InputError:
            continue
        n_measured += 1
        measured = dict(extract_features(found, mask, n_jobs=1))
        assert measured == pytest.approx(features, rel=1e-4), f"seed {seed}"
    assert n_trials / 10 < n_measured < n_trials
