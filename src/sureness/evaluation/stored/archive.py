"""Plain arrays in an .npz file. Nothing is ever unpickled."""

import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from math import prod
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np
from numpy.lib import format as npy

from sureness import limits
from sureness.errors import InputError

UNREADABLE = (BadZipFile, EOFError, MemoryError, RuntimeError, ValueError, zlib.error)
TEXT = limits.TABLE_BYTES._replace(what="bytes of text in one array")
NUMBERS = limits.OUTPUTS._replace(what="numbers in one array")
KINDS = {"numbers": "biuf", "text": "U", "labels": "biufU"}


def archive_bytes(arrays: Mapping[str, Any]) -> bytes:
    content = BytesIO()
    np.savez(content, allow_pickle=False, **arrays)
    return content.getvalue()


@contextmanager
def open_archive(path: Path, what: str, newest_format: int) -> Iterator["Archive"]:
    """`what` is what the file should be, for messages."""
    try:
        with ZipFile(path) as members:
            limits.ARCHIVE_BYTES.check(sum(m.file_size for m in members.infolist()), path)
            archive = Archive(path, members)
            if "format" in archive and (found := archive.take("format", ())) > newest_format:
                raise InputError(
                    f"{path} has format {found}, from a newer version of sureness; this one reads "
                    f"format {newest_format}. Upgrade sureness."
                )
            yield archive
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    except UNREADABLE as error:
        reason = str(error).rstrip(".")
        raise InputError(f"{path} is damaged, or is not {what}: {reason}.") from error


@dataclass(frozen=True, eq=False)
class Archive:
    """An array is read when it is asked for, and only once its header has passed the checks."""

    path: Path
    members: ZipFile

    @cached_property
    def names(self) -> list[str]:
        return [name[:-4] for name in self.members.namelist() if name.endswith(".npy")]

    def __contains__(self, name: str) -> bool:
        return name in self.names

    def take(self, name: str, shape: tuple[int | None, ...], kind: str = "numbers") -> np.ndarray:
        """None in `shape` stands for any length."""
        if name not in self:
            raise ValueError(f"it has no array named {name!r}")
        with self.members.open(f"{name}.npy") as member:
            is_first = npy.read_magic(member) == (1, 0)
            read_header = npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0
            found, _, dtype = read_header(member)
            if len(found) != len(shape) or any(
                wanted not in (None, length) for wanted, length in zip(shape, found, strict=True)
            ):
                needed = ", ".join("any" if length is None else str(length) for length in shape)
                raise ValueError(f"{name!r} has the shape {found}, where ({needed}) is needed")
            if dtype.kind not in KINDS[kind]:
                raise ValueError(f"{name!r} does not hold {kind}")
            if dtype.kind == "U":
                TEXT.check(prod(found) * max(dtype.itemsize, 1), self.path)
            elif None in shape:  # the other arrays take their sizes from such a one
                NUMBERS.check(prod(found), self.path)
            member.seek(0)
            array = npy.read_array(member, allow_pickle=False)
            member.read(1)  # the checksum is compared at the end of a member
        return array

    def floats(self, name: str, *shape: int | None) -> np.ndarray:
        return np.require(self.take(name, shape), np.float64, ["C", "W"])
