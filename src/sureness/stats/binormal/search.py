"""The search for the highest maximum of the proper binormal likelihood, by Newton's method.

A ray from the origin of the (h, c) plane holds curves of one shape, from chance outwards. Maxima
differ in that shape, h / c. So the likelihood is first profiled over a fan of rays on a coarse
table, and then each peak of that profile is climbed on the full one, at O(runs) a step.
"""

import math

import numpy as np

from sureness.jit import Floats, kernel, vector_kernel
from sureness.stats.binormal.likelihood import (
    BEND,
    CROSS_C,
    CROSS_H,
    DIAGONAL,
    GRADIENT,
    N_ROWS,
    OFF_DIAGONAL,
    PART,
    PIVOT,
    WHOLE,
    class_shares,
    newton_system,
)

MAX_C = 1 - 1e-7
_EDGE = 0.1
"""Below this h / |c| a curve cannot be told from one with d_a = 0, which has a climb of its own."""
_MAX_EVALUATIONS = 400
_MAX_GRID = 64

# Unit rays, from d_a = 0 with c < 0 round to d_a = 0 with c > 0.
_SHAPES = np.array([0, 1.3, 2, 2.7, 3.6, 4.8, 6.5, 12])  # h / |c|
_N_RAYS = 2 * len(_SHAPES)
_RAY_H = np.r_[_SHAPES, _SHAPES[::-1]] / np.hypot(1, np.r_[_SHAPES, _SHAPES[::-1]])
_RAY_C = np.repeat([-1, 1], len(_SHAPES)) * np.sqrt(1 - _RAY_H**2)
_TOLERANCE = 1e-8
_NEAR_CHANCE = 0.02
_CHANCE = 1e-6
"""A climb that ends this near the origin has found the chance line."""
_COARSE_SPACING = 1.2
_HOPELESS = 8.0
"""The fan is not followed further once the log-likelihood has fallen by this much."""
_CONTENDER = 3.0
"""A peak this far below the highest on the coarse table may still win on the full one."""
_LEVEL = 0.1
"""Rays this near the highest are climbed too: a level stretch can hide two maxima."""


