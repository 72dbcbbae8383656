"""Two-sample Kolmogorov-Smirnov tests, for many features at once.

`second` marks the lesions of the second sample. Missing values are left out, and a feature with an
empty sample gives NaN.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sureness.jit import Counts, Flags, Floats, Indices, kernel, vector_kernel
from sureness.stats.areas import LANES, Ranking, count_blocks


class KsTests(NamedTuple):
    distance: Floats
    """The largest gap between the two distribution functions."""
    p: Floats


def exact_ks(ranking: Ranking, second: Flags) -> KsTests:
    """For independent lesions: p over every way to split the values, ties as they are."""
    gaps, sizes = _gaps(ranking, second)
    largest = gaps.max(axis=1)
    p = _exact_p(_last_of_value(ranking), sizes[0], sizes[1], largest)
    return _tests(largest, sizes, p)


class Shuffles(NamedTuple):
    """Bits for each patient in each resample, packed as (block, unit, lane)."""

    moves: Counts
    """Whether the patient's lesions change sample."""
    flips: Counts
    """A fair coin."""
    n_resamples: int


def draw_shuffles(in_sample: Flags, n_resamples: int, rng: np.random.Generator) -> Shuffles:
    """`in_sample` is (2, unit): whether each patient has a lesion in each sample.

    A patient in both has them exchanged on the toss of a coin. The others are permuted.
    """
    shape = (count_blocks(n_resamples), in_sample.shape[1], LANES // 8)
    flips = rng.integers(256, size=shape, dtype=np.uint8)
    moves, in_one = flips.copy(), in_sample[0] != in_sample[1]
    sides = np.tile(in_sample[1, in_one], (LANES, 1))
    for block in moves:
        block[in_one] = np.packbits(rng.permuted(sides, axis=1) != sides, axis=0).T
    return Shuffles(moves, flips, n_resamples)


def clustered_ks(ranking: Ranking, second: Flags, units: Indices, shuffles: Shuffles) -> KsTests:
    """For lesions that share patients: the larger p of two tests, which coincide for whole pairs.

    Permuting patients is exact unless one sample has more lesions a patient than the other.
    Flipping the sign of each patient's part in the gap (a wild cluster bootstrap under the null
    hypothesis) allows for that, but rejects too often for a few patients with skewed, tied values.
    """
    gaps, sizes = _gaps(ranking, second)
    largest, (m, n) = gaps.max(axis=1), sizes[:, :, None]
    in_second = second[ranking.order]
    sides, weights = np.where(in_second, -1.0, 1.0), np.where(in_second, -m, n).astype(float)
    walk = units[ranking.order], _last_of_value(ranking), ranking.present
    reached = largest[:, None] * (1 - 1e-9)  # an equal gap counts, however it is rounded
    as_large = np.zeros((2, len(largest)))
    for block, (moves, flips) in enumerate(zip(shuffles.moves, shuffles.flips, strict=True)):
        used = slice(shuffles.n_resamples - block * LANES)
        flipped, _ = _signed_gaps(*walk, weights, _signs(flips))
        as_large[0] += (flipped >= reached)[:, used].sum(axis=1)
        # A permutation changes the sizes, so gaps are compared in units of their standard error.
        moved, excess = _signed_gaps(*walk, sides, _signs(moves))
        observed = reached * np.sqrt((m + n) ** 2 - excess**2)
        as_large[1] += (moved * (m + n) * np.sqrt(m * n) >= observed)[:, used].sum(axis=1)
    return _tests(largest, sizes, (1 + as_large.max(axis=0)) / (1 + shuffles.n_resamples))


def _signs(bits: Counts) -> NDArray[np.int8]:
    return np.int8(1) - np.int8(2) * np.unpackbits(bits, axis=1).view(np.int8)


def _last_of_value(ranking: Ranking) -> Flags:
    following = np.append(ranking.values[:, 1:], ranking.values[:, :1] * np.nan, axis=1)
    return (ranking.values != following) & ~np.isnan(ranking.values)


def _gaps(ranking: Ranking, second: Flags) -> tuple[Indices, Indices]:
    """The gap after each distinct value, times m n so that it is whole; and the sizes m and n."""
    present, in_second = ~np.isnan(ranking.values), second[ranking.order]
    passed = np.cumsum([present & ~in_second, present & in_second], axis=2)
    sizes = np.ascontiguousarray(passed[:, :, -1])
    gaps = np.abs(passed[0] * sizes[1][:, None] - passed[1] * sizes[0][:, None])
    return gaps * _last_of_value(ranking), sizes


def _tests(largest: Indices, sizes: Indices, p: Floats) -> KsTests:
    pairs = np.where(sizes.all(axis=0), sizes.prod(axis=0), np.nan)
    return KsTests(largest / pairs, np.where(np.isnan(pairs), np.nan, p))


@kernel
def _exact_p(
    last_of_value: Flags, first_sizes: Indices, second_sizes: Indices, largest: Indices
) -> Floats:
    """Deal the sorted values at random to two samples, and add up the chance of so large a gap.

    Summing the paths that leave the band, not those that stay, keeps the digits of a tiny p.
    """
    p = np.ones(len(largest))
    for feature in range(len(largest)):
        m, n, gap = first_sizes[feature], second_sizes[feature], largest[feature]
        if gap == 0:
            continue
        # chance[i + 1]: that i of the values so far went to the first sample, with no such gap yet.
        chance, following = np.zeros(m + 3), np.zeros(m + 3)
        chance[1], low, high, left = 1.0, 0, 0, 0.0
        for dealt in range(1, m + n + 1):
            chance[low] = chance[high + 2] = 0
            low, high, share = max(low, dealt - n), min(high + 1, m), 1 / (m + n - dealt + 1)
            for i in range(low, high + 1):
                ways = chance[i] * (m - i + 1) + chance[i + 1] * (n - dealt + i + 1)
                following[i + 1] = ways * share
            chance, following = following, chance
            if last_of_value[feature, dealt - 1]:
                while low <= high and dealt * m - low * (m + n) >= gap:
                    left += chance[low + 1]
                    low += 1
                while low <= high and high * (m + n) - dealt * m >= gap:
                    left += chance[high + 1]
                    high -= 1
                if low > high:
                    break
        p[feature] = min(left, 1.0)
    return p


@vector_kernel
def _signed_gaps(
    owners: Indices,
    last_of_value: Flags,
    present: Indices,
    weights: Floats,
    signs: NDArray[np.int8],
) -> tuple[Floats, Floats]:
    """(feature, lane): how far the signed weights' running sum strays from even, and their sum."""
    largest, whole = np.zeros((len(owners), LANES)), np.zeros((len(owners), LANES))
    so_far = np.zeros(LANES)
    for feature in range(len(owners)):
        for lane in range(LANES):
            so_far[lane] = 0
        for place in range(present[feature]):
            owner, weight = owners[feature, place], weights[feature, place]
            for lane in range(LANES):
                whole[feature, lane] += weight * signs[owner, lane]
        for place in range(present[feature]):
            owner, weight = owners[feature, place], weights[feature, place]
            for lane in range(LANES):
                so_far[lane] += weight * signs[owner, lane]
            if last_of_value[feature, place]:
                share = (place + 1) / present[feature]
                for lane in range(LANES):
                    gap = abs(so_far[lane] - share * whole[feature, lane])
                    largest[feature, lane] = max(largest[feature, lane], gap)
    return largest, whole
