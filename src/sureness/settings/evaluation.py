"""Options of the sureness analysis."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from sureness.errors import InputError
from sureness.settings.randomness import check_random_seed

ThresholdRule = Literal["out-of-fold", "training"]
THRESHOLD_RULES = ("out-of-fold", "training")
OutputPrevalence = float | Mapping[str, float] | None


@dataclass(frozen=True, kw_only=True)
class EvaluationSettings:
    """How classifiers are trained and judged.

    Parameters
    ----------
    classifiers
        Separated by commas: lda, svm, logistic, rbf-svm, forest.
    resamples
        Number of bootstrap resamples.
    random_seed
        Seed of the resamples.
    target_sensitivity
        Sensitivity at which each resample sets its threshold.
    threshold_from
        Outputs on which the threshold is set. The paper's rule is "training".
    prevalence
        Prevalence at which outputs are stated. By default the cohort's.
    subgroup
        Column by whose values sureness and AUC are broken down, such as subtype or scanner.
    condition
        Column of an acquisition condition, to show how much of the AUC it could explain.
    size_features
        Columns for the size-only baseline, separated by commas. By default S1 to S4, if present.
    save_outputs
        Also write every resample's outputs to outputs.npz.
    """

    classifiers: str = "lda,svm"
    resamples: int = 2000
    random_seed: int = 0
    target_sensitivity: float = 0.95
    threshold_from: ThresholdRule = "out-of-fold"
    prevalence: float | None = None
    subgroup: str | None = None
    condition: str | None = None
    size_features: str | None = None
    save_outputs: bool = False

    def __post_init__(self) -> None:
        if not 0 < self.target_sensitivity <= 1:
            raise InputError(
                f"The target sensitivity is {self.target_sensitivity}. "
                "Give a fraction above 0 and at most 1, such as 0.95."
            )
        if self.threshold_from not in THRESHOLD_RULES:
            raise InputError(
                f"Thresholds cannot come from {self.threshold_from!r}. "
                f"Choose {' or '.join(THRESHOLD_RULES)}."
            )
        check_random_seed(self.random_seed)
        check_prevalence(self.prevalence)

    @property
    def categories(self) -> tuple[str, ...]:
        """The columns that must be read as text."""
        return tuple(dict.fromkeys(filter(None, (self.subgroup, self.condition))))


def check_prevalence(prevalence: float | None) -> None:
    if prevalence is not None and not 0 < prevalence < 1:
        raise InputError(
            f"The prevalence is {prevalence}. Give a fraction between 0 and 1, such as 0.2."
        )


def split_names(names: str) -> list[str]:
    return [name.strip() for name in names.split(",") if name.strip()]


def name_classifiers(classifiers: str | Sequence[Any] | Mapping[str, Any] | Any) -> dict[str, Any]:
    """Each classifier under its name. An estimator without one is named after its class."""
    if isinstance(classifiers, Mapping):
        pairs = [(str(name), classifier) for name, classifier in classifiers.items()]
    elif isinstance(classifiers, str):
        pairs = [(name, name) for name in split_names(classifiers.lower())]
    else:
        listed = classifiers if isinstance(classifiers, list | tuple) else [classifiers]
        pairs = [(c if isinstance(c, str) else type(c).__name__, c) for c in listed]
    check_classifier_names([name for name, _ in pairs])
    return dict(pairs)


def check_classifier_names(names: Sequence[str]) -> None:
    if not names or not all(names):
        raise InputError("A classifier is missing or has no name. Give one or more, such as lda.")
    for name in names:
        if names.count(name) > 1 or f"{name}_rank" in names:
            raise InputError(
                f"Two classifiers would share the columns of {name!r}. Give each a distinct name."
            )


def name_prevalences(given: OutputPrevalence, names: Sequence[str]) -> dict[str, float]:
    """The prevalence built into each classifier's outputs, where the user states one."""
    if given is None:
        return {}
    prevalences = dict(given) if isinstance(given, Mapping) else dict.fromkeys(names, given)
    for name, prevalence in prevalences.items():
        check_prevalence(prevalence)
        if name not in names:
            raise InputError(f"output_prevalence names {name!r}; the classifiers are {names}.")
    return prevalences
