"""Which files a study's path names, and what format they are in."""

import glob
import os
import re
from collections.abc import Iterator
from pathlib import Path

from sureness.errors import InputError

StrPath = str | os.PathLike[str]

PREAMBLE_BYTES = 132
VOLUME_SUFFIXES = (".nii", ".nii.gz", ".nrrd", ".nhdr", ".mha", ".mhd")
_DETACHED_SUFFIXES = (".raw", ".zraw", ".raw.gz")
"""Of the voxels that belong to a .nhdr or .mhd header."""


def study_files(path: StrPath) -> list[Path]:
    """The files that a file name, folder or glob names, in natural order. None is opened."""
    files = [Path(name) for name in file_names(path)]
    headers = (file for file in files if file.suffix.lower() in (".nhdr", ".mhd"))
    detached = (file.with_suffix(suffix) for file in headers for suffix in _DETACHED_SUFFIXES)
    return list(dict.fromkeys([*files, *filter(Path.is_file, detached)]))


def file_names(path: StrPath) -> list[str]:
    """As `study_files`, in plain strings, which cost less for thousands of files."""
    path = Path(path)
    if path.name.upper() == "DICOMDIR" and path.is_file():  # a disc's index stands for the disc
        path = path.parent
    # Path.glob takes no absolute pattern.
    matches = [str(path)] if path.exists() else glob.glob(str(path), recursive=True)  # noqa: PTH207
    if not matches:
        raise InputError(f"{path} does not exist. A study is a folder, a file or a glob of files.")
    seen: set[Path] = set()
    names = {name for match in matches for name in _walk(match, seen)}
    if not names:
        raise InputError(f"{path} holds no files.")
    return sorted(names, key=natural_key)


def _walk(name: str, seen: set[Path]) -> Iterator[str]:
    path = Path(name)
    if not path.is_dir():
        yield name
    elif path.resolve() not in seen:  # links can form a loop
        seen.add(path.resolve())
        try:
            entries = [entry for entry in os.scandir(name) if not is_hidden(entry.name)]
        except OSError as error:
            raise unreadable(name, error) from error
        for entry in entries:
            if entry.is_dir():
                yield from _walk(entry.path, seen)
            elif entry.is_file():
                yield entry.path


def is_hidden(name: str) -> bool:
    """Whether the name is of the bookkeeping that systems and archivers leave in folders."""
    return name.startswith(".") or name == "__MACOSX"


_NUMBERS = re.compile(r"([0-9]+)")


def natural_key(name: str) -> tuple[list[str | int], str]:
    """Sorts t2 before t10."""
    parts: list[str | int] = list(_NUMBERS.split(name.casefold()))
    parts[1::2] = map(int, parts[1::2])
    return parts, name


def is_volume(path: StrPath) -> bool:
    """Whether the name is that of a NIfTI, NRRD or MetaImage file."""
    return os.fspath(path).lower().endswith(VOLUME_SUFFIXES)


def without_suffix(volume: Path) -> str:
    name = volume.as_posix()
    return next((name[: -len(s)] for s in VOLUME_SUFFIXES if name.lower().endswith(s)), name)


def starts_as_dicom(head: bytes) -> bool:
    # Old exports have no preamble, and start straight with an early element of group 2 or 8.
    bare = len(head) >= 8 and head[0] in (2, 8) and head[1] == head[3] == 0 and head[2] <= 0x16
    return head[128:PREAMBLE_BYTES] == b"DICM" or bare


def is_dicom_file(path: StrPath) -> bool:
    if os.fspath(path).lower().endswith(VOLUME_SUFFIXES + _DETACHED_SUFFIXES):
        return False
    try:
        with Path(path).open("rb") as file:
            return starts_as_dicom(file.read(PREAMBLE_BYTES))
    except OSError as error:
        raise unreadable(path, error) from error


def unreadable(path: StrPath, error: OSError) -> InputError:
    return InputError(f"Cannot read {path}: {error.strerror}.")


def damaged(path: StrPath) -> InputError:
    return InputError(f"{path} is cut short or damaged. Copy or export it again.")
