"""From a manifest to the feature table, with masks and overlays."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import pandas as pd

from sureness.api.saving import REPEAT_TABLES, reserve, save
from sureness.cohort.batch import measure_cohort
from sureness.cohort.manifest import Manifest, read_manifest
from sureness.cohort.marks import apply_marks
from sureness.cohort.records import Record
from sureness.cohort.repeatability import SeedAgreement, seed_agreement
from sureness.cohort.store import LesionStore
from sureness.cohort.table import Carried, carried_columns, feature_table
from sureness.files import FEATURES, OutputFolder
from sureness.plots.overlay import draw_overlay
from sureness.progress import say_notes
from sureness.recipe import recipe_of
from sureness.settings import ExtractionSettings, Workers
from sureness.settings.keywords import settings_from, takes
from sureness.tables.writing import csv_bytes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from sureness.report.page import Section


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
    def counts(self) -> dict[str, int]:
        statuses = Counter(record.status for record in self.records.values())
        return {
            "ok": statuses["ok"],
            "flagged": sum(bool(record.flags) for record in self.records.values()),
            "failed": statuses["failed"],
            "rejected": statuses["rejected"],
        }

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
        save(out, self, self.manifest.sources, report=report)

    def files(self) -> dict[str, bytes]:
        tables = {FEATURES: self.table}
        if self.seed_agreement:
            tables |= zip(REPEAT_TABLES, self.seed_agreement, strict=True)
        return {name: csv_bytes(table) for name, table in tables.items()}

    def summary(self) -> dict[str, Any]:
        rules = Counter(record.time_rule for record in self.records.values() if record.time_rule)
        summary = {
            "settings": self.settings.record(),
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


@takes(ExtractionSettings)
def extract_cohort(
    manifest: Path | str,
    out: Path | str | None = None,
    *,
    id: str | None = None,
    group: str | None = None,
    labels: Path | str | None = None,
    sheet: str | None = None,
    report: bool = True,
    n_jobs: int = Workers.jobs,
    **options: Any,
) -> pd.DataFrame:
    """Segment each lesion of a manifest, and compute its 38 features.

    Studies are spread over processes, or over a Dask cluster while a client is active.

    Parameters
    ----------
    manifest
        A CSV or xlsx file with one row a lesion.
    out
        A folder for the table, masks, overlays and report. A second run resumes from it.

    Returns
    -------
    pandas.DataFrame
        As features.csv. A lesion that fails has the status "failed", and its reason in `notes`.

    Examples
    --------
    >>> table = sureness.extract_cohort(sureness.write_phantoms("phantoms", 1))
    >>> table[["id", "status"]].values.tolist()
    [['phantom-001', 'ok']]
    """
    settings = settings_from(ExtractionSettings, options)
    cohort = read_cohort(manifest, id=id, group=group, labels=labels, sheet=sheet)
    return extract_to(out, cohort, settings, report=report, n_jobs=n_jobs).table


class Cohort(NamedTuple):
    """A manifest with the workstation's marks, and the user's columns for the feature table."""

    manifest: Manifest
    carried: Carried
    sources: tuple[Path, ...]


def read_cohort(
    manifest: Path | str,
    *,
    id: str | None,
    group: str | None,
    labels: Path | str | None,
    sheet: str | None,
    label: str | None = None,
    pair: str | None = None,
) -> Cohort:
    marked = apply_marks(read_manifest(manifest, id_column=id, sheet=sheet))
    labels = Path(labels) if labels else None
    carried = carried_columns(marked, labels, group, label=label, pair=pair, sheet=sheet)
    say_notes(carried.notes)
    return Cohort(marked, carried, (*marked.sources, *filter(None, [labels])))


def extract_to(
    out: Path | str | None,
    cohort: Cohort,
    settings: ExtractionSettings,
    *,
    report: bool,
    n_jobs: int,
) -> Extraction:
    """As `sureness extract`. Without `out`, nothing is written."""
    if out is None:
        return extract(cohort, None, settings, n_jobs)
    with reserve(out, cohort.sources, extraction_files(settings), report=report) as folder:
        extraction = extract(cohort, folder, settings, n_jobs)
        folder.save([extraction])
    return extraction


def extract(
    cohort: Cohort, folder: OutputFolder | None, settings: ExtractionSettings, n_jobs: int
) -> Extraction:
    """Masks and overlays go into `folder` as they are made, and what is already there is reused."""
    store = LesionStore(folder, [case.id for case in cohort.manifest.cases]) if folder else None
    records = measure_cohort(cohort.manifest, store, settings, draw_overlay, n_jobs)
    return Extraction(cohort.manifest, settings, cohort.carried, records, store)


def extraction_files(settings: ExtractionSettings) -> dict[str, list[str]]:
    return {Extraction.kind: [FEATURES, *(REPEAT_TABLES if settings.seed_repeats else ())]}
