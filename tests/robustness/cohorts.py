"""Simulated cohorts with planted effects."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

import sureness
from sureness.catalogue import CATALOGUE


def cohort(sizes, seed=0, **aucs):
    """`sizes` maps conditions to (negative, positive); each feature has an AUC, or one for each."""
    rng = np.random.default_rng(seed)
    counts = np.ravel(list(sizes.values()))
    cells = np.repeat(np.arange(len(counts)), counts)
    table = pd.DataFrame({"y": cells % 2 == 1, "site": np.array(list(sizes))[cells // 2]})
    for name, auc in aucs.items():
        gap = np.sqrt(2) * ndtri(np.broadcast_to(auc, len(sizes)))
        table[name] = rng.normal(size=len(cells)) + gap[cells // 2] * table.y
    return table


def assess(table, n_resamples=500, **options):
    return sureness.assess_robustness(table, table.y, "site", n_resamples, **options)


def by_feature(table, n_resamples=500, **options):
    return assess(table, n_resamples, **options).features.set_index("feature")


def paper_table():
    """Our own feature table at the biopsy paper's sizes, in which G2 shifts and T3 reverses."""
    aucs = dict(zip((f.column for f in CATALOGUE), np.linspace(0.85, 0.5, 38), strict=True))
    aucs["T3_difference_entropy"] = (0.85, 0.2)
    table = cohort({"before": (80, 34), "later": (46, 178)}, **aucs)
    table["G2_irregularity"] += 1.5 * (table.site == "later")
    rng = np.random.default_rng(1)
    table["S4_maximum_linear_size"] = rng.choice([5, 5.5, 20, 50.5, 101], len(table))
    table["voxel_volume_mm3"] = rng.choice([1.0, 1.2], len(table))
    table.loc[table.y & (table.site == "later"), "voxel_volume_mm3"] += 0.2
    table["field_strength"] = rng.choice(["1.5", "3"], len(table))
    table["subtype"] = rng.choice(["cyst", "fibroadenoma", ""], len(table))
    return table
