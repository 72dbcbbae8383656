"""The three ways in: a labelled table, arrays in Python, and new lesions for a trained model."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sureness.catalogue import ACQUISITION_COLUMNS, PRESETS, find_feature
from sureness.errors import InputError
from sureness.settings import Columns
from sureness.tables.cells import Flags, Texts, to_levels, to_text
from sureness.tables.choosing import Candidates, Choice, Selection
from sureness.tables.dataset import Dataset, NewLesions, Role
from sureness.tables.labels import Classes
from sureness.tables.names import catalogue_columns, find_column, is_repeat, name_key
from sureness.tables.rows import Rows, open_rows
from sureness.tables.suspects import check_features
from sureness.tables.units import UNIT_COLUMN, find_units
from sureness.wording import listed


@dataclass(frozen=True, kw_only=True)
class _Plan:
    """What the user asked for. Arrays and series have a value for every row of the table."""

    positive: Flags
    class_names: tuple[str, str] = Dataset.class_names
    label: str | None
    group: pd.Series | None
    pair: pd.Series | None
    categories: Mapping[str, pd.Series]
    features: Choice
    exclude: Choice
    default_preset: str
    is_array: bool = False
    need_features: bool = True


def load_dataset(
    table: Path | pd.DataFrame,
    columns: Columns,
    *,
    categories: Iterable[str] = (),
    default_preset: str = "all",
    repeats_allowed_by: str | None = None,
    need_features: bool = True,
    source: str = "The table",
) -> Dataset:
    """A checked dataset from a table with one row a lesion.

    `categories` names conditions, strata and subgroups. `repeats_allowed_by` names the column that
    pairs rows, within which identifiers and patients may repeat. `source` names a DataFrame.
    """
    categories, links = tuple(categories), (columns.group, repeats_allowed_by)
    asked = [name for name in (columns.label, *links, *categories) if name]
    rows = open_rows(table, columns.id, asked, sheet=columns.sheet, as_text=links, source=source)
    if columns.labels is not None:
        rows.join(Path(columns.labels), asked, columns.sheet)
    found = {name: rows.column(name) for name in asked}
    classes = rows.classes(columns.label, columns.positive, columns.negative, need_both=True)
    plan = _Plan(
        positive=classes.positive,
        class_names=classes.names,
        label=str(found[columns.label].name),
        group=found.get(columns.group or ""),
        pair=found.get(repeats_allowed_by or ""),
        categories={name: found[name] for name in categories},
        features=columns.features,
        exclude=columns.exclude,
        default_preset=default_preset,
        need_features=need_features,
    )
    return _assemble(rows, plan)


def dataset_from_arrays(
    X: pd.DataFrame | ArrayLike | None,
    y: ArrayLike,
    *,
    groups: ArrayLike | None = None,
    ids: ArrayLike | None = None,
    categories: Mapping[str, ArrayLike] | None = None,
    features: Choice = None,
    exclude: Choice = None,
    default_preset: str = "all",
    repeats_allowed_by: str | None = None,
) -> Dataset:
    """A checked dataset from objects with one entry a lesion, all in the same order.

    A DataFrame's columns get their roles as a file's do. An array's are all features, named x0, x1
    and so on. `repeats_allowed_by` is the key of the category that pairs rows.
    """
    categories = categories or {}
    _check_aligned({"X": X, "y": y, "groups": groups, "ids": ids, **categories})
    frame = _as_frame(np.empty((np.size(y), 0)) if X is None else X)
    positive = _as_classes(y, len(frame))
    if positive.all() or not positive.any():
        raise InputError("y holds one class. It must be boolean or 0/1, with both present.")
    rows = open_rows(frame, None if ids is None else _as_series(ids, "ids", frame), source="X")
    found = {name: _as_series(values, name, frame) for name, values in categories.items()}
    label = getattr(y, "name", None)
    plan = _Plan(
        positive=positive,
        label=label if isinstance(label, str) else None,
        group=None if groups is None else _as_series(groups, "groups", frame),
        pair=found.get(repeats_allowed_by or ""),
        categories=found,
        features=features,
        exclude=exclude,
        default_preset=default_preset,
        is_array=not isinstance(X, pd.DataFrame) or X.columns.dtype.kind == "i",
        need_features=X is not None,
    )
    return _assemble(rows, plan)


def load_new_lesions(
    table: Path | pd.DataFrame | ArrayLike,
    feature_names: Sequence[str],
    *,
    id: str | None = None,
    label: str | None = None,
    positive: str | None = None,
    negative: str | None = None,
    labels: Path | None = None,
    sheet: str | None = None,
    y: ArrayLike | None = None,
    if_present: bool = False,
) -> NewLesions:
    """The features that a model needs, matched by name. An array's columns are x0, x1 and so on.

    Classes come from `y`, or from the column `label`. With `if_present`, that column and `id` may
    be absent or empty.
    """
    if (label is None) != (positive is None) or (label is None and (labels or negative)):
        raise InputError("To check a model against labels, give both --label and --positive.")
    _check_aligned({"X": table, "y": y})
    names = [str(name) for name in feature_names]
    given = table if isinstance(table, Path | str) else _as_frame(table)
    rows = open_rows(
        given, id, [*names, *filter(None, [label])], sheet=sheet, if_present=if_present
    )
    values = np.full((len(rows.table), len(names)), np.nan)
    values[rows.kept] = rows.read_numbers(_model_columns(rows, names))
    rows.leave_out(np.isnan(values).all(axis=1), "no feature values")
    unmeasured, classes = rows.reasons.astype(str), None
    if y is not None:
        classes = Classes(_as_classes(y, len(values)), np.ones(len(values), bool))
    elif label is not None and positive is not None:
        if labels is not None:
            rows.join(Path(labels), [label], sheet)
        if not if_present or (find_column(rows.table, label) and any(to_text(rows.column(label)))):
            classes = rows.classes(label, positive, negative, need_both=False)
    return NewLesions(
        ids=rows.ids,
        features=pd.DataFrame(values, columns=names),
        unmeasured=unmeasured,
        rejected=rows.rejected,
        positive=classes.positive if classes else None,
        labelled=classes.known if classes else None,
        notes=tuple(rows.notes),
        sources=tuple(rows.sources),
        recipe=rows.recipe,
    )


def _assemble(rows: Rows, plan: _Plan) -> Dataset:
    roles = _given_roles(rows, plan)
    free = [name for name in rows.table if name not in roles]
    candidates = Candidates(rows, free, is_array=plan.is_array)
    default = plan.features is None
    wanted = candidates.preset(plan.default_preset) if default else candidates.select(plan.features)
    unwanted = candidates.select(plan.exclude)
    excluded = {*unwanted.columns, *unwanted.matched}
    chosen = [name for name in dict.fromkeys(wanted.columns) if name not in excluded]
    features = pd.DataFrame()
    if plan.need_features or chosen:
        features = _read_features(candidates, chosen, roles)
    positive = plan.positive[rows.kept]
    for name, members in zip(plan.class_names, (~positive, positive), strict=True):
        if not members.any():
            raise InputError(f"No lesion of class {name!r} remains. {rows.why_left_out()}")
    others = [name for name in free if name not in excluded]
    names = [name for name in others if name not in features and candidates.holds_names(name)]
    numbers = [name for name in others if name not in names]
    groups = find_units(rows, features, positive, plan.group, plan.pair, names, numbers)

    context = [name for name in _context(candidates) if name not in features]
    shown = {name: rows.numbers(name)[0][rows.kept] for name in context}
    for role, columns in (
        (Role.FEATURE, features),
        (Role.SHOWN, context),
        (Role.EXCLUDED, excluded),
        (Role.EMPTY, chosen),
    ):
        roles = dict.fromkeys(columns, role) | roles
    usual = _usual_names(candidates)
    dataset = Dataset(
        ids=rows.ids[rows.kept] if plan.pair is not None else _numbered_repeats(rows),
        features=features,
        positive=positive,
        class_names=plan.class_names,
        groups=groups,
        categories={name: to_levels(values)[rows.kept] for name, values in plan.categories.items()},
        context=pd.DataFrame(shown, range(len(positive))).rename(columns=usual),
        roles={name: roles.get(name) or candidates.why_unused(name) for name in rows.table},
        left_out=rows.left_out(),
        sources=(*rows.sources, *(found.path for found in wanted.lists + unwanted.lists)),
        recipe=rows.recipe,
    )
    vouched = check_features(dataset, wanted.named, is_array=plan.is_array) if chosen else []
    reused = _reused_labels(rows, dataset.ids, wanted)
    return replace(
        dataset,
        features=features.reindex(range(len(positive))).rename(columns=usual),
        notes=(*rows.notes, *wanted.notes, *vouched, *reused),
        selection_used_labels=bool(reused),
    )


def _given_roles(rows: Rows, plan: _Plan) -> dict[str, Role]:
    """A column that plays two parts is listed under the later one."""
    parts = [(values, Role.CATEGORY) for values in plan.categories.values()]
    parts += [(rows.id_values, Role.IDENTIFIER), (plan.pair, Role.PAIR), (plan.group, Role.PATIENT)]
    roles = {find_column(rows.table, UNIT_COLUMN): Role.PATIENT}
    roles |= {str(values.name): role for values, role in parts if values is not None}
    roles[plan.label] = Role.LABEL
    return {name: role for name, role in roles.items() if name and name in rows.table}


def _read_features(
    candidates: Candidates, chosen: Sequence[str], roles: Mapping[str, Role]
) -> pd.DataFrame:
    rows = candidates.rows
    for name in chosen:
        if name in roles or name in rows.joined:
            role = f"the {roles[name]}" if name in roles else "from the table of labels"
            raise InputError(f"Column {name!r} is {role}, so it cannot be a feature too.")
    twins = Counter(name_key(name) for name in chosen if is_repeat(name))
    if repeated := [name for name in chosen if is_repeat(name) and twins[name_key(name)] > 1]:
        raise InputError(
            f"{rows.source} has features with the same header: {listed(repeated)}. Rename them, "
            f"or leave one out, as in --exclude {repeated[-1]!r}."
        )
    if not chosen:
        found = Counter(map(candidates.why_unused, candidates.names))
        raise InputError(
            f"No column of {rows.source} is left as a feature"
            f"{''.join(f'; {n:,} {role}' for role, n in found.items())}. Features are columns of "
            "numbers; name them with --features."
        )
    rows.leave_out(~candidates.measured(chosen), "no feature values")
    try:
        features = pd.DataFrame(rows.read_numbers(chosen), columns=list(chosen), copy=False)
    except InputError as error:
        raise InputError(f"{error} If it is no feature, use --exclude.") from None
    empty = features.isna().all().to_numpy()
    if empty.all():
        raise InputError(f"{rows.source} has no values for {listed(chosen)}. Choose others.")
    if names := listed(features.columns[empty], 12):
        rows.notes.append(f"Left out, because no lesion has a value: {names}.")
    return features.loc[:, ~empty]


def _context(candidates: Candidates) -> list[str]:
    sizes = [name for name, f in candidates.catalogue.items() if f in PRESETS["size"]]
    voxel = [n for n in candidates.names if name_key(n) == name_key(ACQUISITION_COLUMNS[0])]
    return [name for name in voxel + sizes if not np.isnan(candidates.rows.numbers(name)[0]).all()]


def _usual_names(candidates: Candidates) -> dict[str, str]:
    """Our own spelling for our own columns, since figures and presets look them up."""
    usual = [ACQUISITION_COLUMNS[0]]
    usual += [name for f in candidates.catalogue.values() for name in (f.code, f.column)]
    by_key = {name_key(name): name for name in usual if name not in candidates.rows.table}
    return {name: by_key.pop(name_key(name), name) for name in candidates.names}


def _numbered_repeats(rows: Rows) -> Texts:
    """A patient's second lesion under the same identifier becomes "P1 (2)"."""
    ids = pd.Series(rows.ids[rows.kept])
    if ids.duplicated().any():
        rows.notes.append('Rows that share an identifier are told apart by "(2)", "(3)" and so on.')
    while (again := ids.duplicated()).any():
        ids = ids.mask(again, ids + " (" + (ids.groupby(ids).cumcount() + 1).astype(str) + ")")
    return ids.to_numpy(str)


