"""Telling a job's `callback_url` that it has ended, signed as Standard Webhooks, at least once."""

import threading
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from time import time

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
from foldwise_workers.sharing import has_room
from foldwise_workers.store import Store

_BACK_OFF = (1, 5, 30, 120, 600, 1800, 7200, 18_000, 36_000)
"""Seconds from each failed delivery to the next."""
_TIMEOUT = 15
_AT_ONCE = 8
_DUE = jobs.c.callback_due <= Now()
_NEXT = select(jobs.c.id).where(_DUE).order_by(jobs.c.callback_due).limit(1).correlate(None)


def receiver(text: str, settings: Settings) -> tuple[str, str]:
    """The URL as it will be requested and the secret for it, provided that the operator lists its host."""
    with suppress(httpx.InvalidURL, ValueError):
        url = httpx.URL(text)
        host = f"[{url.host}]" if ":" in url.host else url.host
        for name in (f"{host}:{url.port or (443 if url.scheme == 'https' else 80)}", host):
            if url.scheme in ("http", "https") and name in map(str.lower, settings.webhook_hosts):
                return str(url), settings.webhook_secrets.get(name, settings.webhook_secret or "")
    raise InputError(
        "callback_url must be an http or https URL on a host that the server's FOLDWISE_WEBHOOK_HOSTS lists.",
        code="callback_not_allowed",
        option="callback_url",
    )


class Webhooks:
    def __init__(self, store: Store, stopping: threading.Event) -> None:
        self._store, self._stopping = store, stopping
        self._senders: list[threading.Thread] = []
        self._sending = Counter[str]()
        """How many senders each owner's deliveries hold."""
        self._lock = threading.Lock()

    def send_due(self) -> None:
        """Add a sender while deliveries are due, so that a slow receiver holds up no other."""
        self._senders = [each for each in self._senders if each.is_alive()]
        if len(self._senders) < _AT_ONCE and self._store.database.rows(_NEXT):
            self._senders.append(threading.Thread(target=self._send_all, daemon=True))
            self._senders[-1].start()

    def _send_all(self) -> None:
        with suppress(UnavailableError), httpx.Client(timeout=_TIMEOUT, follow_redirects=False) as client:
            while not self._stopping.is_set() and (job := self._take()):
                try:
                    self._put_off(job, _pause_after(job.callback_attempts, self._deliver(client, job)))
                finally:
                    with self._lock:
                        self._sending[job.owner] -= 1

    def _take(self) -> Record | None:
        """A due delivery, put off for long enough to try it. If this process dies, it falls due again."""
        with self._lock:
            free, settings = _AT_ONCE - self._sending.total(), self._store.settings
            sated = [owner for owner, held in self._sending.items() if not has_room(settings, held, free)]
            taking = update(jobs).where(jobs.c.id.in_(_NEXT.where(jobs.c.owner.not_in(sated))), _DUE).returning(jobs)
            with self._store.database.write() as connection:
                job = connection.execute(
                    taking.values(callback_due=Now() + 3 * _TIMEOUT, callback_attempts=jobs.c.callback_attempts + 1)
                ).first()
            self._sending.update([job.owner] if job else [])
            return job

    def _put_off(self, job: Record, seconds: float | None) -> None:
        due = None if seconds is None else Now() + seconds
        with self._store.database.write() as connection:
            connection.execute(update(jobs).where(jobs.c.id == job.id).values(callback_due=due))

    def _deliver(self, client: httpx.Client, job: Record) -> httpx.Response | None:
        data, now = document(job), datetime.now(UTC)
        body = msgspec.json.encode({"type": f"job.{job.status}", "timestamp": data["finished_at"], "data": data})
        try:
            url, secret = receiver(job.callback_url, self._store.settings)  # The list may have changed since.
            headers = {
                "content-type": "application/json",
                "webhook-id": job.id,
                "webhook-timestamp": str(int(now.timestamp())),
                "webhook-signature": Webhook(secret).sign(job.id, now, body),
            }
            # Streamed, so that the answer's body is never read.
            with client.stream("POST", url, content=body, headers=headers) as response:
                delivered, answer = response.is_success, str(response.status_code)
        except (httpx.HTTPError, InputError) as error:
            response, delivered, answer = None, False, type(error).__name__
        report = log.info if delivered else log.warning
        report("webhook_sent", job_id=job.id, attempt=job.callback_attempts, delivered=delivered, answer=answer)
        return response


def _pause_after(attempts: int, response: httpx.Response | None) -> float | None:
    """The seconds until the next try, or None if there is to be none."""
    if attempts > len(_BACK_OFF) or (response and (response.is_success or response.status_code == 410)):
        return None
    asked = _seconds_in(response.headers.get("retry-after", "")) if response else 0
    return max(_BACK_OFF[attempts - 1], min(asked, _BACK_OFF[-1]))


def _seconds_in(retry_after: str) -> float:
    try:
        return (
            float(retry_after) if retry_after.isdecimal() else parsedate_to_datetime(retry_after).timestamp() - time()
        )
    except (ValueError, OverflowError):
        return 0
