"""The three ways in: a labelled table, arrays in Python, and new lesions for a trained model."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from sureness.catalogue import find_feature
from sureness.errors import InputError
from sureness.settings.tables import Columns
from sureness.tables.assembly import Plan, assemble
from sureness.tables.cells import cells_of, to_numbers
from sureness.tables.choosing import Choice
from sureness.tables.dataset import Dataset, NewLesions
from sureness.tables.labels import Classes
from sureness.tables.names import find_columns, require_column
from sureness.tables.reading import frame_table
from sureness.tables.roles import catalogue_columns
from sureness.tables.rows import Rows, default_id, open_rows
from sureness.wording import listed


def load_dataset(
    table: Path | pd.DataFrame,
    columns: Columns,
    *,
    categories: Iterable[str] = (),
    default_preset: str = "all",
    repeats_allowed_by: str | None = None,
    need_features: bool = True,
) -> Dataset:
    """A checked dataset from a table with one row a lesion.

    `categories` names conditions, strata and subgroups. `repeats_allowed_by` names the column that
    pairs rows, within which identifiers and patients may repeat.
    """
    categories = tuple(categories)
    asked = [n for n in (columns.label, columns.group, repeats_allowed_by, *categories) if n]
    rows = open_rows(table, columns.id, asked)
    if columns.labels is not None:
        rows.join(Path(columns.labels), asked)
    found = {name: require_column(rows.table, name, rows.source) for name in asked}
    classes = rows.classes(columns.label, columns.positive, columns.negative, need_both=True)
    plan = Plan(
        label=found[columns.label],
        group=found.get(columns.group or ""),
        pair=found.get(repeats_allowed_by or ""),
        categories={name: found[name] for name in categories},
        features=columns.features,
        exclude=columns.exclude,
        default_preset=default_preset,
        need_features=need_features,
    )
    return assemble(rows, classes, plan)


def dataset_from_arrays(
    X: pd.DataFrame | ArrayLike,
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
    _check_aligned(X, {"y": y, "groups": groups, "ids": ids, **categories})
    table = frame_table(_as_frame(X), "X")
    positive = _as_classes(y, len(table))
    label = _column_of(table, y)
    id_column = default_id(table, X) if ids is None else _attach(table, "ids", ids)
    found = {name: _attach(table, name, values) for name, values in categories.items()}
    plan = Plan(
        label=label,
        group=None if groups is None else _attach(table, "groups", groups),
        pair=None if repeats_allowed_by is None else found[repeats_allowed_by],
        categories=found,
        features=features,
        exclude=exclude,
        default_preset=default_preset,
        all_are_features=not isinstance(X, pd.DataFrame) or X.columns.dtype.kind == "i",
    )
    rows = Rows(table, "X", id_column)
    rows.leave_out_failures()
    rows.read_recipe()
    return assemble(rows, Classes(positive, np.ones_like(positive), Dataset.class_names), plan)


def load_new_lesions(
    table: Path | pd.DataFrame | ArrayLike,
    feature_names: Sequence[str],
    *,
    id: str | None = None,
    label: str | None = None,
    positive: str | None = None,
    negative: str | None = None,
    labels: Path | None = None,
) -> NewLesions:
    """The features that a model needs, matched by name. An array's columns are x0, x1 and so on."""
    if (label is None) != (positive is None) or (label is None and (labels or negative)):
        raise InputError("To check a model against labels, give both --label and --positive.")
    names = [str(name) for name in feature_names]
    given = table if isinstance(table, Path | str) else _as_frame(table)
    rows = open_rows(given, id, [*names, label] if label else names)
    columns = _model_columns(rows, names)
    measured = rows.table.loc[rows.kept]
    values = np.full((len(rows.table), len(names)), np.nan)
    values[rows.kept] = np.column_stack([to_numbers(measured, c, rows.source) for c in columns])
    rows.leave_out(np.isnan(values).all(axis=1), "no feature values")
    unmeasured, classes = rows.reasons, None
    if label is not None and positive is not None:
        if labels is not None:
            rows.join(Path(labels), [label])
        classes = rows.classes(label, positive, negative, need_both=False)
    return NewLesions(
        ids=rows.ids,
        features=pd.DataFrame(values, columns=names),
        unmeasured=unmeasured.astype(str),
        positive=None if classes is None else classes.positive,
        labelled=None if classes is None else classes.known,
        notes=tuple(rows.notes),
        sources=tuple(rows.sources),
        recipe=rows.recipe,
    )


def _model_columns(rows: Rows, names: Sequence[str]) -> list[str]:
    ours = {feature: name for name, feature in catalogue_columns(rows.table).items()}
    columns = [
        column or (ours.get(feature) if (feature := find_feature(name)) else None)
        for name, column in zip(names, find_columns(rows.table, names), strict=True)
    ]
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


def _check_aligned(X: object, others: Mapping[str, object]) -> None:
    indexes = [
        (name, values.index)
        for name, values in [("X", X), *others.items()]
        if isinstance(values, pd.Series | pd.DataFrame)
    ]
    for name, index in indexes[1:]:
        if len(index) == len(indexes[0][1]) and not index.equals(indexes[0][1]):
            raise InputError(
                f"{indexes[0][0]} and {name} have different pandas indexes, so their rows may not "
                "correspond. Align them with .loc or .reindex; or, if their order is already "
                f"right, pass {name} as .to_numpy()."
            )


def _as_series(values: ArrayLike, name: str, length: int) -> pd.Series:
    shape = np.shape(values)
    if shape not in ((length,), (length, 1)):
        raise InputError(f"{name} has shape {shape}. It needs one value for each of {length} rows.")
    return pd.Series(np.asarray(values).ravel())


def _as_classes(y: ArrayLike, length: int) -> NDArray[np.bool_]:
    values = _as_series(y, "y", length)
    if values.isna().any():
        raise InputError(f"y is missing in {values.isna().sum():,} row(s). Leave those rows out.")
    found = values.drop_duplicates().tolist()
    if set(found) != {0, 1}:
        raise InputError(
            f"y holds {listed(found)}. It must be boolean or 0/1, with both classes present: "
            'pass, for example, y == "malignant".'
        )
    return values.to_numpy(bool)


def _column_of(table: pd.DataFrame, values: object) -> str | None:
    """The column of X that a Series was made from, which must not be a feature as well."""
    name = values.name if isinstance(values, pd.Series) else None
    return name if isinstance(name, str) and name in table else None


def _attach(table: pd.DataFrame, name: str, values: ArrayLike) -> str:
    """The column of the table that holds these values, which is added if X had none."""
    series = _as_series(values, name, len(table))
    column = _column_of(table, values) or name
    if column in table and cells_of(table, column) == cells_of(series.to_frame(name), name):
        return column
    column = name if name not in table else f"{name} (given)"
    with warnings.catch_warnings(action="ignore", category=pd.errors.PerformanceWarning):
        table[column] = series.array
    return column
