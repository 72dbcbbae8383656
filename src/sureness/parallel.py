"""The one way to spread work: over threads, over processes, or over a Dask cluster."""

import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import (
    FIRST_COMPLETED,
    BrokenExecutor,
    CancelledError,
    Future,
    ThreadPoolExecutor,
    wait,
)
from contextlib import closing, contextmanager, suppress
from functools import cache, lru_cache, partial
from importlib.metadata import version
from multiprocessing import Pipe
from typing import Any, Literal, Protocol, TypeVar

from joblib import cpu_count
from joblib.externals.loky import ProcessPoolExecutor
from threadpoolctl import ThreadpoolController

from sureness.errors import InputError
from sureness.progress import console, track

Item = TypeVar("Item")
Result = TypeVar("Result")
Place = Literal["threads", "processes"]

ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
CLUSTER_BACKLOG = 256
"""Items handed to a scheduler at least, so that workers which join late find work."""


def count_jobs(n_jobs: int) -> int:
    """Cores to use: -1 is all that are usable, -2 all but one."""
    if n_jobs == 0:
        raise InputError("The number of jobs is 0. Give 1 or more, or -1 for all cores.")
    return n_jobs if n_jobs > 0 else max(1, cpu_count() + 1 + n_jobs)


def jobs_for_each(n_items: int, n_jobs: int) -> int:
    """Threads that each item may use for itself, when the items are spread over processes."""
    return 1 if _active_client() else max(1, count_jobs(n_jobs) // max(1, n_items))


def spread(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    *,
    n_jobs: int,
    on: Place = "threads",
    label: str | None = None,
) -> Iterator[Result]:
    """Apply `function` to each item, and yield the results in order.

    Threads suit kernels, which release the GIL. Processes suit Python code, and are those of a
    Dask cluster while a client is active. A label shows a bar.
    """
    early: dict[int, Result] = {}
    due = 0
    with closing(as_finished(function, items, n_jobs=n_jobs, on=on, label=label)) as finished:
        for index, result in finished:
            early[index] = result
            while due in early:
                yield early.pop(due)
                due += 1


def as_finished(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    *,
    n_jobs: int,
    on: Place = "threads",
    label: str | None = None,
    if_crashed: Callable[[Item], Result] | None = None,
) -> Generator[tuple[int, Result], None, None]:
    """As `spread`, but yield each result as soon as it is ready, with its item's index.

    `if_crashed` gives the result for an item that kills the process which works on it. Items then
    never run in this process. Closing the generator stops the workers.
    """
    workers = min(count_jobs(n_jobs), len(items))
    if not items:
        return
    pool: _Pool
    with _one_thread_each():
        if on == "processes" and (client := _active_client()):
            pool = _Cluster(function, client)
        elif on == "processes" and (workers > 1 or if_crashed):
            pool = _Processes(function, workers)
        elif workers > 1:
            pool = _Threads(function, workers)
        else:
            yield from track(enumerate(map(function, items)), len(items), label)
            return
        with closing(pool):
            yield from track(_drain(pool, items, if_crashed or _give_up), len(items), label)


@contextmanager
def cluster(address: str | None) -> Iterator[None]:
    """Send work for processes to the Dask scheduler at `address`, if one is given."""
    if address is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError('A scheduler needs Dask: pip install "dask[distributed]".') from error
    try:
        client = Client(address)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {address} ({error}). Give the address that "
            "`dask scheduler` prints, as tcp://HOST:PORT."
        ) from error
    with client:
        yield


def _one_thread_each() -> Any:
    """Keep BLAS and OpenMP to one thread. As a context, it restores their own limits."""
    return _libraries(len(sys.modules)).limit(limits=1)


@lru_cache(1)
def _libraries(n_modules: int) -> ThreadpoolController:
    """The search takes milliseconds, so it is repeated only after an import."""
    return ThreadpoolController()


class _Pool(Protocol):
    room: int
    """How many items may be in flight, which bounds the memory that results take."""
    crashes: tuple[type[BaseException], ...]
    """What an item's future raises when a worker died."""

    def submit(self, item: Any) -> Future[Any]: ...

    def close(self) -> None: ...


