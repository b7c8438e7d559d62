"""Worker processes that are started again when they die."""

import threading
import time
from collections.abc import Callable, MutableSequence
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from secrets import token_hex
from typing import cast

from foldwise_workers import children, lifecycle
from foldwise_workers.errors import UnavailableError
from foldwise_workers.logs import log
from foldwise_workers.schema import Lane
from foldwise_workers.settings import Settings
from foldwise_workers.store import Store


@dataclass(frozen=True)
class Slot:
    """One worker process's place among those of its machine."""

    settings: Settings
    worker: str
    lanes: tuple[Lane, ...]
    index: int
    busy: MutableSequence[int]
    """Shared between the processes: the weight of the job that each slot is computing, or 0."""


Main = Callable[[Slot, Connection], None]
"""What a worker process does until SIGTERM, given its end of a pipe."""
Attend = Callable[[Slot, Connection], None]
"""What the parent does with the other end, until the worker closes it."""


class Pool:
    """`size` workers for any job, and one more that is kept for small jobs and goes before them on the cores."""

    def __init__(self, store: Store, size: int, main: Main, attend: Attend | None = None) -> None:
        self._store, self._main, self._attend = store, main, attend
        self._busy = cast(MutableSequence[int], children.SPAWN.RawArray("b", size + 1))
        self._processes: dict[int, BaseProcess] = {}
        self._starting = threading.Lock()
        self._stopping = threading.Event()
        self._threads = [
            threading.Thread(target=self._supervise, args=[index], daemon=True) for index in range(size + 1)
        ]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        """Let running jobs end. Those that take too long go back to the queue."""
        with self._starting:
            self._stopping.set()
        for process in self._processes.values():
            process.terminate()
        deadline = time.monotonic() + self._store.settings.drain_seconds
        for index, process in self._processes.items():
            self._threads[index].join(max(0, deadline - time.monotonic()))
            process.kill()
        for thread in self._threads:
            thread.join()

    def _supervise(self, index: int) -> None:
        lanes: tuple[Lane, ...] = ("large", "small") if index else ("small",)
        while not self._stopping.is_set():
            slot = Slot(self._store.settings, token_hex(8), lanes, index, self._busy)
            try:
                self._outlive(slot)
            except (OSError, UnavailableError):
                log.exception("supervision_failed")  # If a job was running, its lease will run out.
            self._stopping.wait(0.5)

    def _outlive(self, slot: Slot) -> None:
        """Start a worker, wait until it is gone, and see to the job that it left."""
        with self._starting:
            if self._stopping.is_set():
                return
            process, pipe = children.start(slot.settings.log_level, self._main, slot)
            self._processes[slot.index] = process
        if "large" in slot.lanes:
            children.lower_priority(process)
        with pipe:
            log.info("worker_started", pid=process.pid, lanes=slot.lanes)
            if self._attend:
                with suppress(EOFError, OSError):
                    self._attend(slot, pipe)
            process.join()
        self._busy[slot.index] = 0
        if self._stopping.is_set():
            lifecycle.hand_back(self._store, slot.worker)
        else:
            log.warning("worker_died", pid=process.pid, exit_code=process.exitcode)
            lifecycle.recover(self._store, slot.worker)
