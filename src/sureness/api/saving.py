"""The one way to save: reserve the folder, work, and replace its results together."""

import json
import math
import platform
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol

import numpy as np

from sureness.errors import InputError
from sureness.files import FEATURES, STALE, OutputFolder, digest, file_hash, write_together
from sureness.privacy import hide_paths
from sureness.progress import say
from sureness.wording import name_some

if TYPE_CHECKING:
    from sureness.report.page import Section

FORMAT = 1
LIBRARIES = ("sureness", "numpy", "scipy", "pandas", "scikit-learn", "numba", "pydicom", "nibabel")
SUMMARY, REPORT = "summary.json", "report.html"
FROM_TRAINING = ("model.npz", "outputs.npz", "predictions.csv")
REPEAT_TABLES = ("seed_repeats.csv", "seed_icc.csv")
ROBUSTNESS_FILES = ("robustness.csv", "cases.csv", "equivalent.txt", "no-difference-found.txt")
FILES = {
    "extraction": (FEATURES, *REPEAT_TABLES, "figures/seed-agreement.*"),
    "evaluation": (
        *("lesions.csv", "instability.csv", "tiers.csv", "subgroups.csv", "conditions.csv"),
        *FROM_TRAINING,
        *("figures/overview.*", "figures/roc-published.*"),
        *("figures/roc.*", "figures/repeatability-profiles.*", "figures/metric-curves.*"),
        *("figures/calibration.*", "figures/*sureness-*", "figures/tiers-*"),
        *("figures/feature-selection.*", "figures/subgroups.*", "figures/conditions.*"),
    ),
    "robustness": (*ROBUSTNESS_FILES, "figures/robustness-*"),
}
"""Patterns of all that each kind of analysis can write, and so replaces."""


class Result(Protocol):
    kind: ClassVar[str]

    def files(self) -> Mapping[str, bytes]:
        """Tables and models, by file name."""

    def summary(self) -> dict[str, Any]:
        """Entries for summary.json."""

    def section(self) -> "Section":
        """The result's part of the report."""


@contextmanager
def reserve(
    out: Path | str, inputs: Sequence[Path], planned: Mapping[str, Iterable[str]], *, report: bool
) -> Iterator["ResultsFolder"]:
    """Keep other runs out of the folder, and refuse now what could not be saved after the work.

    `planned` has the names of the files that each kind of analysis will write.
    """
    folder = ResultsFolder(Path(out), inputs, report=report)
    with folder.reserved():
        folder.check(SUMMARY, STALE, *(name for names in planned.values() for name in names))
        if report:
            drawn = [p for kind in planned for p in FILES[kind] if p.startswith("figures/")]
            folder.check(REPORT, *folder.matching(*drawn))
        yield folder


def save(out: Path | str, result: Result, inputs: Sequence[Path], *, report: bool) -> None:
    """Save a result that is finished already."""
    with reserve(out, inputs, {}, report=report) as folder:
        folder.save([result])


