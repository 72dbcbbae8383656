"""The entrance to the compiled classifiers: many training sets of one table at a time."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import fdtri

from sureness.classifiers import stepwise
from sureness.classifiers.preparation import Preparation, Table
from sureness.classifiers.svm import fitting as svm
from sureness.errors import InputError
from sureness.jit import Counts, Floats


class Fits(NamedTuple):
    """A row for each training set. Scores are logits at a prevalence of one half."""

    coefficients: Floats | None
    """Weights of the scaled features, then the intercept. None if the model is not linear."""
    out_of_fold: Floats
    events: list[str | None]
    logits: Floats | None = None
    """Of every lesion, where there are no coefficients to give them."""
    calibrated: bool = False
    """Whether Platt's sigmoid made the logits."""


@dataclass(frozen=True)
class Stepwise:
    p_enter: float = 0.05
    p_remove: float = 0.10
    lesions_per_feature: float = 5.0

    def __post_init__(self) -> None:
        if not (0 < self.p_enter <= self.p_remove <= 1 and self.lesions_per_feature >= 0):
            raise InputError(
                f"{self} needs 0 < p_enter <= p_remove <= 1, and lesions_per_feature of 0 or more."
            )

    def fit(self, table: Table, weights: Floats, folds: Counts, preparation: Preparation) -> Fits:
        # Rounded up, so that all training sets share a table; F is flat long before the cap.
        size = 1 << min(17, int(weights.sum(axis=1).max()).bit_length())
        enter, remove = _critical_f(self.p_enter, size), _critical_f(self.p_remove, size)
        rules = stepwise.Rules(enter, remove, float(self.lesions_per_feature))
        data = (table.scaled, table.positive, weights, folds, preparation)
        coefficients, out_of_fold, endings = stepwise.fit_stepwise(*data, rules)
        return Fits(coefficients, out_of_fold, [stepwise.EVENTS.get(end) for end in endings])


@dataclass(frozen=True)
class Svm:
    c: float = 1.0

    def __post_init__(self) -> None:
        if not 0 < self.c < np.inf:
            raise InputError(f"C is {self.c}. It must be a number above 0.")

    def fit(self, table: Table, weights: Floats, folds: Counts, preparation: Preparation) -> Fits:
        data = (table.scaled, table.positive, weights, folds, preparation)
        coefficients, out_of_fold, endings, calibrations = svm.fit_svm(*data, float(self.c))
        coefficients *= calibrations[:, :1]
        coefficients[:, -1] += calibrations[:, 1]
        out_of_fold = out_of_fold * calibrations[:, :1] + calibrations[:, 1:]
        events = [svm.EVENTS.get(end) for end in endings]
        return Fits(coefficients, out_of_fold, events, calibrated=True)


@cache
def _critical_f(p: float, size: int) -> Floats:
    """The F with that upper tail, on 1 and 0 to `size` degrees of freedom."""
    return np.concatenate([[np.inf], fdtri(1, np.arange(1, size + 1), 1 - p)])
