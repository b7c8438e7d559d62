"""A request's body as it arrives: within the limits, at the least rate, and with its gzip undone."""

import asyncio
import time
import zlib
from collections.abc import AsyncIterator

from starlette.requests import ClientDisconnect, Request

from foldwise_app.problems import RequestError
from foldwise_core.errors import InputError
from foldwise_workers.settings import Settings

_PIECE = 2**18


def declared_size(request: Request) -> int:
    return int(request.headers.get("content-length", 0))


async def chunks(request: Request, settings: Settings) -> AsyncIterator[bytes]:
    encoding = request.headers.get("content-encoding", "identity").lower()
    if encoding not in ("identity", "gzip", "x-gzip"):
        raise RequestError(415, "unsupported_encoding", "The only Content-Encoding that is read is gzip.")
    arriving = _limited(_arriving(request, settings), settings)
    async for chunk in arriving if encoding == "identity" else _limited(_gunzipped(arriving), settings):
        yield chunk


async def _limited(stream: AsyncIterator[bytes], settings: Settings) -> AsyncIterator[bytes]:
    size = 0
    async for chunk in stream:
        size += len(chunk)
        settings.check("max_body_bytes", size)
        yield chunk


async def _arriving(request: Request, settings: Settings) -> AsyncIterator[bytes]:
    """The sender has an allowance of seconds, which waiting for it uses up and its bytes earn back."""
    stream, allowance = request.stream(), settings.max_pause_seconds
    while True:
        start = time.monotonic()
        try:
            async with asyncio.timeout(allowance):
                chunk = await anext(stream)
        except (TimeoutError, ClientDisconnect):
            detail = (
                f"The body stopped arriving, or came slower than {settings.min_upload_rate:,.0f} bytes a second. "
                "Send it again, or lower FOLDWISE_MIN_UPLOAD_RATE on the server."
            )
            raise RequestError(408, "upload_stalled", detail, {"Connection": "close"}) from None
        if not chunk:
            return
        allowance += len(chunk) / settings.min_upload_rate - (time.monotonic() - start)
        allowance = min(allowance, settings.max_pause_seconds)
        yield chunk


async def _gunzipped(stream: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """A little at a time, so that a bomb meets the limit early and other requests get their turn."""
    member = zlib.decompressobj(wbits=31)
    try:
        async for chunk in stream:
            while chunk:
                if member.eof:
                    member = zlib.decompressobj(wbits=31)
                yield member.decompress(chunk, _PIECE)
                chunk = member.unused_data if member.eof else member.unconsumed_tail
                await asyncio.sleep(0)
        if member.eof:
            return
    except zlib.error:
        pass
    raise InputError("The body is labelled gzip, but is cut short or is not gzip.", code="unreadable")
