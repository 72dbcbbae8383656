"""One resample's training set, imputed and standardised, as both classifiers take it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sureness.classifiers.algebra import Floats, Indices, new_matrix
from sureness.classifiers.lanes import LANES, load, store
from sureness.jit import kernel, vector_kernel
from sureness.stats.resampling import N_FOLDS

CONSTANT = 1e-12
"""A feature whose deviation is below this share of its usual size varies only by rounding."""


class TrainingSet(NamedTuple):
    """The distinct lesions drawn, fold after fold."""

    rows: Floats
    """Standardised features, then a column of ones, then the response."""
    counts: Floats
    lesions: Indices
    fold_starts: Indices
    means: Floats
    inverse_deviations: Floats
    """0 for a constant feature."""


@kernel
def resample_medians(features: Floats, order: Indices, weights: Floats) -> Floats:
    """(model, feature): the median of the known values, copies counted; 0 if there is none."""
    medians = np.zeros((len(weights), len(order)))
    for model in range(len(weights)):
        drawn = 0.0
        for weight in weights[model]:
            drawn += weight
        for j in range(len(order)):
            known, last = drawn, order.shape[1] - 1
            while last >= 0 and np.isnan(features[order[j, last], j]):
                known -= weights[model, order[j, last]]
                last -= 1
            passed, lower = 0.0, np.nan
            for place in range(last + 1):
                passed += weights[model, np.uintp(order[j, place])]
                if 2 * passed >= known:
                    if np.isnan(lower):
                        lower = features[order[j, place], j]
                    if 2 * passed > known:
                        medians[model, j] = (lower + features[order[j, place], j]) / 2
                        break
    return medians


@vector_kernel
def training_set(
    features: Floats, response: Floats, weights: Floats, folds: NDArray[np.uint8], medians: Floats
) -> TrainingSet:
    n_lesions, n_features = features.shape
    lesions = np.zeros(n_lesions + 1, np.intp)
    fold_starts = np.zeros(N_FOLDS + 1, np.intp)
    n_rows = 0
    for fold in range(N_FOLDS):
        for lesion in range(n_lesions):
            lesions[n_rows] = lesion
            n_rows += (weights[lesion] > 0) & (folds[lesion] == fold)
        fold_starts[fold + 1] = n_rows

    rows, counts = new_matrix(n_rows, n_features + 2), np.zeros(n_rows)
    width = rows.shape[1]
    means, squares, drawn = np.zeros(width), np.zeros(width), 0.0
    for i in range(n_rows):
        count = counts[i] = weights[lesions[i]]
        drawn += count
        # Taken about the median, a constant is exactly 0, and one pass loses no digits.
        given, row = features[lesions[i]], rows[i]
        for j in range(n_features):
            offset = given[j] - medians[j]
            row[j] = 0.0 if np.isnan(offset) else offset
        for j in range(0, width, LANES):
            offsets = load(row, j)
            store(means, j, load(means, j) + count * offsets)
            store(squares, j, load(squares, j) + count * offsets * offsets)

    inverse_deviations = np.zeros(width)
    for j in range(n_features):
        means[j] /= drawn
        variance = squares[j] / drawn - means[j] * means[j]
        inverse_deviations[j] = 1 / np.sqrt(variance) if variance > CONSTANT**2 else 0.0
    for i in range(n_rows):
        for j in range(0, width, LANES):
            offsets = load(rows, (i, j)) - load(means, j)
            store(rows, (i, j), offsets * load(inverse_deviations, j))
        rows[i, n_features], rows[i, n_features + 1] = 1.0, response[lesions[i]]
    for j in range(n_features):
        means[j] += medians[j]
    return TrainingSet(
        rows, counts, lesions[:n_rows], fold_starts, means[:n_features], inverse_deviations
    )


@kernel
def unstandardise(training: TrainingSet, model: Floats, out: Floats) -> None:
    """Restate weights and an intercept for the features as they were given."""
    intercept = model[len(training.means)]
    for j in range(len(training.means)):
        out[j] = model[j] * training.inverse_deviations[j]
        intercept -= out[j] * training.means[j]
    out[len(training.means)] = intercept
