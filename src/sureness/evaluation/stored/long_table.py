"""Resamples and outputs as a long table, one row for each lesion in each resample."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sureness import limits
from sureness.errors import InputError
from sureness.evaluation.bootstrap import Bootstrap, ClassifierOutputs
from sureness.evaluation.stored.external import check_outputs, to_counts, to_logits
from sureness.jit import Counts, Flags, Floats, Indices
from sureness.stats.resampling import draw_resamples
from sureness.tables.cells import cells_of, level_key, to_levels, to_numbers
from sureness.tables.dataset import Dataset
from sureness.tables.labels import read_classes
from sureness.tables.names import find_column
from sureness.tables.reading import frame_table, read_table
from sureness.wording import listed

REQUIRED = ("classifier", "resample", "id", "label", "output", "count")
FULL_MODEL = -1


def resample_table(dataset: Dataset, n_resamples: int, seed: int) -> pd.DataFrame:
    """The rows that a model trained elsewhere fills in. Test lesions have no fold."""
    limits.OUTPUT_ROWS.check(n_resamples * len(dataset.ids), "The table of resamples")
    resamples = draw_resamples(dataset.positive, dataset.groups, n_resamples, seed)
    n_models, n_lesions = resamples.weights.shape
    counts = resamples.weights.ravel()
    return pd.DataFrame(
        {
            "resample": np.repeat(np.r_[: n_models - 1, FULL_MODEL].astype(np.int32), n_lesions),
            "id": pd.Index(dataset.ids).take(np.tile(np.arange(n_lesions), n_models)),
            "label": np.tile(dataset.positive.astype(np.int8), n_models),
            "count": counts.astype(np.int16),
            "fold": pd.arrays.IntegerArray(resamples.folds.ravel().astype(np.int8), counts == 0),
        }
    )


def read_long_table(
    given: Path | pd.DataFrame,
    positive: str | None,
    negative: str | None,
    categories: Sequence[str],
    sheet: str | None = None,
) -> Bootstrap:
    if isinstance(given, pd.DataFrame):
        source, table = "The table", frame_table(given, "The table", limits.OUTPUT_ROWS)
    else:
        read = read_table(given, REQUIRED, sheet=sheet, row_limit=limits.OUTPUT_ROWS)
        source, table = read.source, read.frame
    column = _find_columns(table, [*REQUIRED, *categories], source)
    lesion, ids = _number(table, column["id"], source)
    classifier, names = _number(table, column["classifier"], source)
    model, numbers = _number_models(table, column["resample"], source)
    shape = (len(numbers) + 1, len(ids))
    limits.OUTPUTS.check(len(names) * shape[0] * shape[1], source)

    def by_lesion(name: str) -> pd.Series:
        return _one_for_each_lesion(table, column[name], lesion, ids, source)

    is_positive, class_names = read_labels(by_lesion("label"), positive, negative, source)
    cell = model * len(ids) + lesion
    logits = to_logits(to_numbers(table[column["output"]], source), f"The outputs in {source}")
    thresholds = _thresholds(table, source)
    outputs = {}
    for index, name in enumerate(names.tolist()):
        rows = np.flatnonzero(classifier == index)
        _check_single(table, rows, cell[rows], source)
        grid = np.full(shape, np.nan)
        grid.put(cell[rows], logits[rows])
        rules = _rules(table, rows, model[rows], thresholds, shape[0], source)
        outputs[name] = ClassifierOutputs(logits=grid, thresholds=rules)
    bootstrap = Bootstrap(
        ids=ids,
        positive=is_positive,
        class_names=class_names,
        counts=_counts(table, column["count"], cell, shape, source),
        outputs=outputs,
        prevalence=float(is_positive.mean()),
        categories={name: to_levels(by_lesion(name)) for name in categories},
    )
    check_outputs(bootstrap, numbers, source)
    return bootstrap


def read_labels(
    labels: pd.Series, positive: str | None, negative: str | None, source: object
) -> tuple[Flags, tuple[str, str]]:
    """Labels of 0 and 1, or of false and true, need no value named as positive."""
    if positive is None:
        levels = {level_key(level) for level in to_levels(labels)}
        if not (levels <= {"0", "1", ""} or levels <= {"false", "true", ""}):
            raise InputError(
                f"The labels in {source} are {listed(sorted(levels))}. "
                "Say which is the positive class with --positive."
            )
        positive = "true" if levels & {"true", "false"} else "1"
    classes = read_classes(labels, positive, negative, source)
    if not classes.known.all():
        raise InputError(
            f"{source} has {np.sum(~classes.known)} lesion(s) in neither class. "
            "Label them, or take their rows out."
        )
    return classes.positive, classes.names


def _find_columns(table: pd.DataFrame, names: Sequence[str], source: str) -> dict[str, str]:
    found = {name: column for name in names if (column := find_column(table, name))}
    if missing := [name for name in names if name not in found]:
        raise InputError(
            f"{source} has no column {listed(missing)}. A table of outputs needs "
            f"{', '.join(REQUIRED)} (0 for a test case), and may have threshold."
        )
    if table.empty:
        raise InputError(f"{source} has no rows under its header.")
    return found


def _number(table: pd.DataFrame, column: str, source: str) -> tuple[Indices, NDArray[np.str_]]:
    """Each row's value as a number, in order of appearance, and the distinct values as text."""
    codes, distinct = _codes(table, column)
    names = cells_of(distinct).to_pylist()
    limits.NAME_LETTERS.check(max(map(len, names)), f"A cell of {column} in {source}")
    text = np.array(names, str)
    _refuse(table, np.flatnonzero((text == "")[codes]), source, f"its {column} is empty")
    return codes, text


