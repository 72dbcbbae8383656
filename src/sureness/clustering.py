"""Fuzzy c-means with exponent 2: one implementation for segmentation and for kinetics.

Points are taken a tile at a time, so memberships are never stored. Every sum has a fixed order,
whatever the number of threads and the width of the processor's vectors.
"""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sureness.jit import RUNNING_SUMS, SINGLE_LANES, Floats, accumulate, filled, kernel, load, store
from sureness.parallel import count_jobs

TOLERANCE = 1e-5
MAX_ITERATIONS = 300

TILE = SINGLE_LANES
"""Points that go through the arithmetic together."""
PAIRS_PER_THREAD = 1_000_000
"""Of a point and a class. Fewer take less time than waking a thread does."""
NEAREST_SQUARED = np.float32(1e-16)
"""Added to each squared distance, so that a point may lie on a prototype."""

Singles = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Clusters:
    prototypes: Floats
    """(class, dimension)."""
    converged: bool
    """False if the prototypes were still moving at the last iteration allowed."""

    def membership(self, points: ArrayLike, index: int) -> Singles:
        """How far each point belongs to one class, from 0 to 1."""
        return self._assign(np.asarray(points), range(len(self.prototypes))[index])[1]

    def nearest(self, points: ArrayLike) -> NDArray[np.int32]:
        """The class in which each point's membership is highest; the first, if several tie."""
        return self._assign(np.asarray(points), 0)[0]

    def _assign(self, points: NDArray[Any], index: int) -> tuple[NDArray[np.int32], Singles]:
        tiles, prototypes, _, _ = _pack(points, self.prototypes)
        nearest = np.zeros((len(tiles), TILE), np.int32)
        membership = np.empty((len(tiles), TILE), np.float32)
        paired = _in_pairs(prototypes)
        closeness = _aligned(len(paired), TILE)
        _classify(tiles, paired, index, closeness, nearest, membership)
        return nearest.ravel()[: len(points)], membership.ravel()[: len(points)]


