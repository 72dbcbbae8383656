"""Each lesion's mask, overlay and values in the output folder, from which a run resumes."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path

from sureness.cohort.case import Case
from sureness.cohort.records import Outcome, Record, Repeat
from sureness.cohort.worker import StudyCases
from sureness.errors import InputError
from sureness.files import FEATURES, OutputFolder, digest, file_hash
from sureness.progress import track
from sureness.readers.study import study_files
from sureness.recipe import recipe_of
from sureness.settings import ExtractionSettings
from sureness.tables.writing import safe_file_name
from sureness.wording import count, listed

SET_ASIDE = "stale/"
PICTURES = {"mask": "masks/{}.nii.gz", "overlay": "overlays/{}.png"}
KINDS = PICTURES | {"record": ".sureness/lesions/{}.json"}


class LesionStore:
    def __init__(self, folder: OutputFolder, ids: Sequence[str]) -> None:
        self.folder = folder
        spellings = defaultdict(list)
        for case_id in ids:
            spellings[case_id.lower()].append(case_id)
        self._stems = {name: safe_file_name(name, spellings[name.lower()]) for name in ids}
        self._changed = False

    def name(self, kind: str, case_id: str) -> str:
        """The path of a lesion's file within the folder."""
        return KINDS[kind].format(self._stems[case_id])

    def read(self, kind: str, case_id: str) -> bytes:
        return (self.folder.path / self.name(kind, case_id)).read_bytes()

    def check(self, cases: Sequence[Case]) -> None:
        """Stop if measuring these cases would cost a file of the user's, or an earlier result."""
        self.folder.check(*(self.name(kind, case.id) for case in cases for kind in PICTURES))
        lost = {
            case.id: absent[0]
            for case in cases
            if (self.folder.path / self.name("record", case.id)).exists()
            and (absent := [path for path in case_paths(case).values() if not _stamps(path)])
        }
        if lost:
            raise InputError(
                f"{next(iter(lost.values()))} cannot be found or read, so {self.folder.path} keeps "
                f"its earlier results. Files are missing for {count(len(lost), 'lesion')} measured "
                f"before: {listed(lost)}. Bring them back, or mend or remove the manifest's rows."
            )

    def load(self, case_id: str, fingerprint: str) -> Record | None:
        """The earlier result, if it came from the same input and its files are intact."""
        saved = json.loads(self.folder.read(self.name("record", case_id)) or "{}")
        if saved.get("fingerprint") != fingerprint or any(
            file_hash(self.folder.path / self.name(kind, case_id)) != known
            for kind, known in saved["files"].items()
        ):
            return None
        repeats = [Repeat(*repeat) for repeat in saved["record"].pop("repeats")]
        return Record(**saved["record"], repeats=repeats)

    def save(self, case_id: str, fingerprint: str, outcome: Outcome) -> None:
        """Failures are not kept: their cause may be gone by the next run."""
        if outcome.mask is None or outcome.overlay is None:
            return
        files = {"mask": outcome.mask, "overlay": outcome.overlay}
        digests = {kind: digest(content) for kind, content in files.items()}
        saved = {"fingerprint": fingerprint, "files": digests, "record": asdict(outcome.record)}
        files["record"] = json.dumps(saved).encode()
        replaced = dict.fromkeys(SET_ASIDE + self.name(kind, case_id) for kind in PICTURES)
        self._change({self.name(kind, case_id): files[kind] for kind in files} | replaced)

    def set_aside_all_but(self, ids: Collection[str]) -> None:
        """Move the files of lesions that failed, were rejected or left the manifest to stale/."""
        current = {self.name(kind, case_id) for case_id in ids for kind in KINDS}
        ours = self.folder.matching(*(pattern.format("*") for pattern in KINDS.values()))
        old = {n: content for n in ours if n not in current and (content := self.folder.read(n))}
        if old:
            kept = {n: content for n, content in old.items() if not n.startswith(".sureness/")}
            if table := self.folder.read(FEATURES):
                kept[FEATURES] = table
            self._change({SET_ASIDE + name: kept[name] for name in kept} | dict.fromkeys(old))

    def _change(self, changes: dict[str, bytes | None]) -> None:
        if not self._changed:  # if this run is cut short, the old table lies beside new masks
            self.folder.publish({}, stale=[FEATURES])
            self._changed = True
        self.folder.change(changes)


def case_paths(case: Case) -> dict[str, Path]:
    """Where a case's files are, by what they are."""
    paths = {"study": case.study, "mask": case.location.mask, "seed file": case.location.seed_file}
    return {role: path for role, path in paths.items() if path}


def fingerprint_cases(
    studies: Sequence[StudyCases], settings: ExtractionSettings
) -> Iterator[tuple[str, str]]:
    """Each case's id, and a digest of everything that its result depends on."""
    if not settings.seed_repeats:
        settings = replace(settings, random_seed=0)
    method = version("sureness"), recipe_of(settings), settings
    for study, cases in track(studies, len(studies), "Looking for changes"):
        images = _stamps(study)
        # A lesion's notes say whether another one in its study is the same tumour.
        lesions = sorted(
            repr((case.id, case.frames, case.location, list(map(_stamps, case.location.files))))
            for case in cases
        )
        for case in cases:
            yield case.id, digest(repr((method, case.id, study, images, lesions)).encode())


def _stamps(path: Path) -> list[tuple[str, int, int, int]]:
    """Of a file, folder or glob. Hashing the images would cost more than measuring them.

    The change time shows a replaced file even if a copy or an archive kept its modification time.
    """
    try:
        files = [(str(file), file.stat()) for file in study_files(path)]
    except (InputError, OSError):  # the worker will meet this too, and report it
        return []
    return [(name, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for name, s in files]
