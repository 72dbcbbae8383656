"""All that the page can ask for. Lesions are outlined and measured by `extract`'s own functions.

The marks file is the only state: it is read afresh for each answer. Each change names the mark
that the page has `seen`, and is refused if another tab has changed that since.
"""

import hashlib
import threading
from contextlib import suppress
from dataclasses import asdict, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from sureness.cohort import marks
from sureness.cohort.case import ACCEPTED_EARLIER, Case, Decision
from sureness.cohort.manifest import read_manifest
from sureness.cohort.marks import Mark
from sureness.cohort.measuring import (
    measure_case,
    open_study,
    outline_case,
    resolve_location,
    with_corners,
)
from sureness.cohort.records import Record
from sureness.cohort.worker import failure
from sureness.errors import InputError, LesionError
from sureness.evaluation.stored.model import DISCLAIMER
from sureness.features.extraction import extract_features
from sureness.features.times import frame_times
from sureness.features.values import FeatureValues
from sureness.image import Lesion, Study
from sureness.phantoms.lesions import make_phantom
from sureness.readers.study import Source, find_studies
from sureness.segmentation.seeded import NoLesion, segment
from sureness.settings import ExtractionSettings
from sureness.viewer.display import Display
from sureness.viewer.findings import Advisor, numbers, placed_features
from sureness.viewer.survey import Subject, Survey

STUDIES_KEPT = 2
LESIONS_KEPT = 64

Json = dict[str, Any]


class Measured(NamedTuple):
    features: FeatureValues
    record: Record


