"""Writing files whole or not at all, and never over a file that is not ours."""

import hashlib
import json
import os
import secrets
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from sureness.errors import InputError

DRAFTS = "." + "[0-9a-f]" * 12 + ".part"
LOCK_PATIENCE_S = 3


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


@contextmanager
def exclusive(lock: Path, guarded: Path) -> Iterator[None]:
    """Keep other processes and threads from changing `guarded`. A thread may nest this.

    The system releases the lock when its holder dies, so a crash leaves nothing to clean up.
    """
    with ExitStack() as held:
        try:
            held.enter_context(FileLock(lock.resolve(), is_singleton=True).acquire(LOCK_PATIENCE_S))
        except Timeout as error:
            raise InputError(
                f"Another run of sureness is writing to {guarded}. Try again when it has finished."
            ) from error
        except OSError as error:
            raise InputError(f"Cannot write to {guarded}: {error.strerror}.") from error
        yield


class OutputFolder:
    """A folder that remembers what we wrote in it, and replaces nothing else.

    Files are known by content, so a result that the user has since edited counts as theirs.
    """

    def __init__(self, path: Path, inputs: Iterable[Path] = ()) -> None:
        self.path = path
        self.inputs = tuple(inputs)
        self._protected = {source.resolve() for source in self.inputs}
        self._ledger = path / ".sureness" / "written.jsonl"
        self._lock = path / ".sureness" / "lock"
        self._ledger_bytes_read = 0
        self._written: defaultdict[str, set[str]] = defaultdict(set)
        if path.exists() and not path.is_dir():
            raise InputError(f"{path} is a file. The output needs a folder.")

    def protect(self, paths: Iterable[Path]) -> None:
        """Never replace or remove these files, which the inputs refer to."""
        self._protected |= {path.resolve() for path in paths}

    @contextmanager
    def reserved(self) -> Iterator[None]:
        """Refuse other runs for the length of this one, and clear what a killed one left."""
        with exclusive(self._lock, self.path):
            for parent in {(self.path / name).parent for name in self.names()}:
                for draft in parent.glob(DRAFTS):
                    draft.unlink(missing_ok=True)
            yield

    def names(self) -> list[str]:
        """Every file that was ever written here, whether or not it still exists."""
        self._catch_up()
        return list(self._written)

    def holds(self, name: str) -> bool:
        """Whether the file is there, exactly as we once wrote it."""
        target = self.path / name
        if not target.is_file():
            return False
        digest = file_hash(target)
        self._catch_up()
        return digest in self._written.get(name, ())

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
        with exclusive(self._lock, self.path):
            self.check(name)
            self._record(name, hashlib.sha256(content).hexdigest())
            write_whole(self.path / name, content)

    def discard(self, name: str) -> None:
        """Remove a result that no longer applies, if it is ours."""
        target = self.path / name
        if self.holds(name) and target.resolve() not in self._protected:
            with exclusive(self._lock, self.path):
                try:
                    target.unlink(missing_ok=True)
                except OSError as error:
                    raise InputError(f"Cannot remove {target}: {error.strerror}.") from error

    def _catch_up(self) -> None:
        """Read what was added to the ledger since the last look, by us or by another run."""
        if not self._ledger.exists():
            return
        with self._ledger.open("rb") as ledger:
            ledger.seek(self._ledger_bytes_read)
            for line in ledger:
                if line.endswith(b"\n"):  # the last line may still be growing
                    self._ledger_bytes_read += len(line)
                with suppress(ValueError):  # a full disk can cut a line short
                    entry = json.loads(line)
                    self._written[entry["name"]].add(entry["sha256"])

    def _record(self, name: str, digest: str) -> None:
        # The record comes first, so that a crash never leaves a file of ours looking foreign.
        self._catch_up()
        if digest in self._written.get(name, ()):
            return
        try:
            with self._ledger.open("ab") as ledger:
                ledger.write(b"\n" + json.dumps({"name": name, "sha256": digest}).encode())
                ledger.flush()
                os.fsync(ledger.fileno())
        except OSError as error:
            raise InputError(f"Cannot write in {self.path}: {error.strerror}.") from error
