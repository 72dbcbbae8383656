"""What every benchmark shares."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeVar

T = TypeVar("T")

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


class Row(NamedTuple):
    work: str
    seconds: float
    peer: str
    peer_seconds: float
    agreement: str
    """How closely the two answers agree. A benchmark raises if they do not."""


def best_time(work: Callable[[], T], repeats: int = 3) -> tuple[float, T]:
    """The shortest wall time of several runs, and the last answer."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        answer = work()
        times.append(time.perf_counter() - start)
    return min(times), answer
