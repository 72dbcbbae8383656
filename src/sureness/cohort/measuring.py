"""From a case to its lesion and features: the one path of `extract` and of the workstation."""

from dataclasses import asdict, replace
from typing import NamedTuple

from sureness.catalogue import ACQUISITION_COLUMNS
from sureness.cohort.case import Case, Location
from sureness.cohort.records import Record
from sureness.errors import InputError
from sureness.features.extraction import measure_lesion
from sureness.features.values import FeatureValues
from sureness.image import Grid, Lesion, Study
from sureness.readers.markups import read_markup
from sureness.readers.masks import mask_centre_ras, read_mask
from sureness.readers.paths import is_volume
from sureness.readers.study import Source, find_studies, is_dicom
from sureness.segmentation.seeded import segment
from sureness.settings import ExtractionSettings

DEFAULTS = ExtractionSettings()


class Measurement(NamedTuple):
    study: Study
    """As it was read."""
    steadied: Study
    """As it was measured, after any correction of motion."""
    lesion: Lesion
    features: FeatureValues

    @property
    def record(self) -> Record:
        """Doubts about the outline come first among the notes."""
        study, _, lesion, features = self
        scan = study.grid.voxel_volume_mm3, study.field_strength_t, study.manufacturer
        return Record(
            "ok",
            notes=[*lesion.flags, *lesion.notes, *features.notes, *study.notes],
            flags=[*lesion.flags, *features.flags],
            features=dict(features),
            acquisition=dict(zip(ACQUISITION_COLUMNS, scan, strict=True)),
            time_rule=features.time_rule,
            motion_mm=features.motion_mm,
        )


def measure_case(
    case: Case,
    source: Source | None = None,
    settings: ExtractionSettings = DEFAULTS,
    n_jobs: int = -1,
) -> Measurement:
    """Raises InputError with the reason why the case fails.

    `source` is `find_studies(case.study)`, which the lesions of one study should share.
    """
    study, lesion = outline_case(case, source, settings)
    features, steadied = measure_lesion(study, lesion, settings, n_jobs)
    return Measurement(study, steadied, lesion, features)


def outline_case(
    case: Case, source: Source | None = None, settings: ExtractionSettings = DEFAULTS
) -> tuple[Study, Lesion]:
    """The quick first half of `measure_case`."""
    check_case(case)
    location = resolve_location(case)
    study = open_study(replace(case, location=location), source)
    if location.mask:
        return study, read_mask(location.mask, study.grid, location.segment)
    return study, segment_at(study, with_corners(location, study.grid), settings)


def segment_at(study: Study, location: Location, settings: ExtractionSettings) -> Lesion:
    return segment(
        study,
        seed_ras=location.seed_ras,
        seed_voxel=location.seed_voxel,
        corners_ras=location.corners_ras,
        min_enhancement=settings.min_enhancement,
        correct_motion=settings.correct_motion,
    )


def check_case(case: Case) -> None:
    """Refuse what can be refused without opening the study."""
    if case.fault:
        raise InputError(case.fault)
    if not case.location:
        raise InputError("There is no seed or mask. Give one, or click it in `sureness view`.")


def open_study(case: Case, source: Source | None = None) -> Study:
    """The case's time series. It needs no seed, except to choose between two in one folder."""
    if case.study is None:
        raise InputError(case.fault)
    location = case.location
    near_ras = location.seed_ras or (location.corners_ras and _centre(location.corners_ras))
    source = source or find_studies(case.study)
    try:
        return source.open(**asdict(case.frames), near_ras=near_ras)
    except InputError:
        if not (location.mask and is_volume(location.mask)):
            raise
    # A mask can choose too, but is not worth reading twice unless there is a choice.
    centre = mask_centre_ras(location.mask, location.segment)
    return source.open(**asdict(case.frames), near_ras=centre)


def resolve_location(case: Case) -> Location:
    """The case's location, with the point or box of a seed file in that file's place."""
    location = case.location
    if location.seed_voxel and not location.mask and case.study and is_dicom(case.study):
        raise InputError(
            "A seed in voxels is ambiguous for DICOM, whose slices have no stored order. "
            "Give seed_l, seed_p and seed_s in mm."
        )
    if location.seed_file is None:
        return location
    seed, corners = read_markup(location.seed_file)
    return replace(
        location,
        seed_file=None,
        seed_ras=tuple(seed),
        corners_ras=None if corners is None else tuple(map(tuple, corners)),
    )


def with_corners(location: Location, grid: Grid) -> Location:
    """With the manifest's box of indices as corners on the study's grid."""
    if location.box is None or location.mask:
        return location
    if location.corners_ras:
        raise InputError("The row has a box, and so has its seed file. Keep one.")
    return replace(location, box=None, corners_ras=location.box.corners_ras(grid))


def _centre(points: tuple[tuple[float, ...], ...]) -> tuple[float, ...]:
    return tuple(sum(axis) / len(axis) for axis in zip(*points, strict=True))
