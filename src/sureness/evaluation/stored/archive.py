"""Plain arrays in an .npz file. Nothing is ever unpickled."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np

from sureness import limits
from sureness.errors import InputError

UNREADABLE = (BadZipFile, EOFError, MemoryError, RuntimeError, ValueError, zlib.error)
KINDS = {"numbers": "biuf", "text": "U", "labels": "biufU"}


def archive_bytes(arrays: Mapping[str, Any]) -> bytes:
    content = BytesIO()
    np.savez(content, allow_pickle=False, **arrays)
    return content.getvalue()


@dataclass(frozen=True, eq=False)
class Archive:
    path: Path
    what: str
    """What the file should be, for messages."""
    arrays: dict[str, np.ndarray]

    @classmethod
    def read(cls, path: Path, what: str, newest_format: int) -> "Archive":
        archive = cls(path, what, {})
        try:
            with ZipFile(path) as members:
                limits.ARCHIVE_BYTES.check(sum(m.file_size for m in members.infolist()), path)
                for name in members.namelist():
                    with members.open(name) as member:
                        array = np.lib.format.read_array(member, allow_pickle=False)
                        member.read()  # the checksum is compared at the end of a member
                    archive.arrays[name.removesuffix(".npy")] = array
        except InputError:
            raise
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
        except UNREADABLE as error:
            raise archive.fault(str(error).rstrip(".")) from error
        if "format" in archive and (found := archive.take("format", ())) > newest_format:
            raise InputError(
                f"{path} has format {found}, from a newer version of sureness; this one reads "
                f"format {newest_format}. Upgrade sureness."
            )
        return archive

    def __contains__(self, name: str) -> bool:
        return name in self.arrays

    def take(self, name: str, shape: tuple[int | None, ...], kind: str = "numbers") -> np.ndarray:
        """The array, checked. None in `shape` stands for any length."""
        if name not in self:
            raise self.fault(f"it has no array named {name!r}")
        array = self.arrays[name]
        fits = array.ndim == len(shape) and all(
            wanted in (None, length) for wanted, length in zip(shape, array.shape, strict=True)
        )
        if not fits:
            needed = ", ".join("any" if length is None else str(length) for length in shape)
            raise self.fault(f"{name!r} has the shape {array.shape}, where ({needed}) is needed")
        if array.dtype.kind not in KINDS[kind]:
            raise self.fault(f"{name!r} does not hold {kind}")
        return array

    def floats(self, name: str, *shape: int | None) -> np.ndarray:
        return np.require(self.take(name, shape), np.float64, ["C", "W"])

    def fault(self, reason: str) -> InputError:
        return InputError(f"{self.path} is damaged, or is not {self.what}: {reason}.")
