"""Each lesion's sureness: Figures 4 to 6 of the sureness paper, and instability."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.ticker import MaxNLocator

from sureness.evaluation.measures.comparison import Comparison
from sureness.evaluation.measures.performance import Performance
from sureness.evaluation.measures.repeatability import repeatability_profile
from sureness.plots.panels import (
    UNIT_LIMITS,
    class_label,
    legend_below,
    lesion_style,
    name_of,
    plot_diagonal,
    plot_lesions,
)
from sureness.plots.style import GUIDE_COLOUR

COUNTS_MARGIN = 1.45
"""Room beside the points, for the tiers' counts."""


def plot_profile(name: str, one: Performance, ax: Axes) -> Axes:
    """Sureness against median output, over ten bins of equal count."""
    lesions, bootstrap = one.lesions, one.bootstrap
    bins = repeatability_profile(lesions.output, lesions.sureness)
    bars = [
        [(first, 0), (first, height), (last, height), (last, 0)]
        for first, last, height in zip(bins.first, bins.last, bins.sureness, strict=True)
    ]
    ax.add_collection(PolyCollection(bars, facecolor="#EDEDED", edgecolor="#A8A8A8", linewidth=0.5))
    plot_lesions(ax, lesions.output, lesions.sureness, bootstrap.positive, bootstrap.class_names)
    ax.vlines(bins.output, bins.low, bins.high, "black", linewidth=0.8, zorder=4)
    ax.plot(bins.output, bins.sureness, "ks", markersize=2.8, zorder=4, label="Bin median")
    ax.set(xlabel="Median output", ylabel="Sureness", xlim=UNIT_LIMITS, ylim=(0, 1.02))
    ax.set_title(name_of(name))
    legend_below(ax, 3, handlelength=0.8)
    return ax


def plot_sureness(pair: Comparison, ax: Axes, positive: bool | None, *, rank: bool) -> Axes:
    """One classifier's sureness, or rank sureness, against the other's, in one class or both."""
    bootstrap = pair.a.bootstrap
    x, y = (one.lesions.rank_sureness if rank else one.lesions.sureness for one in (pair.a, pair.b))
    if positive is None:
        plot_lesions(ax, x, y, bootstrap.positive, bootstrap.class_names)
        legend_below(ax, 2, handlelength=0.8)
    else:
        members = bootstrap.positive == positive
        ax.plot(x[members], y[members], **lesion_style(positive, len(members)))
        ax.set_title(_class_title(pair, positive))
    plot_diagonal(ax)
    least = np.floor(10 * np.nanmin([*x, *y, 0.9])) / 10
    limits = (least - 0.02 * (1 - least), 1 + 0.02 * (1 - least))
    measure = "Rank sureness" if rank else "Sureness"
    ax.set(xlabel=f"{measure}, {name_of(pair.first)}", xlim=limits)
    ax.set(ylabel=f"{measure}, {name_of(pair.second)}", ylim=limits)
    return ax


def plot_tiers(pair: Comparison, ax: Axes, positive: bool) -> Axes:
    """Difference in performance against difference in sureness, with each tier's count."""
    members = pair.a.bootstrap.positive == positive
    x, y = pair.delta_sureness, 100 * pair.delta_correct
    style = lesion_style(positive, len(members))
    grey: dict[str, Any] = style | {"color": GUIDE_COLOUR}
    within, beyond = members & ~pair.beyond_error, members & pair.beyond_error
    ax.plot(x[within], y[within], label="Within error", **grey)
    ax.plot(x[beyond], y[beyond], label="Beyond Monte Carlo error", **style)
    x_reach, y_reach = np.nanmax([*np.abs(x), 0.01]), 1.08 * np.nanmax([*np.abs(y), 1])
    guide: dict[str, Any] = {"color": GUIDE_COLOUR, "linewidth": 0.6, "zorder": 1}
    ax.plot([-x_reach, x_reach], [0, 0], **guide)
    ax.axvline(0, **guide)
    _write_counts(pair, ax, positive, int(members.sum()))
    first, second = name_of(pair.first), name_of(pair.second)
    ax.set(xlim=(-COUNTS_MARGIN * x_reach, COUNTS_MARGIN * x_reach), ylim=(-y_reach, y_reach))
    ax.set_xlabel(f"Sureness, {second} − {first}")
    ax.set_ylabel("Difference in tests correct (%)")
    ax.xaxis.set_major_locator(MaxNLocator(5, symmetric=True))
    ax.set_title(_class_title(pair, positive))
    legend_below(ax, 2, handlelength=0.8)
    return ax


def plot_instability(name: str, one: Performance, ax: Axes) -> Axes:
    """How often a resampled model's decision differs from the full-data model's."""
    bootstrap = one.bootstrap
    full, changed = one.full_output, one.errors.instability
    plot_lesions(ax, full, changed, bootstrap.positive, bootstrap.class_names)
    ax.set(xlabel="Output of the full-data model", ylabel="Classification instability")
    ax.set(xlim=UNIT_LIMITS, ylim=UNIT_LIMITS, title=name_of(name))
    legend_below(ax, 2, handlelength=0.8)
    return ax


def _class_title(pair: Comparison, positive: bool) -> str:
    bootstrap = pair.a.bootstrap
    size = np.sum(bootstrap.positive == positive)
    return f"{size:,} {class_label(bootstrap.class_names, positive)} lesions"


def _write_counts(pair: Comparison, ax: Axes, positive: bool, n_lesions: int) -> None:
    """The first classifier is the surer on the left, and the second on the right."""
    side = "positive" if positive else "negative"
    first, second = (counts[side] for counts in pair.tiers().values())
    for counts, x, upwards in ((first, 0.078, "123"), (second, 0.922, "321")):
        for tier, y in zip(upwards, (0.12, 0.5, 0.88), strict=True):
            text = f"Tier {tier}\n{counts[tier]:,}\n({counts[tier] / n_lesions:.0%})"
            ax.text(x, y, text, transform=ax.transAxes, ha="center", va="center", fontsize="small")
