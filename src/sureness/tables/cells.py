"""What a cell means: text, a number, a level of a category, or nothing."""

import re
import unicodedata
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sureness import limits
from sureness.errors import InputError

Cells: TypeAlias = pa.Array
"""Stripped text, without nulls."""
Texts = NDArray[np.str_]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

NUMBER = r"^[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?$"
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


def cells_of(values: pd.Series) -> Cells:
    """A column of any type as text."""
    if isinstance(values.dtype, pd.StringDtype):
        parts = pa.chunked_array(pa.array(values.array, pa.large_string()))
        return pc.utf8_trim_whitespace(parts.combine_chunks().fill_null(""))
    return pa.array([cell_text(value) for value in values.array], pa.large_string())


def distinct_texts(values: pd.Series) -> tuple[NDArray[np.int32], list[str]]:
    """Each cell's place among the distinct texts, and those; "" stands for a missing value."""
    encoded = cells_of(values).dictionary_encode()
    texts = ["" if text.lower() in _NO_TEXT else text for text in encoded.dictionary.to_pylist()]
    return encoded.indices.to_numpy(), texts


def to_text(values: pd.Series) -> Texts:
    """A column as it is written, with "" for a missing value."""
    return _as_array(values, *distinct_texts(values))


def to_levels(values: pd.Series) -> Texts:
    """A column of categories, with one spelling (the first met) for each level."""
    codes, distinct = distinct_texts(values)
    spellings: dict[str, str] = {}
    levels = [spellings.setdefault(level_key(text), " ".join(text.split())) for text in distinct]
    return _as_array(values, codes, levels)


def _as_array(values: pd.Series, codes: NDArray[np.int32], texts: list[str]) -> Texts:
    """NumPy gives every cell the room of the longest."""
    lengths = np.array([len(text) for text in texts], int)[codes]
    if lengths.max(initial=0) * len(codes) > limits.SMALL_COLUMN:
        place = f"Row {values.index[lengths.argmax()]} of column {values.name!r}"
        limits.NAME_LETTERS.check(lengths.max(), place)
    return np.array(texts, dtype=str)[codes]


def level_key(text: str) -> str:
    """Equal for two spellings of one level: "Benign" and "benign ", or "1", "1.0" and "TRUE"."""
    words = unicodedata.normalize("NFKC", text).casefold().split()
    key = re.sub(r"^([+-]?\d+)[.,]0+$", r"\1", " ".join(words))
    return {"true": "1", "false": "0"}.get(key, key)


def id_key(text: str) -> str:
    """Equal for "P007" and "p7": spreadsheets drop leading zeros, and people mix letter case."""
    return re.sub(r"(?<![\d.,])0+(?=\d)", "", level_key(text))


def to_numbers(values: pd.Series, source: object) -> Floats:
    """A column as floats, with NaN where a value is missing or infinite. Other text is refused."""
    numbers, unread = parse_numbers(values)
    if unread.any():
        first, others = int(unread.argmax()), int(unread.sum()) - 1
        text = cells_of(values)[first].as_py()
        remedy = (
            "A comma can mark decimals or thousands: write numbers as 1234.5."
            if re.fullmatch(r"[+-]?[\d.]*,[\d,.]+", text)
            else "Correct it, or empty the cell if the value is missing."
        )
        more = f" (nor are {others:,} more in that column)" if others else ""
        raise InputError(
            f"{source}, row {values.index[first]}, column {values.name!r}: {text[:60]!r} is not "
            f"a number{more}. {remedy}"
        )
    return numbers


def parse_numbers(values: pd.Series) -> tuple[Floats, Flags]:
    """The finite numbers in a column, and which cells are neither a number nor missing."""
    unread = np.zeros(len(values), dtype=bool)
    if values.dtype.kind in "fiub":
        numbers = values.to_numpy(np.float64, na_value=np.nan)
    else:
        try:  # nearly every column of numbers is this plain
            numbers = _floats(cells := cells_of(values), pc.binary_length(cells).to_numpy() > 0)
        except pa.ArrowInvalid:
            cells = _without_grouping(_in_ascii(cells))
            readable = matching(cells, NUMBER)
            numbers, unread = _floats(cells, readable), ~readable & ~_is_missing(cells)
    return np.where(np.isfinite(numbers), numbers, np.nan), unread


def _floats(cells: Cells, readable: Flags) -> Floats:
    numbers = np.full(len(cells), np.nan)
    numbers[readable] = (cells if readable.all() else cells.filter(readable)).cast(pa.float64())
    return numbers


def _is_missing(cells: Cells) -> Flags:
    return np.asarray(pc.is_in(pc.utf8_lower(cells), _NO_NUMBER))


def _in_ascii(cells: Cells) -> Cells:
    """Typeset minus signs and full-width digits. Normalising all would turn 10² into 102."""
    wide = matching(cells, r"^[\x{ff0b}-\x{ff19}.-]+$")
    cells = pc.if_else(wide, pc.utf8_normalize(cells, "NFKC"), cells)
    return pc.replace_substring_regex(cells, r"^[−–](\.?\d)", r"-\1")


def _without_grouping(cells: Cells) -> Cells:
    """Remove thousands separators. A comma is one in 1,234.5, and among counts such as 731."""
    grouped, commas = matching(cells, _SPACED), matching(cells, _COMMA_GROUPED)
    others = cells.filter(~commas)
    counts = matching(others, r"^-?\d{3}$").any() and not matching(others, r"\d{4}|[.,]\d").any()
    if counts or matching(cells.filter(commas), r"\.|,.*,").any():
        grouped = grouped | commas
    return pc.if_else(grouped, pc.replace_substring_regex(cells, r"[^\d.+-]", ""), cells)


def holds_numbers(values: pd.Series) -> bool:
    """Whether a column is meant to be numbers: half or more of its filled cells look like one."""
    cells = _in_ascii(cells_of(values))
    return bool(2 * matching(cells, _MEANT_AS_NUMBER).sum() >= (~_is_missing(cells)).sum() > 0)


def matching(cells: Cells, pattern: str) -> Flags:
    return np.asarray(pc.match_substring_regex(cells, pattern))
