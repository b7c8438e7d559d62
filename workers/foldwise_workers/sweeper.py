"""What every API process does once a second, so that no failure elsewhere loses a job."""

import threading
import time
from collections.abc import Callable

from foldwise_workers import lifecycle
from foldwise_workers.errors import UnavailableError
from foldwise_workers.logs import log
from foldwise_workers.queues import Queue
from foldwise_workers.store import Store
from foldwise_workers.webhooks import Webhooks

_PERIOD = 1.0
_AMNESTY = 4.0
"""Seconds that workers get to renew their leases once the database is back, since none could while it was away."""


class Sweeper:
    def __init__(self, store: Store, queue: Queue) -> None:
        self._store, self._queue = store, queue
        self._stopping = threading.Event()
        self._leases_count_from = time.monotonic() + _AMNESTY

    def start(self, *others: Callable[[], None]) -> None:
        """Repeat the sweeper's own chores, and any `others`."""
        # A thread each, so that a storage that hangs does not keep jobs from being recovered.
        webhooks = Webhooks(self._store, self._stopping)
        for chore in (self._recover, self._tidy, self._store.renew_reservations, webhooks.send_due, *others):
            threading.Thread(target=self._repeat, args=[chore], daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()

    def _repeat(self, chore: Callable[[], None]) -> None:
        while not self._stopping.is_set():
            try:
                chore()
            except UnavailableError:
                pass  # Logged where it was raised.
            except Exception:
                log.exception("sweep_failed")
            self._stopping.wait(_PERIOD)

    def _recover(self) -> None:
        """Take jobs from silent workers, and offer again the queued jobs that the queue has lost."""
        try:
            if time.monotonic() > self._leases_count_from:
                lifecycle.recover(self._store)
            self._offer_lost()
        except UnavailableError:
            self._leases_count_from = time.monotonic() + _AMNESTY
            raise

    def _offer_lost(self) -> None:
        if not lifecycle.queued(self._store, for_seconds=_PERIOD):
            return
        # The queue first: an offer that leaves it after this is not mistaken for a lost one.
        offers = self._queue.offers()
        for lane, jobs in lifecycle.queued(self._store, for_seconds=_PERIOD).items():
            for _ in range(jobs - offers.get(lane, 0)):
                if not self._queue.offer(lane):
                    return

    def _tidy(self) -> None:
        if days := self._store.settings.retention_days:
            self._store.delete_ended(seconds_ago=days * 86_400)
        self._store.empty_trash()
        self._store.database.keep_room()
