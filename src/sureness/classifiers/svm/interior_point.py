"""The soft-margin problem, by Mehrotra's primal-dual interior-point method.

Minimise |w|² / 2 + Σ cost · slack, subject to margin + slack - surplus = 1, with slack and surplus
at least 0. A lesion's margin is row · model, where its row is its features and a 1, times its sign,
and the model is w and the intercept. The Lagrange multipliers of its surplus and slack are
cost · alpha and cost · mu, where alpha + mu = 1. At the solution, alpha is 0 for a lesion beyond
the margin, and 1 for one that violates it.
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
from sureness.classifiers.svm.warm_start import central_slacks
from sureness.jit import (
    LANES,
    Floats,
    Indices,
    filled,
    kernel,
    larger,
    largest,
    load,
    store,
    total,
    vector_kernel,
)

TOLERANCE = 1e-11
MEHROTRA_STEPS, MOST_STEPS = 25, 200
ROWS_PER_FEATURE = 1.8
"""With fewer, the rows' form is the less work."""

# The rows of the state, which has a column for each lesion. VIOLATION is 1 - margin. The method
# brings the complementarity products, ALPHA · SURPLUS and MU · SLACK, down to 0: their mean is the
# duality gap. D_ marks a Newton step, in which D_ALPHA = ALPHA_OFFSET - SCALING · D_MARGIN.
COST, VIOLATION, ALPHA, MU, SURPLUS, SLACK = range(6)
SCALING, TARGET_SURPLUS, TARGET_SLACK, ALPHA_OFFSET = range(6, 10)
D_MARGIN, D_ALPHA, D_SURPLUS, D_SLACK, WEIGHT = range(10, 15)
N_KEPT, N_FIELDS = 6, 15


@kernel
def minimise_hinge(
    rows: Floats,
    products: Floats,
    costs: Floats,
    size: int,
    model: Floats,
    gap: float,
    margin_error: float,
) -> bool:
    """Improve `model`, of `size` numbers, to the solution; say whether it got there.

    The method joins the central path at `gap`. `margin_error` is roughly how far the starting
    margins are from the path there; infinite if unknown. `products` is the rows' R Rᵀ, or empty.
    """
    margins, everyone = np.zeros(len(rows)), np.arange(max(len(rows), size))
    # Shrinking (fixing alpha early for lesions far from the margin) saves most of the work. If a
    # fixed lesion ends on the wrong side, it is tried with less shrinking, and at last with none.
    start = model.copy()
    for safety in (1.3, 4.0, np.inf):
        for j in range(len(model)):
            model[j] = start[j] if safety < np.inf else 0.0
        gap = gap if safety < np.inf else 1.0
        sides = np.zeros(len(rows))
        solved = _descend(
            rows, products, costs, size, model, gap, margin_error, safety, sides, everyone
        )
        project(rows, everyone[: len(rows)], model, margins)
        for i in range(len(rows)):
            solved &= sides[i] * (1 - margins[i]) >= 0
        if solved:
            break
    model[size - 1] += _centring_shift(rows, costs, size, margins)
    return solved


@kernel
def _descend(
    rows: Floats,
    products: Floats,
    costs: Floats,
    size: int,
    model: Floats,
    gap: float,
    margin_error: float,
    safety: float,
    sides: Floats,
    counting: Indices,
) -> bool:
    width = len(model)
    state, members = new_matrix(N_FIELDS, len(rows)), np.zeros(len(rows), np.intp)
    space, vectors = new_space(rows, products), new_matrix(2, width)
    step, fixed_sum = vectors[0], vectors[1]
    n = _start(rows, costs, model, gap, state, members)
    cost = _pad(state, n)
    dual_residual = 1.0  # bounds the distance of w from Σ cost · alpha · row

    for steps in range(MOST_STEPS):
        far = safety * (10 * gap + 4.5 * margin_error)
        kept = _shrink(rows, state, members, n, far, sides, fixed_sum)
        if kept < n:
            n, dual_residual = kept, max(dual_residual, gap)
            cost = _pad(state, n)
            gap = _advance(state, n, 0.0)[0] / (2 * cost)
        # Mehrotra's rule can cycle, so a search that drags on takes steps that must close the gap.
        mehrotra = steps < MEHROTRA_STEPS
        active = members[:n]
        _set_scaling(state, n)
        equations = set_equations(rows, products, active, state[WEIGHT], size, counting, space)

        for is_predictor in (True, False):
            for j in range(size):
                step[j] = fixed_sum[j] - (model[j] if j < size - 1 else 0.0)
            _set_offsets(state, n)
            add_rows(rows, active, state[WEIGHT], step)
            solve_equations(equations, rows, active, size, step)
            project(rows, active, step, state[D_MARGIN])
            longest, linear, quadratic = _newton_step(state, n)
            if is_predictor:
                length = min(1.0, longest)
                reduction = 1 + length * (linear + length * quadratic) / (2 * cost * gap)
                _set_targets(state, n, gap * (reduction**3 if mehrotra else 0.3), mehrotra)

        length = min(1.0, longest * (max(0.99, 1 - gap) if mehrotra else 0.9))
        if not mehrotra and quadratic > 0:
            length = min(length, -linear / (2 * quadratic))
        for j in range(size):
            model[j] += length * step[j]
        summed, margin_error = _advance(state, n, length)
        gap, dual_residual = summed / (2 * cost), dual_residual * (1 - length)
        if not max(gap, dual_residual) > TOLERANCE:
            return gap <= TOLERANCE
    return False


