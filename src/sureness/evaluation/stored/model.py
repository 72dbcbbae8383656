"""What is kept of an evaluation, how it scores new lesions, and model.npz."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sureness.catalogue import BY_COLUMN, find_feature
from sureness.classifiers.preparation import LinearModels, Preparation
from sureness.errors import InputError
from sureness.evaluation.bootstrap import ClassifierOutputs, DistinctFits
from sureness.evaluation.measures.analysis import Analysis
from sureness.evaluation.measures.corrected import corrected_sureness
from sureness.evaluation.measures.held_out import chunks, probability
from sureness.evaluation.measures.repeatability import FEWEST_TESTS, Profile, repeatability_profile
from sureness.evaluation.stored.archive import Archive, archive_bytes, open_archive
from sureness.jit import Flags, Floats
from sureness.recipe import FIRST_RELEASE, differences
from sureness.stats.holm import ALPHA
from sureness.stats.intervals import sorted_percentiles
from sureness.tables.dataset import Dataset
from sureness.wording import listing, name_some, title

Prints = NDArray[np.uint64]

FORMAT = 2
FAR_SDS = 6
MOST_NAMED = 3
COINCIDENCE = 1e-4
"""Values alone identify a lesion if a new one has less than this chance of repeating any."""
COINCIDENCE_DESPITE_TWINS = 1e-30
"""For a cohort with equal rows. They are copies, or a sign that the chance is underestimated."""
FEWEST_IN_ORDER = 10
"""So many rows do not all equal the training rows of the same numbers by chance."""
DISCLAIMER = "This is research software, not a medical device. Do not base patient care on it."
UNCORRECTED = (
    "This model has only the published sureness, as the paper defines it, which can be far off in "
    "small cohorts. Train it again, with the default settings, for corrected sureness."
)
UNTESTED = "This model is from an earlier version, and was not tested against chance."


class StoredClassifier(NamedTuple):
    models: LinearModels | None
    """Each resample's, and then the full-data model. None if the classifier is not linear."""
    thresholds: Floats
    """(model,), as logits."""
    output: Floats
    """(training lesion,): the median test output."""
    sureness: Floats
    corrected_sureness: Floats | None
    distinct: LinearModels | None
    """As `models`, but trained without copies."""
    widening: float
    chance_p: float
    """Of the permutation test. NaN in format 1."""

    @property
    def best_sureness(self) -> Floats:
        """Corrected if that is known, and otherwise the paper's."""
        return self.sureness if self.corrected_sureness is None else self.corrected_sureness

    @property
    def profile(self) -> Profile:
        return repeatability_profile(self.output, self.best_sureness)

    def warnings(self, name: str) -> Iterable[str]:
        """Why none of its outputs should be trusted."""
        if self.chance_p > ALPHA:
            yield (
                f"{title(name)} did not beat chance on its training data (p = "
                f"{self.chance_p:.2g}), so its outputs may mean nothing, however sure they look."
            )
        if self.models and not self.models.weights[-1].any():
            yield f"{title(name)} found no signal, and gives every lesion the prevalence."


@dataclass(frozen=True, eq=False)
class TrainingCohort:
    """Enough to recognise a training lesion, or one unlike them all, without their rows."""

    positive: Flags
    extent: Floats
    """(4, feature): the least, greatest and mean values, and the standard deviation."""
    prints: Prints
    """A hash for each lesion, sorted: of its values if `by_values`, else of its id and values.

    There is none of an id alone, nor are both kinds kept: either would let a guessed id be tested.
    """
    by_values: bool

    @classmethod
    def of(cls, positive: Flags, extent: Floats, ids: Prints, values: Prints) -> "TrainingCohort":
        has_twins = len(np.unique(values)) < len(values)
        chance = len(values) * _chance_of_equal_values(extent)
        by_values = bool(chance < (COINCIDENCE_DESPITE_TWINS if has_twins else COINCIDENCE))
        prints = values if by_values else _paired(ids, values)
        return cls(positive, extent, np.sort(prints), by_values)

    def includes(self, ids: Sequence[str], features: Floats) -> Flags:
        """Which of these lesions were in the training data."""
        values = _value_prints(features)
        if self.by_values:
            return np.isin(values, self.prints)
        found = np.isin(_paired(_id_prints(ids), values), self.prints)
        if found.sum() >= min(len(self.prints), max(len(ids), FEWEST_IN_ORDER)):
            return found
        # Short of a whole table that matches, a row's own number does not name a lesion.
        return found & [name not in (str(row), str(row + 1)) for row, name in enumerate(ids)]

    def far_outside(self, features: Floats) -> Flags:
        """(lesion, feature): beyond the training range, and over 6 SD from the mean."""
        least, greatest, mean, sd = self.extent
        return ((features < least) | (features > greatest)) & (abs(features - mean) > FAR_SDS * sd)


