"""The settings as keywords of a function: its help, its signature, and the way back."""

import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import fields
from difflib import get_close_matches
from functools import wraps
from numbers import Integral
from typing import Any, ParamSpec, TypeVar

from sureness.errors import InputError
from sureness.settings import Columns, Resampling, Workers

P = ParamSpec("P")
T = TypeVar("T")

IN_PYTHON = {
    "resamples": "n_resamples",
    "random_seed": "rng",
    "lesions": "n_lesions",
    "jobs": "n_jobs",
}
"""Options that go by scikit-learn's and SciPy's names in Python."""
_SHARED_HELP = {
    "out": "    Folder for the results.\n",
    "no_report": "    Write the numbers only, with no report or figures.\n",
    "report": "    Whether the folder gets the report and its figures.\n",
    "rng": "    Seed of every random choice, or a generator from which one is drawn.\n",
}
_HEADING = "Parameters\n----------\n"
_SECTION = re.compile(rf"{_HEADING}((?:.+\n)+)")


def takes(*classes: type) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Let a function's `**options` be the fields of these settings, and refuse other keywords.

    A parameter that its docstring leaves out gets the help of the option of that name.
    """

    def decorate(function: Callable[P, T]) -> Callable[P, T]:
        signature = inspect.signature(function)
        named = {n: p for n, p in signature.parameters.items() if p.kind != p.VAR_KEYWORD}
        if len(named) < len(signature.parameters):
            for option in (p for c in classes for p in inspect.signature(c).parameters.values()):
                name = IN_PYTHON.get(option.name, option.name)
                named.setdefault(name, option.replace(name=name))

        @wraps(function)
        def checked(*args: P.args, **options: P.kwargs) -> T:
            if "rng" in named and "rng" not in options and "random_seed" in options:
                options["rng"] = options.pop("random_seed")
            for unknown in (name for name in options if name not in named):
                close = get_close_matches(IN_PYTHON.get(unknown, unknown), named, 1)
                advice = f"Did you mean {close[0]}?" if close else f"It has {', '.join(named)}."
                raise InputError(f"{function.__name__} has no keyword {unknown!r}. {advice}")
            return function(*args, **options)

        checked.__signature__ = signature.replace(parameters=list(named.values()))  # type: ignore[attr-defined]
        checked.__doc__ = _described(function, list(named), classes)
        return checked

    return decorate


def settings_from(settings: type[T], options: Mapping[str, Any]) -> T:
    """The settings of one class, from those of the Python keywords that are its own."""
    keywords = {f.name: IN_PYTHON.get(f.name, f.name) for f in fields(settings)}  # type: ignore[arg-type]
    values = {name: options[keyword] for name, keyword in keywords.items() if keyword in options}
    if not isinstance(values.get("random_seed", 0), Integral):
        from numpy.random import default_rng

        # A whole number can be saved with the results, and repeats them.
        values["random_seed"] = int(default_rng(values["random_seed"]).integers(2**31))
    return settings(**values)


def _described(function: object, names: list[str], classes: tuple[type, ...]) -> str:
    """The function's docstring, whose Parameters section now has each of these names."""
    helps: dict[str, str] = {}
    for owner in (
        base for c in (Columns, Workers, Resampling, *classes) for base in c.__mro__[::-1]
    ):
        helps |= _entries(owner)
    helps |= {IN_PYTHON[name]: helps[name] for name in IN_PYTHON if name in helps}
    helps |= _SHARED_HELP | _entries(function)
    section = _HEADING + "".join(f"{name}\n{helps[name]}" for name in names if name in helps)
    return _SECTION.sub(lambda _: section, _docstring(function), count=1)


def _entries(owner: object) -> dict[str, str]:
    section = _SECTION.search(_docstring(owner))
    return dict(re.findall(r"^(\w+).*\n((?: .*\n)+)", section[1], re.MULTILINE)) if section else {}


def _docstring(owner: object) -> str:
    return inspect.cleandoc(owner.__doc__ or "") + "\n"
