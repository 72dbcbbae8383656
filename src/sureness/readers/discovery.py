"""Finding the studies in a folder of many, by names and a glance at a few files."""

import glob
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from sureness.errors import InputError
from sureness.readers.dicom import tags
from sureness.readers.dicom.scanning import Scanner
from sureness.readers.dicom.tags import Values
from sureness.readers.frame_names import (
    is_named_as_mask,
    named_as_baseline,
    named_as_others,
    order_by_names,
)
from sureness.readers.paths import StrPath, is_volume, natural_key, study_files
from sureness.readers.volumes import count_volumes

_FILES_GLANCED_AT = 5


def find_study_paths(folder: StrPath) -> list[Path]:
    """Each DICOM exam's folder, 4D file, and folder or glob of 3D files, in natural order.

    Whether a study can be read is left to `inspect_study`.
    """
    folders: defaultdict[Path, list[Path]] = defaultdict(list)
    for file in study_files(folder):
        folders[file.parent].append(file)
    paths = set(_exam_folders(folders))
    for parent, files in folders.items():
        if volumes := [file for file in files if is_volume(file)]:
            paths.update(_volume_studies(parent, volumes))
    return sorted(paths, key=lambda path: natural_key(str(path)))


def _exam_folders(folders: dict[Path, list[Path]]) -> Iterator[Path]:
    """For each exam, the deepest folder that holds all its series."""
    scanner = Scanner()
    exams: defaultdict[tuple[object, ...], dict[Path, Values]] = defaultdict(dict)
    for parent, files in folders.items():
        glanced = files[:: 1 + len(files) // _FILES_GLANCED_AT]
        headers = (scanner.read(str(file)) for file in glanced if not is_volume(file))
        for values, *_ in filter(None, headers):
            if tags.text(values.get(tags.MODALITY)) == "MR":
                exams[values.get(tags.STUDY_UID), values.get(tags.STUDY_DATE)][parent] = values
    # Some exports file each series as an exam, side by side and in one frame of reference.
    sessions: defaultdict[tuple[object, ...], dict[Path, object]] = defaultdict(dict)
    for (_, date), own in exams.items():
        (folder, values), *others = own.items()
        if others or tags.FRAME_OF_REFERENCE not in values:
            yield Path(os.path.commonpath(list(own)))
        else:
            session = sessions[folder.parent, date, values[tags.FRAME_OF_REFERENCE]]
            session[folder] = values.get(tags.SERIES_NUMBER)
    for numbers in sessions.values():
        distinct = len(set(numbers.values())) == len(numbers)
        yield from [Path(os.path.commonpath(list(numbers)))] if distinct else numbers


def _volume_studies(parent: Path, volumes: list[Path]) -> list[Path]:
    others = named_as_others(volumes)
    frames = [file for file in volumes if not (file in others or is_named_as_mask(file))]
    if series := [file for file in frames if _is_series(file)]:
        with_baseline = len(series) == 1 and len(frames) == 2 and named_as_baseline(frames)
        return [parent] if with_baseline and with_baseline != series else series
    if len(frames) < 2:
        return []
    return [parent] if order_by_names(frames) else _globs(frames) or [parent]


def _globs(files: list[Path]) -> list[Path]:
    """One for each study, if the folder holds several that number their frames alike."""
    matches = [re.fullmatch(r"(.*\D)\d+(\D+)", file.name) for file in files]
    groups = Counter(match.groups() for match in matches if match)
    if not all(matches) or min(groups.values()) < 2 or len({end for _, end in groups}) > 1:
        return []
    return [files[0].with_name(f"{glob.escape(a)}[0-9]*{glob.escape(b)}") for a, b in groups]


def _is_series(file: Path) -> bool:
    try:
        return count_volumes(file) > 1
    except InputError:
        return True  # listed, so that its fault is reported
