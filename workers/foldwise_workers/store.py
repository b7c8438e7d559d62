"""Adding, finding and removing jobs and their inputs."""

from collections.abc import Iterable, Mapping, Sequence
from hashlib import sha256
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, bindparam, delete, func, insert, null, select, text, tuple_, update

from foldwise_core.uploads import Upload
from foldwise_workers import endings, inputs
from foldwise_workers.database import Database, Record
from foldwise_workers.errors import BusyError
from foldwise_workers.schema import ENDED, UNFINISHED, Now, blobs, jobs, tags, trash
from foldwise_workers.settings import Settings
from foldwise_workers.storage import open_storage

Blob = Literal["input", "task"]
BLOBS: tuple[Blob, ...] = ("input", "task")

_ABANDONED_AFTER = 6 * 3600
"""Seconds after which a stored object that no job has adopted is taken for the remains of a crash."""

# The statements of every job's path are built once: building one takes longer than running it.
_GET = select(jobs).where(jobs.c.id == bindparam("id"), jobs.c.owner == bindparam("owner"))
_BY_KEY = select(jobs).where(jobs.c.owner == bindparam("owner"), jobs.c.idempotency_key == bindparam("key"))
_INPUT = select(blobs.c.content).where(blobs.c.job_id == bindparam("id"), blobs.c.name == "input")
_OTHER = jobs.alias("other")
_DEPTH = select(func.count()).where(_OTHER.c.status == "queued", _OTHER.c.id != bindparam("new")).label("depth")
_RESERVE = insert(trash).values(due=Now() + _ABANDONED_AFTER)
_ROOM = select(_DEPTH)
_ADOPT = delete(trash).where(trash.c.key.in_([bindparam(name) for name in BLOBS]))
_ADD_BLOBS = insert(blobs)
_NEW = insert(jobs).values(callback_attempts=0, input_purged=False).returning(jobs, _DEPTH)
_ADD_QUEUED = _NEW.values(status="queued", progress=0, attempts=0, created_at=Now())
_BEGAN = Now() - bindparam("seconds")
_ADD_ENDED = _NEW.values(attempts=1, created_at=_BEGAN, started_at=_BEGAN, finished_at=Now())


def digest(words: str) -> str:
    return sha256(words.encode(errors="surrogatepass")).hexdigest()


def key(job_id: str, name: Blob) -> str:
    return f"{job_id}.{name}"


