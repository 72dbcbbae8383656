"""Writing files whole and together or not at all, and never over a file that is not ours."""

import hashlib
import json
import os
import secrets
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from fnmatch import fnmatchcase
from pathlib import Path

from filelock import FileLock, Timeout

from sureness.errors import InputError

DRAFTS = "." + "[0-9a-f]" * 12 + ".part"
LOCK_PATIENCE_S = 3
FEATURES, STALE = "features.csv", "STALE.txt"
STALE_HEADING = "These files do not belong with the newest results in this folder:"

Changes = Mapping[str, bytes | None]
"""New content by file name, a relative path with forward slashes. None removes the file."""


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def file_hash(path: Path) -> str | None:
    """None if there is no such file, or it cannot be read."""
    with suppress(OSError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
    return None


def write_whole(path: Path, content: bytes) -> None:
    """After a crash or on a full disk, `path` holds all the new content or all the old."""
    write_together([(path, content)])


def write_together(changes: Sequence[tuple[Path, bytes | None]], *, sync: bool = True) -> None:
    """Draft every file first, so that a full disk changes none, and then put each in its place.

    None removes a file. `sync` waits until the disk has each draft, in case the power fails.
    """
    drafts = [path.with_name(f".{secrets.token_hex(6)}.part") for path, _ in changes]
    try:
        for (path, content), draft in zip(changes, drafts, strict=True):
            if content is not None:
                path.parent.mkdir(parents=True, exist_ok=True)
                _append(draft, content, sync=sync)
        for (path, content), draft in zip(changes, drafts, strict=True):
            if content is None:
                path.unlink(missing_ok=True)
            else:
                draft.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        for draft in drafts:
            with suppress(OSError):
                draft.unlink()


def _append(path: Path, content: bytes, *, sync: bool) -> None:
    with path.open("ab") as file:
        file.write(content)
        if sync:
            file.flush()
            os.fsync(file.fileno())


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
        self._protected = {source.resolve() for source in inputs}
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
            for parent in {(self.path / name).parent for name in self.matching("*")}:
                for draft in parent.glob(DRAFTS):
                    draft.unlink(missing_ok=True)
            yield

    def matching(self, *patterns: str) -> list[str]:
        """Names that we ever wrote here, whether or not the files still exist."""
        self._catch_up()
        return [name for name in self._written if any(fnmatchcase(name, p) for p in patterns)]

    def read(self, name: str) -> bytes | None:
        """The file's content, if it is there exactly as we once wrote it."""
        self._catch_up()
        with suppress(OSError):
            if name in self._written:
                content = (self.path / name).read_bytes()
                return content if digest(content) in self._written[name] else None
        return None

    def check(self, *names: str) -> None:
        """Refuse now, before long work, if any of these files could not be written."""
        for name in names:
            if objection := self._objection(name):
                raise InputError(f"{self.path / name} {objection}")

    def write(self, name: str, content: bytes) -> None:
        self.change({name: content})

    def change(self, changes: Changes) -> None:
        """For the many files that can be made again: it does not wait for the disk to have them."""
        with exclusive(self._lock, self.path):
            self._commit(list(self._allowed(changes).items()), sync=False)

    def publish(self, changes: Changes, stale: Collection[str] = ()) -> None:
        """Change results that belong together, and keep STALE.txt true at every moment.

        `stale` names files that no longer belong with them. One stays listed until it is replaced.
        """

        def notice(names: set[str]) -> bytes | None:
            present = [n for n in sorted(names) if changes.get(n) or (self.path / n).exists()]
            return "\n".join([STALE_HEADING, *present, ""]).encode() if present else None

        with exclusive(self._lock, self.path):
            self.check(STALE)
            allowed = self._allowed(changes)
            # While files are swapped, which a kill could cut short, any of them may be old.
            doubtful = {*self.stale(), *changes}
            during = notice(doubtful.union(stale))
            after = notice(doubtful.difference(allowed).union(stale))
            self._commit([(STALE, during), *allowed.items(), (STALE, after)], sync=True)

    def stale(self) -> list[str]:
        """The files that do not belong with the newest results."""
        return (self.read(STALE) or b"").decode().splitlines()[1:]

    def _objection(self, name: str) -> str | None:
        """Why the file may be neither replaced nor removed."""
        target = self.path / name
        if not target.exists():
            return None
        if target.resolve() in self._protected:
            return "is an input of this run. Choose another output folder."
        self._catch_up()
        # A power cut can leave a file of ours empty.
        if name in self._written and file_hash(target) in {*self._written[name], digest(b"")}:
            return None
        return (
            "exists, and sureness did not write it or it has been edited since. "
            "Move it, or choose another output folder."
        )

    def _allowed(self, changes: Changes) -> Changes:
        """A file that is not ours stops a write, and is passed over by a removal."""
        self.check(*(name for name, content in changes.items() if content is not None))
        return {n: c for n, c in changes.items() if c is not None or not self._objection(n)}

    def _commit(self, steps: Sequence[tuple[str, bytes | None]], *, sync: bool) -> None:
        # The ledger comes first, so that a crash never leaves a file of ours looking foreign.
        self._catch_up()
        entries = "".join(
            "\n" + json.dumps({"name": name, "sha256": known})
            for name, content in steps
            if content is not None and (known := digest(content)) not in self._written.get(name, ())
        )
        try:
            if entries:
                _append(self._ledger, entries.encode(), sync=True)
        except OSError as error:
            raise InputError(f"Cannot write in {self.path}: {error.strerror}.") from error
        write_together([(self.path / name, content) for name, content in steps], sync=sync)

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
