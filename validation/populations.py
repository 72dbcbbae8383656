"""Populations to draw cohorts from: simulated ones, and real tables."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer

import sureness

TABLES = Path(__file__).parents[2] / "shared" / "data" / "tables"


@dataclass(frozen=True)
class Simulated:
    """Normal features, of which the first few are shifted in positive lesions."""

    n_features: int
    n_informative: int
    distance: float
    """Between the classes' means, in standard deviations, before any correlation."""
    prevalence: float = 0.5
    correlation: float = 0.0
    """Between neighbouring features."""
    shape: Callable[[np.ndarray], np.ndarray] = np.asarray

    def draw(self, n_lesions, rng):
        """Features, labels, and the rows of a table that they are (here none)."""
        positive = np.arange(n_lesions) < round(self.prevalence * n_lesions)
        features = rng.normal(size=(n_lesions, self.n_features))
        fresh = np.sqrt(1 - self.correlation**2)
        for j in range(1, self.n_features):
            features[:, j] = self.correlation * features[:, j - 1] + fresh * features[:, j]
        features[positive, : self.n_informative] += self.distance / np.sqrt(self.n_informative)
        return self.shape(features), positive, np.full(n_lesions, np.nan)


@dataclass(frozen=True, eq=False)
class Real:
    """A table's rows, drawn without copies, at its own prevalence."""

    features: np.ndarray
    positive: np.ndarray

    def draw(self, n_lesions, rng):
        n_positive = round(self.positive.mean() * n_lesions)
        sizes = {True: n_positive, False: n_lesions - n_positive}
        rows = np.concatenate(
            [
                rng.permutation(np.flatnonzero(self.positive == side))[:n]
                for side, n in sizes.items()
            ]
        )
        return self.features[rows], self.positive[rows], rows


@dataclass(frozen=True)
class Shuffled:
    """Another population's features, with labels that have nothing to do with them."""

    population: Real

    def draw(self, n_lesions, rng):
        features, positive, rows = self.population.draw(n_lesions, rng)
        return features, rng.permutation(positive), rows


def present(populations):
    """Each name, population and size, apart from those whose table is absent."""
    return [(name, found, size) for name, (found, size) in populations.items() if found]


def evaluate(cohort, classifiers, n_resamples, seed, corrected=True, **options):
    return sureness.evaluate(
        *cohort[:2], classifiers, n_resamples, rng=seed, n_jobs=1, corrected=corrected, **options
    ).analysis


def skewed(features):
    return np.exp(0.7 * features)


def wisconsin(columns=slice(None)):
    features, benign = load_breast_cancer(return_X_y=True)
    return Real(features[:, columns], benign == 0)


def duke(label, columns=slice(None)):
    """None where the table is absent."""
    if not (path := TABLES / "duke-tumours.csv").exists():
        return None
    table = pd.read_csv(path).dropna(subset=label)
    features = table.select_dtypes("number").iloc[:, -192:]
    return Real(features.to_numpy(float)[:, columns], table[label].to_numpy() == 1)
