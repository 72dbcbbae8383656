"""Likelihood and sureness for new lesions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sureness.api.arguments import announce_rows
from sureness.api.saving import FORMAT, json_bytes
from sureness.api.single_file import write_result
from sureness.errors import InputError
from sureness.evaluation.intervals import Floats
from sureness.evaluation.model import StoredModel, read_model
from sureness.evaluation.scoring import DISCLAIMER, score_lesions
from sureness.evaluation.validation import Validation, validate
from sureness.tables.dataset import NewLesions
from sureness.tables.loading import load_new_lesions
from sureness.tables.writing import csv_bytes

Lesions: TypeAlias = pd.DataFrame | ArrayLike | Path | str
"""A table, an array, or the path of a table."""


@dataclass(frozen=True, eq=False)
class Predictions:
    table: pd.DataFrame
    validation: Validation | None
    """If the lesions have labels."""

    @classmethod
    def of(cls, model: StoredModel, new: NewLesions, fitted: Mapping[str, Floats]) -> "Predictions":
        features = new.features.to_numpy(float)
        table, logits = score_lesions(model, new.ids.tolist(), features, fitted)
        if new.positive is None:
            return cls(table, None)
        labelled, seen = np.ones_like(new.positive), model.training.includes(features)
        return cls(table, validate(logits, table, new.positive, labelled, seen))

    def save(self, path: Path, inputs: Sequence[Path]) -> None:
        write_result(path, csv_bytes(self.table), r"id,.*_output,.*,notes\s", inputs)
        if self.validation:
            content = json_bytes({"format": FORMAT, "validation": self.validation.record()})
            opening = r'{\s+"format": \d+,\s+"validation"'
            write_result(path.with_suffix(".validation.json"), content, opening, inputs)


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """The linear classifiers of an evaluation, trained on all lesions and on every resample.

    This is research software, not a medical device.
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

    def predict(self, X: Lesions, *, id: str | None = None) -> pd.DataFrame:
        """Each lesion's output, interval, sureness, decision and notes. Columns match by name."""
        new = load_new_lesions(X, self.features, id=id)
        announce_rows(new.left_out, new.notes)
        return self.score(new).table

    def validate(self, X: Lesions, y: ArrayLike) -> Validation:
        """AUC, calibration, sensitivity and specificity on new lesions whose classes are known."""
        new = load_new_lesions(X, self.features)
        positive = np.asarray(y)
        if positive.shape != new.ids.shape or not np.isin(positive, (0, 1)).all():
            raise InputError(f"y must be boolean or 0/1, for each of {len(new.ids):,} lesions.")
        validation = self.score(replace(new, positive=positive.astype(bool))).validation
        assert validation is not None
        return validation

    def score(self, new: NewLesions) -> Predictions:
        return Predictions.of(self.stored, new, {})

    def __repr__(self) -> str:
        return (
            f"Model({', '.join(self.stored.linear)}; {len(self.features)} features; trained on "
            f"{len(self.stored.training.positive):,} lesions). {DISCLAIMER}"
        )


def load_model(path: Path | str) -> Model:
    """Read the model.npz that `evaluate` wrote."""
    return Model(read_model(Path(path)))
