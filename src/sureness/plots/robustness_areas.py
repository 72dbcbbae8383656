"""How well each feature classifies in each condition: Figures 7 to 9, and the differences.

Each is also a method of a `Robustness`. `condition` chooses what is compared with the reference (by
default the first), `stratum` where (by default in everyone), and `features` the rows.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from numpy.typing import ArrayLike, NDArray

from sureness.jit import Floats
from sureness.plots.robustness_marks import (
    GUIDE,
    MARGIN_COLOUR,
    SMALL_PT,
    VERDICT_MARKS,
    Names,
    condition_labels,
    feature_tags,
    find_features,
    key,
    lay_out_rows,
    legend_above,
    mark,
    outcomes,
    tag_points,
)
from sureness.plots.style import GUIDE_COLOUR, class_label, new_axes, short_names
from sureness.robustness.analysis import RobustnessAnalysis
from sureness.robustness.design import Comparison
from sureness.robustness.measuring import CLASSES, SIDES

CONDITION_LOOKS = (("s", "#0072B2", ":"), ("D", "#E69F00", "--"))
KS_OUTCOMES = {
    "no difference found": mark("o", GUIDE_COLOUR, 3.5, filled=False),
    "different": VERDICT_MARKS["different"],
    "not tested": VERDICT_MARKS["not tested"],
}


def plot_auc(
    analysis: RobustnessAnalysis,
    ax: Axes | None = None,
    *,
    condition: object = None,
    stratum: object = None,
) -> Axes:
    """Figure 7: each feature's AUC in one condition against that in the other."""
    comparison, ax = analysis.find(condition, stratum), ax or new_axes()
    table, margin = _tested(analysis, comparison), analysis.settings.margin
    informative = table[table["informative"]]
    limits = _limits(table, "auc_a", "auc_b")
    ax.fill_between(limits, limits - margin, limits + margin, color=MARGIN_COLOUR, lw=0, zorder=0)
    ax.plot(limits, limits, linestyle=":", **GUIDE)
    ax.axhline(0.5, **GUIDE)
    ax.axvline(0.5, **GUIDE)
    _error_bars(ax, informative, "auc_a", "auc_b", "0.3")
    handles = _plot_outcomes(ax, table, table["auc_a"], table["auc_b"])
    a, b = (f"AUC, {label}" for label in condition_labels(analysis, comparison, 36))
    ax.set(xlim=limits, ylim=limits, xlabel=a, ylabel=b)
    legend_above(ax, [*handles, _margin_key(analysis)], 3)
    tagged = table[table["feature"].isin(analysis.judged(comparison))]
    _tag(ax, analysis, tagged["auc_a"], tagged["auc_b"], tagged["feature"])
    return ax


def plot_differences(
    analysis: RobustnessAnalysis,
    ax: Axes | None = None,
    features: Names = None,
    *,
    condition: object = None,
    stratum: object = None,
) -> Axes:
    """Each difference in AUC with its 95% interval, and the smallest margin that is supported.

    By default, of the features that are informative or have changed.
    """
    comparison, ax = analysis.find(condition, stratum), ax or new_axes()
    features = find_features(
        analysis, analysis.judged(comparison) if features is None else features
    )
    rows, table = lay_out_rows(ax, analysis, features), analysis.rows(comparison, features)
    margin, smallest = analysis.settings.margin, table["smallest_margin"]
    ax.axvspan(-margin, margin, color=MARGIN_COLOUR, linewidth=0, zorder=0.5)
    ax.axvline(0, **GUIDE)
    ax.hlines(rows, table["delta_auc_low"], table["delta_auc_high"], "0.3", linewidth=0.8)
    bounds = mark("|", "#0072B2", 4)
    ax.plot(np.r_[-smallest, smallest], np.r_[rows, rows], **bounds)
    handles = _plot_outcomes(ax, table, table["delta_auc"], rows)
    a, b = condition_labels(analysis, comparison)
    ax.set_xlabel(f"AUC, {b} minus {a}")
    legend_above(ax, [*handles, _margin_key(analysis), key("smallest margin", bounds)], 3)
    return ax


def plot_summary(
    analysis: RobustnessAnalysis,
    ax: Axes | None = None,
    features: Names = None,
    *,
    comparisons: Sequence[Comparison] = (),
) -> Axes:
    """Figure 8: the outcome for each class's distribution and the AUC, in each comparison."""
    features = find_features(analysis, features)
    comparisons, ax = comparisons or list(analysis.tables), ax or new_axes()
    rows, handles = lay_out_rows(ax, analysis, features), {}
    strata = short_names((one.stratum for one in analysis.tables), 14)
    for index, comparison in enumerate(comparisons):
        table = analysis.rows(comparison, features)
        columns = [(_ks_outcomes(table, name), KS_OUTCOMES) for name in CLASSES]
        for place, (found, marks) in enumerate([*columns, (outcomes(table), VERDICT_MARKS)]):
            for name, style in marks.items():
                chosen = rows[found == name]
                ax.plot(np.full(len(chosen), 3 * index + place), chosen, **style)
                if len(chosen):
                    handles[name] = key(name, style)
        ax.axvline(3 * index + 2.5, **GUIDE)
        a, b = condition_labels(analysis, comparison, 14)
        where = "" if comparison.whole else f"\nin {strata[comparison.stratum]}"
        ax.annotate(
            f"{b}\nvs {a}{where}",
            (3 * index + 1, -0.5),
            (0, 3),
            textcoords="offset points",
            ha="center",
            va="bottom",
            size=SMALL_PT,
            annotation_clip=False,
        )
    names = [f"KS, {class_label(analysis.dataset.class_names, side)}" for side in (False, True)]
    ax.set_xticks(range(3 * len(comparisons)), [*names, "AUC"] * len(comparisons), rotation=90)
    ax.set_xlim(-0.5, 3 * len(comparisons) - 0.5)
    legend_above(ax, list(handles.values()), 3, lift_in=0.4)
    return ax


