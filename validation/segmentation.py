"""Outlines of hard phantoms against their known truth, and how often a poor one is flagged."""

from collections import Counter

import numpy as np

from sureness.errors import LesionError
from sureness.phantoms.hard import KINDS, hard_phantom
from sureness.segmentation.repeats import dice
from sureness.segmentation.seeded import segment
from validation.tables import Table

DRAWS = {5: 10, 10: 10, 20: 10, 50: 4, 100: 1}
"""Phantoms of each kind, by diameter in mm."""


def study() -> list[Table]:
    rows = []
    counts: Counter[tuple[bool, bool]] = Counter()
    for k, kind in enumerate(KINDS):
        cells = []
        for diameter_mm, n in DRAWS.items():
            if kind == "thin rim" and diameter_mm < 8:
                cells.append("")
                continue
            rngs = np.random.default_rng([k, diameter_mm]).spawn(n)
            overlaps, flagged = np.transpose([_trial(kind, diameter_mm, rng) for rng in rngs])
            good = overlaps >= (0.9 if diameter_mm >= 8 else 0.8)
            counts.update(zip(good, flagged > 0, strict=True))
            cells.append(f"{np.median(overlaps):.2f} ({good.sum()}/{n})")
        rows.append((kind, *cells))
    flags = [
        (name, str(counts[good, True]), str(counts[good, False]))
        for name, good in (("On target", True), ("Below target", False))
    ]
    return [
        Table(
            "Segmentation: median Dice, and how many reach 0.90 (0.80 under 8 mm)",
            ("Phantom", *(f"{diameter_mm} mm" for diameter_mm in DRAWS)),
            rows,
        ),
        Table("Segmentation: flags", ("Outline", "Flagged or refused", "Not flagged"), flags),
    ]


def _trial(kind: str, diameter_mm: float, rng: np.random.Generator) -> tuple[float, bool]:
    """A refusal counts as a Dice of 0."""
    scan, truth, seed = hard_phantom(kind, diameter_mm, rng)
    try:
        lesion = segment(scan, seed_ras=seed)
    except LesionError:
        return 0.0, True
    return dice(lesion, truth), bool(lesion.flags)
