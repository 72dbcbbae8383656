"""What is kept of an evaluation, how it scores new lesions, and model.npz."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sureness.classifiers.linear import LinearModels
from sureness.evaluation.measures.analysis import Analysis
from sureness.evaluation.measures.held_out import chunks, probability
from sureness.evaluation.measures.repeatability import FEWEST_TESTS, Profile, repeatability_profile
from sureness.evaluation.stored.archive import Archive, archive_bytes
from sureness.stats.intervals import Flags, Floats, sorted_percentiles
from sureness.wording import name_some

FORMAT = 1
FAR_SDS = 6
MOST_NAMED = 3


class StoredClassifier(NamedTuple):
    models: LinearModels | None
    """Each resample's, and then the full-data model. None if the classifier is not linear."""
    thresholds: Floats
    """(model,), as logits."""
    output: Floats
    """(training lesion,): the median test output."""
    sureness: Floats

    @property
    def profile(self) -> Profile:
        return repeatability_profile(self.output, self.sureness)


@dataclass(frozen=True, eq=False)
class TrainingCohort:
    """Enough to recognise a training lesion, or one unlike them all, without their rows."""

    positive: Flags
    extent: Floats
    """(4, feature): the least, greatest and mean values, and the standard deviation."""
    value_prints: NDArray[np.uint64]
    id_prints: NDArray[np.uint64]

    @classmethod
    def of(cls, features: pd.DataFrame, positive: Flags, ids: Iterable[str]) -> "TrainingCohort":
        extent = np.array([features.min(), features.max(), features.mean(), features.std()], float)
        return cls(positive, extent, _value_prints(features.to_numpy(float)), _id_prints(ids))

    def includes(self, features: Floats) -> Flags:
        return np.isin(_value_prints(features), self.value_prints)

    def names(self, ids: Iterable[str]) -> Flags:
        # Plain numbers are as likely to count rows as to name lesions.
        return np.isin(_id_prints(ids), self.id_prints) & [not name.isdigit() for name in ids]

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

    @classmethod
    def of(cls, analysis: Analysis, features: pd.DataFrame) -> "StoredModel":
        bootstrap = analysis.bootstrap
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
                )
                for name, one in analysis.classifiers.items()
            },
            training=TrainingCohort.of(features, bootstrap.positive, bootstrap.ids),
        )

    @property
    def linear(self) -> dict[str, LinearModels]:
        return {name: one.models for name, one in self.classifiers.items() if one.models}

    def notes(self, ids: Sequence[str], features: Floats) -> list[str]:
        """For each new lesion, what could make its output or its sureness misleading."""
        rows = zip(
            self.training.includes(features),
            self.training.names(ids),
            self.training.far_outside(features),
            np.isnan(features),
            strict=True,
        )
        return [" ".join(self._note(*row)) for row in rows]

    def _note(self, same: bool, same_id: bool, far: Flags, missing: Flags) -> Iterable[str]:
        if same:
            yield "This lesion was in the training data, so its output is optimistic."
        elif same_id:
            yield "A lesion in the training data had this identifier, with other values."
        if far.any():
            yield (
                f"Far outside the training data in {self._list(far)}: the output is an "
                "extrapolation, however sure it looks."
            )
        if missing.any():
            yield f"Training medians stand in for missing values of {self._list(missing)}."

    def _list(self, chosen: Flags) -> str:
        return name_some((self.features[index] for index in np.flatnonzero(chosen)), MOST_NAMED)


def model_bytes(model: StoredModel) -> bytes:
    arrays: dict[str, Any] = {
        "format": FORMAT,
        "features": model.features,
        "class_names": model.class_names,
        "prevalence": model.prevalence,
        "target_sensitivity": model.target_sensitivity,
        "classifiers": list(model.linear),
    } | {f"training_{field}": values for field, values in vars(model.training).items()}
    for name, models in model.linear.items():
        _, thresholds, output, sureness = model.classifiers[name]
        parts = asdict(models) | {"thresholds": thresholds, "output": output, "sureness": sureness}
        arrays |= {f"{part}_{name}": values for part, values in parts.items()}
    return archive_bytes(arrays)


