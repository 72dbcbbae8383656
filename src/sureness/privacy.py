"""Folder and file names often name patients, so they are shown on the terminal and never stored."""

import re
from collections.abc import Container, Mapping
from pathlib import Path

from markupsafe import escape

PATH_SIGN = re.compile(r"[/\\]|\.[A-Za-z]")
"""A separator or a suffix. A name with neither, such as T2 or pre, cannot be told from a word."""
_REST_OF_PATH = r"""(?:[/\\](?:[^.,:;\n]*\.[A-Za-z][\w.]*\w|\S*[^\s.,:;)'"]))?"""
"""What follows a known folder: up to a suffix, if there is one, and otherwise up to a space."""


def hide_paths(text: str, aliases: Mapping[Path, str], harmless: Container[str] = ()) -> str:
    """The text with an alias in place of each path, and of each file's name unless `harmless`.

    A path is also found as `repr` and HTML spell it. Where two share a name, the first has it.
    """
    if not PATH_SIGN.search(text):
        return text
    found: dict[str, str] = {}
    for path, alias in aliases.items():
        for form in filter(PATH_SIGN.search, (str(path), path.name)):
            for spelling in (form, repr(form)[1:-1], str(escape(form))):
                if spelling in text and form not in harmless:
                    found.setdefault(spelling, alias)
    if not found:
        return text
    longest_first = "|".join(map(re.escape, sorted(found, key=len, reverse=True)))
    pattern = rf"(?<![\w-])({longest_first})(?![\w-]){_REST_OF_PATH}"
    return re.sub(pattern, lambda match: found[match[1]], text)
