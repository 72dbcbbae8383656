"""Encodings, scaling, and files that are missing, repeated or damaged."""

import shutil
import struct
from dataclasses import replace

import numpy as np
import pydicom
import pytest
from numpy.testing import assert_array_equal
from pydicom import uid

from sureness import InputError, read_study
from sureness.readers.dicom import tags
from sureness.readers.dicom.pixels import Pixels
from sureness.readers.dicom.scanning import Scanner
from tests.readers.checks import assert_same
from tests.readers.writers import (
    classic_slices,
    compress,
    enhanced_files,
    save,
    small_study,
    write_dicom,
)

STUDY = small_study()
DEPTH = STUDY.grid.shape[2]
SMOOTH = replace(small_study(shape=(48, 40, 3)), signal=small_study(shape=(48, 40, 3)).signal // 8)
COMPRESSIONS = [uid.JPEGLosslessSV1, uid.JPEGLSLossless, uid.JPEG2000Lossless, uid.RLELossless]


def files_of(folder):
    return sorted(folder.rglob("*.dcm"))


@pytest.mark.parametrize("syntax", COMPRESSIONS, ids=lambda syntax: syntax.keyword)
@pytest.mark.parametrize(
    ("layout", "bits", "signed"),
    [("one-series", 12, 0), ("one-series", 16, 1), ("enhanced", 16, 0)],
)
def test_compressed(syntax, layout, bits, signed, tmp_path):
    study = replace(SMOOTH, signal=SMOOTH.signal.astype(int) - 20 * signed)
    tags = {"BitsStored": bits, "HighBit": bits - 1, "PixelRepresentation": signed}
    compress(write_dicom(study, tmp_path, layout, **tags), syntax)
    assert pydicom.dcmread(files_of(tmp_path)[0]).file_meta.TransferSyntaxUID == syntax
    assert_same(read_study(tmp_path), study)


@pytest.mark.parametrize("layout", ["one-series", "enhanced"])
@pytest.mark.parametrize(
    "syntax",
    [uid.ImplicitVRLittleEndian, uid.ExplicitVRBigEndian, uid.DeflatedExplicitVRLittleEndian],
    ids=lambda syntax: syntax.keyword,
)
def test_uncompressed(syntax, layout, tmp_path):
    stored = STUDY if syntax.is_little_endian else replace(STUDY, signal=STUDY.signal.byteswap())
    slices = classic_slices(stored, layout)
    save(enhanced_files(slices) if layout == "enhanced" else slices, tmp_path, syntax)
    assert_same(read_study(tmp_path), STUDY)


def test_old_files_without_a_preamble(tmp_path):
    for number, item in enumerate(classic_slices(STUDY)):
        item.save_as(tmp_path / f"I.{number}", implicit_vr=True)
    assert_same(read_study(tmp_path), STUDY)


def test_overlay_bits_and_an_icon_are_not_signal(tmp_path):
    slices = classic_slices(replace(STUDY, signal=STUDY.signal | 0x8000), BitsStored=12, HighBit=11)
    for item in slices:
        icon = pydicom.Dataset()
        icon.update({"Rows": 2, "Columns": 2, "BitsAllocated": 8, "PixelData": b"icon"})
        item.IconImageSequence = [icon]
        item["IconImageSequence"].is_undefined_length = True
    assert_same(read_study(save(slices, tmp_path)), STUDY)


def test_only_the_slices_needed_are_decoded_and_each_once(tmp_path, monkeypatch):
    compress(write_dicom(SMOOTH, tmp_path), uid.JPEGLosslessSV1)
    decoded, decode = [], Pixels.decode
    monkeypatch.setattr(Pixels, "decode", lambda self: decoded.append(self.file) or decode(self))
    study = read_study(tmp_path)
    assert len(decoded) == 4  # the middle of each frame, to see that it is not blank
    for _ in range(2):
        assert_array_equal(study.signal[:, 3:9, 4:7, 0], SMOOTH.signal[:, 3:9, 4:7, 0])
    assert len(decoded) == 8


@pytest.mark.parametrize("layout", ["one-series", "enhanced"])
def test_rescale_values_that_vary_by_slice(layout, tmp_path):
    slices = classic_slices(STUDY, layout)
    slopes = 1 + np.arange(len(slices)) / 4
    for item, slope in zip(slices, slopes, strict=True):
        item.RescaleSlope, item.RescaleIntercept = slope, -slope
    save(enhanced_files(slices) if layout == "enhanced" else slices, tmp_path)
    expected = (STUDY.signal - 1) * slopes.reshape(-1, 1, 1, DEPTH)
    assert_same(read_study(tmp_path), replace(STUDY, signal=expected))


def philips_slices(encode):
    """The dynamic series is stored at twice the scale, which looks like 100% enhancement."""
    stored = replace(STUDY, signal=STUDY.signal * np.array([1, 2, 2, 2]).reshape(4, 1, 1, 1))
    slices = classic_slices(stored, "pre-and-dynamic", Manufacturer="Philips Medical Systems")
    for item in slices:
        item.RescaleSlope, scale = (1.5, 0.25) if item.SeriesNumber == 2 else (4, 0.5)
        item.RescaleIntercept = 0
        item.add_new(0x2005_0010, "LO", "Philips MR Imaging DD 001")
        item[0x2005_100E] = pydicom.DataElement(0x2005_100E, *encode(scale))
    return slices


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian])
@pytest.mark.parametrize(
    "encode",
    [lambda scale: ("FL", scale), lambda scale: ("OB", struct.pack("<f", scale))],
    ids=["float", "raw bytes"],
)
def test_philips_series_are_brought_to_one_scale(encode, syntax, tmp_path):
    study = read_study(save(philips_slices(encode), tmp_path, syntax))
    assert_same(study, replace(STUDY, signal=STUDY.signal * 4))


