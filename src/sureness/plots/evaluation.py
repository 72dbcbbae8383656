"""The sureness paper's figures, a panel at a time. Each is also a method of an `Evaluation`.

`classifier` is by default the first, and `pair` the first two.
"""

from itertools import islice
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.ticker import MaxNLocator

from sureness.errors import InputError
from sureness.evaluation.measures.analysis import Analysis
from sureness.evaluation.measures.comparison import ClassifierPair
from sureness.evaluation.measures.performance import Performance
from sureness.evaluation.measures.repeatability import repeatability_profile
from sureness.evaluation.measures.subgroups import Breakdown
from sureness.jit import Floats
from sureness.plots.style import (
    GUIDE_COLOUR,
    LONGEST_FEATURE,
    MARKERS,
    SERIES_COLOURS,
    UNIT_LIMITS,
    class_label,
    legend_below,
    lesion_style,
    new_axes,
    plot_diagonal,
    plot_lesions,
    series_style,
    short,
    short_names,
)
from sureness.wording import title

Measure = Literal["sureness", "oob_wilcoxon_auc"]

CORRECTED, PUBLISHED = "Corrected sureness", "Published sureness"
MOST_FEATURES = 20
COUNTS_MARGIN = 1.55
"""Room beside the points, for the tiers' counts."""
METRIC_STYLES = {
    "Sensitivity": ("#D55E00", "-"),
    "Specificity": ("#0072B2", "--"),
    "PPV": ("#CC79A7", "-."),
    "NPV": ("#009E73", ":"),
}


def plot_overview(analysis: Analysis, ax: Axes | None = None) -> Axes:
    """Each classifier's test AUC against its corrected sureness: medians, with 95% ranges.

    A hollow mark is a classifier that is not shown to beat chance.
    """
    ax = ax or new_axes()
    field, words = _best_estimate(analysis)
    for index, (name, one) in enumerate(analysis.classifiers.items()):
        auc, sureness = one.intervals["oob_wilcoxon_auc"], one.intervals[field]
        colour, works = series_style(index)["color"], one.better_than_chance
        ax.hlines(auc.median, sureness.low, sureness.high, colour, linewidth=0.7, alpha=0.6)
        ax.vlines(sureness.median, auc.low, auc.high, colour, linewidth=0.7, alpha=0.6)
        ax.plot(
            sureness.median,
            auc.median,
            MARKERS[index % len(MARKERS)],
            color=colour,
            markerfacecolor=colour if works else "white",
            markersize=7,
            label=_labels(analysis)[name],
        )
    if not all(one.better_than_chance for one in analysis.classifiers.values()):
        ax.plot(
            [], [], "o", color=GUIDE_COLOUR, markerfacecolor="white", label="Hollow: may be luck"
        )
    guide: dict[str, Any] = {"color": GUIDE_COLOUR, "linewidth": 0.7, "zorder": 1}
    ax.axhline(0.5, linestyle=":", label="Chance", **guide)
    if analysis.baseline:
        ax.axhline(analysis.baseline.wilcoxon.median, linestyle="--", label="Size alone", **guide)
    ax.set(xlabel=words, ylabel="Test AUC", xlim=UNIT_LIMITS)
    ax.set_ylim(min(ax.get_ylim()[0], 0.45), UNIT_LIMITS[1])
    legend_below(ax, 2)
    return ax


def plot_roc(analysis: Analysis, ax: Axes | None = None, *, published: bool = False) -> Axes:
    """The test sets' ROC curves: the median, and the central 95% at each false-positive fraction.

    If `published`, Figure 2: the binormal curve of the resample with the median AUC, shaded to
    those of the resamples at its limits. The legend gives the area under the line that is drawn.
    """
    ax = ax or new_axes()
    for index, (name, one) in enumerate(analysis.classifiers.items()):
        style = series_style(index)
        fpf, middle, low, high, area = _published_band(one) if published else one.roc
        ax.fill_between(fpf, low, high, color=style["color"], alpha=0.14, linewidth=0)
        ax.plot(fpf, middle, label=f"{_labels(analysis)[name]}: area {area:.3f}", **style)
    plot_diagonal(ax)
    ax.set(xlabel="False-positive fraction", ylabel="True-positive fraction")
    ax.set(xlim=UNIT_LIMITS, ylim=UNIT_LIMITS)
    drawn = "Median resample, binormal" if published else "Median test curve"
    ax.legend(loc="lower right", title=drawn, frameon=True, edgecolor="none", framealpha=0.85)
    return ax