def _codes(table: pd.DataFrame, column: str) -> tuple[Indices, pd.Series]:
    # Only the few distinct values are turned to text, not the millions of rows.
    codes, distinct = pd.factorize(table[column], use_na_sentinel=False)
    return codes, pd.Series(distinct, name=column)


def _number_models(table: pd.DataFrame, column: str, source: str) -> tuple[Indices, np.ndarray]:
    """Each row's place among the resamples, with the full-data model last, and their numbers."""
    values = to_numbers(table[column], source)
    wrong = np.flatnonzero(~(values >= FULL_MODEL) | (values % 1 != 0))
    _refuse(table, wrong, source, "its resample must be a whole number, -1 for the full-data model")
    numbers = np.sort(pd.unique(values[values != FULL_MODEL])).astype(np.int64)
    return np.where(values == FULL_MODEL, len(numbers), np.searchsorted(numbers, values)), numbers


def _one_for_each_lesion(
    table: pd.DataFrame, column: str, lesion: Indices, ids: NDArray[np.str_], source: str
) -> pd.Series:
    codes, distinct = _codes(table, column)
    levels, spellings = np.unique(to_levels(distinct), return_inverse=True)
    values = np.zeros(len(ids), np.intp)
    values[lesion] = spellings[codes]
    differing = np.flatnonzero(values[lesion] != spellings[codes])
    _refuse(table, differing, source, f"its lesion has another {column} in another row")
    return pd.Series(levels[values], name=column)


def _counts(
    table: pd.DataFrame, column: str, cell: Indices, shape: tuple[int, int], source: str
) -> Counts:
    """A lesion without a row in a resample was not tested in it, and so counts as drawn."""
    counts = np.ones((shape[0] - 1, shape[1]), np.uint8)
    rows = np.flatnonzero(cell < counts.size)
    drawn = to_counts(to_numbers(table[column], source)[rows], f"The counts in {source}")
    counts.put(cell[rows], drawn)
    differing = rows[counts.take(cell[rows]) != drawn]
    reason = "another classifier has another count there. Classifiers must share their resamples"
    _refuse(table, differing, source, reason)
    return counts


def _thresholds(table: pd.DataFrame, source: str) -> Floats | None:
    if column := find_column(table, "threshold"):
        return to_logits(to_numbers(table[column], source), f"The thresholds in {source}")
    return None


def _rules(
    table: pd.DataFrame,
    rows: Indices,
    model: Indices,
    thresholds: Floats | None,
    n_models: int,
    source: str,
) -> dict[str, Floats]:
    """One classifier's given thresholds. A resample needs its own in one row at least."""
    if thresholds is None or not (known := ~np.isnan(thresholds[rows])).any():
        return {}
    rows, model, given = rows[known], model[known], np.full(n_models, np.nan)
    given[model] = thresholds[rows]
    differing = rows[given[model] != thresholds[rows]]
    _refuse(table, differing, source, "its classifier has another threshold in the same resample")
    return {"given": given}


def _check_single(table: pd.DataFrame, rows: Indices, cell: Indices, source: str) -> None:
    reason = (
        "its classifier, resample and id are on another row too. "
        "Give one row a lesion, with the times drawn under count"
    )
    _refuse(table, rows[np.bincount(cell)[cell] > 1], source, reason)


def _refuse(table: pd.DataFrame, rows: Indices, source: str, reason: str) -> None:
    if rows.size:
        raise InputError(f"{source}, row {table.index[rows[0]]}: {reason}.")
