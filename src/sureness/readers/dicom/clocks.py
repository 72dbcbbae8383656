"""Putting the slices at each position in order of time."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sureness.readers.dicom import tags
from sureness.readers.dicom.slices import STAMP_TAGS, Slice

Table = NDArray[np.float64]
"""One value a slice, as (position, repeat). NaN where the header has none."""

_DAY_S = 86_400
_SHORTEST_FRAME_S = 0.5
_SHORTEST_VOLUME_S = 3.0
"""No breast volume is acquired faster, so closer stamps may only tell when files were written."""
_LONGEST_DELAY_S = 10.0
"""Between the stamps of two reconstructions of one acquisition."""


class FrameOrder(NamedTuple):
    order: NDArray[np.intp]
    """(position, frame): which repeat at that position belongs to that frame."""
    start_times: NDArray[np.float64] | None
    basis: str
    temporal_positions: NDArray[np.float64]
    """Each frame's own number for itself, or NaN."""


def find_order(repeats: list[list[Slice]]) -> FrameOrder | None:
    """From the first clock that separates the frames, or else from their numbering."""
    stamps = _Stamps(repeats)
    for name, seconds in stamps.clocks():
        order = np.argsort(seconds, axis=1)
        times = np.take_along_axis(seconds, order, axis=1)
        if _separates(times) and stamps.agree_with(order):
            starts = times.min(axis=0)
            return stamps.frame_order(order, np.round(starts - starts[0], 6), name)
    for name, ranks in stamps.numberings():
        order = np.argsort(ranks, axis=1)
        ranks = np.take_along_axis(ranks, order, axis=1)
        if (np.diff(ranks) > 0).all() and (ranks == ranks[0]).all() and stamps.agree_with(order):
            return stamps.frame_order(order, None, name)
    return None


def series_in_order(row: list[Slice]) -> list[int]:
    """The numbers of the series that have slices at one position, from first acquired to last."""
    own = np.array([item.acquisition.series_number for item in row])
    numbers = np.unique(own)
    for _, (seconds,) in _Stamps([row]).clocks():
        starts = np.array([seconds[own == number].min() for number in numbers])
        if (np.diff(np.sort(starts)) > 0).all():
            return numbers[starts.argsort()].tolist()
    return numbers.tolist()


def start_of_each_series(slices: list[Slice]) -> dict[int, float] | None:
    """By series number, on the best clock that advances, if any does."""
    own = np.array([item.acquisition.series_number for item in slices])
    for _, (seconds,) in _Stamps([slices]).clocks():
        if np.ptp(seconds) >= _SHORTEST_FRAME_S:
            return {int(number): seconds[own == number].min() for number in np.unique(own)}
    return None


def simultaneous_series(row: list[Slice]) -> list[list[int]]:
    """The sets of series, at one position, that are reconstructions of one acquisition."""
    return _Stamps([row]).simultaneous_series()


def shares_moments(repeats: list[list[Slice]]) -> bool:
    """Whether a series' time advances only with every second, or third, image at a position."""
    return _Stamps(repeats[:1]).come_in_sets()


def _separates(times: Table) -> bool:
    """A clock may run on from slice to slice, but each frame must end before the next starts."""
    apart = (np.diff(times) >= _SHORTEST_FRAME_S).all()
    return bool(apart and (times.max(axis=0)[:-1] <= times.min(axis=0)[1:]).all())


def _if_spaced(seconds: Table) -> Table:
    hasty = (np.diff(np.sort(seconds)) < _SHORTEST_VOLUME_S).any()
    return np.full_like(seconds, np.nan) if hasty else seconds


def _counted_on(starts: Table, trigger: Table) -> Table:
    """GE stamps every phase of a run with the run's start, and counts from there."""
    elapsed = np.nan_to_num(trigger)
    _, run = np.unique(starts.ravel(), return_inverse=True)
    first = np.full(run.max() + 1, np.inf)
    np.minimum.at(first, run, elapsed.ravel())
    return starts + elapsed - first[run].reshape(starts.shape)


