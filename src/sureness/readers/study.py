"""Reading a DCE-MRI study, whatever its format, and an account of what its path holds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from numpy.typing import ArrayLike

from sureness.errors import InputError
from sureness.image import Study
from sureness.readers.frame_names import is_named_as_mask
from sureness.readers.geometry import describe_grid
from sureness.readers.paths import StrPath, file_names, is_dicom_file, is_volume, study_files
from sureness.readers.source import Choice, FileList, Finding, Source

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
    frame_files: FileList | None = None,
    voxel_size_mm: ArrayLike | None = None,
) -> Study:
    """Read a DICOM folder, a 4D file, or a folder or glob of 3D files.

    Order and membership of the frames rest on a clock, on a number in their names, or on your
    word. Without those the study is refused. `segment` and `extract_features` go on to check,
    at the lesion, that the images bear the reading out.

    Parameters
    ----------
    path
        DICOM, NIfTI, NRRD or MetaImage.
    times
        The start of each frame in seconds, on any clock. By default they come from the DICOM
        headers or 3D Slicer's frame labels, counted from the first frame.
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
    frame_files
        The files under `path` that are the frames, in order of time. Not for DICOM.
    voxel_size_mm
        Along i, j and k, for files that were saved from arrays without their geometry.

    Returns
    -------
    Study
        Its voxels are read when they are indexed, and its notes say which frames were used.

    Examples
    --------
    >>> import nibabel, numpy as np
    >>> for name, signal in {"native": 100, "early": 250, "delayed": 220}.items():
    ...     voxels = np.full((8, 8, 4), signal, np.int16)
    ...     nibabel.save(nibabel.Nifti1Image(voxels, np.diag([0.7, 0.7, 2, 1])), f"{name}.nii")
    >>> study = sureness.read_study(".", [0, 90, 450], frame_files=["native", "early", "delayed"])
    >>> study.signal[:, 0, 0, 0].tolist()
    [100.0, 250.0, 220.0]
    """
    return find_studies(path).open(
        times,
        injection_time=injection_time,
        pre_contrast=pre_contrast,
        series=series,
        kind=kind,
        near_ras=near_ras,
        frame_files=frame_files,
        voxel_size_mm=voxel_size_mm,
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
            f"{path} holds no DICOM, NIfTI, NRRD or MetaImage file. "
            "Unpack it if it is an archive, or convert it to one of these."
        )
    from sureness.readers.volume_source import VolumeSource

    return VolumeSource(Path(path), volumes)


def is_dicom(path: StrPath) -> bool:
    """Whether the study at this path is read as DICOM."""
    return _holds_dicom(file_names(path))


def _holds_dicom(names: list[str]) -> bool:
    # Beside frames of other formats, a few DICOM files are segmentations or reports.
    n_volumes = sum(is_volume(name) and not is_named_as_mask(Path(name)) for name in names)
    enough = 1 if n_volumes < 2 else n_volumes + 1
    found = (name for name in names if is_dicom_file(name))
    return all(next(found, None) for _ in range(enough))


@dataclass(frozen=True, eq=False, repr=False)
class Inspection:
    """Its text shows series descriptions, so it is for the screen and not for saved results."""

    path: Path
    findings: tuple[Finding, ...]
    study: Study | None
    problem: str | None
    """Why there is no study."""

    def __repr__(self) -> str:
        lines = [str(self.path)]
        if self.study:
            lines += [f"  {label:<8} {text}" for label, text in _facts(self.study)]
        for title, used in (("Used" if self.study else "Chosen", True), ("Left out", False)):
            if listed := [_line(finding) for finding in self.findings if finding.used == used]:
                lines += ["", title, *listed]
        if self.problem:
            lines += ["", f"Cannot be read: {self.problem}"]
        # A header's text must not steer the terminal.
        return "\n".join("".join(filter(str.isprintable, line)) for line in lines)


def _facts(study: Study) -> Iterator[tuple[str, str]]:
    yield "Frames", f"{study.signal.shape[0]}, of which {study.pre_contrast} before contrast"
    if study.start_times is None:
        yield "Times", "unknown: give `times`, or the features that need them will be empty"
    else:
        yield "Times", ", ".join(f"{round(time, 1):g}" for time in study.start_times) + " s"
    yield "Grid", describe_grid(study.grid)
    yield "Extent", study.grid.describe_extent()
    field = f"{study.field_strength_t:g} T" if study.field_strength_t else None
    if scanner := ", ".join(filter(None, [study.manufacturer, field])):
        yield "Scanner", scanner
    for note in study.notes:
        yield "Note", note


def _line(finding: Finding) -> str:
    description = f' "{finding.description}"' if finding.description else ""
    content = f" ({finding.content})" if finding.content else ""
    reason = f": {finding.reason}" if finding.reason else ""
    return f"  {finding.name}{description}{content}{reason}"


def inspect_study(
    path: StrPath,
    times: ArrayLike | None = None,
    *,
    injection_time: float | None = None,
    pre_contrast: int = 1,
    series: int | Sequence[int] | None = None,
    kind: str | None = None,
    near_ras: ArrayLike | None = None,
    frame_files: FileList | None = None,
    voxel_size_mm: ArrayLike | None = None,
) -> Inspection:
    """What `read_study` finds, chooses and leaves out.

    Parameters
    ----------
    path, times, injection_time, pre_contrast, series, kind, near_ras, frame_files, voxel_size_mm
        As for `read_study`.

    Returns
    -------
    Inspection
        Print it. Where images are found but no study can be read, `.study` is None and the
        reason is in `.problem`.

    Examples
    --------
    >>> import nibabel, numpy as np
    >>> image = nibabel.Nifti1Image(np.ones((8, 8, 4)), np.diag([0.7, 0.7, 2, 1]))
    >>> for name in ("native", "early", "delayed"):
    ...     nibabel.save(image, f"{name}.nii")
    >>> sureness.inspect_study(".").problem
    'The names of the images in . do not show which are the frames, and in what order: ...'
    """
    source = find_studies(path)
    choice = Choice.of(series, kind, near_ras, frame_files)
    findings: tuple[Finding, ...] = ()
    try:
        findings = tuple(source.findings(choice))
        study = source.open(
            times,
            injection_time=injection_time,
            pre_contrast=pre_contrast,
            series=series,
            kind=kind,
            near_ras=near_ras,
            frame_files=frame_files,
            voxel_size_mm=voxel_size_mm,
        )
    except InputError as error:
        return Inspection(Path(path), findings, None, str(error))
    return Inspection(Path(path), findings, study, None)
