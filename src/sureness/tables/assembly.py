"""From labelled rows to a checked dataset, alike for files and arrays."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sureness.catalogue import ACQUISITION_COLUMNS, PRESETS
from sureness.errors import InputError
from sureness.tables.cells import to_levels, to_numbers
from sureness.tables.choosing import Choice, Selection, default_selection, select
from sureness.tables.dataset import NOT_USED, Dataset
from sureness.tables.labels import Classes
from sureness.tables.leakage import Suspect, leaking_columns, telling_gaps
from sureness.tables.names import is_repeat, name_key, names_patient
from sureness.tables.roles import EMPTY, Candidates
from sureness.tables.rows import Rows, check_independent, numbered_repeats, read_groups
from sureness.wording import listed


@dataclass(frozen=True, kw_only=True)
class Plan:
    """What the user asked for, with each column under the table's own name for it."""

    label: str | None = None
    group: str | None = None
    pair: str | None = None
    categories: Mapping[str, str] = field(default_factory=dict)
    """The column for each name that was asked for."""
    features: Choice = None
    exclude: Choice = None
    default_preset: str = "all"
    all_are_features: bool = False
    need_features: bool = True


def assemble(rows: Rows, classes: Classes, plan: Plan) -> Dataset:
    roles = _given_roles(rows, plan)
    free = tuple(name for name in rows.table if name not in roles and name not in rows.joined)
    candidates = Candidates(rows.table, free, plan.all_are_features)
    wanted = (
        default_selection(plan.default_preset, candidates)
        if plan.features is None
        else select(plan.features, candidates, rows.source)
    )
    unwanted = select(plan.exclude, candidates, rows.source)
    excluded = unwanted.columns | unwanted.matched
    chosen: list[str] = []
    features = _numbers(rows, candidates, chosen)
    if plan.need_features or wanted.columns - excluded:
        chosen = _chosen(rows, candidates, wanted.columns - excluded, roles)
        rows.leave_out(~candidates.measured(chosen), "no feature values")
        features = _read_features(rows, candidates, chosen)
    positive = classes.positive[rows.kept]
    for name, members in zip(classes.names, (~positive, positive), strict=True):
        if not members.any():
            raise InputError(f"No lesion of class {name!r} remains. {rows.why_left_out()}")
    groups = None if plan.group is None else read_groups(rows, plan.group)
    _check_repeats(rows, plan, groups, sorted(set(rows.table) - set(roles) - excluded))

    roles |= dict.fromkeys(features, "feature")
    context = [name for name in _context(candidates) if name not in roles]
    roles |= dict.fromkeys(context, "shown, not analysed")
    roles |= {name: NOT_USED + "excluded" for name in excluded if name not in roles}
    roles |= {name: NOT_USED + EMPTY for name in chosen if name not in roles}
    dataset = Dataset(
        ids=_ids(rows, plan),
        features=features.rename(columns=_usual_names(candidates)),
        positive=positive,
        class_names=classes.names,
        groups=groups,
        categories={k: to_levels(rows.table, v)[rows.kept] for k, v in plan.categories.items()},
        context=_numbers(rows, candidates, context).rename(columns=_usual_names(candidates)),
        roles={name: roles.get(name) or _unused(name, candidates) for name in rows.table},
        recipe=rows.recipe,
        left_out=rows.left_out(),
        sources=(*rows.sources, *(f.path for f in wanted.lists + unwanted.lists)),
    )
    vouched = _check_leakage(features, dataset, wanted.named, plan.all_are_features)
    reused = _reused_labels(dataset, rows, candidates, wanted)
    notes = (*rows.notes, *wanted.notes, *vouched, *reused)
    return replace(dataset, notes=notes, selection_used_labels=bool(reused))


def _given_roles(rows: Rows, plan: Plan) -> dict[str, str]:
    parts = [(rows.id_column, "identifier"), (plan.group, "patient"), (plan.label, "label")]
    parts += [(column, "category") for column in plan.categories.values()]
    roles: dict[str, list[str]] = {}
    for column, role in [*parts, (plan.pair, "pair")]:
        if column is not None and role not in roles.setdefault(column, []):
            roles[column].append(role)
    return {column: " and ".join(names) for column, names in roles.items()}


def _chosen(
    rows: Rows, candidates: Candidates, columns: Collection[str], roles: Mapping[str, str]
) -> list[str]:
    """The chosen columns in the table's order."""
    chosen = [name for name in rows.table if name in columns]
    for name in chosen:
        if name not in candidates.parsed:
            role = f"the {roles[name]}" if name in roles else "from the table of labels"
            raise InputError(f"Column {name!r} is {role}, so it cannot be a feature too.")
    twins = Counter(name_key(name) for name in chosen if is_repeat(name))
    if repeated := [name for name in chosen if is_repeat(name) and twins[name_key(name)] > 1]:
        raise InputError(
            f"{rows.source} has features with the same header: {listed(repeated)}. Rename them, "
            f"or leave one out, as in --exclude {repeated[-1]!r}."
        )
    if not chosen:
        found = Counter(candidates.objections.values())
        why = "".join(f"; {reason}: {n:,}" for reason, n in found.items())
        raise InputError(
            f"No column of {rows.source} is left as a feature (columns without another role: "
            f"{len(candidates.names):,}{why}). Features are columns of numbers; name them with "
            "--features."
        )
    return chosen


