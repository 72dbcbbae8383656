"""`sureness run`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from sureness.cli.evaluate import LOCAL, print_evaluation
from sureness.cli.extract import print_extraction
from sureness.cli.options import FLAT, NoReport, Out, Workers
from sureness.cli.robustness import print_robustness
from sureness.settings import Columns, PipelineSettings

if TYPE_CHECKING:
    from sureness.api.pipeline import Run

DEFAULTS = PipelineSettings()


def run(
    manifest: Path,
    /,
    *,
    columns: Annotated[Columns, FLAT],
    out: Out,
    settings: Annotated[PipelineSettings, FLAT] = DEFAULTS,
    workers: Workers = LOCAL,
    no_report: NoReport = False,
) -> int:
    """Extract, evaluate and, given a condition, assess robustness, all in one report.

    Parameters
    ----------
    manifest
        A CSV or xlsx file with one row a lesion: its id, study, seed or mask, and diagnosis.
    """
    from sureness.api.pipeline import run_pipeline
    from sureness.parallel import cluster

    report = not no_report
    with cluster(workers.scheduler):
        result = run_pipeline(manifest, out, columns, settings, report=report, n_jobs=workers.jobs)
    return print_run(result, out, report=report)


def print_run(result: "Run", out: Path, *, report: bool) -> int:
    """Print each step's results, and return the exit status."""
    from sureness.cli.printing import print_dataset, print_written

    if result.extraction:
        print_extraction(result.extraction)
    if result.evaluation and result.evaluation.dataset:
        print_dataset(result.evaluation.dataset)
        print_evaluation(result.evaluation)
    if result.robustness:
        print_robustness(result.robustness)
    print_written(out, report=report)
    return 1 if result.extraction and result.extraction.n_failed else 0
