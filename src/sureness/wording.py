"""Names, lists and numbers as they read in a sentence or on an axis."""

from collections.abc import Iterable

ACRONYMS = ("lda", "svm", "rbf-svm")
BARE_VALUES = ("yes", "no", "true", "false", "y", "n")


def title(classifier: str) -> str:
    return classifier.upper() if classifier in ACRONYMS else classifier


def class_words(class_names: tuple[str, str]) -> tuple[str, str]:
    """The user's names for the classes, unless they are codes such as 0 and 1."""
    coded = any(
        name.lower() in BARE_VALUES or not any(letter.isalpha() for letter in name)
        for name in class_names
    )
    return ("negative", "positive") if coded else class_names


def listing(items: Iterable[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def percent(fraction: float) -> str:
    return f"{100 * fraction:.3g}%"


def p_text(p: float) -> str:
    """Three decimals near 0.05, so that rounding never contradicts the verdict."""
    return "p < 0.001" if p < 0.001 else f"p = {p:.{3 if p < 0.1 else 2}f}"


def listed(names: Iterable[object], most: int = 6) -> str:
    """A few names, quoted, and the number of the rest."""
    return name_some((repr(str(name)[:80]) for name in names), most)


def name_some(names: Iterable[str], most: int = 12) -> str:
    """A few names as they are, and the number of the rest."""
    texts = list(names)
    shown = ", ".join(texts[:most])
    return shown if len(texts) <= most else f"{shown} and {len(texts) - most:,} more"
