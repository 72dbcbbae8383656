"""outputs.npz: every resample's outputs, and what else is needed to repeat the analysis."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sureness import limits
from sureness.evaluation.bootstrap import Bootstrap, ClassifierOutputs, DistinctFits
from sureness.evaluation.measures.analysis import Analysis
from sureness.evaluation.measures.held_out import chunks, probability
from sureness.evaluation.stored.archive import Archive, archive_bytes, open_archive
from sureness.evaluation.stored.external import check_outputs, to_counts, to_logits
from sureness.evaluation.stored.long_table import read_labels
from sureness.jit import Floats
from sureness.settings import EvaluationSettings
from sureness.stats.permutation import ChanceTest

FORMAT = 2
DESCRIBED = (
    "class_names",
    "prevalence",
    "size_features",
    "features",
    "methods",
    "n_patients",
    "redrawn",
    "selection_used_labels",
)
FORMAT_1_METHODS = {
    "linear discriminant analysis with": "lda",
    "a linear support vector machine": "svm",
    "logistic regression on all": "logistic",
    "a support vector machine with": "rbf-svm",
    "a random forest of": "forest",
}
"""Format 1 holds a sentence for each classifier in place of its method. This is how they begin."""


def outputs_bytes(analysis: Analysis) -> bytes:
    """Probabilities for people, and logits too: near 0 and 1, probabilities lose their order."""
    bootstrap = analysis.bootstrap
    about = {
        "settings": asdict(analysis.settings),
        "bootstrap": {field: getattr(bootstrap, field) for field in DESCRIBED},
        "categories": {name: values.tolist() for name, values in bootstrap.categories.items()},
        "rules": {name: list(outputs.thresholds) for name, outputs in bootstrap.outputs.items()},
        "events": {name: outputs.events for name, outputs in bootstrap.outputs.items()},
        "chance": {name: outputs.chance for name, outputs in bootstrap.outputs.items()},
    }
    arrays: dict[str, Any] = {
        "format": FORMAT,
        "about": json.dumps(about, default=lambda number: number.item()),
        "id": bootstrap.ids,
        "label": bootstrap.positive,
        "counts": bootstrap.counts,
        "size_baseline": bootstrap.baseline and bootstrap.baseline.logits,
    }
    for name, one in analysis.classifiers.items():
        logits, thresholds = one.outputs.logits, one.outputs.thresholds
        threshold = probability(thresholds[one.rule]) if one.rule else None
        parts = {
            "output": probability(logits[:-1]),
            "threshold": None if threshold is None else threshold[:-1],
            "full_output": one.full_output,
            "full_threshold": None if threshold is None else threshold[-1],
            "logit": logits,
            "rule_logits": np.reshape(list(thresholds.values()), (-1, len(logits))),
            "selected": one.outputs.selected,
            "distinct_logit": one.outputs.distinct and one.outputs.distinct.logits,
            "widening": one.outputs.distinct and one.outputs.distinct.widening,
        }
        arrays |= {f"{part}_{name}": values for part, values in parts.items()}
    return archive_bytes({name: values for name, values in arrays.items() if values is not None})


def read_outputs(
    path: Path, positive: str | None, negative: str | None
) -> tuple[Bootstrap, EvaluationSettings | None]:
    """Our own file with its settings, or one made elsewhere with the same array names."""
    with open_archive(path, "an outputs.npz", FORMAT) as archive:
        bootstrap = _read_arrays(archive, positive, negative)
        if "about" not in archive:
            return bootstrap, None
        try:
            return _restore(archive, bootstrap)
        except (AttributeError, KeyError, TypeError) as error:
            raise ValueError("its description of the run cannot be read") from error


def _read_arrays(archive: Archive, positive: str | None, negative: str | None) -> Bootstrap:
    path = archive.path
    counts = to_counts(archive.take("counts", (None, None)), f"The counts in {path}")
    n_lesions = counts.shape[1]
    limits.ROWS.check(n_lesions, path)
    limits.RESAMPLES.check(len(counts), path)
    labels = pd.Series(archive.take("label", (n_lesions,), "labels"), name="label")
    is_positive, class_names = read_labels(labels, positive, negative, path)
    ids = (
        archive.take("id", (n_lesions,), "labels") if "id" in archive else 1 + np.arange(n_lesions)
    )
    names = [key.removeprefix("output_") for key in archive.names if key.startswith("output_")]
    if not names:
        raise ValueError("it has no array named output_NAME")
    bootstrap = Bootstrap(
        ids=ids.astype(str),
        positive=is_positive,
        class_names=class_names,
        counts=counts,
        outputs={name: _read_probabilities(archive, name, *counts.shape) for name in names},
        prevalence=float(is_positive.mean()),
    )
    check_outputs(bootstrap, np.arange(len(counts)), path)
    return bootstrap


def _read_probabilities(
    archive: Archive, name: str, n_resamples: int, n_lesions: int
) -> ClassifierOutputs:
    def logits(part: str, *shape: int) -> Floats:
        """The resamples' rows, and then the full-data model's."""
        key, values = f"{part}_{name}", np.full((n_resamples + 1, *shape), np.nan)
        given = archive.floats(key, n_resamples, *shape)
        for rows in chunks(n_resamples, n_lesions):
            values[rows] = to_logits(given[rows], f"{key} in {archive.path}")
        if f"full_{key}" in archive:
            values[-1] = to_logits(archive.floats(f"full_{key}", *shape), f"full_{key}")
        return values

    thresholds = {"given": logits("threshold")} if f"threshold_{name}" in archive else {}
    return ClassifierOutputs(logits=logits("output", n_lesions), thresholds=thresholds)


def _restore(archive: Archive, bootstrap: Bootstrap) -> tuple[Bootstrap, EvaluationSettings]:
    """Take the exact logits of each classifier whose outputs have not been edited since."""
    about = json.loads(archive.take("about", (), "text").item())
    shape = (len(bootstrap.counts) + 1, len(bootstrap.ids))
    settings = EvaluationSettings(**about["settings"])
    described: dict[str, Any] = {
        key: tuple(value) if isinstance(value, list) else value
        for key, value in about["bootstrap"].items()
    }
    if "descriptions" in described:
        sentences = described.pop("descriptions")
        described["methods"] = {name: _method(text) for name, text in sentences.items()}
    outputs, ours = dict(bootstrap.outputs), []
    for name in outputs:
        if name not in about["rules"]:  # added since, so not at the prevalence of the others
            outputs[name] = replace(outputs[name], prevalence=bootstrap.cohort_prevalence)
            continue
        if f"logit_{name}" not in archive:
            continue
        rules, selected = about["rules"][name], f"selected_{name}"
        thresholds = archive.floats(f"rule_logits_{name}", len(rules), shape[0])
        distinct, chance = f"distinct_logit_{name}", about.get("chance", {}).get(name)
        exact = ClassifierOutputs(
            logits=archive.floats(f"logit_{name}", *shape),
            thresholds=dict(zip(rules, thresholds, strict=True)),
            selected=archive.take(selected, (shape[0], len(described["features"])))
            if selected in archive
            else None,
            events=about["events"][name],
            distinct=DistinctFits(
                archive.floats(distinct, *shape), archive.floats(f"widening_{name}").item()
            )
            if distinct in archive
            else None,
            chance=ChanceTest(*chance) if chance else None,
        )
        if _agree(outputs[name], exact):
            outputs[name] = exact
            ours.append(name)
    described["methods"] = {n: m for n, m in described["methods"].items() if n in ours}
    if "size_baseline" in archive:
        logits = archive.floats("size_baseline", *shape)
        described["baseline"] = ClassifierOutputs(logits=logits, thresholds={})
    categories = {name: np.array(values, str) for name, values in about["categories"].items()}
    return replace(bootstrap, outputs=outputs, categories=categories, **described), settings


def _method(sentence: str) -> str:
    ours = (name for start, name in FORMAT_1_METHODS.items() if sentence.startswith(start))
    return next(ours, sentence.removeprefix("the scikit-learn estimator "))


def _agree(shown: ClassifierOutputs, exact: ClassifierOutputs) -> bool:
    def same(a: Floats, b: Floats) -> bool:
        return np.allclose(probability(a), probability(b), rtol=0, atol=1e-12, equal_nan=True)

    return all(
        same(shown.logits[rows], exact.logits[rows]) for rows in chunks(*exact.logits.shape)
    ) and all(
        any(same(given, saved) for saved in exact.thresholds.values())
        for given in shown.thresholds.values()
    )