@vector_kernel
def place_cuts(counts: Floats, h: float, c: float, cuts: Floats, work: Floats) -> None:
    """Cut-offs at which the model expects as many scores above as there are, both classes pooled.

    They are interpolated on a grid that spans both classes, and so come out in order.
    """
    negatives = positives = 0.0
    for k in range(len(cuts) + 1):
        negatives += counts[0, k]
        positives += counts[1, k]
    reach = math.sqrt(2 * math.log(negatives + positives)) + 0.3
    lowest, highest = (h / (2 * c), np.inf) if c < 0 else (-np.inf, h / (2 * c))
    size = max(16, min(len(cuts) // 16 * 8, _MAX_GRID))
    first, second = max((-h - reach) / (1 - c), lowest), max((h - reach) / (1 + c), lowest)
    first_step = (min((reach - h) / (1 - c), highest) - first) / (size - 1)
    second_step = (min((reach + h) / (1 + c), highest) - second) / (size - 1)
    grid, expected = np.empty(2 * size), np.empty(2 * size)
    taken = 0
    for i in range(2 * size):
        a = first + taken * first_step if taken < size else np.inf
        b = second + (i - taken) * second_step if i - taken < size else np.inf
        grid[i], expected[i] = min(a, b), 0.0
        taken += a <= b
    for label in range(2):
        class_shares(2.0 * label - 1, h, c, grid, work)
        for i in range(2 * size):
            share = work[WHOLE, i + 1] + work[PART, i + 1]
            expected[i] += share * (positives if label else negatives)
    above, at = negatives + positives, 1
    for i in range(len(cuts)):
        above -= counts[0, i] + counts[1, i]
        while at < 2 * size - 1 and expected[at] > above:
            at += 1
        fraction = (expected[at - 1] - above) / (expected[at - 1] - expected[at])
        cuts[i] = grid[at - 1] + fraction * (grid[at] - grid[at - 1])
    for row in range(GRADIENT):  # no share lies beyond the table's end, where the grid ran on
        work[row, len(cuts) + 1] = 0.0


@vector_kernel
def _eliminate_cuts(n: int, work: Floats) -> tuple[float, float, float, float, float, float]:
    """Factor the tridiagonal block in place, and sweep the gradient and border through it.

    Returns what this takes from each of `newton_system`'s sums; the first is twice the gain from
    moving the cut-offs alone. Far from a maximum, curvature of the wrong sign is left out.
    """
    exact, inverse, off, i = True, 0.0, 0.0, 0
    while i < n:
        bend = work[BEND, i] if exact else abs(work[BEND, i])
        pivot = work[DIAGONAL, i] + bend - off * off * inverse
        if exact and not pivot > 0:
            exact, inverse, off, i = False, 0.0, 0.0, 0
            continue
        inverse, off = 1 / pivot, work[OFF_DIAGONAL, i]
        work[PIVOT, i] = inverse
        i += 1
    gain = by_h = by_c = hh = hc = cc = g = a = b = factor = 0.0
    for i in range(n):
        g = work[GRADIENT, i] - factor * g
        a = work[CROSS_H, i] - factor * a
        b = work[CROSS_C, i] - factor * b
        inverse = work[PIVOT, i]
        factor = work[OFF_DIAGONAL, i] * inverse
        work[GRADIENT, i], work[OFF_DIAGONAL, i] = g * inverse, factor
        work[CROSS_H, i], work[CROSS_C, i] = a * inverse, b * inverse
        gain += g * g * inverse
        by_h += a * g * inverse
        by_c += b * g * inverse
        hh += a * a * inverse
        hc += a * b * inverse
        cc += b * b * inverse
    return gain, by_h, by_c, hh, hc, cc


@vector_kernel
def _step(
    h: float, c: float, by_h: float, by_c: float, hh: float, hc: float, cc: float, turns: bool
) -> tuple[float, float, float]:
    """Twice the promised gain, and the step in h and c, solved along the ray and then across it.

    Curvatures count by their size, so that the step always leads uphill.
    """
    radius = math.sqrt(h * h + c * c)
    x, y = h / radius, c / radius
    outwards = x * by_h + y * by_c
    curvature = abs(x * x * hh + 2 * x * y * hc + y * y * cc) + 1e-12
    along, across = max(outwards / curvature, -0.99 * radius), 0.0
    gain = along * (2 * outwards - along * curvature)
    if turns:
        coupling = (x * y * (cc - hh) + (x * x - y * y) * hc) / curvature
        sideways = x * by_c - y * by_h - coupling * outwards
        bend = y * y * hh - 2 * x * y * hc + x * x * cc - coupling * coupling * curvature
        across = sideways / (abs(bend) + 1e-12)
        across = max(-0.3 * radius, min(across, 0.3 * radius))
        gain += across * sideways
        along -= coupling * across
    along = max(-0.99 * radius, min(along, 1.0))
    step_h, step_c = x * along - y * across, y * along + x * across
    # Shorten a step that would leave h >= 0, or rush at |c| = 1.
    room = min(MAX_C, 0.75 + 0.25 * abs(c))
    shrink = 1.0
    if abs(c + step_c) > room:
        shrink = (math.copysign(room, step_c) - c) / step_c
    if shrink * step_h < -0.99 * h:
        shrink = -0.99 * h / step_h
    return gain, shrink * step_h, shrink * step_c


@vector_kernel
def climb(
    counts: Floats, h: float, c: float, turns: bool, tolerance: float, work: Floats
) -> tuple[float, float, float]:
    """(log-likelihood, h, c) at the maximum uphill of (h, c), along its ray unless it `turns`.

    It ends when a step promises less than `tolerance`, and counts that step as taken.
    """
    n = counts.shape[1] - 1
    cuts, step = np.empty(n), np.empty(n)
    best, length, step_h, step_c = -np.inf, 1.0, 0.0, 0.0
    for _ in range(_MAX_EVALUATIONS):
        if best == -np.inf:
            place_cuts(counts, h, c, cuts, work)
        new_h, new_c = h + length * step_h, c + length * step_c
        value, by_h, by_c, hh, hc, cc = newton_system(counts, new_h, new_c, cuts, work)
        if not value > best:
            if best == -np.inf:  # an outlier is impossible so far from chance
                h, c = 0.7 * h, 0.7 * c
                continue
            length /= 2
            if length < 1e-7:
                break
            for i in range(n):
                cuts[i] -= length * step[i]
            continue
        best, h, c = value, new_h, new_c
        if turns and h < _EDGE * abs(c):
            break

        cuts_gain, less_h, less_c, less_hh, less_hc, less_cc = _eliminate_cuts(n, work)
        gain, step_h, step_c = _step(
            h, c, by_h - less_h, by_c - less_c, hh - less_hh, hc - less_hc, cc - less_cc, turns
        )
        gain += cuts_gain
        if gain < 2 * tolerance:
            return best + gain / 2, h + step_h, c + step_c

        move, length = 0.0, 1.0
        for i in range(n - 1, -1, -1):
            own = work[GRADIENT, i] - work[CROSS_H, i] * step_h - work[CROSS_C, i] * step_c
            move = own - work[OFF_DIAGONAL, i] * move
            step[i] = move
            cuts[i] += move
    return best, h, c


@vector_kernel
def scratch(n_runs: int) -> Floats:
    """Working space for a table of up to so many runs, and for the grid of `place_cuts`."""
    return np.zeros((N_ROWS, max(n_runs, 2 * _MAX_GRID) + 1))


@kernel
def _coarsen(counts: Floats) -> Floats:
    """Merge runs to even steps of logit FPF + logit TPF, which keeps both tails in detail."""
    n = counts.shape[1] - 1
    if n <= 20:
        return counts
    negatives = positives = 0.0
    for k in range(n + 1):
        negatives += counts[0, k]
        positives += counts[1, k]
    place, below = np.empty(n), np.empty((2, n + 2))
    a = b = 0.0
    for i in range(n):
        a, b = a + counts[0, i], b + counts[1, i]
        odds = (a + 0.5) * (b + 0.5) / ((negatives - a + 0.5) * (positives - b + 0.5))
        place[i] = math.log(odds) / (2 * _COARSE_SPACING)
    below[0, 0] = below[1, 0] = a = b = 0.0
    kept = 1
    for i in range(n + 1):
        a, b = a + counts[0, i], b + counts[1, i]
        at_end = i < 2 or i > n - 3
        if at_end or np.floor(place[i - 1] + place[i]) != np.floor(place[i] + place[i + 1]):
            below[0, kept], below[1, kept] = a, b
            kept += 1
    coarse = np.empty((2, kept - 1))
    for k in range(kept - 1):
        coarse[0, k], coarse[1, k] = below[0, k + 1] - below[0, k], below[1, k + 1] - below[1, k]
    return coarse


@kernel
def _profile(counts: Floats, wilcoxon: float, work: Floats) -> tuple[Floats, Floats, float]:
    """The best log-likelihood on each ray, how far out it lies, and the highest of them all."""
    # The curves with this area lie roughly on an ellipse with these half-axes.
    area = max(wilcoxon, 0.55)
    h_axis = math.sqrt(-math.pi * math.log(4 * area * (1 - area))) / 2
    c_axis = math.tan(math.pi / 2 * (area - 0.5))
    values, radii, highest = np.empty(_N_RAYS), np.empty(_N_RAYS), -np.inf
    for side in range(2):
        value = np.inf
        for outwards in range(_N_RAYS // 2):
            ray = _N_RAYS // 2 + (outwards if side else -1 - outwards)
            if value > highest - _HOPELESS:
                x, y = _RAY_H[ray], _RAY_C[ray]
                radius = 1 / math.hypot(x / h_axis, y / c_axis)
                value, h, c = climb(counts, radius * x, radius * y, False, 0.005, work)
                radii[ray] = math.hypot(h, c)
            values[ray], highest = value, max(highest, value)
    return values, radii, highest


@kernel
def _is_promising(values: Floats, ray: int, highest: float) -> bool:
    """Whether the highest maximum of the full table may lie uphill of this ray."""
    last = _N_RAYS - 1
    if values[ray] < highest - _CONTENDER:
        return False
    if ray == 0 or ray == last or values[ray] > highest - _LEVEL:
        return True
    # A peak at d_a = 0 may lie just inside on the full table, so it hides no neighbour.
    left = values[ray - 1] if ray > 1 else -np.inf
    right = values[ray + 1] if ray < last - 1 else -np.inf
    return values[ray] >= max(left, right)


@kernel
def search(counts: Floats, wilcoxon: float) -> tuple[float, float, float]:
    """(log-likelihood, h, c) at the highest maximum."""
    work = scratch(counts.shape[1])
    values, radii, highest = _profile(_coarsen(counts), wilcoxon, work)
    best = (-np.inf, 0.0, 0.0)
    for ray in range(_N_RAYS):
        if not _is_promising(values, ray, highest):
            continue
        radius, turns = max(radii[ray], _NEAR_CHANCE), _RAY_H[ray] > 0
        value, h, c = -np.inf, radius * _RAY_H[ray], radius * _RAY_C[ray]
        # Turning is slow near the origin, and pointless on a ray that leads straight back to it.
        if radius == _NEAR_CHANCE or not turns:
            value, h, c = climb(counts, h, c, False, _TOLERANCE, work)
        if turns and math.hypot(h, c) > _CHANCE:
            value, h, c = climb(counts, h, c, turns, _TOLERANCE, work)
        if value > best[0]:
            best = (value, h, c) if math.hypot(h, c) > _CHANCE else (value, 0.0, 0.0)
    return best
