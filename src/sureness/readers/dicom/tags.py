"""The only attributes that we read, and their values from raw bytes. None identifies a person."""

import math
import re
from functools import lru_cache
from typing import Any

Values = dict[int, Any]
"""Raw little-endian bytes by tag; for a sequence, pydicom's element."""

MEDIA_CLASS = 0x0002_0002
TRANSFER_SYNTAX = 0x0002_0010
IMAGE_TYPE = 0x0008_0008
SOP_CLASS = 0x0008_0016
STUDY_DATE = 0x0008_0020
ACQUISITION_DATETIME = 0x0008_002A
SERIES_TIME = 0x0008_0031
ACQUISITION_TIME = 0x0008_0032
CONTENT_TIME = 0x0008_0033
MODALITY = 0x0008_0060
MANUFACTURER = 0x0008_0070
SERIES_DESCRIPTION = 0x0008_103E
FRAME_TYPE = 0x0008_9007
COMPLEX_COMPONENT = 0x0008_9208
SCANNING_SEQUENCE = 0x0018_0020
SCAN_OPTIONS = 0x0018_0022
REPETITION_TIME = 0x0018_0080
ECHO_TIME = 0x0018_0081
FIELD_STRENGTH = 0x0018_0087
TRIGGER_TIME = 0x0018_1060
FLIP_ANGLE = 0x0018_1314
SPECTRAL_SUPPRESSION = 0x0018_9025
FRAME_DATETIME = 0x0018_9074
EFFECTIVE_ECHO_TIME = 0x0018_9082
STUDY_UID = 0x0020_000D
SERIES_UID = 0x0020_000E
SERIES_NUMBER = 0x0020_0011
ACQUISITION_NUMBER = 0x0020_0012
INSTANCE_NUMBER = 0x0020_0013
POSITION = 0x0020_0032
ORIENTATION = 0x0020_0037
FRAME_OF_REFERENCE = 0x0020_0052
TEMPORAL_POSITION = 0x0020_0100
TEMPORAL_INDEX = 0x0020_9128
DIMENSION_VALUES = 0x0020_9157
DIMENSIONS = 0x0020_9222
GE_TIMER = 0x0021_105E
SAMPLES = 0x0028_0002
N_FRAMES = 0x0028_0008
ROWS = 0x0028_0010
COLUMNS = 0x0028_0011
PIXEL_SPACING = 0x0028_0030
BITS_ALLOCATED = 0x0028_0100
BITS_STORED = 0x0028_0101
SIGNED = 0x0028_0103
RESCALE_INTERCEPT = 0x0028_1052
RESCALE_SLOPE = 0x0028_1053
GE_COMPONENT = 0x0043_102F
PHILIPS_CREATOR = 0x2005_0010
PHILIPS_SCALE_SLOPE = 0x2005_100E
SHARED_GROUPS = 0x5200_9229
FRAME_GROUPS = 0x5200_9230

WANTED = frozenset(tag for name, tag in list(globals().items()) if name.isupper())
SEQUENCES = frozenset({DIMENSIONS, SHARED_GROUPS, FRAME_GROUPS})

# Old files write 10:25:51, and tools that take the time for a number drop its leading zero.
_TIME = re.compile(r"([01]?\d|2[0-3]):?([0-5]\d)(?::?([0-6]\d(?:\.\d*)?))?(?![\d:])")


def text(raw: bytes | None) -> str:
    return raw.decode("latin-1").strip(" \0") if raw else ""


def words(raw: bytes | None) -> tuple[str, ...]:
    return tuple(word.strip() for word in text(raw).upper().split("\\"))


@lru_cache(maxsize=4096)
def numbers(raw: bytes | None) -> tuple[float, ...]:
    """Empty unless all are finite numbers."""
    try:
        values = tuple(map(float, text(raw).split("\\")))
    except ValueError:
        return ()
    return values if all(map(math.isfinite, values)) else ()


def number(raw: bytes | None, default: float = math.nan) -> float:
    return (numbers(raw) or (default,))[0] if raw else default


def integer(raw: bytes | None) -> int:
    """A binary integer; 0 if absent."""
    return int.from_bytes(raw or b"", "little")


@lru_cache(maxsize=4096)
def seconds_of_day(raw: bytes | None) -> float:
    match = _TIME.match(text(raw))
    if not match:
        return math.nan
    hours, minutes, seconds = match.groups("0")
    return 3600 * int(hours) + 60 * int(minutes) + float(seconds)
