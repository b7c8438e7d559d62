"""The default mode: a queue in the server's memory, and worker processes of its own."""

import signal
import threading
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
        self._lanes: dict[Lane, dict[str, None]] = {"small": {}, "large": {}}  # Ordered sets.
        self._changed = threading.Condition()
        self._pool = Pool(store, store.settings.workers, _work, self._feed)

    def start(self) -> None:
        self._pool.start()

    def stop(self) -> None:
        self._pool.stop()

    def publish(self, job_id: str, lane: Lane) -> bool:
        with self._changed:
            self._lanes[lane][job_id] = None
            self._changed.notify_all()
        return True

    def waiting(self) -> set[str]:
        with self._changed:
            return {job_id for lane in self._lanes.values() for job_id in lane}

    def announce(self, job_id: str) -> None:
        self._on_end(job_id)

    def _feed(self, slot: Slot, pipe: Connection) -> None:
        pipe.recv_bytes()  # The worker has warmed up.
        while True:
            if job_id := self._take(slot.lanes):
                pipe.send_bytes(job_id.encode())
                pipe.recv_bytes()
                self._on_end(job_id)
            elif pipe.poll():
                return

    def _take(self, lanes: tuple[Lane, ...]) -> str | None:
        with self._changed:
            lane = self._changed.wait_for(lambda: next(filter(None, map(self._lanes.get, lanes)), None), _GLANCE)
            if not lane:
                return None
            job_id = next(iter(lane))
            del lane[job_id]
            return job_id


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