class Store:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.database = Database(settings)
        self.storage = open_storage(settings)

    def reserve(self, job_id: str) -> None:
        """Note that a job's blobs are about to be stored, so that they go again unless `add` follows."""
        with self.database.write() as connection:
            self._check_room(connection.execute(_ROOM, {"new": job_id}).scalar_one())
            connection.execute(_RESERVE, [{"key": each} for each in _keys(job_id).values()])

    def abandon(self, job_id: str) -> None:
        """Remove reserved blobs now. If a commit that seemed to fail did not, the job has them and they stay."""
        with self.database.write() as connection:
            connection.execute(update(trash).where(trash.c.key.in_(_keys(job_id).values())).values(due=0))
        self.empty_trash()

    def add(self, job: Mapping[str, Any], labels: Mapping[str, str], inline: Mapping[Blob, bytes]) -> Record:
        """Commit a job, with its blobs `inline` or else reserved and stored already.

        It is queued, unless it comes with its outcome and the `seconds` that it took.
        """
        ended = "status" in job
        values = {**job, "inline": bool(inline), "callback_due": 0 if ended and job["callback_url"] else None}
        digests = {digest(each) for name, value in labels.items() for each in (name, f"{name}={value}")}
        with self.database.write() as connection:
            row = connection.execute(_ADD_ENDED if ended else _ADD_QUEUED, values | {"new": job["id"]}).one()
            self._check_room(row.depth)
            if inline:
                connection.execute(
                    _ADD_BLOBS, [{"job_id": row.id, "name": name, "content": inline[name]} for name in inline]
                )
            else:
                connection.execute(_ADOPT, _keys(row.id))
            if digests:
                connection.execute(insert(tags), [{"job_id": row.id, "digest": each} for each in digests])
            if ended:
                endings.count(connection, row)
        return row

    def _check_room(self, queued: int) -> None:
        if queued >= self.settings.max_queue:
            raise BusyError(
                f"The queue is at its limit of {self.settings.max_queue:,} jobs. "
                "Try again shortly, or raise FOLDWISE_MAX_QUEUE on the server.",
                code="max_queue",
            )

    def get(self, owner: str, job_id: str) -> Record | None:
        return next(iter(self.database.rows(_GET, id=job_id, owner=owner)), None)

    def by_key(self, owner: str, idempotency_key: str) -> Record | None:
        return next(iter(self.database.rows(_BY_KEY, owner=owner, key=idempotency_key)), None)

    def newest(
        self,
        owner: str,
        limit: int,
        before: tuple[float, str] | None,
        statuses: Sequence[str],
        labels: Iterable[str],
    ) -> Sequence[Record]:
        """The owner's jobs without their results. `before` is the creation time and id of the last one seen."""
        columns = [column for column in jobs.c if column.name != "result"]
        query = select(*columns, null().label("result")).where(jobs.c.owner == owner)
        if before:
            query = query.where(tuple_(jobs.c.created_at, jobs.c.id) < before)
        if statuses:
            query = query.where(jobs.c.status.in_(set(statuses)))
        for label in labels:
            query = query.where(jobs.c.id.in_(select(tags.c.job_id).where(tags.c.digest == digest(label))))
        return self.database.rows(query.order_by(jobs.c.created_at.desc(), jobs.c.id.desc()).limit(limit))

    def uploads(self, job: Record) -> list[Upload]:
        if job.inline:
            content = next((memoryview(row.content) for row in self.database.rows(_INPUT, id=job.id)), None)
        else:
            content = self.storage.get(key(job.id, "input"))
        return inputs.split(content, job.inputs)

    def purge(self, job_id: str) -> None:
        """Remove an ended job's input, and keep the rest."""
        with self.database.write() as connection:
            marking = update(jobs).where(jobs.c.id == job_id).values(input_purged=True)
            if connection.execute(marking.returning(jobs.c.inline)).scalar() is False:
                throw_away(connection, _keys(job_id).values())
            connection.execute(delete(blobs).where(blobs.c.job_id == job_id))
        self.database.scrub()
        self.empty_trash()

    def delete(self, job_id: str) -> None:
        self._delete(jobs.c.id == job_id)

    def delete_ended(self, seconds_ago: float) -> None:
        """Delete some of the jobs that ended longer ago than this and owe no webhook."""
        edge = Now() - seconds_ago
        ended = jobs.c.status.in_(ENDED)
        old = select(jobs.c.id).where(ended, jobs.c.created_at < edge, jobs.c.finished_at < edge)
        self._delete(jobs.c.id.in_(old.where(jobs.c.callback_due.is_(None)).limit(500)))

    def _delete(self, which: ColumnElement[bool]) -> None:
        with self.database.write() as connection:
            deleted = connection.execute(delete(jobs).where(which).returning(jobs.c.id, jobs.c.inline)).all()
            for row in deleted:
                if not row.inline:
                    throw_away(connection, _keys(row.id).values())
        if deleted:
            self.database.scrub()
        self.empty_trash()

    def empty_trash(self) -> None:
        for row in self.database.rows(select(trash.c.key).where(trash.c.due <= Now())):
            self.storage.delete(row.key)
            with self.database.write() as connection:
                connection.execute(delete(trash).where(trash.c.key == row.key))

    def probe(self) -> None:
        """Raise `UnavailableError` unless both the database and the storage take a write."""
        with self.database.write() as connection:
            throw_away(connection, ["probe"], after=60)
        self.storage.put("probe", [b"probe"])

    def backlog(self) -> Sequence[Record]:
        """The count of unfinished jobs and the age of the oldest, by status."""
        age = Now() - func.min(jobs.c.created_at)
        query = select(jobs.c.status, func.count().label("jobs"), age.label("age"))
        return self.database.rows(query.where(jobs.c.status.in_(UNFINISHED)).group_by(jobs.c.status))


def _keys(job_id: str) -> dict[str, str]:
    return {name: key(job_id, name) for name in BLOBS}


_THROW_AWAY = text(
    "INSERT INTO trash (key, due) VALUES (:key, :due) ON CONFLICT (key) DO UPDATE SET due = excluded.due"
)


def throw_away(connection: Connection, keys: Iterable[str], after: float = 0) -> None:
    due = connection.execute(select(Now())).scalar_one() + after if after else 0
    connection.execute(_THROW_AWAY, [{"key": each, "due": due} for each in keys])
