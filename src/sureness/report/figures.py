"""Figures as files."""

import warnings
from collections.abc import Callable
from io import BytesIO
from typing import NamedTuple

from matplotlib import rc_context
from matplotlib.figure import Figure

from sureness.plots.style import PRINT_STYLE

PRINT_DPI = 300


class Picture(NamedTuple):
    svg: bytes
    png: bytes
    width_in: float


def render_figure(draw: Callable[[], Figure]) -> Picture:
    svg, png = BytesIO(), BytesIO()
    with rc_context(PRINT_STYLE), warnings.catch_warnings():
        # The SVG keeps text as text, so a browser shows the letters that our font lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = draw()
        figure.savefig(png, format="png", dpi=PRINT_DPI, pil_kwargs={"compress_level": 1})
        figure.set_layout_engine(None)  # the layout is done; keep it for the second format
        figure.savefig(svg, format="svg", dpi=PRINT_DPI, metadata={"Date": None, "Creator": None})
    return Picture(svg.getvalue(), png.getvalue(), figure.get_figwidth())
