"""Each option with its type, default and help, written once for the command line and Python.

Nothing here loads NumPy, so that `--help` is quick.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from numbers import Integral
from os import PathLike, fspath
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args

from sureness.errors import InputError
from sureness.settings.features import MIN_ENHANCEMENT, FeatureSettings

ThresholdRule = Literal["out-of-fold", "training"]
DemoData = Literal["phantoms", "wisconsin"]
OutputPrevalence = float | Mapping[str, float] | None

DEMO_FOLDER = Path("sureness-demo")
MOST_SEED_REPEATS = 1000
FEWEST_ROBUSTNESS_RESAMPLES = 100
"""With fewer, a 95% interval has next to nothing outside it."""


@dataclass(frozen=True, kw_only=True)
class Columns:
    """The part that each column plays.

    Parameters
    ----------
    label
        Column that holds the diagnosis.
    positive
        Value of the label that marks the positive class, such as "malignant".
    negative
        Value that marks the negative class. Needed where the label has more than two values.
    id
        Column that identifies each lesion, if it is not named "id".
    group
        Column that identifies the patient, where a patient can have several lesions.
    labels
        A second table with the labels and conditions, joined by identifier.
    features
        Features to use: names, globs, a preset (all, non-size, size, sureness-32), feature codes
        or a file of names. "all,age" adds a column to the default.
    exclude
        Columns not to use as features, given in the same way.
    sheet
        Sheet of the workbook that holds the table.
    """

    label: str
    positive: str
    negative: str | None = None
    id: str | None = None
    group: str | None = None
    labels: Path | None = None
    features: tuple[str, ...] | None = None
    exclude: tuple[str, ...] | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        _hold_names(self, "features", "exclude")


@dataclass(frozen=True, kw_only=True)
class Workers:
    """Where the work is done, which changes no result.

    Parameters
    ----------
    jobs
        Number of cores to use. -1 is all that are usable.
    scheduler
        Address of a Dask scheduler, to spread extraction and slow classifiers over a cluster.
    """

    jobs: int = -1
    scheduler: str | None = None


@dataclass(frozen=True, kw_only=True)
class MeasurementSettings(FeatureSettings):
    """How a lesion is outlined and measured.

    Parameters
    ----------
    min_enhancement
        Least peak enhancement, as a fraction, that a lesion outlined from a seed must have.
    """

    min_enhancement: float = MIN_ENHANCEMENT

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 <= self.min_enhancement < 10:
            raise InputError(
                f"The least enhancement is {self.min_enhancement}. "
                "Give a fraction of 0 or more, such as 0.4 for 40%."
            )


@dataclass(frozen=True, kw_only=True)
class Step:
    """What the settings of every step have.

    Parameters
    ----------
    random_seed
        Seed of every random choice.
    """

    random_seed: int = 0

    def __post_init__(self) -> None:
        _check_count("random seed", self.random_seed, 0)

    def record(self) -> dict[str, Any]:
        """As summary.json has them: a list of names is written as on the command line."""
        return {
            name: ",".join(value) or None if isinstance(value, tuple) else value
            for name, value in asdict(self).items()
        }


@dataclass(frozen=True, kw_only=True)
class ExtractionSettings(Step, MeasurementSettings):
    """How a cohort is measured.

    Parameters
    ----------
    seed_repeats
        Segment each lesion again from this many random points inside it, and report the Dice and
        each feature's intraclass correlation.
    """

    seed_repeats: int = 0

    def __post_init__(self) -> None:
        Step.__post_init__(self)
        MeasurementSettings.__post_init__(self)
        _check_count("number of seed repeats", self.seed_repeats, 0, MOST_SEED_REPEATS)


@dataclass(frozen=True, kw_only=True)
class Resampling(Step):
    """How resamples are drawn.

    Parameters
    ----------
    resamples
        Number of bootstrap resamples.
    """

    resamples: int = 2000

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_count("number of resamples", self.resamples, 1)


@dataclass(frozen=True, kw_only=True)
class EvaluationSettings(Resampling):
    """How classifiers are trained and judged.

    Parameters
    ----------
    classifiers
        Any of lda, svm, logistic, rbf-svm and forest, separated by commas.
    target_sensitivity
        Sensitivity at which each resample sets its threshold.
    threshold_from
        Outputs on which the threshold is set: "out-of-fold", or "training" for the paper's rule.
    prevalence
        Prevalence at which outputs are stated. By default the cohort's.
    subgroup
        Column by whose values sureness and AUC are broken down, such as subtype or scanner.
    condition
        Column of an acquisition condition, to show how much of the AUC it could explain.
    size_features
        Columns for the size-only baseline. By default S1 to S4, if present.
    corrected
        Also train each classifier without copies, for corrected sureness, by which classifiers
        are compared. Turning it off nearly halves the time.
    save_outputs
        Also write every resample's outputs to outputs.npz.
    """

    classifiers: tuple[str, ...] = ("lda", "svm")
    target_sensitivity: float = 0.95
    threshold_from: ThresholdRule = "out-of-fold"
    prevalence: float | None = None
    subgroup: str | None = None
    condition: str | None = None
    size_features: tuple[str, ...] | None = None
    corrected: bool = True
    save_outputs: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        _hold_names(self, "classifiers", "size_features")
        if not 0 < self.target_sensitivity <= 1:
            raise InputError(
                f"The target sensitivity is {self.target_sensitivity}. "
                "Give a fraction above 0 and at most 1, such as 0.95."
            )
        _check_choice("Thresholds cannot come from", self.threshold_from, get_args(ThresholdRule))
        _check_prevalence(self.prevalence)

    @property
    def categories(self) -> tuple[str, ...]:
        """The columns that must be read as text."""
        return tuple(dict.fromkeys(filter(None, (self.subgroup, self.condition))))


@dataclass(frozen=True, kw_only=True)
class SummarySettings:
    """How outputs from elsewhere are read and judged. An outputs.npz of ours brings its own.

    Parameters
    ----------
    positive
        Value of the label that marks the positive class, unless it is 1 or true.
    negative
        Value that marks the negative class.
    target_sensitivity
        Set thresholds anew, for this sensitivity on the training outputs. By default those given
        are used, and otherwise the target is 0.95.
    threshold_from
        For an outputs.npz of ours, the other rule.
    prevalence
        Prevalence at which outputs are stated. By default the cohort's.
    output_prevalence
        Prevalence built into the outputs, such as 0.5 after balanced training. By default the
        cohort's. In Python it may also be a mapping from classifiers' names.
    subgroup
        Column by whose values sureness and AUC are broken down.
    condition
        Column of an acquisition condition, to show how much of the AUC it could explain.
    sheet
        Sheet of the workbook that holds the table.
    """

    positive: str | None = None
    negative: str | None = None
    target_sensitivity: float | None = None
    threshold_from: ThresholdRule | None = None
    prevalence: float | None = None
    output_prevalence: float | None = None
    subgroup: str | None = None
    condition: str | None = None
    sheet: str | None = None


@dataclass(frozen=True, kw_only=True)
class RobustnessSettings(Step):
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
        Columns whose values are counted by class and condition.
    resamples
        Number of bootstrap resamples. By default 400 for each feature, and at least 2000.
    """

    by: str | None = None
    reference: str | None = None
    margin: float = 0.10
    pair: str | None = None
    breakdown: tuple[str, ...] = ()
    resamples: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        _hold_names(self, "breakdown")
        if self.reference is not None:
            object.__setattr__(self, "reference", str(self.reference))
        if not 0 < self.margin < 1:
            raise InputError(
                f"The margin is {self.margin}. "
                "Give a difference in AUC between 0 and 1, such as 0.1."
            )
        if self.resamples is not None:
            _check_count("number of resamples", self.resamples, FEWEST_ROBUSTNESS_RESAMPLES)

    @property
    def categories(self) -> tuple[str, ...]:
        """The columns, beside the condition, that must be read as text."""
        return tuple(dict.fromkeys(filter(None, (self.by, self.pair, *self.breakdown))))


