"""What the API needs of a queue.

A queue holds offers, each of which tells a worker only to look for a job in a lane. Which job comes next is up to the
database. An offer may be lost or repeated: the sweeper and the claim put that right.
"""

from collections.abc import Callable, Mapping
from typing import Protocol

from foldwise_workers.schema import Lane

OnEnd = Callable[[str], None]
"""Told, from any thread, the id of a job that has ended."""


class Queue(Protocol):
    def start(self) -> None: ...

    def stop(self) -> None: ...

    def offer(self, lane: Lane) -> bool:
        """Have a worker take the lane's next job. False if the queue is down."""

    def offers(self) -> Mapping[Lane, int]:
        """How many offers wait in each lane."""

    def announce(self, job_id: str) -> None:
        """Tell every API process that the job has ended."""
