"""The preparation of features, which each model learns from its own training lesions.

`Table.prepare` fits it and `prepared` applies it: for the compiled classifiers, for scikit-learn's,
and for new lesions. A further step needs a field in `Preparation` and a line in each of those two.
model.npz stores every field. Standardisation comes last, and is folded into the models' weights.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from sureness.classifiers.algebra import new_matrix
from sureness.jit import LANES, Counts, Floats, Indices, kernel, load, store, vector_kernel
from sureness.stats.resampling import N_FOLDS

CONSTANT = 1e-12
"""A feature whose deviation is below this share of its usual size varies only by rounding."""


class Preparation(NamedTuple):
    """Of many models of the same features."""

    centre: Floats
    scale: Floats
    """(x - centre) / scale is near 1 in size. That helps the arithmetic, and changes no model."""
    medians: Floats
    """(model, feature): what stands in for a missing value."""

    def scaled(self, features: Floats) -> Floats:
        return np.ascontiguousarray((features - self.centre) / self.scale)

    def apply(self, features: Floats, model: int) -> Floats:
        """The features in their own units. A value that needs no change keeps every digit."""
        scaled = self.scaled(features)
        ready = _prepare_all(scaled, self, model)
        return np.where(ready == scaled, features, self.centre + self.scale * ready)


@kernel
def prepared(scaled: Floats, lesion: int, j: int, preparation: Preparation, model: int) -> float:
    """A lesion's feature j, as one model takes it."""
    value = scaled[lesion, j]
    return preparation.medians[model, j] if np.isnan(value) else value


@dataclass(frozen=True, eq=False)
class Table:
    """The lesions from which training sets are drawn."""

    scaled: Floats
    positive: Floats
    centre: Floats
    scale: Floats
    order: Indices
    """(feature, place): the lesions by rising value, missing ones last."""

    @classmethod
    def of(cls, features: ArrayLike, positive: ArrayLike) -> Self:
        values = np.asarray(features, float)
        sizes = np.where(values == 0, np.nan, np.abs(values))
        centre, scale = _middle(values, default=0), _middle(sizes, default=1)
        scaled = np.ascontiguousarray((values - centre) / scale)
        order = np.ascontiguousarray(np.argsort(scaled.T, axis=1))
        return cls(scaled, np.array(positive, float), centre, scale, order)

    def prepare(self, weights: ArrayLike) -> Preparation:
        """Fit the preparation to each row of (model, lesion) weights."""
        medians = _medians(self.scaled, self.order, np.array(weights, float))
        return Preparation(self.centre, self.scale, medians)


class LinearModels(NamedTuple):
    """Many models of the same features, one a row."""

    preparation: Preparation
    weights: Floats
    """(model, feature), with each model's own standardisation and calibration folded in."""
    intercepts: Floats

    @classmethod
    def of(cls, preparation: Preparation, coefficients: Floats) -> Self:
        """From weights with the intercept last."""
        return cls(preparation, coefficients[:, :-1].copy(), coefficients[:, -1].copy())

    def logits(self, features: Floats) -> Floats:
        """(model, lesion), from features in their own units."""
        return _logits(self.preparation.scaled(features), *self)


def join(parts: Iterable[Preparation]) -> Preparation:
    """The models of several batches, in order."""
    fields = zip(*parts, strict=True)
    return Preparation(*(field[0] if field[0].ndim == 1 else np.vstack(field) for field in fields))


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


@vector_kernel
def training_set(
    features: Floats,
    response: Floats,
    weights: Floats,
    folds: Counts,
    preparation: Preparation,
    model: int,
) -> TrainingSet:
    """One model's training lesions, prepared and standardised."""
    (n_lesions, n_features), medians = features.shape, preparation.medians[model]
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
        lesion, row = lesions[i], rows[i]
        for j in range(n_features):
            row[j] = prepared(features, lesion, j, preparation, model) - medians[j]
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


def _middle(values: Floats, default: float) -> Floats:
    """A middle known value of each column."""
    known = np.count_nonzero(~np.isnan(values), axis=0)
    return np.nan_to_num(np.sort(values, axis=0)[known // 2, np.arange(len(known))], nan=default)


@kernel
def _medians(features: Floats, order: Indices, weights: Floats) -> Floats:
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


@kernel
def _prepare_all(scaled: Floats, preparation: Preparation, model: int) -> Floats:
    ready = np.empty_like(scaled)
    for lesion, j in np.ndindex(scaled.shape):
        ready[lesion, j] = prepared(scaled, lesion, j, preparation, model)
    return ready


@vector_kernel
def _logits(
    scaled: Floats, preparation: Preparation, weights: Floats, intercepts: Floats
) -> Floats:
    # Not BLAS, whose rounding depends on a row's place: equal lesions must get equal outputs.
    logits = np.empty((len(weights), len(scaled)))
    for model in range(len(weights)):
        for lesion in range(len(scaled)):
            total = 0.0
            for j in range(scaled.shape[1]):
                total += weights[model, j] * prepared(scaled, lesion, j, preparation, model)
            logits[model, lesion] = total + intercepts[model]
    return logits
