"""One output folder from any number of results."""

import json
import math
import platform
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

import numpy as np

from sureness.files import OutputFolder, file_hash

if TYPE_CHECKING:
    from sureness.report.page import Section

FORMAT = 1
LIBRARIES = ("sureness", "numpy", "scipy", "pandas", "scikit-learn", "numba", "pydicom", "nibabel")


class Saveable(Protocol):
    kind: ClassVar[str]
    own_files: ClassVar[tuple[str, ...]]
    """Patterns of all that this kind of result can write, and so replaces."""

    def files(self) -> Mapping[str, bytes]:
        """Tables and models, by file name."""

    def summary(self) -> dict[str, Any]:
        """Entries for summary.json."""

    def section(self) -> "Section":
        """The result's part of the report."""


def save_results(
    folder: OutputFolder,
    results: Sequence[Saveable],
    *,
    report: bool = True,
    banner: str | None = None,
) -> None:
    """Write the results' files, summary.json and, if asked, the report with its figures."""
    summary: dict[str, Any] = {
        "format": FORMAT,
        "analyses": [result.kind for result in results],
        "versions": {"python": platform.python_version()} | {n: version(n) for n in LIBRARIES},
        "inputs": [{"name": path.name, "sha256": file_hash(path)} for path in folder.inputs],
    }
    files: dict[str, bytes] = {}
    for result in results:
        files |= result.files()
        summary |= result.summary()
    if "settings" not in summary:  # only an evaluation has its entries at the top
        summary["settings"] = summary[results[0].kind]["settings"]
    files["summary.json"] = json_bytes(summary)
    folder.check(*files, *(["report.html"] if report else []))
    _keep_other_analyses(folder, summary["analyses"])
    outdated = ["report.html", *(pattern for result in results for pattern in result.own_files)]
    for name in folder.names():
        if name not in files and any(fnmatchcase(name, pattern) for pattern in outdated):
            folder.discard(name)
    for name, content in files.items():
        folder.write(name, content)
    if report:
        _write_report(folder, [result.section() for result in results], banner)


def _keep_other_analyses(folder: OutputFolder, analyses: list[str]) -> None:
    """Results that are not replaced keep their report and summary, under longer names."""
    if not folder.holds("summary.json"):
        return
    earlier = json.loads((folder.path / "summary.json").read_bytes())["analyses"]
    if not set(earlier) <= set(analyses):
        for name in filter(folder.holds, ("summary.json", "report.html")):
            longer = name.replace(".", f"-{'-'.join(earlier)}.")
            folder.write(longer, (folder.path / name).read_bytes())


def json_bytes(entries: Mapping[str, Any]) -> bytes:
    return json.dumps(_plain(entries), indent=1, ensure_ascii=False).encode()


def _write_report(folder: OutputFolder, sections: list["Section"], banner: str | None) -> None:
    from sureness.report.page import render_figure, render_page

    drawings = {name: draw for section in sections for name, draw in section.figures.items()}
    pictures = {name: render_figure(draw) for name, draw in drawings.items()}
    for name, picture in pictures.items():
        folder.write(f"figures/{name}.svg", picture.svg)
        folder.write(f"figures/{name}.png", picture.png)
    folder.write("report.html", render_page(sections, pictures, banner).encode())


def _plain(value: Any) -> Any:
    """What strict JSON can hold: an undefined number is null, and a path is its last part."""
    match value:
        case Mapping():
            return {str(key): _plain(item) for key, item in value.items()}
        case list() | tuple():
            return [_plain(item) for item in value]
        case np.ndarray() | np.generic():
            return _plain(value.tolist())
        case Path():
            return value.name
        case float() if not math.isfinite(value):
            return None
    return value
