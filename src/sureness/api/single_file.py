"""A result in a file that the user names."""

import re
from collections.abc import Iterable
from pathlib import Path

from sureness.errors import InputError
from sureness.files import write_whole


def write_result(path: Path, content: bytes, opening: str, inputs: Iterable[Path]) -> None:
    """Replace only an earlier result of the same kind, which begins with the pattern `opening`."""
    if path.resolve() in {source.resolve() for source in inputs}:
        raise InputError(f"{path} is an input of this run. Choose another name for the output.")
    if path.is_dir():
        raise InputError(f"{path} is a folder. This output is one file, such as results.csv.")
    if path.exists():
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            start = file.read(2**16)
        if start and not re.match(opening, start):
            raise InputError(f"{path} exists, and holds something else. Choose another name.")
    write_whole(path, content)
