"""The sureness paper: classifiers' outputs on shared resamples, from here or from elsewhere."""

from __future__ import annotations  # which keeps the signatures in help() short

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from sureness.api.arguments import Category, Rng, announce, name_categories, values_of
from sureness.api.evaluation_result import Evaluation
from sureness.api.prediction import Lesions, Predictions, load_model
from sureness.api.saving import FORMAT, json_bytes, reserve, save_named
from sureness.errors import InputError
from sureness.evaluation.bootstrap import Bootstrap
from sureness.evaluation.fitting.experiment import check_evaluation, run_bootstrap
from sureness.evaluation.measures.analysis import analyse
from sureness.evaluation.stored.external import restate
from sureness.evaluation.stored.long_table import read_long_table, resample_table
from sureness.evaluation.stored.model import check_recipes
from sureness.evaluation.stored.outputs import read_outputs
from sureness.progress import say_notes
from sureness.settings import (
    Columns,
    EvaluationSettings,
    OutputPrevalence,
    Resampling,
    SummarySettings,
    Workers,
    name_classifiers,
    name_prevalences,
)
from sureness.settings.keywords import settings_from, takes
from sureness.tables.choosing import Choice
from sureness.tables.dataset import Dataset, NewLesions
from sureness.tables.loading import dataset_from_arrays, load_dataset, load_new_lesions
from sureness.tables.writing import csv_bytes


@takes(EvaluationSettings)
def evaluate(
    X: pd.DataFrame | ArrayLike,
    y: ArrayLike,
    classifiers: str | Sequence[Any] | Mapping[str, Any] = EvaluationSettings.classifiers,
    n_resamples: int = Resampling.resamples,
    groups: Category | None = None,
    rng: Rng = Resampling.random_seed,
    n_jobs: int = Workers.jobs,
    *,
    ids: Category | None = None,
    features: Choice = None,
    exclude: Choice = None,
    output_prevalence: OutputPrevalence = None,
    subgroup: Category | None = None,
    condition: Category | None = None,
    predict: Lesions | None = None,
    **options: Any,
) -> Evaluation:
    """Measure how well classifiers do, and how sure each is of each lesion, by the bootstrap.

    `groups`, `ids`, `subgroup` and `condition` each take a value for each lesion, or the name of a
    column of `X`.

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
    groups
        Each lesion's patient. Patients are then drawn whole.
    ids
        Each lesion's identifier. By default a column named "id", X's index, or the row number.
    output_prevalence
        Prevalence built into your own estimators' probabilities, for all or by name, such as 0.5
        with balanced class weights. By default that of the training set.
    predict
        New lesions, which every classifier scores as it is fitted. See `Evaluation.predictions`.

    Returns
    -------
    Evaluation
        Each classifier's AUC and each lesion's sureness, with plots, the model and `save`.

    Examples
    --------
    >>> import numpy as np
    >>> y = np.repeat([0, 1], 30)
    >>> X = np.random.default_rng(0).normal(y[:, None], size=(60, 3))
    >>> result = sureness.evaluate(X, y, "lda", n_resamples=200)
    >>> bool(result.lesions["lda_sureness"].between(0, 1).all())
    True
    """
    categories, names = name_categories(X, [("subgroup", subgroup), ("condition", condition)])
    options |= {"n_resamples": n_resamples, "rng": rng, "subgroup": names[0], "condition": names[1]}
    settings = settings_from(EvaluationSettings, options)
    dataset = dataset_from_arrays(
        X,
        y,
        groups=values_of(X, groups),
        ids=values_of(X, ids),
        categories=categories,
        features=features,
        exclude=exclude,
    )
    announce(dataset)
    new = None if predict is None else load_new_lesions(predict, list(dataset.features))
    return evaluate_dataset(dataset, settings, n_jobs, new, classifiers, output_prevalence)


