"""The linear SVM with balanced classes, calibrated on out-of-fold scores."""

import numpy as np

from sureness.classifiers.algebra import add_rows, factorise, new_matrix, padded, project, solve
from sureness.classifiers.preparation import Preparation, TrainingSet, training_set, unstandardise
from sureness.classifiers.svm.interior_point import minimise_hinge, row_products
from sureness.classifiers.svm.warm_start import Hessian, approach, smoothed_hessian
from sureness.jit import Counts, Floats, Indices, kernel
from sureness.stats.decisions import fit_rising_platt
from sureness.stats.resampling import N_FOLDS

# These steer the search, and so the time. The solution is the same for any values.
COLD_GAPS, FAR_GAP, NEAR_GAP = (0.5, 0.15), 0.25, 0.035
SMOOTH_LESIONS_PER_FEATURE = 4
WIDE_LESIONS_PER_FEATURE = 3

FINISHED, FLAT, UNSOLVED = range(3)
EVENTS = {
    FLAT: "the calibration found no signal, so the output was the prevalence",
    UNSOLVED: "the solver stopped short of its tolerance",
}


@kernel
def fit_svm(
    features: Floats,
    positive: Floats,
    weights: Floats,
    folds: Counts,
    preparation: Preparation,
    c: float,
) -> tuple[Floats, Floats, Indices, Floats]:
    """For each row of weights: the model, out-of-fold scores, how it ended, and Platt's line.

    The line is yet to be applied to the first two.
    """
    n_features = features.shape[1]
    models = np.zeros((len(weights), n_features + 1))
    out_of_fold = np.zeros(weights.shape)
    endings = np.zeros(len(weights), np.intp)
    calibrations = np.zeros((len(weights), 2))
    for m in range(len(weights)):
        training = training_set(features, positive, weights[m], folds[m], preparation, m)
        labels, scores = np.zeros(len(training.rows)), np.zeros(len(training.rows))
        for i in range(len(labels)):
            labels[i] = positive[training.lesions[i]]
        if n_features <= len(labels):
            model, solved = _cross_fit(training.rows, n_features, training, labels, c, scores)
        else:
            model, solved = _cross_fit_in_span(training, labels, c, scores)
        unstandardise(training, model, models[m])
        slope, offset = fit_rising_platt(scores, labels, training.counts)
        calibrations[m, 0], calibrations[m, 1] = slope, offset
        endings[m] = UNSOLVED if not solved else FLAT if slope == 0 else FINISHED
        for i in range(len(labels)):
            out_of_fold[m, training.lesions[i]] = scores[i]
    return models, out_of_fold, endings, calibrations


@kernel
def _cross_fit(
    points: Floats, n_features: int, training: TrainingSet, labels: Floats, c: float, scores: Floats
) -> tuple[Floats, bool]:
    """Fit all the lesions, and from that start each set of four folds, to score the fifth."""
    n, size = len(labels), n_features + 1
    rows = new_matrix(n, size)
    for i in range(n):
        sign = rows[i, n_features] = 2 * labels[i] - 1
        for j in range(n_features):
            rows[i, j] = sign * points[i, j]

    wide = n < WIDE_LESIONS_PER_FEATURE * size
    products = row_products(rows if wide else rows[:0], size)

    model = np.zeros(rows.shape[1])
    costs = _balanced_costs(training.counts, labels, c, n, n)
    for gap in COLD_GAPS:
        hessian = smoothed_hessian(rows, costs, size, model, gap)
        approach(rows, costs, size, model, gap, hessian)
    # With many lesions short of the margin, the problem is smooth, and the folds are alike.
    project(rows, np.arange(n), model, scores)
    short = 0
    for margin in scores:
        short += margin < 1
    smooth = short > SMOOTH_LESIONS_PER_FEATURE * size
    if smooth:
        hessian = smoothed_hessian(rows, costs, size, model, 1.5 * NEAR_GAP)
        approach(rows, costs, size, model, NEAR_GAP, hessian)

    rough_model = model.copy()
    solved = _solve(rows, products, costs, size, model, hessian, smooth)
    for fold in range(N_FOLDS):
        start, stop = training.fold_starts[fold], training.fold_starts[fold + 1]
        costs = _balanced_costs(training.counts, labels, c, start, stop)
        fold_model = (rough_model if smooth and len(costs) else model).copy()
        if len(costs):
            solved &= _solve(rows, products, costs, size, fold_model, hessian, smooth)
        project(rows, np.arange(start, stop), fold_model, scores[start:])
        for i in range(start, stop):
            scores[i] *= rows[i, n_features]
    return model, solved


@kernel
def _solve(
    rows: Floats,
    products: Floats,
    costs: Floats,
    size: int,
    model: Floats,
    hessian: Hessian,
    smooth: bool,
) -> bool:
    margin_error = approach(rows, costs, size, model, NEAR_GAP, hessian) if smooth else np.inf
    return minimise_hinge(
        rows, products, costs, size, model, NEAR_GAP if smooth else FAR_GAP, margin_error
    )


@kernel
def _cross_fit_in_span(
    training: TrainingSet, labels: Floats, c: float, scores: Floats
) -> tuple[Floats, bool]:
    """With more features than lesions, fit as many coordinates as lesions, in the rows' span."""
    n, n_features = len(labels), len(training.means)
    counting = np.arange(n_features)
    factor = row_products(training.rows, n_features)
    for i in range(n):
        factor[i, i] += 1e-12 * n_features  # centred rows are dependent; this keeps a factor
    inverses = np.zeros(n)
    factorise(factor, n, counting, inverses)

    points = new_matrix(n, n)
    for k in range(n):
        root = np.sqrt(-inverses[k])
        points[k, k] = 1 / root if root > 0 else 0.0
        for i in range(k + 1, n):
            points[i, k] = factor[k, i] * root
    reduced, solved = _cross_fit(points, n, training, labels, c, scores)

    intercept, reduced[n] = reduced[n], 0.0
    multiples, model = np.zeros(padded(n)), np.zeros(training.rows.shape[1])
    project(points, counting[:n], reduced, multiples)
    solve(factor, n, inverses, multiples)
    add_rows(training.rows, counting[:n], multiples, model)
    model[n_features] = intercept
    return model, solved


@kernel
def _balanced_costs(counts: Floats, labels: Floats, c: float, start: int, stop: int) -> Floats:
    """C times count times n / (2 n_class), with no cost for the lesions from start to stop.

    Empty if those are a whole class, as resamples never have it: they cannot then be left out.
    """
    costs, drawn, positives = np.zeros(len(counts)), 0.0, 0.0
    for i in range(len(counts)):
        costs[i] = 0.0 if start <= i < stop else counts[i]
        drawn, positives = drawn + costs[i], positives + costs[i] * labels[i]
    for i in range(len(counts)):
        costs[i] *= c * drawn / (2 * (positives if labels[i] else drawn - positives))
    return costs if 0 < positives < drawn else costs[:0]
