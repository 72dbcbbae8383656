"""Options of extraction."""

from dataclasses import dataclass

from sureness.errors import InputError
from sureness.settings.features import FeatureSettings
from sureness.settings.randomness import check_random_seed
from sureness.settings.segmentation import MIN_ENHANCEMENT

MOST_SEED_REPEATS = 1000


@dataclass(frozen=True, kw_only=True)
class ExtractionSettings(FeatureSettings):
    """How lesions are outlined and measured.

    Parameters
    ----------
    min_enhancement
        Least peak enhancement, as a fraction, that a lesion outlined from a seed must have.
    seed_repeats
        Segment each lesion again from this many other points inside it, and report the Dice and
        each feature's intraclass correlation.
    random_seed
        Seed of the choice of those points.
    """

    min_enhancement: float = MIN_ENHANCEMENT
    seed_repeats: int = 0
    random_seed: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 <= self.min_enhancement < 10:
            raise InputError(
                f"The least enhancement is {self.min_enhancement}. "
                "Give a fraction of 0 or more, such as 0.4 for 40%."
            )
        if self.seed_repeats not in range(MOST_SEED_REPEATS + 1):
            raise InputError(
                f"The number of seed repeats is {self.seed_repeats!r}. "
                f"Give a whole number from 0 to {MOST_SEED_REPEATS}."
            )
        check_random_seed(self.random_seed)
