"""The evaluation's figures, each a set of panels."""

from collections.abc import Callable, Sequence
from functools import partial

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sureness.evaluation.measures.analysis import Analysis
from sureness.evaluation.measures.comparison import Comparison
from sureness.evaluation.measures.subgroups import Breakdown
from sureness.plots.breakdowns import MOST_FEATURES, plot_breakdown, plot_selection
from sureness.plots.panels import panels
from sureness.plots.performance import plot_calibration, plot_metric_curves, plot_roc
from sureness.plots.repeatability import plot_profile, plot_sureness, plot_tiers
from sureness.report.evaluation.findings import leading_comparisons
from sureness.tables.writing import safe_file_name

Drawing = Callable[[], Figure]

AXIS_IN = 0.45
LEGEND_ROW_IN = 0.17
CLASSES = (False, True)


def evaluation_figures(analysis: Analysis) -> dict[str, Drawing]:
    classifiers = analysis.classifiers
    legend_rows = (len(classifiers) + 1) // 2
    calibrations = {name: one.calibration for name, one in classifiers.items()}
    curves = [
        partial(plot_metric_curves, name, one, on=sets)
        for name, one in classifiers.items()
        for sets in ("training", "test")
        if sets == "test" or one.curves.training
    ]
    figures = {
        "roc": _drawing([partial(plot_roc, analysis)], axes_in=2.7),
        "repeatability-profiles": _drawing(
            [partial(plot_profile, name, one) for name, one in classifiers.items()], legend_rows=1
        ),
        "metric-curves": _drawing(curves, axes_in=1.8, legend_rows=1),
        "calibration": _drawing([partial(plot_calibration, calibrations)], 2.7, legend_rows),
    }
    for pair in leading_comparisons(analysis):
        figures |= _pair_figures(pair, pair_name(analysis, pair))
    selections = {name: one.selection for name, one in classifiers.items() if one.selection}
    if selections:
        bars = [partial(plot_selection, name, shares) for name, shares in selections.items()]
        n_bars = min(len(analysis.bootstrap.features), MOST_FEATURES)
        figures["feature-selection"] = _drawing(bars, 0.2 + 0.14 * n_bars, left_in=1.65)
    for name, breakdown in (("subgroups", analysis.subgroups), ("conditions", analysis.conditions)):
        if breakdown:
            figures[name] = _breakdown_figure(breakdown, len(classifiers), legend_rows)
    return figures


def pair_name(analysis: Analysis, pair: Comparison) -> str:
    """A part of a file name. Names with hyphens could clash, so many pairs are numbered too."""
    name = safe_file_name(f"{pair.first}-{pair.second}")
    several = len(analysis.comparisons) > 1
    return f"{analysis.comparisons.index(pair) + 1}-{name}" if several else name


def _pair_figures(pair: Comparison, name: str) -> dict[str, Drawing]:
    scatters = [partial(plot_sureness, pair, positive=side, rank=False) for side in CLASSES]
    ranks = [partial(plot_sureness, pair, positive=None, rank=True)]
    figures = {
        f"sureness-{name}": _drawing(scatters, axes_in=2.7),
        f"rank-sureness-{name}": _drawing(ranks, axes_in=2.7, legend_rows=1),
    }
    if pair.has_tiers:
        tiers = [partial(plot_tiers, pair, positive=side) for side in CLASSES]
        figures[f"tiers-{name}"] = _drawing(tiers, legend_rows=1)
    return figures


def _breakdown_figure(breakdown: Breakdown, n_classifiers: int, legend_rows: int) -> Drawing:
    plots = [
        partial(plot_breakdown, breakdown, measure=m) for m in ("sureness", "oob_wilcoxon_auc")
    ]
    height = len(breakdown.levels) * max(0.32, 0.12 * n_classifiers)
    return _drawing(plots, max(0.8, height), legend_rows, left_in=1.0)


def _drawing(
    plots: Sequence[Callable[[Axes], Axes]],
    axes_in: float = 2.3,
    legend_rows: int = 0,
    left_in: float = 0.55,
) -> Drawing:
    def draw() -> Figure:
        bottom_in = AXIS_IN + legend_rows * LEGEND_ROW_IN + 0.05 * bool(legend_rows)
        figure, axes = panels(len(plots), axes_in=axes_in, left_in=left_in, bottom_in=bottom_in)
        for plot, ax in zip(plots, axes, strict=True):
            plot(ax)
        return figure

    return draw
