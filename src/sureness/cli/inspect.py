"""`sureness inspect`."""

import sys
from dataclasses import asdict, replace
from pathlib import Path

from sureness.cli.options import Jobs
from sureness.errors import InputError


def inspect(
    study: Path,
    /,
    *,
    times: str = "",
    injection_time: str = "",
    pre_contrast: str = "",
    series: str = "",
    image_kind: str = "",
    draft: Path | None = None,
    jobs: Jobs = -1,
) -> int:
    """Show which series, frames and times a study has, and what is left out and why.

    With --draft, find every study in a folder and start a manifest of them.

    Parameters
    ----------
    study
        A DICOM folder, a 4D NIfTI or NRRD file, or a folder or quoted glob of 3D files.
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
    draft
        A new CSV file, which gets a row for each study under STUDY.
    """
    cells = {
        "times": times,
        "injection_time": injection_time,
        "pre_contrast": pre_contrast,
        "series": series,
        "image_kind": image_kind,
    }
    if draft is None:
        return _inspect_one(study, cells)
    if given := [name for name, text in cells.items() if text]:
        raise InputError(f"With --draft, give {given[0]} in the manifest, for each study.")
    return _draft(study, draft, jobs)


def _inspect_one(study: Path, cells: dict[str, str]) -> int:
    from sureness.cli.printing import print_lines
    from sureness.cohort.cells import parse_frames
    from sureness.readers.study import inspect_study

    inspection = inspect_study(study, **asdict(parse_frames(cells)))
    print_lines(repr(replace(inspection, problem=None)).splitlines(), sys.stdout)
    if inspection.problem:
        raise InputError(inspection.problem + _several_studies(study))
    return 0


def _several_studies(folder: Path) -> str:
    from sureness.readers.discovery import find_study_paths

    n = len(find_study_paths(folder)) if folder.is_dir() else 0
    return f" The folder holds {n:,} studies: --draft manifest.csv lists them." if n > 1 else ""


def _draft(folder: Path, manifest: Path, jobs: int) -> int:
    from sureness.cli.printing import print_lines, print_table
    from sureness.cohort.drafting import draft_manifest

    found = draft_manifest(folder, manifest, jobs)
    problems = found.pop("problem").loc[lambda problem: problem != ""]
    print_table(found.drop(problems.index), f"Readable: {len(found) - len(problems):,} studies")
    lines = [f"Cannot be read, {name}: {problem}" for name, problem in problems.items()]
    lines.append(f"Wrote {manifest}. Fill in the seeds, or click them in `sureness view`.")
    print_lines(lines, sys.stderr)
    return 1 if len(problems) else 0
