"""Short accounts for the terminal, in which users' text stays text."""

import math
import numbers
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from rich.cells import cell_len

if TYPE_CHECKING:
    import pandas as pd

    from sureness.tables.dataset import Dataset

_MOST_LINES = 8
_MOST_ROWS = 40
_NAMES_WIDTH = 72
_CELL_WIDTH = 80


def print_dataset(dataset: "Dataset") -> None:
    """The classes, each column's role and the rows left out, on standard error."""
    about = dataset.summary()
    patients = f" of {about['n_groups']:,} patients" if about["n_groups"] else ""
    classes = (
        f"{about['n_' + side]:,} {side}" + ("" if about[side] == side else f" ({about[side]})")
        for side in ("positive", "negative")
    )
    lines = [f"{about['n_lesions']:,} lesions{patients}: {', '.join(classes)}"]
    lines += [f"  {role}: {_some(names)}" for role, names in dataset.columns_by_role().items()]
    if missing := [entry for entry in about["missing"] if entry["missing_values"]]:
        counts = [f"{e['missing_values']:,} in {e['by']} {e['level']}" for e in missing]
        lines.append(f"  missing values: {', '.join(counts[:_MOST_LINES])}")
    print_lines(lines, sys.stderr)
    print_left_out(dataset.left_out, dataset.notes)


def print_left_out(left_out: Iterable[tuple[str, str]], notes: Iterable[str] = ()) -> None:
    """Rows that were left out, by reason, and then any notes, on standard error."""
    from sureness.tables.dataset import by_reason

    reasons = list(by_reason(left_out).items())
    lines = [f"Left out, {_cut(why, 200)}: {_some(ids)}" for why, ids in reasons[:_MOST_LINES]]
    if rest := [name for _, ids in reasons[_MOST_LINES:] for name in ids]:
        lines.append(f"Left out for other reasons: {_some(rest)}")
    print_lines(lines + [f"Note: {_cut(note, 400)}" for note in notes], sys.stderr)


def print_table(frame: "pd.DataFrame", title: str) -> None:
    """The first rows of a result, on standard output. The index is shown if it means anything."""
    if frame.index.name is not None or frame.index.dtype.kind != "i":
        frame = frame.reset_index(names=[name or "" for name in frame.index.names])
    columns = []
    for name, values in frame.head(_MOST_ROWS).items():
        cells = [_printable(_cut(_cell(v), _CELL_WIDTH), sys.stdout) for v in (name, *values)]
        width = max(map(cell_len, cells))
        gaps = [" " * (width - cell_len(cell)) for cell in cells]
        right = values.dtype.kind in "fiu"
        padded = [g + c if right else c + g for c, g in zip(cells, gaps, strict=True)]
        columns.append([padded[0], "-" * width, *padded[1:]])
    lines = [title, *("  ".join(row).rstrip() for row in zip(*columns, strict=True))]
    if len(frame) > _MOST_ROWS:
        lines.append(f"... and {len(frame) - _MOST_ROWS:,} more rows")
    print_lines(lines, sys.stdout)


def print_written(out: Path, *, report: bool) -> None:
    print_lines([f"Report: {out / 'report.html'}" if report else f"Results: {out}"], sys.stderr)


def print_lines(lines: Iterable[str], stream: TextIO) -> None:
    for line in lines:
        print(_printable(line, stream), file=stream)


def _printable(text: str, stream: TextIO) -> str:
    """Control characters, and letters that the console lacks, become backslash escapes."""
    text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    encoding = stream.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def _cell(value: object) -> str:
    if isinstance(value, numbers.Real) and not isinstance(value, numbers.Integral):
        number = float(value)
        if math.isnan(number):
            return "n/a"
        return f"{number:.1e}" if 0 < abs(number) < 5e-4 else f"{number:z.3f}"
    return "n/a" if value is None else str(value)


def _cut(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."


def _some(names: Sequence[str]) -> str:
    """As many names as fit on a line, and how many there are."""
    shown = [_cut(names[0], _NAMES_WIDTH)]
    for name in names[1:]:
        if len(", ".join([*shown, name])) > _NAMES_WIDTH:
            return f"{', '.join(shown)}, ... ({len(names):,} in all)"
        shown.append(name)
    return ", ".join(shown)
