"""The sureness paper: train classifiers on shared resamples, and analyse their outputs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from sureness.api.arguments import Category, Rng, announce, named_values, seed_from
from sureness.api.evaluation_result import Evaluation
from sureness.api.prediction import Lesions
from sureness.evaluation.fitting.experiment import run_bootstrap
from sureness.evaluation.measures.analysis import analyse
from sureness.settings import (
    Columns,
    EvaluationSettings,
    OutputPrevalence,
    ThresholdRule,
    name_classifiers,
    name_prevalences,
)
from sureness.tables.cells import to_levels
from sureness.tables.choosing import Choice
from sureness.tables.dataset import Dataset, NewLesions
from sureness.tables.loading import dataset_from_arrays, load_new_lesions
from sureness.tables.names import find_column
from sureness.tables.reading import read_table

DEFAULTS = EvaluationSettings()


def evaluate(
    X: pd.DataFrame | ArrayLike,
    y: ArrayLike,
    classifiers: str | Sequence[Any] | Mapping[str, Any] = DEFAULTS.classifiers,
    n_resamples: int = DEFAULTS.resamples,
    groups: Category | None = None,
    rng: Rng = DEFAULTS.random_seed,
    n_jobs: int = -1,
    *,
    ids: Category | None = None,
    features: Choice = None,
    exclude: Choice = None,
    target_sensitivity: float = DEFAULTS.target_sensitivity,
    threshold_from: ThresholdRule = DEFAULTS.threshold_from,
    prevalence: float | None = None,
    output_prevalence: OutputPrevalence = None,
    subgroup: Category | None = None,
    condition: Category | None = None,
    size_features: str | Sequence[str] | None = None,
    predict: Lesions | None = None,
    save_outputs: bool = False,
) -> Evaluation:
    """Measure how well classifiers do, and how sure each is of each lesion, by the bootstrap.

    Parameters
    ----------
    X
        A row a lesion. A DataFrame's columns get their roles as a file's do; an array's are all
        features. Missing values are imputed within each resample.
    y
        True or 1 for each positive lesion.
    classifiers
        Names (lda, svm, logistic, rbf-svm, forest), or a mapping of names to those or to any
        scikit-learn classifiers or pipelines.
    n_resamples
        Number of bootstrap resamples, which all classifiers share.
    groups
        Each lesion's patient, or the column of X that holds it. Patients are then drawn whole.
    rng
        A random seed or generator.
    n_jobs
        Cores to use; -1 is all. The results do not depend on it.
    ids
        Each lesion's identifier. By default a column named "id", X's index, or the row number.
    features, exclude
        Columns to use and to leave out: names, globs, presets or a file of names.
    target_sensitivity
        Sensitivity at which each resample sets its threshold.
    threshold_from
        "out-of-fold", or "training" for the paper's rule.
    prevalence
        Prevalence at which outputs are stated. By default the cohort's.
    output_prevalence
        Prevalence built into your own estimators' probabilities, for all or by name, such as 0.5
        with balanced class weights. By default that of the training set.
    subgroup, condition
        Categories by which AUC and sureness are broken down: a value a lesion, or a column of X.
    size_features
        Columns for the size-only baseline. By default S1 to S4, if present.
    predict
        New lesions, which every classifier scores as it is fitted. See `predictions`.
    save_outputs
        Whether `save` also writes outputs.npz.
    """
    given = {"groups": groups, "ids": ids, "subgroup": subgroup, "condition": condition}
    named = {key: named_values(X, v, key) for key, v in given.items() if v is not None}
    names = {key: name for key, (name, _) in named.items()}
    values = {key: column for key, (_, column) in named.items()}
    if "subgroup" in names and names["subgroup"] == names.get("condition"):
        names["subgroup"] += " (subgroup)"  # the values may differ, so each needs its own name
    settings = EvaluationSettings(
        resamples=n_resamples,
        random_seed=seed_from(rng),
        target_sensitivity=target_sensitivity,
        threshold_from=threshold_from,
        prevalence=prevalence,
        subgroup=names.get("subgroup"),
        condition=names.get("condition"),
        size_features=size_features,
        save_outputs=save_outputs,
    )
    dataset = dataset_from_arrays(
        X,
        y,
        groups=values.get("groups"),
        ids=values.get("ids"),
        categories={names[key]: values[key] for key in ("subgroup", "condition") if key in named},
        features=features,
        exclude=exclude,
    )
    announce(dataset)
    new = None if predict is None else load_new_lesions(predict, list(dataset.features))
    return evaluate_dataset(
        dataset,
        settings,
        classifiers=classifiers,
        output_prevalence=output_prevalence,
        new_lesions=new,
        n_jobs=n_jobs,
    )


def evaluate_dataset(
    dataset: Dataset,
    settings: EvaluationSettings,
    *,
    classifiers: str | Sequence[Any] | Mapping[str, Any] | None = None,
    output_prevalence: OutputPrevalence = None,
    new_lesions: NewLesions | None = None,
    n_jobs: int = -1,
) -> Evaluation:
    """`classifiers` replaces those that the settings name."""
    named = name_classifiers(settings.classifiers if classifiers is None else classifiers)
    settings = replace(settings, classifiers=tuple(named))
    bootstrap = run_bootstrap(
        dataset,
        named,
        settings,
        output_prevalence=name_prevalences(output_prevalence, list(named)),
        new_features=new_lesions.features.to_numpy(float) if new_lesions else None,
        n_jobs=n_jobs,
    )
    sources: tuple[Path, ...] = (*dataset.sources, *(new_lesions.sources if new_lesions else ()))
    return Evaluation(analyse(bootstrap, settings, n_jobs), dataset, new_lesions, sources)


def load_for_prediction(table: Path, dataset: Dataset, columns: Columns) -> NewLesions:
    """New lesions, with their classes if the table has a label column that is filled in."""
    frame = read_table(table, list(dataset.features))
    id_column = columns.id and find_column(frame, columns.id)
    label = find_column(frame, columns.label)
    if label is None or not any(to_levels(frame, label)):
        return load_new_lesions(table, list(dataset.features), id=id_column)
    classes: dict[str, Any] = {"positive": columns.positive, "negative": columns.negative}
    return load_new_lesions(table, list(dataset.features), id=id_column, label=label, **classes)
