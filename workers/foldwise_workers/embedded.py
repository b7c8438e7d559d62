"""The default mode: a queue in the server's memory, and worker processes of its own."""

import signal
import threading
from collections import OrderedDict
from contextlib import suppress
from multiprocessing.connection import Connection

from foldwise_workers.logs import log
from foldwise_workers.pool import Pool
from foldwise_workers.queues import OnEnd
from foldwise_workers.runner import Runner, Slot
from foldwise_workers.schema import Lane
from foldwise_workers.store import Store

_GLANCE = 0.2
"""Seconds between an idle worker's and its parent's looks at whether to go on."""


class EmbeddedQueue:
    def __init__(self, store: Store, on_end: OnEnd) -> None:
        self._on_end = on_end
        self._lanes: dict[Lane, OrderedDict[str, None]] = {"small": OrderedDict(), "large": OrderedDict()}
        self._lock = threading.Lock()
        self._idle: dict[int, tuple[Slot, threading.Condition]] = {}
        self._pool = Pool(store, store.settings.workers, _work, self._feed)

    def start(self) -> None:
        self._pool.start()

    def stop(self) -> None:
        self._pool.stop()

    def publish(self, job_id: str, lane: Lane, first: bool = False) -> bool:
        with self._lock:
            self._lanes[lane][job_id] = None
            if first:
                self._lanes[lane].move_to_end(job_id, last=False)
            # The lowest slot, so that jobs find a warm cache, and small ones leave the other workers free.
            if able := [index for index, (slot, _) in self._idle.items() if lane in slot.lanes]:
                _, called = self._idle.pop(min(able))
                called.notify()
        return True

    def waiting(self) -> set[str]:
        with self._lock:
            return {job_id for lane in self._lanes.values() for job_id in lane}

    def announce(self, job_id: str) -> None:
        self._on_end(job_id)

    def _feed(self, slot: Slot, pipe: Connection) -> None:
        pipe.recv_bytes()  # The worker has started.
        while True:
            if job_id := self._take(slot):
                pipe.send_bytes(job_id.encode())
                pipe.recv_bytes()
                self._on_end(job_id)
            elif pipe.poll():
                return

    def _take(self, slot: Slot) -> str | None:
        lanes = [self._lanes[lane] for lane in slot.lanes]
        with self._lock:
            if not any(lanes):
                called = threading.Condition(self._lock)
                self._idle[slot.index] = slot, called
                called.wait(_GLANCE)
                self._idle.pop(slot.index, None)
            return next((lane.popitem(last=False)[0] for lane in lanes if lane), None)


def _work(slot: Slot, pipe: Connection) -> None:
    runner = Runner(slot)
    stopping = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stopping.set())
    log.info("worker_ready")
    with suppress(EOFError, BrokenPipeError, ConnectionResetError):
        pipe.send_bytes(b"")
        while not stopping.is_set():
            if pipe.poll(_GLANCE) and not stopping.is_set():
                runner.run_job(pipe.recv_bytes().decode())
                pipe.send_bytes(b"")
