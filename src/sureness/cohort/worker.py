"""A worker's task: all lesions of one study. It writes nothing, and a fault fails one lesion."""

import traceback
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import permutations
from pathlib import Path
from statistics import median

import numpy as np

from sureness.cohort.case import Case, Location
from sureness.cohort.measuring import (
    Measurement,
    measure_case,
    resolve_location,
    segment_at,
    with_corners,
)
from sureness.cohort.records import Outcome, Record, Repeat
from sureness.errors import InputError
from sureness.features.extraction import extract_features
from sureness.image import LPS_TO_RAS, Lesion, Study
from sureness.readers.masks import mask_bytes
from sureness.readers.study import find_studies
from sureness.segmentation.repeats import dice, other_seeds, same_tumour
from sureness.settings import ExtractionSettings

DOUBTFUL_DICE = 0.8
CRASH = (
    "The process that worked on this study died, also when it was tried alone. "
    "A file may be damaged, or memory may have run out."
)

Draw = Callable[[Study, Lesion], bytes]
StudyCases = tuple[Path, Sequence[Case]]


@dataclass(frozen=True)
class StudyWork:
    settings: ExtractionSettings
    draw_overlay: Draw | None
    """None if no masks or overlays are wanted."""
    n_jobs: int

    def __call__(self, task: StudyCases) -> list[Outcome]:
        study, cases = task
        try:
            source = find_studies(study)
        except Exception as error:
            return [Outcome(failure(error))] * len(cases)
        outcomes, outlines = [], {}
        for n, case in enumerate(cases):
            try:
                measured = measure_case(case, source, self.settings, self.n_jobs)
                outcomes.append(self._outcome(case, measured))
                outlines[n] = measured.lesion
            except Exception as error:
                outcomes.append(Outcome(failure(error)))
        for a, b in permutations(outlines, 2):
            if cases[a].frames == cases[b].frames and same_tumour(outlines[a], outlines[b]):
                doubt = f"The same tumour is outlined twice: here, and as {cases[b].id!r}."
                outcomes[a] = outcomes[a]._replace(record=outcomes[a].record.flagged(doubt))
        return outcomes

    def _outcome(self, case: Case, measured: Measurement) -> Outcome:
        repeats = list(self._repeats(case, measured))
        record = replace(measured.record, repeats=repeats)
        if repeats and (typical := median(repeat.dice for repeat in repeats)) < DOUBTFUL_DICE:
            record = record.flagged(
                f"Other seeds give another outline (median Dice {typical:.2f})."
            )
        if self.draw_overlay is None:
            return Outcome(record)
        overlay = self.draw_overlay(measured.steadied, measured.lesion)
        return Outcome(record, mask_bytes(measured.lesion), overlay)

    def _repeats(self, case: Case, first: Measurement) -> Iterator[Repeat]:
        if case.location.mask or not self.settings.seed_repeats:
            return
        study, settings = first.study, self.settings
        corners = with_corners(resolve_location(case), study.grid).corners_ras
        # Each lesion has a stream of its own, so other rows and their order change nothing.
        rng = np.random.default_rng([settings.random_seed, zlib.crc32(case.id.encode())])
        measured = {_identity(first.lesion): dict(first.features)}
        for seed in other_seeds(first.lesion, settings.seed_repeats, rng):
            seed_lps = (seed * LPS_TO_RAS).tolist()
            try:
                place = Location(seed_ras=tuple(seed), corners_ras=corners)
                lesion = segment_at(study, place, settings)
                if (identity := _identity(lesion)) not in measured:
                    values = extract_features(study, lesion, settings=settings, n_jobs=self.n_jobs)
                    measured[identity] = dict(values)
            except InputError:
                yield Repeat(seed_lps, 0.0, {})
            else:
                yield Repeat(seed_lps, dice(first.lesion, lesion), measured[identity])


def failure(error: Exception) -> Record:
    if isinstance(error, InputError):
        return Record("failed", [getattr(error, "storable", str(error))])
    traceback.print_exception(error)
    return Record("failed", [f"Unexpected fault in sureness: {type(error).__name__}: {error}"])


def crashed(task: StudyCases) -> list[Outcome]:
    return [Outcome(Record("failed", [CRASH]))] * len(task[1])


def _identity(lesion: Lesion) -> tuple[str, bytes]:
    return repr(lesion.box), np.packbits(lesion.cropped).tobytes()
