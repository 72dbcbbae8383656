"""What the public analyses do alike with their Python arguments."""

from numbers import Integral

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sureness.catalogue import ACQUISITION_COLUMNS
from sureness.errors import InputError
from sureness.progress import console
from sureness.tables.dataset import NOT_USED, Dataset, by_reason
from sureness.tables.names import require_column
from sureness.wording import listed

Rng = int | np.random.Generator | None
Category = str | ArrayLike
"""One value a lesion, or the name of the column of X that holds them."""


def seed_from(rng: Rng) -> int:
    """A whole number that can be saved with the results, and repeats them."""
    if isinstance(rng, Integral):
        return int(rng)
    return int(np.random.default_rng(rng).integers(2**31))


def named_values(X: object, given: Category, default_name: str) -> tuple[str, ArrayLike]:
    """The name under which a category is reported, and its values."""
    if not isinstance(given, str):
        name = getattr(given, "name", None)
        return name if isinstance(name, str) else default_name, given
    if not isinstance(X, pd.DataFrame):
        raise InputError(f"X has no column names, so {given!r} is none. Give a value a lesion.")
    return given, X[require_column(X, given, "X")]


def announce(dataset: Dataset) -> None:
    """Say on standard error which rows and columns an analysis leaves out."""
    ours = ("status", "notes", *ACQUISITION_COLUMNS)  # which nobody takes for features
    unused = [(n, r) for n, r in dataset.roles.items() if r.startswith(NOT_USED) and n not in ours]
    for role, names in by_reason(unused).items():
        console.print(f"Columns {role}: {listed(names)}.")
    for reason, ids in dataset.left_out_by_reason().items():
        console.print(f"Left out, {reason}: {listed(ids)}.")
    for note in dataset.notes:
        console.print(note)
