"""A checked table of lesions: what every analysis starts from."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

_MOST_LEVELS = 20
Reason = TypeVar("Reason", bound=str)


class Role(StrEnum):
    """What a column of the input was used as, or why it was not used."""

    LABEL = "label"
    PATIENT = "patient"
    PAIR = "pair"
    IDENTIFIER = "identifier"
    CATEGORY = "category"
    FEATURE = "feature"
    SHOWN = "shown, not analysed"
    EXCLUDED = "not used: excluded"
    SERIAL = "not used: identifier or index"
    BOOKKEEPING = "not used: describes the scan or the software"
    TEXT = "not used: text"
    EMPTY = "not used: empty"
    CONSTANT = "not used: constant"
    TWO_VALUES = "not used: two values only"
    JOINED = "not used: from the table of labels"
    NOT_OURS = "not used: not one of the 38 features"
    NOT_CHOSEN = "not used: not chosen"

    @property
    def used(self) -> bool:
        order = list(Role)
        return order.index(self) < order.index(Role.EXCLUDED)


@dataclass(frozen=True, eq=False, kw_only=True)
class Dataset:
    """One row a lesion, in input order, in every field."""

    ids: NDArray[np.str_]
    features: pd.DataFrame
    """Floats under text names. A missing value is NaN, and none is infinite."""
    positive: NDArray[np.bool_]
    class_names: tuple[str, str] = ("negative", "positive")
    groups: NDArray[np.str_] | None = None
    """Each lesion's resampling unit, as `units` finds it; None if every lesion is its own."""
    categories: Mapping[str, NDArray[np.str_]] = field(default_factory=dict)
    """Conditions, strata and subgroups as text, under the names asked for; "" is missing."""
    context: pd.DataFrame = field(default_factory=pd.DataFrame)
    """Numbers to show but not to analyse: voxel volume, and size features that were not chosen."""
    roles: Mapping[str, Role] = field(default_factory=dict)
    left_out: tuple[tuple[str, str], ...] = ()
    """The identifier of each input row that is not here, and the reason."""
    notes: tuple[str, ...] = ()
    sources: tuple[Path, ...] = ()
    """The files that were read."""
    selection_used_labels: bool = False
    """Whether the features come from a list that was chosen with some of these lesions' labels."""
    recipe: str | None = None
    """How `extract` made the features; None if they come from elsewhere."""

    def columns_by_role(self) -> dict[Role, list[str]]:
        """The input's columns under each role, those in use first."""
        columns = by_reason(self.roles.items())
        return dict(sorted(columns.items(), key=lambda item: not item[0].used))

    def left_out_by_reason(self) -> dict[str, list[str]]:
        return by_reason(self.left_out)

    def missing_values(self) -> list[dict[str, Any]]:
        """Counts of missing feature values in each class, and at each level of each category."""
        cells = np.isnan(self.features.to_numpy()).sum(axis=1)
        classes = np.array(self.class_names)[self.positive.astype(int)]
        counts = []
        for by, levels in [("class", classes), *self.categories.items()]:
            names = np.unique(levels).tolist()
            # The column that pairs lesions has too many to be of use.
            for name in names if len(names) <= _MOST_LEVELS else ():
                here = cells[levels == name]
                counts.append(
                    {
                        "by": by,
                        "level": name,
                        "lesions": len(here),
                        "lesions_with_missing": int(np.count_nonzero(here)),
                        "missing_values": int(here.sum()),
                    }
                )
        return counts if cells.any() else []

    def summary(self) -> dict[str, Any]:
        """What went into an analysis and what did not, for summary.json."""
        n_positive = int(self.positive.sum())
        return {
            "n_rows": len(self.ids) + len(self.left_out),
            "n_lesions": len(self.ids),
            "n_negative": len(self.ids) - n_positive,
            "n_positive": n_positive,
            "n_groups": None if self.groups is None else len(np.unique(self.groups)),
            "n_features": self.features.shape[1],
            "negative": self.class_names[0],
            "positive": self.class_names[1],
            "recipe": self.recipe,
            "roles": {name: str(role) for name, role in self.roles.items()},
            "left_out": [{"id": name, "reason": reason} for name, reason in self.left_out],
            "missing": self.missing_values(),
            "selection_used_labels": self.selection_used_labels,
            "notes": list(self.notes),
        }


@dataclass(frozen=True, eq=False, kw_only=True)
class NewLesions:
    """Lesions for a trained model to score: every row of the input, in order."""

    ids: NDArray[np.str_]
    features: pd.DataFrame
    """The model's features, under its names and in its order. A missing value is NaN."""
    unmeasured: NDArray[np.str_]
    """Why a row has no features to score; "" if it has."""
    rejected: NDArray[np.bool_]
    """Where that is the user's decision in the workstation, and no failure."""
    positive: NDArray[np.bool_] | None = None
    """The class of each lesion, if a label was named."""
    labelled: NDArray[np.bool_] | None = None
    """Where that class is known."""
    notes: tuple[str, ...] = ()
    sources: tuple[Path, ...] = ()
    recipe: str | None = None


def by_reason(pairs: Iterable[tuple[str, Reason]]) -> dict[Reason, list[str]]:
    """The names in (name, reason) pairs, under each reason."""
    names = defaultdict(list)
    for name, reason in pairs:
        names[reason].append(name)
    return dict(names)