def _reused_labels(rows: Rows, ids: Texts, wanted: Selection) -> list[str]:
    notes = []
    for chosen in wanted.lists:
        values = {n: rows.numbers(n)[0][rows.kept] for n in chosen.witnesses if n in rows.table}
        if overlap := chosen.count_overlap(ids, values):
            notes.append(
                f"The listed features were chosen with the labels of {overlap:,} of these "
                f"{len(ids):,} lesions, so the AUC is optimistic."
            )
    return notes


def _model_columns(rows: Rows, names: Sequence[str]) -> list[str]:
    ours: dict[object, str] = {f: name for name, f in catalogue_columns(rows.table).items()}
    columns = [find_column(rows.table, n) or ours.get(find_feature(n)) for n in names]
    if absent := [name for name, column in zip(names, columns, strict=True) if column is None]:
        raise InputError(
            f"{rows.source} lacks {len(absent):,} of the model's {len(names):,} features: "
            f"{listed(absent)}. Columns are matched by name, in any order."
        )
    return [column for column in columns if column is not None]


def _as_frame(X: pd.DataFrame | ArrayLike) -> pd.DataFrame:
    if isinstance(X, pd.DataFrame):
        return X
    try:
        values = np.ma.filled(np.ma.asarray(X, dtype=np.float64), np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"X must be a DataFrame, or an array of numbers: {error}.") from error
    if values.ndim != 2:
        raise InputError(
            f"X has shape {values.shape}. It needs a row a lesion, a column a feature."
        )
    return pd.DataFrame(values, columns=[f"x{i}" for i in range(values.shape[1])])


