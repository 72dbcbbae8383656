"""Writing files whole or not at all, and never over a file that is not ours."""

import hashlib
import json
import os
import secrets
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from sureness.errors import InputError


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_whole(path: Path, content: bytes) -> None:
    """After a crash or on a full disk, `path` holds all the new content or all the old."""
    draft = path.with_name(f".{secrets.token_hex(6)}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


class OutputFolder:
    """A folder that remembers what we wrote in it, and replaces nothing else.

    Files are known by content, so a result that the user has since edited counts as theirs.
    """

    def __init__(self, path: Path, inputs: Iterable[Path] = ()) -> None:
        self.path = path
        self.inputs = tuple(inputs)
        self._protected = {source.resolve() for source in self.inputs}
        self._ledger = path / ".sureness" / "written.jsonl"
        self._written: defaultdict[str, set[str]] = defaultdict(set)
        if path.exists() and not path.is_dir():
            raise InputError(f"{path} is a file. The output needs a folder.")
        if self._ledger.exists():
            for line in self._ledger.read_text("ascii").splitlines():
                if line.endswith('"}'):  # a full disk can cut a line short
                    entry = json.loads(line)
                    self._written[entry["name"]].add(entry["sha256"])

    def holds(self, name: str) -> bool:
        """Whether the file is there, exactly as we once wrote it."""
        target = self.path / name
        return target.is_file() and file_hash(target) in self._written[name]

    def check(self, *names: str) -> None:
        """Refuse now, before long work, if any of these files could not be written."""
        for name in names:
            target = self.path / name
            if target.resolve() in self._protected:
                raise InputError(f"{target} is an input of this run. Choose another output folder.")
            if target.exists() and not self.holds(name):
                raise InputError(
                    f"{target} exists, and sureness did not write it or it has been edited since. "
                    "Move it, or choose another output folder."
                )

    def write(self, name: str, content: bytes) -> None:
        """Write the file at `name`, a relative path with forward slashes."""
        self.check(name)
        self._record(name, hashlib.sha256(content).hexdigest())
        write_whole(self.path / name, content)

    def discard(self, name: str) -> None:
        """Remove a result that no longer applies, if it is ours."""
        if self.holds(name) and (self.path / name).resolve() not in self._protected:
            (self.path / name).unlink()

    def _record(self, name: str, digest: str) -> None:
        # The record comes first, so that a crash never leaves a file of ours looking foreign.
        if digest in self._written[name]:
            return
        try:
            self._ledger.parent.mkdir(parents=True, exist_ok=True)
            with self._ledger.open("a", encoding="ascii") as ledger:
                ledger.write("\n" + json.dumps({"name": name, "sha256": digest}))
        except OSError as error:
            raise InputError(f"Cannot write in {self.path}: {error.strerror}.") from error
        self._written[name].add(digest)
