"""From a manifest to the feature table, with masks and overlays."""

from collections import Counter
from contextlib import nullcontext
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import pandas as pd

from sureness.api.saving import save_results
from sureness.cohort.batch import measure_cohort
from sureness.cohort.manifest import Manifest, read_manifest
from sureness.cohort.marks import apply_marks
from sureness.cohort.measuring import DEFAULTS
from sureness.cohort.records import Record
from sureness.cohort.repeatability import SeedAgreement, seed_agreement
from sureness.cohort.store import LesionStore
from sureness.cohort.table import Carried, carried_columns, feature_table
from sureness.files import OutputFolder
from sureness.plots.overlay import draw_overlay
from sureness.progress import console
from sureness.recipe import recipe_of
from sureness.settings import ExtractionSettings
from sureness.tables.writing import csv_bytes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from sureness.report.page import Section

FEATURES = "features.csv"
REPEAT_TABLES = ("seed_repeats.csv", "seed_icc.csv")


@dataclass(frozen=True, eq=False, repr=False)
class Extraction:
    """Every lesion of a manifest, with its features or the reason why it has none."""

    manifest: Manifest
    settings: ExtractionSettings
    carried: Carried
    records: dict[str, Record]
    store: LesionStore | None
    """Where the masks and overlays are, if they were written."""

    kind: ClassVar = "extraction"
    own_files: ClassVar[tuple[str, ...]] = (FEATURES, *REPEAT_TABLES, "figures/seed-agreement.*")

    @cached_property
    def table(self) -> pd.DataFrame:
        """As features.csv."""
        return feature_table(self.carried.table, self.records, recipe_of(self.settings))

    @cached_property
    def seed_agreement(self) -> SeedAgreement | None:
        return seed_agreement(self.records)

    @property
    def notes(self) -> tuple[str, ...]:
        """About the cohort as a whole."""
        return self.carried.notes

    @property
    def failures(self) -> dict[str, str]:
        """Why each lesion that failed did, by id."""
        return {i: " ".join(r.notes) for i, r in self.records.items() if r.status == "failed"}

    @property
    def n_failed(self) -> int:
        return self.counts["failed"]

    @property
    def counts(self) -> dict[str, int]:
        statuses = Counter(record.status for record in self.records.values())
        return {
            "ok": statuses["ok"],
            "flagged": sum(bool(record.flags) for record in self.records.values()),
            "failed": statuses["failed"],
            "rejected": statuses["rejected"],
        }

    def column(self, name: str) -> str:
        """What the manifest's column of this name is called in the table."""
        return self.carried.renamed.get(name, name)

    def overview(self) -> pd.DataFrame:
        counts = self.counts
        row: dict[str, Any] = {"lesions": len(self.records), "measured": counts.pop("ok"), **counts}
        if self.seed_agreement:
            row["median seed Dice"] = self.seed_agreement.median_dice
        return pd.DataFrame([row])

    def plot_seed_agreement(self, ax: "Axes") -> "Axes":
        """Each feature's intraclass correlation across seeds. It needs `seed_repeats`."""
        from sureness.plots.overlay_agreement import plot_seed_agreement

        return plot_seed_agreement(self.seed_agreement, ax)

    def save(self, out: Path | str, report: bool = True) -> None:
        """Write the tables and report. Masks and overlays stay where `extract` wrote them."""
        save_results(OutputFolder(Path(out), self.manifest.sources), [self], report=report)

    def files(self) -> dict[str, bytes]:
        tables = {FEATURES: self.table}
        if self.seed_agreement:
            tables |= zip(REPEAT_TABLES, self.seed_agreement, strict=True)
        return {name: csv_bytes(table) for name, table in tables.items()}

    def summary(self) -> dict[str, Any]:
        rules = Counter(record.time_rule for record in self.records.values() if record.time_rule)
        summary = {
            "settings": asdict(self.settings),
            "lesions": self.counts,
            "time_rules": rules,
            "notes": self.notes,
        }
        if agreement := self.seed_agreement:
            summary["seed_repeats"] = {
                "median_dice": agreement.median_dice,
                "icc": agreement.features.set_index("feature")["icc"].to_dict(),
            }
        return {"extraction": summary}

    def section(self) -> "Section":
        from sureness.report.extraction import extraction_section

        return extraction_section(
            self.manifest, self.records, self.store, self.settings, self.notes, self.seed_agreement
        )

    def __repr__(self) -> str:
        return self.overview().to_string(index=False)

    def _repr_html_(self) -> str:
        return self.overview().to_html(index=False) + self.table.to_html(index=False, max_rows=10)


