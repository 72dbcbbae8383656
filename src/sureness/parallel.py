"""The one way to spread work."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Literal, TypeVar

from joblib import cpu_count
from joblib.externals.loky import get_reusable_executor
from threadpoolctl import threadpool_limits

from sureness.errors import InputError
from sureness.progress import track

Item = TypeVar("Item")
Result = TypeVar("Result")


def count_jobs(n_jobs: int) -> int:
    """Cores to use: -1 is all that are usable, -2 all but one."""
    if n_jobs == 0:
        raise InputError("The number of jobs is 0. Give 1 or more, or -1 for all cores.")
    return n_jobs if n_jobs > 0 else max(1, cpu_count() + 1 + n_jobs)


def spread(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    *,
    n_jobs: int,
    on: Literal["threads", "processes"] = "threads",
    label: str | None = None,
) -> Iterator[Result]:
    """Apply `function` to each item, and yield the results in order.

    Threads suit kernels, which release the GIL; processes suit Python code. A label shows a bar.
    """
    workers = count_jobs(n_jobs)
    with threadpool_limits(1):
        if on == "processes" and workers > 1:
            yield from track(get_reusable_executor(workers).map(function, items), len(items), label)
        else:
            with ThreadPoolExecutor(workers) as pool:
                yield from track(pool.map(function, items), len(items), label)
