"""The search for the highest maximum of the proper binormal likelihood.

Maxima differ in the curve's shape, h / c. So the likelihood is first profiled over a fan of shapes
on a coarse table, and then each peak of that profile is climbed on the full one.
"""

import math

import numpy as np

from sureness.jit import kernel
from sureness.stats.binormal.likelihood import Floats
from sureness.stats.binormal.newton import climb, scratch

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
