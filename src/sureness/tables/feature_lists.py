"""Files of feature names, which remember the lesions whose labels chose them."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sureness.errors import InputError
from sureness.tables.cells import Floats, Texts
from sureness.tables.dataset import Dataset
from sureness.tables.formats import read_lines

_COMMENT = "# "
_RECORD = "# Chosen with the labels of: "
_WITNESSES = 3


@dataclass(frozen=True)
class FeatureList:
    path: Path
    names: tuple[str, ...]
    witnesses: tuple[str, ...] = ()
    """Features whose values tell the lesions apart, should their identifiers change."""
    lesions: frozenset[str] = frozenset()

    def count_overlap(self, ids: Texts, values: Mapping[str, Floats]) -> int:
        """How many of these lesions helped to choose the list."""
        usable = all(name in values for name in self.witnesses)
        columns = [values[name] for name in self.witnesses] if usable else []
        return sum(not self.lesions.isdisjoint(marks) for marks in _marks(ids, columns))


def feature_list_bytes(names: Iterable[str], dataset: Dataset, description: str) -> bytes:
    """One name a line, then comments: the description, and digests that stand for the lesions."""
    witnesses = dataset.features.nunique().nlargest(_WITNESSES).index.tolist()
    marks = _marks(dataset.ids, [dataset.features[name].to_numpy() for name in witnesses])
    record = {"features": witnesses, "lesions": ",".join(sorted(set().union(*marks)))}
    lines = [f'"{name}"' if name.startswith(("#", '"')) else name for name in names]
    lines += [_COMMENT + line for line in description.splitlines()]
    return "\n".join([*lines, _RECORD + json.dumps(record), ""]).encode()


def read_feature_list(path: Path) -> FeatureList:
    lines = [line.strip() for line in read_lines(path)]
    names = tuple(
        line[1:-1] if line[0] == line[-1] == '"' else line
        for line in lines
        if line and not line.startswith("#")
    )
    if not names:
        raise InputError(f"{path} lists no features. It needs one name on each line.")
    try:
        records = [json.loads(line[len(_RECORD) :]) for line in lines if line.startswith(_RECORD)]
        witnesses = tuple(records[0]["features"]) if records else ()
        lesions = frozenset(mark for record in records for mark in record["lesions"].split(","))
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"The line {_RECORD!r} in {path} is damaged. Write it anew.") from error
    return FeatureList(path, names, witnesses, lesions)


def _marks(ids: Texts, columns: Sequence[Floats]) -> list[set[str]]:
    """Digests of each lesion's identifier and values. Any cohort has a lesion 1, so not that."""
    marks = []
    for row, name in enumerate(ids.tolist()):
        values = [column[row] for column in columns]
        texts = [] if name.isdigit() and len(name) < 6 else [f"id {name}"]
        if values and not np.isnan(values).any():
            texts.append(" ".join(f"{value:.6g}" for value in values))
        marks.append({hashlib.sha256(text.encode()).hexdigest()[:12] for text in texts})
    return marks