def evaluate_table(
    table: Path,
    out: Path,
    columns: Columns,
    settings: EvaluationSettings,
    predict: Path | None = None,
    *,
    report: bool,
    n_jobs: int,
    banner: str | None = None,
) -> Evaluation:
    """As `sureness evaluate`: from a table to a folder of results."""
    dataset = load_dataset(table, columns, categories=settings.categories)
    announce(dataset, in_full=True)
    new = None
    if predict:
        parts = {name: getattr(columns, name) for name in ("id", "label", "positive", "negative")}
        new = load_new_lesions(predict, list(dataset.features), if_present=True, **parts)
        say_notes(new.notes)
    check_evaluation(dataset, name_classifiers(settings.classifiers), settings)
    planned = evaluation_files(settings, predicts=new is not None)
    with reserve(out, _sources(dataset, new), planned, report=report) as folder:
        result = evaluate_dataset(dataset, settings, n_jobs, new)
        folder.save([result], banner)
    return result


def evaluate_dataset(
    dataset: Dataset,
    settings: EvaluationSettings,
    n_jobs: int,
    new: NewLesions | None = None,
    classifiers: str | Sequence[Any] | Mapping[str, Any] | None = None,
    output_prevalence: OutputPrevalence = None,
) -> Evaluation:
    """`classifiers` replaces those that the settings name."""
    named = name_classifiers(settings.classifiers if classifiers is None else classifiers)
    settings = replace(settings, classifiers=tuple(named))
    if new:
        check_recipes(dataset.recipe, new.recipe, dataset.features)
    bootstrap = run_bootstrap(
        dataset,
        named,
        settings,
        output_prevalence=name_prevalences(output_prevalence, list(named)),
        new_features=new.features.to_numpy(float) if new else None,
        n_jobs=n_jobs,
    )
    return Evaluation(analyse(bootstrap, settings, n_jobs), dataset, new, _sources(dataset, new))


def evaluation_files(
    settings: EvaluationSettings, *, trains: bool = True, predicts: bool = False
) -> dict[str, list[str]]:
    written = {
        "lesions.csv": True,
        "instability.csv": True,
        "tiers.csv": len(settings.classifiers) > 1,
        "subgroups.csv": settings.subgroup,
        "conditions.csv": settings.condition,
        "model.npz": trains,
        "outputs.npz": settings.save_outputs,
        "predictions.csv": predicts,
    }
    return {Evaluation.kind: [name for name in written if written[name]]}


def predict_table(model: Path, table: Path, out: Path, **columns: Any) -> tuple[Predictions, int]:
    """As `sureness predict`. Also gives the number of lesions that could not be scored."""
    trained = load_model(model)
    new = load_new_lesions(table, trained.features, **columns)
    say_notes(new.notes)
    scored = trained.score(new)
    found = scored.validation and {"format": FORMAT, "validation": scored.validation.record()}
    files = {
        out: (csv_bytes(scored.table), r"id,.*_output,.*,notes\s"),
        out.with_suffix(".validation.json"): (
            json_bytes(found) if found else None,
            r'{\s+"format": \d+,\s+"validation"',
        ),
    }
    save_named(files, [model, *new.sources])
    return scored, int(((new.unmeasured != "") & ~new.rejected).sum())


@takes()
def resamples(
    y: ArrayLike,
    n_resamples: int = Resampling.resamples,
    groups: ArrayLike | None = None,
    rng: Rng = Resampling.random_seed,
    *,
    ids: ArrayLike | None = None,
) -> pd.DataFrame:
    """The resamples that `evaluate` would draw, to train a model elsewhere.

    Parameters
    ----------
    y
        True or 1 for each positive lesion.
    groups
        Each lesion's patient. Patients are then drawn whole.
    ids
        Each lesion's identifier. By default the row number.

    Returns
    -------
    pandas.DataFrame
        A row for each lesion in each resample. `count` is the times drawn, 0 for a test case.
        `fold` keeps copies together in any inner cross-validation. Resample -1 is all the lesions,
        for the full-data model.

    Examples
    --------
    >>> draws = sureness.resamples([0] * 10 + [1] * 10, n_resamples=3)
    >>> draws.groupby("resample")["count"].sum().to_dict()
    {-1: 20, 0: 20, 1: 20, 2: 20}
    """
    settings = settings_from(Resampling, {"n_resamples": n_resamples, "rng": rng})
    dataset = dataset_from_arrays(None, y, groups=groups, ids=ids)
    return resample_table(dataset, settings.resamples, settings.random_seed)


