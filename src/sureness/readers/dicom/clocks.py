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
"""Stamps closer than this tell when files were written, not when frames were acquired."""


class Timing(NamedTuple):
    order: NDArray[np.intp]
    """(position, frame): which repeat at that position belongs to that frame."""
    start_times: NDArray[np.float64] | None
    basis: str
    temporal_positions: NDArray[np.float64]
    """Each frame's own number for itself, or NaN."""


def find_timing(repeats: list[list[Slice]]) -> Timing | None:
    """From the first clock that separates the frames, or else from their numbering."""
    stamps = _Stamps(repeats)
    for name, seconds in stamps.clocks():
        order = np.argsort(seconds, axis=1)
        times = np.take_along_axis(seconds, order, axis=1)
        if _separates(times) and stamps.agree_with(order):
            starts = times.min(axis=0)
            return stamps.timing(order, np.round(starts - starts[0], 6), name)
    for name, ranks in stamps.numberings():
        order = np.argsort(ranks, axis=1)
        ranks = np.take_along_axis(ranks, order, axis=1)
        if (np.diff(ranks) > 0).all() and (ranks == ranks[0]).all() and stamps.agree_with(order):
            return stamps.timing(order, None, name)
    return None


def _separates(times: Table) -> bool:
    """A clock may run on from slice to slice, but each frame must end before the next starts."""
    apart = (np.diff(times) >= _SHORTEST_FRAME_S).all()
    return bool(apart and (times.max(axis=0)[:-1] <= times.min(axis=0)[1:]).all())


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
        # GE stamps every phase of a run with the run's start, and counts from there.
        trigger = self._table(tags.TRIGGER_TIME) / 1000
        if np.ptp(acquired) > 0:
            yield "AcquisitionTime plus TriggerTime", acquired + np.nan_to_num(trigger)
        yield "TriggerTime", trigger
        yield "ContentTime", self._time_of_day(tags.CONTENT_TIME)
        yield "GE's timer (0021,105E)", self._table(tags.GE_TIMER)
        yield "SeriesTime", self._time_of_day(tags.SERIES_TIME)

    def numberings(self) -> Iterator[tuple[str, Table]]:
        by_series = self._series * 1e6
        yield "temporal position", self._temporal
        yield "series number", by_series
        yield "series number and temporal position", by_series + np.nan_to_num(self._temporal)
        acquisition = np.nan_to_num(self._table(tags.ACQUISITION_NUMBER))
        yield "series and acquisition numbers", by_series + acquisition
        yield "InstanceNumber", by_series + self._instance_ranks()

    def agree_with(self, order: NDArray[np.intp]) -> bool:
        """Each frame is from one series, and within a series follows its temporal positions."""
        series = np.take_along_axis(self._series, order, axis=1)
        temporal = np.take_along_axis(self._temporal, order, axis=1)
        backwards = (np.diff(temporal) < 0) & (np.diff(series) == 0)
        return bool((series == series[0]).all() and not backwards.any())

    def timing(self, order: NDArray[np.intp], starts: Table | None, basis: str) -> Timing:
        return Timing(order, starts, basis, self._temporal[0, order[0]])

    def _table(self, tag: int, convert: Callable[[bytes | None], float] = tags.number) -> Table:
        converted = {raw: convert(raw) for raw in set(self._raw[tag])}
        return np.array([converted[raw] for raw in self._raw[tag]], float).reshape(self._shape)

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