class _Stamps:
    def __init__(self, repeats: list[list[Slice]]) -> None:
        self._shape = len(repeats), len(repeats[0])
        slices = [item for row in repeats for item in row]
        self._raw = dict(
            zip(STAMP_TAGS, zip(*(s.stamps for s in slices), strict=True), strict=True)
        )
        self._series = np.reshape([s.acquisition.series_number for s in slices], self._shape)
        index = self._table(tags.TEMPORAL_INDEX, lambda raw: tags.integer(raw) if raw else np.nan)
        self._temporal = np.where(np.isnan(index), self._table(tags.TEMPORAL_POSITION), index)

    def clocks(self) -> Iterator[tuple[str, Table]]:
        """Best first. ContentTime and SeriesTime often mark reconstruction, not acquisition."""
        yield "FrameAcquisitionDateTime", self._time_of_day(tags.FRAME_DATETIME, skip=8)
        acquired = self._time_of_day(tags.ACQUISITION_TIME)
        yield "AcquisitionTime", acquired
        yield "AcquisitionDateTime", self._time_of_day(tags.ACQUISITION_DATETIME, skip=8)
        trigger = self._table(tags.TRIGGER_TIME) / 1000
        if np.ptp(acquired) > 0:
            yield "AcquisitionTime plus TriggerTime", _counted_on(acquired, trigger)
        yield "TriggerTime", self._zero_where_unstamped(trigger)
        begun = self._table(tags.PHILIPS_DYNAMIC_TIME, tags.single)
        if np.ptp(acquired) > 0:
            yield "AcquisitionTime plus Philips' timer (2005,10A0)", _counted_on(acquired, begun)
        yield "Philips' timer (2005,10A0)", begun
        yield "ContentTime", _if_spaced(self._time_of_day(tags.CONTENT_TIME))
        yield "GE's timer (0021,105E)", self._table(tags.GE_TIMER)
        started = self._time_of_day(tags.SERIES_TIME)
        yield "SeriesTime", _if_spaced(started)
        if np.ptp(started) >= _SHORTEST_VOLUME_S and (trigger > 0).any():
            yield "SeriesTime plus TriggerTime", _counted_on(started, trigger)

    def numberings(self) -> Iterator[tuple[str, Table]]:
        by_series = self._series * 1e6
        yield "temporal position", self._temporal
        yield "series number", by_series
        yield "series number and temporal position", by_series + np.nan_to_num(self._temporal)
        trigger = np.nan_to_num(self._table(tags.TRIGGER_TIME)) / 1000
        yield "series number and TriggerTime", by_series + trigger
        acquisition = np.nan_to_num(self._table(tags.ACQUISITION_NUMBER))
        yield "series and acquisition numbers", by_series + acquisition
        yield "InstanceNumber", by_series + self._instance_ranks()

    def come_in_sets(self) -> bool:
        """The finest stamp decides, since a clock may be rounded to minutes."""
        stamps = [self._temporal, *(seconds for _, seconds in self.clocks())]
        for series in np.unique(self._series):
            own = [stamp[self._series == series] for stamp in stamps]
            counts = max((np.unique(stamp, return_counts=True)[1] for stamp in own), key=len)
            if len(counts) > 1 and counts.min() == counts.max() > 1:
                return True
        return False

    def simultaneous_series(self) -> list[list[int]]:
        tables = [*(seconds for _, seconds in self.clocks()), self._time_of_day(tags.CONTENT_TIME)]
        clocks = [seconds[0] for seconds in tables if np.ptp(seconds) > _LONGEST_DELAY_S]
        if not clocks:
            return []
        order = np.argsort(clocks[0])
        gaps = np.diff(clocks[0][order])
        advances = gaps > min(_LONGEST_DELAY_S, 0.1 * gaps.max())
        moments = np.split(order, np.flatnonzero(advances) + 1)
        sets = [places for places in moments if len(places) > 1]
        # GE stamps all frames of a run with its start, or counts from 0 again after the baseline.
        if len(sets) == 1 and (
            len(sets[0]) > 2 or len(moments) == 2 or not clocks[0][sets[0]].any()
        ):
            return []

        def apart(places: NDArray[np.intp]) -> bool:
            """A clock can be coarse. A finer one then differs by more than a copy's delay."""
            least = 0.4 * gaps[advances].min() / (len(places) - 1)
            finer = (np.diff(np.sort(seconds[places])).min() for seconds in clocks)
            numbered = (np.diff(np.sort(self._temporal[0, places])) > 0).all()
            return bool(numbered or any(gap > least for gap in finer))

        found = [
            np.unique(self._series[0, places]).tolist() for places in sets if not apart(places)
        ]
        return [numbers for numbers in found if len(numbers) > 1]

    def agree_with(self, order: NDArray[np.intp]) -> bool:
        """Each frame is from one series, and within a series follows its temporal positions."""
        series = np.take_along_axis(self._series, order, axis=1)
        temporal = np.take_along_axis(self._temporal, order, axis=1)
        backwards = (np.diff(temporal) < 0) & (np.diff(series) == 0)
        return bool((series == series[0]).all() and not backwards.any())

    def frame_order(self, order: NDArray[np.intp], starts: Table | None, basis: str) -> FrameOrder:
        return FrameOrder(order, starts, basis, self._temporal[0, order[0]])

    def _table(self, tag: int, convert: Callable[[bytes | None], float] = tags.number) -> Table:
        converted = {raw: convert(raw) for raw in set(self._raw[tag])}
        return np.array([converted[raw] for raw in self._raw[tag]], float).reshape(self._shape)

    def _zero_where_unstamped(self, trigger: Table) -> Table:
        """GE gives no TriggerTime to the pre-contrast phase, which it numbers first."""
        first = self._series == self._series.min()
        return np.where(first & np.isnan(trigger), 0, trigger)

    def _time_of_day(self, tag: int, skip: int = 0) -> Table:
        """Dates are often falsified, so midnight is found as a gap of over half a day."""
        seconds = self._table(tag, lambda raw: tags.seconds_of_day(raw and raw[skip:]))
        return np.where(seconds < seconds.max() - _DAY_S / 2, seconds + _DAY_S, seconds)

    def _instance_ranks(self) -> Table:
        """Instance numbers count only if they step evenly through both space and time."""
        numbers = self._table(tags.INSTANCE_NUMBER)
        ranks = np.full(self._shape, np.nan)
        for series in np.unique(self._series):
            own = numbers[self._series == series].reshape(len(numbers), -1)
            ordered = np.sort(own)
            steps = np.diff(ordered, axis=1), np.diff(ordered, axis=0)
            if own.shape[1] == 1 or all(np.ptp(step) == 0 for step in steps):
                ranks[self._series == series] = own.argsort().argsort().ravel()
        return ranks
