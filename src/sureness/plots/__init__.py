"""Finished results, drawn on the caller's axes or on new ones."""

from collections.abc import Callable
from importlib import import_module
from types import MethodType
from typing import Any


class PlotMethod:
    """Makes a module's function of the same name a method of a result, bound to its `analysis`.

    The module is imported on first use, so that results can be computed without Matplotlib.
    """

    def __init__(self, module: str) -> None:
        self.module = f"{__name__}.{module}"

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, result: Any, owner: type | None = None) -> Callable[..., Any]:
        function = getattr(import_module(self.module), self.name)
        return function if result is None else MethodType(function, result.analysis)
