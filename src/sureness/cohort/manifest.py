"""The manifest: a table with one row a lesion."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Literal

import pandas as pd

from sureness.cohort.case import Case, IndexBox, Location, Point
from sureness.cohort.cells import parse_frames, parse_number, parse_path
from sureness.errors import InputError
from sureness.image import LPS_TO_RAS
from sureness.tables.cells import to_text
from sureness.tables.names import find_column
from sureness.tables.reading import read_table
from sureness.wording import listed

SEEDS = {
    "lps": ("seed_l", "seed_p", "seed_s"),
    "ras": ("seed_r", "seed_a", "seed_s"),
    "voxel": ("seed_i", "seed_j", "seed_k"),
}
SEED_COLUMNS = (*dict.fromkeys(name for names in SEEDS.values() for name in names), "seed_file")
BOXES: dict[Literal["dicom", "voxel"], tuple[str, ...]] = {
    "dicom": ("start_column", "start_row", "start_slice", "end_column", "end_row", "end_slice"),
    "voxel": ("start_i", "start_j", "start_k", "end_i", "end_j", "end_k"),
}
FRAME_COLUMNS = (
    *("times", "acquisition_times", "injection_time", "pre_contrast"),
    *("series", "image_kind", "frame_files", "voxel_size_mm"),
)
COLUMNS = ("study", *SEED_COLUMNS, *chain(*BOXES.values()), "mask", "segment", *FRAME_COLUMNS)
SEED_ADVICE = (
    "Give seed_l, seed_p and seed_s (LPS mm, as DICOM has it), seed_r, seed_a and seed_s (RAS mm), "
    "seed_i, seed_j and seed_k (voxels), seed_file, mask, or the six columns of a box (start_row "
    "to end_slice); or click in `sureness view`."
)
IMAGE_SUFFIX = re.compile(r"\.(nii|nii\.gz|nrrd|nhdr|mha|mhd|dcm)$", re.IGNORECASE)


@dataclass(frozen=True)
class Manifest:
    path: Path
    """Absolute. The table, or the one study that stands in for a table."""
    cases: tuple[Case, ...]
    columns: tuple[str, ...] = ()
    """Those that are carried into the feature table."""
    id_column: str = "id"
    notes: tuple[str, ...] = ()

    @property
    def marks_path(self) -> Path:
        return self.path.with_name(f"{self.path.name}.marks.json")

    @property
    def sources(self) -> list[Path]:
        """The files that say what to measure."""
        return [path for path in (self.path, self.marks_path) if path.is_file()]

    def shorten(self, text: str) -> str:
        """With paths as the manifest has them, so that no result depends on where it was made."""
        root = self.path.parent
        return text if root == root.parent else text.replace(f"{root}{os.sep}", "")

    def case(self, case_id: str) -> Case:
        for case in self.cases:
            if case.id == case_id:
                return case
        raise InputError(f"{self.path.name} has no lesion {case_id!r}.")


def read_manifest(
    path: Path | str,
    require_seeds: bool = True,
    *,
    id_column: str | None = None,
    sheet: str | None = None,
) -> Manifest:
    """The rows as they are written; `marks.apply_marks` adds the workstation's changes.

    A study folder or image file is taken as a manifest of that one study. A fault of the whole
    table is raised, and that of one row is kept in its case.
    """
    path = Path(path)
    path = path.parent.resolve() / path.name  # the same from any working folder
    if path.is_dir() or IMAGE_SUFFIX.search(path.name):
        manifest = study_manifest(path)
    else:
        manifest = _read_rows(path, id_column or "id", sheet)
    unmarked = not any(case.location or case.fault for case in manifest.cases)
    if require_seeds and unmarked and not manifest.marks_path.exists():
        raise InputError(f"{path} gives no seeds. {SEED_ADVICE}")
    return manifest


def study_manifest(study: Path) -> Manifest:
    """One case without a seed. Its marks are kept beside the study."""
    if not study.exists():
        raise InputError(f"{study} does not exist.")
    study = study.resolve()
    return Manifest(study, (Case(id=IMAGE_SUFFIX.sub("", study.name), study=study),))


def _read_rows(path: Path, id_name: str, sheet: str | None) -> Manifest:
    read = read_table(path, (id_name, "study"), sheet=sheet, as_text=(id_name, "study"))
    table, notes = read.frame, read.notes
    found = {name: column for name in COLUMNS if (column := find_column(table, name))}
    id_column = find_column(table, id_name)
    if id_column is None or "study" not in found:
        raise InputError(
            f"{read.source} has no column {'study' if id_column else id_name!r}. "
            "A manifest needs an id and a study for each lesion. "
            f"It has {listed(table.columns, 12)}."
        )
    if footer := _footer(table[id_column], table[found["study"]]):
        table = table.drop(footer)
        notes.append(f"The rows from {footer[0]} on name no study, and were not read as lesions.")
    if table.empty:
        raise InputError(f"{path} has no rows. Give one row a lesion.")
    _check_ids(table[id_column], path)
    _check_seed_columns(table, found, path)
    if "mask" not in found:
        found.pop("segment", None)  # then it is the user's own, such as a segment of the breast
    for names in BOXES.values():
        if not found.keys() >= set(names):  # and so are a box's columns, unless all are there
            found = {name: column for name, column in found.items() if name not in names}
    carried = tuple(name for name in table.columns if name not in (id_column, *found.values()))
    # Here "NA" and the like mean empty. In an id, a study or a carried column they are text.
    table = table.assign(**{c: to_text(table[c]) for name, c in found.items() if name != "study"})
    cases = []
    for row in table.to_dict("records"):
        cells = dict.fromkeys(COLUMNS, "") | {name: row[column] for name, column in found.items()}
        cells["times"] = cells["times"] or cells["acquisition_times"]  # as MAMA-MIA calls them
        case = Case(id=row[id_column], study=None, columns={name: row[name] for name in carried})
        cases.append(_fill(case, cells, path.parent))
    return Manifest(path, tuple(cases), carried, id_column, tuple(notes))


def _footer(ids: pd.Series, studies: pd.Series) -> list[int]:
    """The rows of totals or remarks at the end: no study, and no id of the form of those above."""
    forms = ids.str.replace(r"\d+", "0", regex=True)
    is_lesion = (studies != "") | forms.isin(forms[studies != ""])
    return ids.index[ids.index > ids.index[is_lesion][-1]].tolist() if is_lesion.any() else []


def _check_ids(ids: pd.Series, path: Path) -> None:
    if (ids == "").any():
        raise InputError(f"Row {ids.index[ids == ''][0]} of {path} has no id. Give each row one.")
    if ids.duplicated().any():
        repeated = ids[ids.duplicated()].iloc[0]
        rows = " and ".join(map(str, ids.index[ids == repeated][:2]))
        raise InputError(
            f"Rows {rows} of {path} have the same id, {repeated!r}. Give each lesion its own; "
            "a patient's identifier belongs in another column."
        )


def _check_seed_columns(table: pd.DataFrame, found: Mapping[str, str], path: Path) -> None:
    complete = {name for names in SEEDS.values() if set(names) <= set(found) for name in names}
    stray = [found[n] for n in SEED_COLUMNS if n in found and n not in (*complete, "seed_file")]
    if not complete:
        stray += [column for axis in "xyz" if (column := find_column(table, f"seed_{axis}"))]
    if stray:
        raise InputError(
            f"The seed columns of {path} ({', '.join(stray)}) are not a whole set of a known "
            f"convention. {SEED_ADVICE}"
        )


def _fill(case: Case, cells: Mapping[str, str], root: Path) -> Case:
    """Step by step, so that a row whose seed is faulty can still be opened and marked."""
    try:
        if not cells["study"]:
            raise InputError("The study is not given.")
        case = replace(case, study=parse_path(cells["study"], root), frames=parse_frames(cells))
        return replace(case, location=_location(cells, root))
    except InputError as error:
        return replace(case, fault=str(error))


def _location(cells: Mapping[str, str], root: Path) -> Location:
    used = [kind for kind, (first, second, _) in SEEDS.items() if cells[first] or cells[second]]
    seeds = {kind: _point(cells, SEEDS[kind]) for kind in used}
    if len(seeds) + bool(cells["seed_file"]) > 1:
        raise InputError("The row has seeds in more than one convention. Keep one.")
    boxes = [_box(cells, axes) for axes, names in BOXES.items() if any(map(cells.get, names))]
    if len(boxes) > 1:
        raise InputError("The row has two boxes. Keep one.")
    lps = seeds.get("lps")
    return Location(
        seed_ras=tuple((LPS_TO_RAS * lps).tolist()) if lps else seeds.get("ras"),
        seed_voxel=seeds.get("voxel"),
        seed_file=parse_path(cells["seed_file"], root) if cells["seed_file"] else None,
        mask=parse_path(cells["mask"], root) if cells["mask"] else None,
        segment=cells["segment"] or None,
        box=boxes[0] if boxes else None,
    )


def _box(cells: Mapping[str, str], axes: Literal["dicom", "voxel"]) -> IndexBox:
    numbers = tuple(parse_number(cells[name], name) for name in BOXES[axes])
    return IndexBox(axes, numbers[:3], numbers[3:])


def _point(cells: Mapping[str, str], names: tuple[str, ...]) -> Point:
    unit = "" if names == SEEDS["voxel"] else "mm"
    return tuple(parse_number(cells[name].removesuffix(unit), name) for name in names)
