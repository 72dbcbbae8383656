"""`sureness extract`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from sureness.cli.options import FLAT, NoReport, Out, Workers
from sureness.settings import ExtractionSettings

if TYPE_CHECKING:
    from sureness.api.extraction import Extraction

FAILURES_SHOWN = 10


def extract(
    manifest: Path,
    /,
    *,
    out: Out,
    id: str | None = None,
    group: str | None = None,
    labels: Path | None = None,
    settings: Annotated[ExtractionSettings | None, FLAT] = None,
    workers: Workers | None = None,
    no_report: NoReport = False,
) -> int:
    """Segment each lesion of a manifest, and compute its 38 features.

    Run again with the same folder, it does only what is missing or has changed.

    Parameters
    ----------
    manifest
        A CSV or xlsx file with one row a lesion: its id, its study, and a seed or a mask.
    id
        Column that identifies each lesion, if it is not named "id".
    group
        Column that identifies the patient, if its name does not say so.
    labels
        A second table whose columns are joined by identifier.
    """
    from sureness.api.extraction import extract_to
    from sureness.cli.printing import print_written
    from sureness.parallel import cluster

    workers = workers or Workers()
    with cluster(workers.scheduler):
        extraction = extract_to(
            manifest,
            out,
            settings or ExtractionSettings(),
            id=id,
            group=group,
            labels=labels,
            report=not no_report,
            n_jobs=workers.jobs,
        )
    print_extraction(extraction)
    print_written(out, report=not no_report)
    return 1 if extraction.n_failed else 0


def print_extraction(extraction: "Extraction") -> None:
    """The failures and notes on standard error, and the counts on standard output."""
    from sureness.cli.printing import print_lines, print_table

    lines = [f"Failed, {case_id}: {why}" for case_id, why in extraction.failures.items()]
    if (unshown := len(lines) - FAILURES_SHOWN) > 0:
        lines[FAILURES_SHOWN:] = [f"... and {unshown:,} more; see the notes in features.csv."]
    print_lines([*lines, *(f"Note: {note}" for note in extraction.notes)], sys.stderr)
    print_table(extraction.overview(), "Extraction")
