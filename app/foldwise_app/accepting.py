"""From a submission to a stored job: read, store the input, commit the row, and publish the id unless it has ended."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from secrets import token_hex
from typing import Any

import msgspec
from sqlalchemy.exc import IntegrityError

from foldwise_app.shortcut import Shortcut
from foldwise_core import tasks
from foldwise_core.errors import InputError
from foldwise_core.options import Kind
from foldwise_core.uploads import Upload
from foldwise_workers import endings, handover, inputs, webhooks
from foldwise_workers.database import Record
from foldwise_workers.errors import UnavailableError
from foldwise_workers.logs import log
from foldwise_workers.queues import Queue
from foldwise_workers.store import Blob, Store, digest, key

_INLINE_BYTES = 2**18
_SMALL_WORK, _SMALL_CELLS = 1e9, 2e6
"""A small job takes about a tenth of a second at most."""
_MAX_TAGS, _MAX_TAG_LENGTH = 64, 1000


@dataclass(frozen=True)
class Submission:
    owner: str
    kind: Kind
    uploads: Sequence[Upload]
    given: Mapping[str, Any]
    idempotency_key: str | None = None
    parent_id: str | None = None
    wait: float = 0
    """The seconds for which the sender waits for the result."""
    id: str = field(default_factory=lambda: token_hex(12))


def accept(submission: Submission, store: Store, queue: Queue, shortcut: Shortcut) -> Record:
    """The new job, or the one that the idempotency key already stands for."""
    if earlier := _earlier(submission, store):
        return earlier
    small = sum(len(upload.content) for upload in submission.uploads) <= _INLINE_BYTES
    try:
        job = (_add_small if small else _add_large)(submission, store, shortcut)
    except IntegrityError:
        if earlier := _earlier(submission, store):  # A repeat got there first.
            return earlier
        raise
    log.info("job_accepted", job_id=job.id, kind=job.kind, lane=job.lane)
    if job.status == "queued":
        queue.publish(job.id, job.lane)  # If this fails, the sweeper publishes it.
    else:
        endings.report(job)
    return job


def _earlier(submission: Submission, store: Store) -> Record | None:
    if submission.idempotency_key is None:
        return None
    job = store.by_key(submission.owner, digest(submission.idempotency_key))
    if job and job.fingerprint != _fingerprint(submission, inputs.manifest(submission.uploads)):
        raise InputError(
            f"This Idempotency-Key belongs to job {job.id}, which has other input or options. Use a new key.",
            code="idempotency_key_reused",
        )
    return job


def _fingerprint(submission: Submission, manifest: bytes) -> str:
    asked = [submission.kind, submission.parent_id, submission.given, msgspec.Raw(manifest)]
    try:
        return digest(msgspec.json.encode(asked, order="sorted").decode())
    except RecursionError:
        return ""  # No valid options nest so deep, so this matches no job.


def _add_small(submission: Submission, store: Store, shortcut: Shortcut) -> Record:
    task = _task(submission, store)
    outcome = shortcut.outcome(task, submission.wait)
    blobs: dict[Blob, bytes] = {"input": b"".join(upload.content for upload in submission.uploads)}
    # A small file can unpack to a large table, which is better read again than kept in a row.
    if not outcome and task.evidence.values.nbytes <= 16 * _INLINE_BYTES:
        blobs["task"] = b"".join(handover.pack(task, submission.uploads[0].content))
    return store.add(_row(submission, task, inputs.manifest(submission.uploads)) | outcome, task.options.tags, blobs)


def _add_large(submission: Submission, store: Store, shortcut: Shortcut) -> Record:
    contents = [upload.content for upload in submission.uploads]
    store.reserve(submission.id)
    try:
        with ThreadPoolExecutor(2) as meanwhile:
            stored = meanwhile.submit(store.storage.put, key(submission.id, "input"), contents)
            manifest = meanwhile.submit(inputs.manifest, submission.uploads)
            task = _task(submission, store)
            if not (outcome := shortcut.outcome(task, submission.wait)):
                store.storage.put(key(submission.id, "task"), handover.pack(task, contents[0]))
        stored.result()
        return store.add(_row(submission, task, manifest.result()) | outcome, task.options.tags, {})
    except Exception:
        with suppress(UnavailableError):
            store.abandon(submission.id)
        raise


def _task(submission: Submission, store: Store) -> tasks.Task:
    task = tasks.prepare(submission.kind, submission.uploads, submission.given, store.settings)
    tags = task.options.tags
    if len(tags) > _MAX_TAGS or any(len(name) + len(tags[name]) > _MAX_TAG_LENGTH for name in tags):
        detail = f"A job takes at most {_MAX_TAGS} tags, of {_MAX_TAG_LENGTH:,} characters each."
        raise InputError(detail, code="invalid_option", option="tags")
    if task.options.callback_url is not None:
        webhooks.allowed_url(task.options.callback_url, store.settings)
    return task


def _row(submission: Submission, task: tasks.Task, manifest: bytes) -> dict[str, Any]:
    small = task.work <= _SMALL_WORK and task.evidence.values.size <= _SMALL_CELLS
    return {
        "id": submission.id,
        "owner": submission.owner,
        "kind": submission.kind,
        "lane": "small" if small else "large",
        "parent_id": submission.parent_id,
        "idempotency_key": submission.idempotency_key and digest(submission.idempotency_key),
        "fingerprint": submission.idempotency_key and _fingerprint(submission, manifest),
        "callback_url": task.options.callback_url,
        "given": msgspec.json.encode(submission.given),
        "options": task.options.model_dump_json().encode(),
        "tags": msgspec.json.encode(task.options.tags),
        "inputs": manifest,
    }
