"""Each command. What it calls is imported within it, so that `--help` loads no NumPy."""

from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from sureness.cli import printing
from sureness.errors import InputError
from sureness.settings import (
    DEMO_FOLDER,
    Columns,
    DemoSettings,
    EvaluationSettings,
    ExtractionSettings,
    MeasurementSettings,
    PipelineSettings,
    Resampling,
    RobustnessSettings,
    SummarySettings,
    Workers,
)
from sureness.settings.keywords import takes

FLAT = Parameter(name="*", negative_bool="no-")
"""Shows each field of a settings class as an option of its own. A switch gets its --no- form."""


@dataclass(frozen=True, kw_only=True)
class FrameCells:
    """The cells of a manifest that say how a study is read.

    Parameters
    ----------
    times
        Start times of the frames in seconds, as in the manifest: "0 60 120".
    injection_time
        Time of the injection, on the same clock.
    pre_contrast
        Number of frames before the injection, if not 1.
    series
        DICOM series numbers to use: "2 4 7".
    image_kind
        Kind of DICOM image to use, where a series has several: "water", "echo 2".
    frame_files
        Files of the study's folder that are the frames, in order: "pre; early; late".
    voxel_size_mm
        Voxel size along i, j and k, for files that have none: "0.7 0.7 2".
    """

    times: str = ""
    injection_time: str = ""
    pre_contrast: str = ""
    series: str = ""
    image_kind: str = ""
    frame_files: str = ""
    voxel_size_mm: str = ""


@takes()
def inspect(
    study: Path,
    /,
    *,
    frames: Annotated[FrameCells, FLAT] = FrameCells(),
    draft: Path | None = None,
    jobs: int = Workers.jobs,
) -> int:
    """Show which series, frames and times a study has, and what is left out and why.

    With --draft, find every study in a folder and start a manifest of them.

    Parameters
    ----------
    study
        A DICOM folder, a 4D NIfTI, NRRD or MetaImage file, or a folder or quoted glob of 3D files.
    draft
        A new CSV file, which gets a row for each study under STUDY.
    """
    from sureness.cohort.cells import parse_frames
    from sureness.readers.discovery import find_study_paths
    from sureness.readers.study import inspect_study

    if draft:
        from sureness.cohort.drafting import draft_manifest

        if given := [name for name, text in asdict(frames).items() if text]:
            raise InputError(f"With --draft, give {given[0]} in the manifest, for each study.")
        return printing.print_draft(draft_manifest(study, draft, jobs), draft)
    inspection = inspect_study(study, **asdict(parse_frames(asdict(frames))))
    printing.print_lines(*repr(replace(inspection, problem=None)).splitlines())
    if inspection.problem:
        n = len(find_study_paths(study)) if study.is_dir() else 0
        hint = f" The folder holds {n:,} studies: --draft manifest.csv lists them." if n > 1 else ""
        raise InputError(inspection.problem + hint)
    return 0


@takes()
def demo(
    *,
    out: Path = DEMO_FOLDER,
    settings: Annotated[DemoSettings, FLAT] = DemoSettings(),
    jobs: int = Workers.jobs,
    no_report: bool = False,
) -> int:
    """Run the whole pipeline on a generated cohort of phantoms.

    Parameters
    ----------
    out
        Folder for the data and the results.
    """
    from sureness.api.pipeline import run_demo

    done = run_demo(out, settings, report=not no_report, n_jobs=jobs)
    return printing.print_results(out, no_report, **vars(done))


@takes()
def run(
    manifest: Path,
    /,
    *,
    columns: Annotated[Columns, FLAT],
    out: Path,
    settings: Annotated[PipelineSettings, FLAT] = PipelineSettings(),
    workers: Annotated[Workers, FLAT] = Workers(),
    no_report: bool = False,
) -> int:
    """Extract, evaluate and, given a condition, assess robustness, all in one report.

    Parameters
    ----------
    manifest
        A CSV or xlsx file with one row a lesion: its id, study, seed or mask, and diagnosis.
    """
    from sureness.api.pipeline import run_pipeline
    from sureness.parallel import cluster

    with cluster(workers.scheduler):
        done = run_pipeline(
            manifest, out, columns, settings, report=not no_report, n_jobs=workers.jobs
        )
    return printing.print_results(out, no_report, **vars(done))


@takes()
def extract(
    manifest: Path,
    /,
    *,
    out: Path,
    id: str | None = None,
    group: str | None = None,
    labels: Path | None = None,
    sheet: str | None = None,
    settings: Annotated[ExtractionSettings, FLAT] = ExtractionSettings(),
    workers: Annotated[Workers, FLAT] = Workers(),
    no_report: bool = False,
) -> int:
    """Segment each lesion of a manifest, and compute its 38 features.

    Run again with the same folder, it does only what is missing or has changed.

    Parameters
    ----------
    manifest
        A CSV or xlsx file with one row a lesion: its id, its study, and a seed or a mask.
    """
    from sureness.api.extraction import extract_to, read_cohort
    from sureness.parallel import cluster

    with cluster(workers.scheduler):
        cohort = read_cohort(manifest, id=id, group=group, labels=labels, sheet=sheet)
        result = extract_to(out, cohort, settings, report=not no_report, n_jobs=workers.jobs)
    return printing.print_results(out, no_report, extraction=result)


