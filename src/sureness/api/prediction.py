"""Likelihood and sureness for new lesions."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from sureness.errors import InputError
from sureness.evaluation.bootstrap import ClassifierOutputs
from sureness.evaluation.measures.validation import Validation, validate
from sureness.evaluation.stored.model import (
    DISCLAIMER,
    StoredModel,
    check_recipes,
    read_model,
    score_lesions,
)
from sureness.report.evaluation.cautions import far_outside_caution, validation_cautions
from sureness.tables.dataset import NewLesions
from sureness.tables.loading import load_new_lesions

Lesions: TypeAlias = pd.DataFrame | ArrayLike | Path | str
"""A table, an array, or the path of a table."""


@dataclass(frozen=True, eq=False)
class Predictions:
    table: pd.DataFrame
    validation: Validation | None
    """If the lesions have labels."""
    cautions: list[str]
    """About the model, and so about every lesion."""
    notes: list[str]
    """About these lesions: how many lie far from the training data, and what did not carry over."""

    @classmethod
    def of(
        cls, model: StoredModel, new: NewLesions, fitted: Mapping[str, ClassifierOutputs]
    ) -> "Predictions":
        unchecked = check_recipes(model.recipe, new.recipe, model.features)
        ids, features = new.ids.tolist(), new.features.to_numpy(float)
        table, logits = score_lesions(model, ids, features, fitted)
        table["notes"] = (table.notes + " " + unchecked).str.strip()
        scored, validation = new.unmeasured == "", None
        far = model.training.far_outside(features).any(axis=1)
        notes = far_outside_caution(int(far.sum()), len(ids))
        if new.positive is not None and new.labelled is not None:
            seen = model.training.includes(ids, features)
            validation = validate(logits, table, new.positive, new.labelled & scored, seen)
            notes += validation_cautions(validation, model.target_sensitivity)
            notes += filter(None, [*validation.notes, unchecked])
            validation = replace(validation, notes=[*model.cautions, *notes])
        table = table if scored.all() else _blanked(table, new.unmeasured)
        return cls(table, validation, model.cautions, notes)


def _blanked(table: pd.DataFrame, unmeasured: NDArray[np.str_]) -> pd.DataFrame:
    """A lesion without features keeps its row, with the reason in place of numbers."""
    blank = unmeasured != ""
    table = table.astype(dict.fromkeys(table.select_dtypes(bool), "boolean"))
    table.loc[blank, table.columns[1:-1]] = np.nan
    return table.assign(notes=table.notes.mask(blank, "Not scored, " + unmeasured))


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """The linear classifiers of an evaluation, trained on all lesions and on every resample.

    `load_model` and `Evaluation.model` give one. This is research software, not a medical device.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, benign = load_breast_cancer(return_X_y=True)
    >>> model = sureness.evaluate(X[::2], benign[::2] == 0, "lda", n_resamples=50).model
    >>> model.predict(X[1:4:2]).lda_positive.tolist()
    [True, True]
    >>> model.validate(X[1::2], benign[1::2] == 0).title
    'External validation on 110 positive and 174 negative lesions'
    """

    stored: StoredModel

    def __post_init__(self) -> None:
        if not self.stored.linear:
            raise InputError(
                "Only lda, svm and logistic are kept after fitting. To score new lesions with "
                "other classifiers, pass them to evaluate as predict=."
            )

    @property
    def features(self) -> tuple[str, ...]:
        return self.stored.features

    def predict(
        self, X: Lesions, *, id: str | None = None, sheet: str | None = None
    ) -> pd.DataFrame:
        """Each lesion's output, interval, sureness, decision and notes.

        Parameters
        ----------
        X
            A table, its path, or an array. Columns are matched by name. Features that were
            extracted otherwise than the model's are refused.
        id
            The column that identifies each lesion. By default one named "id", else the row number.
        sheet
            The sheet to read, if `X` is a workbook.

        Returns
        -------
        DataFrame
            A row for each row of `X`, as in predictions.csv.
        """
        return self.score(load_new_lesions(X, self.features, id=id, sheet=sheet)).table

    def validate(self, X: Lesions, y: ArrayLike, *, sheet: str | None = None) -> Validation:
        """AUC, calibration, sensitivity and specificity on new lesions whose classes are known.

        Parameters
        ----------
        X, sheet
            As for `predict`. Lesions of the training data are left out.
        y
            True or 1 for each positive lesion, in the order of `X`.

        Returns
        -------
        Validation
            With `overview()`, `measures` and `notes`.
        """
        validation = self.score(load_new_lesions(X, self.features, y=y, sheet=sheet)).validation
        assert validation is not None
        return validation

    def score(self, new: NewLesions) -> Predictions:
        return Predictions.of(self.stored, new, {})

    def __repr__(self) -> str:
        return (
            f"Model({', '.join(self.stored.linear)}; {len(self.features)} features; trained on "
            f"{len(self.stored.training.positive):,} lesions). "
            + " ".join([*self.stored.cautions, DISCLAIMER])
        )


def load_model(path: Path | str) -> Model:
    """Read the model.npz that `evaluate` wrote.

    Parameters
    ----------
    path
        The file, from this version of sureness or an earlier one.

    Returns
    -------
    Model
        Ready to `predict` and `validate`.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, benign = load_breast_cancer(return_X_y=True)
    >>> sureness.evaluate(X, benign == 0, "lda", n_resamples=50).save("results", report=False)
    >>> sureness.load_model("results/model.npz")
    Model(lda; 30 features; trained on 569 lesions). ...
    """
    return Model(read_model(Path(path)))
