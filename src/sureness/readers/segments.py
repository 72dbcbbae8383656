"""The outlines in a mask file, and choosing one."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sureness.errors import InputError, LesionError
from sureness.image import Grid


class Segment(NamedTuple):
    label: float
    name: str
    """Typed by whoever drew it."""
    read: Callable[[], tuple[NDArray[np.bool_], Grid]]


def choose_segment(segments: list[Segment], wanted: int | str | None, path: Path) -> Segment:
    """By name, or else by label value. A lone segment needs no choice."""
    if not segments:
        raise LesionError(f"The mask in {path} is empty.")
    if wanted is None and len(segments) == 1:
        return segments[0]
    listed = ", ".join(
        f"{segment.label:g}" + (f' "{segment.name}"' if segment.name else "")
        for segment in segments
    )
    if wanted is None:
        raise InputError(f"{path} has {len(segments)} segments: {listed}. Choose with `segment`.")
    key = str(wanted).strip().casefold()
    matches = [segment for segment in segments if segment.name.casefold() == key] or [
        segment for segment in segments if key in (f"{segment.label:g}", str(float(segment.label)))
    ]
    if len(matches) != 1:
        raise InputError(
            f"`segment` is {wanted}, which matches {len(matches)} of the segments in {path}: "
            f"{listed}. Give the name or label of exactly one."
        )
    return matches[0]


def covers_all(n_voxels: int, grid: Grid) -> bool:
    """Nearly all, that is. A digital phantom of a few voxels may fill its grid."""
    return n_voxels > max(1000, 0.9 * math.prod(grid.shape))


def bit_field(path: Path) -> InputError:
    return InputError(
        f"The mask in {path} covers nearly everything, so it is an image, inverted, or a bit field "
        "such as I-SPY2's, where the lesion is 0. Save a mask that is 1 in the lesion and 0 "
        "elsewhere, or give a seed in its place."
    )
