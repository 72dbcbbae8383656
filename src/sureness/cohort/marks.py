"""Seeds, boxes, extra lesions and decisions from the workstation, kept beside the manifest.

Every function takes the manifest as `read_manifest` gave it. Each change reads the file afresh
under a lock and replaces it whole, so neither a second tab nor a crash loses anything.
"""

import hashlib
import json
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import asdict, dataclass, replace
from itertools import count
from typing import Any, get_args

from sureness.cohort.case import Case, Decision, Location, Point
from sureness.cohort.manifest import Manifest
from sureness.errors import InputError
from sureness.files import exclusive, write_whole
from sureness.recipe import DEFINITIONS

FORMAT = 2
"""Format 1 lacks `decided_under`."""


class ChangedElsewhere(InputError):
    """A change was based on a mark that is no longer the saved one."""


@dataclass(frozen=True, kw_only=True)
class Mark:
    seed_ras: Point | None = None
    corners_ras: tuple[Point, ...] | None = None
    """Points whose bounding box on the study's grid is the user's box."""
    added_to: str | None = None
    """For an extra lesion: the manifest row whose study holds it."""
    decision: Decision | None = None
    decided_on: str | None = None
    """A digest of the seed or mask that was judged. With any other, the decision lapses."""
    decided_under: int | None = None
    """The version of the definitions that drew the outline which was judged."""

    @property
    def location(self) -> Location:
        return Location(seed_ras=self.seed_ras, corners_ras=self.corners_ras)


def read_marks(manifest: Manifest) -> dict[str, Mark]:
    """By lesion id; empty if nothing has been marked."""
    path = manifest.marks_path
    try:
        saved = json.loads(path.read_bytes())
        if saved["format"] in (1, FORMAT):
            return {name: _mark(**entry) for name, entry in saved["lesions"].items()}
        fault = f"has format {saved['format']!r}, and this version reads {FORMAT}. Upgrade sureness"
    except FileNotFoundError:
        return {}
    except OSError as error:
        fault = f"cannot be read: {error.strerror}"
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        fault = "is damaged. Restore it from a copy, or move it away to start without its marks"
    raise InputError(f"{path} {fault}.")


def apply_marks(manifest: Manifest) -> Manifest:
    """The cases as the workstation shows them, each row followed by its extra lesions."""
    return applied(manifest, read_marks(manifest))


def place(
    manifest: Manifest,
    case_id: str,
    seed_ras: Sequence[float] | None,
    corners_ras: Sequence[Sequence[float]] | None = None,
) -> None:
    """Give a lesion this seed, box or both, in place of its seed or mask in the manifest."""
    with _editing(manifest) as marks:
        added_to = applied(manifest, marks).case(case_id).added_to
        marks[case_id] = placed(seed_ras, corners_ras, added_to)


def add_lesion(
    manifest: Manifest,
    beside: str,
    seed_ras: Sequence[float] | None,
    corners_ras: Sequence[Sequence[float]] | None = None,
) -> str:
    """Mark another lesion in the study of the lesion `beside`, and return its new id."""
    with _editing(manifest) as marks:
        row = applied(manifest, marks).case(beside).added_to or beside
        taken = {*marks, *(case.id for case in manifest.cases)}
        case_id = next(name for n in count(2) if (name := f"{row}_lesion{n}") not in taken)
        marks[case_id] = placed(seed_ras, corners_ras, row)
    return case_id


def decide(manifest: Manifest, case_id: str, decision: Decision | None) -> None:
    """Accept or reject a lesion's present outline. None takes the decision back."""
    with _editing(manifest) as marks:
        judged = _digest(applied(manifest, marks).case(case_id).location) if decision else None
        change: dict[str, Any] = {"decision": decision, "decided_on": judged}
        change["decided_under"] = DEFINITIONS if decision else None
        marks[case_id] = _mark(**asdict(marks.get(case_id, Mark())) | change)


def restore(manifest: Manifest, case_id: str, mark: Mark | None) -> None:
    """Put back a lesion's earlier entry of `read_marks`, to undo. None removes its entry."""
    with _editing(manifest) as marks:
        marks[case_id] = mark or Mark()