def write_resamples(table: Path, out: Path, columns: Columns, settings: Resampling) -> None:
    """As `sureness resamples`."""
    dataset = load_dataset(table, columns, need_features=False)
    announce(dataset, in_full=True)
    rows = resample_table(dataset, settings.resamples, settings.random_seed)
    save_named({out: (csv_bytes(rows), rf"{','.join(rows)}\s")}, dataset.sources)


@takes(SummarySettings)
def summarize(
    outputs: pd.DataFrame | Path | str, *, n_jobs: int = Workers.jobs, **options: Any
) -> Evaluation:
    """The analysis of `evaluate`, from outputs that were computed elsewhere.

    Parameters
    ----------
    outputs
        An outputs.npz, or a long table with the columns classifier, resample, id, label, output,
        count and optionally threshold.

    Returns
    -------
    Evaluation
        As from `evaluate`, but with no model.

    Examples
    --------
    >>> draws = sureness.resamples([0] * 10 + [1] * 10, n_resamples=50)
    >>> outputs = draws.assign(classifier="mine", label=draws["id"].astype(int) > 10)
    >>> outputs["output"] = 0.25 + outputs["label"] / 2  # the same in every resample
    >>> sureness.summarize(outputs).lesions["mine_sureness"].unique().tolist()
    [1.0]
    """
    source = outputs if isinstance(outputs, pd.DataFrame) else Path(outputs)
    bootstrap, settings = _read_outputs(source, settings_from(SummarySettings, options))
    sources = (source,) if isinstance(source, Path) else ()
    return Evaluation(analyse(bootstrap, settings, n_jobs), sources=sources)


def summarize_file(
    outputs: Path, out: Path, asked: SummarySettings, *, report: bool, n_jobs: int
) -> Evaluation:
    """As `sureness summarize`."""
    bootstrap, settings = _read_outputs(outputs, asked)
    with reserve(out, [outputs], evaluation_files(settings, trains=False), report=report) as folder:
        result = Evaluation(analyse(bootstrap, settings, n_jobs), sources=(outputs,))
        folder.save([result])
    return result


def _read_outputs(
    source: pd.DataFrame | Path, asked: SummarySettings
) -> tuple[Bootstrap, EvaluationSettings]:
    columns = list(dict.fromkeys(filter(None, (asked.subgroup, asked.condition))))
    if isinstance(source, Path) and source.suffix.lower() == ".npz":
        bootstrap, saved = read_outputs(source, asked.positive, asked.negative)
    else:
        bootstrap = read_long_table(source, asked.positive, asked.negative, columns, asked.sheet)
        saved = None
    if absent := [column for column in columns if column not in bootstrap.categories]:
        raise InputError(f"{source} has no values of {absent[0]!r}. Give them in a long table.")
    usual = saved or EvaluationSettings()
    settings = replace(
        usual,
        classifiers=tuple(bootstrap.outputs),
        resamples=len(bootstrap.counts),
        corrected=any(outputs.distinct for outputs in bootstrap.outputs.values()),
        save_outputs=False,
        **{n: value for n, value in vars(asked).items() if n in vars(usual) and value is not None},
    )
    new_target = asked.target_sensitivity not in (None, saved and saved.target_sensitivity)
    bootstrap = restate(
        bootstrap,
        settings,
        name_prevalences(asked.output_prevalence, list(bootstrap.outputs)),
        training_rule_only=new_target or (asked.threshold_from == "training" and not saved),
    )
    return bootstrap, settings


def _sources(dataset: Dataset, new: NewLesions | None) -> tuple[Path, ...]:
    return (*dataset.sources, *(new.sources if new else ()))