@vector_kernel
def _start(
    rows: Floats, costs: Floats, model: Floats, gap: float, state: Floats, members: Indices
) -> int:
    """Put each lesion with a cost on the central path at `gap`. Returns how many there are."""
    n = 0
    for i in range(len(rows)):
        if costs[i] > 0:
            members[n], state[COST, n] = i, costs[i]
            n += 1
    project(rows, members[:n], model, state[D_MARGIN])
    for k in range(n):
        violation = state[VIOLATION, k] = 1 - state[D_MARGIN, k]
        state[SLACK, k], state[SURPLUS, k] = central_slacks(violation, gap)
        state[ALPHA, k], state[MU, k] = gap / state[SURPLUS, k], gap / state[SLACK, k]
    return n


@vector_kernel
def _pad(state: Floats, n: int) -> float:
    """Fill the last register with costless lesions that never move; return the total cost."""
    for k in range(n, padded(n)):
        state[COST, k] = state[VIOLATION, k] = state[D_MARGIN, k] = 0.0
        state[ALPHA, k] = state[MU, k] = 0.5
        state[SURPLUS, k] = state[SLACK, k] = 1.0
    cost = 0.0
    for k in range(n):
        cost += state[COST, k]
    return cost


@kernel
def _set_scaling(state: Floats, n: int) -> None:
    """The scaling, -d alpha / d margin. Times the cost, it is a weight in the normal equations."""
    for k in range(0, n, LANES):
        alpha, mu = load(state, (ALPHA, k)), load(state, (MU, k))
        crossed = load(state, (SLACK, k)) * alpha + load(state, (SURPLUS, k)) * mu
        scaling = alpha * mu / crossed
        store(state, (SCALING, k), scaling)
        store(state, (WEIGHT, k), scaling * load(state, (COST, k)))
        store(state, (TARGET_SURPLUS, k), filled(0.0))
        store(state, (TARGET_SLACK, k), filled(0.0))


@kernel
def _set_targets(state: Floats, n: int, gap: float, mehrotra: bool) -> None:
    """The corrector's targets: both products at `gap`, less Mehrotra's second-order term."""
    for k in range(0, n, LANES):
        d_alpha = (1.0 if mehrotra else 0.0) * load(state, (D_ALPHA, k))
        surplus = (gap - d_alpha * load(state, (D_SURPLUS, k))) / load(state, (ALPHA, k))
        slack = (gap + d_alpha * load(state, (D_SLACK, k))) / load(state, (MU, k))
        store(state, (TARGET_SURPLUS, k), surplus)
        store(state, (TARGET_SLACK, k), slack)


@kernel
def _set_offsets(state: Floats, n: int) -> None:
    """The step in each alpha if the model did not move, and the multiplier that it would give."""
    for k in range(0, n, LANES):
        targets = load(state, (TARGET_SURPLUS, k)) - load(state, (TARGET_SLACK, k))
        offset = load(state, (SCALING, k)) * (load(state, (VIOLATION, k)) + targets)
        store(state, (ALPHA_OFFSET, k), offset)
        store(state, (WEIGHT, k), load(state, (COST, k)) * (load(state, (ALPHA, k)) + offset))


