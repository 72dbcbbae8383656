"""Stepwise selection by Wilks' lambda, and the linear discriminant of the features chosen.

With two classes this is stepwise regression on the label, and lambda is the share of the label's
scatter left unexplained. Only the chosen features' rows of the scatter matrix are ever formed.
"""

from typing import NamedTuple

import numpy as np

from sureness.classifiers.algebra import add_rows, new_matrix, project
from sureness.classifiers.preparation import Preparation, TrainingSet, training_set, unstandardise
from sureness.jit import LANES, Counts, Floats, Indices, filled, kernel, load, store, vector_kernel
from sureness.stats.resampling import N_FOLDS

LEAST_LAMBDA = 1e-8
COLLINEAR = 1e-8
"""A candidate with less than this share of its variance left over is skipped."""
NO_FOLD = N_FOLDS
FEWEST_SLOTS, SLOT_NUMBERS = 64, 2**20

FINISHED, NONE_ENTERED, CAPPED, SEPARATED, CYCLED = range(5)
EVENTS = {
    NONE_ENTERED: "no feature qualified, so the best one was taken",
    CAPPED: "selection was stopped at its cap on the number of features",
    SEPARATED: "selection was stopped before perfect separation",
    CYCLED: "selection was stopped because a set of features recurred",
}


class Rules(NamedTuple):
    enter: Floats
    """The F that a feature must exceed to enter, by residual degrees of freedom."""
    remove: Floats
    lesions_per_feature: float


class _Products(NamedTuple):
    """Weighted sums of products of the training set's columns, fold by fold, made on demand."""

    training: TrainingSet
    counting: Indices
    scratch: Floats
    squares: Floats
    """(fold, column)"""
    by_fold: Floats
    """(slot * N_FOLDS + fold, column). A slot for every column would not fit for a wide table."""
    owners: Indices
    """The column whose products each slot holds, or -1."""


class _Regression(NamedTuple):
    """Every column of the training set regressed on the columns chosen."""

    chosen: Indices
    slopes: Floats
    """(place in `chosen`, column)"""
    inflations: Floats
    """The diagonal of the inverse of the chosen columns' scatter."""
    scatters: Floats
    """Each column's residual sum of squares."""
    with_response: Floats
    """Each column's residual sum of products with the response."""


