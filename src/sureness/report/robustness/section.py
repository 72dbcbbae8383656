"""The robustness analysis's part of the report."""

from typing import Any

import pandas as pd

from sureness.plots.robustness_marks import feature_tags
from sureness.report.page import Section
from sureness.report.robustness import figures
from sureness.report.robustness.findings import cautions, findings
from sureness.report.robustness.methods import methods_paragraph
from sureness.robustness.analysis import RobustnessAnalysis
from sureness.robustness.cases import check_voxel_size, compared_levels, count_cases
from sureness.robustness.design import Comparison
from sureness.robustness.verdicts import VERDICTS, count_outcomes
from sureness.wording import class_words


def robustness_section(analysis: RobustnessAnalysis) -> Section:
    pictured = {
        comparison: figures.comparison_figures(analysis, comparison)
        for comparison in figures.pictured_comparisons(analysis)
    }
    drawings = dict(grid := figures.summary_figures(analysis))
    for kinds in pictured.values():
        for pages in kinds.values():
            drawings |= pages
    shown, cases = figures.pictured_features(analysis), count_cases(analysis)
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
        "rows": {comparison: _rows(analysis, comparison, shown) for comparison in pictured},
        "tags": feature_tags(analysis),
    }
    return Section("Robustness", "robustness.html", context, drawings)


def _table_1(cases: pd.DataFrame) -> dict[str, dict[str, list[tuple[int, float]]]]:
    """By column and value: the count and share for each class of each condition."""
    table: dict[str, dict[str, list[tuple[int, float]]]] = {}
    for column, value, *_, lesions, share in cases.itertuples(index=False):
        table.setdefault(column, {}).setdefault(value, []).append((lesions, share))
    return table


def _rows(
    analysis: RobustnessAnalysis, comparison: Comparison, names: list[str]
) -> list[dict[str, Any]]:
    """By verdict, and then by the evidence of a difference in AUC."""
    table = analysis.rows(comparison, names)
    ordered = table.assign(order=table["verdict"].map(VERDICTS.index)).sort_values(
        ["order", "auc_p"]
    )
    return ordered.to_dict("records")
