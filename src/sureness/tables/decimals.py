"""Decimal commas, settled once for a whole table."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from sureness.errors import InputError
from sureness.tables.cells import Cells, count_matches

_SIGN = r"^[+\-−–]?"
_WITH_COMMA = _SIGN + r"(\d*|\d{1,3}([. \x{a0}\x{202f}]\d{3})+),\d+([eE][+-]?\d+)?$"
_WITH_POINT = _SIGN + r"(\d*|\d{1,3}(,\d{3})+)\.\d+([eE][+-]?\d+)?$"
_EITHER_COMMA = _SIGN + r"[1-9]\d{0,2},\d{3}$"
_EITHER_POINT = _SIGN + r"[1-9]\d{0,2}\.\d{3}$"
_POINT_GROUPED = _SIGN + r"[1-9]\d{0,2}(\.\d{3})+(,\d+)?$"


def with_decimal_points(
    columns: Mapping[str, Cells], rows: NDArray[np.int64], separator: str, path: Path
) -> dict[str, Cells]:
    """The columns, with points for commas if most columns that show a decimal mark use a comma.

    1,234 and 1.234 show nothing. The first is otherwise left as text, to be refused if it is needed
    as a number. The second is refused here, in any table that may use the point for thousands.
    """
    commas = sum(_shows(cells, _WITH_COMMA, _EITHER_COMMA) for cells in columns.values())
    if not commas and separator != ";":
        return dict(columns)
    points = sum(_shows(cells, _WITH_POINT, _EITHER_POINT) for cells in columns.values())
    if points and points >= commas:
        return dict(columns)
    for name, cells in columns.items():
        doubtful = pc.match_substring_regex(cells, _EITHER_POINT).to_numpy()
        if doubtful.any() and not (_groups(cells) or _shows(cells, _WITH_POINT, _EITHER_POINT)):
            first = int(doubtful.argmax())
            raise InputError(
                f"{path}, row {rows[first]}, column {name!r}: in a table with semicolons or "
                f"decimal commas, the point in {cells[first]} can mark decimals or thousands. "
                "Save the table as xlsx, or with decimal commas and no thousands separators."
            )
    return {name: _converted(cells) if commas else cells for name, cells in columns.items()}


def _shows(cells: Cells, mark: str, ambiguous: str) -> bool:
    found = count_matches(cells, mark)
    return found > 0 and found > count_matches(cells, ambiguous)


def _groups(cells: Cells) -> bool:
    """Whether the column shows that its points mark thousands, as 1.234,5 does."""
    return _shows(cells, _POINT_GROUPED, _EITHER_POINT)


def _converted(cells: Cells) -> Cells:
    numbers = pc.match_substring_regex(cells, _WITH_COMMA)
    plain = cells
    if count_matches(cells, r"[. \x{a0}\x{202f}]"):
        plain = pc.replace_substring_regex(cells, r"[. \x{a0}\x{202f}]", "")
        if _groups(cells):
            numbers = pc.or_(numbers, pc.match_substring_regex(cells, _POINT_GROUPED))
    return pc.if_else(numbers, pc.replace_substring(plain, ",", "."), cells)
