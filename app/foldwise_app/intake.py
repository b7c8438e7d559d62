"""From a request to spooled uploads and options, within its owner's share. Nothing here looks into an upload."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

from starlette.requests import Request

from foldwise_app import bodies, options
from foldwise_app.multipart import Form
from foldwise_app.shares import Shares, Threads
from foldwise_app.spool import Spool
from foldwise_core.errors import InputError
from foldwise_workers.store import Store

_LARGE = 2**20
"""Past this many bytes, a body needs one of the `max_uploads` places."""
_BATCH = 2**21
"""The bytes that go to a thread at a time."""
_MAX_BODIES = 256


class Intake:
    def __init__(self, store: Store, threads: Threads) -> None:
        self._storage, self._settings, self._threads = store.storage, store.settings, threads
        detail = f"Your share of the {_MAX_BODIES} bodies that the server takes at once is full. Send fewer at a time."
        self._bodies = Shares(self._settings, _MAX_BODIES, 30, "max_bodies", detail)
        detail = (
            f"Your share of the {self._settings.max_uploads} large uploads that the server takes at once is full. "
            "Try again shortly, or raise FOLDWISE_MAX_UPLOADS on the server."
        )
        self.large = Shares(self._settings, self._settings.max_uploads, 2, "max_uploads", detail)

    @asynccontextmanager
    async def spool(self, owner: str) -> AsyncIterator[Spool]:
        async with self._bodies.turn(owner):
            spool = Spool(self._storage)
            try:
                yield spool
            finally:
                if spool.inline is None:
                    await self._threads.run(owner, spool.close)

    @asynccontextmanager
    async def received(self, request: Request, owner: str) -> AsyncIterator[tuple[Spool, dict[str, Any]]]:
        """The uploads, and the options beside them. The body keeps its places until the block ends."""
        self._settings.check("max_body_bytes", bodies.declared_size(request))
        async with self.spool(owner) as spool, AsyncExitStack() as held:
            if (label := request.headers.get("content-type", "")).lower().startswith("multipart/form-data"):
                form = Form(label, spool, self._settings)
                await self._pour(request, owner, form.write, held)
                given = form.options()
            else:
                spool.begin("")
                await self._pour(request, owner, spool.write, held)
                given = {}
            # A browser sends a part with no name and no content for a file box that was left empty.
            spool.entries = [entry for entry in spool.entries if entry.name or entry.bytes]
            if not any(entry.part == "file" for entry in spool.entries):
                raise InputError(
                    "The request is empty: it has no file. Send a file as the body (curl --data-binary @FILE), "
                    "multipart parts named `file` (curl -F file=@FILE), or JSON.",
                    code="no_input",
                )
            yield spool, given | options.from_query(request)

    async def options(self, request: Request, owner: str) -> dict[str, Any]:
        """The options in the query, and in a body that holds nothing else."""
        options.check_size(bodies.declared_size(request))
        body = bytearray()
        async with self._bodies.turn(owner):
            async for chunk in bodies.chunks(request, self._settings):
                body += chunk
                options.check_size(len(body))
        return options.from_json(body) | options.from_query(request)

    async def _pour(self, request: Request, owner: str, write: Callable[[bytes], None], held: AsyncExitStack) -> None:
        """Write in a thread, since the disk may be slow: one batch of chunks while the next arrives."""

        def write_all(chunks: list[bytes]) -> None:
            for chunk in chunks:
                write(chunk)

        batch: list[bytes] = []
        size = written = 0
        writing: Awaitable[None] = _done()
        try:
            async for chunk in bodies.chunks(request, self._settings):
                if size <= _LARGE < size + len(chunk):
                    await held.enter_async_context(self.large.turn(owner))
                size += len(chunk)
                batch.append(chunk)
                if size - written >= _BATCH or len(batch) > 1000:
                    await writing
                    writing, batch, written = asyncio.create_task(self._threads.run(owner, write_all, batch)), [], size
        finally:
            await writing
        await self._threads.run(owner, write_all, batch)


def _done() -> asyncio.Future[None]:
    done = asyncio.get_running_loop().create_future()
    done.set_result(None)
    return done
