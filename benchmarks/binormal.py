"""One proper binormal fit of 390 scores, beside a SciPy fit of the same likelihood."""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import minimize
from scipy.special import ndtr, ndtri, owens_t

from benchmarks.timing import Row, best_time
from sureness import fit_proper_binormal


def runs(y, scores):
    """(class, run) counts: distinct scores in order, with neighbours of one class merged."""
    _, level = np.unique(scores, return_inverse=True)
    counts = np.array([np.bincount(level, y == label) for label in (0, 1)])
    kind = np.sign(counts[1]) - np.sign(counts[0])
    starts = np.r_[True, (kind[1:] != kind[:-1]) | (kind[1:] == 0)]
    return np.add.reduceat(counts, np.flatnonzero(starts), axis=1)


def log_likelihood(counts, h, c, cuts):
    sign = np.array([[-1], [1]])
    z = -(1 + sign * c) * cuts
    above = ndtr(z + sign * h) + ndtr(z + h / c) - (c > 0)
    p = -np.diff(above, prepend=1, append=0)
    return np.sum(counts * np.log(np.maximum(p, 1e-300)))


def scipy_auc(y, scores):
    """L-BFGS-B with numerical gradients, from one start. Log gaps keep the cut-offs in order."""
    counts = runs(y, scores)
    cuts = 1.1 * ndtri(counts.sum(axis=0).cumsum()[:-1] / len(y))

    def loss(x):
        return -log_likelihood(counts, x[0], x[1], np.cumsum(np.r_[x[2], np.exp(x[3:])]))

    start = np.r_[0.5, -0.01, cuts[0], np.log(np.diff(cuts))]
    bounds = [(0, 5), (-0.99, 0.99)] + [(None, None)] * len(cuts)
    options = {"ftol": 1e-12, "maxfun": 10**6}
    h, c = minimize(loss, start, method="L-BFGS-B", bounds=bounds, options=options).x[:2]
    return 1 - 2 * owens_t(h * np.sqrt(2 / (1 + c * c)), (1 - c * c) / (2 * abs(c)))


def measure() -> Iterator[Row]:
    y = np.repeat([0, 1], [75, 315])
    scores = np.random.default_rng(0).normal(size=len(y)) + 1.3 * y
    seconds, fit = best_time(lambda: fit_proper_binormal(y, scores), repeats=50)
    peer_seconds, auc = best_time(lambda: scipy_auc(y, scores))
    np.testing.assert_allclose(fit.auc, auc, rtol=0, atol=2e-5)
    yield Row(
        "One proper binormal fit of 390 scores",
        seconds,
        "SciPy's L-BFGS-B on the same likelihood, one start",
        peer_seconds,
        f"AUC within {abs(fit.auc - auc):.0e}",
    )
