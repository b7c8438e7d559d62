"""The engine's threads. BLAS runs on one, inside each of ours, so no answer depends on how many there are."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache
from typing import TypeVar

import numba
from threadpoolctl import LibController, OpenBLASController, ThreadpoolController

from foldwise_core.evidence import Progress

Item = TypeVar("Item")
Value = TypeVar("Value")

WORTH_A_THREAD = 1e8
"""Multiplications below which starting threads costs more than it saves."""

_threads: ContextVar[int] = ContextVar("threads", default=numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]
_progress: ContextVar[tuple[Progress | None, float, float]] = ContextVar("progress", default=(None, 0.0, 1.0))
_UNWATCHED = nullcontext()


def threads(count: int) -> AbstractContextManager[None]:
    """Compute on at most `count` threads. The default is every core, or NUMBA_NUM_THREADS."""
    return _setting(_threads, max(1, count))


def stage(start: float, stop: float, progress: Progress | None = None) -> AbstractContextManager[None]:
    """The work inside moves the enclosing stage from the share `start` to `stop`, and tells `progress`."""
    outer, low, high = _progress.get()
    if not (progress := progress or outer):
        return _UNWATCHED
    return _setting(_progress, (progress, low + start * (high - low), low + stop * (high - low)))


@contextmanager
def _setting(variable: ContextVar[Value], value: Value) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


def each(work: Callable[[Item], Value], items: Sequence[Item], cost: float) -> Iterator[Value]:
    """`work` on each item, in order. Progress is told after each, which is also where a job can be stopped."""
    progress, low, high = _progress.get()
    count = min(_threads.get(), len(items)) if cost > WORTH_A_THREAD else 1
    pool = ThreadPoolExecutor(count) if count > 1 else None
    try:
        for done, value in enumerate(pool.map(work, items) if pool else map(work, items), 1):
            if progress:
                progress(low + (high - low) * done / len(items))
            yield value
    finally:
        if pool:
            pool.shutdown(cancel_futures=True)


def aside(work: Callable[[], Value], cost: float) -> Callable[[], Value]:
    """Start `work` beside the caller if it is worth a thread. Calling what this returns gives its value."""
    if cost <= WORTH_A_THREAD or _threads.get() == 1:
        return work
    pool = ThreadPoolExecutor(1)
    started = pool.submit(work)
    pool.shutdown(wait=False)
    return started.result


class _SerialBlas:
    """BLAS's thread count belongs to the process: the first caller in lowers it, the last one out restores it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._callers = 0
        self._before: list[tuple[LibController, int]] = []

    def __enter__(self) -> None:
        with self._lock:
            if not self._callers:
                self._before = [(library, library.num_threads) for library in _blas()]
                _set_threads([(library, 1) for library in _blas()])
            self._callers += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._callers -= 1
            if not self._callers:
                _set_threads(self._before)


def _set_threads(counts: list[tuple[LibController, int]]) -> None:
    """threadpoolctl lets one thread claim OpenBLAS and ignores the rest, but our callers come on any thread."""
    OpenBLASController.clear_controlling_thread(force=True)
    for library, count in counts:
        library.set_num_threads(count)
    OpenBLASController.clear_controlling_thread()


@cache
def _blas() -> list[LibController]:
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


serial_blas = _SerialBlas()
