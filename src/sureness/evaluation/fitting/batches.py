"""Fit one classifier to every resample, and put its outputs and thresholds on one scale."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from sureness.classifiers import NAMES
from sureness.classifiers.compiled import Stepwise, Svm
from sureness.classifiers.preparation import LinearModels, Preparation, Table, join
from sureness.errors import InputError
from sureness.evaluation.bootstrap import ClassifierOutputs, DistinctFits
from sureness.evaluation.fitting.chance import chance_by_refitting
from sureness.evaluation.measures.corrected import additive_share, find_widening
from sureness.jit import Flags, Floats
from sureness.parallel import spread
from sureness.stats.decisions import logit_shift, sensitivity_thresholds
from sureness.stats.resampling import Resamples

if TYPE_CHECKING:
    from sureness.classifiers.foreign import Foreign

COMPILED: dict[str, Stepwise | Svm] = {"lda": Stepwise(), "svm": Svm()}
CELLS_IN_BATCH = 2**21
"""The table's cells times a batch's training sets: some tens of milliseconds of compiled work."""
ESTIMATOR_BATCH = 5


class _Fitted(NamedTuple):
    """What a batch gave, a row for each training set, at the stated prevalence."""

    logits: Floats
    thresholds: Floats
    """Out of fold, and on the training outputs."""
    preparation: Preparation
    coefficients: Floats | None
    events: list[str | None]
    calibrated: bool


@dataclass(frozen=True, eq=False)
class _Experiment:
    """All that a worker needs, apart from its batch."""

    method: "Stepwise | Svm | Foreign"
    table: Table
    features: Floats
    """Of the table's lesions, and then of the new ones."""
    target_sensitivity: float | None
    prevalence: float

    def fit(self, batch: Resamples) -> _Fitted:
        preparation = self.table.prepare(batch.weights)
        coefficients, out_of_fold, events, logits, calibrated = (
            self.method.fit(self.table, batch.weights.astype(float), batch.folds, preparation)
            if isinstance(self.method, Stepwise | Svm)
            else self.method.fit(batch, preparation)
        )
        shift = logit_shift(0.5, self.prevalence)
        if coefficients is None:
            logits = np.asarray(logits) + shift
        else:  # as a stored model will, so that the two agree to the last bit
            coefficients[:, -1] += shift
            logits = LinearModels.of(preparation, coefficients).logits(self.features)
        thresholds = [self._thresholds(scores, batch) for scores in (out_of_fold + shift, logits)]
        return _Fitted(logits, np.hstack(thresholds), preparation, coefficients, events, calibrated)

    def _thresholds(self, scores: Floats, batch: Resamples) -> Floats:
        if self.target_sensitivity is None:
            return np.full((len(scores), 1), np.nan)
        positives = np.flatnonzero(self.table.positive)
        counts = batch.weights.take(positives, axis=1)
        return sensitivity_thresholds(scores[:, positives], counts, self.target_sensitivity)


