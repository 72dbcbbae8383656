"""What all figures share: print sizes, colour-blind safe colours, and text that stays text."""

from collections import defaultdict
from collections.abc import Iterable
from os.path import commonprefix
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import ScaledTranslation
from matplotlib.typing import RcKeyType

from sureness.wording import class_words

COLUMN_WIDTH_IN = 3.4
PAGE_WIDTH_IN = 7.0

# Okabe and Ito's palette.
SERIES_COLOURS = ("#000000", "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00")
CLASS_COLOURS = ("#0072B2", "#D55E00")
CLASS_MARKERS = ("o", "^")
GUIDE_COLOUR = "#8A8A8A"

PRINT_STYLE: dict[RcKeyType, Any] = {
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "legend.fontsize": 7,
    "legend.title_fontsize": 7,
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "svg.fonttype": "none",
    "svg.hashsalt": "sureness",
}
"""For the figures that we save. Plots on the caller's axes keep the caller's style."""


def literal(text: object) -> str:
    """Users' text as a label: never mathematics, and never hidden from a legend by a leading _."""
    escaped = str(text).replace("$", r"\$")
    return f" {escaped}" if escaped.startswith("_") else escaped


DASHES = ("-", "--", "-.", ":")
MARKERS = "osD^vP*"
LONGEST_NAME = 16
LONGEST_FEATURE = 72
"""Characters that take up half of a page's width."""
MOST_RETRIES = 3
"""Each parts the names that still clash at their next difference. The rest are written whole."""
MOST_VECTOR_POINTS = 2500
RIGHT_IN = 0.15
TITLE_IN = 0.25
UNIT_LIMITS = (-0.02, 1.02)


def panels(
    n_panels: int, *, axes_in: float, left_in: float, bottom_in: float
) -> tuple[Figure, list[Axes]]:
    """Column-wide panels, two abreast. Fixed margins save a layout engine's extra drawing."""
    panel_in = bottom_in + axes_in + TITLE_IN
    width, height = min(n_panels, 2) * COLUMN_WIDTH_IN, (n_panels + 1) // 2 * panel_in
    figure = Figure(figsize=(width, height))
    size = (COLUMN_WIDTH_IN - left_in - RIGHT_IN) / width, axes_in / height
    axes = []
    for row, column in (divmod(index, 2) for index in range(n_panels)):
        x, y = column * COLUMN_WIDTH_IN + left_in, height - (row + 1) * panel_in + bottom_in
        axes.append(figure.add_axes((x / width, y / height, *size)))
    return figure, axes


def new_axes() -> Axes:
    from matplotlib import pyplot  # which chooses a backend; the report's figures need none

    return pyplot.subplots(figsize=(5, 4.6), layout="constrained")[1]


def short(text: str, longest: int = LONGEST_NAME) -> str:
    """Users' text as a label. The middle goes, since long names tend to differ at the ends."""
    return literal(_without_middle(text, longest))


def short_names(names: Iterable[str], longest: int = LONGEST_NAME) -> dict[str, str]:
    """A label for each name, no two alike: names that would clash show where they differ."""
    labels = {name: _without_middle(name, longest) for name in names}
    head = longest // 4
    for _ in range(MOST_RETRIES):
        for alike in _clashes(labels):
            shared = len(commonprefix(alike))  # noqa: RUF071, as these are no paths
            start = max(shared - head + 1, head)
            for name in alike:
                labels[name] = f"{name[:head]}…{_without_middle(name[start:], longest - head)}"
    labels |= {name: name for alike in _clashes(labels) for name in alike}
    return {name: literal(label) for name, label in labels.items()}


def _without_middle(text: str, longest: int) -> str:
    half = longest // 2
    return text if len(text) <= longest else f"{text[:half]}…{text[1 - half :]}"


def _clashes(labels: dict[str, str]) -> list[list[str]]:
    names = defaultdict(list)
    for name, label in labels.items():
        names[label].append(name)
    return [alike for alike in names.values() if len(alike) > 1]


def class_label(class_names: tuple[str, str], positive: bool) -> str:
    words = class_words(class_names)
    return short_names(words)[words[positive]]


def series_style(index: int) -> dict[str, Any]:
    """Lines differ in their dashes too, for print without colour."""
    colour = SERIES_COLOURS[index % len(SERIES_COLOURS)]
    return {"color": colour, "linestyle": DASHES[index % len(DASHES)]}


def lesion_style(positive: bool, n_lesions: int) -> dict[str, Any]:
    """Markers that thin out as the lesions multiply, and then become a picture."""
    return {
        "linestyle": "none",
        "marker": CLASS_MARKERS[positive],
        "color": CLASS_COLOURS[positive],
        "markersize": float(np.clip(15 / n_lesions**0.25, 1.4, 4.5)),
        "markeredgewidth": 0,
        "alpha": float(np.clip(3.5 / n_lesions**0.25, 0.35, 0.8)),
        "rasterized": n_lesions > MOST_VECTOR_POINTS,
    }


def plot_lesions(
    ax: Axes, x: np.ndarray, y: np.ndarray, positive: np.ndarray, class_names: tuple[str, str]
) -> None:
    """Both classes, the rarer on top."""
    for side in (False, True):
        members = positive == side
        style = lesion_style(side, len(positive)) | {"zorder": 3 - members.mean()}
        ax.plot(x[members], y[members], label=class_label(class_names, side), **style)


def legend_below(ax: Axes, n_columns: int, **options: Any) -> None:
    """Under the axis label, where no data can be."""
    below = ax.transAxes + ScaledTranslation(0, -0.38, ax.figure.dpi_scale_trans)
    legend = ax.legend(
        loc="upper center",
        bbox_to_anchor=(0.46, 0),
        bbox_transform=below,
        ncols=n_columns,
        columnspacing=0.9,
        handletextpad=0.4,
        frameon=False,
        **options,
    )
    for handle in legend.legend_handles:
        if isinstance(handle, Line2D):
            handle.set(alpha=1, markersize=4.5, rasterized=False)


def plot_diagonal(ax: Axes) -> None:
    ax.plot([0, 1], [0, 1], color=GUIDE_COLOUR, linewidth=0.7, linestyle=":", zorder=3.5)
