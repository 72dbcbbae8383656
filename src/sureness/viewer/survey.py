"""The cohort, measured in the background for each case's state and each feature's range."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from sureness.cohort.case import Case, Frames, Location
from sureness.cohort.records import Record
from sureness.cohort.worker import StudyWork, crashed
from sureness.parallel import as_finished
from sureness.settings import ExtractionSettings


class Subject(NamedTuple):
    """All that a case's outline and features depend on, as a key."""

    study: Path | None
    frames: Frames
    location: Location
    fault: str | None

    @classmethod
    def of(cls, case: Case) -> "Subject":
        return cls(case.study, case.frames, case.location, case.fault)

    @property
    def case(self) -> Case:
        return Case(id="", **self._asdict())


class Survey:
    """The work is done in another process, where it cannot hold the GIL against a click."""

    def __init__(self, settings: ExtractionSettings) -> None:
        self._work = StudyWork(settings, None, 1)
        self._records: dict[Subject, Record] = {}
        self._thread = threading.Thread()
        self._starting = threading.Lock()
        self._closed = False

    @property
    def running(self) -> bool:
        return self._thread.is_alive()

    def start(self, cases: Iterable[Case]) -> None:
        """Measure those that have a seed and no values yet. Failures get another try."""
        self._records = {key: one for key, one in self._records.copy().items() if one.features}
        studies = defaultdict(list)
        for case in cases:
            known = self.record(case)
            if case.study and case.location and case.decision != "rejected" and not known:
                studies[case.study].append(case)
        with self._starting:
            if studies and not self.running:
                self._thread = threading.Thread(target=self._run, args=[list(studies.items())])
                self._thread.start()

    def close(self) -> None:
        self._closed = True
        if self.running:
            self._thread.join()

    def keep(self, case: Case, record: Record) -> None:
        self._records[Subject.of(case)] = record

    def record(self, case: Case) -> Record | None:
        return self._records.get(Subject.of(case))

    def state(self, case: Case) -> str:
        if case.decision:
            return case.decision
        record = self.record(case)
        if case.fault or (record and record.status == "failed"):
            return "failed"
        if not case.location:
            return "no seed"
        if record is None:
            return "waiting"
        return "flagged" if record.flags else "done"

    def features(self, cases: Iterable[Case]) -> list[dict[str, float]]:
        """Of those that are measured and not rejected."""
        records = (self.record(case) for case in cases if case.decision != "rejected")
        return [record.features for record in records if record and record.features]

    def _run(self, studies: Sequence[tuple[Path, list[Case]]]) -> None:
        finished = as_finished(self._work, studies, n_jobs=1, on="processes", if_crashed=crashed)
        with closing(finished):
            for index, outcomes in finished:
                for case, outcome in zip(studies[index][1], outcomes, strict=True):
                    self.keep(case, outcome.record)
                if self._closed:
                    return
