"""The soft-margin problem, by Mehrotra's primal-dual interior-point method.

Minimise |w|² / 2 + Σ cost · max(0, 1 - row · model), where each row is a lesion's features and a 1,
times its sign, and the model is w and the intercept. A lesion's dual variable is cost · pull, with
pull in [0, 1]. At the solution, a lesion beyond the margin has no pull; one short of it has 1.
"""

import numpy as np

from sureness.classifiers.algebra import Floats, Indices, add_rows, new_matrix, padded, project
from sureness.classifiers.lanes import LANES, larger, largest, load, store, total, zeros
from sureness.classifiers.svm.equations import new_space, set_equations, solve_equations
from sureness.classifiers.svm.warm_start import central_slacks
from sureness.jit import kernel, vector_kernel

TOLERANCE = 1e-11
BOLD_STEPS, MOST_STEPS = 25, 200

# The rows of the state, which has a column for each lesion. The method keeps SHORTFALL equal to
# LOSS - SURPLUS and SPARE to 1 - PULL, and brings PULL · SURPLUS and SPARE · LOSS down to 0.
COST, SHORTFALL, PULL, SPARE, SURPLUS, LOSS = range(6)
STIFFNESS, AIM_SURPLUS, AIM_LOSS, PUSH, GAIN, D_PULL, D_SURPLUS, D_LOSS, WEIGHT = range(6, 15)
N_KEPT, N_FIELDS = 6, 15


@kernel
def minimise_hinge(
    rows: Floats,
    products: Floats,
    costs: Floats,
    size: int,
    model: Floats,
    gap: float,
    doubt: float,
) -> bool:
    """Improve `model`, of `size` numbers, to the solution; say whether it got there.

    The method joins the central path at `gap`. `doubt` is roughly how far the starting model's
    margins are from the path there; infinite if unknown. `products` is the rows' R Rᵀ, or empty.
    """
    margins, everyone = np.zeros(len(rows)), np.arange(max(len(rows), size))
    # Settling far lesions early saves most of the work. It is a guess, so it is checked, and
    # the rare wrong one is made again with more caution; at last with no guess, from nothing.
    start = model.copy()
    for caution in (1.3, 4.0, np.inf):
        for j in range(len(model)):
            model[j] = start[j] if caution < np.inf else 0.0
        gap = gap if caution < np.inf else 1.0
        sides = np.zeros(len(rows))
        solved = _descend(rows, products, costs, size, model, gap, doubt, caution, sides, everyone)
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
    doubt: float,
    caution: float,
    sides: Floats,
    counting: Indices,
) -> bool:
    width = len(model)
    state, members = new_matrix(N_FIELDS, len(rows)), np.zeros(len(rows), np.intp)
    space, vectors = new_space(rows, products), new_matrix(2, width)
    step, settled_pull = vectors[0], vectors[1]
    n = _start(rows, costs, model, gap, state, members)
    cost = _pad(state, n)
    imbalance = 1.0  # bounds how far the model is from the sum of the pulls

    for steps in range(MOST_STEPS):
        kept = _settle(
            rows, state, members, n, caution * (10 * gap + 4.5 * doubt), sides, settled_pull
        )
        if kept < n:
            n, imbalance = kept, max(imbalance, gap)
            cost = _pad(state, n)
            gap = _advance(state, n, 0.0)[0] / (2 * cost)
        # Mehrotra's rule can cycle, so a search that drags on takes steps that must close the gap.
        bold = steps < BOLD_STEPS
        active = members[:n]
        _stiffen(state, n)
        equations = set_equations(rows, products, active, state[WEIGHT], size, counting, space)

        for is_predictor in (True, False):
            for j in range(size):
                step[j] = settled_pull[j] - (model[j] if j < size - 1 else 0.0)
            _push(state, n)
            add_rows(rows, active, state[WEIGHT], step)
            solve_equations(equations, rows, active, size, step)
            project(rows, active, step, state[GAIN])
            reach, linear, quadratic = _follow(state, n)
            if is_predictor:
                length = min(1.0, reach)
                shrinkage = 1 + length * (linear + length * quadratic) / (2 * cost * gap)
                _aim(state, n, gap * (shrinkage**3 if bold else 0.3), bold)

        length = min(1.0, reach * (max(0.99, 1 - gap) if bold else 0.9))
        if not bold and quadratic > 0:
            length = min(length, -linear / (2 * quadratic))
        for j in range(size):
            model[j] += length * step[j]
        summed, doubt = _advance(state, n, length)
        gap, imbalance = summed / (2 * cost), imbalance * (1 - length)
        if not max(gap, imbalance) > TOLERANCE:
            return gap <= TOLERANCE
    return False


@vector_kernel
def _start(
    rows: Floats, costs: Floats, model: Floats, gap: float, state: Floats, members: Indices
) -> int:
    """Put each lesion where both of its products equal `gap`, and return how many there are."""
    n = 0
    for i in range(len(rows)):
        if costs[i] > 0:
            members[n], state[COST, n] = i, costs[i]
            n += 1
    project(rows, members[:n], model, state[GAIN])
    for k in range(n):
        shortfall = state[SHORTFALL, k] = 1 - state[GAIN, k]
        state[LOSS, k], state[SURPLUS, k] = central_slacks(shortfall, gap)
        state[PULL, k], state[SPARE, k] = gap / state[SURPLUS, k], gap / state[LOSS, k]
    return n