def extract(
    manifest: Manifest | Path | str,
    folder: OutputFolder | None = None,
    settings: ExtractionSettings = DEFAULTS,
    n_jobs: int = -1,
    *,
    labels: Path | None = None,
    group: str | None = None,
) -> Extraction:
    """Measure the manifest's lesions with the workstation's marks.

    Masks and overlays go into `folder` as they are made, and what is already there is reused.
    """
    rows = manifest if isinstance(manifest, Manifest) else read_manifest(manifest)
    marked = apply_marks(rows)
    carried = carried_columns(marked, labels, group)
    store = LesionStore(folder, [case.id for case in marked.cases]) if folder else None
    with folder.reserved() if folder else nullcontext():
        if folder:
            folder.protect(marked.sources)
            folder.check(
                FEATURES, "summary.json", *(REPEAT_TABLES if settings.seed_repeats else ())
            )
        records = measure_cohort(marked, store, settings, draw_overlay, n_jobs)
    return Extraction(marked, settings, carried, records, store)


def extract_to(
    manifest: Path | str,
    out: Path | str | None,
    settings: ExtractionSettings,
    *,
    id: str | None = None,
    group: str | None = None,
    labels: Path | str | None = None,
    report: bool = True,
    n_jobs: int = -1,
) -> Extraction:
    """`extract`, and with `out`, the whole output folder."""
    rows = read_manifest(manifest, id_column=id)
    labels = Path(labels) if labels else None
    if out is None:
        return extract(rows, None, settings, n_jobs, labels=labels, group=group)
    folder = OutputFolder(Path(out), [*rows.sources, *filter(None, [labels])])
    with folder.reserved():
        folder.check(*(["report.html"] if report else []))
        extraction = extract(rows, folder, settings, n_jobs, labels=labels, group=group)
        save_results(folder, [extraction], report=report)
    return extraction


def extract_cohort(
    manifest: Path | str,
    out: Path | str | None = None,
    *,
    id: str | None = None,
    group: str | None = None,
    labels: Path | str | None = None,
    report: bool = True,
    n_jobs: int = -1,
    **settings: Any,
) -> pd.DataFrame:
    """Segment each lesion of a manifest, and compute its 38 features.

    A lesion that fails has the status "failed" and its reason in `notes`. Studies are spread over
    processes, or over a Dask cluster while a client is active.

    Parameters
    ----------
    manifest
        A CSV or xlsx file with one row a lesion.
    out
        A folder for the table, masks, overlays and report. A second run resumes from it.
    id
        The column that identifies each lesion, if it is not named "id".
    group
        The column that identifies the patient, if its name does not say so.
    labels
        A second table whose columns are joined by identifier.
    report
        Whether `out` gets a report.
    n_jobs
        Cores to use; -1 is all.
    **settings
        `min_enhancement`, `seed_repeats`, `random_seed`, `grey_levels`, `quantisation` and
        `native_grid`, as in `sureness extract`.
    """
    chosen = ExtractionSettings(**settings)
    extraction = extract_to(
        manifest, out, chosen, id=id, group=group, labels=labels, report=report, n_jobs=n_jobs
    )
    for note in extraction.notes:
        console.print(note)
    return extraction.table
