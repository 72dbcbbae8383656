"""ROC curves, performance metric curves and calibration: Figures 2 and 3 of the sureness paper."""

from collections.abc import Mapping
from typing import Literal

import numpy as np
from matplotlib.axes import Axes

from sureness.evaluation.measures.analysis import Analysis
from sureness.evaluation.measures.calibration import Calibration
from sureness.evaluation.measures.performance import Performance
from sureness.plots.panels import (
    MARKERS,
    UNIT_LIMITS,
    legend_below,
    name_of,
    plot_diagonal,
    series_style,
)
from sureness.plots.style import GUIDE_COLOUR

METRIC_STYLES = {
    "Sensitivity": ("#D55E00", "-"),
    "Specificity": ("#0072B2", "--"),
    "PPV": ("#CC79A7", "-."),
    "NPV": ("#009E73", ":"),
}


def plot_roc(analysis: Analysis, ax: Axes) -> Axes:
    """The curves of the resamples at the median AUC, shaded out to those at its limits."""
    fpf = np.linspace(0, 1, 151) ** 3  # dense where the curves are steep
    for index, (name, one) in enumerate(analysis.classifiers.items()):
        style = series_style(index)
        curves = np.array([fit.curve(fpf) for fit in one.auc.curves()])
        middle, low, high = curves[0], curves.min(axis=0), curves.max(axis=0)  # they can cross
        auc = one.intervals["auc" if one.intervals["auc"].known else "oob_binormal_auc"]
        ax.fill_between(fpf, low, high, color=style["color"], alpha=0.14, linewidth=0)
        ax.plot(fpf, middle, label=f"{name_of(name)}: {auc.text()}", **style)
    plot_diagonal(ax)
    ax.set(xlabel="False-positive fraction", ylabel="True-positive fraction")
    ax.set(xlim=UNIT_LIMITS, ylim=UNIT_LIMITS)
    ax.legend(loc="lower right", frameon=True, edgecolor="none", framealpha=0.85)
    return ax


def plot_metric_curves(
    name: str, one: Performance, ax: Axes, on: Literal["training", "test"]
) -> Axes:
    """Training bands are horizontal, for the threshold; test bands vertical, for the metric."""
    curves = one.curves
    for metric, (middle, low, high) in (curves.test if on == "test" else curves.training).items():
        colour, dashes = METRIC_STYLES[metric]
        if on == "test":
            ax.fill_between(curves.thresholds, low, high, color=colour, alpha=0.16, linewidth=0)
            ax.plot(curves.thresholds, middle, color=colour, linestyle=dashes, label=metric)
        else:
            ax.fill_betweenx(curves.targets, low, high, color=colour, alpha=0.16, linewidth=0)
            ax.plot(middle, curves.targets, color=colour, linestyle=dashes, label=metric)
    if one.point.threshold.known:
        ax.axvline(one.point.threshold.median, color=GUIDE_COLOUR, linewidth=0.7)
    ax.set(xlabel="Decision threshold", ylabel="Performance", xlim=(0, 1), ylim=UNIT_LIMITS)
    ax.set_title(f"{name_of(name)}, {on} sets")
    legend_below(ax, 4, handlelength=1.6)
    return ax


def plot_calibration(calibrations: Mapping[str, Calibration], ax: Axes) -> Axes:
    """The share of positives against the mean output, in bins, with Wilson's 95% limits."""
    for index, (name, curve) in enumerate(calibrations.items()):
        style = series_style(index)
        ax.vlines(curve.predicted, curve.low, curve.high, style["color"], linewidth=0.6, alpha=0.5)
        style |= {"marker": MARKERS[index % len(MARKERS)], "markersize": 3, "linewidth": 0.9}
        ax.plot(curve.predicted, curve.observed, label=name_of(name), **style)
    plot_diagonal(ax)
    ax.set(xlabel="Mean output", ylabel="Observed share of positives")
    ax.set(xlim=UNIT_LIMITS, ylim=UNIT_LIMITS)
    legend_below(ax, 2)
    return ax
