"""The pipeline on data that need no download."""

from pathlib import Path
from typing import Literal

from sureness.api.evaluation import evaluate_dataset
from sureness.api.pipeline import Run, run_pipeline
from sureness.api.saving import save_results
from sureness.errors import InputError
from sureness.files import OutputFolder
from sureness.phantoms.cohort import write_cohort
from sureness.settings import Columns, EvaluationSettings, PipelineSettings
from sureness.settings.demo import N_PHANTOMS, OUT
from sureness.tables.loading import load_dataset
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


def demo(
    out: Path | str = OUT,
    *,
    data: Literal["phantoms", "wisconsin"] = "phantoms",
    n_lesions: int = N_PHANTOMS,
    n_resamples: int | None = None,
    rng: int = PipelineSettings.random_seed,
    report: bool = True,
    n_jobs: int = -1,
) -> Run:
    """Run the whole pipeline on generated phantoms, or the evaluation on a real cytology table.

    The phantoms and their manifest, or the table, are written to the folder `data` in `out`.
    """
    inputs = Path(out) / "data"
    if data == "phantoms":
        settings = PipelineSettings(
            condition="biopsy", reference="pre-biopsy", resamples=n_resamples, random_seed=rng
        )
        manifest = write_phantoms(inputs, n_lesions, rng)
        return run_pipeline(
            manifest, Path(out), DIAGNOSIS, settings, report=report, n_jobs=n_jobs, banner=SYNTHETIC
        )
    if data != "wisconsin":
        raise InputError(f"There are no demo data named {data!r}. Choose phantoms or wisconsin.")
    chosen = PipelineSettings(resamples=n_resamples, random_seed=rng).of(EvaluationSettings)
    dataset = load_dataset(_write_wisconsin(OutputFolder(inputs)), DIAGNOSIS)
    result = evaluate_dataset(dataset, chosen, n_jobs=n_jobs)
    save_results(OutputFolder(Path(out), result.sources), [result], report=report, banner=CYTOLOGY)
    return Run(evaluation=result)


def write_phantoms(out: Path | str, n_lesions: int = N_PHANTOMS, rng: int = 0) -> Path:
    """Write a synthetic cohort's studies and their manifest, and return the manifest's path."""
    if n_lesions < 1:
        raise InputError(f"The number of phantoms is {n_lesions}. It must be 1 or more.")
    return write_cohort(OutputFolder(Path(out)), n_lesions, rng)


def _write_wisconsin(folder: OutputFolder) -> Path:
    from sklearn.datasets import load_breast_cancer

    cytology = load_breast_cancer(as_frame=True)
    table = cytology.data.assign(diagnosis=cytology.target_names[cytology.target])
    folder.write("wisconsin.csv", csv_bytes(table))
    return folder.path / "wisconsin.csv"
