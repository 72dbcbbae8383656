"""What the analyses do alike with their arguments."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sureness.catalogue import ACQUISITION_COLUMNS
from sureness.errors import InputError
from sureness.progress import say, say_notes
from sureness.tables.dataset import Dataset, by_reason
from sureness.tables.names import require_column
from sureness.wording import name_some

Rng = int | np.random.Generator | None
Category = str | ArrayLike
"""One value a lesion, or the name of the column of X that holds them."""

_MOST_NAMES = 6
_OUR_COLUMNS = ("status", "notes", "recipe", "motion_mm", *ACQUISITION_COLUMNS)
"""Which nobody takes for features."""


def values_of(X: object, given: Category | None) -> Any:
    if not isinstance(given, str):
        return given
    if not isinstance(X, pd.DataFrame):
        raise InputError(f"X has no column names, so {given!r} is none. Give a value a lesion.")
    return X[require_column(X, given, "X")]


def name_categories(
    X: object, given: Iterable[tuple[str, Category | None]]
) -> tuple[dict[str, Any], list[str | None]]:
    """The categories' values by name, and the name of each one given, in order.

    Each comes with a name for when it has none. Two share a name only if they share their values.
    """
    categories: dict[str, Any] = {}
    names: list[str | None] = []
    for default, category in given:
        if category is None:
            names.append(None)
            continue
        values = values_of(X, category)
        own = category if isinstance(category, str) else getattr(category, "name", None)
        name = own if isinstance(own, str) else default
        while name in categories and not _same(values, categories[name]):
            name += " (2)"
        categories[name] = values
        names.append(name)
    return categories, names


def announce(dataset: Dataset, *, in_full: bool = False) -> None:
    """Say on standard error which rows and columns are left out and, `in_full`, which are used."""
    if in_full:
        about = dataset.summary()
        patients = f" of {about['n_groups']:,} patients" if about["n_groups"] else ""
        classes = (
            f"{about['n_' + side]:,} {side}" + ("" if about[side] == side else f" ({about[side]})")
            for side in ("positive", "negative")
        )
        say(f"{about['n_lesions']:,} lesions{patients}: {', '.join(classes)}")
        say(*(f"  {role}: {_some(names)}" for role, names in dataset.columns_by_role().items()))
        if gaps := [entry for entry in about["missing"] if entry["missing_values"]]:
            counts = [f"{e['missing_values']:,} in {e['by']} {e['level']}" for e in gaps]
            say(f"  missing values: {_some(counts)}")
    else:
        unused = (item for item in dataset.roles.items() if not item[1].used)
        roles = by_reason((name, role) for name, role in unused if name not in _OUR_COLUMNS)
        say(*(f"Columns {role}: {_some(names)}" for role, names in roles.items()))
    reasons = list(dataset.left_out_by_reason().items())
    if others := [name for _, ids in reasons[_MOST_NAMES:] for name in ids]:
        reasons[_MOST_NAMES:] = [("for other reasons", others)]
    say(*(f"Left out, {reason}: {_some(ids)}" for reason, ids in reasons))
    say_notes(dataset.notes)


def _some(names: Sequence[str]) -> str:
    return name_some((name[:80] for name in names), _MOST_NAMES)


def _same(a: Any, b: Any) -> bool:
    return pd.Index(np.ravel(a)).equals(pd.Index(np.ravel(b)))
