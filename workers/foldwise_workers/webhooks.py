"""Telling a job's `callback_url` that it has ended, signed as Standard Webhooks, at least once."""

import threading
from contextlib import suppress
from datetime import UTC, datetime

import httpx
import msgspec
from sqlalchemy import select, update
from standardwebhooks.webhooks import Webhook

from foldwise_core.errors import InputError
from foldwise_workers.database import Record
from foldwise_workers.documents import document
from foldwise_workers.errors import UnavailableError
from foldwise_workers.logs import log
from foldwise_workers.schema import Now, jobs
from foldwise_workers.settings import Settings
from foldwise_workers.store import Store

_BACK_OFF = (1, 5, 30, 120, 600, 1800, 7200, 18_000, 36_000)
"""Seconds from each failed delivery to the next."""
_TIMEOUT = 5
_AT_ONCE = 8
_DUE = jobs.c.callback_due <= Now()
_NEXT = select(jobs.c.id).where(_DUE).order_by(jobs.c.callback_due).limit(1).correlate(None)


def allowed_url(text: str, settings: Settings) -> str:
    """The URL as it will be requested, provided that the operator lists its host."""
    try:
        url = httpx.URL(text)
        host = f"[{url.host}]" if ":" in url.host else url.host
        names = {host, f"{host}:{url.port or (443 if url.scheme == 'https' else 80)}"}
        if url.scheme in ("http", "https") and names & {each.lower() for each in settings.webhook_hosts}:
            return str(url)
    except (httpx.InvalidURL, ValueError):
        pass
    raise InputError(
        "callback_url must be an http or https URL on a host that the server's FOLDWISE_WEBHOOK_HOSTS lists.",
        code="callback_not_allowed",
        option="callback_url",
    )


class Webhooks:
    def __init__(self, store: Store, stopping: threading.Event) -> None:
        self._store, self._stopping = store, stopping
        self._senders: list[threading.Thread] = []

    def send_due(self) -> None:
        """Add a sender while deliveries are due, so that a slow receiver holds up no other."""
        self._senders = [each for each in self._senders if each.is_alive()]
        if len(self._senders) < _AT_ONCE and self._store.database.rows(_NEXT):
            self._senders.append(threading.Thread(target=self._send_all, daemon=True))
            self._senders[-1].start()

    def _send_all(self) -> None:
        with suppress(UnavailableError), httpx.Client(timeout=_TIMEOUT, follow_redirects=False) as client:
            while not self._stopping.is_set() and (job := self._take()):
                retry = not self._deliver(client, job) and job.callback_attempts <= len(_BACK_OFF)
                due = Now() + _BACK_OFF[job.callback_attempts - 1] if retry else None
                with self._store.database.write() as connection:
                    connection.execute(update(jobs).where(jobs.c.id == job.id).values(callback_due=due))

    def _take(self) -> Record | None:
        """A due delivery, put off for long enough to try it. If this process dies, it falls due again."""
        taking = update(jobs).where(jobs.c.id.in_(_NEXT), _DUE).returning(jobs)
        with self._store.database.write() as connection:
            return connection.execute(
                taking.values(callback_due=Now() + 4 * _TIMEOUT, callback_attempts=jobs.c.callback_attempts + 1)
            ).first()

    def _deliver(self, client: httpx.Client, job: Record) -> bool:
        settings, data, now = self._store.settings, document(job), datetime.now(UTC)
        body = msgspec.json.encode({"type": f"job.{job.status}", "timestamp": data["finished_at"], "data": data})
        try:
            url = allowed_url(job.callback_url, settings)  # The list may have changed since the job came.
            headers = {
                "content-type": "application/json",
                "webhook-id": job.id,
                "webhook-timestamp": str(int(now.timestamp())),
                "webhook-signature": Webhook(settings.webhook_secret or "").sign(job.id, now, body),
            }
            # Streamed, so that the answer's body is never read.
            with client.stream("POST", url, content=body, headers=headers) as response:
                delivered, answer = response.is_success, str(response.status_code)
        except (httpx.HTTPError, InputError) as error:
            delivered, answer = False, type(error).__name__
        report = log.info if delivered else log.warning
        report("webhook_sent", job_id=job.id, attempt=job.callback_attempts, delivered=delivered, answer=answer)
        return delivered
