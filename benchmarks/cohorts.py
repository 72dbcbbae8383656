"""Simulated feature tables whose best possible AUC is known."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri


def class_sizes(n_lesions: int) -> tuple[int, int]:
    """Negatives and positives, in the sureness paper's proportion."""
    n_negative = round(n_lesions * 201 / 1052)
    return n_negative, n_lesions - n_negative


class Population:
    """Two Gaussian classes whose features share a few factors, as families of radiomics do."""

    def __init__(self, n_features: int = 32, auc: float = 0.84, seed: int = 0) -> None:
        rng = np.random.default_rng(seed)
        loadings = rng.normal(size=(n_features, 6))
        covariance = loadings @ loadings.T + np.diag(rng.uniform(0.5, 3, n_features))
        direction = np.zeros(n_features)
        direction[rng.permutation(n_features)[:8]] = rng.normal(size=min(8, n_features))
        direction *= np.sqrt(2) * ndtri(auc) / np.sqrt(direction @ covariance @ direction)
        self.shift = covariance @ direction
        self.root = np.linalg.cholesky(covariance)

    def true_auc(self, weights: NDArray[np.float64]) -> float:
        """Of a linear score, on the whole population."""
        spread = np.sqrt(2) * np.linalg.norm(weights @ self.root)
        return float(ndtr(weights @ self.shift / spread)) if spread else 0.5

    def draw(
        self, n_negative: int, n_positive: int, rng: np.random.Generator
    ) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        positive = np.arange(n_negative + n_positive) >= n_negative
        noise = rng.normal(size=(len(positive), len(self.shift))) @ self.root.T
        return noise + np.outer(positive, self.shift), positive
