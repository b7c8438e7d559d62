"""What can be done with jobs. Every look-up is by owner. Plain methods block, so routes run them in threads."""

import re
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import msgspec
from anyio import CapacityLimiter, to_thread
from structlog.contextvars import bind_contextvars

from foldwise_app.accepting import Submission, accept
from foldwise_app.bodies import Intake
from foldwise_app.problems import RequestError
from foldwise_app.shortcut import Shortcut
from foldwise_app.waiting import Waiters
from foldwise_core import engine, tasks
from foldwise_core.errors import FoldwiseError, InputError
from foldwise_core.uploads import Upload
from foldwise_workers import lifecycle
from foldwise_workers.database import Record
from foldwise_workers.documents import document
from foldwise_workers.embedded import EmbeddedQueue
from foldwise_workers.queues import Queue
from foldwise_workers.schema import ENDED
from foldwise_workers.settings import Settings
from foldwise_workers.store import Store
from foldwise_workers.sweeper import Sweeper

T = TypeVar("T")

_ID = "[0-9a-f]{24}"
_CURSOR = re.compile(rf"([0-9]{{1,12}}\.[0-9]{{1,17}})-({_ID})")
_FIRST_TABLE = Upload("", b"loss_a,loss_b\n" + b"".join(b"0.%d,1.%d\n" % (row % 7, row % 5) for row in range(30)))


class JobService:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.store = Store(settings)
        self.intake = Intake(settings)
        self._shortcut = Shortcut(settings)
        self._waiters = Waiters()
        self._queue = self._open_queue()
        self._sweeper = Sweeper(self.store, self._queue)
        # Threads of their own, so that slow reading leaves other requests theirs; large bodies can't take all.
        self._readers = CapacityLimiter(settings.max_uploads + 2)

    def _open_queue(self) -> Queue:
        if self.settings.broker_url is None:
            return EmbeddedQueue(self.store, self._waiters.wake)
        from foldwise_workers.celery_app import CeleryQueue

        return CeleryQueue(self.settings, self._waiters.wake)

    def start(self) -> None:
        self.store.database.migrate()
        self._queue.start()
        self._sweeper.start()
        threading.Thread(target=engine.warm_up).start()
        tasks.prepare("comparison", [_FIRST_TABLE], {})  # So that no request pays for what the reader loads.

    def drain(self) -> None:
        """Let the running jobs end, then answer all who still wait."""
        self._sweeper.stop()
        self._queue.stop()
        self._waiters.close()

    async def reading(self, read: Callable[..., T], *args: Any) -> T:
        return await to_thread.run_sync(read, *args, limiter=self._readers)

    async def submit(self, submission: Submission) -> Record:
        job = await self.reading(accept, submission, self.store, self._queue, self._shortcut)
        bind_contextvars(job_id=job.id)
        return job

    async def rerun(self, owner: str, job_id: str, given: Mapping[str, Any], key: str | None, wait: float) -> Record:
        parent = await self.wait(owner, job_id, 0)
        options = msgspec.json.decode(parent.given) | given
        async with self.intake.turn(needed=not parent.inline):
            uploads = await self.reading(self.uploads, parent)
            return await self.submit(Submission(owner, parent.kind, uploads, options, key, parent.id, wait))

    async def wait(self, owner: str, job_id: str, seconds: float) -> Record:
        job = await self._waiters.ended(job_id, seconds, lambda: self.get(owner, job_id))
        bind_contextvars(job_id=job.id)
        return job

    async def wait_for_new(self, job: Record, seconds: float) -> Record:
        return await self._waiters.ended(job.id, seconds, lambda: self.get(job.owner, job.id), job)

    def get(self, owner: str, job_id: str) -> Record:
        job = self.store.get(owner, job_id) if re.fullmatch(_ID, job_id) else None
        if job is None:
            raise RequestError(404, "job_not_found", "There is no such job. GET /v1/jobs lists yours.")
        return job

    def succeeded(self, owner: str, job_id: str) -> Record:
        job = self.get(owner, job_id)
        if job.status != "succeeded":
            advice = "" if job.status in ENDED else f" GET /v1/jobs/{job.id}?wait=30 waits for it."
            reason = f" {msgspec.json.decode(job.error)['detail']}" if job.error else advice
            raise RequestError(409, "no_result", f"The job has no result: its status is {job.status}.{reason}")
        return job

    def page(
        self,
        owner: str,
        limit: int,
        cursor: str | None = None,
        statuses: Sequence[str] = (),
        tags: Sequence[str] = (),
    ) -> bytes:
        """The JSON of a `JobPage`."""
        found = self.store.newest(owner, limit + 1, _position(cursor) if cursor else None, statuses, tags)
        following = f"{found[limit - 1].created_at!r}-{found[limit - 1].id}" if found[limit:] else None
        return msgspec.json.encode({"jobs": [document(job) for job in found[:limit]], "next_cursor": following})

    def uploads(self, job: Record) -> list[Upload]:
        if job.input_purged:
            raise RequestError(410, "input_purged", "The job's input was purged. Submit the files again.")
        try:
            return self.store.uploads(job)
        except FoldwiseError as error:
            raise RequestError(410, error.code, error.detail) if error.code == "input_lost" else error from None

    def cancel(self, owner: str, job_id: str) -> Record:
        if lifecycle.cancel(self.store, self.get(owner, job_id).id):
            self._queue.announce(job_id)
        job = self.get(owner, job_id)
        if job.status != "cancelled":
            raise RequestError(409, "job_ended", f"The job has already {job.status}. DELETE removes it.")
        return job

    def purge(self, owner: str, job_id: str) -> None:
        if self.get(owner, job_id).status not in ENDED:
            raise RequestError(409, "job_not_ended", "The job still needs its input. Wait, or cancel it first.")
        self.store.purge(job_id)

    def delete(self, owner: str, job_id: str) -> None:
        self.store.delete(self.get(owner, job_id).id)
        self._queue.announce(job_id)


def _position(cursor: str) -> tuple[float, str]:
    if found := _CURSOR.fullmatch(cursor):
        return float(found[1]), found[2]
    raise InputError("The cursor must be a listing's next_cursor.", code="invalid_option", option="cursor")
