"""What the names of a folder's files show about their order.

A number in one pattern of names is evidence, and the alphabet is not. Words only settle the part
of a file that stands outside the pattern.
"""

import os
import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from sureness.errors import InputError
from sureness.readers.paths import without_suffix

_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_NUMBER = re.compile(r"([0-9]+(?:\.[0-9]+)?)(?:(?:st|nd|rd|th)(?![a-z]))?")
_SEPARATOR = re.compile(r"[\W_]+")


def _words(alternatives: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])(?:{alternatives})s?(?![a-z])", re.IGNORECASE)


_MASK = _words("mask|seg|segmentation|label|labelmap|roi")
_NOT_A_FRAME = _words("sub|subtraction|mip|adc|dwi|stir|t2w")
_PRE = _words("pre|precontrast|baseline")
_WEIGHTING = _words("t[12]w?")


def is_named_as_mask(file: Path) -> bool:
    return bool(_MASK.search(file.name))


def named_as_others(files: list[Path]) -> list[Path]:
    """Masks and other kinds of image. A word in every name, as in `sub-01`, says nothing."""
    counts = [len(_MASK.findall(file.name) + _NOT_A_FRAME.findall(file.name)) for file in files]
    rest = [file for file, count in zip(files, counts, strict=True) if count == min(counts)]
    pre, post = named_as_baseline(rest), [file for file in rest if "post" in file.name.lower()]
    if pre and post:  # so t1 and t2 are weightings, and not time points
        rest = [file for file in rest if file in pre + post or not _WEIGHTING.search(file.name)]
    return [file for file in files if file not in rest]


def named_as_baseline(files: list[Path]) -> list[Path]:
    """With the word pre or baseline, or with pre where others have post, as in `precon`."""
    names = _names(files)
    spaced = [_CAMEL_HUMP.sub("_", name) for name in names]
    counts = [len(_PRE.findall(name)) for name in spaced]
    if len(set(counts)) == 1:
        posts = [name.lower().rpartition("post") for name in names]
        twins = tuple(f"{before}pre" for before, post, _ in posts if post)
        counts = [name.lower().startswith(twins) for name in names]
    return [file for file, count in zip(files, counts, strict=True) if count > min(counts)]


def order_by_names(files: list[Path]) -> list[Path] | None:
    """None unless the names give every file its place."""
    names = dict(zip(files, (name.casefold() for name in _names(files)), strict=True))
    pre = named_as_baseline(files)
    first = _numbered({file: names[file] for file in pre}, follows_baseline=False)
    rest = _numbered({f: n for f, n in names.items() if f not in pre}, follows_baseline=bool(pre))
    if first is not None and rest is not None:
        return first + rest
    counted = _counted(names, from_any=bool(pre))
    return counted if counted and set(counted[: len(pre)]) == set(pre) else None


def skips_a_number(ordered: list[Path]) -> bool:
    """Whether the names count the frames, from 0 or 1, but for a gap."""
    found = map(_NUMBER.search, _own_parts(_names(ordered)))
    counts = [float(match[1]) if match else place for place, match in enumerate(found)]
    counting = counts[0] <= 1 and counts[-1] <= 2 * len(counts)
    return counting and any(later - earlier > 1 for earlier, later in pairwise(counts))


def pick_files(files: list[Path], wanted: Sequence[str], source: Path) -> list[Path]:
    """By the user's names, which need no suffix, and only the folders that tell files apart."""
    picked: list[Path] = []
    for place, name in enumerate(wanted, 1):
        ending = "/" + Path(name.replace("\\", "/")).as_posix().lstrip("/")
        matches = [
            file
            for file in files
            if any(f"/{n}".endswith(ending) for n in (file.as_posix(), without_suffix(file)))
        ]
        # The entry is not quoted: a name without its suffix could not be kept out of results.
        if len(matches) != 1:
            raise InputError(
                f"Entry {place} of `frame_files` matches {len(matches)} of the images in {source}: "
                f"{list_files(files)}. Give each frame's file name, with semicolons between them."
            )
        if matches[0] in picked:
            raise InputError(f"`frame_files` lists {matches[0].name} twice.")
        picked += matches
    return picked


def list_files(files: Sequence[Path], most: int = 12) -> str:
    """By whole names or whole paths, which are the forms that stored notes are cleared of."""
    unique = len({file.name for file in files}) == len(files)
    shown = "; ".join(file.name if unique else str(file) for file in files[:most])
    return shown + (f" and {len(files) - most:,} more" if len(files) > most else "")


def _names(files: list[Path]) -> list[str]:
    """Without suffixes, and from the folder that holds them all."""
    root = os.path.commonpath([file.parent for file in files]) if files else ""
    return [without_suffix(file.relative_to(root)) for file in files]


def _numbered(names: dict[Path, str], *, follows_baseline: bool) -> list[Path] | None:
    """In order, if the names differ only in numbers, and all those rise together."""
    if len(names) < 2:
        return list(names)
    ordered = sorted(names, key=lambda file: [*map(int, re.findall(r"[0-9]+", names[file]))])
    parts = [_NUMBER.split(names[file]) for file in ordered]
    patterns = [[_SEPARATOR.sub("", text) for text in split[::2]] for split in parts]
    numbers = [[*map(float, split[1::2])] for split in parts]
    # The first of a series often goes without its number: post, post2, post3.
    if shorter := [place for place, own in enumerate(numbers) if len(own) < max(map(len, numbers))]:
        file, bare = ordered[shorter[0]], _SEPARATOR.sub("", names[ordered[shorter[0]]])
        others = {other: names[other] for other in ordered if other != file}
        rest = _numbered(others, follows_baseline=follows_baseline) if len(shorter) == 1 else None
        # After `pre`, it could as well be the last of post1, post2.
        seconds = [f"{bare}{number}" for number in (["2"] if follows_baseline else ["1", "2"])]
        second = rest and re.sub(r"0+(?=\d$)", "", _SEPARATOR.sub("", names[rest[0]]))
        return [file, *rest] if rest and second in seconds else None
    if any(pattern != patterns[0] for pattern in patterns):
        return None
    varying = [column for column in zip(*numbers, strict=True) if len(set(column)) > 1]
    rising = all(earlier < later for column in varying for earlier, later in pairwise(column))
    return ordered if varying and rising else None


def _counted(names: dict[Path, str], *, from_any: bool) -> list[Path] | None:
    """In order, if a count stands before each one's own label: 1_native, 2_early, 3_late."""
    found = (re.match(r"(\d+)[\W_]+[^\W\d_]", part) for part in _own_parts(list(names.values())))
    counts = {int(match[1]): file for file, match in zip(names, found, strict=True) if match}
    first = min(counts, default=0)
    if (first > 1 and not from_any) or sorted(counts) != list(range(first, first + len(names))):
        return None
    return [counts[count] for count in sorted(counts)]


def _own_parts(names: list[str]) -> list[str]:
    """Without the start that they share, but with the whole of a number that it ends in."""
    shared = os.path.commonprefix(names).rstrip("0123456789")  # noqa: RUF071 (text, not paths)
    return [name.removeprefix(shared) for name in names]
