"""What one analysis adds to the report."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from matplotlib.figure import Figure


@dataclass(frozen=True)
class Section:
    title: str
    template: str
    """A template with three macros: `findings()` in plain words, `body()` and `methods()`."""
    context: Mapping[str, Any]
    figures: Mapping[str, Callable[[], Figure]] = field(default_factory=dict)
    """How to draw each figure, by file name. Templates place it with `figure(name, caption)`."""
