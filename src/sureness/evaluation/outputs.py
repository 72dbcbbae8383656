"""What a classifier said about each lesion in each resample. Every analysis starts here."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from sureness.classifiers.linear import LinearModels


@dataclass(frozen=True, eq=False, kw_only=True)
class ClassifierOutputs:
    """Outputs and thresholds are logits at the stated prevalence, so that none saturates.

    Arrays over models have a row for each resample, and then the full-data model's.
    """

    logits: NDArray[np.float64]
    """(model, lesion). NaN where outputs computed elsewhere leave a lesion or a model out."""
    thresholds: Mapping[str, NDArray[np.float64]]
    """(model,) for each known rule: "out-of-fold", "training", or "given" with outside outputs."""
    models: LinearModels | None = None
    selected: NDArray[np.bool_] | None = None
    """(model, feature), for a classifier that selects features."""
    new_logits: NDArray[np.float64] | None = None
    """(model, new lesion), if new lesions were scored during fitting."""
    events: Mapping[str, int] = field(default_factory=dict)
    """In how many resamples each irregular thing happened, by a phrase that describes it."""
