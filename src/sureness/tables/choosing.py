"""`--features` and `--exclude`: names, codes, globs, presets and files of names."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from sureness.catalogue import PRESETS
from sureness.errors import InputError
from sureness.tables.cells import cell_text
from sureness.tables.feature_lists import FeatureList, read_feature_list
from sureness.tables.names import name_key, no_such_column
from sureness.tables.roles import Candidates
from sureness.wording import listed

Choice = str | os.PathLike[str] | Iterable[str] | None


@dataclass
class Selection:
    columns: set[str] = field(default_factory=set)
    named: set[str] = field(default_factory=set)
    """Columns given exactly, which the user is taken to vouch for."""
    matched: set[str] = field(default_factory=set)
    """Every column that a glob matched, whether or not it could be a feature."""
    lists: list[FeatureList] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def select(choice: Choice, candidates: Candidates, source: object) -> Selection:
    """The columns that a choice stands for. A part of it that matches nothing is refused."""
    spellings = _Spellings(candidates)
    selection = Selection()
    for term in _terms(choice, spellings):
        if columns := spellings.get(term):
            selection.named.update(columns)
        elif term.lower() in PRESETS:
            selection.columns.update(_preset(term.lower(), candidates, selection.notes, source))
        elif os.path.isfile(term):  # noqa: PTH113 - pathlib raises for a name too long
            selection.lists.append(read_feature_list(Path(term)))
            for name in selection.lists[-1].names:
                if not spellings.get(name):
                    raise no_such_column(candidates.table, name, f"{term} does not fit: {source}")
                selection.named.update(spellings.get(name))
        elif columns := _glob(term, candidates):
            selection.columns.update(_features_among(columns, candidates))
            selection.matched.update(columns)
        else:
            raise InputError(
                f"{no_such_column(candidates.table, term, source)} Nor is it a file of names, a "
                f"glob that matches a feature, or a preset ({', '.join(PRESETS)})."
            )
    selection.columns |= selection.named
    return selection


def default_selection(preset: str, candidates: Candidates) -> Selection:
    """A preset narrows only our own features, and so leaves another tool's table whole."""
    unwanted = {name for name, f in candidates.catalogue.items() if f not in PRESETS[preset]}
    return Selection(set(candidates.default) - unwanted)


class _Spellings:
    """Columns by any of their names: S1, S1_volume and "s1 volume" are one."""

    def __init__(self, candidates: Candidates) -> None:
        self._exact = set(candidates.table.columns)
        self._by_key: dict[str, list[str]] = {}
        for name in candidates.table.columns:
            feature = candidates.catalogue.get(name)
            for spelling in (feature.code, feature.column) if feature else (name,):
                self._by_key.setdefault(name_key(spelling), []).append(name)

    def get(self, name: str) -> list[str]:
        return [name] if name in self._exact else self._by_key.get(name_key(name), [])


def _terms(choice: Choice, spellings: _Spellings) -> list[str]:
    if not isinstance(choice, str | os.PathLike):
        return [] if choice is None else [cell_text(term) for term in choice]
    text = os.fspath(choice)
    if spellings.get(text) or os.path.isfile(text):  # noqa: PTH113 - either may hold a comma
        return [text]
    return [term.strip() for term in text.split(",") if term.strip()]


def _preset(preset: str, candidates: Candidates, notes: list[str], source: object) -> list[str]:
    if preset == "all":
        return candidates.default
    columns = [name for name, f in candidates.catalogue.items() if f in PRESETS[preset]]
    if not columns:
        raise InputError(
            f"The preset {preset!r} names features of `sureness extract`, and {source} has none "
            "of them. Choose its columns by name or by a glob."
        )
    if absent := [f.code for f in PRESETS[preset] if f not in candidates.catalogue.values()]:
        notes.append(f"The table lacks {listed(absent, 12)} of the preset {preset!r}.")
    return columns


def _glob(pattern: str, candidates: Candidates) -> list[str]:
    return [name for name in candidates.names if fnmatchcase(name.lower(), pattern.lower())]


def _features_among(matches: list[str], candidates: Candidates) -> list[str]:
    """Default features if any match, so that T* takes textures and not a carried tumour_size."""
    usable = [name for name in matches if name not in candidates.objections]
    default = set(candidates.default)
    return [name for name in usable if name in default] or usable
