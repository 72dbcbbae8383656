"""Fuzzy c-means with exponent 2: one implementation for segmentation and for kinetics."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sureness.jit import vector_kernel

TOLERANCE = 1e-5
MAX_ITERATIONS = 300


@dataclass(frozen=True, eq=False)
class Clusters:
    prototypes: NDArray[np.float64]
    converged: bool

    def membership(self, points: ArrayLike, index: int) -> NDArray[np.float32]:
        closeness = [1 / (_distances(points, p) + np.float32(1e-15)) for p in self.prototypes]
        return closeness[index] / sum(closeness)

    def nearest(self, points: ArrayLike) -> NDArray[np.intp]:
        return np.argmin([_distances(points, p) for p in self.prototypes], axis=0)


def _distances(points: ArrayLike, prototype: NDArray[np.float64]) -> NDArray[np.float32]:
    offsets = np.asarray(points, np.float32) - prototype.astype(np.float32)
    return np.einsum("ij,ij->i", offsets, offsets)


def fuzzy_c_means(points: ArrayLike, start: ArrayLike, *, n_jobs: int = 1) -> Clusters:
    """Cluster (n, d) finite points from (k, d) starting prototypes."""
    columns = np.array(np.transpose(points), np.float32, order="C")
    prototypes = np.array(start, float)
    for _ in range(MAX_ITERATIONS):
        sums = np.zeros((len(prototypes), len(columns) + 1))
        _add(columns, np.array(prototypes, np.float32, order="C"), sums)
        previous, prototypes = prototypes, sums[:, :-1] / sums[:, -1:]
        if np.linalg.norm(prototypes - previous) <= TOLERANCE * np.linalg.norm(prototypes):
            return Clusters(prototypes, True)
    return Clusters(prototypes, False)


@vector_kernel
def _add(
    columns: NDArray[np.float32], prototypes: NDArray[np.float32], sums: NDArray[np.float64]
) -> None:
    k, d = prototypes.shape
    for first in range(0, columns.shape[1], 256):
        n = min(256, columns.shape[1] - first)
        w = np.full((k, n), np.float32(1e-15))
        total = np.zeros(n, np.float32)
        for c in range(k):
            for j in range(d):
                x = columns[j, first:]
                for i in range(n):
                    w[c, i] += (x[i] - prototypes[c, j]) ** 2
            for i in range(n):
                w[c, i] = np.float32(1) / w[c, i]
                total[i] += w[c, i]
        for c in range(k):
            s = np.float32(0)
            for i in range(n):
                w[c, i] = (w[c, i] / total[i]) ** 2
                s += w[c, i]
            sums[c, d] += s
            for j in range(d):
                x = columns[j, first:]
                s = np.float32(0)
                for i in range(n):
                    s += w[c, i] * x[i]
                sums[c, j] += s
