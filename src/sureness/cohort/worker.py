"""A worker's task: all lesions of one study. It writes nothing, and a fault fails one lesion."""

import traceback
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import numpy as np

from sureness.catalogue import ACQUISITION_COLUMNS
from sureness.cohort.case import Case
from sureness.cohort.measuring import Measurement, measure_case, resolve_location, with_corners
from sureness.cohort.records import Outcome, Record, Repeat
from sureness.errors import InputError
from sureness.features.extraction import extract_features
from sureness.image import LPS_TO_RAS, Lesion, Study
from sureness.readers.masks import mask_bytes
from sureness.readers.study import Source, find_studies
from sureness.segmentation.repeats import dice, other_seeds
from sureness.segmentation.seeded import segment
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
        outcomes = []
        for case in cases:
            try:
                outcomes.append(self._measure(case, source))
            except Exception as error:
                outcomes.append(Outcome(failure(error)))
        return outcomes

    def _measure(self, case: Case, source: Source) -> Outcome:
        measured = measure_case(case, source, self.settings, self.n_jobs)
        study, lesion, features = measured
        repeats = list(self._repeats(case, measured))
        doubts = []
        if repeats and (typical := median(repeat.dice for repeat in repeats)) < DOUBTFUL_DICE:
            doubts.append(f"Other seeds give another outline (median Dice {typical:.2f}).")
        scan = study.grid.voxel_volume_mm3, study.field_strength_t, study.manufacturer
        record = Record(
            "ok",
            notes=[*doubts, *measured.notes],
            flags=[*doubts, *lesion.flags],
            features=dict(features),
            acquisition=dict(zip(ACQUISITION_COLUMNS, scan, strict=True)),
            time_rule=features.time_rule,
            repeats=repeats,
        )
        if self.draw_overlay is None:
            return Outcome(record)
        return Outcome(record, mask_bytes(lesion), self.draw_overlay(study, lesion))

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
                lesion = segment(
                    study,
                    seed_ras=seed,
                    corners_ras=corners,
                    min_enhancement=settings.min_enhancement,
                )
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
