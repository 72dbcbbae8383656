"""The report's section on extraction."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from math import isnan
from statistics import median
from typing import NamedTuple

from sureness.catalogue import CATALOGUE
from sureness.cohort.case import Case
from sureness.cohort.manifest import Manifest
from sureness.cohort.records import Record
from sureness.cohort.repeatability import GOOD_ICC, SeedAgreement
from sureness.cohort.store import LesionStore
from sureness.plots.overlay import shrink_overlay
from sureness.plots.overlay_agreement import seed_agreement_figure
from sureness.report.page import Section
from sureness.settings import ExtractionSettings

GALLERY_SIZE = 150
"""More pictures would make the page slow to open and too large to mail."""
SHOWN_AT_FIRST = 12


class Entry(NamedTuple):
    case: Case
    record: Record
    overlay: str | None

    @property
    def doubtful(self) -> bool:
        settled = self.case.decision == "accepted" and not self.case.accepted_earlier
        return bool(self.record.flags) and not settled

    @property
    def diameter_mm(self) -> float:
        return self.record.features["S2_effective_diameter"]


def extraction_section(
    manifest: Manifest,
    records: Mapping[str, Record],
    store: LesionStore | None,
    settings: ExtractionSettings,
    notes: Sequence[str],
    agreement: SeedAgreement | None,
) -> Section:
    entries = [
        Entry(case, records[case.id], store.name("overlay", case.id) if store else None)
        for case in manifest.cases
    ]
    measured = [entry for entry in entries if entry.record.status == "ok"]
    measured.sort(key=lambda entry: -entry.doubtful * len(entry.record.flags))
    studies = Counter(entry.case.study for entry in measured)
    figures = {}
    if agreement and agreement.features["icc"].notna().any():
        figures["seed-agreement"] = partial(seed_agreement_figure, agreement)
    context = {
        "n_lesions": len(entries),
        "measured": measured,
        "failed": [entry for entry in entries if entry.record.status == "failed"],
        "n_rejected": sum(entry.record.status == "rejected" for entry in entries),
        "n_doubtful": sum(entry.doubtful for entry in measured),
        "n_masks": sum(bool(entry.case.location.mask) for entry in measured),
        "n_incomplete": sum(any(map(isnan, e.record.features.values())) for e in measured),
        "n_shared_studies": sum(n > 1 for n in studies.values()),
        "diameters": sorted(entry.diameter_mm for entry in measured),
        "median": median,
        "time_rules": Counter(entry.record.time_rule for entry in measured),
        "motions": [mm for entry in measured if (mm := entry.record.motion_mm or 0) >= 0],
        "standings": Counter(feature.standing for feature in CATALOGUE),
        "gallery": [
            (entry, shrink_overlay(store.read("overlay", entry.case.id)))
            for entry in measured[:GALLERY_SIZE]
            if store
        ],
        "shown_at_first": SHOWN_AT_FIRST,
        "agreement": agreement,
        "has_icc": bool(figures),
        "good_icc": GOOD_ICC,
        "settings": settings,
        "remarks": notes,
    }
    return Section("Outlines", "extraction.html", context, figures)
