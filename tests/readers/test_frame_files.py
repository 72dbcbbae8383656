"""Which files of a folder are the frames, and in what order."""

from dataclasses import replace

import nibabel
import numpy as np
import pytest

from sureness import InputError, inspect_study, read_study
from tests.readers.checks import assert_same
from tests.readers.writers import small_study, write_nifti

STUDY = small_study()
OTHER = small_study(rng=1).signal
LABELS = np.uint8(STUDY.signal[0] // 400)


def write(folder, names, frames=STUDY.signal, affine=STUDY.affine):
    for name, frame in zip(names.split(), frames, strict=False):
        (folder / name).parent.mkdir(exist_ok=True)
        nibabel.save(nibabel.Nifti1Image(frame, affine), folder / f"{name}.nii.gz")
    return folder


@pytest.mark.parametrize(
    "names",
    [
        "t8 t9 t10 t11",
        "DUKE_001_0000 DUKE_001_0001 DUKE_001_0002 DUKE_001_0003",
        "pre post post2 post3",
        "Pre Post Post_02 Post_03",
        "dce dce_1 dce_2 dce_3",
        "baseline t1 t2 t3",
        "sub-01_t1_pre sub-01_t1_post1 sub-01_t1_post2 sub-01_t1_post3",
        "preGd postGd1 postGd2 postGd3",
        "precon postcon1 postcon2 postcon3",
        "AXT1PRE AXT1POST1 AXT1POST2 AXT1POST3",
        "2_ax_dyn_pre 4_ax_dyn_1st_pass 7_ax_dyn_2nd_pass 12_ax_dyn_3rd_pass",
        "pre1 pre2 post1 post2",
        "pre post_90s post_180s post_1000s",
        "0min 1.5min 3min 10.5min",
        "1_native 2_early 3_late 4_delayed",
        "9_pre 10_early 11_late 12_delayed",
        "pre post_1 post-2 post3",
        "ses-01_run-01 ses-01_run-02 ses-01_run-03 ses-01_run-04",
        "pre/image post1/image post2/image post3/image",
    ],
)
def test_names_that_give_the_order(names, tmp_path):
    study = read_study(write(tmp_path, names))
    assert_same(study, STUDY, timed=False)
    (note,) = study.notes
    places = [note.index(f"{name}.nii.gz") for name in names.split()]
    assert places == sorted(places)


@pytest.mark.parametrize(
    "names",
    [
        "pre early mid delayed",
        "first second third fourth",
        "pre post_90s post_3min post_5min",
        "pre post_1m post_1m30s post_2m",
        "pre post1 post2 post",
        "native dyn1 dyn2 dyn3",
        "dce_0 dce_1 dce_2 late",
        "t1.9 t1.10 t1.11 t1.12",
        "P1_0 P1_1 P2_0 P2_1",
        "dce_0 dce_1 dce_1(1) dce_2",
        "a/t0 a/t1 b/t0 b/t1",
        "1_early 2_pre 3_late 4_delayed",
    ],
)
def test_other_names_are_refused_until_the_frames_are_listed(names, tmp_path):
    with pytest.raises(InputError, match="`frame_files`"):
        read_study(write(tmp_path, names))
    for listed in (names.split(), names, names.replace(" ", ".nii.gz; ")):
        assert_same(read_study(tmp_path, frame_files=listed), STUDY, timed=False)


@pytest.mark.parametrize("stranger", ["T2", "ax_t1", "dce_0_ph", "anatomy_4"])
def test_an_image_that_nothing_explains_is_neither_taken_nor_dropped(stranger, tmp_path):
    write(write(tmp_path, "dce_0 dce_1 dce_2 dce_3"), stranger, OTHER)
    inspection = inspect_study(tmp_path)
    assert f"{stranger}.nii.gz" in inspection.problem
    assert not any(finding.used for finding in inspection.findings)
    assert_same(read_study(tmp_path / "dce_?.nii.gz"), STUDY, timed=False)


@pytest.mark.parametrize(
    ("frames", "others", "voxels"),
    [
        ("t1 t2 t3 t4", "tumour_mask sub1", [LABELS, OTHER[0]]),
        ("Pre Post_1 Post_2 Post_3", "Sub_1 T2 T1", OTHER),
        ("t1 t2 t3 t4", "tumour reader2", [LABELS, LABELS]),
    ],
)
def test_masks_and_named_by_products_are_left_out_with_a_note(frames, others, voxels, tmp_path):
    study = read_study(write(write(tmp_path, frames), others, voxels))
    assert_same(study, STUDY, timed=False)
    assert all(name in study.notes[-1] for name in others.split())


@pytest.mark.parametrize("baseline", ["Vibrant_MASK", "pre_for_sub"])
@pytest.mark.parametrize("posts", ["dyn", "dyn1 dyn2 dyn3"])
def test_a_word_does_not_remove_the_baseline(posts, baseline, tmp_path):
    frames = STUDY.signal[1:] if " " in posts else [np.moveaxis(STUDY.signal[1:], 0, -1)]
    write(write(tmp_path, baseline), posts, frames)
    with pytest.raises(InputError, match="could be the pre-contrast frame"):
        read_study(tmp_path)
    assert_same(read_study(tmp_path, frame_files=f"{baseline} {posts}"), STUDY, timed=False)


def test_a_pre_contrast_file_beside_a_4d_one(tmp_path):
    write_nifti(replace(STUDY, signal=STUDY.signal[1:]), tmp_path / "dynamic.nii.gz")
    assert_same(read_study(write(tmp_path, "pre")), STUDY, timed=False)


@pytest.mark.parametrize("names", ["t0 t1 t3 t4", "pre post2 post3 post4", "p7_1 p7_2 p7_4 p7_5"])
def test_a_gap_in_the_count_is_noted(names, tmp_path):
    assert "a frame may be missing" in read_study(write(tmp_path, names)).notes[1]


@pytest.mark.parametrize(
    ("voxels", "shift", "message"),
    [
        (OTHER[0], 5, "not on the grid"),
        (OTHER[0] * 0, 0, r"Frame 4 \(.*t4.nii.gz\) is blank"),
        (np.uint8(OTHER[0] > 900), 0, "it is a mask"),
        (np.moveaxis(OTHER, 0, -1), 0, "whole time series"),
    ],
)
def test_a_numbered_file_that_is_no_frame_is_named(voxels, shift, message, tmp_path):
    affine = STUDY.affine + np.outer([shift, 0, 0, 0], [0, 0, 0, 1])
    with pytest.raises(InputError, match=message):
        read_study(write(write(tmp_path, "t0 t1 t2 t3"), "t4", [voxels], affine))


@pytest.mark.parametrize(
    ("listed", "message"), [("t0; t1; t7", "Entry 3 .* matches 0"), ("t0, t1, t1", "twice")]
)
def test_a_list_that_does_not_fit_is_refused(listed, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read_study(write(tmp_path, "t0 t1 t2 t3"), frame_files=listed)