S = TypeVar("S", bound=Step)


@dataclass(frozen=True, kw_only=True)
class PipelineSettings(RobustnessSettings, EvaluationSettings, ExtractionSettings):
    """The settings of all three steps.

    Parameters
    ----------
    condition
        Column of a condition, such as biopsy status or scanner. Adds the robustness analysis, and
        the classifiers' AUC within each condition.
    resamples
        Number of bootstrap resamples. By default 2000, and 400 a feature for robustness.
    """

    resamples: int | None = None  # type: ignore[assignment]

    def __post_init__(self) -> None:
        self.of(ExtractionSettings)
        self.of(EvaluationSettings)
        if self.condition:
            self.of(RobustnessSettings)
        elif self.by or self.reference or self.pair or self.breakdown:
            raise InputError("--by, --reference, --pair and --breakdown need a --condition.")

    def of(self, step: type[S]) -> S:
        """One step's settings. Those that are None take the step's own default."""
        values = {field.name: getattr(self, field.name) for field in fields(step)}
        return step(**{name: value for name, value in values.items() if value is not None})


@dataclass(frozen=True, kw_only=True)
class DemoSettings(Step):
    """What the demo works on.

    Parameters
    ----------
    data
        "wisconsin" evaluates scikit-learn's real breast cytology table, in place of "phantoms".
    lesions
        Number of phantoms.
    resamples
        Number of bootstrap resamples. By default 2000, and 400 a feature for robustness.
    """

    data: DemoData = "phantoms"
    lesions: int = 120
    resamples: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_count("number of phantoms", self.lesions, 1)
        _check_choice("The demo's data cannot be", self.data, get_args(DemoData))


