"""The whole job: from a manifest to masks, features, sureness and robustness, in one report."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from sureness.api.arguments import Rng, seed_from
from sureness.api.evaluation import evaluate_dataset
from sureness.api.evaluation_result import Evaluation
from sureness.api.extraction import Extraction, extract
from sureness.api.robustness import Robustness, assess_dataset, load_conditions
from sureness.api.saving import Saveable, save_results
from sureness.catalogue import ACQUISITION_COLUMNS
from sureness.classifiers.names import describe_classifier
from sureness.cohort.manifest import Manifest, read_manifest
from sureness.cohort.marks import apply_marks
from sureness.cohort.table import carried_columns
from sureness.errors import InputError
from sureness.files import OutputFolder
from sureness.settings import (
    Columns,
    EvaluationSettings,
    ExtractionSettings,
    PipelineSettings,
    RobustnessSettings,
    name_classifiers,
)
from sureness.tables.labels import read_classes
from sureness.tables.loading import load_dataset
from sureness.tables.names import find_column, require_column


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """The result of each step that was taken."""

    extraction: Extraction | None = None
    evaluation: Evaluation | None = None
    robustness: Robustness | None = None

    @property
    def steps(self) -> list[Saveable]:
        """In the order of the report, where the answer comes before the masks."""
        return [step for step in (self.evaluation, self.robustness, self.extraction) if step]

    def __repr__(self) -> str:
        return "\n\n".join(map(repr, self.steps))

    def _repr_html_(self) -> str:
        return "".join(step._repr_html_() for step in vars(self).values() if step)


def run(
    manifest: Path | str,
    out: Path | str,
    *,
    label: str,
    positive: str,
    negative: str | None = None,
    id: str | None = None,
    group: str | None = None,
    labels: Path | str | None = None,
    features: str | None = None,
    exclude: str | None = None,
    n_resamples: int | None = None,
    rng: Rng = PipelineSettings.random_seed,
    report: bool = True,
    n_jobs: int = -1,
    **settings: Any,
) -> Run:
    """Extract, evaluate and, given a `condition`, assess robustness, as `sureness run` does.

    `label`, `group` and `condition` name columns of the manifest, or of the table `labels`. Any
    other option of the command is a keyword too, with underscores for hyphens.
    """
    columns = Columns(
        label=label,
        positive=positive,
        negative=negative,
        id=id,
        group=group,
        labels=Path(labels) if labels else None,
        features=features,
        exclude=exclude,
    )
    chosen = PipelineSettings(resamples=n_resamples, random_seed=seed_from(rng), **settings)
    return run_pipeline(Path(manifest), Path(out), columns, chosen, report=report, n_jobs=n_jobs)


def run_pipeline(
    manifest: Path,
    out: Path,
    columns: Columns,
    settings: PipelineSettings,
    *,
    report: bool,
    n_jobs: int,
    banner: str | None = None,
) -> Run:
    rows = read_manifest(manifest, id_column=columns.id)
    _check_columns(rows, columns, settings)
    folder = OutputFolder(out, [*rows.sources, *filter(None, [columns.labels])])
    with folder.reserved():
        folder.check("lesions.csv", *(["report.html"] if report else []))
        joins: dict[str, Any] = {"labels": columns.labels, "group": columns.group}
        extraction = extract(rows, folder, settings.of(ExtractionSettings), n_jobs, **joins)
        table, columns = extraction.table, _in_feature_table(columns, extraction)
        done = Run(extraction)
        try:
            done = replace(done, evaluation=_evaluate(table, columns, settings, n_jobs))
            done = replace(done, robustness=_assess(table, columns, settings, n_jobs))
        except InputError as error:
            saved = "features and their evaluation are" if done.evaluation else "features are"
            save_results(folder, done.steps, report=report, banner=f"The run stopped: {error}")
            raise InputError(f"{error} The {saved} in {out}.") from error
        save_results(folder, done.steps, report=report, banner=banner)
    return done


def _check_columns(rows: Manifest, columns: Columns, settings: PipelineSettings) -> None:
    """Find a slip in a name before the long work."""
    table, renamed, _ = carried_columns(apply_marks(rows), columns.labels, columns.group)
    table = table.rename(columns={new: old for old, new in renamed.items()})
    label = require_column(table, columns.label, rows.path)
    read_classes(table, label, columns.positive, columns.negative, rows.path)
    for name in filter(None, (settings.condition, settings.subgroup, settings.by, settings.pair)):
        if not find_column(pd.DataFrame(columns=ACQUISITION_COLUMNS), name):
            require_column(table, name, rows.path)
    for classifier in name_classifiers(settings.classifiers).values():
        describe_classifier(classifier)


def _in_feature_table(columns: Columns, extraction: Extraction) -> Columns:
    """There the labels are joined already, and lesions that share a study have a patient."""
    patient = find_column(extraction.table, "patient")
    repeats = patient is not None and extraction.table[patient].duplicated().any()
    group = columns.group or (patient if repeats else None)
    label = extraction.column(columns.label)
    return replace(columns, id="id", labels=None, label=label, group=group)


def _evaluate(
    table: pd.DataFrame, columns: Columns, settings: PipelineSettings, n_jobs: int
) -> Evaluation:
    chosen = settings.of(EvaluationSettings)
    # The same lesion under two conditions must not be on both sides of a split.
    columns = replace(columns, group=columns.group or settings.pair)
    dataset = load_dataset(table, columns, categories=chosen.categories)
    return evaluate_dataset(dataset, chosen, n_jobs=n_jobs)


def _assess(
    table: pd.DataFrame, columns: Columns, settings: PipelineSettings, n_jobs: int
) -> Robustness | None:
    if settings.condition is None:
        return None
    chosen = settings.of(RobustnessSettings)
    dataset = load_conditions(table, columns, settings.condition, chosen)
    return assess_dataset(dataset, settings.condition, chosen, n_jobs)
