"""The outlines in a mask file, and choosing one."""

import math
import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sureness.errors import InputError, LesionError
from sureness.image import Grid

MOST_LABELS = 64
"""A volume with more values is an image."""


class Segment(NamedTuple):
    label: float
    name: str
    """Typed by whoever drew it."""
    read: Callable[[], tuple[NDArray[np.bool_], Grid]]


class UnclearSegment(InputError):
    """The message names the segments. Names can be a patient's, so `storable` has only labels."""

    storable: str


def choose_segment(segments: list[Segment], wanted: int | str | None, path: Path) -> Segment:
    """By name or by label value. A lone segment needs no choice."""
    if not segments:
        raise LesionError(f"The mask in {path} is empty.")
    if wanted is None and len(segments) == 1:
        return segments[0]

    def unclear(before: str, after: str) -> UnclearSegment:
        labels = [f"{segment.label:g}" for segment in segments]
        named = (f'{n} "{s.name}"' if s.name else n for n, s in zip(labels, segments, strict=True))
        error = UnclearSegment(f"{before}: {', '.join(named)}. {after}")
        error.storable = f"{before}, labelled {', '.join(labels)}. {after}"
        return error

    if wanted is None:
        raise unclear(f"{path} has {len(segments)} segments", "Choose with `segment`.")
    key = _plain(str(wanted))
    named = [s for s in segments if key in (_plain(s.name), f"name {_plain(s.name)}")]
    number = key.removeprefix("label ")
    labelled = [s for s in segments if number in (f"{s.label:g}", str(float(s.label)))]
    if isinstance(wanted, str):
        matches = named + [segment for segment in labelled if segment not in named]
    else:
        matches = labelled or named
    if len(matches) != 1:
        which = f", as `name {key}` or `label {key}`" if named and labelled else ""
        raise unclear(
            f"`segment` matches {len(matches)} of the segments in {path}",
            f"Give the name or label of exactly one{which}.",
        )
    return matches[0]


def asks_for_zero(wanted: int | str | None) -> bool:
    """Zero is the background, unless the user says that it is the lesion."""
    return str(wanted).strip() in ("0", "0.0")


def _plain(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().casefold()


def covers_all(n_voxels: int, grid: Grid) -> bool:
    """Nearly all, that is. A digital phantom of a few voxels may fill its grid."""
    return n_voxels > max(1000, 0.9 * math.prod(grid.shape))


def bit_field(path: Path) -> InputError:
    return InputError(
        f"The mask in {path} covers nearly everything, so it is an image, inverted, or a bit field "
        "such as I-SPY2's. If the lesion is where it is 0, set `segment` to 0. Otherwise save a "
        "mask that is 1 in the lesion and 0 elsewhere, or give a seed in its place."
    )
