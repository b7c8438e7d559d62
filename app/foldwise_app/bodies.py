"""From a request to uploads and options, within the limits. The content decides the format, not its label."""

import asyncio
import zlib
from collections.abc import AsyncGenerator, AsyncIterator, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from io import BytesIO
from typing import Any

import msgspec
from starlette.requests import ClientDisconnect, Request

from foldwise_app import multipart
from foldwise_app.problems import RequestError
from foldwise_core.errors import InputError, LimitError
from foldwise_core.tables import as_utf8
from foldwise_core.uploads import Upload
from foldwise_workers.errors import BusyError
from foldwise_workers.settings import Settings

SMALL = 2**20
"""Up to this many bytes, a body needs no turn to be received. It is also the most that options may take."""
_SILENCE = 30
"""Seconds that a sender may pause."""
_PATIENCE = 2
"""Seconds that a large body waits for its turn."""
_MAX_OTHER_PARTS = 1000


class Intake:
    """Lets in only `max_uploads` large bodies at once, which bounds the memory that they take."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._turns = asyncio.Semaphore(settings.max_uploads)

    @asynccontextmanager
    async def turn(self, needed: bool = True) -> AsyncIterator[None]:
        if not needed:
            yield
            return
        try:
            await asyncio.wait_for(self._turns.acquire(), _PATIENCE)
        except TimeoutError:
            raise BusyError(
                f"The server is at its limit of {self._settings.max_uploads} large uploads at once. "
                "Try again shortly, or raise FOLDWISE_MAX_UPLOADS on the server.",
                code="max_uploads",
            ) from None
        try:
            yield
        finally:
            self._turns.release()

    @asynccontextmanager
    async def received(self, request: Request) -> AsyncIterator[tuple[list[Upload], dict[str, Any]]]:
        """The uploads, and the options beside them. A large body keeps its turn until the block ends."""
        async with AsyncExitStack() as held:
            chunks = self._limited(request, held)
            if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
                uploads, given = await self._parts(request, chunks)
            else:
                body = BytesIO()
                async for chunk in chunks:
                    body.write(chunk)
                uploads, given = [Upload("", body.getvalue())] if body.tell() else [], {}
            if not any(upload.part == "file" for upload in uploads):
                raise InputError(
                    "The request is empty: it has no file. Send a file as the body (curl --data-binary @FILE), "
                    "multipart parts named `file` (curl -F file=@FILE), or JSON.",
                    code="no_input",
                )
            yield uploads, given | query_options(request)

    async def _limited(self, request: Request, held: AsyncExitStack) -> AsyncGenerator[bytes, None]:
        self._settings.check("max_body_bytes", _declared_size(request))
        size = 0
        async for chunk in _decoded(request, self._settings):
            if size <= SMALL < size + len(chunk):
                await held.enter_async_context(self.turn())
            size += len(chunk)
            self._settings.check("max_body_bytes", size)
            yield chunk

    async def _parts(
        self, request: Request, chunks: AsyncGenerator[bytes, None]
    ) -> tuple[list[Upload], dict[str, Any]]:
        options: dict[str, Any] = {}
        uploads, fields, count = [], [], 0
        async for part in multipart.parts(request.headers["content-type"], chunks):
            if part.name in ("file", "labels"):
                role: Any = part.name
                uploads.append(Upload(part.filename or "", part.content, role, part.model))
                self._settings.check("max_models", len(uploads) - 1)  # One may be the labels.
            elif (count := count + 1) > _MAX_OTHER_PARTS:
                raise InputError(f"The multipart body has over {_MAX_OTHER_PARTS:,} fields.", code="unreadable")
            elif part.name == "options":
                options |= _json_options(part.content)
            elif part.filename is None:
                _check_options_size(len(part.content))
                fields.append((part.name, as_utf8(part.content).decode()))
            else:
                detail = f"A file came in a part named {part.name[:100]!r}. Name it `file` or `labels`."
                raise InputError(detail, code="unknown_part")
        # A browser sends a part with no name and no content for a file box that was left empty.
        return [each for each in uploads if each.name or each.content], options | _grouped(fields)


def query_options(request: Request) -> dict[str, Any]:
    return _grouped(item for item in request.query_params.multi_items() if item[0] != "wait")


async def body_options(request: Request, settings: Settings) -> dict[str, Any]:
    """The options in a body that holds nothing else."""
    _check_options_size(_declared_size(request))
    body = b""
    async for chunk in _decoded(request, settings):
        body += chunk
        _check_options_size(len(body))
    return _json_options(body)


def _declared_size(request: Request) -> int:
    return int(request.headers.get("content-length", 0))


def _grouped(pairs: Iterable[tuple[str, str]]) -> dict[str, Any]:
    """A name that is repeated has a list."""
    values: dict[str, list[str]] = {}
    for name, value in pairs:
        values.setdefault(name, []).append(value)
    return {name: each if each[1:] else each[0] for name, each in values.items()}


def _check_options_size(size: int) -> None:
    if size > SMALL:
        raise LimitError(f"The options are past their limit of {SMALL:,} bytes.", code="options_too_large")


def _json_options(text: bytes) -> dict[str, Any]:
    _check_options_size(len(text))
    try:
        return msgspec.json.decode(text.strip() or b"{}", type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError) as error:
        detail = f'The options must be one JSON object, such as {{"alpha": 0.1}}: {error}.'
        raise InputError(detail, code="invalid_option") from None


async def _decoded(request: Request, settings: Settings) -> AsyncIterator[bytes]:
    encoding = request.headers.get("content-encoding", "identity").lower()
    if encoding not in ("identity", "gzip", "x-gzip"):
        raise RequestError(415, "unsupported_encoding", "The only Content-Encoding that is read is gzip.")
    chunks = _arriving(request, settings)
    async for chunk in chunks if encoding == "identity" else _gunzipped(chunks):
        yield chunk


async def _arriving(request: Request, settings: Settings) -> AsyncIterator[bytes]:
    stream, size = request.stream(), 0
    while True:
        try:
            async with asyncio.timeout(_SILENCE):
                chunk = await anext(stream)
        except (TimeoutError, ClientDisconnect):
            raise RequestError(408, "upload_stalled", "The body stopped arriving. Send it again.") from None
        if not chunk:
            return
        size += len(chunk)
        settings.check("max_body_bytes", size)
        yield chunk


async def _gunzipped(chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """A little at a time, so that a bomb meets the limit early and other requests get their turn."""
    member = zlib.decompressobj(wbits=31)
    try:
        async for chunk in chunks:
            while chunk:
                if member.eof:
                    member = zlib.decompressobj(wbits=31)
                yield member.decompress(chunk, SMALL // 4)
                chunk = member.unused_data if member.eof else member.unconsumed_tail
                await asyncio.sleep(0)
        if member.eof:
            return
    except zlib.error:
        pass
    raise InputError("The body is labelled gzip, but is cut short or is not gzip.", code="unreadable")