@takes()
def evaluate(
    table: Path,
    /,
    *,
    columns: Annotated[Columns, FLAT],
    out: Path,
    settings: Annotated[EvaluationSettings, FLAT] = EvaluationSettings(),
    predict: Path | None = None,
    workers: Annotated[Workers, FLAT] = Workers(),
    no_report: bool = False,
) -> int:
    """Measure classifiers' AUC, and how sure each is of each lesion.

    Parameters
    ----------
    table
        Features and labels, with a row a lesion: CSV, xlsx or Parquet.
    predict
        A table of new lesions, which every classifier scores as it is fitted. If it has the label
        column, the classifiers are also validated on it.
    """
    from sureness.api.evaluation import evaluate_table
    from sureness.parallel import cluster

    with cluster(workers.scheduler):
        result = evaluate_table(
            table, out, columns, settings, predict, report=not no_report, n_jobs=workers.jobs
        )
    return printing.print_results(out, no_report, evaluation=result)


def resamples(
    table: Path,
    /,
    *,
    columns: Annotated[Columns, FLAT],
    out: Path,
    settings: Annotated[Resampling, FLAT] = Resampling(),
) -> None:
    """Write the resamples that evaluate would draw, to train a model elsewhere.

    Parameters
    ----------
    table
        Identifiers and labels, with a row a lesion. It needs no features.
    out
        CSV file with a row for each lesion in each resample. Its count is the times drawn, 0 for
        a test case, and resample -1 is all the lesions.
    """
    from sureness.api.evaluation import write_resamples

    write_resamples(table, out, columns, settings)
    printing.print_lines(f"Wrote {settings.resamples:,} resamples: {out}")


@takes()
def summarize(
    outputs: Path,
    /,
    *,
    out: Path,
    settings: Annotated[SummarySettings, FLAT] = SummarySettings(),
    jobs: int = Workers.jobs,
    no_report: bool = False,
) -> int:
    """Analyse outputs that were computed elsewhere, as evaluate does its own.

    Parameters
    ----------
    outputs
        An outputs.npz, or a long table with the columns classifier, resample, id, label, output,
        count and optionally threshold.
    """
    from sureness.api.evaluation import summarize_file

    result = summarize_file(outputs, out, settings, report=not no_report, n_jobs=jobs)
    return printing.print_results(out, no_report, evaluation=result)


@takes()
def predict(
    model: Path,
    table: Path,
    /,
    *,
    out: Path,
    id: str | None = None,
    label: str | None = None,
    positive: str | None = None,
    negative: str | None = None,
    labels: Path | None = None,
    sheet: str | None = None,
) -> int:
    """Give the likelihood and sureness of new lesions, from a stored model.

    Parameters
    ----------
    model
        The model.npz that evaluate wrote.
    table
        Features of the new lesions. Columns are matched by name.
    out
        CSV file for the predictions.
    label
        Column with the diagnosis, to validate the model. The results go beside the predictions,
        in NAME.validation.json.
    """
    from sureness.api.evaluation import predict_table

    classes: dict[str, Any] = {"label": label, "positive": positive, "negative": negative}
    scored, n_failed = predict_table(
        model, table, out, id=id, labels=labels, sheet=sheet, **classes
    )
    printing.print_predictions(scored)
    return 1 if n_failed else 0


@takes()
def robustness(
    table: Path,
    /,
    *,
    columns: Annotated[Columns, FLAT],
    condition: str,
    out: Path,
    settings: Annotated[RobustnessSettings, FLAT] = RobustnessSettings(),
    jobs: int = Workers.jobs,
    no_report: bool = False,
) -> int:
    """Find which features keep their distribution and their AUC between conditions.

    The size features S1 to S4 are shown but not tested, unless --features chooses them.

    Parameters
    ----------
    table
        A table with one row a lesion: its features, its label and its condition.
    condition
        Column that says how each lesion was imaged, such as biopsy status, scanner or site.
    """
    from sureness.api.robustness import assess_table

    result = assess_table(
        table, out, columns, condition, settings, report=not no_report, n_jobs=jobs
    )
    return printing.print_results(out, no_report, robustness=result)


@takes()
def view(
    manifest: Path,
    /,
    *,
    model: Path | None = None,
    port: int = 0,
    no_browser: bool = False,
    id: str | None = None,
    sheet: str | None = None,
    settings: Annotated[MeasurementSettings, FLAT] = MeasurementSettings(),
) -> None:
    """Open the workstation: click a lesion, and see its outline, features and sureness.

    Marks are saved in MANIFEST.marks.json, which `extract` reads. Ctrl-C stops the server.

    Parameters
    ----------
    manifest
        A manifest, with or without seeds, or one study.
    model
        A model.npz from `evaluate`, for each lesion's likelihood and sureness. Lesions are then
        measured with the model's settings.
    port
        Port on this machine. 0 takes any free one.
    no_browser
        Only print the page's address.
    """
    from sureness.viewer.server import serve
    from sureness.viewer.session import Session

    session = Session(manifest, id, ExtractionSettings(**asdict(settings)), model, sheet)
    with suppress(KeyboardInterrupt):
        serve(session, port, open_browser=not no_browser)


ALL = (inspect, demo, run, extract, evaluate, resamples, summarize, predict, robustness, view)