def read_model(path: Path) -> StoredModel:
    archive = Archive.read(path, "a model.npz written by sureness evaluate", FORMAT)
    archive.take("format", ())
    names = archive.take("classifiers", (None,), "text").tolist()
    features = tuple(archive.take("features", (None,), "text").tolist())
    positive = archive.take("training_positive", (None,)).astype(bool)
    if not names or not features:
        raise archive.fault("it holds no classifier")
    return StoredModel(
        features=features,
        class_names=tuple(archive.take("class_names", (2,), "text").tolist()),
        prevalence=float(archive.take("prevalence", ())),
        target_sensitivity=float(archive.take("target_sensitivity", ())),
        classifiers={n: _read_classifier(archive, n, len(features), len(positive)) for n in names},
        training=TrainingCohort(
            positive,
            archive.floats("training_extent", 4, len(features)),
            archive.take("training_value_prints", positive.shape),
            archive.take("training_id_prints", positive.shape),
        ),
    )


def _read_classifier(
    archive: Archive, name: str, n_features: int, n_lesions: int
) -> StoredClassifier:
    n_models = len(archive.floats(f"intercepts_{name}", None))
    shapes = {
        "centre": (n_features,),
        "scale": (n_features,),
        "medians": (n_models, n_features),
        "weights": (n_models, n_features),
        "intercepts": (n_models,),
        "thresholds": (n_models,),
    }
    parts = {part: archive.floats(f"{part}_{name}", *shape) for part, shape in shapes.items()}
    finite = all(np.isfinite(values).all() for values in parts.values())
    if n_models < 2 or not finite or not parts["scale"].all():
        raise archive.fault(f"the models of {name!r} are incomplete")
    thresholds = parts.pop("thresholds")
    output, sureness = (archive.floats(f"{p}_{name}", n_lesions) for p in ("output", "sureness"))
    return StoredClassifier(LinearModels(**parts), thresholds, output, sureness)


def _value_prints(features: Floats) -> NDArray[np.uint64]:
    """Rounded to single precision, so that a trip through a spreadsheet changes none."""
    with np.errstate(over="ignore"):
        rounded = np.nan_to_num(features + 0.0, nan=np.inf).astype("<f4")
    return _prints(row.tobytes() for row in rounded)


def _id_prints(ids: Iterable[str]) -> NDArray[np.uint64]:
    return _prints(name.encode() for name in ids)


def _prints(items: Iterable[bytes]) -> NDArray[np.uint64]:
    digests = b"".join(hashlib.blake2b(item, digest_size=8).digest() for item in items)
    return np.frombuffer(digests, "<u8")


DISCLAIMER = "This is research software, not a medical device. Do not base patient care on it."


def score_lesions(
    model: StoredModel, ids: Sequence[str], features: Floats, fitted: Mapping[str, Floats]
) -> tuple[pd.DataFrame, dict[str, Floats]]:
    """The table of predictions, and each full-data model's logits.

    Output and decision are the full-data model's, and the interval is over all resampled models.
    `fitted` holds the (model, lesion) logits of classifiers that were applied as they were fitted.
    """
    columns: dict[str, object] = {"id": ids}
    full_logits = {}
    for name, classifier in model.classifiers.items():
        if name in fitted:
            full, low, high = _summarise(fitted[name])
        elif classifier.models:
            full, low, high = _apply(classifier.models, features)
        else:
            continue
        full_logits[name] = full
        has_spread = len(classifier.thresholds) > FEWEST_TESTS
        columns |= {
            f"{name}_output": probability(full),
            f"{name}_low": low,
            f"{name}_high": high,
            f"{name}_sureness": 1 - (high - low) if has_spread else np.nan,
            f"{name}_positive": full >= classifier.thresholds[-1],
        }
    return pd.DataFrame(columns | {"notes": model.notes(ids, features)}), full_logits


def _apply(models: LinearModels, features: Floats) -> Floats:
    parts = chunks(len(features), len(models.weights))
    return np.hstack([_summarise(models.logits(features[lesions])) for lesions in parts])


def _summarise(logits: Floats) -> Floats:
    """(3, lesion): the full-data model's logit, and the limits of the others' outputs."""
    outputs = np.ascontiguousarray(probability(logits[:-1].T))
    outputs.sort()
    _, low, high = sorted_percentiles(outputs, np.full(len(outputs), outputs.shape[1]))
    return np.array([logits[-1], low, high])