def _published_band(one: Performance) -> tuple[Floats, Floats, Floats, Floats, float]:
    fpf, fits = np.linspace(0, 1, 151) ** 3, one.auc.curves()  # dense where curves are steep
    curves = np.array([fit.curve(fpf) for fit in fits])
    return fpf, curves[0], curves.min(axis=0), curves.max(axis=0), fits[0].auc  # they can cross


def plot_metric_curves(
    analysis: Analysis,
    ax: Axes | None = None,
    *,
    classifier: str | None = None,
    on: Literal["training", "test"] = "test",
) -> Axes:
    """Figure 3: sensitivity, specificity and predictive values against the threshold.

    Training bands are horizontal, for the threshold. Test bands are vertical, for the metric.
    """
    name, one = _find(analysis, classifier)
    ax = ax or new_axes()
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
    ax.set_title(f"{_labels(analysis)[name]}, {on} sets")
    legend_below(ax, 4, handlelength=1.6)
    return ax


def plot_calibration(analysis: Analysis, ax: Axes | None = None) -> Axes:
    """The share of positives against the mean output, in bins, with Wilson's 95% limits."""
    ax = ax or new_axes()
    for index, (name, one) in enumerate(analysis.classifiers.items()):
        curve, style = one.calibration, series_style(index)
        ax.vlines(curve.predicted, curve.low, curve.high, style["color"], linewidth=0.6, alpha=0.5)
        style |= {"marker": MARKERS[index % len(MARKERS)], "markersize": 3, "linewidth": 0.9}
        ax.plot(curve.predicted, curve.observed, label=_labels(analysis)[name], **style)
    plot_diagonal(ax)
    ax.set(xlabel="Mean output", ylabel="Observed share of positives")
    ax.set(xlim=UNIT_LIMITS, ylim=UNIT_LIMITS)
    legend_below(ax, 2)
    return ax


def plot_profile(
    analysis: Analysis, ax: Axes | None = None, *, classifier: str | None = None
) -> Axes:
    """Figure 5: sureness against median output, over ten bins of equal count."""
    name, one = _find(analysis, classifier)
    ax = ax or new_axes()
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
    ax.set(xlabel="Median output", ylabel=PUBLISHED, xlim=UNIT_LIMITS, ylim=(0, 1.02))
    ax.set_title(_labels(analysis)[name])
    legend_below(ax, 3, handlelength=0.8)
    return ax


def plot_sureness(
    analysis: Analysis,
    ax: Axes | None = None,
    *,
    pair: tuple[str, str] | None = None,
    positive: bool | None = None,
    rank: bool = False,
    corrected: bool = False,
) -> Axes:
    """Figure 4: one classifier's sureness against the other's, in one class or both.

    By default the published estimate; or else `rank` sureness, or `corrected` sureness.
    """
    both, ax = _find_pair(analysis, pair), ax or new_axes()
    bootstrap = both.a.bootstrap
    if corrected and both.delta_corrected is None:
        raise InputError("These classifiers have only the published estimate of sureness.")
    x, y = (
        one.lesions.rank_sureness
        if rank
        else one.best_sureness
        if corrected
        else one.lesions.sureness
        for one in (both.a, both.b)
    )
    if positive is None:
        plot_lesions(ax, x, y, bootstrap.positive, bootstrap.class_names)
        legend_below(ax, 2, handlelength=0.8)
    else:
        members = bootstrap.positive == positive
        ax.plot(x[members], y[members], **lesion_style(positive, len(members)))
        ax.set_title(_class_title(both, positive))
    plot_diagonal(ax)
    least = np.floor(10 * np.nanmin([*x, *y, 0.9])) / 10
    limits = (least - 0.02 * (1 - least), 1 + 0.02 * (1 - least))
    measure = "Rank sureness" if rank else CORRECTED if corrected else PUBLISHED
    labels = _labels(analysis)
    ax.set(xlabel=f"{measure}, {labels[both.first]}", xlim=limits)
    ax.set(ylabel=f"{measure}, {labels[both.second]}", ylim=limits)
    return ax


