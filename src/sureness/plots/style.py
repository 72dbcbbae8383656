"""What all figures share: print sizes, colour-blind safe colours, and text that stays text."""

from typing import Any

from matplotlib.typing import RcKeyType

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
