"""Any scikit-learn classifier, trained on a resample with no copy straddling an inner fold."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import BaseCrossValidator, StratifiedGroupKFold, cross_val_predict
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, NuSVC
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from sureness.classifiers.compiled import Fits
from sureness.classifiers.preparation import Preparation, Table
from sureness.classifiers.svm import fitting as svm
from sureness.errors import InputError
from sureness.jit import Counts, Floats, Indices
from sureness.stats.decisions import fit_rising_platt, logit_shift
from sureness.stats.resampling import N_FOLDS, Resamples

NAMED = {
    "logistic": make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
    "rbf-svm": make_pipeline(StandardScaler(), SVC(class_weight="balanced")),
    "forest": RandomForestClassifier(),
}
LARGEST_LOGIT = 700.0
"""Stands for a probability of exactly 0 or 1, which no arithmetic could move or compare."""
UNSCORED = "a search could score none of its candidates, and took the first"


class Foreign:
    """An estimator, or the name of one, bound to a table.

    Unless it `sets_thresholds`, inner folds are fitted only if calibration needs them.
    """

    def __init__(
        self,
        classifier: Any,
        table: Table,
        features: Floats,
        columns: list[str] | None,
        output_prevalence: float | None,
        sets_thresholds: bool = True,
    ) -> None:
        self.sets_thresholds = sets_thresholds
        self.is_linear = isinstance(classifier, str) and classifier == "logistic"
        self.estimator = NAMED[classifier] if isinstance(classifier, str) else _checked(classifier)
        self.imputes = any(
            type(part).__module__.startswith("sklearn.impute") for part in _parts(self.estimator)
        )
        self.table, self.features = table, features
        self.columns = None if isinstance(classifier, str) else columns
        self.output_prevalence = None if isinstance(classifier, str) else output_prevalence

    def fit(self, sets: Resamples, preparation: Preparation) -> Fits:
        fits = []
        for model, seed in enumerate(sets.seeds.tolist()):
            features = self.features if self.imputes else preparation.apply(self.features, model)
            counts = sets.weights[model].astype(np.intp)
            fits.append(self._cross_fit(features, counts, sets.folds[model], sets.units, seed))
        coefficients, out_of_fold, events, logits, calibrated = zip(*fits, strict=True)
        linear = np.array(coefficients) if self.is_linear else None
        return Fits(linear, np.array(out_of_fold), list(events), np.array(logits), calibrated[-1])

    def _cross_fit(
        self, features: Floats, counts: Indices, folds: Counts, units: Indices, seed: int
    ) -> tuple[Any, ...]:
        """One row of `Fits`: from a training set, and from each four of its five folds."""
        fitted = self._train(features, counts, units, seed)
        logits, uncalibrated = (
            self._scores(fitted, features, counts),
            not _has_probabilities(fitted),
        )
        unscored = any(np.isnan(getattr(step, "best_score_", 0)) for step in _deciders(fitted))
        if unscored and (counts == 1).all():
            raise InputError(
                f"The search in {type(fitted).__name__} could score none of its candidates. "
                'Check its `scoring`: error_score="raise" shows the cause.'
            )
        event, out_of_fold = UNSCORED if unscored else None, np.zeros(len(counts))
        for fold in range(N_FOLDS if self.sets_thresholds or uncalibrated else 0):
            tested = np.flatnonzero((counts > 0) & (folds == fold))
            if tested.size:
                rest = counts * (folds != fold)
                without = self._train(features, rest, units, seed)
                out_of_fold[tested] = self._scores(without, features[tested], rest)
        if uncalibrated:
            slope, offset = fit_rising_platt(out_of_fold, self.table.positive, counts.astype(float))
            logits, out_of_fold = slope * logits + offset, slope * out_of_fold + offset
            event = svm.EVENTS[svm.FLAT] if slope == 0 else event
        coefficients = self._coefficients(fitted, counts) if self.is_linear else None
        return coefficients, out_of_fold, event, logits, uncalibrated

    def _train(self, features: Floats, counts: Indices, units: Indices, seed: int) -> Any:
        estimator = clone(self.estimator)
        weight_name = _weight_parameter(estimator)
        rows = np.repeat(np.arange(len(counts)), counts > 0 if weight_name else counts)
        for part in _parts(estimator):
            parameters = part.get_params(deep=False)
            if not isinstance(cv := parameters.get("cv", ""), str):
                n_splits = cv if isinstance(cv, int) else getattr(cv, "n_splits", N_FOLDS)
                part.set_params(cv=_WholeUnits(n_splits, features[rows], units[rows]))
            if parameters.get("random_state", 0) is None:
                part.set_params(random_state=seed)
        weights = {weight_name: counts[rows]} if weight_name else {}
        try:
            return estimator.fit(
                self._named(features[rows]), self.table.positive[rows].astype(int), **weights
            )
        except ValueError as error:
            raise InputError(
                f"{type(estimator).__name__} could not be fitted to a resample: {error}"
            ) from error

    def _scores(self, fitted: Any, features: Floats, counts: Indices) -> Floats:
        """Logits at a prevalence of one half; or raw scores, if there are no probabilities."""
        named = self._named(features)
        if not _has_probabilities(fitted):
            if not hasattr(fitted, "decision_function"):
                raise _no_scores(fitted)
            return np.asarray(fitted.decision_function(named), float)
        probabilities = np.asarray(fitted.predict_proba(named), float)
        if not np.all((probabilities >= 0) & (probabilities <= 1)):
            raise InputError(f"{type(fitted).__name__} gave outputs outside 0 to 1.")
        with np.errstate(divide="ignore"):
            logits = np.log(probabilities[:, 1]) - np.log(probabilities[:, 0])
        if hasattr(fitted, "decision_function"):
            # Where this is the logit itself, it keeps apart outputs that both round to 1.
            decisions = np.asarray(fitted.decision_function(named), float)
            if np.allclose(expit(decisions), probabilities[:, 1], rtol=0, atol=1e-12):
                return decisions + self._shift(counts)
        return np.clip(logits + self._shift(counts), -LARGEST_LOGIT, LARGEST_LOGIT)

    def _shift(self, counts: Indices) -> float:
        built_in = self.output_prevalence or np.average(self.table.positive, weights=counts)
        return logit_shift(built_in, 0.5)

    def _coefficients(self, fitted: Pipeline, counts: Indices) -> Floats:
        scaler, model = fitted[0], fitted[1]
        weights = model.coef_[0] / scaler.scale_
        intercept = model.intercept_[0] + weights @ (self.table.centre - scaler.mean_)
        return np.append(weights * self.table.scale, intercept + self._shift(counts))

    def _named(self, features: Floats) -> Any:
        return features if self.columns is None else pd.DataFrame(features, columns=self.columns)


class _WholeUnits(BaseCrossValidator):
    """Stratified folds that keep together a lesion's copies, and a patient's lesions."""

    def __init__(self, n_splits: int, rows: Floats, units: Indices) -> None:
        self.n_splits, self.rows, self.units = n_splits, rows, units

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Indices, Indices]]:
        units = self.units if len(X) == len(self.units) else self._recognise(X)
        return StratifiedGroupKFold(self.n_splits).split(X, y, units)

    def _recognise(self, subset: Any) -> Indices:
        """Folds within folds get some of the rows. Once transformed, copies are still alike."""
        known = dict(
            zip(map(bytes, self.rows.astype(np.float32, order="C")), self.units, strict=True)
        )
        rows = map(bytes, np.ascontiguousarray(subset, np.float32))
        return np.array([known.setdefault(row, -len(known) - 1) for row in rows])


class _PlattOnDemand:
    """Stands in for an SVM's `probability=True`, whose own folds would split a lesion's copies.

    It calibrates only when asked for probabilities, as by soft voting or a search by log loss.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        self._training = X, y, sample_weight
        self._sigmoid: tuple[float, float] | None = None
        return super().fit(X, y, sample_weight)  # type: ignore[misc]

    def predict_proba(self, X: Any) -> Floats:
        if self._sigmoid is None:
            rows, labels, weights = self._training
            counts = np.ones(len(labels)) if weights is None else np.array(weights, float)
            scores = cross_val_predict(
                clone(self),
                rows,
                labels,
                cv=_WholeUnits(N_FOLDS, np.empty((0, 0)), np.empty(0, np.intp)),
                method="decision_function",
                params={"sample_weight": counts},
            )
            positive = np.array(labels, float)
            slope, offset = fit_rising_platt(scores, positive, counts)
            self._sigmoid = slope, offset + logit_shift(0.5, np.average(positive, weights=counts))
        slope, offset = self._sigmoid
        logits = slope * self.decision_function(X) + offset  # type: ignore[attr-defined]
        return expit(np.column_stack([-logits, logits]))


