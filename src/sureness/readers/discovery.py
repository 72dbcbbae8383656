"""Finding the studies in a folder of many, by names and a glance at a few files."""

import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from sureness.errors import InputError
from sureness.readers.dicom import tags
from sureness.readers.dicom.scanning import Scanner
from sureness.readers.frame_names import frame_files, is_named_as_mask
from sureness.readers.paths import StrPath, is_volume, natural_key, study_files
from sureness.readers.volumes import count_volumes

_FILES_GLANCED_AT = 5


def find_study_paths(folder: StrPath) -> list[Path]:
    """Each DICOM exam's folder, each 4D file, and each folder of 3D files, in natural order.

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
    exams: defaultdict[tuple[bytes | None, ...], list[Path]] = defaultdict(list)
    for parent, files in folders.items():
        glanced = files[:: 1 + len(files) // _FILES_GLANCED_AT]
        headers = (scanner.read(str(file)) for file in glanced if not is_volume(file))
        for header in filter(None, headers):
            if tags.text(header.values.get(tags.MODALITY)) == "MR":
                exam = header.values.get(tags.STUDY_UID), header.values.get(tags.STUDY_DATE)
                exams[exam].append(parent)
    for parents in exams.values():
        yield Path(os.path.commonpath(parents))


def _volume_studies(parent: Path, volumes: list[Path]) -> list[Path]:
    frames = [file for file in frame_files(volumes) if not is_named_as_mask(file)]
    if series := [file for file in frames if _is_series(file)]:
        return series
    return [parent] if len(frames) > 1 else []


def _is_series(file: Path) -> bool:
    try:
        return count_volumes(file) > 1
    except InputError:
        return True  # listed, so that its fault is reported
