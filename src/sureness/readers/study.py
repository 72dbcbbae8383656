"""Reading a DCE-MRI study, whatever its format."""

from collections.abc import Sequence
from pathlib import Path

from numpy.typing import ArrayLike

from sureness.errors import InputError
from sureness.image import Study
from sureness.readers.frame_names import is_named_as_mask
from sureness.readers.inspection import Inspection
from sureness.readers.paths import StrPath, file_names, is_dicom_file, is_volume, study_files
from sureness.readers.source import Choice, Source

__all__ = ["Source", "find_studies", "inspect_study", "is_dicom", "read_study", "study_files"]


def read_study(
    path: StrPath,
    times: ArrayLike | None = None,
    *,
    injection_time: float | None = None,
    pre_contrast: int = 1,
    series: int | Sequence[int] | None = None,
    kind: str | None = None,
    near_ras: ArrayLike | None = None,
) -> Study:
    """Read a DICOM folder, a 4D NIfTI or NRRD file, or a folder or glob of 3D files.

    Parameters
    ----------
    times
        The start of each frame in seconds, on any clock. By default they come from the DICOM
        headers, counted from the first frame; other formats then have none.
    injection_time
        On the same clock.
    pre_contrast
        How many of the first frames precede the injection.
    series
        The DICOM series numbers to use, where the folder leaves doubt.
    kind
        Which kind of DICOM image to use, as `inspect_study` lists them: "water", "echo 2".
    near_ras
        A point in RAS mm. Of several time series, the one that holds it is used.
    """
    return find_studies(path).open(
        times,
        injection_time=injection_time,
        pre_contrast=pre_contrast,
        series=series,
        kind=kind,
        near_ras=near_ras,
    )


def find_studies(path: StrPath) -> Source:
    """Scan the headers once, so that several lesions can share the work."""
    names = file_names(path)
    # Each format's library takes a while to import, and a run seldom needs both.
    if _holds_dicom(names):
        from sureness.readers.dicom.source import DicomSource

        return DicomSource(Path(path), names)
    volumes = [Path(name) for name in names if is_volume(name)]
    if not volumes:
        raise InputError(
            f"{path} holds no DICOM, NIfTI (.nii, .nii.gz) or NRRD (.nrrd) image. "
            "Unpack it if it is an archive, or convert it to one of these."
        )
    from sureness.readers.volume_source import VolumeSource

    return VolumeSource(Path(path), volumes)


def is_dicom(path: StrPath) -> bool:
    """Whether the study at this path is read as DICOM."""
    return _holds_dicom(file_names(path))


def _holds_dicom(names: list[str]) -> bool:
    # Beside NIfTI or NRRD frames, a few DICOM files are segmentations or reports.
    n_volumes = sum(is_volume(name) and not is_named_as_mask(Path(name)) for name in names)
    enough = 1 if n_volumes < 2 else n_volumes + 1
    found = (name for name in names if is_dicom_file(name))
    return all(next(found, None) for _ in range(enough))


def inspect_study(
    path: StrPath,
    times: ArrayLike | None = None,
    *,
    injection_time: float | None = None,
    pre_contrast: int = 1,
    series: int | Sequence[int] | None = None,
    kind: str | None = None,
    near_ras: ArrayLike | None = None,
) -> Inspection:
    """What `read_study` finds, chooses and leaves out, given the same arguments.

    Where images are found but no study can be read, the reason is in `.problem`.
    """
    source = find_studies(path)
    findings = tuple(source.findings(Choice.of(series, kind, near_ras)))
    try:
        study = source.open(
            times,
            injection_time=injection_time,
            pre_contrast=pre_contrast,
            series=series,
            kind=kind,
            near_ras=near_ras,
        )
    except InputError as error:
        return Inspection(Path(path), findings, None, str(error))
    return Inspection(Path(path), findings, study, None)
