"""The report: every section's findings first, then the details, then the methods."""

import math
from base64 import b64encode
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from sureness.report.figures import Picture
from sureness.report.section import Section


def render_page(
    sections: Sequence[Section], pictures: Mapping[str, Picture], banner: str | None
) -> str:
    templates = Environment(
        loader=PackageLoader("sureness.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"number": _number, "interval": _interval, "data_url": _data_url}
    templates.globals["pictures"] = pictures
    parts = [
        templates.get_template(section.template).make_module(dict(section.context))
        for section in sections
    ]
    page = templates.get_template("report.html")
    return page.render(
        parts=parts,
        titles=[section.title for section in sections],
        banner=banner,
        version=version("sureness"),
    )


def _number(value: float | None, digits: int = 3) -> str:
    return "n/a" if value is None or math.isnan(value) else f"{value:z.{digits}f}"


def _interval(interval: Any, digits: int = 3) -> str:
    """A median with its limits, from anything with `median`, `low` and `high`."""
    median, low, high = (_number(v, digits) for v in (interval.median, interval.low, interval.high))
    return f"{median} [{low}, {high}]"


def _data_url(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{b64encode(content).decode()}"