@kernel
def _newton_step(state: Floats, n: int) -> tuple[float, float, float]:
    """Each lesion's Newton step, given that of its margin.

    Returns the longest step that keeps all positive, and the linear and quadratic terms of the
    change in the summed products.
    """
    steepest = linear = quadratic = filled(0.0)
    for k in range(0, n, LANES):
        alpha, mu = load(state, (ALPHA, k)), load(state, (MU, k))
        surplus, slack = load(state, (SURPLUS, k)), load(state, (SLACK, k))
        d_alpha = load(state, (ALPHA_OFFSET, k)) - load(state, (SCALING, k)) * load(
            state, (D_MARGIN, k)
        )
        of_alpha, of_mu = d_alpha / alpha, d_alpha / mu
        d_surplus = load(state, (TARGET_SURPLUS, k)) - surplus * (1.0 + of_alpha)
        d_slack = load(state, (TARGET_SLACK, k)) - slack * (1.0 - of_mu)
        store(state, (D_ALPHA, k), d_alpha)
        store(state, (D_SURPLUS, k), d_surplus)
        store(state, (D_SLACK, k), d_slack)
        of_slacks = larger(-1.0 * d_surplus / surplus, -1.0 * d_slack / slack)
        steepest = larger(steepest, larger(of_slacks, larger(-1.0 * of_alpha, of_mu)))
        cost = load(state, (COST, k))
        linear = linear + cost * (alpha * d_surplus + mu * d_slack + d_alpha * (surplus - slack))
        quadratic = quadratic + cost * d_alpha * (d_surplus - d_slack)
    return 1 / largest(steepest), total(linear), total(quadratic)


@kernel
def _advance(state: Floats, n: int, length: float) -> tuple[float, float]:
    """Take the step. Returns the summed products, and the root mean square of D_MARGIN."""
    products = moves = filled(0.0)
    for k in range(0, n, LANES):
        d_alpha, d_margin = length * load(state, (D_ALPHA, k)), load(state, (D_MARGIN, k))
        alpha, mu = load(state, (ALPHA, k)) + d_alpha, load(state, (MU, k)) - d_alpha
        surplus = load(state, (SURPLUS, k)) + length * load(state, (D_SURPLUS, k))
        slack = load(state, (SLACK, k)) + length * load(state, (D_SLACK, k))
        store(state, (ALPHA, k), alpha)
        store(state, (MU, k), mu)
        store(state, (SURPLUS, k), surplus)
        store(state, (SLACK, k), slack)
        store(state, (VIOLATION, k), load(state, (VIOLATION, k)) - length * d_margin)
        products = products + load(state, (COST, k)) * (alpha * surplus + mu * slack)
        moves = moves + d_margin * d_margin
    return total(products), np.sqrt(total(moves) / n)


@kernel
def _shrink(
    rows: Floats,
    state: Floats,
    members: Indices,
    n: int,
    far: float,
    sides: Floats,
    fixed_sum: Floats,
) -> int:
    """Fix alpha at 0 or 1 for lesions far from the margin, if they are many. Counts the rest."""
    near = 0
    for k in range(n):
        near += abs(state[VIOLATION, k]) <= far
    if near > 0.8 * n or near < 2 * LANES:
        return n
    kept = 0
    for k in range(n):
        member, violation = members[k], state[VIOLATION, k]
        if abs(violation) <= far:
            members[kept] = member
            for field in range(N_KEPT):
                state[field, kept] = state[field, k]
            kept += 1
        else:
            sides[member] = violation
            multiplier = state[COST, k] if violation > 0 else 0.0
            for j in range(0, len(fixed_sum), LANES):
                store(fixed_sum, j, load(fixed_sum, j) + multiplier * load(rows, (member, j)))
    return kept


@kernel
def _centring_shift(rows: Floats, costs: Floats, size: int, margins: Floats) -> float:
    """Where a range of intercepts is equally good, the move to its middle, as libsvm has it."""
    slope, cost, up, down = 0.0, 0.0, np.inf, np.inf
    for i in range(len(rows)):
        if costs[i] > 0:
            sign = rows[i, size - 1]
            slope += sign * costs[i] * (margins[i] < 1)
            cost += costs[i]
            to_margin = sign * (1 - margins[i])
            up = min(up, to_margin if to_margin >= 0 else np.inf)
            down = min(down, -to_margin if to_margin <= 0 else np.inf)
    return (up - down) / 2 if abs(slope) < 1e-12 * cost and up + down < np.inf else 0.0


class Equations(NamedTuple):
    """The normal equations of a Newton step, (I + Rᵀ W R) step = residual, in the smaller form.

    R holds the rows that shrinking has kept, W their weights, and I has a 0 for the intercept. That
    is an equation for each feature. Woodbury's identity gives one for each row, on R Rᵀ + W⁻¹.
    """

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
