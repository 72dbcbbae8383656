"""The proper binormal likelihood of a table of runs, and its Newton system.

`counts` is (class, run): negatives, then positives, from the lowest scores up. The parameters are
h = d_a sqrt(1 + c^2) / 2, c, and a cut-off v between each two runs. With s = -1 for negatives and
+1 for positives, the share of a class above v is

    Phi(-(1 + s c) v + s h) + Phi(-(1 + s c) v + h / c) - [c > 0].

The second term is the fold of the curve. It vanishes smoothly at c = 0, so c may change sign.
"""

import math

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial
from scipy.special import erfcx

from sureness.jit import Floats, vector_kernel

# Rows of the scratch array, which has a column for each cut-off and for each end of the scale.
WHOLE, PART, DENSITY, FOLD_DENSITY, BY_H, BY_C = range(6)  # a class's shares, and their slopes
RATIO, WEIGHT = 6, 7  # each run's count over its probability, and over the square of that
GRADIENT, CROSS_H, CROSS_C, OFF_DIAGONAL, PIVOT = range(8, 13)  # the cut-offs' part of the system
DIAGONAL, BEND = 13, 14  # the diagonal's part that is always positive, and the rest
N_ROWS = 15

_SMALLEST_PROBABILITY = 1e-150  # its square is still a number
_FAR = 26.0  # the density here is about as small


def _tail_polynomial() -> Floats:
    """Mills' ratio over t, as a polynomial in t = 4 / (4 + z), highest power first."""
    fit = Chebyshev.interpolate(
        lambda t: math.sqrt(math.pi / 2) * erfcx((4 / t - 4) / math.sqrt(2)) / t,
        18,
        domain=[4 / (4 + _FAR), 1],
    )
    return np.array(fit.convert(kind=Polynomial).coef[::-1], np.float64)


# The C library's erfc, exp and log take one number at a time. These series run in vector registers.
_TAIL = _tail_polynomial()
_EXP2 = np.array([math.log(2) ** n / math.factorial(n) for n in range(12, -1, -1)])
_ATANH = 2 / np.arange(19.0, 0, -2)
_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))


@vector_kernel
def class_shares(sign: float, h: float, c: float, cuts: Floats, work: Floats) -> None:
    """One class's share above each cut-off, as WHOLE + PART, and the densities of its two terms.

    PART sums the nearer tails, so that differences keep their digits at both ends of the scale.
    """
    n, slope = len(cuts), 1 + sign * c
    for i in range(n):
        work[WHOLE, i + 1], work[PART, i + 1] = -1.0 * (c > 0), 0.0
    for term in range(2):
        shift = h / c if term else sign * h
        for i in range(n):
            z = shift - slope * cuts[i]
            size = min(abs(z), _FAR)
            exponent = size * size * (-0.5 / math.log(2))
            power = np.floor(exponent + 0.5)
            t = 4 / (4 + size)
            density = ratio = 0.0
            for k in range(len(_EXP2)):
                density = density * (exponent - power) + _EXP2[k]
            for k in range(len(_TAIL)):
                ratio = ratio * t + _TAIL[k]
            scale = np.int64((np.int32(power) + 1023) << 52).view(np.float64)
            density *= scale * (size < _FAR) / math.sqrt(2 * math.pi)
            work[DENSITY + term, i + 1] = density
            work[WHOLE, i + 1] += 1.0 if z > 0 else 0.0
            work[PART, i + 1] += (-t if z > 0 else t) * ratio * density
    work[WHOLE, 0] = 1.0


