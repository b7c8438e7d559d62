"""Computing a quick job in the API while its sender waits, which costs less than handing it to a worker.

Nothing is stored until the job has succeeded. If it has not, for any reason, it is queued like any other.
"""

import gc
import threading
import time
from typing import Any

from foldwise_core import engine, tasks
from foldwise_workers import lifecycle
from foldwise_workers.logs import log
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
        self._warm = False

    def start(self) -> None:
        """Workers take every job meanwhile, since a first start compiles the kernels."""
        threading.Thread(target=self._warm_up, daemon=True).start()

    def _warm_up(self) -> None:
        if self._settings.shortcut_seconds:
            engine.warm_up()
            gc.freeze()  # Or full collections would walk all that numba has loaded.
        self._warm = True
        log.info("shortcut_ready")

    def allowance(self, wait: float) -> float:
        """The seconds that may go to a job whose sender waits this long."""
        return min(wait, self._settings.shortcut_seconds) if self._warm else 0

    def outcome(self, task: tasks.Task, wait: float) -> dict[str, Any]:
        """The job's success and the `seconds` that it took, or nothing if a worker should have it."""
        if _expected_seconds(task) > self.allowance(wait) or not self._turn.acquire(timeout=_HANDOVER):
            return {}
        start = time.monotonic()

        def stop_if_late(_done: float) -> None:
            if time.monotonic() - start > self.allowance(wait):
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
    """Each cell and each pair of models has a cost of its own, besides the matrix products."""
    rows, models = task.evidence.values.shape
    return float(task.work + 100 * rows * models + 5000 * models**2) / _RATE