def _check_aligned(given: Mapping[str, object]) -> None:
    indexes = [(n, v.index) for n, v in given.items() if isinstance(v, pd.Series | pd.DataFrame)]
    for name, index in indexes[1:]:
        if len(index) == len(indexes[0][1]) and not index.equals(indexes[0][1]):
            raise InputError(
                f"{indexes[0][0]} and {name} have different pandas indexes, so their rows may not "
                "correspond. Align them with .loc or .reindex; or, if their order is already "
                f"right, pass {name} as .to_numpy()."
            )


def _as_column(values: ArrayLike, name: str, length: int) -> pd.Series:
    shape = np.shape(values)
    if shape not in ((length,), (length, 1)):
        raise InputError(f"{name} has shape {shape}. It needs one value for each of {length} rows.")
    return pd.Series(np.asarray(values).ravel(), range(1, length + 1))


def _as_series(values: ArrayLike, name: str, X: pd.DataFrame) -> pd.Series:
    """Under the name of the column of X that it was made from, which is then no feature."""
    series, own = _as_column(values, name, len(X)), getattr(values, "name", None) or name
    if list(X.columns).count(own) == 1 and np.array_equal(to_levels(X[own]), to_levels(series)):
        return series.rename(" ".join(str(own).split()))
    return series.rename(f"{name} (given)" if name in X else name)


def _as_classes(y: ArrayLike, length: int) -> Flags:
    values = _as_column(y, "y", length)
    if values.isna().any():
        raise InputError(f"y is missing in {values.isna().sum():,} row(s). Leave those rows out.")
    if not set(found := values.drop_duplicates().tolist()) <= {0, 1}:
        raise InputError(
            f"y holds {listed(found)}. It must be boolean or 0/1: pass, for example, "
            'y == "malignant".'
        )
    return values.to_numpy(bool)
