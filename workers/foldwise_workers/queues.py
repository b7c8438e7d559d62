"""What the API needs of a queue. It may lose or repeat an id: the sweeper and the claim put that right."""

from collections.abc import Callable
from typing import Protocol

from foldwise_workers.schema import Lane

OnEnd = Callable[[str], None]
"""Told, from any thread, the id of a job that has ended."""


class Queue(Protocol):
    def start(self) -> None: ...

    def stop(self) -> None: ...

    def publish(self, job_id: str, lane: Lane, first: bool = False) -> bool:
        """Offer the job to the workers, ahead of the rest if `first`. False if the queue is down."""

    def waiting(self) -> set[str]:
        """The ids that are on offer."""

    def announce(self, job_id: str) -> None:
        """Tell every API process that the job has ended."""
