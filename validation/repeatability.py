"""Sureness against the spread of a lesion's output over independent training sets."""

import numpy as np
from scipy.special import expit
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import sureness
from sureness.evaluation.fitting.batches import examine_classifier
from sureness.evaluation.measures.corrected import corrected_sureness
from sureness.stats.intervals import percentiles
from sureness.stats.resampling import draw_resamples
from validation.populations import Simulated, duke, evaluate, present, skewed, wisconsin
from validation.tables import Table

OURS = {"lda": sureness.StepwiseLDA(), "svm": sureness.CalibratedSVM()}
OTHERS = {
    "Logistic regression": make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
    "Forest of 10 trees": RandomForestClassifier(10),
}
N_COHORTS, N_RESAMPLES, N_TRAINING_SETS = 40, 500, 1000
LARGE_GAP = 0.25
POPULATIONS = {
    "Normal, 2 of 6": (Simulated(6, 2, 1.5), 60),
    "Normal, 4 of 40": (Simulated(40, 4, 1.7, 0.6), 280),
    "Normal, 24 of 24": (Simulated(24, 24, 1.5, 0.4), 100),
    "Normal, 10 of 150": (Simulated(150, 10, 2.0), 90),
    "Skewed, 4 of 12": (Simulated(12, 4, 1.4, 0.65, 0.3, skewed), 130),
    "Skewed, 15 of 60": (Simulated(60, 15, 2.0, 0.5, 0.4, skewed), 200),
    "Correlated, 8 of 36": (Simulated(36, 8, 2.0, 0.7, 0.7), 180),
    "Wisconsin, 30": (wisconsin(), 110),
    "Wisconsin, 10": (wisconsin(slice(20, 30)), 70),
    "Duke PR, 192": (duke("PR"), 100),
    "Duke ER, 24": (duke("ER", slice(1, None, 8)), 160),
}


def true_sureness(estimator, population, cohorts, n_sets, rng):
    """(cohort, lesion). A real table's row is judged by the training sets that lack it."""
    lesions, _, rows = (np.concatenate(part) for part in zip(*cohorts, strict=True))
    outputs = []
    for _ in range(n_sets):
        features, positive, drawn = population.draw(len(lesions) // len(cohorts), rng)
        output = clone(estimator).fit(features, positive).predict_proba(lesions)[:, 1]
        outputs.append(np.where(np.isin(rows, drawn), np.nan, output))
    low, high = np.nanquantile(outputs, [0.025, 0.975], axis=0)
    return (1 - (high - low)).reshape(len(cohorts), -1)


def measure(population, n_lesions):
    """(classifier, cohort, lesion): the truth, the paper's and the corrected; and the analyses."""
    rng = np.random.default_rng([1, n_lesions])
    cohorts = [population.draw(n_lesions, rng) for _ in range(N_COHORTS)]
    found = [evaluate(cohort, OURS, N_RESAMPLES, seed) for seed, cohort in enumerate(cohorts)]
    truth = [true_sureness(one, population, cohorts, N_TRAINING_SETS, rng) for one in OURS.values()]
    results = [[analysis.classifiers[name] for analysis in found] for name in OURS]
    paper = [[one.lesions.sureness for one in row] for row in results]
    corrected = [[one.corrected_sureness for one in row] for row in results]
    return *map(np.array, (truth, paper, corrected)), found


def rows(population, n_lesions):
    truth, paper, corrected, found = measure(population, n_lesions)
    errors = [estimate - truth for estimate in (paper, corrected)]
    accuracy = (
        "{:.2f}, {:.2f}".format(*truth.mean(axis=(1, 2))),
        *("{:+.3f}, {:+.3f}".format(*error.mean(axis=(1, 2))) for error in errors),
        "{:.2f}, {:.2f}".format(*(np.abs(error).mean() for error in errors)),
    )
    gaps = np.median(truth[1] - truth[0], axis=1)
    signs = {"lda": -1, None: 0, "svm": 1}
    pairs = [analysis.comparisons[0] for analysis in found]
    by_paper = np.sign(gaps) * [signs[pair.paper_advantage[0]] for pair in pairs]
    by_ours = np.sign(gaps) * [signs[pair.advantage[0]] for pair in pairs]
    large = np.abs(gaps) > LARGE_GAP
    verdicts = (
        f"{gaps.mean():+.2f}",
        *(f"{np.abs((error[1] - error[0]).mean(axis=1)).mean():.3f}" for error in errors),
        *(f"{np.mean(calls < 0):.0%}" for calls in (by_paper, by_ours)),
        f"{np.sum(by_ours[large] > 0)} of {large.sum()}",
    )
    return accuracy, verdicts


def other_row(name, classifier, n_cohorts=6, n_resamples=300):
    """Without thresholds, whose inner folds would take most of the time."""
    (population, n_lesions), estimator = POPULATIONS[name], OTHERS[classifier]
    rng, estimates = np.random.default_rng([1, n_lesions]), []
    cohorts = [population.draw(n_lesions, rng) for _ in range(n_cohorts)]
    options = {"target_sensitivity": None, "prevalence": None, "label": classifier, "n_jobs": 1}
    for seed, (features, positive, _) in enumerate(cohorts):
        drawn = draw_resamples(positive, None, n_resamples, seed)
        found = examine_classifier(estimator, features, positive, drawn, corrected=True, **options)
        tested, distinct = drawn.counts == 0, found.distinct
        _, low, high = percentiles(np.where(tested, expit(found.logits[:-1]), np.nan).T)
        corrected = corrected_sureness(distinct.logits[:-1], distinct.widening, tested)
        estimates.append([1 - (high - low), corrected])
    truth = true_sureness(estimator, population, cohorts, n_resamples, rng).mean()
    biases = np.mean(estimates, axis=(0, 2)) - truth
    return name, classifier, f"{truth:.2f}", *(f"{bias:+.3f}" for bias in biases)


def study():
    found = {(name, str(n)): rows(population, n) for name, population, n in present(POPULATIONS)}
    first, biases = ("Population", "Lesions"), ("Bias: paper's", "Corrected")
    yield Table(
        "Sureness against the truth: LDA, SVM",
        (*first, "True sureness", *biases, "Error for a lesion: paper's, corrected"),
        [(*key, *accuracy) for key, (accuracy, _) in found.items()],
    )
    header = ("True gap", "Error: paper's", "Corrected", "Wrong one named: paper's", "Corrected")
    yield Table(
        "Which classifier is surer",
        (*first, *header, f"Gaps over {LARGE_GAP} found"),
        [(*key, *verdicts) for key, (_, verdicts) in found.items()],
    )
    yield Table(
        "Other classifiers",
        ("Population", "Classifier", "True sureness", *biases),
        [
            other_row(name, one)
            for name in ("Skewed, 4 of 12", "Normal, 10 of 150")
            for one in OTHERS
        ],
    )
