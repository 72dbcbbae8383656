"""What a cell means: text, a number, a level of a category, or nothing."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sureness.errors import InputError

Cells: TypeAlias = pa.ChunkedArray
"""One column as stripped text, without nulls."""

NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
FORMULA = r"'*[=+\-@\t\r]"
"""The start of a cell that a spreadsheet would run, after any apostrophes that guard it."""

_NO_TEXT = ("", "na", "n/a", "nan", "null", "<na>", "#n/a", "#value!", "#div/0!", "#num!", "#ref!")
# These can be levels of a category ("none", "-"), so they are missing only among numbers.
_NO_NUMBER = pa.array(
    [*_NO_TEXT, "none", "-nan", "-", "--", "–", "\N{EM DASH}", ".", "?", "#null!", "#name?"]
    + [sign + word for sign in ("", "+", "-") for word in ("inf", "infinity")]
)
_SPACED = r"^[+-]?\d{1,3}([ '\x{2019}\x{a0}\x{202f}\x{2009}]\d{3})+(\.\d*)?$"
_COMMA_GROUPED = r"^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$"
_MEANT_AS_NUMBER = (
    r"^[+\-−–(<>~]? ?(\d*|\d{1,3}([., '\x{2019}\x{a0}\x{202f}\x{2009}]\d{3})+)"
    r"[.,]?\d+([eE][+-]?\d+)? ?[%)-]?$"
)


def cell_text(value: Any) -> str:
    """One value as text that reads back as the same value: 3.0 is "3", and NaN is empty."""
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else str(value).removesuffix(".0")
    return str(value).strip()


def cells_of(table: pd.DataFrame, column: str) -> Cells:
    """A column of any type as text."""
    values = table[column]
    if isinstance(values.dtype, pd.StringDtype):
        text = pc.utf8_trim_whitespace(pc.fill_null(pa.array(values, pa.large_string()), ""))
    else:
        text = pa.array([cell_text(value) for value in values.array], pa.large_string())
    return pa.chunked_array(text)


def to_text(table: pd.DataFrame, column: str) -> NDArray[np.str_]:
    """A column as it is written, with "" for a missing value."""
    codes, distinct = _distinct(table, column)
    return np.array(distinct, dtype=str)[codes]


def to_levels(table: pd.DataFrame, column: str) -> NDArray[np.str_]:
    """A column of categories, with one spelling (the first met) for each level."""
    codes, distinct = _distinct(table, column)
    spellings: dict[str, str] = {}
    levels = [spellings.setdefault(level_key(text), text) for text in distinct]
    return np.array(levels, dtype=str)[codes]


def level_key(text: str) -> str:
    """Equal for two spellings of one level: "Benign" and "benign ", or "1", "1.0" and "TRUE"."""
    words = unicodedata.normalize("NFKC", text).casefold().split()
    key = re.sub(r"^([+-]?\d+)[.,]0+$", r"\1", " ".join(words))
    return {"true": "1", "false": "0"}.get(key, key)


def _distinct(table: pd.DataFrame, column: str) -> tuple[NDArray[np.int32], list[str]]:
    encoded = cells_of(table, column).combine_chunks().dictionary_encode()
    texts = ["" if text.lower() in _NO_TEXT else text for text in encoded.dictionary.to_pylist()]
    return encoded.indices.to_numpy(), texts


def to_numbers(table: pd.DataFrame, column: str, source: object) -> NDArray[np.float64]:
    """A column as floats, with NaN where a value is missing or infinite. Other text is refused."""
    numbers, unread = parse_numbers(table, column)
    if unread.any():
        first, others = int(unread.argmax()), int(unread.sum()) - 1
        text = cells_of(table, column)[first].as_py()
        remedy = (
            "A comma can mark decimals or thousands: write numbers as 1234.5."
            if re.fullmatch(r"[+-]?[\d.]*,[\d,.]+", text)
            else "Correct it, or empty the cell if the value is missing."
        )
        more = f" (nor are {others:,} more in that column)" if others else ""
        raise InputError(
            f"{source}, row {table.index[first]}, column {column!r}: {text[:60]!r} is not a "
            f"number{more}. {remedy}"
        )
    return numbers


def parse_numbers(
    table: pd.DataFrame, column: str
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """The finite numbers in a column, and which cells are neither a number nor missing."""
    if table[column].dtype.kind in "fiub":
        numbers = table[column].to_numpy(np.float64, na_value=np.nan)
        unread = np.zeros(len(numbers), dtype=bool)
    else:
        numbers, unread = _parse_text(cells_of(table, column))
    return np.where(np.isfinite(numbers), numbers, np.nan), unread


def _parse_text(cells: Cells) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    missing = pc.equal(cells, "")
    try:  # nearly every column of numbers is this plain
        numbers = pc.cast(pc.if_else(missing, "nan", cells), pa.float64())
        return numbers.to_numpy(), np.zeros(len(cells), dtype=bool)
    except pa.ArrowInvalid:
        cells = _without_grouping(pc.replace_substring_regex(cells, r"^[−–](\.?\d)", r"-\1"))
    readable = pc.match_substring_regex(cells, NUMBER)
    numbers = pc.cast(pc.if_else(readable, cells, "nan"), pa.float64())
    missing = pc.is_in(pc.utf8_lower(cells), _NO_NUMBER)
    return numbers.to_numpy(), ~pc.or_(readable, missing).to_numpy()


def _without_grouping(cells: Cells) -> Cells:
    """Remove thousands separators. A comma is one only if the column shows it, as in 1,234.5."""
    grouped = pc.match_substring_regex(cells, _SPACED)
    commas = pc.match_substring_regex(cells, _COMMA_GROUPED)
    if pc.any(pc.match_substring_regex(cells.filter(commas), r"\.|,.*,")).as_py():
        grouped = pc.or_(grouped, commas)
    return pc.if_else(grouped, pc.replace_substring_regex(cells, r"[^\d.+-]", ""), cells)


def holds_numbers(table: pd.DataFrame, column: str) -> bool:
    """Whether a column is meant to be numbers: half or more of its filled cells look like one."""
    cells = cells_of(table, column)
    cells = cells.filter(pc.invert(pc.is_in(pc.utf8_lower(cells), _NO_NUMBER)))
    return 2 * count_matches(cells, _MEANT_AS_NUMBER) >= len(cells) > 0


def count_matches(cells: Cells, pattern: str) -> int:
    return pc.sum(pc.match_substring_regex(cells, pattern)).as_py() or 0


def listed(names: Iterable[object], most: int = 6) -> str:
    """A few names, quoted, and the number of the rest."""
    texts = [str(name) for name in names]
    shown = ", ".join(repr(text[:80]) for text in texts[:most])
    return shown if len(texts) <= most else f"{shown} and {len(texts) - most:,} more"