def fuzzy_c_means(
    points: ArrayLike, start: ArrayLike, *, iterations: int = MAX_ITERATIONS, n_jobs: int = 1
) -> Clusters:
    """Cluster (n, d) finite points, from (k, d) starting prototypes.

    Alternates u_ik = d_ik⁻² / Σ_l d_il⁻² and v_k = Σ_i u_ik² x_i / Σ_i u_ik² until the prototypes
    move by less than 1e-5 of their norm, or for so many iterations.
    """
    tiles, prototypes, centre, scale = _pack(np.asarray(points), np.asarray(start, float))
    if not len(tiles):
        raise ValueError("There are no points to cluster.")
    k, d = prototypes.shape
    # Parts are short enough to sum in float32, and few enough that their sums take little room.
    part_size = max(64, k // 64)
    sums = np.empty((math.ceil(len(tiles) / part_size), k, d + 1))
    worthwhile = max(1, len(tiles) * TILE * (k + 4) // PAIRS_PER_THREAD)
    n_threads = min(count_jobs(n_jobs), len(sums), worthwhile)
    bounds = [len(sums) * thread // n_threads for thread in range(n_threads + 1)]
    paired = _in_pairs(prototypes)
    jobs = [
        partial(
            _sum_parts,
            tiles[first * part_size : stop * part_size],
            paired,
            part_size,
            sums[first:stop],
            _aligned(len(paired), TILE),
            _aligned(d + 1, TILE),
            _aligned(len(paired), d + 1, RUNNING_SUMS),
        )
        for first, stop in pairwise(bounds)
    ]
    offset = centre * scale
    # One pool for all iterations: each is too short to pay for starting threads.
    with ThreadPoolExecutor(n_threads) as pool:
        for _ in range(iterations):
            others = [pool.submit(job) for job in jobs[1:]]
            jobs[0]()
            for other in others:
                other.result()
            if converged := _move(prototypes, sums, offset):
                break
            paired[:k] = prototypes
    return Clusters(prototypes / scale + centre, converged)


class _Packed(NamedTuple):
    """Points and prototypes as (x - centre) * scale, which makes the most of float32."""

    tiles: Singles
    """(tile, dimension, point). An extra last dimension is 1 for a point and 0 for padding."""
    prototypes: Floats
    centre: Floats
    scale: float


def _pack(points: NDArray[Any], prototypes: Floats) -> _Packed:
    n, d = points.shape
    if prototypes.shape[1] != d:
        raise ValueError(f"The points have {d} dimensions, the prototypes {prototypes.shape[1]}.")
    centre = np.median(prototypes, axis=0).astype(np.float32)
    full, rest = divmod(n, TILE)
    tiles = _aligned(math.ceil(n / TILE), d + 1, TILE)
    by_tile = points[: n - rest].reshape(full, TILE, d).transpose(0, 2, 1)
    np.subtract(by_tile, centre[:, None], out=tiles[:full, :d])
    tiles[full:, :d, :rest] = (points[n - rest :] - centre).T
    extent = max(tiles.max(initial=0), -tiles.min(initial=0), abs(prototypes - centre).max())
    # A power of two is exact. This one keeps the distances' fourth powers within float32.
    scale = 2.0 ** (16 - math.frexp(extent)[1])
    tiles *= scale
    tiles[:full, d] = tiles[full:, d, :rest] = 1
    moved = np.ascontiguousarray((prototypes - centre) * scale)
    return _Packed(tiles, moved, centre.astype(float), scale)


def _aligned(*shape: int) -> Singles:
    """Zeros that start on a cache line, since a vector that straddles two loads at half speed."""
    size = math.prod(shape)
    memory = np.zeros(size + RUNNING_SUMS, np.float32)
    return memory[-memory.ctypes.data // 4 % RUNNING_SUMS :][:size].reshape(shape)


def _in_pairs(prototypes: Floats) -> Singles:
    """Kernels take two classes a step, to load each point half as often.

    An odd class is paired with one at infinity, to which nothing belongs.
    """
    k, d = prototypes.shape
    return np.vstack([prototypes, np.full((k % 2, d), np.inf)], dtype=np.float32)


# Vectors are addressed by flat indices, whose constant strides the compiler folds away.


@kernel
def _weigh(tiles: Singles, t: int, prototypes: Singles, closeness: Singles) -> Any:
    """Fill in 1 / d² for each class and point of one tile, and return its sum over classes."""
    k, d = prototypes.shape
    total = filled(np.float32(0))
    for c in range(0, k, 2):
        first = second = filled(NEAREST_SQUARED)
        for j in range(d):
            x = load(tiles, (t * (d + 1) + j) * TILE)
            to_first, to_second = x - prototypes[c, j], x - prototypes[c + 1, j]
            first, second = to_first * to_first + first, to_second * to_second + second
        first, second = 1.0 / first, 1.0 / second
        store(closeness, c * TILE, first)
        store(closeness, (c + 1) * TILE, second)
        total = total + (first + second)
    return total


@kernel
def _sum_parts(
    tiles: Singles,
    prototypes: Singles,
    part_size: int,
    sums: Floats,
    closeness: Singles,
    weighted: Singles,
    running: Singles,
) -> None:
    """Σ u² x and Σ u² for each part and class. The last three arrays are working space."""
    n_parts, k, width = sums.shape
    for part in range(n_parts):
        for t in range(part * part_size, min(len(tiles), (part + 1) * part_size)):
            # u = closeness / total. The total is the same for every class, so it goes with x.
            total = _weigh(tiles, t, prototypes, closeness)
            share = 1.0 / (total * total)
            for j in range(width):
                store(weighted, j * TILE, load(tiles, (t * width + j) * TILE) * share)
            for c in range(0, k, 2):
                first, second = load(closeness, c * TILE), load(closeness, (c + 1) * TILE)
                first, second = first * first, second * second
                for j in range(width):
                    x = load(weighted, j * TILE)
                    accumulate(running, (c * width + j) * RUNNING_SUMS, first, x)
                    accumulate(running, ((c + 1) * width + j) * RUNNING_SUMS, second, x)
        for c in range(k):
            for j in range(width):
                lane_sum = 0.0
                for lane in range(RUNNING_SUMS):
                    lane_sum += running[c, j, lane]
                    running[c, j, lane] = 0
                sums[part, c, j] = lane_sum


@kernel
def _move(prototypes: Floats, sums: Floats, offset: Floats) -> bool:
    """Move each prototype to its weighted mean, and say whether they have settled."""
    k, d = prototypes.shape
    total = sums[0]
    for part in range(1, len(sums)):
        for c in range(k):
            for j in range(d + 1):
                total[c, j] += sums[part, c, j]
    moved = norm = 0.0
    for c in range(k):
        for j in range(d):
            # A class has no weight when every point lies on another prototype.
            mean = total[c, j] / total[c, d] if total[c, d] > 0 else prototypes[c, j]
            moved += (mean - prototypes[c, j]) ** 2
            norm += (mean + offset[j]) ** 2
            prototypes[c, j] = mean
    return moved <= TOLERANCE**2 * norm


@kernel
def _classify(
    tiles: Singles,
    prototypes: Singles,
    index: int,
    closeness: Singles,
    nearest: NDArray[np.int32],
    membership: Singles,
) -> None:
    highest = np.empty(TILE, np.float32)
    for t in range(len(tiles)):
        total = _weigh(tiles, t, prototypes, closeness)
        store(membership, t * TILE, load(closeness, index * TILE) / total)
        store(highest, 0, filled(np.float32(0)))
        for c in range(len(prototypes)):
            for i in range(closeness.shape[1]):
                if closeness[c, i] > highest[i]:
                    nearest[t, i], highest[i] = c, closeness[c, i]