class ResultsFolder(OutputFolder):
    """An output folder, in which summary.json and the report describe the newest results."""

    def __init__(self, path: Path, inputs: Sequence[Path], *, report: bool) -> None:
        super().__init__(path, inputs)
        self._report = report
        named = {source: f"[input {n}]" for n, source in enumerate(dict.fromkeys(inputs), 1)}
        self._inputs = [{"name": named[source], "sha256": file_hash(source)} for source in named]
        aliases = {form: named[source] for source in named for form in (source, source.resolve())}
        # The names that we give to files name nobody, and the report speaks of them.
        ours = {name for names in FILES.values() for name in names}
        self._hide = partial(hide_paths, aliases=aliases, harmless=ours)

    def save(self, results: Sequence[Result], banner: str | None = None) -> None:
        """Write the results' files, summary.json and, if asked, the report with its figures."""
        kinds = [result.kind for result in results]
        files = {name: content for result in results for name, content in result.files().items()}
        entries = {key: value for result in results for key, value in result.summary().items()}
        # Outputs from elsewhere come without a dataset, and replace nothing that training made.
        spared = FROM_TRAINING if "evaluation" in kinds and not entries["dataset"] else ()
        earlier = self._earlier_analyses(kinds)
        stale = self._stale_after(files, kinds, earlier, spared)
        summary = {
            "format": FORMAT,
            "analyses": kinds,
            "versions": {"python": platform.python_version()} | {n: version(n) for n in LIBRARIES},
            "inputs": self._inputs,
            "earlier": {kind: found.name for kind, found in earlier.items()},
            "stale": stale,
            # Only an evaluation has its entries at the top.
            "settings": entries.get("settings") or entries[kinds[0]]["settings"],
        }
        files[SUMMARY] = json_bytes(summary | entries, self._hide)
        warning = f"{STALE} lists files in this folder that do not belong with these results"
        if self._report:
            banner = " ".join(filter(None, (banner, f"{warning}." if stale else None)))
            files |= self._report_files([result.section() for result in results], banner)
        patterns = [pattern for kind in kinds for pattern in FILES[kind] if pattern not in spared]
        replaced = dict.fromkeys(self.matching(*patterns, "report*.html", "summary-*.json"))
        kept = {name: text for found in earlier.values() for name, text in found.files.items()}
        self.publish(replaced | kept | files, stale)
        if left := sorted(self.stale(), key=lambda name: "/" in name):  # figures last
            say(f"Note: {warning}: {name_some(left, 6)}.")

    def _earlier_analyses(self, kinds: Sequence[str]) -> dict[str, "_Earlier"]:
        """The last save of each other kind of analysis. Its summary and report are kept."""
        found: dict[str, _Earlier] = {}
        last = _Earlier.read(self, SUMMARY)
        # Folders of the first release do not say which summary is whose.
        names = last and last.entries.get("earlier")
        for name in self.matching("summary-*.json"):
            if older := _Earlier.read(self, name):
                found |= {k: older for k in older.kinds if names is None or names.get(k) == name}
        if last:
            found |= dict.fromkeys(last.kinds, last)
        return {kind: one for kind, one in found.items() if kind not in kinds}

    def _stale_after(
        self,
        files: Mapping[str, bytes],
        kinds: Sequence[str],
        earlier: Mapping[str, "_Earlier"],
        spared: Sequence[str],
    ) -> list[str]:
        """The files that will stay, though they describe other data or a replaced analysis."""
        changed = any(self.read(name) not in (None, content) for name, content in files.items())
        table = digest(files[FEATURES]) if FEATURES in files else None
        table = table or next((source["sha256"] for source in self._inputs), None)
        # Nothing speaks against a table in memory, or one of this folder's own.
        familiar = {None, file_hash(self.path / FEATURES), file_hash(self.path / "outputs.npz")}
        own = self.matching(SUMMARY, REPORT, *(p for kind in kinds for p in FILES[kind]))
        was_stale = set(self.stale())
        stale = was_stale.difference(own, self.matching("report-*", "summary-*"))
        stale.update(name for name in spared if changed or name in was_stale)
        stale = {name for name in stale if (self.path / name).exists()}
        for kind, found in earlier.items():
            tables = familiar | {source["sha256"] for source in found.entries["inputs"]}
            other_data = kind != "extraction" and table not in tables
            if other_data:
                stale.update(filter(self.read, self.matching(*FILES[kind])))
            if other_data or found.stale or (changed and set(found.kinds) & set(kinds)):
                stale.update(found.files)
        return sorted(stale)

    def _report_files(self, sections: list["Section"], banner: str) -> dict[str, bytes]:
        from sureness.report.page import render_figure, render_page

        drawings = {name: draw for section in sections for name, draw in section.figures.items()}
        pictures = {name: render_figure(draw) for name, draw in drawings.items()}
        files = {REPORT: self._hide(render_page(sections, pictures, self._inputs, banner)).encode()}
        for name, picture in pictures.items():
            files |= {f"figures/{name}.svg": picture.svg, f"figures/{name}.png": picture.png}
        return files


class _Earlier(NamedTuple):
    """What an earlier save said of itself."""

    entries: dict[str, Any]
    kinds: list[str]
    name: str
    """Its summary's name from now on, such as summary-evaluation.json."""
    files: dict[str, bytes]
    """Its summary and report, under those longer names."""
    stale: bool

    @classmethod
    def read(cls, folder: OutputFolder, name: str) -> "_Earlier | None":
        if not (summary := folder.read(name)):
            return None
        entries = json.loads(summary)
        ending = "-".join(entries["analyses"])
        files = {f"summary-{ending}.json": summary}
        if report := folder.read(name.replace("summary", "report").replace("json", "html")):
            files[f"report-{ending}.html"] = report
        return cls(entries, entries["analyses"], next(iter(files)), files, name in folder.stale())


def save_named(files: Mapping[Path, tuple[bytes | None, str]], inputs: Iterable[Path]) -> None:
    """Write files that the user names, together. Each has its content and how its kind begins.

    Only an earlier file of that kind is replaced or, where there is no content, removed.
    """
    protected, changes = {source.resolve() for source in inputs}, []
    for path, (content, opening) in files.items():
        if path.resolve() in protected:
            objection = "is an input of this run"
        elif path.is_dir():
            objection = "is a folder, and this output is one file, such as results.csv"
        elif (start := _start_of(path)) and not re.match(opening, start):
            objection = "exists, and holds something else"
        else:
            changes.append((path, content))
            continue
        if content is not None:
            raise InputError(f"{path} {objection}. Choose another name for the output.")
    write_together(changes)


def _start_of(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            return file.read(2**16)
    except FileNotFoundError:
        return ""
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


def json_bytes(entries: Mapping[str, Any], hide: Callable[[str], str] = str) -> bytes:
    """Strict JSON, in which an undefined number is null. Each text passes through `hide`."""

    def plain(value: Any) -> Any:
        match value:
            case Mapping():
                return {str(key): plain(item) for key, item in value.items()}
            case list() | tuple():
                return [plain(item) for item in value]
            case np.ndarray() | np.generic():
                return plain(value.tolist())
            case str():
                return hide(value)
            case float() if not math.isfinite(value):
                return None
        return value

    return json.dumps(plain(entries), indent=1, ensure_ascii=False).encode()