def split_names(names: str | PathLike[str] | Iterable[object]) -> tuple[str, ...]:
    """Names from a list, or from text in which commas part them."""
    if isinstance(names, PathLike):
        return (fspath(names),)
    if isinstance(names, str):
        return tuple(name.strip() for name in names.split(",") if name.strip())
    return tuple(map(str, names))


def name_classifiers(classifiers: str | Sequence[Any] | Mapping[str, Any] | Any) -> dict[str, Any]:
    """Each classifier under its name. An estimator without one is named after its class."""
    if isinstance(classifiers, str):
        classifiers = split_names(classifiers.lower())
    if isinstance(classifiers, Mapping):
        pairs = [(str(name), classifier) for name, classifier in classifiers.items()]
    else:
        listed = classifiers if isinstance(classifiers, list | tuple) else [classifiers]
        pairs = [(c.lower(),) * 2 if isinstance(c, str) else (type(c).__name__, c) for c in listed]
    check_classifier_names([name for name, _ in pairs])
    return dict(pairs)


def check_classifier_names(names: Sequence[str]) -> None:
    if not names or not all(names):
        raise InputError("A classifier is missing or has no name. Give one or more, such as lda.")
    for name in names:
        if names.count(name) > 1 or {f"{name}_rank", f"{name}_corrected"} & set(names):
            raise InputError(
                f"Two classifiers would share the columns of {name!r}. Give each a distinct name."
            )


def name_prevalences(given: OutputPrevalence, names: Sequence[str]) -> dict[str, float]:
    """The prevalence built into each classifier's outputs, where the user states one."""
    if given is None:
        return {}
    prevalences = dict(given) if isinstance(given, Mapping) else dict.fromkeys(names, given)
    for name, prevalence in prevalences.items():
        _check_prevalence(prevalence)
        if name not in names:
            raise InputError(f"output_prevalence names {name!r}; the classifiers are {names}.")
    return prevalences


def _hold_names(settings: object, *options: str) -> None:
    for option in options:
        if (names := getattr(settings, option)) is not None:
            object.__setattr__(settings, option, split_names(names))


def _check_count(what: str, count: object, least: int, most: int | None = None) -> None:
    if not isinstance(count, Integral) or not least <= int(count) <= (most or int(count)):
        span = f" from {least} to {most}" if most else f", {least} or more"
        raise InputError(f"The {what} is {count!r}. Give a whole number{span}.")


def _check_choice(refusal: str, choice: object, choices: Sequence[str]) -> None:
    if choice not in choices:
        raise InputError(f"{refusal} {choice!r}. Choose {' or '.join(choices)}.")


def _check_prevalence(prevalence: float | None) -> None:
    if prevalence is not None and not 0 < prevalence < 1:
        raise InputError(
            f"The prevalence is {prevalence}. Give a fraction between 0 and 1, such as 0.2."
        )
