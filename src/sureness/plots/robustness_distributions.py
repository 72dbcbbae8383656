"""Who is in each condition, and how their features are distributed: Figures 1 and 4 to 6.

Each is also a method of a `Robustness`. `condition` chooses what is compared with the reference (by
default the first), `stratum` where (by default in everyone), and `features` the rows.
"""

from collections.abc import Sequence
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from sureness.errors import InputError
from sureness.jit import Floats
from sureness.plots.robustness_marks import (
    GUIDE,
    Group,
    Names,
    feature_labels,
    find_features,
    groups_of,
    key,
    lay_out_rows,
    legend_above,
    mark,
    rectangles,
)
from sureness.plots.style import (
    CLASS_COLOURS,
    UNIT_LIMITS,
    class_label,
    new_axes,
    short,
    short_names,
)
from sureness.robustness.analysis import RobustnessAnalysis
from sureness.robustness.cases import MISSING, categories_of
from sureness.robustness.design import Comparison
from sureness.robustness.measuring import CLASSES
from sureness.robustness.verdicts import smaller_ks_p
from sureness.stats.holm import ALPHA
from sureness.wording import name_some

N_BINS = 20
LABEL_WIDTH = 40
"""Characters that fit under a panel half a page wide."""
MOST_LEVELS = 15
MOST_DOTS = 2500
DECADES = 8
KS_MARKS = {
    f"p ≥ {ALPHA}": ("o", 2.5, True),
    f"p < {ALPHA} before correction only": ("s", 3, False),
    "differs": ("*", 6, True),
}


def plot_cases(
    analysis: RobustnessAnalysis,
    ax: Axes | None = None,
    column: str | None = None,
    *,
    condition: object = None,
    stratum: object = None,
) -> Axes:
    """Figure 1: each class in each condition, by a `breakdown` column, stratum or size."""
    known = {category.name: category for category in categories_of(analysis)}
    category = known.get(column or next(iter(known), ""))
    if category is None:
        raise InputError(
            f"The lesions were not counted by {column or 'any column'}. Give it as `breakdown`."
            + (f" They were counted by: {name_some(known)}." if known else "")
        )
    comparison, ax = analysis.find(condition, stratum), ax or new_axes()
    values = np.where(category.values == "", MISSING, category.values)[comparison.lesions]
    levels = [level for level in (*category.levels, MISSING) if (values == level).any()]
    if len(levels) > MOST_LEVELS:
        levels = sorted(levels, key=lambda level: -(values == level).sum())[: MOST_LEVELS - 1]
        values, levels = np.where(np.isin(values, levels), values, "(other)"), [*levels, "(other)"]
    rows = np.arange(len(levels))
    for index, group in enumerate(groups_of(analysis, comparison)):
        shares = [100 * np.mean(values[group.members] == level) for level in levels]
        ax.barh(rows + 0.2 * index - 0.3, shares, 0.17, label=group.label, **_fill(group))
    ax.set_yticks(rows, list(short_names(levels, 24).values()))
    ax.set(ylim=(len(levels) - 0.5, -0.5), xlabel="Lesions of that class and condition (%)")
    ax.set_ylabel(short(category.name, 32))
    legend_above(ax, ax.get_legend_handles_labels()[0], 2)
    return ax


def plot_distribution(
    analysis: RobustnessAnalysis,
    ax: Axes | None = None,
    feature: str | None = None,
    *,
    cumulative: bool = False,
    condition: object = None,
    stratum: object = None,
) -> Axes:
    """Figure 4: one feature in each class and condition; by default the most shifted."""
    comparison, ax = analysis.find(condition, stratum), ax or new_axes()
    [feature] = find_features(analysis, feature or analysis.examples(comparison)[0])
    values = _normalised(analysis, comparison, [feature])[:, 0]
    edges = np.linspace(*_bulk(values), N_BINS + 1)
    for group in groups_of(analysis, comparison):
        own = np.sort(values[group.members & ~np.isnan(values)])
        dashes, percent = "--" if group.is_reference else "-", 100 / max(len(own), 1)
        if cumulative:
            x, y = np.r_[0, own, 1], np.r_[0 : len(own) + 1, len(own)]
        else:
            x, y = np.r_[edges[0], edges], np.r_[0, np.histogram(own, edges)[0], 0]
        ax.step(x, percent * y, dashes, where="post", color=group.colour, lw=1, label=group.label)
    name = feature_labels(analysis)[feature]
    ax.set_xlabel(f"{fill(name, LABEL_WIDTH)}\nNormalised value")
    ax.set(xlim=edges[0] + np.ptp(edges) * np.array(UNIT_LIMITS), ylim=(0, None))
    ax.set_ylabel("Lesions at or below (%)" if cumulative else "Lesions (%)")
    legend_above(ax, ax.get_legend_handles_labels()[0], 2)
    return ax


