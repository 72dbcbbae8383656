"""The feature table: the user's columns, then what was measured."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd

from sureness.catalogue import ACQUISITION_COLUMNS, BY_COLUMN, find_feature
from sureness.cohort.manifest import Manifest
from sureness.cohort.records import Record
from sureness.settings import Columns
from sureness.tables.dataset import Dataset
from sureness.tables.labels import join_labels
from sureness.tables.loading import load_dataset
from sureness.tables.names import find_column, name_key, require_column
from sureness.tables.units import UNIT_COLUMN, codes_of, connect, is_patient_column
from sureness.wording import listed

_OWN = ("id", UNIT_COLUMN, "motion_mm", "seed_dice", "recipe", "status", "notes", *BY_COLUMN)
OWN_KEYS = {name_key(name) for name in _OWN}


@dataclass(frozen=True, eq=False)
class Carried:
    table: pd.DataFrame
    """`id` and the user's other columns, as text, a row a case; and the unit of linked lesions."""
    renamed: dict[str, str]
    """The new names of those that clashed with ours, and of the identifier."""
    notes: tuple[str, ...]
    source: str
    """The files, for messages."""
    pair: str | None
    rejected: frozenset[str]

    def column(self, name: str) -> str:
        """What the user's column of this name is called in the feature table."""
        return {name_key(old): new for old, new in self.renamed.items()}.get(name_key(name), name)


def carried_columns(
    manifest: Manifest,
    labels: Path | None,
    group: str | None,
    *,
    label: str | None = None,
    pair: str | None = None,
    sheet: str | None = None,
) -> Carried:
    """`group` names the patient column, where its name does not say so. The `label` is none."""
    rows = [{manifest.id_column: case.id} | case.columns for case in manifest.cases]
    table = pd.DataFrame(rows, columns=[manifest.id_column, *manifest.columns]).fillna("")
    ids, notes, source = table[manifest.id_column], list(manifest.notes), str(manifest.path)
    if labels:
        sheet = None if manifest.path.suffix.lower().startswith(".xls") else sheet
        joined = join_labels(table, manifest.id_column, labels, sheet=sheet)
        table, notes = joined.table, [*notes, *joined.notes]
        source += f" with {joined.source}"
        if missing := ids[~joined.matched].tolist():
            notes.append(f"No row of labels for {len(missing):,}: {listed(missing, 50)}.")
    units = _link(table, manifest, notes, group=group, label=label, pair=pair)
    if added := sum(case.added_to is not None for case in manifest.cases):
        notes.append(
            f"Lesions added in the workstation: {added}. They share their study's patient and no "
            "other column. To give one a diagnosis, add a row with its id and study to the "
            "manifest, or a row to the table of labels."
        )
    table = table.drop(columns=manifest.id_column)
    clashes = [name for name in table if name_key(name) in OWN_KEYS or find_feature(name)]
    renamed = {name: _unused(f"manifest_{name}", table) for name in clashes}
    notes += [f"The column {old!r} is {new!r} in features.csv." for old, new in renamed.items()]
    table = pd.concat([ids.rename("id"), table.rename(columns=renamed)], axis=1)
    if len(set(units)) < len(units):
        table[UNIT_COLUMN] = units
    rejected = frozenset(case.id for case in manifest.cases if case.decision == "rejected")
    return Carried(
        table, renamed | {manifest.id_column: "id"}, tuple(notes), source, pair, rejected
    )


def feature_table(
    carried: pd.DataFrame, records: Mapping[str, Record], recipe: str
) -> pd.DataFrame:
    rows = [records[case_id] for case_id in carried["id"]]
    scans = pd.DataFrame([row.acquisition for row in rows], columns=ACQUISITION_COLUMNS)
    volume, strength, maker = ACQUISITION_COLUMNS
    scans = scans.astype({volume: float, strength: float})
    scans[maker] = [row.acquisition.get(maker) or "" for row in rows]
    scans["motion_mm"] = np.array([row.motion_mm for row in rows], dtype=float)
    taken = [name for name in scans if name_key(name) in map(name_key, carried)]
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


def cohort_dataset(
    carried: Carried,
    table: pd.DataFrame,
    columns: Columns,
    *,
    categories: Iterable[str] = (),
    default_preset: str = "all",
) -> Dataset:
    """The dataset of a feature table, under the names that the manifest and labels have."""
    names = {name: carried.column(name) for name in categories}
    group, pair = (name and carried.column(name) for name in (columns.group, carried.pair))
    columns = replace(
        columns, id="id", labels=None, label=carried.column(columns.label), group=group
    )
    dataset = load_dataset(
        table,
        columns,
        categories=names.values(),
        default_preset=default_preset,
        repeats_allowed_by=pair,
        source=carried.source,
    )
    return replace(dataset, categories={old: dataset.categories[new] for old, new in names.items()})


def check_cohort(
    carried: Carried, columns: Columns, categories: Iterable[str] = (), default_preset: str = "all"
) -> Dataset:
    """The dataset as it will be if no lesion fails, so that slips show before the long work.

    Its features are all 0, and it lacks the categories that come from the images' headers.
    """
    blank = Record("ok", [], features=dict.fromkeys(BY_COLUMN, 0.0))
    rejected = Record("rejected", [])
    records = {i: rejected if i in carried.rejected else blank for i in carried.table["id"]}
    table = feature_table(carried.table, records, recipe="")
    later = set(map(name_key, ACQUISITION_COLUMNS)) - set(map(name_key, carried.table))
    known = [name for name in categories if name_key(name) not in later]
    return cohort_dataset(carried, table, columns, categories=known, default_preset=default_preset)


def _link(
    table: pd.DataFrame,
    manifest: Manifest,
    notes: list[str],
    *,
    group: str | None,
    label: str | None,
    pair: str | None,
) -> list[str]:
    """The id of the first lesion of each lesion's unit. Fills in the table's patients."""
    cases, outcome = manifest.cases, label and find_column(table, label)
    group, pair = (name and require_column(table, name, manifest.path) for name in (group, pair))
    named = [n for n in table if n == group or (n != outcome and is_patient_column(table[n]))]
    patients = [name for name in named if name != manifest.id_column]
    places = {case.id: place for place, case in enumerate(cases)}
    origins = [places[case.added_to or case.id] for case in cases]
    for name in patients:  # for lesions that were added in the workstation
        table[name] = table[name].mask(table[name] == "", table[name].to_numpy()[origins])
    studies = pd.factorize(np.array([case.study and case.study.resolve() for case in cases]))[0]
    links = [codes_of(table[name]) for name in filter(None, [*patients, pair])]
    firsts = connect([studies], len(cases))
    if not patients and len(set(firsts)) < len(cases):
        table[name := _unused("patient", table)] = [cases[first].id for first in firsts]
        notes.append(f"Some lesions share a study, so a column {name!r} links them.")
    return [cases[first].id for first in connect([studies, *links], len(cases))]


def _unused(name: str, table: pd.DataFrame) -> str:
    return _unused(f"{name}_2", table) if name_key(name) in map(name_key, table) else name
