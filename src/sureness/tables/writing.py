"""Users' text, kept as text in spreadsheets and file names."""

import hashlib
import re
from collections.abc import Iterable

import pandas as pd

from sureness.tables.cells import FORMULA, NUMBER

_PLAIN_NAME = re.compile(r"[A-Za-z0-9_]([A-Za-z0-9_.-]{0,98}[A-Za-z0-9_])?")
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)
_NUMBERS = re.compile(rf"{NUMBER[1:-1]}([ ,;]+{NUMBER[1:-1]})*")


def csv_bytes(frame: pd.DataFrame) -> bytes:
    """CSV at full precision, without the index. Text that a spreadsheet would run as a formula
    gets an apostrophe before it, which `read_table` takes off.
    """
    guarded = frame.copy(deep=False)
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind in "OU":
            values = frame.iloc[:, position]
            changes = {v: text for v in values.dropna().unique() if (text := _guarded(v)) is not v}
            if changes:
                guarded.isetitem(position, values.astype(object).replace(changes))
    header = [_guarded(str(name)) for name in frame.columns]
    text = guarded.to_csv(index=False, header=header, lineterminator="\r\n")
    # Excel reads UTF-8 only after a byte-order mark, which plain ASCII is better without.
    return text.encode("ascii" if text.isascii() else "utf-8-sig")


def _guarded(value: object) -> object:
    if isinstance(value, str) and re.match(FORMULA, value) and not _NUMBERS.fullmatch(value):
        return f"'{value}"
    return value


def safe_file_name(identifier: str, among: Iterable[str] = ()) -> str:
    """A file name without a suffix, which differs for different identifiers.

    A plain identifier stays as it is, and any other ends in "~" and a digest. Pass the cohort's
    identifiers as `among`, so that "a" and "A" also differ on disks that ignore letter case.
    """
    lower = identifier.lower()
    clashes = any(other != identifier and other.lower() == lower for other in among)
    if _PLAIN_NAME.fullmatch(identifier) and not _DEVICE.match(identifier) and not clashes:
        return identifier
    digest = hashlib.sha256(identifier.encode(errors="surrogatepass")).hexdigest()[:16]
    return f"{re.sub(r'[^A-Za-z0-9_-]+', '_', identifier)[:60].lstrip('-')}~{digest}"