@dataclass(frozen=True, eq=False, kw_only=True)
class StoredModel:
    features: tuple[str, ...]
    class_names: tuple[str, str]
    prevalence: float
    """At which outputs are stated."""
    target_sensitivity: float
    classifiers: dict[str, StoredClassifier]
    training: TrainingCohort
    recipe: str | None
    """How the training features were made; None if they are not ours, or did not say."""

    @classmethod
    def of(cls, analysis: Analysis, dataset: Dataset) -> "StoredModel":
        bootstrap, features = analysis.bootstrap, dataset.features
        extent = np.array([features.min(), features.max(), features.mean(), features.std()], float)
        prints = _id_prints(dataset.ids), _value_prints(features.to_numpy(float))
        return cls(
            features=bootstrap.features,
            class_names=bootstrap.class_names,
            prevalence=bootstrap.prevalence,
            target_sensitivity=analysis.settings.target_sensitivity,
            classifiers={
                name: StoredClassifier(
                    one.outputs.models,
                    one.outputs.thresholds[analysis.settings.threshold_from],
                    one.lesions.output,
                    one.lesions.sureness,
                    one.corrected_sureness,
                    one.outputs.distinct.models if one.outputs.distinct else None,
                    one.outputs.distinct.widening if one.outputs.distinct else np.nan,
                    one.chance.p,
                )
                for name, one in analysis.classifiers.items()
            },
            training=TrainingCohort.of(dataset.positive, extent, *prints),
            recipe=dataset.recipe,
        )

    @property
    def linear(self) -> dict[str, LinearModels]:
        return {name: one.models for name, one in self.classifiers.items() if one.models}

    @property
    def warnings(self) -> list[str]:
        """Of the classifiers that are not shown to work."""
        return [text for name, one in self.classifiers.items() for text in one.warnings(name)]

    @property
    def cautions(self) -> list[str]:
        return self.warnings + self.shortcomings

    @property
    def shortcomings(self) -> list[str]:
        kept = self.classifiers.values()
        lacks = {
            UNCORRECTED: any(one.corrected_sureness is None for one in kept),
            UNTESTED: any(np.isnan(one.chance_p) for one in kept),
        }
        return [text for text, applies in lacks.items() if applies]

    def notes(self, ids: Sequence[str], features: Floats) -> list[str]:
        """For each new lesion, what could make its output or its sureness misleading."""
        same, far = self.training.includes(ids, features), self.training.far_outside(features)
        rows = zip(same, far, np.isnan(features), strict=True)
        warnings = self.warnings
        return [" ".join([*warnings, *self._note(*row)]) for row in rows]

    def _note(self, same: bool, far: Flags, missing: Flags) -> Iterable[str]:
        if same:
            yield "This lesion was in the training data, so its output is optimistic."
        if far.any():
            yield (
                f"Far outside the training data in {self._list(far)}: the output is an "
                "extrapolation, however sure it looks."
            )
        if missing.any():
            yield f"Training medians stand in for missing values of {self._list(missing)}."

    def _list(self, chosen: Flags) -> str:
        return name_some((self.features[index] for index in np.flatnonzero(chosen)), MOST_NAMED)


