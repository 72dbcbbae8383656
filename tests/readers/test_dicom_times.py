"""Which clock orders and times the frames."""

import pytest

from sureness import InputError, read_study
from sureness.readers.dicom.tags import seconds_of_day
from tests.readers.checks import assert_same
from tests.readers.writers import classic_slices, save, small_study, write_dicom

STUDY = small_study()
DEPTH = STUDY.grid.shape[2]
CLASSIC = ("series-a-frame", "one-series", "pre-and-dynamic")


def frames_of(slices):
    return [(place // DEPTH, item) for place, item in enumerate(slices)]


@pytest.mark.parametrize("layout", CLASSIC)
@pytest.mark.parametrize("start_s", [36_000, 86_300], ids=["by day", "across midnight"])
@pytest.mark.parametrize(
    "clock", ["AcquisitionTime", "AcquisitionDateTime", "TriggerTime", "ContentTime"]
)
def test_the_one_clock_that_advances_is_used_and_named(clock, start_s, layout, tmp_path):
    slices = classic_slices(STUDY, layout, clock=clock, start_s=start_s)
    for item in slices:
        item.InstanceNumber = 100 - item.InstanceNumber
    study = read_study(save(slices[::-1], tmp_path))
    assert_same(study, STUDY)
    assert f"timed by {clock}." in study.notes[0]


def test_enhanced_frames_across_midnight(tmp_path):
    study = read_study(write_dicom(STUDY, tmp_path, "enhanced", start_s=86_300))
    assert_same(study, STUDY)
    assert "FrameAcquisitionDateTime" in study.notes[0]


def test_the_clock_outranks_series_numbers(tmp_path):
    slices = classic_slices(STUDY)
    for item in slices:
        item.SeriesNumber = 20 - item.SeriesNumber
    assert_same(read_study(save(slices, tmp_path)), STUDY)


@pytest.mark.parametrize("clock", ["AcquisitionTime", "TriggerTime", "ContentTime"])
def test_a_clock_that_differs_by_slice(clock, tmp_path):
    slices = []
    for k, delay in enumerate([12, 0, 24, 6, 18]):
        late = small_study(times=STUDY.start_times + delay)
        slices += classic_slices(late, "one-series", clock=clock)[k::DEPTH]
    assert_same(read_study(save(slices, tmp_path)), STUDY)


def test_ge_phases_share_a_start_and_the_first_has_no_trigger(tmp_path):
    slices = classic_slices(STUDY, clock="TriggerTime")
    for item in slices[:DEPTH]:
        del item.TriggerTime
    assert_same(read_study(save(slices, tmp_path)), STUDY)


@pytest.mark.parametrize("start", ["AcquisitionTime", "SeriesTime"])
def test_trigger_times_count_from_their_own_run(start, tmp_path):
    slices = classic_slices(STUDY, "pre-and-dynamic", clock="TriggerTime")
    for item in slices[DEPTH:]:
        setattr(item, start, "100130")
        item.TriggerTime -= 90_000
    assert_same(read_study(save(slices, tmp_path)), STUDY)


def test_frames_that_count_from_0_again_are_not_the_baselines_twin(tmp_path):
    slices = classic_slices(STUDY, clock=None)
    for frame, item in frames_of(slices)[DEPTH:]:
        item.TriggerTime = 1000 * (STUDY.start_times[frame] - 90)
    assert_same(read_study(save(slices, tmp_path)), STUDY, timed=False)


@pytest.mark.parametrize("layout", ["one-series", "pre-and-dynamic"])
def test_philips_own_timer(layout, tmp_path):
    slices = classic_slices(STUDY, layout, clock=None)
    for frame, item in frames_of(slices):
        own_run = layout != "one-series" and frame > 0
        item.AcquisitionTime = "100130" if own_run else "100000"
        block = item.private_block(0x2005, "Philips MR Imaging DD 001", create=True)
        block.add_new(0xA0, "FL", STUDY.start_times[frame] - 90 * own_run)
    assert_same(read_study(save(slices, tmp_path)), STUDY)


def test_a_clock_in_whole_minutes_yields_to_a_finer_one(tmp_path):
    study = small_study(times=(0, 30, 60, 90))
    slices = classic_slices(study, clock="ContentTime")
    for item in slices:
        item.AcquisitionTime = item.ContentTime[:4]
    assert_same(read_study(save(slices, tmp_path)), study)


def test_two_clocks_that_both_advance_are_not_added(tmp_path):
    slices = classic_slices(STUDY)
    for frame, item in frames_of(slices):
        item.TriggerTime = 1000 * STUDY.start_times[frame]
        if frame == 1:
            item.AcquisitionTime = slices[0].AcquisitionTime
    assert_same(read_study(save(slices, tmp_path)), STUDY)


def test_stamps_of_writing_the_files_are_no_times(tmp_path):
    written = small_study(times=(0, 1, 2, 3))
    assert_same(read_study(write_dicom(written, tmp_path, clock="ContentTime")), STUDY, timed=False)


@pytest.mark.parametrize(
    ("layout", "keyword", "basis"),
    [
        ("one-series", "TemporalPositionIdentifier", "temporal position"),
        ("one-series", "AcquisitionNumber", "acquisition numbers"),
        ("series-a-frame", "EchoTrainLength", "series number"),
        ("pre-and-dynamic", "AcquisitionNumber", "acquisition numbers"),
    ],
)
def test_without_a_clock_numbers_give_the_order_and_no_times(layout, keyword, basis, tmp_path):
    slices = classic_slices(STUDY, layout, clock=None, InstanceNumber=1)
    for frame, item in frames_of(slices):
        setattr(item, keyword, frame + 1)
    study = read_study(save(slices[::-1], tmp_path))
    assert_same(study, STUDY, timed=False)
    assert basis in study.notes[0]


def test_frames_that_nothing_orders_are_refused(tmp_path):
    slices = classic_slices(STUDY, "one-series", clock=None)
    for item in slices:
        item.InstanceNumber = item.InstanceNumber * 7 % 23
    with pytest.raises(InputError, match="no clock, temporal position or series number"):
        read_study(save(slices, tmp_path))


def test_a_skipped_temporal_position_is_noted(tmp_path):
    slices = classic_slices(STUDY, "one-series")
    for frame, item in frames_of(slices):
        item.TemporalPositionIdentifier = [1, 2, 4, 5][frame]
    assert "1 2 4 5, so a frame may be missing" in read_study(save(slices, tmp_path)).notes[1]


@pytest.mark.parametrize(
    ("raw", "seconds"),
    [
        (b"081144.5 ", 29_504.5),
        (b"81144.5", 29_504.5),
        (b"08:11:44", 29_504),
        (b"0811", 29_460),
        (b"11144", 4304),
        (b"230102.25+0100", 82_862.25),
        (b"", float("nan")),
        (b"999999", float("nan")),
    ],
)
def test_times_as_files_write_them(raw, seconds):
    assert seconds_of_day(raw) == pytest.approx(seconds, nan_ok=True)
