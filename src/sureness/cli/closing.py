"""The last line of a command."""

import sys
from pathlib import Path

from sureness.cli.printing import print_lines


def print_written(out: Path, *, report: bool) -> None:
    print_lines([f"Report: {out / 'report.html'}" if report else f"Results: {out}"], sys.stdout)
