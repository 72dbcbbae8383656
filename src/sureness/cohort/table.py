"""The feature table: the user's columns, then what was measured."""

from collections.abc import Mapping
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np
import pandas as pd

from sureness.catalogue import ACQUISITION_COLUMNS, BY_COLUMN, find_feature
from sureness.cohort.manifest import Manifest
from sureness.cohort.records import Record
from sureness.tables.labels import join_labels
from sureness.tables.names import name_key, names_patient, require_column
from sureness.wording import listed

_OWN = ("id", "motion_mm", "seed_dice", "recipe", "status", "notes", *BY_COLUMN)
OWN_KEYS = {name_key(name) for name in _OWN}


class Carried(NamedTuple):
    table: pd.DataFrame
    """`id` and the user's other columns, as text, a row a case."""
    renamed: dict[str, str]
    """The new names of those that clashed with ours."""
    notes: tuple[str, ...]


def carried_columns(manifest: Manifest, labels: Path | None, group: str | None) -> Carried:
    """`group` names the patient column, where its name does not say so."""
    rows = [{manifest.id_column: case.id} | case.columns for case in manifest.cases]
    table = pd.DataFrame(rows, columns=[manifest.id_column, *manifest.columns]).fillna("")
    notes = list(manifest.notes)
    if labels:
        table, matched, _, remarks = join_labels(table, manifest.id_column, labels)
        notes += remarks
        if missing := table[manifest.id_column][~matched].tolist():
            notes.append(f"No row in {labels.name}, for {len(missing):,}: {listed(missing, 50)}.")
    named = [require_column(table, group, manifest.path)] if group else []
    table = table.drop(columns=manifest.id_column).reset_index(drop=True)
    # Lesions of one patient must never be resampled as if they were independent.
    if patients := [name for name in table if name in named or names_patient(name)]:
        table = _inherit(table, manifest, patients)
    elif len(set(firsts := _first_in_study(manifest))) < len(firsts):
        table = table.assign(patient=firsts)
        notes.append("Some lesions share a study, so a column 'patient' links them.")
    if added := sum(case.added_to is not None for case in manifest.cases):
        notes.append(
            f"Lesions added in the workstation: {added}. They share their study's patient and no "
            "other column. To give one a diagnosis, add a row with its id and study to the "
            "manifest, or a row to the table of labels."
        )
    clashes = [name for name in table if name_key(name) in OWN_KEYS or find_feature(name)]
    renamed = {name: _unused(f"manifest_{name}", table) for name in clashes}
    notes += [f"The column {old!r} is {new!r} in features.csv." for old, new in renamed.items()]
    table = table.rename(columns=renamed)
    table.insert(0, "id", [case.id for case in manifest.cases])
    return Carried(table, renamed, tuple(notes))


def feature_table(
    carried: pd.DataFrame, records: Mapping[str, Record], recipe: str = ""
) -> pd.DataFrame:
    rows = [records[case_id] for case_id in carried["id"]]
    scans = pd.DataFrame([row.acquisition for row in rows], columns=ACQUISITION_COLUMNS)
    volume, strength, maker = ACQUISITION_COLUMNS
    scans = scans.astype({volume: float, strength: float})
    scans[maker] = [row.acquisition.get(maker) or "" for row in rows]
    scans["motion_mm"] = np.array([row.motion_mm for row in rows], dtype=float)
    theirs = {name_key(name) for name in carried}
    taken = [name for name in scans if name_key(name) in theirs]
    scans = scans.rename(columns={name: _unused(f"header_{name}", carried) for name in taken})
    values = pd.DataFrame([row.features for row in rows], columns=list(BY_COLUMN), dtype=float)
    if any(row.repeats for row in rows):
        values["seed_dice"] = [
            median(repeat.dice for repeat in row.repeats) if row.repeats else np.nan for row in rows
        ]
    return pd.concat([carried, scans, values], axis=1).assign(
        recipe=recipe,
        status=[row.status for row in rows],
        notes=[" ".join(row.notes) for row in rows],
    )


def _first_in_study(manifest: Manifest) -> list[str]:
    """For each case, the id of its study's first lesion."""
    firsts: dict[object, str] = {}
    return [firsts.setdefault(case.study or case.id, case.id) for case in manifest.cases]


def _inherit(table: pd.DataFrame, manifest: Manifest, columns: list[str]) -> pd.DataFrame:
    """Fill the empty cells of lesions added in the workstation from their study's row."""
    places = {case.id: n for n, case in enumerate(manifest.cases)}
    rows = table[columns].iloc[[places[case.added_to or case.id] for case in manifest.cases]]
    inherited = table[columns].mask(table[columns] == "", rows.set_axis(table.index))
    return table.assign(**{name: inherited[name] for name in columns})


def _unused(name: str, table: pd.DataFrame) -> str:
    return _unused(f"{name}_2", table) if name_key(name) in map(name_key, table) else name
