"""Files of feature names, which remember the lesions whose labels chose them."""

import hashlib
import json
from collections.abc import Iterable, Mapping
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
        if _cohort_mark(ids) in self.lesions:
            return len(ids)
        absent = np.full(len(ids), np.nan)
        rows = np.reshape([values.get(name, absent) for name in self.witnesses], (-1, len(ids))).T
        # Lists of the first release hold a digest of each identifier too.
        marks = zip(map(_value_mark, rows), (_mark(f"id {name}") for name in ids), strict=True)
        return sum(not self.lesions.isdisjoint(pair) for pair in marks)


def feature_list_bytes(names: Iterable[str], dataset: Dataset, description: str) -> bytes:
    """One name a line, then comments: the description, and digests that stand for the lesions.

    No digest is of one identifier, against which a guessed hospital number could be tested.
    """
    witnesses = dataset.features.nunique().nlargest(_WITNESSES).index.tolist()
    marks = {*map(_value_mark, dataset.features[witnesses].to_numpy()), _cohort_mark(dataset.ids)}
    record = {"features": witnesses, "lesions": ",".join(sorted(filter(None, marks)))}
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


def _value_mark(values: Floats) -> str | None:
    return None if np.isnan(values).all() else _mark(" ".join(f"{x:.6g}" for x in values))


def _cohort_mark(ids: Texts) -> str | None:
    """Of all identifiers at once, which outlasts a new extraction. Any cohort has a lesion 1."""
    names = sorted(set(ids.tolist()))
    return None if all(n.isdigit() and len(n) < 6 for n in names) else _mark(json.dumps(names))


def _mark(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