class Session:
    def __init__(
        self,
        path: Path,
        id_column: str | None,
        settings: ExtractionSettings,
        model: Path | None,
        sheet: str | None = None,
    ) -> None:
        self._path, self._id_column, self._sheet = path, id_column, sheet
        self._advisor = Advisor(model, settings) if model else None
        self._settings = self._advisor.settings if self._advisor else settings
        self._source_at = lru_cache(STUDIES_KEPT)(find_studies)
        self._outline = lru_cache(LESIONS_KEPT)(self._outline_anew)
        self._measure = lru_cache(LESIONS_KEPT)(self._measure_anew)
        self._measuring = threading.Lock()
        self._survey = Survey(self._settings)
        self._read_manifest()

    def warm_up(self) -> None:
        """Load the kernels, which the first click would otherwise wait for."""
        phantom = make_phantom()
        lesion = segment(phantom.study, seed_ras=phantom.seed_ras)
        extract_features(phantom.study, lesion, settings=self._settings)

    def close(self) -> None:
        self._survey.close()

    def shorten(self, text: str) -> str:
        return self._rows.shorten(text)

    def start(self) -> Json:
        """Loading the page reads all files again, so that a repair needs no restart."""
        self._read_manifest()
        for cached in (self._source_at, self._outline, self._measure):
            cached.cache_clear()
        self._survey.start(self._marked())
        return {
            "name": self._rows.path.name,
            "notice": DISCLAIMER,
            "notes": list(map(self.shorten, marks.apply_marks(self._rows).notes)),
            "model": self._advisor and self._advisor.describe(),
        }

    def cases(self) -> Json:
        running = self._survey.running  # asked first, so that the last states are never missed
        return {
            "surveying": running,
            "cases": [
                {"id": case.id, "state": self._survey.state(case), "added": bool(case.added_to)}
                for case in self._marked()
            ],
        }

    def study(self, id: str) -> Json:
        case = self._case(id)
        study = self._open(case)
        return Display(study.grid).geometry() | {
            "key": _image_key(case, study),
            "frames": study.signal.shape[0] - study.pre_contrast + 1,
            "times": _times(study),
            "notes": list(map(self.shorten, study.notes)),
        }

    def frame(self, id: str, n: int) -> memoryview:
        study = self._open(self._case(id))
        if not isinstance(n, int) or not 0 <= n <= study.signal.shape[0] - study.pre_contrast:
            raise InputError(f"The study has no frame {n!r}.")
        return Display(study.grid).frame(study, n)

    def lesions(self, id: str) -> list[Json]:
        """This lesion, and the others in its study."""
        saved = marks.read_marks(self._rows)
        marked = marks.applied(self._rows, saved)
        own = marked.case(id)
        return [
            self._describe(case, saved.get(case.id))
            for case in marked.cases
            if case is own or (own.study and (case.study, case.frames) == (own.study, own.frames))
        ]

    def measures(self, id: str, version: str) -> Json:
        """Of the outline that the page shows, and of no other."""
        with self._measuring:  # a request that has been overtaken meanwhile costs nothing
            case = self._case(id)
            if version != _version(case):
                raise marks.ChangedElsewhere(f"{id} was changed elsewhere. Open it again.")
            features, record = self._measure(Subject.of(case))
        self._survey.keep(case, record)
        others = self._survey.features(other for other in self._marked() if other.id != id)
        return placed_features(features, others, self._advisor) | {
            "flags": features.flags,
            "notes": [self.shorten(note) for note in record.notes if note not in record.flags],
            "times": None if features.times_s is None else numbers(features.times_s),
            "enhancement": numbers(features.enhancement),
            "variance": numbers(features.variance),
            "opinion": self._advisor and self._advisor.opinion(id, features),
        }

    def place(
        self, id: str, seen: Any, seed: Any = None, corners: Any = None, add: bool = False
    ) -> Json:
        """Move the lesion, or add one to its study. A click that finds none changes nothing."""
        location = marks.placed(seed, corners).location
        case = self._case(id)
        moved = replace(case, location=location, fault=None) if case.study else case
        try:
            self._outline(Subject.of(moved))
        except NoLesion as error:  # a click cannot be in the wrong convention
            raise LesionError(error.finding) from error
        if add:
            return self._saved(marks.add_lesion(self._rows, id, seed, corners))
        with marks.unchanged(self._rows, id, marks.parse_mark(seen)):
            marks.place(self._rows, id, seed, corners)
        return self._saved(id)

    def decide(self, id: str, seen: Any, decision: Decision | None) -> Json:
        with marks.unchanged(self._rows, id, marks.parse_mark(seen)):
            marks.decide(self._rows, id, decision)
        return self._saved(id)

    def restore(self, id: str, seen: Any, mark: Any) -> None:
        """To undo. Without a mark, a row goes back to the manifest and an added lesion goes."""
        earlier = marks.parse_mark(mark)
        self._case(earlier.added_to if earlier and earlier.added_to else id)
        with marks.unchanged(self._rows, id, marks.parse_mark(seen)):
            marks.restore(self._rows, id, earlier)

    def _read_manifest(self) -> None:
        rows = read_manifest(
            self._path, require_seeds=False, id_column=self._id_column, sheet=self._sheet
        )
        marks.read_marks(rows)  # a damaged file is refused at once
        self._rows = rows

    def _marked(self) -> tuple[Case, ...]:
        return marks.apply_marks(self._rows).cases

    def _case(self, case_id: str) -> Case:
        return marks.apply_marks(self._rows).case(case_id)

    def _source(self, case: Case) -> Source | None:
        return self._source_at(case.study) if case.study else None

    def _open(self, case: Case) -> Study:
        """Also if its seed is faulty, so that a click can replace that."""
        with suppress(InputError):
            case = replace(case, location=resolve_location(case))
        try:
            return open_study(case, self._source(case))
        except InputError as error:
            self._survey.keep(case, failure(error))
            raise

    def _outline_anew(self, subject: Subject) -> tuple[str, Lesion]:
        case = subject.case
        study, lesion = outline_case(case, self._source(case), self._settings)
        return _image_key(case, study), lesion

    def _measure_anew(self, subject: Subject) -> Measured:
        case = subject.case
        try:
            measured = measure_case(case, self._source(case), self._settings)
        except InputError as error:
            self._survey.keep(case, failure(error))
            raise
        return Measured(measured.features, measured.record)

    def _saved(self, case_id: str) -> Json:
        saved = marks.read_marks(self._rows)
        return self._describe(marks.applied(self._rows, saved).case(case_id), saved.get(case_id))

    def _describe(self, case: Case, mark: Mark | None) -> Json:
        """Places are in the page's voxels."""
        about: Json = {"id": case.id, "mark": mark and asdict(mark), "decision": case.decision}
        about["version"] = _version(case)
        if not (case.location or case.fault):
            return about
        try:
            image, lesion = self._outline(Subject.of(case))
        except InputError as error:
            self._survey.keep(case, failure(error))
            return about | {"problem": self.shorten(str(error))}
        display, where = Display(lesion.grid), with_corners(resolve_location(case), lesion.grid)
        flags = [ACCEPTED_EARLIER] * case.accepted_earlier + list(lesion.flags)
        about |= {"image": image, "outline": display.outline(lesion), "flags": flags}
        about["accepted_earlier"] = case.accepted_earlier
        if where.mask:
            return about
        seed = lesion.grid.to_ras(where.seed_voxel) if where.seed_voxel else where.seed_ras
        return about | {
            "seed": None if seed is None else display.voxel(seed),
            "box": where.corners_ras and display.box(where.corners_ras),
        }


def _version(case: Case) -> str:
    return _digest(Subject.of(case))


def _image_key(case: Case, study: Study) -> str:
    """Equal for lesions on the same images. One folder may hold a time series for each breast."""
    return _digest((case.study, case.frames, study.grid.shape, study.affine.tolist()))


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def _times(study: Study) -> list[float] | None:
    """Faulty times spoil the features, which say so, but not the images."""
    with suppress(InputError):
        if (seconds := frame_times(study).seconds) is not None:
            return numbers(seconds)
    return None
