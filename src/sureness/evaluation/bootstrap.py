"""The outputs of classifiers on shared resamples, fitted here or elsewhere: what is analysed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from sureness.classifiers.preparation import LinearModels
from sureness.jit import Counts, Flags, Floats, Indices
from sureness.stats.permutation import ChanceTest
from sureness.stats.resampling import number_units

RESAMPLES_TO_TELL_UNITS = 256
"""Two patients are drawn equally often in a third of resamples, and never in so many."""


@dataclass(frozen=True, eq=False)
class DistinctFits:
    """Of models trained on each resample's distinct lesions. Arrays are as `ClassifierOutputs`'."""

    logits: Floats
    widening: float
    """Makes up for the lesions that these models share, in corrected sureness."""
    models: LinearModels | None = None
    new_logits: Floats | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class ClassifierOutputs:
    """Outputs and thresholds are logits at the stated prevalence, so that none saturates.

    Arrays over models have a row for each resample, and then the full-data model's.
    """

    logits: Floats
    """(model, lesion). NaN where outputs computed elsewhere leave a lesion or a model out."""
    thresholds: Mapping[str, Floats]
    """(model,) for each known rule: "out-of-fold", "training", or "given" with outside outputs."""
    prevalence: float | None = None
    """Built into outputs that were added to a file, until they are restated."""
    models: LinearModels | None = None
    selected: Flags | None = None
    """(model, feature), for a classifier that selects features."""
    new_logits: Floats | None = None
    """(model, new lesion), if new lesions were scored during fitting."""
    events: Mapping[str, int] = field(default_factory=dict)
    """In how many resamples each irregular thing happened, by a phrase that describes it."""
    calibrated: bool = False
    """Whether its scores were turned into outputs here, by Platt's sigmoid."""
    distinct: DistinctFits | None = None
    chance: ChanceTest | None = None
    """If the classifier was trained again on shuffled labels."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Bootstrap:
    """All that the analysis needs."""

    ids: NDArray[np.str_]
    positive: Flags
    class_names: tuple[str, str]
    counts: Counts
    """(resample, lesion): times drawn. Lesions with 0 are the resample's test set."""
    outputs: Mapping[str, ClassifierOutputs]
    prevalence: float
    """At which the outputs are stated."""
    baseline: ClassifierOutputs | None = None
    """Of a classifier that sees only `size_features`."""
    size_features: tuple[str, ...] = ()
    features: tuple[str, ...] = ()
    categories: Mapping[str, NDArray[np.str_]] = field(default_factory=dict)
    methods: Mapping[str, str] = field(default_factory=dict)
    """For each classifier that was fitted here: one of our names, or an estimator's repr."""
    n_patients: int | None = None
    """If patients were drawn, rather than lesions."""
    redrawn: int = 0
    selection_used_labels: bool = False

    @cached_property
    def tested(self) -> Flags:
        return self.counts == 0

    @cached_property
    def units(self) -> Indices:
        """Numbers the lesions that are always drawn together, as a patient's are."""
        draws = np.ascontiguousarray(self.counts[:RESAMPLES_TO_TELL_UNITS].T)
        return number_units(draws.view(f"V{draws[0].nbytes}")[:, 0], len(draws))

    @cached_property
    def times_tested(self) -> Indices:
        return np.count_nonzero(self.tested, axis=0)

    @cached_property
    def test_sizes(self) -> Indices:
        """(class, resample), the negative class first."""
        classes = (~self.positive, self.positive)
        return np.array([np.count_nonzero(self.tested & members, axis=1) for members in classes])

    @property
    def cohort_prevalence(self) -> float:
        return float(np.mean(self.positive))

    @property
    def labels(self) -> np.ndarray:
        """Each lesion's class under the user's name for it, or as 0 and 1 if it had none."""
        unnamed = self.class_names in (("negative", "positive"), ("0", "1"))
        return np.where(self.positive, *((1, 0) if unnamed else self.class_names[::-1]))
