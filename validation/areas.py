"""The 0.632+ AUC against the trained model's true AUC, and the test of a difference."""

import numpy as np

import sureness
from benchmarks.cohorts import Population, class_sizes
from sureness.evaluation.measures.comparison import ClassifierPair
from validation.tables import Table

N_COHORTS = 200
N_RESAMPLES = 500
SIZES = (100, 300, 1052)


def accuracy_rows(n_lesions, best_auc):
    population, rng = Population(auc=best_auc, seed=2), np.random.default_rng(n_lesions)
    found = {"lda": [], "svm": []}
    for seed in range(N_COHORTS):
        cohort = population.draw(*class_sizes(n_lesions), rng)
        result = sureness.evaluate(*cohort, n_resamples=N_RESAMPLES, rng=seed, corrected=False)
        for name, one in result.analysis.classifiers.items():
            models = one.outputs.models
            truth = population.true_auc(models.weights[-1] / models.preparation.scale)
            found[name].append((truth, *one.intervals["auc"], *one.intervals["oob_wilcoxon_auc"]))
    for name, values in found.items():
        truth, median, low, high, wilcoxon, wilcoxon_low, wilcoxon_high = np.array(values).T
        yield (
            f"{n_lesions:,}",
            name.upper(),
            f"{truth.mean():.3f}",
            f"{np.mean(median - truth):+.3f}",
            f"{np.sqrt(np.mean((median - truth) ** 2)):.3f}",
            f"{np.mean((low - 1e-6 <= truth) & (truth <= high)):.0%}",
            f"{np.mean(wilcoxon - truth):+.3f}",
            f"{np.mean((wilcoxon_low <= truth) & (truth <= wilcoxon_high)):.0%}",
        )


def false_differences(n_lesions, name):
    """One method on two independent sets of features from the same population."""
    population, rng = Population(seed=2), np.random.default_rng(n_lesions)
    calls = []
    for seed in range(2 * N_COHORTS):
        cohorts = [population.draw(*class_sizes(n_lesions), rng) for _ in range(2)]
        results = [
            sureness.evaluate(*cohort, name, N_RESAMPLES, rng=seed, corrected=False)
            for cohort in cohorts
        ]
        pair = ClassifierPair("a", "b", *(result.analysis.classifiers[name] for result in results))
        calls.append([pair.paper_higher_auc is not None, pair.higher_auc is not None])
    rates = np.mean(calls, axis=0)
    errors = np.sqrt(rates * (1 - rates) / len(calls))
    cells = [f"{100 * r:.1f} ± {100 * e:.1f}" for r, e in zip(rates, errors, strict=True)]
    return (f"{n_lesions:,}", name.upper(), *cells)


def study():
    header = ("Lesions", "Classifier", "True AUC", "0.632+: bias", "RMS error", "Coverage")
    header += ("Wilcoxon: bias", "Coverage")
    yield Table("The AUC", header, [row for n in SIZES for row in accuracy_rows(n, 0.84)])
    yield Table("On noise", header, [row for n in SIZES[:2] for row in accuracy_rows(n, 0.5)])
    yield Table(
        f"Equally good classifiers: % of {2 * N_COHORTS} cohorts that call them different",
        ("Lesions", "Classifier", "The paper's rule", "Ours"),
        [false_differences(n, name) for n in SIZES for name in ("lda", "svm")],
    )
