"""Results by feature, and by subgroup or condition."""

from collections.abc import Mapping
from itertools import islice
from typing import Literal

import numpy as np
from matplotlib.axes import Axes

from sureness.evaluation.measures.subgroups import Breakdown
from sureness.plots.panels import MARKERS, UNIT_LIMITS, legend_below, name_of, series_style, short
from sureness.plots.style import SERIES_COLOURS

MOST_FEATURES = 20


def plot_selection(name: str, selection: Mapping[str, float], ax: Axes) -> Axes:
    """The share of resamples that chose each of the most often chosen features."""
    shown = dict(islice(selection.items(), MOST_FEATURES))
    ax.barh(range(len(shown)), [100 * v for v in shown.values()], color=SERIES_COLOURS[1])
    ax.set_yticks(range(len(shown)), [short(feature, 26) for feature in shown])
    ax.set(xlim=(0, 100), ylim=(len(shown) - 0.4, -0.6), title=name_of(name))
    ax.set_xlabel("Resamples choosing it (%)")
    return ax


def plot_breakdown(
    breakdown: Breakdown, ax: Axes, measure: Literal["sureness", "oob_wilcoxon_auc"]
) -> Axes:
    """Each level's median with its 95% range: over lesions for sureness, over resamples for AUC."""
    levels = breakdown.levels
    names = list(levels[0].classifiers)
    for index, name in enumerate(names):
        middle, low, high = np.array([getattr(v.classifiers[name], measure) for v in levels]).T
        rows = np.arange(len(levels)) + 0.6 * ((index + 0.5) / len(names) - 0.5)
        colour, marker = series_style(index)["color"], MARKERS[index % len(MARKERS)]
        ax.hlines(rows, low, high, colour, linewidth=0.9)
        ax.plot(middle, rows, marker, color=colour, markersize=3.5, label=name_of(name))
    labels = [f"{short(v.name, 14)}\n(n = {v.n_negative + v.n_positive:,})" for v in levels]
    ax.set_yticks(range(len(levels)), labels)
    ax.set(xlim=UNIT_LIMITS, ylim=(len(levels) - 0.5, -0.5), title=short(breakdown.column, 30))
    ax.set_xlabel("Sureness" if measure == "sureness" else "Wilcoxon AUC of the test sets")
    legend_below(ax, 2, handlelength=0.8)
    return ax