def _read_features(rows: Rows, candidates: Candidates, chosen: Sequence[str]) -> pd.DataFrame:
    for name in chosen:
        if candidates.parsed[name][1][rows.kept].any():
            try:
                to_numbers(rows.table.loc[rows.kept, [name]], name, rows.source)
            except InputError as error:
                raise InputError(f"{error} If it is no feature, use --exclude.") from None
    features = _numbers(rows, candidates, chosen)
    empty = features.isna().all().to_numpy()
    if empty.all():
        raise InputError(f"{rows.source} has no values for {listed(chosen)}. Choose others.")
    if empty.any():
        names = listed(features.columns[empty], 12)
        rows.notes.append(f"Left out, because no lesion has a value: {names}.")
    return features.loc[:, ~empty]


def _numbers(rows: Rows, candidates: Candidates, names: Sequence[str]) -> pd.DataFrame:
    values = np.empty((len(names), int(rows.kept.sum())))
    for row, name in zip(values, names, strict=True):
        row[:] = candidates.parsed[name][0][rows.kept]
    return pd.DataFrame(values.T, columns=list(names), copy=False)


def _context(candidates: Candidates) -> list[str]:
    sizes = [name for name, f in candidates.catalogue.items() if f in PRESETS["size"]]
    voxel = [n for n in candidates.names if name_key(n) == name_key(ACQUISITION_COLUMNS[0])]
    return [name for name in voxel + sizes if not np.isnan(candidates.parsed[name][0]).all()]


def _usual_names(candidates: Candidates) -> dict[str, str]:
    """Our own spelling for our own columns, since figures and presets look them up."""
    usual = [ACQUISITION_COLUMNS[0]]
    usual += [name for f in candidates.catalogue.values() for name in (f.code, f.column)]
    by_key = {name_key(name): name for name in usual if name not in candidates.table}
    return {name: by_key.pop(name_key(name), name) for name in candidates.names}


def _unused(name: str, candidates: Candidates) -> str:
    if name in candidates.objections:
        return NOT_USED + candidates.objections[name]
    if name not in candidates.parsed:
        return NOT_USED + "from the table of labels"
    carried = candidates.is_ours and name not in candidates.catalogue
    return NOT_USED + ("not one of the 38 features" if carried else "not chosen")


def _check_repeats(
    rows: Rows, plan: Plan, groups: NDArray[np.str_] | None, others: Iterable[str]
) -> None:
    units = [] if groups is None else [groups]
    if plan.pair is not None:
        units.append(to_levels(rows.table, plan.pair)[rows.kept])
    if rows.id_column is not None:
        remedy = (
            "or, if these are different patients, name a unique column with --id. In `robustness`, "
            "--pair names the same lesion under different conditions"
        )
        check_independent(rows, rows.id_column, units, remedy)
    for name in others:
        # A column "case" with two values is an outcome.
        if names_patient(name) and len(set(to_levels(rows.table, name)) - {""}) > 2:
            check_independent(rows, name, units, "or, if it is not the patient, --exclude it")


def _ids(rows: Rows, plan: Plan) -> NDArray[np.str_]:
    ids = rows.ids[rows.kept]
    if plan.pair is not None or len(np.unique(ids)) == len(ids):
        return ids
    rows.notes.append('Rows that share an identifier are told apart by "(2)", "(3)" and so on.')
    return numbered_repeats(ids)


def _check_leakage(
    features: pd.DataFrame, dataset: Dataset, named: Collection[str], unnamed_array: bool
) -> list[str]:
    """Stop at a suspect column. For one that the user vouches for, return a note."""
    leaks = leaking_columns(features, dataset.positive)
    gaps = telling_gaps(features, dataset.positive, dataset.groups, dataset.class_names)
    notes = []
    for suspects, allowed, problem in (
        (leaks, features if unnamed_array else named, "may be derived from the label"),
        (gaps, named, "gives the label away by being missing"),
    ):
        if doubted := [suspect for suspect in suspects if suspect.column not in allowed]:
            example = ",".join(suspect.column for suspect in doubted[:3])
            raise InputError(
                f"A feature {problem}: {_evidence(doubted)}. Leave it out with --exclude "
                f"{example!r}; or, if it is a true measurement, name it, as in --features "
                f"{'all,' + example!r} (exclude= and features= in Python)."
            )
        if suspects:
            notes.append(f"Kept as asked, though it {problem}: {_evidence(suspects)}.")
    return notes


def _evidence(suspects: Sequence[Suspect]) -> str:
    shown = "; ".join(f"{suspect.column!r} {suspect.evidence}" for suspect in suspects[:3])
    rest = [suspect.column for suspect in suspects[3:]]
    return f"{shown}; likewise {listed(rest, 20)}" if rest else shown


def _reused_labels(
    dataset: Dataset, rows: Rows, candidates: Candidates, wanted: Selection
) -> list[str]:
    notes = []
    for chosen in wanted.lists:
        present = [name for name in chosen.witnesses if name in candidates.parsed]
        values = {name: candidates.parsed[name][0][rows.kept] for name in present}
        if overlap := chosen.count_overlap(dataset.ids, values):
            notes.append(
                f"The features in {chosen.path.name} were chosen with the labels of {overlap:,} "
                f"of these {len(dataset.ids):,} lesions, so the AUC is optimistic."
            )
    return notes