@pytest.mark.parametrize("layout", ["classic", "enhanced"])
def test_philips_private_block_may_be_at_any_offset(layout, tmp_path):
    slices = philips_slices(lambda scale: ("FL", scale))
    for item in slices:
        item.add_new(0x2005_0013, "LO", item[0x2005_0010].value)
        item.add_new(0x2005_130E, "FL", item[0x2005_100E].value)
        item[0x2005_0010].value, item[0x2005_100E].value = "Philips MR Imaging DD 005", 7.0
    if layout == "enhanced":
        slices = enhanced_files(slices)
        for file in slices:
            private = file.group_dataset(0x2005)
            file.remove_private_tags()
            for groups in file.PerFrameFunctionalGroupsSequence:
                block = groups.private_block(0x2005, "Philips MR Imaging DD 005", create=True)
                block.add_new(0x0F, "SQ", [private])
    assert_same(read_study(save(slices, tmp_path)), replace(STUDY, signal=STUDY.signal * 4))


HTJ2K = bytes.fromhex(
    "ff4fff5100294000000000080000000600000000000000000000000800000006000000000000000000010f0101ff"
    "50000800020000000aff52000c00020001000504044001ff5c00132088909090909090909090909090888888ff64"
    "001700014f70656e4a50482056657220302e32362e332eff90000a00000000005b0001ff93c00026cff305077400"
    "0000c0001340001300f4fe020774000af603877400c0001340001300747401827400a5a500423400c0002a600015"
    "802412e9a042310276002e75a94b5dfac05281beb600ffd9"
)
"""6 rows of 8 pixels that count up in steps of 83, as OpenJPH encodes them."""


def test_high_throughput_jpeg_2000(tmp_path):
    slices = classic_slices(STUDY, PixelData=pydicom.encaps.encapsulate([HTJ2K]))
    study = read_study(save(slices, tmp_path, uid.HTJ2KLossless))
    assert_array_equal(study.signal[1, :, :, 2].T, 83 * np.arange(48).reshape(6, 8))


def test_philips_scale_written_as_text(tmp_path):
    study = read_study(save(philips_slices(lambda scale: ("DS", scale)), tmp_path))
    assert_same(study, replace(STUDY, signal=STUDY.signal * 4))


def test_philips_scale_in_only_some_files_is_refused(tmp_path):
    slices = philips_slices(lambda scale: ("FL", scale))
    for item in slices[:DEPTH]:
        item.remove_private_tags()
    with pytest.raises(InputError, match="only some of its files"):
        read_study(save(slices, tmp_path))


@pytest.mark.parametrize("layout", ["series-a-frame", "one-series", "pre-and-dynamic"])
@pytest.mark.parametrize(
    ("lost", "position"), [([7], "-6.0"), ([0], "-10.0"), ([19], "-2.0"), ([2, 7, 12, 17], "-8.0")]
)
def test_a_missing_slice_is_named_by_position(lost, position, layout, tmp_path):
    slices = [item for i, item in enumerate(classic_slices(STUDY, layout)) if i not in lost]
    with pytest.raises(InputError, match=rf"LPS \(-30.0, -20.0, {position}\) mm.*missing"):
        read_study(save(slices, tmp_path))


def test_a_frame_with_most_slices_missing_is_not_dropped(tmp_path):
    with pytest.raises(InputError, match=r"series 5.*missing"):
        read_study(save(classic_slices(STUDY)[:-4], tmp_path))


def test_a_leaning_stack_is_refused(tmp_path):
    slices = classic_slices(STUDY)
    for place, item in enumerate(slices):
        item.ImagePositionPatient[0] += place % DEPTH
    with pytest.raises(InputError, match="not an even, upright stack"):
        read_study(save(slices, tmp_path))


