"""Child processes for all that looks into a user's input or result, under caps on time and memory.

A file that hangs a reader, or takes its memory, thus costs that reader, which is replaced, and its own request.
"""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from multiprocessing.reduction import send_handle
from typing import Any, TypeVar

import psutil
from structlog.contextvars import get_contextvars

from foldwise_app import reader
from foldwise_app.shares import Shares, Threads
from foldwise_app.spool import Spool
from foldwise_core.errors import FoldwiseError, LimitError
from foldwise_workers import children
from foldwise_workers.errors import UnavailableError
from foldwise_workers.logs import log
from foldwise_workers.settings import Settings

T = TypeVar("T")

_GLANCE = 0.05
"""Seconds between looks at each reader's clock and memory."""
_TO_START = 120
"""Seconds that a new process gets to load its libraries."""
_RETIRE_AFTER = 60
"""Seconds without work after which a reader that has been used gives back its memory."""
_CALM = 5
"""Seconds without a crowded request after which a reader of low priority is replaced."""


class _Reader:
    def __init__(self, settings: Settings, owner: str | None = None) -> None:
        self._settings = settings
        self.process, self._pipe = children.start(settings.log_level, reader.serve, settings)
        self.owner = owner
        """Whose request it had last."""
        self.used_at = 0.0
        self.crowded_at = 0.0
        """When it last served an owner who wanted more than its share. From the first time on, it has low priority."""
        self._deadline = time.monotonic() + _TO_START
        self._started = False
        self._refusal: LimitError | None = None
        log.info("reader_started", pid=self.process.pid)

    @property
    def ready(self) -> bool:
        return self._started or self._pipe.poll()

    @property
    def is_stale(self) -> bool:
        """A process cannot get its priority back, so one that gave way is replaced once the crowd has gone."""
        since, seconds = (self.crowded_at, _CALM) if self.crowded_at else (self.used_at, _RETIRE_AFTER)
        return bool(since) and time.monotonic() > since + seconds

    def allow(self, seconds: float) -> None:
        self._deadline = time.monotonic() + seconds

    def call(self, work: Callable[..., Iterator[T]], args: tuple[Any, ...], spool: Spool | None) -> T:
        answers: list[T] = []
        try:
            if not self._started:
                self._started = self._pipe.recv()
            self.allow(self._settings.max_read_seconds)
            entries, inline = (spool.entries, spool.inline) if spool else (None, None)
            self._pipe.send(reader.Call(work, args, entries, inline, get_contextvars()))
            if spool and inline is None:
                send_handle(self._pipe, spool.file.fileno(), self.process.pid)
            while (answer := self._pipe.recv()) is not None and not isinstance(answer, FoldwiseError):
                answers.append(answer)
                self.allow(self._settings.max_read_seconds)
        except (EOFError, OSError):
            answer = self._loss()
        if not answers:
            raise answer
        return answers[-1]

    def enforce_caps(self) -> None:
        with suppress(psutil.Error):
            if time.monotonic() > self._deadline:
                self._refusal = reader.too_slow(self._settings)
            elif psutil.Process(self.process.pid).memory_info().rss > self._settings.max_read_memory:
                self._refusal = reader.too_large(self._settings)
        if self._refusal:
            self.process.kill()

    @property
    def sound(self) -> bool:
        return self._refusal is None and self.process.is_alive()

    def _loss(self) -> FoldwiseError:
        self.process.kill()
        self.process.join()
        # Native code aborts when the system refuses it memory.
        aborted = self.process.exitcode == -signal.SIGABRT
        detail = "The process that was reading the input died. Try again shortly."
        error = self._refusal or (
            reader.too_large(self._settings) if aborted else UnavailableError(detail, code="reader_lost")
        )
        log.warning("reader_lost", pid=self.process.pid, exit_code=self.process.exitcode, code=error.code)
        return error

    def stop(self) -> None:
        self.process.kill()
        self._pipe.close()


class Readers:
    """Up to `max_readers` processes, with one more than is in use kept ready."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        detail = (
            f"Your share of the {settings.max_readers} inputs that the server reads at once stayed full. "
            "Try again shortly, or raise FOLDWISE_MAX_READERS on the server."
        )
        self._shares = Shares(settings, settings.max_readers, 30, "max_readers", detail)
        self._threads = Threads(settings.max_readers)
        self._idle: list[_Reader] = []
        self._busy: set[_Reader] = set()
        self._lock = threading.Lock()
        self._stopping = threading.Event()

    def start(self) -> None:
        # In huge pages, a reader takes in a large upload four times as fast. glibc reads this as a process starts.
        os.environ.setdefault("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1")
        threading.Thread(target=self._watch, daemon=True).start()

    def stop(self) -> None:
        with self._lock:
            self._stopping.set()
            for each in (*self._idle, *self._busy):
                each.process.kill()

    async def call(self, owner: str, work: Callable[..., Iterator[T]], *args: Any, spool: Spool | None = None) -> T:
        """The last answer that `work(*args)` yields in a reader, with the settings and uploads first if it has a spool.

        Work that fails after an answer still has that answer.
        """
        async with self._shares.turn(owner) as crowded:
            return await self._threads.run(owner, self._lend, owner, crowded, lambda each: each.call(work, args, spool))

    def _lend(self, owner: str, crowded: bool, use: Callable[[_Reader], T]) -> T:
        taken = self._take(owner)
        try:
            # An owner who wants more than its share of the readers gets only the cores that others leave.
            if crowded and self._settings.has_several_owners:
                if not taken.crowded_at:
                    children.lower_priority(taken.process)
                taken.crowded_at = time.monotonic()
            return use(taken)
        finally:
            with self._lock:
                self._busy.remove(taken)
                self._idle.append(taken)
                taken.used_at = time.monotonic()

    def _take(self, owner: str) -> _Reader:
        with self._lock:
            self._replace_lost()
            is_second = self._settings.has_several_owners and any(each.owner == owner for each in self._busy)
            has_room = len(self._idle) + len(self._busy) < self._settings.max_readers
            if not self._idle or (is_second and has_room and all(each.owner != owner for each in self._idle)):
                self._idle.append(_Reader(self._settings, owner))  # The one that is ready is kept for the others.
            # An owner's own first, so that whoever loses readers waits for their replacements and leaves others theirs.
            taken = max(
                self._idle, key=lambda each: (each.owner == owner, each.ready, not each.crowded_at, each.used_at)
            )
            self._idle.remove(taken)
            self._busy.add(taken)
            taken.owner = owner
            taken.allow(_TO_START)
            return taken

    def _watch(self) -> None:
        while True:
            with self._lock:
                if self._stopping.is_set():
                    return
                for each in self._busy:
                    each.enforce_caps()
                try:
                    self._replace_lost()
                    self._resize()
                except OSError:
                    log.exception("supervision_failed")
            self._stopping.wait(_GLANCE)

    def _replace_lost(self) -> None:
        for lost in [each for each in self._idle if not each.sound]:
            self._idle.remove(lost)
            lost.stop()
            self._idle.append(_Reader(self._settings, lost.owner))

    def _resize(self) -> None:
        stale = [each for each in self._idle if each.is_stale]
        if stale and all(each.ready for each in self._idle):  # One at a time, so that another is ready meanwhile.
            self._idle.remove(stale[0])
            stale[0].stop()
        while len(self._idle) + len(self._busy) < min(self._settings.max_readers, max(2, len(self._busy) + 1)):
            self._idle.append(_Reader(self._settings))