def check_recipes(trained: str | None, new: str | None, features: Iterable[str]) -> str:
    """Refuse lesions that were measured otherwise than a model's. Returns a note, or ""."""
    if trained == new or not any(map(find_feature, features)):
        return ""
    if trained is None or new is None:
        whose = "the model" if trained is None else "the table"
        return f"The recipe of the features could not be checked, since {whose} states none."
    if not (found := differences(trained, new)):
        return ""
    what = listing(f"{name} ({a} in the model, {b} here)" for name, (a, b) in found.items())
    remedy = (
        "Extract both cohorts with one version of sureness, and train the model again."
        if "definitions" in found
        else "Extract the new lesions again with the model's settings, or train on this table's."
    )
    raise InputError(
        "These features were not made as the model's were, so its predictions would be wrong. "
        f"The recipes differ in {what}. {remedy}"
    )


def model_bytes(model: StoredModel) -> bytes:
    arrays: dict[str, Any] = {
        "format": FORMAT,
        "features": model.features,
        "class_names": model.class_names,
        "prevalence": model.prevalence,
        "target_sensitivity": model.target_sensitivity,
        "classifiers": list(model.linear),
        "recipe": model.recipe or "",
    } | {f"training_{field}": values for field, values in vars(model.training).items()}
    for name, models in model.linear.items():
        parts = model.classifiers[name]._asdict() | _arrays_of(models)
        if distinct := model.classifiers[name].distinct:
            parts |= {f"distinct_{part}": values for part, values in _arrays_of(distinct).items()}
        del parts["models"], parts["distinct"]
        arrays |= {f"{part}_{name}": values for part, values in parts.items() if values is not None}
    return archive_bytes(arrays)


def _arrays_of(models: LinearModels) -> dict[str, Floats]:
    return models.preparation._asdict() | {
        "weights": models.weights,
        "intercepts": models.intercepts,
    }


def read_model(path: Path) -> StoredModel:
    with open_archive(path, "a model.npz written by sureness evaluate", FORMAT) as archive:
        is_first = archive.take("format", ()) == 1
        names = archive.take("classifiers", (None,), "text").tolist()
        features = tuple(archive.take("features", (None,), "text").tolist())
        positive = archive.take("training_positive", (None,)).astype(bool)
        extent = archive.floats("training_extent", 4, len(features))
        if not names or not features:
            raise ValueError("it holds no classifier")

        def prints(kind: str) -> Prints:
            return archive.take(f"training_{kind}prints", positive.shape).astype("<u8")

        if is_first:
            recipe = FIRST_RELEASE if BY_COLUMN.keys() & features else None
            cohort = TrainingCohort.of(positive, extent, prints("id_"), prints("value_"))
        else:
            recipe = archive.take("recipe", (), "text").item() or None
            by_values = bool(archive.take("training_by_values", ()))
            cohort = TrainingCohort(positive, extent, prints(""), by_values)
        sizes = len(features), len(positive)
        return StoredModel(
            features=features,
            class_names=tuple(archive.take("class_names", (2,), "text").tolist()),
            prevalence=float(archive.take("prevalence", ())),
            target_sensitivity=float(archive.take("target_sensitivity", ())),
            classifiers={name: _read_classifier(archive, name, *sizes) for name in names},
            training=cohort,
            recipe=recipe,
        )


def _read_classifier(
    archive: Archive, name: str, n_features: int, n_lesions: int
) -> StoredClassifier:
    n_models = len(archive.floats(f"intercepts_{name}", None))

    def finite(part: str, *shape: int) -> Floats:
        values = archive.floats(f"{part}_{name}", *shape)
        if n_models < 2 or not np.isfinite(values).all() or ("scale" in part and not values.all()):
            raise ValueError(f"the models of {name!r} are incomplete")
        return values

    def models(kind: str) -> LinearModels:
        centre, scale = (finite(kind + part, n_features) for part in ("centre", "scale"))
        medians, weights = (finite(kind + p, n_models, n_features) for p in ("medians", "weights"))
        intercepts = finite(kind + "intercepts", n_models)
        return LinearModels(Preparation(centre, scale, medians), weights, intercepts)

    def by_lesion(part: str) -> Floats:
        return archive.floats(f"{part}_{name}", n_lesions)

    corrected, tested = (f"{part}_{name}" in archive for part in ("corrected_sureness", "chance_p"))
    return StoredClassifier(
        models(""),
        finite("thresholds", n_models),
        by_lesion("output"),
        by_lesion("sureness"),
        by_lesion("corrected_sureness") if corrected else None,
        models("distinct_") if corrected else None,
        finite("widening").item() if corrected else np.nan,
        finite("chance_p").item() if tested else np.nan,
    )


