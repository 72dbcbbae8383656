"""How a table's features were made. A model holds only for features that were made the same way."""

from dataclasses import fields
from typing import Any

from sureness.settings.features import FeatureSettings

DEFINITIONS = 2
"""Goes up with every change that moves a feature: of outlines, motion correction or formulas."""
FIRST_RELEASE = "definitions=1"
"""The recipe of our tables that state none."""


def recipe_of(settings: FeatureSettings) -> str:
    """As the `recipe` column has it: words of the form name=value."""
    chosen = (f"{field.name}={getattr(settings, field.name)}" for field in fields(FeatureSettings))
    return " ".join([f"definitions={DEFINITIONS}", *chosen])


def options_of(recipe: str) -> dict[str, Any]:
    """The settings that a recipe states, as values."""
    stated, defaults = _entries(recipe), vars(FeatureSettings())
    words = {"True": True, "False": False}
    return {
        name: int(text) if text.isdecimal() else words.get(text, text)
        for name, text in stated.items()
        if name in defaults
    }


def differences(a: str, b: str) -> dict[str, tuple[str, str]]:
    """The entries in which two recipes differ: the definitions, or else the settings."""
    first, second = _entries(a), _entries(b)
    pairs = {name: (first.get(name, "?"), second.get(name, "?")) for name in first | second}
    differing = {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}
    return {"definitions": pairs["definitions"]} if "definitions" in differing else differing


def _entries(recipe: str) -> dict[str, str]:
    return dict(word.partition("=")[::2] for word in recipe.split())