def fit_classifier(
    classifier: Any,
    features: Any,
    positive: Flags,
    resamples: Resamples,
    *,
    target_sensitivity: float | None,
    prevalence: float | None = None,
    output_prevalence: float | None = None,
    new_features: Any = None,
    n_jobs: int = -1,
    label: str | None = None,
) -> ClassifierOutputs:
    """Fit a named classifier or a scikit-learn estimator to each resample and to all lesions.

    Outputs are stated at `prevalence`, by default the cohort's. An estimator's own probabilities
    are taken to be at `output_prevalence`, by default that of its training set. Estimators see
    column names if `features` is a DataFrame. Without a target, no thresholds are set.
    """
    table = Table.of(features, positive)
    scored = np.vstack([part for part in (features, new_features) if part is not None], dtype=float)
    method: Stepwise | Svm | Foreign | None = _compiled_method(classifier)
    compiled = method is not None
    if method is None:
        from sureness.classifiers import foreign

        columns = list(features.columns) if hasattr(features, "columns") else None
        method = foreign.Foreign(
            classifier, table, scored, columns, output_prevalence, target_sensitivity is not None
        )
    stated = prevalence or float(np.mean(positive))
    experiment = _Experiment(method, table, scored, target_sensitivity, stated)

    size = min(max(CELLS_IN_BATCH // table.scaled.size, 2), 64) if compiled else ESTIMATOR_BATCH
    spans = [slice(first, first + size) for first in range(0, len(resamples.weights), size)]
    batches = [resamples.part(span) for span in spans]
    on: Literal["threads", "processes"] = "threads" if compiled else "processes"
    fitted = spread(experiment.fit, batches, n_jobs=n_jobs, on=on, label=label)
    logits = np.empty((len(resamples.weights), len(scored)))
    parts = []
    for span, part in zip(spans, fitted, strict=True):
        logits[span] = part.logits
        parts.append(part[1:])

    thresholds, preparations, coefficients, events, calibrated = zip(*parts, strict=True)
    out_of_fold, training = np.vstack(thresholds).T.copy()
    linear = coefficients[0] is not None
    models = LinearModels.of(join(preparations), np.vstack(coefficients)) if linear else None
    return ClassifierOutputs(
        logits=np.ascontiguousarray(logits[:, : len(positive)]),
        thresholds={"out-of-fold": out_of_fold, "training": training},
        models=models,
        selected=models.weights != 0 if models and isinstance(method, Stepwise) else None,
        new_logits=None if new_features is None else logits[:, len(positive) :].copy(),
        events=Counter(filter(None, [event for part in events for event in part][:-1])),
        calibrated=calibrated[-1],
    )


def examine_classifier(
    classifier: Any,
    features: Any,
    positive: Flags,
    resamples: Resamples,
    *,
    corrected: bool,
    prevalence: float | None,
    label: str,
    n_jobs: int,
    **options: Any,
) -> ClassifierOutputs:
    """`fit_classifier`, and the further fits of corrected sureness and of the permutation test."""
    options |= {"prevalence": prevalence, "n_jobs": n_jobs}
    fit = partial(fit_classifier, classifier, features, positive, **options)
    outputs = fit(resamples=resamples, label=label)
    if corrected:
        distinct = resamples.without_copies()
        refitted = fit(resamples=distinct, target_sensitivity=None, label=f"{label} without copies")
        cohort = float(np.mean(positive))  # so that the prevalence stated changes no widening
        logits = refitted.logits[:-1] + logit_shift(prevalence or cohort, cohort)
        additive = additive_share(logits, resamples.counts == 0, resamples.units)
        width = np.shape(features)[1] / len(positive)
        widening = find_widening(additive, width, calibrated=refitted.calibrated)
        fits = DistinctFits(refitted.logits, widening, refitted.models, refitted.new_logits)
        outputs = replace(outputs, distinct=fits)
    if method := _compiled_method(classifier):
        table, seed = Table.of(features, positive), int(resamples.seeds[-1])
        chance = chance_by_refitting(method, table, resamples.units, seed, n_jobs)
        outputs = replace(outputs, chance=chance)
    return outputs


def method_of(classifier: Any) -> str:
    """One of NAMES, or an estimator's repr."""
    if not isinstance(classifier, str):
        words = " ".join(repr(classifier).split())
        return re.sub(r"\bmemory=('.*?'|\".*?\"|\w+\(.*?\))", "memory=...", words)  # it is a path
    if classifier not in NAMES:
        raise InputError(
            f"There is no classifier named {classifier!r}. Choose from {', '.join(NAMES)}."
        )
    return classifier


def _compiled_method(classifier: Any) -> Stepwise | Svm | None:
    """The kernel behind a name or behind one of our own estimators, if there is one."""
    if not isinstance(classifier, str):
        from sureness.classifiers.estimators import CalibratedSVM, StepwiseLDA

        return classifier.method() if type(classifier) in (StepwiseLDA, CalibratedSVM) else None
    method_of(classifier)  # refuses an unknown name
    return COMPILED.get(classifier)
