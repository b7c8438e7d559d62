"""Holding a request until its job ends, its time is up, or its sender has gone."""

import asyncio
import threading
from collections import deque
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress

from starlette.types import Receive

from foldwise_workers.database import Record
from foldwise_workers.errors import UnavailableError
from foldwise_workers.schema import ENDED
from foldwise_workers.store import Store


class Waiters:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._wakers: dict[str, list[Callable[[], object]]] = {}
        # A quick job can end before its submitter starts to wait.
        self._just_ended: deque[str] = deque(maxlen=256)
        self._lock = threading.Lock()
        self._closed = False

    def wake(self, job_id: str) -> None:
        """From any thread."""
        with self._lock:
            self._just_ended.append(job_id)
            for wake in self._wakers.get(job_id, ()):
                wake()

    def look(self) -> None:
        """Find the rare end that nobody announced, with one look for all who wait."""
        awaited = list(self._wakers)
        for job_id in set(awaited) - self._store.unfinished(awaited):
            self.wake(job_id)

    def close(self) -> None:
        """Have every request answer now, with its job as it stands."""
        self._closed = True
        for job_id in list(self._wakers):
            self.wake(job_id)

    async def ended(
        self, job: Record, seconds: float, read: Callable[[], Awaitable[Record]], receive: Receive
    ) -> Record:
        """The job once it has ended, or as it stands when the time is up."""
        if job.status in ENDED or not seconds:
            return job
        now = asyncio.get_running_loop().time
        deadline = now() + seconds
        with self._watching(job.id) as woken:
            gone = asyncio.create_task(_hang_up(receive, woken))
            try:
                while job.status not in ENDED and now() < deadline and not (self._closed or gone.done()):
                    with suppress(TimeoutError):
                        async with asyncio.timeout_at(deadline):
                            await woken.wait()
                    woken.clear()
                    with suppress(UnavailableError):  # The job is stored, so a 503 would mislead.
                        job = job if gone.done() else await read()
            finally:
                gone.cancel()
        return job

    @contextmanager
    def _watching(self, job_id: str) -> Iterator[asyncio.Event]:
        loop, woken = asyncio.get_running_loop(), asyncio.Event()
        with self._lock:
            wakers = self._wakers.setdefault(job_id, [])
            wakers.append(wake := lambda: loop.call_soon_threadsafe(woken.set))
            if job_id in self._just_ended:
                woken.set()
        try:
            yield woken
        finally:
            with self._lock:
                wakers.remove(wake)
                if not wakers:
                    del self._wakers[job_id]


async def _hang_up(receive: Receive, woken: asyncio.Event) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
    woken.set()
