"""Holding a request until its job ends."""

import asyncio
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from starlette.concurrency import run_in_threadpool

from foldwise_workers.database import Record
from foldwise_workers.errors import UnavailableError
from foldwise_workers.schema import ENDED

_LOOK_AGAIN = 1.0
"""Seconds between looks at the row, for the rare end that nobody announces."""


class Waiters:
    def __init__(self) -> None:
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

    def close(self) -> None:
        """Have every request answer now, with its job as it stands."""
        self._closed = True
        for job_id in list(self._wakers):
            self.wake(job_id)

    async def ended(self, job_id: str, seconds: float, read: Callable[[], Record], job: Record | None = None) -> Record:
        """The job once it has ended, or as it stands when the time is up. `job` saves the first read."""
        now = asyncio.get_running_loop().time
        deadline = now() + seconds
        job = job or await run_in_threadpool(read)
        with self._watching(job_id) as woken:
            while job.status not in ENDED and now() < deadline and not self._closed:
                with suppress(TimeoutError):
                    async with asyncio.timeout_at(min(deadline, now() + _LOOK_AGAIN)):
                        await woken.wait()
                woken.clear()
                with suppress(UnavailableError):  # The job is stored, so a 503 would mislead.
                    job = await run_in_threadpool(read)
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
