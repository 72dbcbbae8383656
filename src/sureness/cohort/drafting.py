"""A manifest without seeds, from a folder of studies."""

import os
import re
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from sureness.cohort.manifest import IMAGE_SUFFIX, SEEDS
from sureness.cohort.worker import CRASH, failure
from sureness.errors import InputError
from sureness.files import write_whole
from sureness.parallel import as_finished
from sureness.readers.discovery import find_study_paths
from sureness.readers.geometry import describe_grid
from sureness.readers.study import read_study
from sureness.tables.writing import csv_bytes

_FRAME_NUMBER = re.compile(r"[ _.-]*\[0-9\]\*")
"""In the glob of one study's frames."""


class Glance(NamedTuple):
    frames: str = ""
    grid: str = ""
    times: str = ""
    problem: str = ""
    """Why the study cannot be read as it is."""


def draft_manifest(folder: Path, manifest: Path, n_jobs: int = -1) -> pd.DataFrame:
    """Write a row for each study under `folder`, and return what was found in each, by id.

    A study that cannot be read keeps its row, since a cell such as `series` may be all it needs.
    """
    if manifest.suffix.lower() != ".csv":
        raise InputError(f"The draft is a CSV file, so name it {manifest.stem}.csv.")
    _refuse_existing(manifest)
    studies = find_study_paths(folder.resolve())
    if not studies:
        raise InputError(f"{folder} holds no MR DICOM, and no time series in another format.")
    finished = as_finished(
        _glance,
        studies,
        n_jobs=n_jobs,
        on="processes",
        label="Inspecting studies",
        if_crashed=(lambda _: Glance(problem=CRASH)) if len(studies) > 1 else None,
    )
    with closing(finished):
        glances = [glance for _, glance in sorted(finished)]
    ids = _ids(studies, folder.resolve())
    paths = [_relative(study, manifest.parent.resolve()) for study in studies]
    to_fill = dict.fromkeys([*SEEDS["lps"], "times", "series"], "")
    _refuse_existing(manifest)
    write_whole(manifest, csv_bytes(pd.DataFrame({"id": ids, "study": paths, **to_fill})))
    return pd.DataFrame(glances, index=pd.Index(ids, name="id"))


def _refuse_existing(manifest: Path) -> None:
    if manifest.exists():
        raise InputError(f"{manifest} exists. Give the draft another name.")


def _glance(path: Path) -> Glance:
    try:
        study = read_study(path)
    except Exception as error:
        return Glance(problem=failure(error).notes[0])
    times = "to be given" if study.start_times is None else "from the files"
    return Glance(str(study.signal.shape[0]), describe_grid(study.grid), times)


def _ids(studies: Sequence[Path], folder: Path) -> list[str]:
    """The outermost folder or file names that tell the studies apart; else their whole paths."""
    paths = ["/".join(study.relative_to(folder).parts) or study.name for study in studies]
    parts = [_FRAME_NUMBER.sub("", IMAGE_SUFFIX.sub("", path)).split("/") for path in paths]
    choices = [*zip(*parts, strict=False), tuple(map("_".join, parts))]
    return list(next((names for names in choices if len(set(names)) == len(names)), paths))


def _relative(study: Path, root: Path) -> str:
    """Windows has no relative path from one drive to another."""
    return (Path(os.path.relpath(study, root)) if study.drive == root.drive else study).as_posix()
