"""Bootstrap sureness against the spread of a lesion's output over independent training sets."""

import numpy as np
from scipy.stats import spearmanr

import sureness
from benchmarks.cohorts import Population, class_sizes
from validation.tables import Table

ESTIMATORS = {"lda": sureness.StepwiseLDA, "svm": sureness.CalibratedSVM}
N_COHORTS = 20
N_TRAINING_SETS = 2000


def true_sureness(estimator, training_sets, lesions):
    outputs = [
        estimator().fit(*training).predict_proba(lesions)[:, 1] for training in training_sets
    ]
    low, high = np.quantile(outputs, [0.025, 0.975], axis=0)
    return 1 - (high - low)


def rows(n_lesions):
    population, rng = Population(seed=1), np.random.default_rng(n_lesions)
    sizes = class_sizes(n_lesions)
    cohorts = [population.draw(*sizes, rng) for _ in range(N_COHORTS)]
    found = [sureness.evaluate(*cohort, rng=seed).lesions for seed, cohort in enumerate(cohorts)]
    lesions = np.vstack([features for features, _ in cohorts])
    for name, estimator in ESTIMATORS.items():
        training_sets = (population.draw(*sizes, rng) for _ in range(N_TRAINING_SETS))
        truth = true_sureness(estimator, training_sets, lesions).reshape(N_COHORTS, -1)
        estimate = np.array([table[f"{name}_sureness"] for table in found])
        biases = (estimate - truth).mean(axis=1)
        yield (
            f"{n_lesions:,}",
            name.upper(),
            f"{truth.mean():.3f}",
            f"{biases.mean():+.3f} ± {biases.std(ddof=1) / np.sqrt(N_COHORTS):.3f}",
            f"{np.abs(estimate - truth).mean():.3f}",
            f"{np.mean([spearmanr(a, b)[0] for a, b in zip(estimate, truth, strict=True)]):.2f}",
        )


def study():
    header = ("Lesions", "Classifier", "True sureness, mean", "Bias ± SE", "Mean absolute error")
    found = [row for n_lesions in (100, 300, 1052) for row in rows(n_lesions)]
    return [Table("Sureness against the truth", (*header, "Rank correlation"), found)]
