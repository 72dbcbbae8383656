"""An account of what a study's path holds."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from sureness.image import Study
from sureness.readers.geometry import describe_grid
from sureness.readers.source import Finding


@dataclass(frozen=True, eq=False, repr=False)
class Inspection:
    """Its text shows series descriptions, so it is for the screen and not for saved results."""

    path: Path
    findings: tuple[Finding, ...]
    study: Study | None
    problem: str | None
    """Why there is no study."""

    def __repr__(self) -> str:
        lines = [str(self.path)]
        if self.study:
            lines += [f"  {label:<8} {text}" for label, text in _facts(self.study)]
        for title, used in (("Used" if self.study else "Chosen", True), ("Left out", False)):
            if listed := [_line(finding) for finding in self.findings if finding.used == used]:
                lines += ["", title, *listed]
        if self.problem:
            lines += ["", f"Cannot be read: {self.problem}"]
        # A header's text must not steer the terminal.
        return "\n".join("".join(filter(str.isprintable, line)) for line in lines)


def _facts(study: Study) -> Iterator[tuple[str, str]]:
    yield "Frames", f"{study.signal.shape[0]}, of which {study.pre_contrast} before contrast"
    if study.start_times is None:
        yield "Times", "unknown: give `times`, or the features that need them will be empty"
    else:
        yield "Times", ", ".join(f"{round(time, 1):g}" for time in study.start_times) + " s"
    yield "Grid", describe_grid(study.grid)
    yield "Extent", study.grid.describe_extent()
    field = f"{study.field_strength_t:g} T" if study.field_strength_t else None
    if scanner := ", ".join(filter(None, [study.manufacturer, field])):
        yield "Scanner", scanner
    for note in study.notes:
        yield "Note", note


def _line(finding: Finding) -> str:
    description = f' "{finding.description}"' if finding.description else ""
    content = f" ({finding.content})" if finding.content else ""
    reason = f": {finding.reason}" if finding.reason else ""
    return f"  {finding.name}{description}{content}{reason}"
