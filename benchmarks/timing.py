"""Measuring time and memory, and printing what was measured."""

import multiprocessing
import resource
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import psutil


def best_time(work: Callable[[], object], *, budget: float = 1.0, most: int = 50) -> float:
    """The shortest of as many runs as fit in `budget` seconds, and at least one."""
    times: list[float] = []
    while sum(times) < budget and len(times) < most:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def mean_times(works: dict[str, Callable[[], object]], *, turn: float = 0.3, budget: float = 4.0) -> dict[str, float]:
    """The mean seconds of each. They take turns of at least `turn` seconds, until `budget` is spent.

    The shortest time would flatter the quickest work, which can slip between a busy machine's other jobs, and any
    work whose cost depends on its seed.
    """
    spent, calls = dict.fromkeys(works, 0.0), dict.fromkeys(works, 0)
    while sum(spent.values()) < budget:
        for name, work in works.items():
            start = time.perf_counter()
            while time.perf_counter() - start < turn:
                work()
                calls[name] += 1
            spent[name] += time.perf_counter() - start
    return {name: spent[name] / calls[name] for name in works}


def peak_memory(work: Callable[..., object], *args: Any) -> int:
    """The peak resident bytes of a new process that runs `work(*args)`, its imports included."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_peak_after, work, args).result()


def _peak_after(work: Callable[..., object], args: tuple[Any, ...]) -> int:
    work(*args)
    if not psutil.LINUX:
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    # Linux's ru_maxrss starts from the parent's peak; VmHWM does not.
    with open("/proc/self/status") as status:  # noqa: PTH123
        return next(int(line.split()[1]) * 1024 for line in status if line.startswith("VmHWM"))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A Markdown table, each row printed as soon as it is measured."""
    print("", _line(header), "|" + "---|" * len(header), sep="\n")
    for row in rows:
        print(_line(row), flush=True)


def _line(cells: Sequence[object]) -> str:
    return "| " + " | ".join(map(str, cells)) + " |"