def plot_tiers(
    analysis: Analysis,
    ax: Axes | None = None,
    *,
    pair: tuple[str, str] | None = None,
    positive: bool = True,
) -> Axes:
    """Figure 6: difference in performance against that in sureness, with each tier's count."""
    both, ax = _find_pair(analysis, pair), ax or new_axes()
    members = both.a.bootstrap.positive == positive
    x, y = both.delta_sureness, 100 * both.delta_correct
    style = lesion_style(positive, len(members))
    grey: dict[str, Any] = style | {"color": GUIDE_COLOUR}
    within, beyond = members & ~both.beyond_error, members & both.beyond_error
    ax.plot(x[within], y[within], label="Within error", **grey)
    ax.plot(x[beyond], y[beyond], label="Beyond Monte Carlo error", **style)
    x_reach, y_reach = np.nanmax([*np.abs(x), 0.01]), 1.08 * np.nanmax([*np.abs(y), 1])
    guide: dict[str, Any] = {"color": GUIDE_COLOUR, "linewidth": 0.6, "zorder": 1}
    ax.plot([-x_reach, x_reach], [0, 0], **guide)
    ax.axvline(0, **guide)
    _write_counts(both, ax, positive, int(members.sum()))
    first, second = (_labels(analysis)[name] for name in (both.first, both.second))
    ax.set(xlim=(-COUNTS_MARGIN * x_reach, COUNTS_MARGIN * x_reach), ylim=(-y_reach, y_reach))
    ax.set_xlabel(f"{PUBLISHED}, {second} − {first}")
    ax.set_ylabel("Difference in tests correct (%)")
    ax.xaxis.set_major_locator(MaxNLocator(5, symmetric=True))
    ax.set_title(_class_title(both, positive))
    legend_below(ax, 2, handlelength=0.8)
    return ax


def plot_instability(
    analysis: Analysis, ax: Axes | None = None, *, classifier: str | None = None
) -> Axes:
    """How often a resampled model's decision differs from the full-data model's."""
    name, one = _find(analysis, classifier)
    ax = ax or new_axes()
    bootstrap = one.bootstrap
    full, changed = one.full_output, one.errors.instability
    plot_lesions(ax, full, changed, bootstrap.positive, bootstrap.class_names)
    ax.set(xlabel="Output of the full-data model", ylabel="Classification instability")
    ax.set(xlim=UNIT_LIMITS, ylim=UNIT_LIMITS, title=_labels(analysis)[name])
    legend_below(ax, 2, handlelength=0.8)
    return ax


def plot_selection(
    analysis: Analysis, ax: Axes | None = None, *, classifier: str | None = None
) -> Axes:
    """The share of resamples that chose each of the most often chosen features."""
    name, one = _find(analysis, classifier)
    if one.selection is None:
        raise InputError(f"{name!r} selects no features. Name a stepwise classifier.")
    ax = ax or new_axes()
    shown = dict(islice(one.selection.items(), MOST_FEATURES))
    labels = short_names(one.selection, LONGEST_FEATURE)
    ax.barh(range(len(shown)), [100 * v for v in shown.values()], color=SERIES_COLOURS[1])
    ax.set_yticks(range(len(shown)), [labels[feature] for feature in shown])
    ax.set(xlim=(0, 100), ylim=(len(shown) - 0.4, -0.6), title=_labels(analysis)[name])
    ax.set_xlabel("Resamples choosing it (%)")
    return ax


def plot_subgroups(
    analysis: Analysis, ax: Axes | None = None, *, measure: Measure = "sureness"
) -> Axes:
    """Sureness or AUC at each level of `subgroup`."""
    return _plot_breakdown(analysis, analysis.subgroups, "subgroup", ax, measure)