@vector_kernel
def newton_system(
    counts: Floats, h: float, c: float, cuts: Floats, work: Floats
) -> tuple[float, float, float, float, float, float]:
    """The log-likelihood, its gradient in (h, c), and minus its Hessian (hh, hc, cc).

    The cut-offs' gradient and their tridiagonal and border blocks are left in `work`, which starts
    as zeros. The likelihood is -inf where a run's probability is not positive.
    """
    n, u = len(cuts), 1 / c
    total = by_h = by_c = hh = hc = cc = 0.0
    for row in range(GRADIENT, N_ROWS):
        for i in range(n):
            work[row, i] = 0.0
    for label in range(2):
        sign = 2.0 * label - 1
        slope = 1 + sign * c
        class_shares(sign, h, c, cuts, work)
        impossible = 0
        for k in range(n + 1):
            count = counts[label, k]
            # A select keeps the sums apart, so that reordering cannot round the tails away.
            p, whole = work[PART, k] - work[PART, k + 1], work[WHOLE, k] - work[WHOLE, k + 1]
            p = p if whole == 0 else p + whole
            p = p if count > 0 else 1.0
            impossible += not p > _SMALLEST_PROBABILITY
            # log p, from the exponent's bits and the series for 2 atanh
            bits = np.float64(p).view(np.int64)
            power = (bits - _ROOT_HALF_BITS) >> 52
            mantissa = np.int64(bits - (power << 52)).view(np.float64)
            x, series = (mantissa - 1) / (mantissa + 1), 0.0
            for j in range(len(_ATANH)):
                series = series * (x * x) + _ATANH[j]
            total += count * (x * series + np.int32(power) * math.log(2))
            inverse = 1 / p
            work[RATIO, k], work[WEIGHT, k] = count * inverse, count * inverse * inverse
        if impossible:
            return -np.inf, 0.0, 0.0, 0.0, 0.0, 0.0

        for i in range(n):
            main, fold = work[DENSITY, i + 1], work[FOLD_DENSITY, i + 1]
            work[BY_H, i + 1] = sign * main + u * fold
            work[BY_C, i + 1] = -sign * cuts[i] * (main + fold) - h * u * u * fold
        for k in range(n + 1):
            p_h, p_c = work[BY_H, k] - work[BY_H, k + 1], work[BY_C, k] - work[BY_C, k + 1]
            by_h += work[RATIO, k] * p_h
            by_c += work[RATIO, k] * p_c
            hh += work[WEIGHT, k] * p_h * p_h
            hc += work[WEIGHT, k] * p_h * p_c
            cc += work[WEIGHT, k] * p_c * p_c

        # The curvature of each share, times the likelihood's slope in that share.
        for i in range(n):
            by_share = work[RATIO, i + 1] - work[RATIO, i]
            main, fold = by_share * work[DENSITY, i + 1], by_share * work[FOLD_DENSITY, i + 1]
            main_bend = (slope * cuts[i] - sign * h) * main
            fold_bend = (slope * cuts[i] - h * u) * fold
            main_c = -sign * cuts[i]
            fold_c = main_c - h * u * u
            hh -= main_bend + u * u * fold_bend
            hc -= sign * main_c * main_bend + u * fold_c * fold_bend - u * u * fold
            cc -= main_c * main_c * main_bend + fold_c * fold_c * fold_bend + 2 * h * u**3 * fold
            work[GRADIENT, i] -= slope * (main + fold)
            work[BEND, i] -= slope * slope * (main_bend + fold_bend)
            work[CROSS_H, i] += slope * (sign * main_bend + u * fold_bend)
            cross_c = slope * (main_c * main_bend + fold_c * fold_bend) + sign * (main + fold)
            work[CROSS_C, i] += cross_c

        # The products of first derivatives, from the runs below and above each cut-off.
        for i in range(n):
            by_v = -slope * (work[DENSITY, i + 1] + work[FOLD_DENSITY, i + 1])
            next_by_v = -slope * (work[DENSITY, i + 2] + work[FOLD_DENSITY, i + 2])
            work[DIAGONAL, i] += (work[WEIGHT, i] + work[WEIGHT, i + 1]) * by_v * by_v
            work[OFF_DIAGONAL, i] -= work[WEIGHT, i + 1] * by_v * next_by_v
        for k in range(2):
            for i in range(n):
                by_v = -slope * (work[DENSITY, i + 1] + work[FOLD_DENSITY, i + 1])
                below = work[WEIGHT, i] * (work[BY_H + k, i] - work[BY_H + k, i + 1])
                above = work[WEIGHT, i + 1] * (work[BY_H + k, i + 1] - work[BY_H + k, i + 2])
                work[CROSS_H + k, i] += by_v * (above - below)
    return total, by_h, by_c, hh, hc, cc
