"""Matching column names as people type them."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from functools import lru_cache

import pandas as pd

from sureness.catalogue import CATALOGUE, Feature
from sureness.errors import InputError
from sureness.wording import listed

_REPEAT = re.compile(r" \[column \d+\]$")
_NUMBERED = r"(id|ids|uid|no|nr|num|number|code|name|key|identifier)"
_PATIENT = re.compile(
    rf"(anon|anonymi[sz]ed|tcia|study)?((patient|subject|subj|participant|person){_NUMBERED}?"
    rf"|(pat|pt|case){_NUMBERED})|mrn|pid|medicalrecord{_NUMBERED}|.*patient(id|name|barcode)"
)
_LESION = re.compile(
    rf"id|uid|identifier|case|pat|(lesion|tumou?r|sample|study|exam|scan|image|roi|record){_NUMBERED}"
)
PYRADIOMICS = re.compile(r"_(shape|shape2d|firstorder|glcm|glrlm|glszm|gldm|ngtdm)_", re.I)


@lru_cache(maxsize=2**16)
def name_key(name: str) -> str:
    """Equal for "Patient ID" and "patient_id", and for the copies of a repeated header."""
    name = unicodedata.normalize("NFC", _REPEAT.sub("", name))
    return re.sub(r"[\s_]+", "", name).casefold()


def catalogue_columns(names: Iterable[str]) -> dict[str, Feature]:
    """The columns that hold our features. A few bare codes, such as T1 and T2, are not ours."""
    keys = {name: name_key(name) for name in names}
    known = {name_key(feature.column): feature for feature in CATALOGUE}
    codes = {name_key(feature.code): feature for feature in CATALOGUE}
    if 2 * sum(key in codes for key in keys.values()) >= len(CATALOGUE):
        known |= codes
    return {name: known[key] for name, key in keys.items() if key in known}


def distinct_names(headers: Sequence[str]) -> list[str]:
    """A name of its own for each column: empty and repeated headers are told apart by position."""
    names = [" ".join(header.split()) or f"Unnamed: {i}" for i, header in enumerate(headers)]
    repeated = pd.Index(names).duplicated(keep=False)
    return [f"{name} [column {i + 1}]" if repeated[i] else name for i, name in enumerate(names)]


def is_repeat(name: str) -> bool:
    return _REPEAT.search(name) is not None


def names_patient(name: str) -> bool:
    return _PATIENT.fullmatch(re.sub(r"\W", "", name_key(name))) is not None


def names_identifier(name: str) -> bool:
    return names_patient(name) or _LESION.fullmatch(re.sub(r"\W", "", name_key(name))) is not None


def find_column(table: pd.DataFrame, name: str) -> str | None:
    """The column of this name. Letter case, spaces and underscores matter only to break a tie."""
    if name in table:
        return name
    key = name_key(name)
    matches = [column for column in table.columns.tolist() if name_key(column) == key]
    if len(matches) > 1:
        raise InputError(
            f"Several columns are called {name!r}: {listed(matches)}. Rename all but one, or "
            "give one of these names exactly."
        )
    return next(iter(matches), None)


def require_column(table: pd.DataFrame, name: str, source: object) -> str:
    column = find_column(table, name)
    if column is None:
        raise no_such_column(table, name, source)
    return column


def no_such_column(table: pd.DataFrame, name: str, source: object) -> InputError:
    by_key = {name_key(column): column for column in table.columns}
    close = [by_key[key] for key in get_close_matches(name_key(name), by_key)]
    hint = f"Did you mean {listed(close)}?" if close else f"It has {listed(table.columns, 10)}."
    if len(table.columns) and table.iloc[:, 0].astype(str).str.lower().eq(name.lower()).any():
        hint = "It has a row of that name: transpose it, to one row a lesion."
    return InputError(f"{source} has no column {name!r}. {hint}")
