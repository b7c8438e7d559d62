"""The default mode: a queue in the server's memory, and worker processes of its own."""

import signal
import threading
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from multiprocessing.connection import Connection

from foldwise_workers.logs import log
from foldwise_workers.pool import Pool, Slot
from foldwise_workers.queues import OnEnd
from foldwise_workers.schema import Lane
from foldwise_workers.store import Store

_GLANCE = 0.2
"""Seconds between an idle worker's and its parent's looks at whether to go on."""


class EmbeddedQueue:
    def __init__(self, store: Store, on_end: OnEnd) -> None:
        self._on_end = on_end
        self._offers = Counter[Lane]()
        self._lock = threading.Lock()
        self._idle: dict[int, tuple[Slot, threading.Condition]] = {}
        self._pool = Pool(store, store.settings.workers, _work, self._feed)

    def start(self) -> None:
        self._pool.start()

    def stop(self) -> None:
        self._pool.stop()

    def offer(self, lane: Lane) -> bool:
        with self._lock:
            self._offers[lane] += 1
            # The lowest slot, so that jobs find a warm cache, and small ones leave the other workers free.
            if able := [index for index, (slot, _) in self._idle.items() if lane in slot.lanes]:
                _, called = self._idle.pop(min(able))
                called.notify()
        return True

    def offers(self) -> Mapping[Lane, int]:
        with self._lock:
            return self._offers.copy()

    def announce(self, job_id: str) -> None:
        self._on_end(job_id)

    def _feed(self, slot: Slot, pipe: Connection) -> None:
        pipe.recv()  # The worker has started.
        while True:
            if lane := self._take(slot):
                pipe.send(lane)
                if job_id := pipe.recv():
                    self._on_end(job_id)
            elif pipe.poll():
                return

    def _take(self, slot: Slot) -> Lane | None:
        with self._lock:
            if not any(self._offers[lane] for lane in slot.lanes):
                called = threading.Condition(self._lock)
                self._idle[slot.index] = slot, called
                called.wait(_GLANCE)
                self._idle.pop(slot.index, None)
            if taken := next((lane for lane in slot.lanes if self._offers[lane]), None):
                self._offers[taken] -= 1
            return taken


def _work(slot: Slot, pipe: Connection) -> None:
    from foldwise_workers.runner import Runner  # The server itself never loads the engine.

    runner = Runner(slot)
    stopping = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stopping.set())
    log.info("worker_ready")
    with suppress(EOFError, BrokenPipeError, ConnectionResetError):
        pipe.send(None)
        while not stopping.is_set():
            if pipe.poll(_GLANCE) and not stopping.is_set():
                pipe.send(runner.run_job(pipe.recv()))
