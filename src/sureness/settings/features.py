"""The options that change a lesion's features, and so belong to a table's recipe."""

from dataclasses import dataclass
from numbers import Integral
from typing import Literal, get_args

from sureness.errors import InputError

Quantisation = Literal["equal-count", "equal-width"]
CurveRule = Literal["pooled", "single-class"]

MOST_GREY_LEVELS = 1024
MIN_ENHANCEMENT = 0.4
"""Two classes split even pure noise, so a lesion must enhance by this share of its signal."""


@dataclass(frozen=True, kw_only=True)
class FeatureSettings:
    """How features are measured. For texture, the defaults come closest to the papers' workstation.

    Parameters
    ----------
    grey_levels
        Number of grey levels for texture.
    quantisation
        Whether grey levels hold equal numbers of voxels, or span equal ranges of signal as in
        IBSI's fixed bin number.
    native_grid
        Measure texture on the voxels as they are, without resampling them to cubes.
    curve
        The kinetic curve: the most enhancing classes of voxels pooled, or as the papers have it,
        the single most enhancing class, which is unstable.
    correct_motion
        Move each frame onto the first post-contrast one, near the lesion.

    Examples
    --------
    >>> sureness.FeatureSettings(grey_levels=64, correct_motion=False).curve
    'pooled'
    """

    grey_levels: int = 32
    quantisation: Quantisation = "equal-count"
    native_grid: bool = False
    curve: CurveRule = "pooled"
    correct_motion: bool = True

    def __post_init__(self) -> None:
        if (
            not isinstance(self.grey_levels, Integral)
            or not 2 <= self.grey_levels <= MOST_GREY_LEVELS
        ):
            raise InputError(
                f"The number of grey levels is {self.grey_levels!r}. "
                f"Give a whole number from 2 to {MOST_GREY_LEVELS}."
            )
        for name, choices in (("quantisation", Quantisation), ("curve", CurveRule)):
            if (given := getattr(self, name)) not in get_args(choices):
                raise InputError(f"The {name} is {given!r}. Give {' or '.join(get_args(choices))}.")
