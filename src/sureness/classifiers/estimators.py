"""The compiled classifiers as scikit-learn estimators."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_array, check_consistent_length
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from sureness.classifiers.compiled import Stepwise, Svm
from sureness.classifiers.preparation import LinearModels, Table
from sureness.jit import Floats
from sureness.stats.decisions import logit_shift
from sureness.stats.resampling import draw_folds, number_units


class CompiledClassifier(ClassifierMixin, BaseEstimator):
    """A two-class linear model that imputes by the median and standardises as part of its fit.

    Attributes
    ----------
    coef_, intercept_
        The logit of the second class, at the training prevalence, in the features' own units.
    """

    random_state: int | None = 0

    def method(self) -> Stepwise | Svm:
        raise NotImplementedError

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Weights count as copies. Copies of a row, and rows of one group, share an inner fold."""
        features, labels = validate_data(self, X, y, dtype=float, ensure_all_finite="allow-nan")
        check_classification_targets(labels)
        check_consistent_length(features, sample_weight, groups)
        self.classes_, positive = np.unique(labels, return_inverse=True)
        if len(self.classes_) > 2:
            raise ValueError(
                f"Only binary classification is supported; y has {len(self.classes_)} classes."
            )
        patients = np.zeros(len(labels)) if groups is None else number_units(groups, len(labels))
        rows, counts = _merge_copies(np.column_stack([features, positive, patients]), sample_weight)
        table = Table.of(rows[:, :-2], rows[:, -2])
        units = number_units(None if groups is None else rows[:, -1], len(rows))
        has_class = np.array([np.bincount(units, table.positive == side) > 0 for side in (0, 1)])
        if not has_class.any(axis=1).all():
            raise ValueError("Only one class has any weight; two are needed.")

        everyone = np.ones_like(has_class[:1], np.uint8)
        folds = draw_folds(everyone, has_class, np.random.default_rng(self.random_state))
        weights = counts[np.newaxis]
        preparation = table.prepare(weights)
        fits = self.method().fit(table, weights, folds.take(units, axis=1), preparation)
        assert fits.coefficients is not None
        fits.coefficients[:, -1] += logit_shift(0.5, np.average(table.positive, weights=counts))
        self.model_ = LinearModels.of(preparation, fits.coefficients)
        self.coef_ = self.model_.weights / table.scale
        self.intercept_ = self.model_.intercepts - self.coef_ @ table.centre
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        """The logit of the second class."""
        check_is_fitted(self)
        features = validate_data(self, X, dtype=float, ensure_all_finite="allow-nan", reset=False)
        return self.model_.logits(features)[0]

    def predict_proba(self, X: ArrayLike) -> Floats:
        logits = self.decision_function(X)
        return expit(np.column_stack([-logits, logits]))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        second = self.decision_function(X) > 0
        return self.classes_[second.astype(int)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.classifier_tags.multi_class = False
        return tags


class StepwiseLDA(CompiledClassifier):
    """Linear discriminant analysis on features chosen stepwise by Wilks' lambda.

    Missing values get the training median. Features that are not chosen have a `coef_` of 0.

    Parameters
    ----------
    p_enter, p_remove
        A feature enters if its p is under the first, and leaves if it is over the second.
    lesions_per_feature
        At most one feature is chosen for so many distinct training rows.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> lda = sureness.StepwiseLDA(p_enter=0.01, p_remove=0.02).fit(X[::2], y[::2])
    >>> lda.score(X[1::2], y[1::2]) > 0.9
    True
    """

    def __init__(
        self,
        p_enter: float = Stepwise.p_enter,
        p_remove: float = Stepwise.p_remove,
        lesions_per_feature: float = Stepwise.lesions_per_feature,
    ) -> None:
        self.p_enter = p_enter
        self.p_remove = p_remove
        self.lesions_per_feature = lesions_per_feature

    def method(self) -> Stepwise:
        return Stepwise(self.p_enter, self.p_remove, self.lesions_per_feature)


class CalibratedSVM(CompiledClassifier):
    """A linear SVM with balanced classes, calibrated by Platt's sigmoid on five inner folds.

    Missing values get the training median, and features are standardised.

    Parameters
    ----------
    C
        The cost of the hinge loss, as in scikit-learn's `SVC`.
    random_state
        Seed of the inner folds.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> sureness.CalibratedSVM(C=0.1).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
    True
    """

    def __init__(self, C: float = Svm.c, random_state: int | None = 0) -> None:
        self.C = C
        self.random_state = random_state

    def method(self) -> Svm:
        return Svm(self.C)


def _merge_copies(rows: Floats, sample_weight: ArrayLike | None) -> tuple[Floats, Floats]:
    """The distinct rows that have any weight, and the summed weight of each."""
    given = np.ones(len(rows)) if sample_weight is None else sample_weight
    weights = check_array(given, ensure_2d=False, dtype=float, ensure_non_negative=True)
    if weights.ndim != 1 or not weights.any():
        raise ValueError("sample_weight must have one number a row, and not all weights zero.")
    rows, weights = rows[weights > 0], weights[weights > 0]
    comparable = np.where(np.isnan(rows), np.inf, rows)
    _, first, copy_of = np.unique(comparable, axis=0, return_index=True, return_inverse=True)
    return rows[first], np.bincount(copy_of.ravel(), weights).astype(float)
