"""Results on standard output and notes on standard error, in which users' text stays text."""

import math
from numbers import Integral, Real
from pathlib import Path
from typing import TYPE_CHECKING

from rich.box import SIMPLE_HEAD
from rich.console import Console
from rich.table import Table

from sureness.progress import printable, say, say_notes
from sureness.wording import count

if TYPE_CHECKING:
    import pandas as pd

    from sureness.api.evaluation_result import Evaluation
    from sureness.api.extraction import Extraction
    from sureness.api.prediction import Predictions
    from sureness.api.robustness import Robustness
    from sureness.evaluation.measures.validation import Validation

_MOST_ROWS = 40
_MOST_PREDICTIONS = 10
_CELL_WIDTH = 80

# So wide that no number is ever cut short to fit.
_console = Console(markup=False, highlight=False, emoji=False, width=10_000)


def print_results(
    out: Path,
    no_report: bool,
    extraction: "Extraction | None" = None,
    evaluation: "Evaluation | None" = None,
    robustness: "Robustness | None" = None,
) -> int:
    """Print each step's results, and return the exit status."""
    if extraction:
        print_table(extraction.overview(), "Extraction")
    if evaluation:
        print_table(evaluation.overview(), "Classification and sureness")
        if evaluation.predictions is not None:
            _print_new_lesions(evaluation.predictions, evaluation.validation)
    if robustness:
        say_notes(robustness.notes)
        title = f"Features by outcome, across {robustness.analysis.condition}"
        print_table(robustness.overview(), title)
        print_lines("", robustness.findings[0])
    if evaluation:  # last, where a terminal leaves it in view
        print_lines("", *evaluation.answer, "")
        say_notes(evaluation.notes)
    say(f"Results: {out}" if no_report else f"Report: {out / 'report.html'}")
    return 1 if extraction and extraction.counts["failed"] else 0


def print_predictions(scored: "Predictions") -> None:
    _print_new_lesions(scored.table, scored.validation)
    say_notes([*scored.cautions, *scored.notes])


def _print_new_lesions(table: "pd.DataFrame", validation: "Validation | None") -> None:
    from sureness.evaluation.stored.model import DISCLAIMER

    shown = table.filter(regex=r"^id$|_(output|sureness|positive)$")
    # The published estimate is shown only where there is no other.
    superseded = [name.replace("_corrected_", "_") for name in shown.filter(like="_corrected_")]
    shown = shown.drop(columns=superseded, errors="ignore")
    print_table(shown, f"Predictions for {count(len(table), 'lesion')}", _MOST_PREDICTIONS)
    if noted := int((table.notes != "").sum()):
        say_notes([f"Read the column of notes, which has one for {count(noted, 'lesion')}."])
    if validation:
        print_table(validation.overview(), validation.title)
    print_lines(DISCLAIMER)


def print_draft(found: "pd.DataFrame", manifest: Path) -> int:
    """Print the studies that were found, and return the exit status."""
    problems = found.pop("problem").loc[lambda problem: problem != ""]
    print_table(found.drop(problems.index), f"Readable: {len(found) - len(problems):,} studies")
    say(*(f"Cannot be read, {name}: {problem}" for name, problem in problems.items()))
    say(f"Wrote {manifest}. Fill in the seeds, or click them in `sureness view`.")
    return 1 if len(problems) else 0


def print_table(frame: "pd.DataFrame", title: str, most_rows: int = _MOST_ROWS) -> None:
    """The first rows of a result. The index is shown if it means anything."""
    if frame.index.name is not None or frame.index.dtype.kind != "i":
        frame = frame.reset_index(names=[name or "" for name in frame.index.names])
    table = Table(box=SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
    for name, values in frame.items():
        table.add_column(_cell(name), justify="right" if values.dtype.kind in "fiu" else "left")
    for row in frame.head(most_rows).itertuples(index=False):
        table.add_row(*map(_cell, row))
    print_lines(title)
    _console.print(table)
    if len(frame) > most_rows:
        print_lines(f"... and {len(frame) - most_rows:,} more rows")


def print_lines(*lines: str) -> None:
    for line in lines:
        print(printable(line, _console.encoding))


def _cell(value: object) -> str:
    if value is None or (isinstance(value, Real) and math.isnan(value)):
        return "n/a"
    if isinstance(value, Real) and not isinstance(value, Integral):
        return f"{value:.1e}" if 0 < abs(float(value)) < 5e-4 else f"{value:z.3f}"
    text = str(value)
    text = text if len(text) <= _CELL_WIDTH else text[: _CELL_WIDTH - 3] + "..."
    return printable(text, _console.encoding)
