"""How the features are measured."""

from dataclasses import dataclass
from numbers import Integral
from typing import Literal, get_args

from sureness.errors import InputError

Quantisation = Literal["equal-count", "equal-width"]
MOST_GREY_LEVELS = 1024


@dataclass(frozen=True, kw_only=True)
class FeatureSettings:
    """Choices for texture. The defaults come closest to the papers' workstation.

    Parameters
    ----------
    grey_levels
        Number of grey levels for texture.
    quantisation
        Whether grey levels hold equal numbers of voxels, or span equal ranges of signal as in
        IBSI's fixed bin number.
    native_grid
        Measure texture on the voxels as they are, without resampling them to cubes.
    """

    grey_levels: int = 32
    quantisation: Quantisation = "equal-count"
    native_grid: bool = False

    def __post_init__(self) -> None:
        if (
            not isinstance(self.grey_levels, Integral)
            or not 2 <= self.grey_levels <= MOST_GREY_LEVELS
        ):
            raise InputError(
                f"The number of grey levels is {self.grey_levels!r}. "
                f"Give a whole number from 2 to {MOST_GREY_LEVELS}."
            )
        if self.quantisation not in get_args(Quantisation):
            raise InputError(
                f"The quantisation is {self.quantisation!r}. "
                f"Give {' or '.join(get_args(Quantisation))}."
            )
