"""Fitted linear models as plain arrays."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sureness.jit import vector_kernel


@dataclass(frozen=True, eq=False)
class LinearModels:
    """Many models of the same features, one a row."""

    centre: NDArray[np.float64]
    scale: NDArray[np.float64]
    """With `centre`, the units of the arrays below: they only keep the arithmetic well scaled."""
    medians: NDArray[np.float64]
    """(model, feature): what stands in for a missing value."""
    weights: NDArray[np.float64]
    """(model, feature), with each model's own standardisation and calibration folded in."""
    intercepts: NDArray[np.float64]

    def logits(self, features: NDArray[np.float64]) -> NDArray[np.float64]:
        """(model, lesion), from features in their own units."""
        scaled = np.ascontiguousarray((features - self.centre) / self.scale)
        return _logits(scaled, self.medians, self.weights, self.intercepts)


@vector_kernel
def _logits(
    features: NDArray[np.float64],
    medians: NDArray[np.float64],
    weights: NDArray[np.float64],
    intercepts: NDArray[np.float64],
) -> NDArray[np.float64]:
    # Not BLAS, whose rounding depends on a row's place: equal lesions must get equal outputs.
    logits = np.empty((len(weights), len(features)))
    for model in range(len(weights)):
        for lesion in range(len(features)):
            total = 0.0
            for j in range(features.shape[1]):
                value = features[lesion, j]
                total += weights[model, j] * (medians[model, j] if np.isnan(value) else value)
            logits[model, lesion] = total + intercepts[model]
    return logits
