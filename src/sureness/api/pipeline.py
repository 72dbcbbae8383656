"""The whole job: from a manifest to masks, features, sureness and robustness, in one report."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from sureness.api.arguments import Rng, announce
from sureness.api.evaluation import evaluate_dataset, evaluate_table, evaluation_files
from sureness.api.evaluation_result import Evaluation
from sureness.api.extraction import Extraction, extract, extraction_files, read_cohort
from sureness.api.robustness import TESTED_BY_DEFAULT, Robustness
from sureness.api.saving import ROBUSTNESS_FILES, Result, reserve
from sureness.cohort.table import check_cohort, cohort_dataset
from sureness.errors import InputError
from sureness.evaluation.fitting.experiment import check_evaluation
from sureness.files import OutputFolder
from sureness.parallel import count_jobs
from sureness.phantoms.cohort import write_cohort
from sureness.robustness.analysis import analyse, check_robustness
from sureness.settings import (
    DEMO_FOLDER,
    Columns,
    DemoSettings,
    EvaluationSettings,
    ExtractionSettings,
    PipelineSettings,
    RobustnessSettings,
    Workers,
    name_classifiers,
)
from sureness.settings.keywords import settings_from, takes
from sureness.tables.writing import csv_bytes

DIAGNOSIS = Columns(label="diagnosis", positive="malignant")
SYNTHETIC = (
    "These data are synthetic: generated phantoms, not patients. The report shows what the "
    "software does, and nothing about breast cancer."
)
CYTOLOGY = (
    "These data are not MRI: they are the Wisconsin Diagnostic Breast Cancer measurements of cell "
    "nuclei (Wolberg, Street and Mangasarian), as scikit-learn ships them."
)


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """The result of each step that was taken."""

    extraction: Extraction | None = None
    evaluation: Evaluation | None = None
    robustness: Robustness | None = None

    @property
    def steps(self) -> list[Result]:
        """In the order of the report, where the answer comes before the masks."""
        return [step for step in (self.evaluation, self.robustness, self.extraction) if step]

    def __repr__(self) -> str:
        return "\n\n".join(map(repr, self.steps))

    def _repr_html_(self) -> str:
        return "".join(step._repr_html_() for step in vars(self).values() if step)


@takes(Columns, PipelineSettings)
def run(
    manifest: Path | str,
    out: Path | str,
    *,
    label: str,
    positive: str,
    report: bool = True,
    n_jobs: int = Workers.jobs,
    **options: Any,
) -> Run:
    """Extract, evaluate and, given a `condition`, assess robustness, as `sureness run` does.

    Columns are those of the manifest, or of the table `labels`.

    Parameters
    ----------
    manifest
        A CSV or xlsx file with one row a lesion: its id, study, seed or mask, and diagnosis.

    Returns
    -------
    Run
        `.extraction`, `.evaluation` and `.robustness`, all of which are written to `out`.

    Examples
    --------
    >>> manifest = sureness.write_phantoms("phantoms", 12)
    >>> quick = {"n_resamples": 50, "report": False}
    >>> done = sureness.run(manifest, "results", label="diagnosis", positive="malignant", **quick)
    >>> len(done.evaluation.lesions)
    12
    """
    columns = settings_from(Columns, options | {"label": label, "positive": positive})
    settings = settings_from(PipelineSettings, options)
    return run_pipeline(Path(manifest), Path(out), columns, settings, report=report, n_jobs=n_jobs)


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
    measuring, evaluating = settings.of(ExtractionSettings), settings.of(EvaluationSettings)
    cohort = read_cohort(
        manifest,
        id=columns.id,
        group=columns.group,
        labels=columns.labels,
        sheet=columns.sheet,
        label=columns.label,
        pair=settings.pair,
    )
    # Whatever can be refused without the features' values is refused before they are measured.
    count_jobs(n_jobs)
    foreseen = check_cohort(cohort.carried, columns, evaluating.categories)
    check_evaluation(foreseen, name_classifiers(evaluating.classifiers), evaluating)
    planned = extraction_files(measuring) | evaluation_files(evaluating)
    if condition := settings.condition:
        comparing = settings.of(RobustnessSettings)
        categories = (condition, *comparing.categories)
        compared = check_cohort(cohort.carried, columns, categories, TESTED_BY_DEFAULT)
        if condition in compared.categories:  # one from the images' headers is not known yet
            known = comparing.by if comparing.by in compared.categories else None
            check_robustness(compared, condition, replace(comparing, by=known))
        planned[Robustness.kind] = list(ROBUSTNESS_FILES)

    with reserve(out, [*cohort.sources, *foreseen.sources], planned, report=report) as folder:
        extraction = extract(cohort, folder, measuring, n_jobs)
        dataset_with = partial(cohort_dataset, cohort.carried, extraction.table, columns)
        done = Run(extraction)
        try:
            dataset = dataset_with(categories=evaluating.categories)
            announce(dataset, in_full=True)
            done = replace(done, evaluation=evaluate_dataset(dataset, evaluating, n_jobs))
            if condition:
                dataset = dataset_with(categories=categories, default_preset=TESTED_BY_DEFAULT)
                found = analyse(dataset, condition, comparing, n_jobs)
                done = replace(done, robustness=Robustness(found))
        except InputError as error:
            saved = "features and their evaluation are" if done.evaluation else "features are"
            folder.save(done.steps, f"The run stopped: {error}")
            raise InputError(f"{error} The {saved} in {out}.") from error
        folder.save(done.steps, banner)
    return done


@takes(DemoSettings)
def demo(
    out: Path | str = DEMO_FOLDER,
    *,
    report: bool = True,
    n_jobs: int = Workers.jobs,
    **options: Any,
) -> Run:
    """Run the whole pipeline on generated phantoms, or the evaluation on a real cytology table.

    Parameters
    ----------
    out
        Folder for the results. The phantoms and their manifest, or the table, go in `data` there.

    Returns
    -------
    Run
        As from `run`.

    Examples
    --------
    >>> done = sureness.demo("demo", data="wisconsin", n_resamples=20, report=False)
    >>> len(done.evaluation.lesions)
    569
    """
    return run_demo(Path(out), settings_from(DemoSettings, options), report=report, n_jobs=n_jobs)


def run_demo(out: Path, chosen: DemoSettings, *, report: bool, n_jobs: int) -> Run:
    settings = PipelineSettings(resamples=chosen.resamples, random_seed=chosen.random_seed)
    if chosen.data == "phantoms":
        settings = replace(settings, condition="biopsy", reference="pre-biopsy")
    how: dict[str, Any] = {"report": report, "n_jobs": n_jobs}
    with reserve(out, (), {}, report=report):
        if chosen.data == "phantoms":
            manifest = write_phantoms(out / "data", chosen.lesions, chosen.random_seed)
            return run_pipeline(manifest, out, DIAGNOSIS, settings, banner=SYNTHETIC, **how)
        table, evaluating = _write_wisconsin(out / "data"), settings.of(EvaluationSettings)
        return Run(None, evaluate_table(table, out, DIAGNOSIS, evaluating, banner=CYTOLOGY, **how))


@takes(DemoSettings)
def write_phantoms(
    out: Path | str, n_lesions: int = DemoSettings.lesions, rng: Rng = DemoSettings.random_seed
) -> Path:
    """Write the studies and manifest of a synthetic cohort, with diagnoses and biopsy status.

    Parameters
    ----------
    out
        Folder for the studies and their manifest.

    Returns
    -------
    pathlib.Path
        The manifest.

    Examples
    --------
    >>> sureness.write_phantoms("phantoms", 1).name
    'manifest.csv'
    """
    chosen = settings_from(DemoSettings, {"n_lesions": n_lesions, "rng": rng})
    folder = OutputFolder(Path(out))
    with folder.reserved():
        return write_cohort(folder, chosen.lesions, chosen.random_seed)


def _write_wisconsin(out: Path) -> Path:
    from sklearn.datasets import load_breast_cancer

    cytology = load_breast_cancer(as_frame=True)
    table = cytology.data.assign(diagnosis=cytology.target_names[cytology.target])
    OutputFolder(out).write("wisconsin.csv", csv_bytes(table))
    return out / "wisconsin.csv"
