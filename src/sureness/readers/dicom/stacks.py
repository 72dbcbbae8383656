"""Gathering slices into stacks: the same kind of image at the same positions, over time."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from sureness.image import LPS_TO_RAS
from sureness.readers.dicom.acquisition import Acquisition, differ
from sureness.readers.dicom.clocks import series_in_order, start_of_each_series
from sureness.readers.dicom.slices import Slice
from sureness.readers.geometry import DicomGrid, digest

T = TypeVar("T")

SAME_PLACE_MM = 0.15
"""Above the rounding of positions in headers, and below any step between slices."""

_SLAB_GAP_STEPS = 5.5


class Series(NamedTuple):
    """The slices of one DICOM series that are of one kind and in parallel planes."""

    acquisition: Acquisition
    kind: str
    slices: list[Slice]
    positions_lps: NDArray[np.float64]
    """Each distinct position."""

    @property
    def n_frames(self) -> int:
        return round(len(self.slices) / len(self.positions_lps))


@dataclass(frozen=True, eq=False)
class Stack:
    acquisition: Acquisition
    kind: str
    repeats: list[list[Slice]]
    """The slices at each position, along the normal."""
    n_duplicates: int
    is_slab: bool

    @cached_property
    def slices(self) -> list[Slice]:
        return [item for row in self.repeats for item in row]

    @cached_property
    def acquisitions(self) -> list[Acquisition]:
        distinct = dict.fromkeys(item.acquisition for item in self.slices)
        return sorted(distinct, key=lambda acquisition: acquisition.series_number)

    @property
    def name(self) -> str:
        numbers = dict.fromkeys(str(item.series_number) for item in self.acquisitions)
        return f"series {' '.join(numbers)}"

    @cached_property
    def described_as(self) -> str | None:
        """The by-product that every one of its descriptions names."""
        named = {one.described_as for one in self.acquisitions}
        return named.pop() if len(named) == 1 else None

    @cached_property
    def n_frames(self) -> int:
        return max(map(len, self.repeats))

    @cached_property
    def positions_lps(self) -> NDArray[np.float64]:
        """Those of the first series, so that the order of the files changes nothing."""
        places = (
            min((item.acquisition.series_number, item.position_lps) for item in row)[1]
            for row in self.repeats
        )
        return np.array(list(places))

    @cached_property
    def grid(self) -> DicomGrid:
        """The step comes from the positions: SliceThickness is often something else."""
        axes = self.acquisition.axes_lps
        depths = self.positions_lps @ axes[2]
        step = np.ptp(depths) / (len(depths) - 1) if len(depths) > 1 else 1.0
        affine = np.eye(4)
        affine[:3, :3] = (axes * LPS_TO_RAS).T * [*self.acquisition.spacing_mm, step]
        affine[:3, 3] = self.positions_lps[0] * LPS_TO_RAS
        frames = frozenset(
            digest(one.frame_of_reference) for one in self.acquisitions if one.frame_of_reference
        )
        return DicomGrid((*self.acquisition.shape, len(depths)), affine, frames)


def split_series(slices: list[Slice]) -> list[Series]:
    by_acquisition: defaultdict[Acquisition, list[Slice]] = defaultdict(list)
    for item in slices:
        by_acquisition[item.acquisition].append(item)
    by_series: defaultdict[tuple[object, ...], list[Acquisition]] = defaultdict(list)
    for one in by_acquisition:
        # Users know a series by its number, and anonymisers can give each file its own UID.
        by_series[one.exam, one.series_number or one.series_uid].append(one)

    found = []
    for acquisitions in by_series.values():
        kinds = _name_kinds(acquisitions)

        def alike(a: Acquisition, b: Acquisition, kinds: dict[Acquisition, str] = kinds) -> bool:
            return kinds[a] == kinds[b] and _acquired_alike(a, b) and a.same_plane(b)

        for group in _cluster(acquisitions, alike):
            own = [item for acquisition in group for item in by_acquisition[acquisition]]
            positions = np.array(list({item.position_lps for item in own}))
            found.append(Series(group[0], kinds[group[0]], own, positions))
    return sorted(found, key=lambda series: (series.acquisition.series_number, series.kind))


def _name_kinds(acquisitions: list[Acquisition]) -> dict[Acquisition, str]:
    """Echoes and other dimensions are named only where a series has several of a component."""
    kinds = {}
    for component in {one.component for one in acquisitions}:
        group = [one for one in acquisitions if one.component == component]
        times = sorted({one.echo_ms for one in group if one.echo_ms > 0})
        echoes = [later for earlier, later in pairwise([0.0, *times]) if differ(earlier, later)]
        variants = sorted({one.variant for one in group})
        for one in group:
            kinds[one] = component
            if len(echoes) > 1 and one.echo_ms > 0:
                kinds[one] += f" echo {bisect_right(echoes, one.echo_ms)}"
            if len(variants) > max(1, len(echoes)):
                kinds[one] += f" type {variants.index(one.variant) + 1}"
    return kinds


def _acquired_alike(first: Acquisition, second: Acquisition) -> bool:
    return first.processing == second.processing and first.same_contrast(second)


def gather_stacks(series: list[Series], *, chosen_by_user: bool) -> list[Stack]:
    """Series that the user named belong together even if their settings differ."""
    # Archives can file one exam as several, and then no series number is used twice.
    numbered = {(one.acquisition.exam, one.acquisition.series_number) for one in series}
    one_exam = chosen_by_user and len(numbered) == len({number for _, number in numbered})

    def continues(first: Series, second: Series) -> bool:
        a, b = first.acquisition, second.acquisition
        return (
            (chosen_by_user or _acquired_alike(a, b))
            and (one_exam or a.exam == b.exam)
            and first.kind == second.kind
            and a.same_plane(b)
            and _share_positions(first.positions_lps, second.positions_lps)
        )

    fullest_first = sorted(series, key=lambda one: -len(one.positions_lps))
    groups = _cluster(fullest_first, continues)
    if not chosen_by_user:
        groups = [part for group in groups for part in _parted_by_description(group)]
    stacks = [stack for group in groups for stack in _slabs(group)]
    if not chosen_by_user:
        stacks = [run for stack in stacks for run in _runs(stack)]
    return sorted(stacks, key=lambda stack: stack.acquisitions[0].series_number)


def _parted_by_description(group: list[Series]) -> list[list[Series]]:
    """Series that are described as by-products leave the rest, unless the clock says otherwise.

    A by-product has the time of a frame, or a later one. `PRE (for sub)` has a time of its own.
    """
    plain = [one for one in group if not one.acquisition.described_as]
    if len(plain) in (0, len(group)):
        return _cluster(
            group, lambda a, b: a.acquisition.described_as == b.acquisition.described_as
        )
    starts = start_of_each_series([item for one in group for item in one.slices])
    n_frames = sum(one.n_frames for one in plain)

    def is_frame(series: Series) -> bool:
        number = series.acquisition.series_number
        others = [one.acquisition.series_number for one in plain]
        if series.acquisition.derived or (series.n_frames > 1 and n_frames > 1):
            return False
        if 2 * len(series.positions_lps) < len(plain[0].positions_lps):
            return False
        if starts is None:
            return number < min(others)
        own, theirs = starts[number], [starts[other] for other in others]
        return own not in theirs and (own < max(theirs) or n_frames == 1)

    frames = [one for one in group if not one.acquisition.described_as or is_frame(one)]
    rest = [one for one in group if not any(one is frame for frame in frames)]
    return [frames, *(_parted_by_description(rest) if rest else [])]


def _runs(stack: Stack) -> Iterator[Stack]:
    """A series of several frames completes a dynamic run. What follows it is another scan."""
    fullest = max(stack.repeats, key=len)
    counts = Counter(item.acquisition.series_number for item in fullest)
    if len(counts) == 1 or len(counts) == len(fullest):
        yield stack
        return
    order = series_in_order(fullest)
    n_frames = accumulate(counts[number] for number in order)
    ends = (i for i, total in enumerate(n_frames, 1) if counts[order[i - 1]] > 1 and total > 2)
    later = set(order[next(ends, len(order)) :])
    yield _only(stack, lambda number: number not in later)
    if later:
        yield from _runs(_only(stack, later.__contains__))


def _only(stack: Stack, wanted: Callable[[int], bool]) -> Stack:
    rows = ([s for s in row if wanted(s.acquisition.series_number)] for row in stack.repeats)
    repeats = list(filter(None, rows))
    return replace(stack, acquisition=repeats[0][0].acquisition, repeats=repeats)


def _cluster(items: Iterable[T], belongs: Callable[[T, T], bool]) -> list[list[T]]:
    groups: list[list[T]] = []
    for item in items:
        group = next((group for group in groups if belongs(group[0], item)), None)
        if group is None:
            groups.append([item])
        else:
            group.append(item)
    return groups


def _share_positions(full: NDArray[np.float64], other: NDArray[np.float64]) -> bool:
    """A series that has lost slices still belongs, so that the loss is reported."""
    sample = other[:: 1 + len(other) // 16]
    distances = np.linalg.norm(sample[:, None] - full, axis=2).min(axis=1)
    return bool(np.mean(distances < SAME_PLACE_MM) >= 0.5)


def _slabs(group: list[Series]) -> Iterator[Stack]:
    acquisition, kind = group[0].acquisition, group[0].kind
    slices = [item for series in group for item in series.slices]
    depths = np.array([item.position_lps for item in slices]) @ acquisition.axes_lps[2]
    order = np.argsort(depths, kind="stable")
    starts = np.flatnonzero(np.diff(depths[order], prepend=-np.inf) > SAME_PLACE_MM)
    repeats = [[slices[index] for index in row.tolist()] for row in np.split(order, starts[1:])]
    cuts = [0, *_slab_starts(depths[order[starts]]), len(repeats)]
    for start, stop in pairwise(cuts):
        rows = repeats[start:stop]
        distinct = [_without_duplicates(row) for row in rows]
        n_duplicates = sum(map(len, rows)) - sum(map(len, distinct))
        yield Stack(acquisition, kind, distinct, n_duplicates, is_slab=len(cuts) > 2)


def _slab_starts(depths: NDArray[np.float64]) -> list[int]:
    """A short gap of a whole number of steps is missing slices. Any other gap parts two slabs."""
    if len(depths) < 4:
        return []
    steps = np.diff(depths) / np.median(np.diff(depths))
    off_lattice = (steps > 1.5) & (np.abs(steps - np.round(steps)) > 0.1)
    return (np.flatnonzero(off_lattice | (steps > _SLAB_GAP_STEPS)) + 1).tolist()


def _without_duplicates(row: list[Slice]) -> list[Slice]:
    """Copies are known by their stamps and pixels, since exporting can renew the UIDs."""
    twins: defaultdict[tuple[object, ...], list[Slice]] = defaultdict(list)
    for item in row:
        known = twins[item.acquisition.series_number, item.pixels.frame, item.stamps]
        if not any(np.array_equal(item.pixels.decode(), twin.pixels.decode()) for twin in known):
            known.append(item)
    return [item for known in twins.values() for item in known]
