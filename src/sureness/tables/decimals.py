"""Decimal commas, settled once for a whole table."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from sureness.errors import InputError
from sureness.tables.cells import Cells, matching
from sureness.tables.names import names_identifier

_GROUPING = r"[. \x{a0}\x{202f}]"
_WITH_COMMA = rf"(\d*|\d{{1,3}}({_GROUPING}\d{{3}})+),\d+([eE][+-]?\d+)?"
_WITH_POINT = r"(\d*|\d{1,3}(,\d{3})+)\.\d+([eE][+-]?\d+)?"
_POINT_GROUPED = r"[1-9]\d{0,2}(\.\d{3})+(,\d+)?"


def with_decimal_points(
    cells: Cells, names: Sequence[str], rows: NDArray[np.intp], separator: str, path: Path
) -> Cells:
    """The cells, column after column, with points for commas if most columns show a decimal comma.

    1,234 and 1.234 show nothing. The first is otherwise left as text, until it is needed as a
    number. The second is settled here, in any table that may use the point for thousands.
    """
    if separator != ";" and not pc.any(pc.match_substring(cells, ",")).as_py():
        return cells
    may_be_numbers = np.array([[not names_identifier(name)] for name in names])

    def like(pattern: str) -> NDArray[np.bool_]:
        found = matching(cells, rf"^[+\-−–]?({pattern})$")
        return found.reshape(len(names), len(rows)) & may_be_numbers

    with_comma = like(_WITH_COMMA)
    commas = _in_column(with_comma & ~like(r"[1-9]\d{0,2},\d{3}"))
    if separator != ";" and not commas.any():
        return cells
    either = like(r"[1-9]\d{0,2}\.\d{3}")
    points = _in_column(like(_WITH_POINT) & ~either)
    if points.any() and points.sum() >= commas.sum():
        return cells
    grouped = like(_POINT_GROUPED)
    whole = commas.any() & ~_in_column(with_comma | like(r"\d{4,}"))
    thousands = ~points & (whole | _in_column(grouped & ~either))
    if (doubtful := either & ~(thousands | points)).any():
        column, row = np.argwhere(doubtful)[0]
        raise InputError(
            f"{path}, row {rows[row]}, column {names[column]!r}: in a table with semicolons or "
            f"decimal commas, the point in {cells[doubtful.argmax()]} can mark decimals or "
            "thousands. Save it as xlsx, or with decimal commas and no thousands separators."
        )
    numbers = (with_comma & commas.any()) | (grouped & thousands)
    plain = pc.replace_substring(pc.replace_substring_regex(cells, _GROUPING, ""), ",", ".")
    return pc.if_else(numbers.ravel(), plain, cells)


def _in_column(found: NDArray[np.bool_]) -> NDArray[np.bool_]:
    return np.any(found, axis=1, keepdims=True)
