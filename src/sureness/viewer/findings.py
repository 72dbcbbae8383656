"""What the side panel says of a lesion: its features among others', and a model's opinion."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sureness.catalogue import CATALOGUE, find_feature
from sureness.errors import InputError
from sureness.evaluation.measures.held_out import probability
from sureness.evaluation.stored.model import check_recipes, read_model, score_lesions
from sureness.recipe import options_of, recipe_of
from sureness.settings import ExtractionSettings
from sureness.settings.features import FeatureSettings
from sureness.wording import class_words, listed, title

FEWEST_OTHERS = 5
MOST_POINTS = 500
PREDICTED = ("output", "low", "high")

Features = Mapping[str, float]


def numbers(values: ArrayLike) -> Any:
    """For JSON, which has no NaN."""
    array = np.asarray(values, float)
    return np.where(np.isfinite(array), array, None).tolist()  # type: ignore[call-overload]


class Advisor:
    """A stored model, applied as `predict` applies it."""

    def __init__(self, path: Path, given: ExtractionSettings) -> None:
        self._model = read_model(path)
        found = {name: find_feature(name) for name in self._model.features}
        if foreign := [name for name, feature in found.items() if feature is None]:
            raise InputError(
                f"{path} needs {listed(foreign, 5)}, which the workstation does not measure. "
                "Give a model that was trained on features from `sureness extract`."
            )
        self._columns = [feature.column for feature in found.values() if feature]
        # Lesions are measured as the model's were. An option that contradicts that is refused.
        recipe, defaults = self._model.recipe, vars(FeatureSettings())
        stated = options_of(recipe or "").items()
        self.settings = replace(given, **{n: v for n, v in stated if vars(given)[n] == defaults[n]})
        self._recipe_note = check_recipes(recipe, recipe_of(self.settings), self._columns)

    def describe(self) -> dict[str, Any]:
        """Each classifier's operating point, and the training cohort's repeatability profile."""
        model = self._model
        positive = model.training.positive
        shown = slice(None, None, math.ceil(len(positive) / MOST_POINTS))
        return {
            "classes": class_words(model.class_names),
            "prevalence": model.prevalence,
            "sensitivity": model.target_sensitivity,
            "classifiers": [
                {
                    "name": title(name),
                    "corrected": one.corrected_sureness is not None,
                    "threshold": float(probability(one.thresholds[-1:])[0]),
                    "bins": numbers(
                        np.c_[one.profile.first, one.profile.last, one.profile.sureness]
                    ),
                    "lesions": numbers(np.c_[one.output, one.best_sureness, positive][shown]),
                }
                for name, one in model.classifiers.items()
            ],
        }

    def opinion(self, case_id: str, features: Features) -> dict[str, Any]:
        values = np.array([[features[column] for column in self._columns]])
        row = score_lesions(self._model, [case_id], values, {})[0].iloc[0]
        notes = [self._recipe_note, row["notes"], *self._model.shortcomings]
        return {
            "note": " ".join(filter(None, notes)),
            "classifiers": [
                {part: numbers(row[f"{name}_{part}"]) for part in PREDICTED}
                | {
                    "sureness": numbers(
                        row.get(f"{name}_corrected_sureness", row[f"{name}_sureness"])
                    ),
                    "positive": bool(row[f"{name}_positive"]),
                }
                for name in self._model.classifiers
            ],
        }

    def spreads(self) -> dict[str, ArrayLike]:
        """By feature: the training cohort's least value, mean less and plus an SD, and greatest."""
        least, greatest, mean, sd = self._model.training.extent
        spreads = np.clip([least, mean - sd, mean + sd, greatest], least, greatest)
        return dict(zip(self._columns, spreads.T, strict=True))


def placed_features(
    features: Features, others: Sequence[Features], advisor: Advisor | None
) -> dict[str, Any]:
    """The 38 values among the manifest's other lesions, or, if those are few, the model's."""
    spreads: dict[str, ArrayLike] = {}
    percentiles = {}
    among = f"A place in the cohort needs {FEWEST_OTHERS} other measured lesions, or a model."
    if len(others) >= FEWEST_OTHERS:
        among = f"Range, middle half and percentile among {len(others):,} other lesions."
        for column, value in features.items():
            values = np.array([other[column] for other in others])
            values = values[np.isfinite(values)]
            if len(values) >= FEWEST_OTHERS and math.isfinite(value):
                spreads[column] = np.quantile(values, [0, 0.25, 0.75, 1])
                percentiles[column] = float(50 * np.mean(1 + np.sign(value - values)))
    elif advisor:
        among = "Range, and mean ± SD, of the model's training cohort."
        spreads = advisor.spreads()
    rows = [
        feature._asdict()
        | {
            "family": feature.family,
            "value": numbers(features[feature.column]),
            "spread": numbers(spreads.get(feature.column, math.nan)),
            "percentile": percentiles.get(feature.column),
        }
        for feature in CATALOGUE
    ]
    return {"among": among, "features": rows}