class _PlattSVC(_PlattOnDemand, SVC): ...


class _PlattNuSVC(_PlattOnDemand, NuSVC): ...


def _checked(estimator: Any) -> Any:
    # Its methods are looked for after the fit, since a stack has none before.
    if not isinstance(estimator, BaseEstimator) or get_tags(estimator).regressor_tags:
        raise _no_scores(estimator)
    estimator = clone(estimator)
    for part in _parts(estimator):
        if isinstance(part, SVC | NuSVC) and part.probability is True:
            part.probability = SVC().probability  # off, in the words of this scikit-learn
            part.__class__ = {SVC: _PlattSVC, NuSVC: _PlattNuSVC}.get(type(part), type(part))
    _weight_parameter(estimator)
    return estimator


def _no_scores(estimator: Any) -> InputError:
    return InputError(
        f"{estimator!r} is not a scikit-learn classifier that scores lesions. It needs "
        'predict_proba or decision_function; for a vote, give voting="soft".'
    )


def _parts(value: Any) -> Iterator[Any]:
    """The estimators within one, a search's candidates included, and itself."""
    if isinstance(value, BaseEstimator) and not isinstance(value, FrozenEstimator):
        yield from _parts(value.get_params(deep=False))
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _parts(item)


def _deciders(fitted: Any) -> Iterator[Any]:
    """A fitted estimator, and those to which pipelines and searches hand on its scoring."""
    while fitted is not None:
        yield fitted
        is_pipeline = isinstance(fitted, Pipeline)
        fitted = fitted[-1] if is_pipeline else getattr(fitted, "best_estimator_", None)


def _has_probabilities(fitted: Any) -> bool:
    """An SVM that has the last word is calibrated on the resample's own folds, as ours is."""
    *_, last = _deciders(fitted)
    return hasattr(fitted, "predict_proba") and not isinstance(last, _PlattOnDemand)


def _weight_parameter(estimator: Any) -> str | None:
    """Where weights go, for an estimator that holds out rows of its own choice to stop early.

    Others are given repeated rows, which every step of a pipeline understands.
    """
    if not any(map(_holds_out_rows, _parts(estimator))):
        return None
    prefix = ""
    while isinstance(estimator, Pipeline):
        name, estimator = estimator.steps[-1]
        prefix += f"{name}__"
    if not (_holds_out_rows(estimator) and has_fit_parameter(estimator, "sample_weight")):
        raise InputError(
            "Early stopping inside this estimator would validate on copies of its own training "
            "lesions. Turn early stopping off."
        )
    return f"{prefix}sample_weight"


def _holds_out_rows(estimator: Any) -> bool:
    if hasattr(estimator, "early_stopping"):
        return estimator.early_stopping is True
    return getattr(estimator, "n_iter_no_change", None) is not None
