"""The evaluation's part of the report, and its figures, each a set of panels."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, get_args

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sureness.evaluation.measures.analysis import Analysis
from sureness.evaluation.measures.comparison import ClassifierPair
from sureness.evaluation.measures.performance import RARELY_CORRECT, SURE
from sureness.evaluation.measures.validation import Validation
from sureness.evaluation.stored.model import DISCLAIMER
from sureness.plots import evaluation as plots
from sureness.plots.style import PAGE_WIDTH_IN, panels
from sureness.report.evaluation.answer import answer
from sureness.report.evaluation.findings import (
    evidence,
    is_corrected,
    leading_comparisons,
    sureness_words,
)
from sureness.report.evaluation.methods import methods_paragraph, references
from sureness.report.page import Section
from sureness.stats.intervals import known_mean, median
from sureness.tables.dataset import Dataset
from sureness.tables.writing import safe_file_name
from sureness.wording import class_words, p_text, percent, title

Drawing = Callable[[], Figure]

AXIS_IN = 0.45
LEGEND_ROW_IN = 0.17
CLASSES = (False, True)
MOST_LISTED = 200
OVERVIEW_KEYS = 3
"""Besides the classifiers: chance, size alone, and the hollow mark."""
MOST_WRONG = 40


def evaluation_section(
    analysis: Analysis,
    dataset: Dataset | None,
    predictions: pd.DataFrame | None,
    validation: Validation | None,
    cautions: Sequence[str],
) -> Section:
    paragraph = methods_paragraph(analysis, dataset)
    rules = [rule for one in analysis.classifiers.values() for rule in one.points]
    wrong = _surely_wrong(analysis)
    context = {
        "analysis": analysis,
        "classifiers": analysis.classifiers,
        "dataset": dataset,
        "opening": answer(analysis, validation),
        "sentences": evidence(analysis),
        "cautions": cautions,
        "corrected": is_corrected(analysis),
        "best": sureness_words(analysis),
        "paragraph": paragraph,
        "references": references(paragraph),
        "classes": dict(
            zip(("negative", "positive"), class_words(analysis.bootstrap.class_names), strict=True)
        ),
        "rules": list(dict.fromkeys(rules)),
        "pictured": {pair: pair_name(analysis, pair) for pair in leading_comparisons(analysis)},
        "wrong": wrong[:MOST_WRONG],
        "n_wrong": len(wrong),
        "predictions": None if predictions is None else predictions.head(MOST_LISTED),
        "n_predicted": 0 if predictions is None else len(predictions),
        "validation": validation,
        "disclaimer": DISCLAIMER,
        "sure": SURE,
        "rarely": RARELY_CORRECT,
        "title": title,
        "percent": percent,
        "p_text": p_text,
        "median": median,
        "mean": known_mean,
    }
    return Section(
        "Classification and sureness", "evaluation.html", context, evaluation_figures(analysis)
    )


def _surely_wrong(analysis: Analysis) -> list[dict[str, Any]]:
    """The positive lesions first, and then the surest."""
    bootstrap = analysis.bootstrap
    words = class_words(bootstrap.class_names)
    rows: list[dict[str, Any]] = [
        {
            "id": bootstrap.ids[lesion],
            "label": words[int(bootstrap.positive[lesion])],
            "classifier": name,
            "output": one.lesions.output[lesion],
            "sureness": one.best_sureness[lesion],
            "correct": one.point.correct[lesion],
        }
        for name, one in analysis.classifiers.items()
        for lesion in np.flatnonzero(one.surely_wrong)
    ]
    return sorted(rows, key=lambda row: (row["label"] != words[1], -row["sureness"]))


def evaluation_figures(analysis: Analysis) -> dict[str, Drawing]:
    classifiers, drawing = analysis.classifiers, partial(_drawing, analysis)
    legend_rows = (len(classifiers) + 1) // 2
    profiles = [partial(plots.plot_profile, classifier=name) for name in classifiers]
    curves = [
        partial(plots.plot_metric_curves, classifier=name, on=sets)
        for name, one in classifiers.items()
        for sets in ("training", "test")
        if sets == "test" or one.curves.training
    ]
    figures = {
        "overview": drawing(
            [plots.plot_overview], 1.9, (len(classifiers) + OVERVIEW_KEYS + 1) // 2
        ),
        "roc": drawing([plots.plot_roc], axes_in=2.7),
        "roc-published": drawing([partial(plots.plot_roc, published=True)], axes_in=2.7),
        "repeatability-profiles": drawing(profiles, legend_rows=1),
        "metric-curves": drawing(curves, axes_in=1.8, legend_rows=1),
        "calibration": drawing([plots.plot_calibration], 2.7, legend_rows),
    }
    for pair in leading_comparisons(analysis):
        name, both = pair_name(analysis, pair), (pair.first, pair.second)
        scatters = [partial(plots.plot_sureness, pair=both, positive=side) for side in CLASSES]
        ranks = [partial(plots.plot_sureness, pair=both, rank=True)]
        if pair.delta_corrected is not None:
            corrected = [partial(plot, corrected=True) for plot in scatters]
            figures[f"corrected-sureness-{name}"] = drawing(corrected, axes_in=2.7)
        figures[f"sureness-{name}"] = drawing(scatters, axes_in=2.7)
        figures[f"rank-sureness-{name}"] = drawing(ranks, axes_in=2.7, legend_rows=1)
        if pair.has_tiers:
            tiers = [partial(plots.plot_tiers, pair=both, positive=side) for side in CLASSES]
            figures[f"tiers-{name}"] = drawing(tiers, legend_rows=1)
    if selecting := [name for name, one in classifiers.items() if one.selection]:
        figures["feature-selection"] = partial(_selection, analysis, selecting)
    for name, breakdown, plot in (
        ("subgroups", analysis.subgroups, plots.plot_subgroups),
        ("conditions", analysis.conditions, plots.plot_conditions),
    ):
        if breakdown:
            measures = [partial(plot, measure=measure) for measure in get_args(plots.Measure)]
            height = len(breakdown.levels) * max(0.32, 0.12 * len(classifiers))
            figures[name] = drawing(measures, max(0.8, height), legend_rows, left_in=1.0)
    return figures


def _selection(analysis: Analysis, names: Sequence[str]) -> Figure:
    """As wide as a page, with whatever margin the features' names need."""
    n_bars = min(len(analysis.bootstrap.features), plots.MOST_FEATURES)
    size = PAGE_WIDTH_IN, len(names) * (0.9 + 0.14 * n_bars)
    figure = Figure(figsize=size, layout="constrained")
    for name, ax in zip(names, figure.subplots(len(names), squeeze=False).flat, strict=True):
        plots.plot_selection(analysis, ax, classifier=name)
    return figure


def pair_name(analysis: Analysis, pair: ClassifierPair) -> str:
    """A part of a file name. Names with hyphens could clash, so many pairs are numbered too."""
    name = safe_file_name(f"{pair.first}-{pair.second}")
    several = len(analysis.comparisons) > 1
    return f"{analysis.comparisons.index(pair) + 1}-{name}" if several else name


def _drawing(
    analysis: Analysis,
    parts: Sequence[Callable[[Analysis, Axes], Axes]],
    axes_in: float = 2.3,
    legend_rows: int = 0,
    left_in: float = 0.55,
) -> Drawing:
    def draw() -> Figure:
        bottom_in = AXIS_IN + legend_rows * LEGEND_ROW_IN + 0.05 * bool(legend_rows)
        figure, axes = panels(len(parts), axes_in=axes_in, left_in=left_in, bottom_in=bottom_in)
        for plot, ax in zip(parts, axes, strict=True):
            plot(analysis, ax)
        return figure

    return draw
