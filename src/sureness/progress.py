"""Progress bars and notices, on standard error."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.console import Console
from rich.progress import track as rich_track

T = TypeVar("T")

console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def say(*lines: str) -> None:
    for line in lines:
        console.print(printable(line, console.encoding))


def say_notes(notes: Iterable[str]) -> None:
    say(*(f"Note: {note}" for note in notes))


def printable(text: str, encoding: str) -> str:
    """Control characters, and letters that the terminal lacks, become backslash escapes."""
    text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    return text.encode(encoding, "backslashreplace").decode(encoding)


def track(steps: Iterable[T], total: int, label: str | None) -> Iterator[T]:
    """Show a bar while `steps` is consumed, if there is a label and a person to see it."""
    hidden = label is None or not console.is_terminal
    yield from rich_track(
        steps, label or "", total, console=console, transient=True, disable=hidden
    )
