"""Turns and threads for each owner, so that one owner's crowd of requests waits behind itself and no one else."""

import asyncio
from collections import Counter, defaultdict, deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import TypeVar, TypeVarTuple

from anyio import CapacityLimiter, to_thread

from foldwise_workers.errors import BusyError
from foldwise_workers.settings import Settings
from foldwise_workers.sharing import has_room

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")


class Shares:
    """So many `places`. A request waits `patience` seconds for one, and is then refused with `code` and `detail`."""

    def __init__(self, settings: Settings, places: int, patience: float, code: str, detail: str) -> None:
        self._settings, self._places, self._patience = settings, places, patience
        self._code, self._detail = code, detail
        self._held = Counter[str]()
        self._lines: dict[str, deque[asyncio.Future[None]]] = {}

    @asynccontextmanager
    async def turn(self, owner: str) -> AsyncIterator[bool]:
        """Hold a place. Gives whether the request had to wait for it behind its owner's others."""
        called = asyncio.get_running_loop().create_future()
        self._lines.setdefault(owner, deque()).append(called)
        self._call_next()
        crowded = not called.done() and self._held[owner] > 0
        try:
            if not called.done():
                await asyncio.wait([called], timeout=self._patience)
            if not called.done():
                raise BusyError(self._detail, code=self._code)
            yield crowded
        finally:
            if called.done():
                self._held[owner] -= 1
                self._call_next()
            else:
                self._lines[owner].remove(called)

    def _call_next(self) -> None:
        while able := [owner for owner, line in self._lines.items() if line and self._has_room(owner)]:
            owner = min(able, key=self._held.__getitem__)
            self._lines[owner] = self._lines.pop(owner)  # To the back, so that equals take turns.
            self._lines[owner].popleft().set_result(None)
            self._held[owner] += 1

    def _has_room(self, owner: str) -> bool:
        return has_room(self._settings, self._held[owner], self._places - self._held.total())


class Threads:
    """Up to `each` threads for each owner, for work that blocks."""

    def __init__(self, each: int) -> None:
        self._limiters = defaultdict[str, CapacityLimiter](lambda: CapacityLimiter(each))

    async def run(self, owner: str, work: Callable[[*Arguments], T], *args: *Arguments) -> T:
        return await to_thread.run_sync(work, *args, limiter=self._limiters[owner])
