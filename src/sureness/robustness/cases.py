"""Who is in the cohort: counts by class and condition, and what might confound the comparison."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sureness.catalogue import BY_CODE, find_feature
from sureness.robustness.analysis import RobustnessAnalysis
from sureness.robustness.design import sorted_levels
from sureness.stats.areas import Ranking
from sureness.stats.ks import exact_ks

SIZE_EDGES_MM = (5, 10, 20, 50, 100)
SIZE_CLASSES = ("≤5", ">5 to 10", ">10 to 20", ">20 to 50", ">50 to 100", ">100")
VOXEL_VOLUME = "voxel_volume_mm3"
MISSING = "(missing)"


class Category(NamedTuple):
    name: str
    values: NDArray[np.str_]
    """Each lesion's; "" is missing."""
    levels: Sequence[str]


def categories_of(analysis: RobustnessAnalysis) -> list[Category]:
    """What the lesions are counted by: strata, breakdowns, and size if it is known."""
    known, settings = analysis.dataset.categories, analysis.settings
    names = dict.fromkeys(filter(None, (settings.by, *settings.breakdown)))
    found = [Category(name, known[name], sorted_levels(known[name])) for name in names]
    for name in (n for n in analysis.values if find_feature(n) == BY_CODE["S4"]):
        sizes = analysis.values[name].to_numpy()
        classes = np.array(SIZE_CLASSES)[np.digitize(sizes, SIZE_EDGES_MM, right=True)]
        values = np.where(np.isnan(sizes), "", classes)
        found.append(Category(BY_CODE["S4"].label, values, SIZE_CLASSES))
    return found


def count_cases(analysis: RobustnessAnalysis) -> pd.DataFrame:
    """The paper's Table 1, a row for each count. A share is of that class in that condition.

    In the first rows, which count everyone, it is of the condition.
    """
    everyone = Category("(all)", np.full(len(analysis.values), "lesions"), ["lesions"])
    rows = [
        row
        for category in (everyone, *categories_of(analysis))
        for row in _counts(analysis, category, of_condition=category is everyone)
    ]
    return pd.DataFrame(rows, columns=["column", "value", "condition", "class", "lesions", "share"])


def check_voxel_size(analysis: RobustnessAnalysis) -> pd.DataFrame:
    """Whether voxel volume differs between the classes within each condition, if it is known."""
    dataset, rows = analysis.dataset, []
    if VOXEL_VOLUME in dataset.context:
        volumes = dataset.context[VOXEL_VOLUME].to_numpy(float)
        conditions = dataset.categories[analysis.condition]
        for level in compared_levels(analysis):
            here = (conditions == level) & ~np.isnan(volumes)
            if dataset.groups is not None:  # a patient's lesions share a scan, so count it once
                scans = pd.DataFrame({"patient": dataset.groups, "class": dataset.positive})
                here[here] = ~scans[here].duplicated().to_numpy()
            positive = dataset.positive[here]
            if positive.any() and not positive.all():
                medians = [np.median(volumes[here][positive == side]) for side in (False, True)]
                test = exact_ks(Ranking.of(volumes[None, here]), positive)
                rows.append((level, *medians, test.distance[0], test.p[0]))
    return pd.DataFrame(
        rows, columns=["condition", "median_negative", "median_positive", "ks_d", "ks_p"]
    )


def compared_levels(analysis: RobustnessAnalysis) -> list[str]:
    """The conditions that were large enough to compare, the reference first."""
    return list(dict.fromkeys(level for found in analysis.tables for level in found.conditions))


def _counts(
    analysis: RobustnessAnalysis, category: Category, *, of_condition: bool
) -> list[tuple[str, str, str, str, int, float]]:
    (column, values, levels), dataset, rows = category, analysis.dataset, []
    listed = [*levels, ""] if (values == "").any() else levels
    for condition in compared_levels(analysis):
        here = dataset.categories[analysis.condition] == condition
        for side, name in enumerate(dataset.class_names):
            members = values[here & (dataset.positive == side)]
            total = int(here.sum()) if of_condition else len(members)
            counts = Counter(members.tolist())
            rows += [
                (column, level or MISSING, condition, name, counts[level], counts[level] / total)
                for level in listed
            ]
    return rows