@vector_kernel
def _pad(state: Floats, n: int) -> float:
    """Fill the last register with costless lesions that never move; return the total cost."""
    for k in range(n, padded(n)):
        state[COST, k] = state[SHORTFALL, k] = state[GAIN, k] = 0.0
        state[PULL, k] = state[SPARE, k] = 0.5
        state[SURPLUS, k] = state[LOSS, k] = 1.0
    cost = 0.0
    for k in range(n):
        cost += state[COST, k]
    return cost


@kernel
def _stiffen(state: Floats, n: int) -> None:
    """How much each pull changes with the margin: its lesion's weight in the normal equations."""
    for k in range(0, n, LANES):
        pull, spare = load(state, (PULL, k)), load(state, (SPARE, k))
        slack = load(state, (LOSS, k)) * pull + load(state, (SURPLUS, k)) * spare
        stiffness = pull * spare / slack
        store(state, (STIFFNESS, k), stiffness)
        store(state, (WEIGHT, k), stiffness * load(state, (COST, k)))
        store(state, (AIM_SURPLUS, k), zeros())
        store(state, (AIM_LOSS, k), zeros())


@kernel
def _aim(state: Floats, n: int, gap: float, bold: bool) -> None:
    """Aim both products at `gap`; if bold, allowing for the predictor's second-order term."""
    for k in range(0, n, LANES):
        d_pull = (1.0 if bold else 0.0) * load(state, (D_PULL, k))
        surplus = (gap - d_pull * load(state, (D_SURPLUS, k))) / load(state, (PULL, k))
        loss = (gap + d_pull * load(state, (D_LOSS, k))) / load(state, (SPARE, k))
        store(state, (AIM_SURPLUS, k), surplus)
        store(state, (AIM_LOSS, k), loss)


@kernel
def _push(state: Floats, n: int) -> None:
    """The change in each pull if the model stayed, and the dual variable that it would give."""
    for k in range(0, n, LANES):
        aims = load(state, (AIM_SURPLUS, k)) - load(state, (AIM_LOSS, k))
        push = load(state, (STIFFNESS, k)) * (load(state, (SHORTFALL, k)) + aims)
        store(state, (PUSH, k), push)
        store(state, (WEIGHT, k), load(state, (COST, k)) * (load(state, (PULL, k)) + push))


@kernel
def _follow(state: Floats, n: int) -> tuple[float, float, float]:
    """Each lesion's step, given its GAIN in margin.

    Returns the longest step that keeps all positive, and the linear and quadratic terms of the
    change in the summed products.
    """
    steepest = linear = quadratic = zeros()
    for k in range(0, n, LANES):
        pull, spare = load(state, (PULL, k)), load(state, (SPARE, k))
        surplus, loss = load(state, (SURPLUS, k)), load(state, (LOSS, k))
        d_pull = load(state, (PUSH, k)) - load(state, (STIFFNESS, k)) * load(state, (GAIN, k))
        rise, fall = d_pull / pull, d_pull / spare
        d_surplus = load(state, (AIM_SURPLUS, k)) - surplus * (1.0 + rise)
        d_loss = load(state, (AIM_LOSS, k)) - loss * (1.0 - fall)
        store(state, (D_PULL, k), d_pull)
        store(state, (D_SURPLUS, k), d_surplus)
        store(state, (D_LOSS, k), d_loss)
        of_slacks = larger(-1.0 * d_surplus / surplus, -1.0 * d_loss / loss)
        steepest = larger(steepest, larger(of_slacks, larger(-1.0 * rise, fall)))
        cost = load(state, (COST, k))
        linear = linear + cost * (pull * d_surplus + spare * d_loss + d_pull * (surplus - loss))
        quadratic = quadratic + cost * d_pull * (d_surplus - d_loss)
    return 1 / largest(steepest), total(linear), total(quadratic)


@kernel
def _advance(state: Floats, n: int, length: float) -> tuple[float, float]:
    """Take the step. Returns the summed products, and the margins' typical gain in a whole step."""
    products = gains = zeros()
    for k in range(0, n, LANES):
        d_pull, gain = length * load(state, (D_PULL, k)), load(state, (GAIN, k))
        pull, spare = load(state, (PULL, k)) + d_pull, load(state, (SPARE, k)) - d_pull
        surplus = load(state, (SURPLUS, k)) + length * load(state, (D_SURPLUS, k))
        loss = load(state, (LOSS, k)) + length * load(state, (D_LOSS, k))
        store(state, (PULL, k), pull)
        store(state, (SPARE, k), spare)
        store(state, (SURPLUS, k), surplus)
        store(state, (LOSS, k), loss)
        store(state, (SHORTFALL, k), load(state, (SHORTFALL, k)) - length * gain)
        products = products + load(state, (COST, k)) * (pull * surplus + spare * loss)
        gains = gains + gain * gain
    return total(products), np.sqrt(total(gains) / n)


@kernel
def _settle(
    rows: Floats,
    state: Floats,
    members: Indices,
    n: int,
    far: float,
    sides: Floats,
    settled_pull: Floats,
) -> int:
    """Fix lesions far from the margin at no pull or all, if they are many. Returns the rest."""
    near = 0
    for k in range(n):
        near += abs(state[SHORTFALL, k]) <= far
    if near > 0.8 * n or near < 2 * LANES:
        return n
    kept = 0
    for k in range(n):
        member, shortfall = members[k], state[SHORTFALL, k]
        if abs(shortfall) <= far:
            members[kept] = member
            for field in range(N_KEPT):
                state[field, kept] = state[field, k]
            kept += 1
        else:
            sides[member] = shortfall
            pull = state[COST, k] if shortfall > 0 else 0.0
            for j in range(0, len(settled_pull), LANES):
                store(settled_pull, j, load(settled_pull, j) + pull * load(rows, (member, j)))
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
