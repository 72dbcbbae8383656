"""Options of the whole pipeline: those of its three steps, with one random seed."""

from dataclasses import dataclass, fields
from typing import TypeVar

from sureness.errors import InputError
from sureness.settings.evaluation import EvaluationSettings
from sureness.settings.extraction import ExtractionSettings
from sureness.settings.robustness import RobustnessSettings

Step = TypeVar("Step", ExtractionSettings, EvaluationSettings, RobustnessSettings)


@dataclass(frozen=True, kw_only=True)
class PipelineSettings(RobustnessSettings, ExtractionSettings, EvaluationSettings):
    """How lesions are measured, classified and compared between conditions.

    Parameters
    ----------
    condition
        Column of a condition, such as biopsy status or scanner. Adds the robustness analysis, and
        the classifiers' AUC within each condition.
    resamples
        Number of bootstrap resamples. By default 2000, and 400 a feature for robustness.
    random_seed
        Seed of every random choice.
    """

    resamples: int | None = None  # type: ignore[assignment]

    def __post_init__(self) -> None:
        # Each step checks its own options, now rather than after hours of extraction.
        self.of(ExtractionSettings)
        self.of(EvaluationSettings)
        if self.condition:
            self.of(RobustnessSettings)
        elif self.by or self.reference or self.pair or self.breakdown:
            raise InputError("--by, --reference, --pair and --breakdown need a --condition.")

    def of(self, step: type[Step]) -> Step:
        """One step's options. Those that are None take the step's own default."""
        values = {field.name: getattr(self, field.name) for field in fields(step)}
        return step(**{name: value for name, value in values.items() if value is not None})