@kernel
def fit_stepwise(
    features: Floats,
    response: Floats,
    weights: Floats,
    folds: Counts,
    preparation: Preparation,
    rules: Rules,
) -> tuple[Floats, Floats, Indices]:
    """For each row of weights: a discriminant, out-of-fold scores and how selection ended."""
    models = np.zeros((len(weights), features.shape[1] + 1))
    out_of_fold = np.zeros(weights.shape)
    endings = np.zeros(len(weights), np.intp)
    n_columns = features.shape[1] + 2
    n_slots = min(n_columns, max(FEWEST_SLOTS, SLOT_NUMBERS // n_columns))
    by_fold = new_matrix(n_slots * N_FOLDS, n_columns)
    slopes = new_matrix(min(n_columns, len(features) + 1), n_columns)
    width = slopes.shape[1]
    fit = _Regression(
        np.zeros(width, np.intp), slopes, np.zeros(width), np.zeros(width), np.zeros(width)
    )
    model, counting = np.zeros(width), np.arange(max(len(features), width))
    scores = np.zeros(len(counting))
    for m in range(len(weights)):
        training = training_set(features, response, weights[m], folds[m], preparation, m)
        owners = np.full(n_slots, -1)
        products = _Products(training, counting, scores, _squares(training), by_fold, owners)
        for fold in range(N_FOLDS + 1):
            size, endings[m] = _select(products, fold, rules, fit)
            _discriminant(products, fold, fit, size, model)
            if fold != NO_FOLD:
                tested = counting[training.fold_starts[fold] : training.fold_starts[fold + 1]]
                project(training.rows, tested, model, scores)
                for k in range(len(tested)):
                    out_of_fold[m, training.lesions[tested[k]]] = scores[k]
        unstandardise(training, model, models[m])
    return models, out_of_fold, endings


@kernel
def _select(products: _Products, left_out: int, rules: Rules, fit: _Regression) -> tuple[int, int]:
    """Choose features without one fold. Place 0 of `fit.chosen` is the column of ones."""
    training = products.training
    ones = len(training.means)
    response = ones + 1
    distinct = len(training.rows)
    if left_out != NO_FOLD:
        distinct -= training.fold_starts[left_out + 1] - training.fold_starts[left_out]
    drawn = _sum_of_squares(products.squares, left_out, ones)
    most = max(1.0, distinct / rules.lesions_per_feature)

    fit.chosen[0] = ones
    size = 1
    _regress(products, left_out, fit, size)
    least_unexplained = LEAST_LAMBDA * fit.scatters[response]
    # Brent's test for a cycle: compare each set with one that is renewed ever more rarely.
    steps, fingerprint, landmark = 0, np.uint64(0), np.uint64(0)
    while True:
        unexplained = fit.scatters[response]
        best, gain = _best_candidate(fit, ones, COLLINEAR * drawn)
        freedom = drawn - size - 1
        qualifies = gain * freedom > _critical(rules.enter, freedom) * (unexplained - gain)
        if best >= 0 and (size == 1 or qualifies):
            separates = unexplained - gain < least_unexplained
            if size > most or size == len(fit.slopes):
                return size, CAPPED
            if separates and size > 1:
                return size, SEPARATED
            fit.chosen[size] = changed = best
            _enter(products, left_out, fit, size)
            size += 1
            if separates:
                fit.scatters[response] = least_unexplained
                return size, SEPARATED
            if not qualifies:
                return size, NONE_ENTERED
        else:
            worst, loss = _worst_chosen(fit, size, response)
            freedom = drawn - size
            if size <= 2 or loss * freedom >= _critical(rules.remove, freedom) * unexplained:
                return size, FINISHED
            changed = fit.chosen[worst]
            size -= 1
            fit.chosen[worst] = fit.chosen[size]
            _regress(products, left_out, fit, size)
        fingerprint ^= _scrambled(changed)
        steps += 1
        if fingerprint == landmark:
            return size, CYCLED
        if steps & (steps - 1) == 0:
            landmark = fingerprint


@kernel
def _scrambled(column: int) -> np.uint64:
    bits = np.uint64(column + 1) * np.uint64(0x9E3779B97F4A7C15)
    return (bits ^ (bits >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9)


@kernel
def _critical(by_freedom: Floats, freedom: float) -> float:
    return by_freedom[int(min(max(freedom, 0.0), len(by_freedom) - 1.0))]


@kernel
def _best_candidate(fit: _Regression, n_features: int, least_scatter: float) -> tuple[int, float]:
    best, best_gain = -1, -1.0
    for j in range(n_features):
        gain = fit.with_response[j] ** 2 / fit.scatters[j]
        # Rounding must not choose between a feature and its copy in other units.
        if fit.scatters[j] > least_scatter and gain > best_gain * (1 + 1e-9):
            best, best_gain = j, gain
    return best, best_gain


@kernel
def _worst_chosen(fit: _Regression, size: int, response: int) -> tuple[int, float]:
    worst, least_loss = 0, np.inf
    for place in range(1, size):
        loss = fit.slopes[place, response] ** 2 / fit.inflations[place]
        if loss < least_loss:
            worst, least_loss = place, loss
    return worst, least_loss


@kernel
def _regress(products: _Products, left_out: int, fit: _Regression, size: int) -> None:
    """Start afresh with the first `size` columns of `fit.chosen`."""
    _scatter_row(products, left_out, len(products.training.means) + 1, fit.with_response)
    for j in range(len(fit.scatters)):
        fit.scatters[j] = _sum_of_squares(products.squares, left_out, j)
    for place in range(size):
        _enter(products, left_out, fit, place)


@vector_kernel
def _enter(products: _Products, left_out: int, fit: _Regression, place: int) -> None:
    """Sweep on the column at `fit.chosen[place]`."""
    column, slopes, row = fit.chosen[place], fit.slopes, fit.slopes[place]
    _scatter_row(products, left_out, column, row)
    for earlier in range(place):
        products.scratch[earlier] = -row[fit.chosen[earlier]]
    add_rows(slopes, products.counting[:place], products.scratch, row)
    pivot, with_response = row[column], fit.with_response[column]
    for j in range(len(row)):
        row[j] /= pivot
        fit.scatters[j] -= pivot * row[j] * row[j]
        fit.with_response[j] -= with_response * row[j]
    fit.inflations[place] = 1 / pivot
    for earlier in range(place):
        shared = slopes[earlier, column]
        fit.inflations[earlier] += shared * shared / pivot
        for j in range(0, len(row), LANES):
            store(slopes, (earlier, j), load(slopes, (earlier, j)) - shared * load(row, j))


@kernel
def _scatter_row(products: _Products, left_out: int, column: int, out: Floats) -> None:
    training, slot = products.training, column % len(products.owners)
    first = slot * N_FOLDS
    if products.owners[slot] != column:
        products.owners[slot] = column
        for i in range(len(training.rows)):
            products.scratch[i] = training.counts[i] * training.rows[i, column]
        for fold in range(N_FOLDS):
            start, stop = training.fold_starts[fold], training.fold_starts[fold + 1]
            sums = products.by_fold[first + fold]
            sums.fill(0.0)
            add_rows(training.rows, products.counting[start:stop], products.scratch[start:], sums)
    for j in range(0, len(out), LANES):
        kept = filled(0.0)
        for fold in range(N_FOLDS):
            if fold != left_out:
                kept = kept + load(products.by_fold, (first + fold, j))
        store(out, j, kept)


@kernel
def _sum_of_squares(by_fold: Floats, left_out: int, column: int) -> float:
    total = 0.0
    for fold in range(N_FOLDS):
        total += by_fold[fold, column] if fold != left_out else 0.0
    return total


@vector_kernel
def _squares(training: TrainingSet) -> Floats:
    squares = np.zeros((N_FOLDS, training.rows.shape[1]))
    for fold in range(N_FOLDS):
        for i in range(training.fold_starts[fold], training.fold_starts[fold + 1]):
            for j in range(0, squares.shape[1], LANES):
                part = load(training.rows, (i, j))
                store(
                    squares, (fold, j), load(squares, (fold, j)) + training.counts[i] * part * part
                )
    return squares


@kernel
def _discriminant(
    products: _Products, left_out: int, fit: _Regression, size: int, model: Floats
) -> None:
    """The log likelihood ratio of two Gaussians that pool their covariance over n - 2.

    It is the regression's prediction, less its value midway between the class means, times
    (n - 2) over the residual sum of squares.
    """
    ones = fit.chosen[0]
    drawn = _sum_of_squares(products.squares, left_out, ones)
    share = _sum_of_squares(products.squares, left_out, ones + 1) / drawn
    unexplained = fit.scatters[ones + 1]
    explained = 1 - unexplained / (drawn * share * (1 - share))
    gain = (drawn - 2) / unexplained
    model.fill(0.0)
    for place in range(size):
        model[fit.chosen[place]] = gain * fit.slopes[place, ones + 1]
    model[ones] -= gain * (share + (0.5 - share) * explained)