@pytest.mark.parametrize("layout", ["series-a-frame", "one-series", "enhanced"])
def test_exact_duplicates_are_dropped(layout, tmp_path):
    shutil.copy(files_of(write_dicom(STUDY, tmp_path / "a", layout))[0], tmp_path / "copy")
    study = read_study(tmp_path)
    assert_same(study, STUDY)
    assert "duplicate" in study.notes[1]
    write_dicom(STUDY, tmp_path / "exported again", layout)
    assert_same(read_study(tmp_path), STUDY)


def test_another_image_in_a_slices_place_is_named(tmp_path):
    save(classic_slices(small_study(rng=1))[2:3], write_dicom(STUDY, tmp_path), prefix="stray")
    with pytest.raises(InputError, match=r"stray0000.dcm"):
        read_study(tmp_path)


def test_a_blank_frame_is_named(tmp_path):
    signal = STUDY.signal * np.array([1, 1, 0, 1]).reshape(4, 1, 1, 1)
    with pytest.raises(InputError, match=r"Frame 2 .*series4.* is blank"):
        read_study(write_dicom(replace(STUDY, signal=signal), tmp_path))


@pytest.mark.parametrize(
    ("layout", "syntax"),
    [("one-series", None), ("enhanced-a-frame", None), ("enhanced-a-frame", uid.JPEGLSLossless)],
)
def test_a_file_cut_anywhere_is_refused(layout, syntax, tmp_path):
    write_dicom(SMOOTH, tmp_path, layout)
    if syntax:
        compress(tmp_path, syntax)
    file = files_of(tmp_path)[-1]
    whole = file.read_bytes()
    for length in [0, 100, *range(132, 2500, 53), len(whole) - 200, len(whole) - 1]:
        file.write_bytes(whole[:length])
        with pytest.raises(InputError, match=file.name if length > 100 else "damaged|missing"):
            read_study(tmp_path)


def test_a_file_cut_after_the_scan_is_refused(tmp_path):
    study = read_study(write_dicom(STUDY, tmp_path))
    file = files_of(tmp_path)[0]
    file.write_bytes(file.read_bytes()[:-10])
    with pytest.raises(InputError, match="cut short"):
        study.signal[:]


def test_damage_in_another_series_does_no_harm(tmp_path):
    write_dicom(STUDY, write_dicom(STUDY, tmp_path), series=20, SeriesDescription="sub")
    file = files_of(tmp_path / "series20")[0]
    file.write_bytes(file.read_bytes()[:-10])
    assert_same(read_study(tmp_path), STUDY)


def test_pixels_that_cannot_be_decoded_are_named(tmp_path):
    file = files_of(compress(write_dicom(SMOOTH, tmp_path), uid.RLELossless))[0]
    dataset = pydicom.dcmread(file)
    dataset.PixelData = pydicom.encaps.encapsulate([b"\7" * 100])
    dataset.save_as(file)
    with pytest.raises(InputError, match=f"{file.name}.*cannot be decoded"):
        read_study(tmp_path).signal[:]


@pytest.mark.parametrize(
    "claim", [{"Rows": 65_535, "Columns": 65_535}, {"NumberOfFrames": 2_000_000_000}]
)
def test_sizes_that_a_header_claims_are_refused(claim, tmp_path):
    with pytest.raises(InputError, match="the limit is"):
        read_study(write_dicom(STUDY, tmp_path, **claim))


def test_the_scanner_agrees_with_pydicom(unpacked):
    """One scanner for all, so that what it remembers of one vendor meets the files of another."""
    archives = ("dicom-4d/ge-classic", "dicom-4d/philips-classic", "studies/ucsf-06")
    files = [f for name in archives for f in sorted(unpacked(f"{name}.tar.xz").rglob("*"))[::3]]
    files = [file for file in files if file.is_file() and pydicom.misc.is_dicom(file)]
    assert len(files) > 100
    scanner = Scanner()
    for file in files + np.random.default_rng(0).permutation(files).tolist():
        found = scanner.read(str(file)).values
        dataset = pydicom.dcmread(file, stop_before_pixels=True)
        for tag in tags.WANTED - tags.SEQUENCES - {tags.MEDIA_CLASS, tags.TRANSFER_SYNTAX}:
            element = dataset.get_item(tag)
            assert found.get(tag) == ((element and element.value) or None)


def test_boxes_within_and_beyond_the_last_one_are_the_stored_voxels(tmp_path):
    write_dicom(SMOOTH, tmp_path)
    study, rng = read_study(tmp_path), np.random.default_rng(0)
    for _ in range(60):
        box = [slice(*np.sort(rng.choice(size + 1, 2, replace=False))) for size in study.grid.shape]
        block = study.signal[:, *box]
        assert_array_equal(block, SMOOTH.signal[:, *box])
        block[:] = -1  # a caller's changes must not reach what is kept