def _drain(
    pool: _Pool, items: Sequence[Item], if_crashed: Callable[[Item], Result]
) -> Iterator[tuple[int, Result]]:
    waiting = deque(range(len(items)))
    running: dict[Future[Result], int] = {}
    suspects = []
    while waiting or running:
        while waiting and len(running) < pool.room:
            index = waiting.popleft()
            running[pool.submit(items[index])] = index
        # Without a timeout, Windows would not deliver Ctrl-C.
        for future in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
            index = running.pop(future)
            if isinstance(_failure(future), pool.crashes):
                suspects.append(index)
            else:
                yield index, future.result()
    # A dying worker takes other items down with it. Only one that crashes alone is guilty.
    for index in suspects:
        future = pool.submit(items[index])
        guilty = isinstance(_failure(future), pool.crashes)
        yield index, if_crashed(items[index]) if guilty else future.result()


def _failure(future: Future[Any]) -> BaseException | None:
    try:
        return future.exception()
    except CancelledError as error:
        raise InputError("The Dask scheduler went away, or cancelled the work.") from error


def _give_up(item: object) -> Any:
    raise InputError(
        "A worker process died twice on the same piece of work. If memory is short, use fewer jobs."
    )


class _Threads:
    crashes: tuple[type[BaseException], ...] = ()

    def __init__(self, function: Callable[[Any], Any], workers: int) -> None:
        self.function, self.room = function, 4 * workers
        # OpenMP keeps its limit for each thread, and BLAS for the whole process.
        self.executor = ThreadPoolExecutor(workers, initializer=_one_thread_each)

    def submit(self, item: Any) -> Future[Any]:
        return self.executor.submit(self.function, item)

    def close(self) -> None:
        self.executor.shutdown(cancel_futures=True)


class _Processes:
    """Loky's, which need no `__main__` guard and take classes defined in a notebook."""

    crashes: tuple[type[BaseException], ...] = (BrokenExecutor,)

    def __init__(self, function: Callable[[Any], Any], workers: int) -> None:
        self.function, self.workers, self.room = function, workers, 2 * workers
        self.lifeline, self.held_end = Pipe(duplex=False)
        self.executor = self._start()

    def _start(self) -> Any:
        return ProcessPoolExecutor(
            self.workers, initializer=_follow_parent, initargs=(self.lifeline,), env=ONE_THREAD
        )

    def submit(self, item: Any) -> Future[Any]:
        try:
            return self.executor.submit(self.function, item)
        except BrokenExecutor:
            self.executor.shutdown(kill_workers=True)
            self.executor = self._start()
            return self.executor.submit(self.function, item)

    def close(self) -> None:
        self.executor.shutdown(kill_workers=True)
        self.held_end.close()
        self.lifeline.close()


def _follow_parent(lifeline: Any) -> None:
    """Leave Ctrl-C to the parent, and exit when it does, even if it is killed outright."""

    def watch() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv_bytes()  # nothing is ever sent: this waits for the pipe to close
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


class _Cluster:
    def __init__(self, function: Callable[[Any], Any], client: Any) -> None:
        from distributed import KilledWorker

        threads = sum(client.nthreads().values())
        if not threads:
            console.print("Waiting for workers to join the Dask scheduler.")
        self.crashes: tuple[type[BaseException], ...] = (KilledWorker,)
        self.room = max(CLUSTER_BACKLOG, 2 * threads)
        self.executor = client.get_executor(pure=False)
        # Sent once, as a task: scattered data would be lost with the worker that holds it.
        self.function = client.submit(partial(_sealed, function), pure=False)

    def submit(self, item: Any) -> Future[Any]:
        # Inside a partial, Dask does not take the item apart in search of tasks.
        return self.executor.submit(partial(_work_on, item, _own_version()), self.function)

    def close(self) -> None:
        self.executor.shutdown(wait=False)


def _sealed(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return function


def _work_on(item: Item, client_version: str, function: Callable[[Item], Result]) -> Result:
    if _own_version() != client_version:
        raise InputError(
            f"A Dask worker has sureness {_own_version()}, and this machine has {client_version}. "
            "Install the same version on both."
        )
    return function(item)


@cache
def _own_version() -> str:
    return version("sureness")


def _active_client() -> Any:
    # Importing Dask is slow, and whoever has a client has already done it.
    if distributed := sys.modules.get("distributed"):
        with suppress(ValueError):
            return distributed.default_client()
    return None
