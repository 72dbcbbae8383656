"""The only attributes that we read, and their values from raw bytes. None identifies a person."""

import math
import re
import struct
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
PHILIPS_SCALE_SLOPE = 0x2005_100E
PHILIPS_DYNAMIC_TIME = 0x2005_10A0
SHARED_GROUPS = 0x5200_9229
FRAME_GROUPS = 0x5200_9230

_NAMED = frozenset(tag for name, tag in list(globals().items()) if name.isupper())

# A private tag is written above as in block 10, but its owner may reserve any block of the group.
_OWNERS = {
    GE_TIMER: b"GEMS_RELA_01",
    GE_COMPONENT: b"GEMS_PARM_01",
    PHILIPS_SCALE_SLOPE: b"PHILIPS MR IMAGING DD 001",
    PHILIPS_DYNAMIC_TIME: b"PHILIPS MR IMAGING DD 001",
}
_BLOCKS = range(0x10, 0x100)
_CREATORS = frozenset(tag & 0xFFFF_0000 | block for tag in _OWNERS for block in _BLOCKS)

WANTED = _NAMED | _CREATORS | {tag & ~0xFF00 | block << 8 for tag in _OWNERS for block in _BLOCKS}
SEQUENCES = frozenset({DIMENSIONS, SHARED_GROUPS, FRAME_GROUPS})

# Old files write 10:25:51, and tools that take the time for a number drop its leading zero.
_TIME = re.compile(r"([01]?\d|2[0-3]):?([0-5]\d)(?::?([0-6]\d(?:\.\d*)?))?(?![\d:])")


def with_private_tags_in_place(values: Values) -> Values:
    """Each from the block that its owner reserved, or from block 10 if no one claims that."""
    creators = _CREATORS.intersection(values)
    if creators:
        for tag, found in _moved(tuple((creator, values[creator]) for creator in creators)):
            values[tag] = values.get(found)
    return values


@lru_cache(maxsize=256)
def _moved(creators: tuple[tuple[int, bytes], ...]) -> list[tuple[int, int]]:
    """Where each private tag is, if not in block 10. Tag 0 stands for nowhere."""
    blocks = {(tag >> 16, name.strip(b" \0").upper()): tag & 0xFF for tag, name in creators}
    moved = []
    for tag, owner in _OWNERS.items():
        block = blocks.get((tag >> 16, owner))
        if block is None and tag & 0xFFFF_0000 | 0x10 in dict(creators):
            moved.append((tag, 0))
        elif block not in (None, 0x10):
            moved.append((tag, tag & ~0xFF00 | (block or 0) << 8))
    return moved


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


def single(raw: bytes | None) -> float:
    """A binary float, whatever VR an archive gave it, unless a tool rewrote it as text."""
    if raw and len(raw) == 4 and raw.strip(b"0123456789. "):
        return struct.unpack("<f", raw)[0]
    return number(raw)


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
