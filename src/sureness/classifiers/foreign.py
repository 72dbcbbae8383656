"""Any scikit-learn classifier, trained on a resample with no copy straddling an inner fold."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import BaseCrossValidator, StratifiedGroupKFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from sureness.classifiers.algebra import Floats, Indices
from sureness.classifiers.compiled import Table
from sureness.classifiers.platt import fit_platt
from sureness.errors import InputError
from sureness.stats.decisions import logit_shift
from sureness.stats.resampling import N_FOLDS

NAMED = {
    "logistic": make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
    "rbf-svm": make_pipeline(StandardScaler(), SVC(class_weight="balanced")),
    "forest": RandomForestClassifier(),
}
LARGEST_LOGIT = 700.0
"""Stands for a probability of exactly 0 or 1, which no arithmetic could move or compare."""


class ForeignFit(NamedTuple):
    """Scores are logits at a prevalence of one half."""

    logits: Floats
    out_of_fold: Floats
    coefficients: Floats | None
    """For "logistic": weights of the scaled features, then the intercept."""
    inverted: bool


class Foreign:
    """An estimator, or the name of one, bound to a table."""

    def __init__(
        self,
        classifier: Any,
        table: Table,
        features: Floats,
        columns: list[str] | None,
        units: Indices,
        output_prevalence: float | None,
    ) -> None:
        self.is_linear = isinstance(classifier, str) and classifier == "logistic"
        self.estimator = NAMED[classifier] if isinstance(classifier, str) else _checked(classifier)
        self.table, self.features, self.units = table, features, units
        self.columns = None if isinstance(classifier, str) else columns
        self.output_prevalence = None if isinstance(classifier, str) else output_prevalence

    def fit(
        self, counts: Indices, folds: NDArray[np.uint8], medians: Floats, seed: int
    ) -> ForeignFit:
        """Fit one training set, and each four of its five folds."""
        features = self._imputed(medians)
        calibrated = not hasattr(self.estimator, "predict_proba")
        out_of_fold = np.zeros(len(counts))
        for fold in range(N_FOLDS):
            tested = np.flatnonzero((counts > 0) & (folds == fold))
            if tested.size:
                rest = counts * (folds != fold)
                fitted = self._train(features, rest, seed)
                out_of_fold[tested] = self._scores(fitted, features[tested], rest)
        fitted = self._train(features, counts, seed)
        logits = self._scores(fitted, features, counts)
        if calibrated:
            slope, offset = fit_platt(out_of_fold, self.table.positive, counts.astype(float))
            return ForeignFit(
                slope * logits + offset, slope * out_of_fold + offset, None, slope < 0
            )
        coefficients = self._coefficients(fitted, counts) if self.is_linear else None
        return ForeignFit(logits, out_of_fold, coefficients, False)

    def _imputed(self, medians: Floats) -> Floats:
        parts = _parts(self.estimator)
        if any(type(part).__module__.startswith("sklearn.impute") for part in parts):
            return self.features
        stand_ins = self.table.centre + self.table.scale * medians
        return np.where(np.isnan(self.features), stand_ins, self.features)

    def _train(self, features: Floats, counts: Indices, seed: int) -> Any:
        estimator = clone(self.estimator)
        weight_name = _weight_parameter(estimator)
        rows = np.repeat(np.arange(len(counts)), counts > 0 if weight_name else counts)
        for name, value in estimator.get_params().items():
            match name.rpartition("__")[2]:
                case "cv" if not isinstance(value, str):
                    n_splits = (
                        value if isinstance(value, int) else getattr(value, "n_splits", N_FOLDS)
                    )
                    estimator.set_params(
                        **{name: _WholeUnits(n_splits, features[rows], self.units[rows])}
                    )
                case "random_state" if value is None:
                    estimator.set_params(**{name: seed})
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
        if not hasattr(self.estimator, "predict_proba"):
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


def _checked(estimator: Any) -> Any:
    scores = hasattr(estimator, "predict_proba") or hasattr(estimator, "decision_function")
    if not (
        isinstance(estimator, BaseEstimator) and scores and not get_tags(estimator).regressor_tags
    ):
        raise InputError(
            f"{estimator!r} is not a scikit-learn classifier. It needs predict_proba or "
            "decision_function."
        )
    estimator = clone(estimator)
    for part in _parts(estimator):
        if getattr(part, "probability", None) is True:
            part.probability = False  # libsvm's own folds would split copies; we calibrate instead
    _weight_parameter(estimator)
    return estimator


def _parts(estimator: Any) -> list[Any]:
    nested = estimator.get_params().values()
    return [estimator, *(part for part in nested if isinstance(part, BaseEstimator))]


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