def _chance_of_equal_values(extent: Floats) -> float:
    """For two lesions, if features are independent, normal, and rounded as their extremes are."""
    chance = 1.0
    for least, greatest, _, sd in extent.T[extent[3] > 0]:
        with np.errstate(over="ignore"):
            written = [np.format_float_positional(np.float32(end)) for end in (least, greatest)]
        step = 10.0 ** -max(len(text.partition(".")[2]) for text in written)
        chance *= min(1.0, step / (2 * np.sqrt(np.pi) * sd))
    return chance


def _paired(ids: Prints, values: Prints) -> Prints:
    return _prints(pair.tobytes() for pair in np.column_stack([ids, values]))


def _value_prints(features: Floats) -> Prints:
    """Rounded to single precision, so that a trip through a spreadsheet changes none."""
    with np.errstate(over="ignore"):
        rounded = np.nan_to_num(features + 0.0, nan=np.inf).astype("<f4")
    return _prints(row.tobytes() for row in rounded)


def _id_prints(ids: Iterable[str]) -> Prints:
    return _prints(name.encode() for name in ids)


def _prints(items: Iterable[bytes]) -> Prints:
    digests = b"".join(hashlib.blake2b(item, digest_size=8).digest() for item in items)
    return np.frombuffer(digests, "<u8")


def score_lesions(
    model: StoredModel,
    ids: Sequence[str],
    features: Floats,
    fitted: Mapping[str, ClassifierOutputs],
) -> tuple[pd.DataFrame, dict[str, Floats]]:
    """The table of predictions, and each full-data model's logits.

    Output and decision are the full-data model's, and the interval is over all resampled models.
    `fitted` holds the classifiers that were applied to these lesions as they were fitted.
    """
    columns: dict[str, object] = {"id": ids}
    full_logits = {}
    for name, classifier in model.classifiers.items():
        outputs = fitted.get(name)
        logits = _new_logits(outputs, classifier.models, features)
        if not (parts := [_summarise(part) for part in logits]):
            continue
        full, low, high = np.hstack(parts)
        full_logits[name] = full
        has_spread = len(classifier.thresholds) > FEWEST_TESTS
        columns |= {
            f"{name}_output": probability(full),
            f"{name}_low": low,
            f"{name}_high": high,
            f"{name}_sureness": 1 - (high - low) if has_spread else np.nan,
            f"{name}_positive": full >= classifier.thresholds[-1],
        }
        logits = _new_logits(outputs and outputs.distinct, classifier.distinct, features)
        if parts := [corrected_sureness(part[:-1], classifier.widening) for part in logits]:
            columns[f"{name}_corrected_sureness"] = np.concatenate(parts)
    return pd.DataFrame(columns | {"notes": model.notes(ids, features)}), full_logits


def _new_logits(
    fitted: ClassifierOutputs | DistinctFits | None, models: LinearModels | None, features: Floats
) -> Iterable[Floats]:
    """(model, lesion), some lesions at a time. Nothing if the models are not kept."""
    if fitted and fitted.new_logits is not None:
        yield fitted.new_logits
    elif models:
        for lesions in chunks(len(features), len(models.weights)):
            yield models.logits(features[lesions])


def _summarise(logits: Floats) -> Floats:
    """(3, lesion): the full-data model's logit, and the limits of the others' outputs."""
    outputs = np.ascontiguousarray(probability(logits[:-1].T))
    outputs.sort()
    _, low, high = sorted_percentiles(outputs, np.full(len(outputs), outputs.shape[1]))
    return np.array([logits[-1], low, high])
