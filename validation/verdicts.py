"""How often each verdict is given when it is false, and when it is true."""

import numpy as np
from sklearn.metrics import roc_auc_score

import sureness
from sureness.evaluation.measures.held_out import rank_test_sets
from sureness.stats.permutation import chance_of_ranks
from validation.populations import Shuffled, Simulated, duke, evaluate, present, skewed, wisconsin
from validation.tables import Table

N_COHORTS, N_RESAMPLES = 150, 100
NOISE = {
    "Normal, 1 feature": (Simulated(1, 1, 0), 60),
    "Skewed, 30": (Simulated(30, 1, 0, 0.7, 0.5, skewed), 60),
    "Wisconsin, shuffled": (Shuffled(wisconsin()), 80),
    "Duke, 64, shuffled": (duke("ER") and Shuffled(duke("ER", slice(0, None, 3))), 60),
}
SIGNAL = {
    "Normal, 1 of 3": (Simulated(3, 1, 1.16), 60),
    "Normal, 3 of 10": (Simulated(10, 3, 1.42), 60),
    "Wisconsin, texture": (wisconsin([1, 11, 21]), 60),
}
LESIONS_A_PATIENT = 3


def percent(calls):
    return [f"{rate:.1%}" for rate in np.mean(calls, axis=0)]


def pairs(calls):
    """From (cohort, classifier, verdict): each verdict's rate for LDA and for the SVM."""
    return [", ".join(percent(verdict)) for verdict in np.moveaxis(calls, 2, 0)]


def chance_calls(analysis, seed):
    """For each classifier: by the interval, by refitting, and without refitting."""
    tested, positive = analysis.bootstrap.tested, analysis.bootstrap.positive
    for one in analysis.classifiers.values():
        ranks = rank_test_sets(one.outputs.logits[:-1], tested, positive).ranks
        yield (
            one.intervals["oob_wilcoxon_auc"].low > 0.5,
            one.better_than_chance,
            chance_of_ranks(ranks, positive, analysis.bootstrap.units, seed).passed,
        )


def chance_row(name, population, n_lesions):
    rng, calls, areas = np.random.default_rng([2, n_lesions]), [], []
    for seed in range(N_COHORTS):
        analysis = evaluate(population.draw(n_lesions, rng), "lda,svm", N_RESAMPLES, seed, False)
        calls.append(list(chance_calls(analysis, seed)))
        fresh, positive, _ = population.draw(500, rng)
        models = (one.outputs.models for one in analysis.classifiers.values())
        areas.append([roc_auc_score(positive, model.logits(fresh)[-1]) for model in models])
    return name, str(n_lesions), "{:.2f}, {:.2f}".format(*np.mean(areas, axis=0)), *pairs(calls)


def patients_row(n_patients=30):
    rng, calls = np.random.default_rng(3), []
    patients = np.arange(n_patients).repeat(LESIONS_A_PATIENT)
    for seed in range(N_COHORTS):
        features, positive, _ = Simulated(10, 1, 0).draw(n_patients, rng)
        lesions = features[patients] + 0.4 * rng.normal(size=features[patients].shape)
        cohort = lesions, positive[patients]
        analysis = evaluate(cohort, "lda,svm", N_RESAMPLES, seed, False, groups=patients)
        calls.append(list(chance_calls(analysis, seed)))
    return "Noise, 3 alike a patient", str(len(patients)), "0.50, 0.50", *pairs(calls)


def size_row(name, population, n_lesions, size):
    """LDA on all features, against the one that stands for size; and 25 random sites."""
    rng, calls, gains = np.random.default_rng([4, n_lesions]), [], []
    for seed in range(N_COHORTS // 2):
        features, positive, _ = population.draw(n_lesions, rng)
        cohort = features, positive
        sites = rng.integers(25, size=n_lesions).astype(str)
        options = {"size_features": f"x{size}", "condition": sites}
        analysis = evaluate(cohort, "lda", N_RESAMPLES, seed, False, **options)
        baseline = analysis.baseline
        calls.append([bool(baseline.beaten_by), analysis.conditions.confounded])
        fresh, positive, _ = population.draw(500, rng)
        logits = analysis.classifiers["lda"].outputs.models.logits(fresh)[-1]
        gains.append(roc_auc_score(positive, logits) - roc_auc_score(positive, fresh[:, size]))
    return name, str(n_lesions), f"{np.mean(gains):+.2f}", *percent(calls)


def size_rows():
    for n_lesions in (100, 300):
        yield size_row("Only size matters", Simulated(10, 1, 1.0), n_lesions, 0)
        for n_informative in (2, 4):
            population = Simulated(10, n_informative, 0.8 * np.sqrt(n_informative))
            yield size_row(f"{n_informative} features as good", population, n_lesions, 0)
    yield size_row("Wisconsin, mean radius", wisconsin(), 150, 0)


def screen_row(name, population, n_lesions):
    """Whether any feature is said to classify in either of two random conditions."""
    rng, calls = np.random.default_rng([5, n_lesions]), []
    for _ in range(N_COHORTS):
        features, positive, _ = population.draw(2 * n_lesions, rng)
        sites = np.where(np.arange(len(positive)) % 2, "a", "b")
        table = sureness.assess_robustness(features, positive, sites, 200, n_jobs=1).features
        columns = ("classifies_in", "better_than_chance")
        calls.append([table[column].isin(["a", "b", "both"]).any() for column in columns])
    return name, str(2 * n_lesions), *percent(calls)


def study():
    first = ("Population", "Lesions")
    rows = [chance_row(*one) for one in present(NOISE)] + [patients_row()]
    yield Table(
        "Said to beat chance: LDA, SVM",
        (*first, "True AUC", "Interval above 0.5", "Permutation test", "Without refitting"),
        rows + [chance_row(*one) for one in present(SIGNAL)],
    )
    header = (*first, "True gain in AUC", "Said to beat size", "Random sites called a confounder")
    yield Table("Against size alone", header, list(size_rows()))
    yield Table(
        "Some feature of noise is said to classify",
        (*first, "The paper's screen", "`better_than_chance`"),
        [screen_row(*one) for one in present(NOISE)],
    )
