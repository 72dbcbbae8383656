"""What the robustness figures share: feature labels, and the look of groups and verdicts."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.lines import Line2D
from matplotlib.transforms import ScaledTranslation

from sureness.catalogue import find_feature
from sureness.jit import Flags, Floats, Indices
from sureness.plots.style import (
    CLASS_COLOURS,
    GUIDE_COLOUR,
    LONGEST_FEATURE,
    LONGEST_NAME,
    class_label,
    literal,
    short_names,
)
from sureness.robustness.analysis import RobustnessAnalysis
from sureness.robustness.design import Comparison
from sureness.robustness.verdicts import has_changed, in_one_condition
from sureness.tables.names import require_column

Names = Sequence[str] | None

LONGEST_TAG = 6
SMALL_PT = 6.5
GUIDE: dict[str, Any] = {"color": GUIDE_COLOUR, "linewidth": 0.6, "zorder": 1}
TAG_STYLE: dict[str, Any] = {
    "ha": "center",
    "va": "center_baseline",
    "size": SMALL_PT,
    "bbox": {"facecolor": "white", "alpha": 0.6, "linewidth": 0, "pad": 0},
}
MARGIN_COLOUR = "#DDF0E9"


def mark(marker: str, colour: str, size: float, *, filled: bool = True) -> dict[str, Any]:
    return {
        "linestyle": "none",
        "marker": marker,
        "color": colour,
        "markersize": size,
        "markerfacecolor": colour if filled else "white",
        "markeredgewidth": 0.7,
    }


VERDICT_MARKS = {
    "equivalent": mark("s", "#009E73", 4),
    "different": mark("X", "#D55E00", 5),
    "inconclusive": mark("o", "#000000", 3.5),
    "one condition only": mark("^", "#CC79A7", 3.5, filled=False),
    "one condition, and differs": mark("^", "#D55E00", 4),
    "not shown to classify": mark(".", GUIDE_COLOUR, 2.5),
    "not tested": mark("_", GUIDE_COLOUR, 3),
}


class Group(NamedTuple):
    """One class in one condition."""

    label: str
    colour: str
    is_reference: bool
    members: Flags


def groups_of(analysis: RobustnessAnalysis, comparison: Comparison) -> Iterator[Group]:
    for side in (False, True):
        for in_b, level in enumerate(condition_labels(analysis, comparison)):
            members = (comparison.positive == side) & (comparison.in_b == in_b)
            label = f"{class_label(analysis.dataset.class_names, side)}, {level}"
            yield Group(label, CLASS_COLOURS[side], not in_b, members)


def outcomes(table: pd.DataFrame) -> pd.Series:
    """Each feature's key in VERDICT_MARKS."""
    lone, changed = in_one_condition(table) & ~table["informative"], has_changed(table)
    measured = table["tested"] & table["auc_p"].notna()
    named = table["verdict"].mask(measured & ~table["informative"], "not shown to classify")
    named = named.mask(changed & ~table["informative"], "different")
    return named.mask(lone, "one condition only").mask(lone & changed, "one condition, and differs")


def find_features(analysis: RobustnessAnalysis, asked: Names) -> list[str]:
    """The columns that these names or codes stand for; by default all."""
    values = analysis.values
    if asked is None:
        return list(values)
    by_code = {ours.code: name for name in values if (ours := find_feature(name))}
    return [
        name if name in values else require_column(values, by_code.get(name, name), "The analysis")
        for name in ([asked] if isinstance(asked, str) else asked)
    ]


def feature_tags(analysis: RobustnessAnalysis) -> dict[str, str]:
    """What marks a point: our features' codes, and others' names if short or else their numbers."""
    names = list(analysis.values)
    brief = all(len(name) <= LONGEST_TAG for name in names if not find_feature(name))
    return {
        name: ours.code if (ours := find_feature(name)) else name if brief else f"#{number}"
        for number, name in enumerate(names, 1)
    }


def feature_labels(analysis: RobustnessAnalysis) -> dict[str, str]:
    ours = {name: found for name in analysis.values if (found := find_feature(name))}
    spelt = {name: f"{one.code} {one.name.replace('_', ' ')}" for name, one in ours.items()}
    return short_names(analysis.values, LONGEST_FEATURE) | spelt


def condition_labels(
    analysis: RobustnessAnalysis, comparison: Comparison, longest: int = LONGEST_NAME
) -> list[str]:
    labels = short_names((name for one in analysis.tables for name in one.conditions), longest)
    return [labels[name] for name in comparison.conditions]


def lay_out_rows(ax: Axes, analysis: RobustnessAnalysis, names: Sequence[str]) -> Indices:
    """A row for each feature, from the top. Lines part the families; size features are shaded."""
    rows, labels = np.arange(len(names)), feature_labels(analysis)
    ax.set_yticks(rows, [labels[name] for name in names], fontsize=SMALL_PT)
    ax.set_ylim(max(len(names), 1) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)
    untested = ~np.isin(names, analysis.dataset.features.columns)
    for chosen, grey in ((rows % 2 == 1, "0.96"), (untested, "0.87")):
        bands = rectangles(0, 1, rows[chosen] - 0.5, rows[chosen] + 0.5)
        bands.set(facecolor=grey, linewidth=0, transform=ax.get_yaxis_transform(), zorder=0)
        ax.add_collection(bands, autolim=False)
    families = np.array([ours.family if (ours := find_feature(name)) else "" for name in names])
    for row in np.flatnonzero(families[1:] != families[:-1]):
        ax.axhline(row + 0.5, **GUIDE)
    return rows


def rectangles(left: Any, right: Any, top: Any, bottom: Any) -> PolyCollection:
    corners = np.broadcast_arrays(left, top, right, top, right, bottom, left, bottom)
    return PolyCollection(list(np.transpose(corners).reshape(-1, 4, 2)))


def key(label: str, style: dict[str, Any]) -> Line2D:
    return Line2D([], [], label=label, **style)


def legend_above(ax: Axes, handles: Sequence[Artist], n_columns: int, lift_in: float = 0) -> None:
    ax.legend(
        handles=handles,
        loc="lower right",
        bbox_to_anchor=(1, 1),
        bbox_transform=ax.transAxes + ScaledTranslation(0, lift_in, ax.figure.dpi_scale_trans),
        ncols=n_columns,
        frameon=False,
        borderaxespad=0.2,
        columnspacing=1,
        handlelength=1.4,
        handletextpad=0.4,
    )


def tag_points(ax: Axes, x: Floats, y: Floats, tags: Sequence[str]) -> None:
    """Put each tag at a free corner of its point. In a crowd, the later ones get none."""
    points = ax.transData.transform(np.column_stack([x, y])) * 72 / ax.figure.dpi
    taken = [np.array([*(point - 2), *(point + 2)]) for point in points]
    for point, place, tag in zip(points, zip(x, y, strict=True), tags, strict=True):
        size = np.array([0.68 * len(tag), 0.9]) * SMALL_PT
        for way in np.array([(1, 1), (-1, 1), (1, -1), (-1, -1)]):
            corners = np.sort([point + 2.1 * way, point + (2.1 + size) * way], axis=0)
            boxes = np.array(taken)
            if not ((corners[0] < boxes[:, 2:]) & (corners[1] > boxes[:, :2])).all(axis=1).any():
                taken.append(corners.ravel())
                offset = tuple(corners.mean(axis=0) - point)
                ax.annotate(literal(tag), place, offset, textcoords="offset points", **TAG_STYLE)
                break
