"""Finding the dynamic series among all else that an exam holds."""

import re
import shutil
from dataclasses import replace

import highdicom
import numpy as np
import pytest
from pydicom import dcmread
from pydicom.fileset import FileSet
from pydicom.uid import generate_uid

from sureness import InputError, inspect_study, read_study
from sureness.readers.discovery import find_study_paths
from tests.readers.checks import assert_same
from tests.readers.writers import (
    LAYOUTS,
    SAGITTAL,
    classic_slices,
    enhanced_files,
    save,
    small_study,
    write_dicom,
    write_nifti,
)

STUDY = small_study()
OTHER = small_study(rng=1)
SINGLE = small_study(times=[0], rng=2)
DEPTH = STUDY.grid.shape[2]
DERIVED = ["DERIVED", "SECONDARY", "OTHER"]


def centre(study):
    return study.grid.to_ras(np.array(study.grid.shape) / 2)


def left_out(folder, **choices):
    findings = inspect_study(folder, **choices).findings
    return {finding.name: finding.reason for finding in findings if not finding.used}


def test_names_folders_and_stray_files_have_no_effect(tmp_path):
    files = sorted(write_dicom(STUDY, tmp_path / "first").rglob("*.dcm"))
    exam = tmp_path / "exam [1]"
    for file, number in zip(files, np.random.default_rng(0).permutation(len(files)), strict=True):
        target = exam.joinpath(*"ab"[: number % 3], f"IM{number}")
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, target)
    for name in ("LICENSE", "notes.dcm", ".DS_Store", "a/._IM1"):
        (exam / name).write_text("not an image")
    (exam / "empty.dcm").touch()
    write_nifti(SINGLE, exam / "mask.nii.gz")
    assert_same(read_study(exam), STUDY)


def test_a_disc_with_a_dicomdir(tmp_path):
    disc = FileSet()
    for file in write_dicom(STUDY, tmp_path / "first").rglob("*.dcm"):
        disc.add(dcmread(file))
    disc.write(tmp_path / "disc")
    assert_same(read_study(tmp_path / "disc"), STUDY)
    assert_same(read_study(tmp_path / "disc" / "DICOMDIR"), STUDY)


@pytest.mark.parametrize("layout", ["series-a-frame", "one-series", "pre-and-dynamic"])
def test_a_whole_exam(layout, tmp_path):
    write_dicom(STUDY, tmp_path, layout, series=10)
    pair, slab = small_study(times=(0, 900)), small_study(shape=(8, 6, 1))
    others = {
        1: (SINGLE, {"ImageType": ["ORIGINAL", "PRIMARY", "LOCALIZER"]}, "a localiser"),
        2: (SINGLE, {"ScanOptions": ""}, "a single frame"),
        3: (SINGLE, {"FlipAngle": 20}, "a single frame"),
        4: (pair, {"ScanningSequence": "SE", "RepetitionTime": 600}, "spin echo"),
        5: (OTHER, {"ScanningSequence": "EP", "RepetitionTime": 6000}, "not T1-weighted"),
        20: (OTHER, {"ImageType": ["DERIVED", "PRIMARY", "M", "SUB"]}, "a subtraction"),
        21: (OTHER, {"SeriesDescription": "dynamic_SUB"}, "a subtraction"),
        22: (slab, {"ImageType": ["DERIVED", "PRIMARY", "MIP_TRA"]}, "a projection"),
        23: (SINGLE, {"ImageType": DERIVED, "SeriesDescription": "PE1"}, "a derived map"),
        24: (OTHER, {"ImageType": DERIVED}, "the original images are preferred"),
        25: (SINGLE, {"SamplesPerPixel": 3}, "a colour image"),
    }
    for number, (images, tags, _) in others.items():
        write_dicom(images, tmp_path, "one-series", series=number, start_s=35_000, **tags)
    assert_same(read_study(tmp_path), STUDY)
    reasons = left_out(tmp_path)
    for number, (*_, reason) in others.items():
        assert reason in reasons[f"series {number}"]


