"""The sureness paper's experiment, beside the loop that one would write with scikit-learn."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from joblib import Parallel, delayed
from sklearn.calibration import CalibratedClassifierCV
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import PredefinedSplit
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import sureness
from benchmarks.cohorts import Population, class_sizes
from benchmarks.timing import Row, best_time
from sureness.stats.resampling import draw_resamples

# Lesions, features and resamples: the paper's experiment, a small cohort, and a wide table.
SIZES = ((1052, 32, 2000), (120, 38, 2000), (1052, 1000, 40))


def peer_resample(features, positive, counts, folds):
    """Each classifier's outputs for the test lesions, and its Wilcoxon area on them."""
    drawn = counts > 0
    scaled = StandardScaler().fit(features, sample_weight=counts).transform(features)
    lda = LinearDiscriminantAnalysis().fit(scaled.repeat(counts, 0), positive.repeat(counts))
    # Distinct lesions with weights, which libsvm solves faster than repeated rows.
    balance = dict(enumerate(counts.sum() / (2 * np.bincount(positive, counts))))
    svm = CalibratedClassifierCV(
        SVC(kernel="linear", class_weight=balance), cv=PredefinedSplit(folds[drawn]), ensemble=False
    ).fit(scaled[drawn], positive[drawn], sample_weight=counts[drawn])
    outputs = np.array([model.predict_proba(scaled)[:, 1] for model in (lda, svm)])
    if svm.calibrated_classifiers_[0].calibrators[0].a_ >= 0:  # as ours, never reverse the scores
        outputs[1] = positive.mean()
    areas = [roc_auc_score(positive[~drawn], row[~drawn]) for row in outputs]
    return np.where(drawn, np.nan, outputs), areas


def peer(features, positive, n_resamples):
    resamples = draw_resamples(positive, None, n_resamples, 0)
    outputs, areas = zip(
        *Parallel(n_jobs=-1)(
            delayed(peer_resample)(features, positive, counts.astype(int), folds)
            for counts, folds in zip(resamples.counts, resamples.folds, strict=False)
        ),
        strict=True,
    )
    low, high = np.nanquantile(outputs, [0.025, 0.975], axis=0)
    return 1 - (high - low), np.median(areas, axis=0)


def ours(features, positive, n_resamples, corrected):
    result = sureness.evaluate(features, positive, n_resamples=n_resamples, corrected=corrected)
    return result.lesions, result.summary()["classifiers"]


def compare(n_lesions: int, n_features: int, n_resamples: int) -> Iterator[Row]:
    """The paper's experiment, and then ours by default, which also corrects the sureness."""
    # Another population than the one that the solver was tuned on.
    cohort = Population(n_features, seed=7).draw(*class_sizes(n_lesions), np.random.default_rng(7))
    peer_seconds, (surenesses, areas) = best_time(lambda: peer(*cohort, n_resamples), repeats=1)
    size = f"{n_lesions:,} lesions, {n_features:,} features, {n_resamples:,} resamples"
    for corrected, work in (
        (False, f"`evaluate(corrected=False)`: {size}"),
        (True, "With corrected sureness, as by default"),
    ):
        job = partial(ours, *cohort, n_resamples, corrected)
        seconds, (lesions, classifiers) = best_time(job, repeats=2)
        area_gap = abs(classifiers["svm"]["oob_wilcoxon_auc"]["median"] - areas[1])
        sureness_gap = np.abs(lesions.svm_sureness - surenesses[1]).max()
        assert area_gap < 1e-3 and sureness_gap < 0.01, (area_gap, sureness_gap)
        agreement = f"SVM: AUC within {area_gap:.0e}, each sureness within {sureness_gap:.0e}"
        yield Row(work, seconds, "scikit-learn loop under joblib", peer_seconds, agreement)


def measure() -> Iterator[Row]:
    return (row for size in SIZES for row in compare(*size))
