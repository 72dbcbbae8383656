"""The normal equations of a Newton step, (I + Rᵀ W R) step = residual, in the smaller form.

R holds the rows that shrinking has kept, W their weights, and I has a 0 for the intercept. That is
an equation for each feature. Woodbury's identity gives one for each row instead, on R Rᵀ + W⁻¹.
"""

from typing import NamedTuple

import numpy as np

from sureness.classifiers.algebra import (
    add_outer_products,
    add_rows,
    factorise,
    new_matrix,
    padded,
    project,
    solve,
)
from sureness.jit import Floats, Indices, kernel

ROWS_PER_FEATURE = 1.8
"""With fewer, the rows' form is the less work."""


class Equations(NamedTuple):
    by_row: bool
    factor: Floats
    inverses: Floats
    solved_signs: Floats
    """In the rows' form, the solution for the intercept's column."""


@kernel
def row_products(rows: Floats, n_columns: int) -> Floats:
    """R Rᵀ over the first columns, on and above the diagonal."""
    columns, products = new_matrix(n_columns, len(rows)), new_matrix(padded(len(rows)), len(rows))
    for i in range(len(rows)):
        for j in range(n_columns):
            columns[j, i] = rows[i, j]
    add_outer_products(columns, np.arange(n_columns), np.ones(n_columns), products)
    return products


@kernel
def new_space(rows: Floats, products: Floats) -> Floats:
    """Room for the equations in either form."""
    width = max(rows.shape[1], len(products))
    return new_matrix(width + 2, width).reshape(-1)


@kernel
def set_equations(
    rows: Floats,
    products: Floats,
    members: Indices,
    weights: Floats,
    size: int,
    counting: Indices,
    space: Floats,
) -> Equations:
    """`members` must be in rising order. Without `products`, the form is the features'."""
    by_row = len(products) > 0 and len(members) < ROWS_PER_FEATURE * size
    n = len(members) if by_row else size
    width = padded(n)
    used = space[: (width + 2) * width].reshape(width + 2, width)
    used.fill(0.0)
    factor, inverses, signs = used[:width], used[width], used[width + 1]
    if by_row:
        for k in range(n):
            source, target = products[members[k]], factor[k]
            for other in range(np.uintp(k), np.uintp(n)):
                target[other] = source[np.uintp(members[other])]
            target[k] += 1 / weights[k]
            signs[k] = rows[members[k], size - 1]
    else:
        for j in range(size - 1):
            factor[j, j] = 1.0
        add_outer_products(rows, members, weights, factor)
    factorise(factor, n, counting, inverses)
    if by_row:
        solve(factor, n, inverses, signs)
    return Equations(by_row, factor, inverses, signs)


@kernel
def solve_equations(
    equations: Equations, rows: Floats, members: Indices, size: int, step: Floats
) -> None:
    """Turn the residual, given in `step`, into the step."""
    by_row, factor, inverses, solved_signs = equations
    if not by_row:
        solve(factor, size, inverses, step)
        return
    multiples = np.zeros(len(factor))
    project(rows, members, step, multiples)
    solve(factor, len(members), inverses, multiples)
    excess, schur = step[size - 1], 0.0
    for k in range(len(members)):
        excess -= rows[members[k], size - 1] * multiples[k]
        schur += rows[members[k], size - 1] * solved_signs[k]
    for k in range(len(members)):
        multiples[k] = -multiples[k] - excess / schur * solved_signs[k]
    add_rows(rows, members, multiples, step)
    step[size - 1] = excess / schur
