"""Each lesion's mask, overlay and values in the output folder, from which a run resumes."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict
from pathlib import Path

from sureness.cohort.records import Outcome, Record, Repeat
from sureness.files import OutputFolder, file_hash
from sureness.tables.writing import safe_file_name

KINDS = {
    "mask": "masks/{}.nii.gz",
    "overlay": "overlays/{}.png",
    "record": ".sureness/lesions/{}.json",
}


class LesionStore:
    def __init__(self, folder: OutputFolder, ids: Sequence[str]) -> None:
        self.folder = folder
        spellings = defaultdict(list)
        for case_id in ids:
            spellings[case_id.lower()].append(case_id)
        self._stems = {name: safe_file_name(name, spellings[name.lower()]) for name in ids}

    def name(self, kind: str, case_id: str) -> str:
        """The path of a lesion's file within the folder."""
        return KINDS[kind].format(self._stems[case_id])

    def read(self, kind: str, case_id: str) -> bytes:
        return (self.folder.path / self.name(kind, case_id)).read_bytes()

    def check(self, ids: Iterable[str]) -> None:
        self.folder.check(*(self.name(kind, i) for i in ids for kind in ("mask", "overlay")))

    def load(self, case_id: str, fingerprint: str) -> Record | None:
        """The earlier result, if it came from the same input and its files are intact."""
        if not self.folder.holds(self.name("record", case_id)):
            return None
        saved = json.loads(self.read("record", case_id))
        if saved["fingerprint"] != fingerprint:
            return None
        for kind, digest in saved["files"].items():
            path = self.folder.path / self.name(kind, case_id)
            if not path.is_file() or file_hash(path) != digest:
                return None
        repeats = [Repeat(*repeat) for repeat in saved["record"].pop("repeats")]
        return Record(**saved["record"], repeats=repeats)

    def save(self, case_id: str, fingerprint: str, outcome: Outcome) -> None:
        """Failures are not kept: their cause may be gone by the next run."""
        if outcome.mask is None or outcome.overlay is None:
            return
        files = {"mask": outcome.mask, "overlay": outcome.overlay}
        digests = {kind: hashlib.sha256(content).hexdigest() for kind, content in files.items()}
        saved = {"fingerprint": fingerprint, "files": digests, "record": asdict(outcome.record)}
        for kind, content in (files | {"record": json.dumps(saved).encode()}).items():
            self.folder.write(self.name(kind, case_id), content)

    def keep_only(self, ids: Collection[str]) -> None:
        """Remove our files for lesions that failed, were rejected or left the manifest."""
        current = {self.name(kind, case_id) for case_id in ids for kind in KINDS}
        folders = {Path(pattern).parent for pattern in KINDS.values()}
        for name in self.folder.names():
            if Path(name).parent in folders and name not in current:
                self.folder.discard(name)
