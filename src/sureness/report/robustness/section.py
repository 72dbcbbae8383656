"""The robustness analysis's part of the report, and its figures, on pages of a size for print."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sureness.catalogue import find_feature
from sureness.plots import robustness_areas as areas
from sureness.plots import robustness_distributions as distributions
from sureness.plots.robustness_marks import VERDICT_MARKS, feature_tags, outcomes
from sureness.plots.style import PAGE_WIDTH_IN
from sureness.report.page import Section
from sureness.report.robustness.findings import cautions, findings
from sureness.report.robustness.methods import methods_paragraph
from sureness.robustness.analysis import RobustnessAnalysis
from sureness.robustness.cases import (
    Category,
    categories_of,
    check_voxel_size,
    compared_levels,
    count_cases,
)
from sureness.robustness.design import Comparison
from sureness.robustness.verdicts import count_outcomes, smaller_ks_p
from sureness.wording import class_words

T = TypeVar("T")
Drawings = dict[str, Callable[[], Figure]]
"""How to draw each figure, by file name."""

MOST_FEATURES = 200
MOST_COMPARISONS = 9
GRID_COMPARISONS = 3
ROWS_IN = 7.7
"""The height that a page leaves for rows of features."""
ROW_IN = 0.125
BOX_ROW_IN = 0.2


def robustness_section(analysis: RobustnessAnalysis) -> Section:
    pictured = {
        comparison: comparison_figures(analysis, comparison)
        for comparison in pictured_comparisons(analysis)
    }
    drawings = dict(grid := summary_figures(analysis))
    for kinds in pictured.values():
        for pages in kinds.values():
            drawings |= pages
    shown, cases = pictured_features(analysis), count_cases(analysis)
    tags = feature_tags(analysis)
    context = {
        "analysis": analysis,
        "sentences": findings(analysis),
        "cautions": cautions(analysis),
        "paragraph": methods_paragraph(analysis),
        "classes": class_words(analysis.dataset.class_names),
        "levels": compared_levels(analysis),
        "cases": _table_1(cases),
        "voxels": check_voxel_size(analysis).to_dict("records"),
        "outcomes": {found: count_outcomes(table) for found, table in analysis.tables.items()},
        "grid": grid,
        "pictured": pictured,
        "n_shown": len(shown),
        "rows": {comparison: _table_rows(analysis, comparison, shown) for comparison in pictured},
        "tags": tags,
        "numbered": any(tag != name and not find_feature(name) for name, tag in tags.items()),
    }
    return Section("Robustness", "robustness.html", context, drawings)


def _table_1(cases: pd.DataFrame) -> dict[str, dict[str, list[tuple[int, float]]]]:
    """By column and value: the count and share for each class of each condition."""
    table: dict[str, dict[str, list[tuple[int, float]]]] = {}
    for column, value, *_, lesions, share in cases.itertuples(index=False):
        table.setdefault(column, {}).setdefault(value, []).append((lesions, share))
    return table


def _table_rows(
    analysis: RobustnessAnalysis, comparison: Comparison, names: list[str]
) -> list[dict[str, Any]]:
    """By verdict, and then by the evidence of a difference in AUC."""
    table = analysis.rows(comparison, names)
    ordered = table.assign(outcome=outcomes(table))
    ordered["order"] = ordered["outcome"].map(list(VERDICT_MARKS).index)
    return ordered.sort_values(["order", "auc_p"]).to_dict("records")


def pictured_comparisons(analysis: RobustnessAnalysis) -> list[Comparison]:
    return list(analysis.tables)[:MOST_COMPARISONS]


def pictured_features(analysis: RobustnessAnalysis) -> list[str]:
    """All if they are few enough; else the informative, and those with most sign of a change."""
    table = analysis.features
    priority = np.fmin(smaller_ks_p(table), table["auc_p"]) - table["informative"]
    chosen = priority.groupby(table["feature"]).min().nsmallest(MOST_FEATURES).index
    return [name for name in analysis.values if name in chosen]


def summary_figures(analysis: RobustnessAnalysis) -> Drawings:
    pages = [
        partial(_rows, partial(areas.plot_summary, analysis, comparisons=some), names, ROW_IN, 1.5)
        for some in _split(pictured_comparisons(analysis), GRID_COMPARISONS)
        for names in _split(pictured_features(analysis), int(ROWS_IN / ROW_IN))
    ]
    return _named("robustness-summary", pages)


def comparison_figures(analysis: RobustnessAnalysis, comparison: Comparison) -> dict[str, Drawings]:
    """By kind of figure. Strata go without those that only describe the values."""
    features, subject = pictured_features(analysis), (analysis, comparison)
    judged = [name for name in analysis.judged(comparison) if name in features]

    def paged(
        plot: Callable[..., Axes], names: list[str], row_in: float
    ) -> list[Callable[[], Figure]]:
        pages = _split(names, int(ROWS_IN / row_in))
        bound = partial(plot, analysis, condition=comparison)
        return [partial(_rows, bound, page, row_in, 0.9) for page in pages]

    kinds: dict[str, Sequence[Callable[[], Figure]]] = {
        "ks": paged(distributions.plot_ks_tests, features, ROW_IN),
        "auc": [partial(_auc, *subject)],
        "differences": paged(areas.plot_differences, judged, ROW_IN),
        "precision": [partial(_precision, *subject)],
    }
    if comparison.whole:
        kinds["cases"] = [partial(_cases, *subject, found) for found in categories_of(analysis)]
        kinds["distributions"] = [partial(_distributions, *subject)]
        kinds["boxes"] = paged(distributions.plot_boxes, features, BOX_ROW_IN)
    number = list(analysis.tables).index(comparison) + 1
    prefix = f"robustness-{number}" if len(analysis.tables) > 1 else "robustness"
    return {kind: _named(f"{prefix}-{kind}", pages) for kind, pages in kinds.items()}


def _named(name: str, pages: Sequence[Callable[[], Figure]]) -> Drawings:
    return {name + (f"-{n}" if n > 1 else ""): draw for n, draw in enumerate(pages, 1)}


def _split(items: list[T], most: int) -> list[list[T]]:
    """As few parts as will hold them, of nearly one size."""
    n, n_parts = len(items), -(-len(items) // most)
    return [items[i * n // n_parts : (i + 1) * n // n_parts] for i in range(n_parts)]


def _rows(
    plot: Callable[[Axes, list[str]], Axes], names: list[str], row_in: float, around_in: float
) -> Figure:
    long_names = any(len(name) > 30 and not find_feature(name) for name in names)
    size = PAGE_WIDTH_IN if long_names else 6.0, row_in * len(names) + around_in
    figure = Figure(figsize=size, layout="constrained")
    plot(figure.add_subplot(), names)
    return figure


def _cases(analysis: RobustnessAnalysis, comparison: Comparison, category: Category) -> Figure:
    n_rows = min(len(np.unique(category.values)), distributions.MOST_LEVELS)
    figure = Figure(figsize=(4.6, 1.1 + 0.4 * max(n_rows, 3)), layout="constrained")
    distributions.plot_cases(analysis, figure.add_subplot(), category.name, condition=comparison)
    return figure


def _distributions(analysis: RobustnessAnalysis, comparison: Comparison) -> Figure:
    figure = Figure(figsize=(PAGE_WIDTH_IN, 5), layout="constrained")
    examples = analysis.examples(comparison)
    plot = partial(distributions.plot_distribution, analysis, condition=comparison)
    for name, axes in zip(
        examples, figure.subplots(2, len(examples), squeeze=False).T, strict=True
    ):
        plot(axes[0], name).set_xlabel("")
        plot(axes[1], name, cumulative=True)
        axes[1].legend([]).remove()
    return figure


# Tags are placed by the room that they have, so these two have fixed margins.
def _auc(analysis: RobustnessAnalysis, comparison: Comparison) -> Figure:
    figure = Figure(figsize=(5, 5.3))
    areas.plot_auc(analysis, figure.add_axes((0.11, 0.085, 0.87, 0.81)), condition=comparison)
    return figure


def _precision(analysis: RobustnessAnalysis, comparison: Comparison) -> Figure:
    figure = Figure(figsize=(PAGE_WIDTH_IN, 3.8))
    for matched in (False, True):
        ax = figure.add_axes((0.08 + 0.5 * matched, 0.11, 0.41, 0.81))
        areas.plot_precision(analysis, ax, matched=matched, condition=comparison)
    return figure