def plot_precision(
    analysis: RobustnessAnalysis,
    ax: Axes | None = None,
    *,
    matched: bool = False,
    condition: object = None,
    stratum: object = None,
) -> Axes:
    """Figure 9: average precision against AUC; if `matched`, with classes of one size."""
    comparison, ax = analysis.find(condition, stratum), ax or new_axes()
    table = _tested(analysis, comparison)
    informative, handles = table[table["informative"]], []
    areas = [f"auc_{side}" for side in SIDES]
    precisions = [f"{'matched_' if matched else ''}average_precision_{side}" for side in SIDES]
    for side, (marker, colour, dashes) in enumerate(CONDITION_LOOKS):
        x, y, style = areas[side], precisions[side], mark(marker, colour, 3)
        ax.plot(table[x], table[y], alpha=0.3, **mark(marker, colour, 1))
        _error_bars(ax, informative, x, y, colour)
        ax.plot(informative[x], informative[y], zorder=3, **style)
        baseline = 0.5 if matched else comparison.positive[comparison.in_b == side].mean()
        ax.axhline(baseline, color=colour, linestyle=dashes, linewidth=0.8)
        label = f"{condition_labels(analysis, comparison, 12)[side]} (baseline {baseline:.2f})"
        handles.append(key(label, style | {"linestyle": dashes, "linewidth": 0.8}))
    ax.axvline(0.5, **GUIDE)
    ax.set(xlim=_limits(table, *areas), ylim=ax.get_ylim(), xlabel="AUC")
    ax.set_ylabel("Average precision" + (", classes matched in size" if matched else ""))
    legend_above(ax, handles, 2)
    x_all, y_all = (informative[names].to_numpy().ravel() for names in (areas, precisions))
    _tag(ax, analysis, x_all, y_all, informative["feature"].repeat(2))
    return ax


def _tested(analysis: RobustnessAnalysis, comparison: Comparison) -> pd.DataFrame:
    """The best classifiers first, so that they are the first to be tagged."""
    table = analysis.tables[comparison]
    ranked = table.assign(both=table["auc_a"] + table["auc_b"]).sort_values("both", ascending=False)
    return ranked[ranked["tested"]]


def _limits(table: pd.DataFrame, *names: str) -> Floats:
    """Room for chance, every point and the error bars that are drawn."""
    ends = [name + end for name in names for end in ("_low", "_high")]
    shown = table[list(names)].to_numpy(), table.loc[table["informative"], ends].to_numpy()
    values = np.concatenate([[0.45, 0.65], *shown], axis=None)
    return np.array([np.nanmin(values) - 0.02, np.nanmax(values) + 0.02])


def _error_bars(ax: Axes, table: pd.DataFrame, x: str, y: str, colour: str) -> None:
    style: dict[str, Any] = {"linewidth": 0.5, "alpha": min(0.6, 1.6 / np.sqrt(len(table) + 1))}
    ax.hlines(table[y], table[f"{x}_low"], table[f"{x}_high"], colour, **style)
    ax.vlines(table[x], table[f"{y}_low"], table[f"{y}_high"], colour, **style)


def _plot_outcomes(ax: Axes, table: pd.DataFrame, x: ArrayLike, y: ArrayLike) -> list[Line2D]:
    found, lines = outcomes(table).to_numpy(), []
    for depth, (name, style) in enumerate(VERDICT_MARKS.items()):
        if (chosen := found == name).any():
            points = np.asarray(x)[chosen], np.asarray(y)[chosen]
            lines += ax.plot(*points, label=name, zorder=2.9 - depth / 10, **style)
    return lines


def _ks_outcomes(table: pd.DataFrame, name: str) -> NDArray[np.str_]:
    kinds = table[f"ks_differs_{name}"] + 2 * table[f"ks_level_{name}"].isna()
    return np.array(list(KS_OUTCOMES))[kinds]


def _margin_key(analysis: RobustnessAnalysis) -> Patch:
    return Patch(color=MARGIN_COLOUR, label=f"within {analysis.settings.margin:g}")


def _tag(
    ax: Axes, analysis: RobustnessAnalysis, x: ArrayLike, y: ArrayLike, names: pd.Series
) -> None:
    tags = feature_tags(analysis)
    tag_points(ax, np.asarray(x), np.asarray(y), [tags[name] for name in names])
