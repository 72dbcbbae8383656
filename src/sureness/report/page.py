"""The report: every section's findings first, then the details, then the methods."""

import math
import warnings
from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from io import BytesIO
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib import rc_context
from matplotlib.figure import Figure

from sureness.plots.style import PRINT_STYLE
from sureness.wording import count


@dataclass(frozen=True)
class Section:
    title: str
    template: str
    """A template with three macros: `findings()` in plain words, `body()` and `methods()`.

    It may add `about()`, which names the data, and `answer()`, with which the findings open.
    """
    context: Mapping[str, Any]
    figures: Mapping[str, Callable[[], Figure]] = field(default_factory=dict)
    """How to draw each figure, by file name. Templates place it with `figure(name, caption)`."""


PRINT_DPI = 300
COLUMNS_ABREAST = 4
"""The classifiers or conditions that fit across a printed page. More go in a further table."""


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


def render_page(
    sections: Sequence[Section],
    pictures: Mapping[str, Picture],
    inputs: Sequence[Mapping[str, Any]],
    banner: str | None,
) -> str:
    """Each of `inputs` has a file's alias as `name`, and its `sha256`."""
    templates = Environment(
        loader=PackageLoader("sureness.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"number": _number, "data_url": _data_url}
    templates.globals |= {"pictures": pictures, "count": count, "abreast": COLUMNS_ABREAST}
    parts = [
        templates.get_template(section.template).make_module(dict(section.context))
        for section in sections
    ]
    page = templates.get_template("report.html")
    return page.render(
        parts=parts,
        titles=[section.title for section in sections],
        inputs=inputs,
        banner=banner,
        version=version("sureness"),
    )


def _number(value: float | None, digits: int = 3) -> str:
    return "n/a" if value is None or math.isnan(value) else f"{value:z.{digits}f}"


def _data_url(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{b64encode(content).decode()}"
