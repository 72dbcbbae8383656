"""From files to slices, each with its place, clocks and scaling."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from pydicom.dataelem import convert_raw_data_element
from pydicom.uid import UID

from sureness import limits
from sureness.readers.dicom import tags
from sureness.readers.dicom.acquisition import ACQUISITION_TAGS, Acquisition
from sureness.readers.dicom.pixels import FORMAT_TAGS, PixelFormat, Pixels
from sureness.readers.dicom.scanning import PARSING_ERRORS, Header, Scanner
from sureness.readers.dicom.tags import Values
from sureness.readers.paths import PREAMBLE_BYTES, is_volume

_MR_IMAGE_CLASSES = {f"1.2.840.10008.5.1.4.1.1.4{variant}" for variant in ("", ".1", ".4")}

STAMP_TAGS = (
    *(tags.FRAME_DATETIME, tags.ACQUISITION_DATETIME, tags.ACQUISITION_TIME, tags.TRIGGER_TIME),
    *(tags.GE_TIMER, tags.PHILIPS_DYNAMIC_TIME, tags.CONTENT_TIME, tags.SERIES_TIME),
    *(tags.TEMPORAL_INDEX, tags.TEMPORAL_POSITION, tags.ACQUISITION_NUMBER, tags.INSTANCE_NUMBER),
)

# Dimensions of an enhanced file that do not make another kind of image: stack, place in the
# stack, trigger delay, time offset, acquisition number and reference time, beside those we read.
_SPACE_AND_TIME = {
    *(0x0020_9056, 0x0020_9057, 0x0020_9153, 0x0020_930D, 0x0020_9156, 0x0018_9151),
    *(tags.POSITION, tags.ORIENTATION, *STAMP_TAGS),
}


class Slice(NamedTuple):
    acquisition: Acquisition
    position_lps: tuple[float, ...]
    pixels: Pixels
    slope: float
    intercept: float
    philips_scaled: bool
    stamps: tuple[bytes | None, ...]
    """The raw values of `STAMP_TAGS`: all that can place the slice in time."""


class DamagedFile(NamedTuple):
    file: str
    series_uid: str
    """Empty if the file ends before it says."""


class OtherFile(NamedTuple):
    series_number: int | None
    description: str
    reason: str


class Contents:
    """What a set of files holds."""

    def __init__(self, names: list[str], source: object) -> None:
        self.slices: list[Slice] = []
        self.damaged: list[DamagedFile] = []
        self.empty: list[str] = []
        self.others: Counter[OtherFile] = Counter()
        self._acquisitions: dict[tuple[Any, ...], Acquisition] = {}
        self._formats: dict[tuple[Any, ...], PixelFormat] = {}
        limits.DICOM_IMAGES.check(len(names), source)
        scanner = Scanner()
        for name in names:
            header = None if is_volume(name) else scanner.read(name)
            if header is None:
                self.others[OtherFile(None, "", "not DICOM")] += 1
                if name.lower().endswith(".dcm") and Path(name).stat().st_size < PREAMBLE_BYTES:
                    self.empty.append(name)
            else:
                self._add(name, header)
                limits.DICOM_IMAGES.check(len(self.slices), source)
        if len({one.exam for one in self._acquisitions.values()}) > 1:
            self.slices = _with_exams_joined(self.slices)

    def _add(self, name: str, header: Header) -> None:
        values = tags.with_private_tags_in_place(header.values)
        if reason := _why_not_an_image(header):
            self._leave_out(values, reason)
            return
        key = tuple(map(values.get, FORMAT_TAGS))
        layout = self._formats.get(key)
        if layout is None:
            layout = self._formats[key] = PixelFormat.from_values(values)
            limits.VOXELS.check(layout.rows * layout.columns, name)
            limits.DICOM_IMAGES.check(layout.n_frames, name)
        try:
            if header.pixel_bytes is not None and header.pixel_bytes < max(1, layout.n_bytes):
                raise EOFError
            frames = list(_frames(values, layout.n_frames))
        except (*PARSING_ERRORS, AttributeError):
            self.damaged.append(DamagedFile(name, tags.text(values.get(tags.SERIES_UID))))
            return
        slices = [
            self._slice(frame, variant, Pixels(name, header.pixel_offset, index, layout))
            for index, (frame, variant) in enumerate(frames)
        ]
        if slices and all(len(s.position_lps) == 3 and s.acquisition.has_geometry for s in slices):
            self.slices += slices
        else:
            self._leave_out(values, "no position, orientation or pixel size")

    def _leave_out(self, values: Values, reason: str) -> None:
        number = tags.number(values.get(tags.SERIES_NUMBER))
        description = tags.text(values.get(tags.SERIES_DESCRIPTION))
        self.others[
            OtherFile(None if math.isnan(number) else int(number), description, reason)
        ] += 1

    def _slice(self, values: Values, variant: tuple[int, ...], pixels: Pixels) -> Slice:
        get = values.get
        key = (variant, *map(get, ACQUISITION_TAGS))
        acquisition = self._acquisitions.get(key)
        if acquisition is None:
            acquisition = self._acquisitions[key] = Acquisition.from_values(values, variant)
        slope = tags.number(get(tags.RESCALE_SLOPE), 1.0) or 1.0
        intercept = tags.number(get(tags.RESCALE_INTERCEPT), 0.0)
        if scale := _philips_scale_slope(values):
            # Philips scales each series to fill its range. Only this value is comparable.
            slope, intercept = 1 / scale, intercept / (slope * scale)
        position = tags.numbers(get(tags.POSITION))
        stamps = tuple(map(get, STAMP_TAGS))
        return Slice(acquisition, position, pixels, slope, intercept, bool(scale), stamps)


def _with_exams_joined(slices: list[Slice]) -> list[Slice]:
    """Siemens XA can export each volume under a study UID of its own.

    A lone volume is no exam. Those of one day and frame of reference are one.
    """
    repeats = Counter((s.acquisition.exam, s.acquisition.component, s.position_lps) for s in slices)
    whole = {exam for (exam, *_), count in repeats.items() if count > 1}
    joined = {
        one: replace(one, exam=(one.frame_of_reference or one.series_uid, one.exam[1]))
        for one in {item.acquisition for item in slices}
        if one.exam not in whole
    }
    return [s._replace(acquisition=joined.get(s.acquisition, s.acquisition)) for s in slices]


def _why_not_an_image(header: Header) -> str | None:
    get = header.values.get
    sop_class = tags.text(get(tags.SOP_CLASS) or get(tags.MEDIA_CLASS))
    # Converters write MR images as secondary captures, so the class alone does not decide.
    converted = header.pixel_offset and tags.text(get(tags.MODALITY)) == "MR"
    if sop_class and sop_class not in _MR_IMAGE_CLASSES and not converted:
        known = UID(sop_class, validation_mode=0).keyword
        return f"not an MR image ({known.removesuffix('Storage') or 'private class'})"
    if tags.integer(get(tags.SAMPLES)) > 1:
        return "a colour image"
    return None


def _philips_scale_slope(values: Values) -> float | None:
    scale = tags.single(values.get(tags.PHILIPS_SCALE_SLOPE))
    return scale if 0 < scale < math.inf else None


def _frames(values: Values, n_frames: int) -> Iterator[tuple[Values, tuple[int, ...]]]:
    """Each frame's attributes as a classic file would have them, and its other dimensions."""
    if tags.FRAME_GROUPS not in values:
        if n_frames == 1:
            yield values, ()
        return
    shared = dict(values)
    for groups in _items(values.get(tags.SHARED_GROUPS)):
        shared |= _flatten(groups)
    shared.pop(tags.IMAGE_TYPE, None)  # it sums up all frames, each of which has its own type
    pointers = [item.DimensionIndexPointer for item in _items(values.get(tags.DIMENSIONS))]
    others = [place for place, tag in enumerate(pointers) if int(tag) not in _SPACE_AND_TIME]
    frames = _items(values[tags.FRAME_GROUPS])
    if len(frames) != n_frames:
        raise EOFError
    for groups in frames:
        frame = shared | _flatten(groups)
        indices = frame.get(tags.DIMENSION_VALUES, b"")
        yield frame, tuple(tags.integer(indices[4 * place : 4 * place + 4]) for place in others)


def _items(element: Any) -> Any:
    if element is None:
        return []
    return (convert_raw_data_element(element) if element.is_raw else element).value or []


def _flatten(groups: Any) -> Values:
    """Philips' private group repeats a classic header, which must not outrank the standard's."""
    values: Values = {}
    for group in sorted(groups, key=lambda group: not group.tag.is_private):
        if group.VR == "SQ" and group.value:
            item = group.value[0]
            found = {}
            for tag in tags.WANTED.intersection(map(int, item.keys())):
                raw = item.get_item(tag).value
                # pydicom decodes a private creator as soon as it meets an element of its block.
                raw = raw.encode("latin-1", "replace") if isinstance(raw, str) else raw
                if isinstance(raw, bytes) and raw:
                    found[tag] = raw
            placed = tags.with_private_tags_in_place(found)
            values |= {tag: raw for tag, raw in placed.items() if raw}
    return values
