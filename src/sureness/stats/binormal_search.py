"""The search for the highest maximum of the proper binormal likelihood.

Maxima differ in the curve's shape, h / c. So the likelihood is first profiled over a fan of shapes
on a coarse table, and then each peak of that profile is climbed on the full one.
"""

import math

import numpy as np
from numpy.typing import NDArray

from sureness.jit import kernel
from sureness.stats.binormal_likelihood import Floats
from sureness.stats.binormal_newton import CHANCE, climb, scratch

# Each ray as the angle atan(c / h), from d_a = 0 with c < 0 round to d_a = 0 with c > 0.
_HALF_FAN = np.arctan2(1, [12, 6.5, 4.8, 3.6, 2.7, 2, 1.3, 0])
_FAN = np.concatenate([-_HALF_FAN[::-1], _HALF_FAN])
_COARSE_SPACING = 1.2
_HOPELESS = 8.0
"""The fan is not followed further once the log-likelihood has fallen by this much."""
_CONTENDER = 3.0
"""A peak this far below the highest on the coarse table may still win on the full one."""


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
def _radius(angle: float, area: float) -> float:
    """Roughly how far along a ray the curve has this area."""
    h = 0.5 * (-math.log(4 * area * (1 - area)) * math.pi) ** 0.5
    c = math.tan(math.pi / 2 * (area - 0.5))
    return 1 / math.sqrt((math.cos(angle) / h) ** 2 + (math.sin(angle) / c) ** 2)


@kernel
def search(counts: Floats, wilcoxon: float) -> tuple[float, float, float]:
    """(log-likelihood, h, c) at the highest maximum."""
    work, coarse = scratch(counts.shape[1]), _coarsen(counts)
    n = len(_FAN)
    profile, radii = np.empty(n), np.empty(n)
    highest, area = -np.inf, max(wilcoxon, 0.55)
    for side in range(2):
        scale, value = 1.0, np.inf
        for outwards in range(n // 2):
            ray = n // 2 + outwards if side else n // 2 - 1 - outwards
            if value > highest - _HOPELESS:
                usual = _radius(_FAN[ray], area)
                h, c = usual * math.cos(_FAN[ray]), usual * math.sin(_FAN[ray])
                value, h, c = climb(coarse, h, c, side < 0, 0.02, work)
                radii[ray] = math.sqrt(h * h + c * c)
            profile[ray], highest = value, max(highest, value)

    best = (-np.inf, 0.0, 0.0)
    for ray in range(n):
        left, right = profile[max(ray - 1, 0)], profile[min(ray + 1, n - 1)]
        if profile[ray] < max(left, right, highest - _CONTENDER):
            continue
        # A peak at d_a = 0 is climbed there, and again from just inside.
        inner = min(max(ray, 1), n - 2)
        for start in range(min(ray, inner), max(ray, inner) + 1):
            radius = max(radii[start], 0.02)
            h, c = radius * math.cos(_FAN[start]), radius * math.sin(_FAN[start])
            found = climb(counts, h, c, start == inner, 1e-8, work)
            if found[0] > best[0]:
                best = found
    return best if abs(best[1]) + abs(best[2]) > 2 * CHANCE else (best[0], 0.0, 0.0)
