"""A manifest's cells, as people type them."""

import math
import re
import unicodedata
from collections.abc import Mapping
from pathlib import Path

from sureness.cohort.case import Frames
from sureness.errors import InputError
from sureness.readers.source import DICOM_CLOCK

DAY_S = 86_400
CLOCK = re.compile(r"(\d{1,2}):([0-5]\d):([0-5]\d(?:[.,]\d*)?)")
UNIT = re.compile(r"(?<=\d)\s*(seconds?|secs?|s|minutes?|mins?)\b", re.IGNORECASE)


def parse_path(text: str, root: Path) -> Path:
    """Windows separators and the quotes that Explorer's "copy as path" adds are accepted."""
    path = Path(text.strip('"').replace("\\", "/"))
    return root / (path.expanduser() if path.parts[:1] == ("~",) else path)


def parse_number(text: str, column: str) -> float:
    try:
        number = float(unicodedata.normalize("NFKC", text).replace("−", "-").replace(",", "."))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"{column} is {text!r}, and must be a number.")
    return number


def parse_frames(cells: Mapping[str, str]) -> Frames:
    """From the cells by column name, with "" for an empty one."""
    times, injection_time = _parse_times(cells["times"], cells["injection_time"])
    return Frames(
        times=times,
        injection_time=injection_time,
        pre_contrast=_parse_count(cells["pre_contrast"] or "1", "pre_contrast"),
        series=_parse_series(cells["series"]) if cells["series"] else None,
        kind=cells["image_kind"] or None,
        frame_files=cells["frame_files"] or None,
        voxel_size_mm=_parse_size(cells["voxel_size_mm"]) if cells["voxel_size_mm"] else None,
    )


def _parse_size(text: str) -> tuple[float, ...]:
    words = _split_numbers(re.sub(r"mm|[x×*]", " ", text, flags=re.IGNORECASE))
    if len(words) != 3:
        raise InputError(f"voxel_size_mm is {text!r}. Give three lengths, as in 0.7 0.7 2.")
    return tuple(parse_number(word, "An entry of voxel_size_mm") for word in words)


def _parse_count(text: str, column: str) -> int:
    number = parse_number(text, column)
    if number < 1 or not number.is_integer():
        raise InputError(f"{column} is {text!r}, and must be a whole number of 1 or more.")
    return int(number)


def _parse_series(text: str) -> tuple[int, ...]:
    words = [re.fullmatch(r"(\d+)(\.0)?", word) for word in re.findall(r"[^\s,;|\[\]()]+", text)]
    if not (words and all(words)):
        raise InputError(f"series is {text!r}. List the series numbers with spaces, as in 2 4 7.")
    return tuple(int(word[1]) for word in words if word)


def _parse_times(times: str, injection: str) -> tuple[tuple[float, ...] | None, float | None]:
    """The frames' start times and the injection's, in seconds on one clock; None where empty."""
    starts = _seconds(times, "times") if times else None
    if not injection:
        return starts, None
    if (":" in injection) != (":" in times):
        raise InputError(
            f"injection_time is {injection!r} and times is {times!r}. "
            "Give both in seconds, or both as hh:mm:ss."
        )
    moment, *others = _seconds(injection, "injection_time", comma_separates=False)
    if others:
        raise InputError(f"injection_time is {injection!r}, and must be one time.")
    after_midnight = starts and ":" in injection and moment < starts[0] - DAY_S / 2
    return starts, moment + DAY_S if after_midnight else moment


def _split_numbers(text: str, *, comma_separates: bool = True) -> list[str]:
    """Commas separate the numbers, unless something else does: then they are decimal commas."""
    words = [word.strip(",") for word in re.findall(r"[^\s;|/\[\]()]+", text)]
    if comma_separates and len(words) == 1:
        words = words[0].split(",")
    return list(filter(None, words))


def _seconds(text: str, column: str, *, comma_separates: bool = True) -> tuple[float, ...]:
    words = _split_numbers(UNIT.sub("", text), comma_separates=comma_separates)
    clocks = [clock for word in words if (clock := CLOCK.fullmatch(word))]
    if clocks and len(clocks) == len(words):
        day = [3600 * int(c[1]) + 60 * int(c[2]) + parse_number(c[3], column) for c in clocks]
        return tuple(time + DAY_S * (time < day[0] - DAY_S / 2) for time in day)
    units = {unit[0].lower() for unit in UNIT.findall(text)}
    if doubt := _doubt(words, units):
        raise InputError(
            f"{column} is {text!r}, {doubt}. Give seconds, as in 0 60.5 120, or hh:mm:ss."
        )
    scale = 60 if units == {"m"} else 1
    return tuple(scale * parse_number(word, f"An entry of {column}") for word in words)


def _doubt(words: list[str], units: set[str]) -> str | None:
    if not words:
        return "which holds no number"
    if len(units) > 1:
        return "which mixes units"
    if any(":" in word for word in words):
        return "which could be hours and minutes, or minutes and seconds"
    if any(re.search(r"[1-9]\d*,\d{3}(\.|$)", word) for word in words):
        return "where a comma could mark thousands or decimals"
    if len(words) > 1 and not units and all(map(DICOM_CLOCK.fullmatch, words)):
        return "which looks like DICOM's hhmmss"
    return None
