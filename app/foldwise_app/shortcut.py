"""Computing a quick job in the API while its sender waits, which costs less than handing it to a worker.

Nothing is stored until the job has succeeded. If it has not, for any reason, it is queued like any other.
"""

import threading
import time
from typing import Any

from foldwise_core import engine, tasks
from foldwise_workers import lifecycle
from foldwise_workers.settings import Settings

_HANDOVER = 0.01
"""About the seconds that a worker would add, and so the longest that waiting for a turn here is worth."""
_RATE = 1e10
"""Multiplications a second, on a slow machine."""


class Shortcut:
    """One job at a time, so that the workers take the rest of a crowd."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._turn = threading.Lock()

    def _allowance(self, wait: float) -> float:
        """The seconds that may go to a job whose sender waits this long."""
        return min(wait, self._settings.shortcut_seconds)

    def outcome(self, task: tasks.Task, wait: float) -> dict[str, Any]:
        """The job's success and the `seconds` that it took, or nothing if a worker should have it."""
        if _expected_seconds(task) > self._allowance(wait) or not self._turn.acquire(timeout=_HANDOVER):
            return {}
        start = time.monotonic()

        def stop_if_late(_done: float) -> None:
            if time.monotonic() - start > self._allowance(wait):
                raise TimeoutError

        try:
            with engine.threads(self._settings.threads):
                success = lifecycle.success(tasks.run(task, stop_if_late))
        except Exception:  # If it is a fault, the worker meets it too, and reports it.
            return {}
        finally:
            self._turn.release()
        return success | {"seconds": time.monotonic() - start}


def _expected_seconds(task: tasks.Task) -> float:
    """Besides the matrix products, each cell, each pair of models and each segment has a cost of its own."""
    evidence = task.evidence
    pairs = len(evidence.models) ** 2
    # Sorting and long-run variances are slow, and cannot be stopped midway.
    per_cell = 100 if evidence.truth is None and evidence.times is None else 1000
    segments = len(evidence.segment_names) * (2e7 + 15_000 * pairs)
    return (task.work + per_cell * evidence.values.size + 5000 * pairs + segments) / _RATE
