"""Whether a lesion's earlier result still stands."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from sureness.cohort.worker import StudyCases
from sureness.errors import InputError
from sureness.progress import track
from sureness.readers.study import study_files
from sureness.settings import ExtractionSettings


def fingerprint_cases(
    studies: Sequence[StudyCases], settings: ExtractionSettings
) -> Iterator[tuple[str, str]]:
    """Each case's id, and a digest of everything that its result depends on."""
    if not settings.seed_repeats:
        settings = replace(settings, random_seed=0)
    code = version("sureness")
    for study, cases in track(studies, len(studies), "Looking for changes"):
        images = _stamps(study)
        for case in cases:
            marks = [_stamps(path) for path in case.location.files]
            inputs = code, settings, case.id, study, images, case.frames, case.location, marks
            yield case.id, hashlib.sha256(repr(inputs).encode()).hexdigest()


def _stamps(path: Path) -> list[tuple[str, int, int, int]]:
    """Of a file, folder or glob. Hashing the images would cost more than measuring them.

    The change time shows a replaced file even if a copy or an archive kept its modification time.
    """
    with suppress(InputError, OSError):  # the worker will meet this too, and report it
        files = [(str(file), file.stat()) for file in study_files(path)]
        return [(name, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for name, s in files]
    return []
