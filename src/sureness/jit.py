"""How kernels are compiled: once a machine, aloud, and by one process at a time."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock
from numba import njit
from numba.core.compiler_lock import global_compiler_lock
from numba.core.event import Event, Listener, install_listener
from numba.core.types import unliteral

from sureness.progress import console

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile a loop over plain arrays. It releases the GIL and rounds as NumPy would."""
    return _compiled(function, fastmath=False)


def vector_kernel(function: F) -> F:
    """As `kernel`, but sums may be reordered and fused, which lets them use vector instructions.

    NaN and infinity keep their meaning.
    """
    return _compiled(function, fastmath={"reassoc", "contract", "nsz", "arcp"})


def _compiled(function: F, fastmath: bool | set[str]) -> F:
    dispatcher: Any = njit(nogil=True, cache=True, error_model="numpy", fastmath=fastmath)(function)
    load_or_compile = dispatcher.compile

    def compile_alone(signature: Any) -> Any:
        # Workers that start together wait here, and then find the first one's code in the cache.
        folder = Path(dispatcher.stats.cache_path)
        with (
            global_compiler_lock,
            FileLock(folder / "compile.lock", is_singleton=True),
            install_listener("numba:compile", _Announcer()),
        ):
            # Otherwise each constant that one kernel passes to another compiles a copy of its own.
            return load_or_compile(tuple(map(unliteral, signature)))

    dispatcher.compile = compile_alone
    return dispatcher


class _Announcer(Listener):
    def on_start(self, event: Event) -> None:
        _announce()

    def on_end(self, event: Event) -> None:
        pass


@cache
def _announce() -> None:
    console.print("Compiling for this machine. Each part compiles once, in under a minute in all.")