def plot_boxes(
    analysis: RobustnessAnalysis,
    ax: Axes | None = None,
    features: Names = None,
    *,
    condition: object = None,
    stratum: object = None,
) -> Axes:
    """Figure 5: box plots of normalised values. Allow 0.2 inches of height for each feature.

    Whiskers end within 1.5 interquartile ranges of the box.
    """
    features = find_features(analysis, features)
    comparison, ax = analysis.find(condition, stratum), ax or new_axes()
    rows, handles = lay_out_rows(ax, analysis, features), []
    values = _normalised(analysis, comparison, features)
    for index, group in enumerate(groups_of(analysis, comparison)):
        known = ~np.isnan(values[group.members]).all(axis=0)
        own, y = values[group.members][:, known], rows[known] + 0.21 * (index - 1.5)
        first, median, third = np.nanquantile(own, [0.25, 0.5, 0.75], axis=0).reshape(3, -1)
        beyond = np.abs(own - (first + third) / 2) > 2 * (third - first)
        within = np.where(beyond, np.nan, own)
        ends = np.fmin.reduce(within, axis=0), np.fmax.reduce(within, axis=0)
        ax.hlines(y, *ends, group.colour, linewidth=0.5, zorder=2)
        boxes = rectangles(first, third, y - 0.08, y + 0.08)
        boxes.set(zorder=3, **_fill(group))
        ax.add_collection(boxes, autolim=False)
        ax.vlines(median, y - 0.1, y + 0.1, "black", linewidth=0.8, zorder=4)
        dots = mark("o", group.colour, 0.7)
        ax.plot(own[beyond], y[beyond.nonzero()[1]], rasterized=beyond.sum() > MOST_DOTS, **dots)
        handles.append(Patch(label=group.label, **_fill(group)))
    ax.set(xlim=UNIT_LIMITS, xlabel="Normalised value")
    legend_above(ax, handles, 2)
    return ax


def plot_ks_tests(
    analysis: RobustnessAnalysis,
    ax: Axes | None = None,
    features: Names = None,
    *,
    condition: object = None,
    stratum: object = None,
) -> Axes:
    """Figure 6: each class's Kolmogorov-Smirnov p-values, beside their levels under Holm's rule."""
    features = find_features(analysis, features)
    comparison, ax = analysis.find(condition, stratum), ax or new_axes()
    rows, table = lay_out_rows(ax, analysis, features), analysis.rows(comparison, features)
    handles = []
    for side, (name, colour) in enumerate(zip(CLASSES, CLASS_COLOURS, strict=True)):
        y, p = rows + 0.4 * side - 0.2, table[f"ks_p_{name}"].to_numpy().clip(10.0**-DECADES)
        ax.vlines(table[f"ks_level_{name}"], y - 0.2, y + 0.2, colour, linewidth=0.8)
        kinds = np.where(table[f"ks_differs_{name}"], 2, p < ALPHA)
        for kind, (marker, size, filled) in enumerate(KS_MARKS.values()):
            ax.plot(p[kinds == kind], y[kinds == kind], **mark(marker, colour, size, filled=filled))
        label = class_label(analysis.dataset.class_names, bool(side))
        handles.append(Patch(color=colour, label=label))
    handles_of_marks = [
        key(label, mark(marker, "black", size, filled=filled))
        for label, (marker, size, filled) in KS_MARKS.items()
    ]
    level = key("Holm's level", mark("|", "black", 5))
    ax.axvline(ALPHA, linestyle=":", **GUIDE)
    _log_scale(ax, smaller_ks_p(analysis.tables[comparison]).min(), len(analysis.values.columns))
    legend_above(ax, [*handles, level, *handles_of_marks], 2)
    return ax


def _bulk(values: Floats) -> tuple[float, float]:
    """The whole range; or the central 95% of the values, if outliers take up most of it."""
    known = values[~np.isnan(values)]
    low, high = np.quantile(known, [0.025, 0.975]) if known.size else (0, 1)
    return (low, high) if 0 < high - low < 0.5 else (0, 1)


def _log_scale(ax: Axes, smallest: float, n_features: int) -> None:
    """The same on every page. Labels are plain text, since Matplotlib's own are slow to set."""
    lowest = max(min(smallest, ALPHA / n_features, 0.01), 10.0**-DECADES)
    ax.set(xscale="log", xlabel="Kolmogorov–Smirnov p-value")
    ax.minorticks_off()
    labels = {10.0**-power: f"10⁻{'⁰¹²³⁴⁵⁶⁷⁸⁹'[power]}" for power in range(DECADES + 1)}
    labels |= {1.0: "1", 10.0**-DECADES: f"≤{labels[10.0**-DECADES]}"}
    ax.set_xticks(list(labels), list(labels.values()))
    ax.set_xlim(lowest / 2, 1.5)


def _normalised(
    analysis: RobustnessAnalysis, comparison: Comparison, features: Sequence[str]
) -> Floats:
    """(lesion of the comparison, feature), where the whole cohort runs from 0 to 1."""
    values = analysis.values[list(features)]
    low, span = values.min(), values.max() - values.min()
    return ((values - low) / span.where(span > 0, 1)).to_numpy()[comparison.lesions]


def _fill(group: Group) -> dict[str, Any]:
    face = "white" if group.is_reference else group.colour
    return {"facecolor": face, "edgecolor": group.colour, "linewidth": 0.6}
