"""A cheap start for the interior-point method: a few steps on the hinge, smoothed by `gap`.

The smoothed problem's solution lies on that method's central path. One factorised Hessian serves as
preconditioner for every fold, so a step costs two passes over the rows and no new matrix.
"""

from typing import NamedTuple

import numpy as np

from sureness.classifiers.algebra import (
    add_outer_products,
    add_rows,
    factorise,
    new_matrix,
    project,
    solve,
)
from sureness.jit import Floats, vector_kernel

STEPS = 3


class Hessian(NamedTuple):
    factor: Floats
    inverses: Floats


@vector_kernel
def central_slacks(violation: float, gap: float) -> tuple[float, float]:
    """A lesion's slack and surplus on the central path, where its alpha is gap / surplus."""
    middle = gap + np.sqrt(violation * violation / 4 + gap * gap)
    return middle + violation / 2, middle - violation / 2


@vector_kernel
def smoothed_hessian(rows: Floats, costs: Floats, size: int, model: Floats, gap: float) -> Hessian:
    counting, weights = np.arange(max(len(rows), size)), np.zeros(len(rows))
    project(rows, counting[: len(rows)], model, weights)
    for i in range(len(rows)):
        slack, surplus = central_slacks(1 - weights[i], gap)
        weights[i] = costs[i] * gap / (slack * slack + surplus * surplus)
    hessian = Hessian(new_matrix(len(model), size), np.zeros(size))
    for j in range(size - 1):
        hessian.factor[j, j] = 1.0
    add_outer_products(rows, counting[: len(rows)], weights, hessian.factor)
    factorise(hessian.factor, size, counting, hessian.inverses)
    return hessian


@vector_kernel
def approach(
    rows: Floats, costs: Floats, size: int, model: Floats, gap: float, hessian: Hessian
) -> float:
    """Improve `model` by conjugate gradients. Returns how far the last step moved a margin."""
    n, everyone = len(rows), np.arange(len(rows))
    margins, d_margins, multipliers = np.zeros(n), np.zeros(n), np.zeros(n)
    vectors = new_matrix(4, size)
    descent, scaled, last_scaled, step = vectors[0], vectors[1], vectors[2], vectors[3]
    project(rows, everyone, model, margins)
    last_steepness, movement = np.inf, 0.0
    for _ in range(STEPS):
        for i in range(n):
            multipliers[i] = costs[i] * gap / central_slacks(1 - margins[i], gap)[1]
        for j in range(size):
            descent[j] = -model[j] if j < size - 1 else 0.0
        add_rows(rows, everyone, multipliers, descent)
        for j in range(size):
            last_scaled[j], scaled[j] = scaled[j], descent[j]
        solve(hessian.factor, size, hessian.inverses, scaled)
        steepness = overlap = 0.0
        for j in range(size):
            steepness += descent[j] * scaled[j]
            overlap += descent[j] * last_scaled[j]
        if not steepness > 1e-12:
            break
        for j in range(size):  # Polak and Ribière's direction
            step[j] = scaled[j] + max(0.0, (steepness - overlap) / last_steepness) * step[j]
        last_steepness = steepness

        project(rows, everyone, step, d_margins)
        length = 1.0
        for _ in range(2):
            better = _newton_length(costs, size, model, step, margins, d_margins, gap, length)
            length = min(max(better, length / 3), 2 * length)
        for j in range(size):
            model[j] += length * step[j]
        movement = 0.0
        for i in range(n):
            margins[i] += length * d_margins[i]
            movement += (length * d_margins[i]) ** 2 / n
    return np.sqrt(movement)


@vector_kernel
def _newton_length(
    costs: Floats,
    size: int,
    model: Floats,
    step: Floats,
    margins: Floats,
    d_margins: Floats,
    gap: float,
    length: float,
) -> float:
    slope = curvature = 0.0
    for j in range(size - 1):
        slope += (model[j] + length * step[j]) * step[j]
        curvature += step[j] * step[j]
    for i in range(len(costs)):
        slack, surplus = central_slacks(1 - margins[i] - length * d_margins[i], gap)
        slope -= costs[i] * d_margins[i] * gap / surplus
        curvature += costs[i] * d_margins[i] ** 2 * gap / (slack * slack + surplus * surplus)
    return length - slope / curvature
