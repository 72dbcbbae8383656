"""Options of the robustness analysis."""

from dataclasses import dataclass

from sureness.errors import InputError
from sureness.settings.evaluation import split_names
from sureness.settings.randomness import check_random_seed

FEWEST_RESAMPLES = 100
"""With fewer, a 95% interval has next to nothing outside it."""


@dataclass(frozen=True, kw_only=True)
class RobustnessSettings:
    """How features are compared between conditions.

    Parameters
    ----------
    by
        Column of strata, such as field strength. The analysis is repeated within each.
    reference
        The condition that each of the others is compared with. By default the first in order.
    margin
        The largest difference in AUC that counts as equivalent.
    pair
        Column that identifies the same lesion under different conditions.
    breakdown
        Columns whose values are counted by class and condition, separated by commas.
    resamples
        Number of bootstrap resamples. By default 400 for each feature, and at least 2000.
    random_seed
        Seed of the resamples.
    """

    by: str | None = None
    reference: str | None = None
    margin: float = 0.10
    pair: str | None = None
    breakdown: str | None = None
    resamples: int | None = None
    random_seed: int = 0

    def __post_init__(self) -> None:
        if not 0 < self.margin < 1:
            raise InputError(
                f"The margin is {self.margin}. "
                "Give a difference in AUC between 0 and 1, such as 0.1."
            )
        if self.resamples is not None and self.resamples < FEWEST_RESAMPLES:
            raise InputError(
                f"The number of resamples is {self.resamples}. "
                f"Intervals need at least {FEWEST_RESAMPLES}."
            )
        check_random_seed(self.random_seed)

    @property
    def breakdowns(self) -> list[str]:
        return split_names(self.breakdown or "")

    @property
    def categories(self) -> tuple[str, ...]:
        """The columns, beside the condition, that must be read as text."""
        return tuple(dict.fromkeys(filter(None, (self.by, self.pair, *self.breakdowns))))