def plot_conditions(
    analysis: Analysis, ax: Axes | None = None, *, measure: Measure = "oob_wilcoxon_auc"
) -> Axes:
    """AUC or sureness at each level of `condition`."""
    return _plot_breakdown(analysis, analysis.conditions, "condition", ax, measure)


def _plot_breakdown(
    analysis: Analysis, breakdown: Breakdown | None, option: str, ax: Axes | None, measure: Measure
) -> Axes:
    """Each level's median with its 95% range: over lesions for sureness, over resamples for AUC."""
    if breakdown is None:
        raise InputError(f"This evaluation has no {option}. Pass one as {option}=.")
    ax = ax or new_axes()
    levels = breakdown.levels
    names = list(levels[0].classifiers)
    field, words = _best_estimate(analysis) if measure == "sureness" else (measure, "Test AUC")
    for index, name in enumerate(names):
        middle, low, high = np.array([getattr(v.classifiers[name], field) for v in levels]).T
        rows = np.arange(len(levels)) + 0.6 * ((index + 0.5) / len(names) - 0.5)
        colour, marker = series_style(index)["color"], MARKERS[index % len(MARKERS)]
        ax.hlines(rows, low, high, colour, linewidth=0.9)
        ax.plot(middle, rows, marker, color=colour, markersize=3.5, label=_labels(analysis)[name])
    brief = short_names((level.name for level in levels), 14)
    labels = [f"{brief[v.name]}\n(n = {v.n_negative + v.n_positive:,})" for v in levels]
    ax.set_yticks(range(len(levels)), labels)
    ax.set(xlim=UNIT_LIMITS, ylim=(len(levels) - 0.5, -0.5), title=short(breakdown.column, 30))
    ax.set_xlabel(words)
    legend_below(ax, 2, handlelength=0.8)
    return ax


def _labels(analysis: Analysis) -> dict[str, str]:
    labels = short_names(map(title, analysis.classifiers))
    return {name: labels[title(name)] for name in analysis.classifiers}


def _best_estimate(analysis: Analysis) -> tuple[str, str]:
    """The field and the name of the best sureness that all have. One axis never mixes two."""
    corrected = all(one.corrected_sureness is not None for one in analysis.classifiers.values())
    return ("corrected_sureness", CORRECTED) if corrected else ("sureness", PUBLISHED)


def _class_title(pair: ClassifierPair, positive: bool) -> str:
    bootstrap = pair.a.bootstrap
    size = np.sum(bootstrap.positive == positive)
    return f"{size:,} {class_label(bootstrap.class_names, positive)} lesions"


def _write_counts(pair: ClassifierPair, ax: Axes, positive: bool, n_lesions: int) -> None:
    """The first classifier is the surer on the left, and the second on the right."""
    side = "positive" if positive else "negative"
    first, second = (counts[side] for counts in pair.tiers().values())
    for counts, x, upwards in ((first, 0.078, "123"), (second, 0.922, "321")):
        for tier, y in zip(upwards, (0.12, 0.5, 0.88), strict=True):
            text = f"Tier {tier}\n{counts[tier]:,}\n({counts[tier] / n_lesions:.0%})"
            ax.text(x, y, text, transform=ax.transAxes, ha="center", va="center", fontsize="small")


def _find(analysis: Analysis, name: str | None) -> tuple[str, Performance]:
    classifiers = analysis.classifiers
    name = next(iter(classifiers)) if name is None else name
    if name not in classifiers:
        raise InputError(f"No classifier is named {name!r}. There are {list(classifiers)}.")
    return name, classifiers[name]


def _find_pair(analysis: Analysis, names: tuple[str, str] | None) -> ClassifierPair:
    if not analysis.comparisons:
        raise InputError("This figure compares two classifiers, and there is only one.")
    for pair in analysis.comparisons:
        if names in (None, (pair.first, pair.second)):
            return pair
    (first, a), (second, b) = (_find(analysis, name) for name in names or ())
    return ClassifierPair(first, second, a, b)