@contextmanager
def unchanged(manifest: Manifest, case_id: str, seen: Mark | None) -> Iterator[None]:
    """Allow changes only if the lesion's mark is still the one that the user has seen."""
    with _locked(manifest):
        if read_marks(manifest).get(case_id) != seen:
            raise ChangedElsewhere(
                f"{case_id} was changed in another tab or window, so this change was not made. "
                "Look at it, and try again."
            )
        yield


def applied(manifest: Manifest, marks: Mapping[str, Mark]) -> Manifest:
    """As `apply_marks`, with marks that have been read already."""
    rows = {case.id for case in manifest.cases}
    extras = defaultdict(list)
    for case_id, mark in marks.items():
        if case_id not in rows:
            extras[mark.added_to].append(case_id)
    cases = []
    for row in manifest.cases:
        cases.append(_marked(row, marks.get(row.id, Mark())))
        for case_id in extras.pop(row.id, ()):
            # The row's diagnosis and other cells describe the row's lesion, not this one.
            extra = replace(row, id=case_id, location=Location(), columns={}, added_to=row.id)
            cases.append(_marked(extra, marks[case_id]))
    notes = manifest.notes
    if orphans := [case_id for names in extras.values() for case_id in names]:
        notes += (f"Marks without a row in the manifest are not used: {', '.join(orphans)}.",)
    return replace(manifest, cases=tuple(cases), notes=notes)


def placed(seed_ras: Any, corners_ras: Any, added_to: str | None = None) -> Mark:
    """The mark that `place` would save."""
    if seed_ras is None and corners_ras is None:
        raise InputError("A lesion needs a seed or a box.")
    return _mark(seed_ras=seed_ras, corners_ras=corners_ras, added_to=added_to)


def parse_mark(entry: Any) -> Mark | None:
    """From a mark's fields as JSON, or null."""
    try:
        return None if entry is None else _mark(**entry)
    except TypeError as error:
        raise InputError("A mark must have the fields that the marks file gives it.") from error


def _locked(manifest: Manifest) -> AbstractContextManager[None]:
    path = manifest.marks_path
    return exclusive(path.with_name(f".{path.name}.lock"), path)


@contextmanager
def _editing(manifest: Manifest) -> Iterator[dict[str, Mark]]:
    path = manifest.marks_path
    with _locked(manifest):
        marks = read_marks(manifest)
        yield marks
        lesions = {
            case_id: {key: value for key, value in asdict(mark).items() if value is not None}
            for case_id, mark in marks.items()
            if mark != Mark()
        }
        write_whole(path, json.dumps({"format": FORMAT, "lesions": lesions}, indent=1).encode())


def _marked(case: Case, mark: Mark) -> Case:
    if mark.location and case.study:
        case = replace(case, location=mark.location, fault=None)
    if mark.decision and mark.decided_on == _digest(case.location):
        redrawn = mark.decided_under != DEFINITIONS and not case.location.mask
        earlier = redrawn and mark.decision == "accepted"
        return replace(case, decision=mark.decision, accepted_earlier=earlier)
    return case


def _digest(location: Location) -> str:
    """Files count by name, so that a decision survives a move to another machine."""
    entries = asdict(location)
    if location.box is None:  # format 1's digests were made without this field
        del entries["box"]
    text = json.dumps(entries, default=lambda path: path.name)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _mark(seed_ras: Any = None, corners_ras: Any = None, **others: Any) -> Mark:
    """From values that came as JSON, and so may be anything."""
    try:
        seed = None if seed_ras is None else _point(seed_ras)
        corners = None if corners_ras is None else tuple(map(_point, corners_ras))
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError("A seed or corner must be three finite numbers.") from error
    mark = Mark(seed_ras=seed, corners_ras=corners, **others)
    if mark.decision not in (None, *get_args(Decision)):
        raise InputError(f"The decision is {mark.decision!r}, and must be accepted or rejected.")
    if not isinstance(mark.added_to, str | None):
        raise InputError(f"{mark.added_to!r} is not the id of a lesion.")
    return mark


def _point(numbers: Any) -> Point:
    if len(numbers) != 3 or not all(map(math.isfinite, numbers)):
        raise ValueError(numbers)
    return tuple(map(float, numbers))