def test_a_description_tells_an_unsuppressed_scan_where_nothing_else_does(tmp_path):
    write_dicom(STUDY, tmp_path, series=5, ScanOptions="")
    write_dicom(SINGLE, tmp_path, start_s=35_000, ScanOptions="", SeriesDescription="T1 NON FS")
    study = read_study(tmp_path)
    assert_same(study, STUDY)
    assert "Left out: series 2" in study.notes[-1]


def test_derived_frames_are_told_from_their_derived_maps(tmp_path):
    """I-SPY2 is often downloaded as its cropped copies alone."""
    described = {51000: "SER", 51002: "PE2", 51006: "PE6", 51800: "original DCE"}
    for number, name in described.items():
        tags = {"ImageType": DERIVED, "SeriesDescription": f"VOLSER: cropped: {name}"}
        write_dicom(
            STUDY if "DCE" in name else SINGLE, tmp_path, "one-series", series=number, **tags
        )
    assert_same(read_study(tmp_path), STUDY)


def test_flip_angles_of_a_t1_map_are_not_frames(tmp_path):
    slices = classic_slices(OTHER, "one-series", start_s=35_000)
    for place, item in enumerate(slices):
        item.FlipAngle = 20 - 2 * (place // DEPTH)
    write_dicom(STUDY, save(slices, tmp_path), "one-series", series=7)
    assert_same(read_study(tmp_path), STUDY)


def test_diffusion_never_stands_in_for_the_dynamic_series(tmp_path):
    write_dicom(SINGLE, tmp_path)
    write_dicom(OTHER, tmp_path, "one-series", series=9, ScanningSequence="EP")
    with pytest.raises(InputError, match=r"holds no time series.*not T1-weighted"):
        read_study(tmp_path)


def test_settings_and_positions_that_wobble_stay_one_study(tmp_path):
    slices = classic_slices(STUDY, "one-series")
    for place, item in enumerate(slices):
        item.EchoTime, item.RepetitionTime = 1.34 + 0.02 * (place // 10), 4.5 + place // 10 / 10
        item.ImageOrientationPatient = [1, f"{place}e-7", 0, 0, 1, 0]
        item.ImagePositionPatient[2] = round(item.ImagePositionPatient[2] + place % 2 / 1000, 3)
        item.SeriesInstanceUID = generate_uid()
    assert_same(read_study(save(slices, tmp_path)), STUDY)


KINDS = {
    "phase": ({}, {"ImageType": ["ORIGINAL", "PRIMARY", "P"]}),
    "fat": (
        {"ImageType": ["DERIVED", "PRIMARY", "DIXON", "WATER"]},
        {"ImageType": ["DERIVED", "PRIMARY", "DIXON", "FAT"]},
    ),
    "in-phase": (
        {"ImageType": ["DERIVED", "PRIMARY", "W", "W", "DERIVED"]},
        {"ImageType": ["DERIVED", "PRIMARY", "IP", "IP", "DERIVED"]},
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("kind", KINDS)
def test_kinds_in_one_series_are_not_frames(kind, layout, tmp_path):
    wanted, unwanted = KINDS[kind]
    slices = classic_slices(OTHER, layout, **unwanted) + classic_slices(STUDY, layout, **wanted)
    save(enhanced_files(slices) if "enhanced" in layout else slices, tmp_path)
    assert_same(read_study(tmp_path), STUDY)
    assert_same(read_study(tmp_path, kind=kind), OTHER)


def test_ge_marks_phase_images_privately(tmp_path):
    slices = []
    for component, images in enumerate([STUDY, OTHER]):
        for item in classic_slices(images, "one-series", Manufacturer="GE MEDICAL SYSTEMS"):
            item.private_block(0x43, "GEMS_PARM_01", create=True).add_new(0x2F, "SS", component)
            slices.append(item)
    assert_same(read_study(save(slices, tmp_path)), STUDY)


def test_two_echoes_need_a_choice(tmp_path):
    slices = classic_slices(STUDY, "one-series") + classic_slices(OTHER, "one-series", EchoTime=3)
    with pytest.raises(InputError, match="Choose one with `kind`"):
        read_study(save(slices, tmp_path))
    assert_same(read_study(tmp_path, kind="Echo 2"), OTHER)


def test_unmarked_kinds_are_refused(tmp_path):
    slices = classic_slices(STUDY, "one-series") + classic_slices(OTHER, "one-series")
    for number, item in enumerate(slices):
        item.InstanceNumber = number
    with pytest.raises(InputError, match="several images at each position and time"):
        read_study(save(slices, tmp_path))


@pytest.mark.parametrize("start_s", [36_000, 37_000])
def test_two_dynamic_runs_on_one_grid_need_a_choice(start_s, tmp_path):
    write_dicom(STUDY, tmp_path, "one-series")
    write_dicom(OTHER, tmp_path, "one-series", series=8, start_s=start_s)
    with pytest.raises(InputError, match=r"2 time series: series 2 .*series 8 .*`series`"):
        read_study(tmp_path, near_ras=centre(STUDY))
    assert_same(read_study(tmp_path, series=8), OTHER)


def test_a_scan_after_the_dynamic_run_joins_it_only_if_named(tmp_path):
    write_dicom(STUDY, tmp_path, "pre-and-dynamic")
    write_dicom(SINGLE, tmp_path, series=9, start_s=37_000)
    study = read_study(tmp_path)
    assert_same(study, STUDY)
    assert "Left out: series 9" in study.notes[-1]
    assert read_study(tmp_path, series=[2, 3, 9]).start_times[-1] == 1000


def test_two_exams_are_never_mixed(tmp_path):
    write_dicom(STUDY, tmp_path / "first")
    write_dicom(OTHER, tmp_path / "second", StudyInstanceUID="2.25.9", start_s=50_000)
    for series in (None, [2, 3, 4, 5]):
        with pytest.raises(InputError, match="Give the folder of one exam"):
            read_study(tmp_path, series=series, near_ras=centre(STUDY))


def test_one_exam_filed_as_two_is_joined_by_naming_its_series(tmp_path):
    slices = classic_slices(STUDY)
    for item in slices[:DEPTH]:
        item.StudyInstanceUID = "2.25.9"
    with pytest.raises(InputError, match="series 2, acquired like series 3 4 5"):
        read_study(save(slices, tmp_path))
    assert_same(read_study(tmp_path, series=[2, 3, 4, 5]), STUDY)


@pytest.mark.parametrize(
    ("layout", "series", "exam"),
    [("one-series", 2, "2.25.1"), ("series-a-frame", 12, "2.25.1"), ("one-series", 2, "2.25.9")],
    ids=["slabs in one series", "slabs in their own series", "exams"],
)
def test_the_seed_chooses_between_places(layout, series, exam, tmp_path):
    right = small_study(axes=SAGITTAL, origin=(60, 0, 0))
    left = small_study(axes=SAGITTAL, origin=(-70, 3, 0), rng=1)
    save(classic_slices(right, layout), tmp_path)
    slices = classic_slices(left, layout, series=series, start_s=36_030, StudyInstanceUID=exam)
    save(slices, tmp_path, prefix="left")
    for side in (right, left):
        assert_same(read_study(tmp_path, near_ras=centre(side)), side)
    with pytest.raises(InputError, match="holds 2 time series"):
        read_study(tmp_path)


def test_a_pre_contrast_frame_planned_anew_is_not_dropped_in_silence(tmp_path):
    write_dicom(small_study(times=[0], origin=(30, 21, -10)), tmp_path, series=1, start_s=35_000)
    with pytest.raises(InputError, match=r"series 1, acquired like .* other positions"):
        read_study(write_dicom(STUDY, tmp_path))
    with pytest.raises(InputError, match="series 1 on another grid"):
        read_study(tmp_path, series=[1, 2, 3])


def test_a_frame_saved_again_under_another_number_is_refused(tmp_path):
    write_dicom(STUDY, tmp_path)
    write_dicom(replace(STUDY, start_times=[0]), tmp_path, series=9)
    with pytest.raises(InputError, match="same image in series 2 and 9"):
        read_study(tmp_path)


@pytest.mark.parametrize("layout", ["series-a-frame", "pre-and-dynamic"])
@pytest.mark.parametrize("clock", ["AcquisitionTime", None])
@pytest.mark.parametrize("posts", ["POST", "POST (for sub)"])
def test_a_word_of_the_description_removes_no_frame(posts, clock, layout, tmp_path):
    slices = classic_slices(STUDY, layout, clock=clock, SeriesDescription=posts)
    for item in slices[:DEPTH]:
        item.SeriesDescription = "AX T1 PRE (for sub)"
    assert_same(read_study(save(slices, tmp_path)), STUDY, timed=bool(clock))


def test_subtractions_that_only_a_description_marks_are_left_out_with_a_note(tmp_path):
    subtractions = classic_slices(OTHER, series=20, SeriesDescription="dynamic_SUB")[-DEPTH:]
    study = read_study(write_dicom(STUDY, save(subtractions, tmp_path)))
    assert_same(study, STUDY)
    assert study.notes[-1] == "Left out: series 23, on this grid but described as a subtraction."


@pytest.mark.parametrize("clock", ["AcquisitionTime", "ContentTime"])
@pytest.mark.parametrize("delay_s", [0, 4])
@pytest.mark.parametrize("number", [lambda f, c: 5 + 2 * f + c, lambda f, c: 500 + f + 39_505 * c])
def test_two_reconstructions_are_refused_with_advice_that_works(number, delay_s, clock, tmp_path):
    for copy, images in enumerate([STUDY, OTHER]):
        slices = classic_slices(
            images, clock="ContentTime", series=0, start_s=36_000 + copy * delay_s
        )
        for item, stamped in zip(slices, classic_slices(images, clock=clock), strict=True):
            item.SeriesNumber = number(item.SeriesNumber, copy)
            item.AcquisitionTime = stamped.AcquisitionTime
        save(slices, tmp_path)
    with pytest.raises(InputError, match="reconstructions of one frame") as refusal:
        read_study(tmp_path)
    advised = re.search(r"`series`: (.*), or (.*)\.", str(refusal.value)).groups()
    for series, images in zip(advised, [STUDY, OTHER], strict=True):
        assert_same(read_study(tmp_path, series=series.split()), images)


@pytest.mark.parametrize("layout", ["series-a-frame", "one-series", "pre-and-dynamic"])
def test_a_study_uid_for_each_volume(layout, tmp_path):
    slices = classic_slices(STUDY, layout)
    for place, item in enumerate(slices):
        item.StudyInstanceUID = f"2.25.9.{place // DEPTH}"
    assert_same(read_study(save(slices, tmp_path)), STUDY)
    (found,) = find_study_paths(tmp_path)
    assert_same(read_study(found), STUDY)


def test_legacy_converted_enhanced(tmp_path):
    dates = dict.fromkeys(("ContentDate", "AcquisitionDate", "SeriesDate"), "20000101")
    slices = classic_slices(STUDY, "one-series", WindowCenter=1, WindowWidth=2, **dates)
    save(slices, tmp_path / "classic")
    converted = highdicom.legacy.LegacyConvertedEnhancedMRImage(slices, "2.25.7", 7, "2.25.8", 1)
    converted.save_as(tmp_path / "converted.dcm")
    assert_same(read_study(tmp_path / "converted.dcm"), STUDY)


def test_inspection_explains_a_refusal_and_cannot_steer_the_terminal(tmp_path):
    write_dicom(SINGLE, tmp_path, SeriesDescription="\x1b[2Jpre")
    inspection = inspect_study(tmp_path)
    assert inspection.study is None
    assert "parent folder" in inspection.problem
    assert 'series 2 "[2Jpre"' in str(inspection)
