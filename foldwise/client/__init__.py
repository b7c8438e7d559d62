"""Clients of a foldwise service, one blocking and one for asyncio, with the same methods."""

import asyncio
import os
import time
from typing import Any, Self

import httpx

from foldwise.client.errors import (
    AuthError,
    BusyError,
    ConflictError,
    JobFailedError,
    NotFoundError,
    ServiceError,
    WaitTimeoutError,
)
from foldwise.client.operations import Operations, Preview
from foldwise.client.steps import Step, Steps
from foldwise_core import __version__
from foldwise_core.errors import InputError

__all__ = [
    "AsyncClient",
    "AuthError",
    "BusyError",
    "Client",
    "ConflictError",
    "JobFailedError",
    "NotFoundError",
    "Preview",
    "ServiceError",
    "WaitTimeoutError",
]


class _Connected(Operations):
    _http_class: type[httpx.Client | httpx.AsyncClient]

    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        timeout: float | None = 120,
        retries: int = 6,
        **httpx_settings: Any,
    ) -> None:
        """`url` and `api_key` default to FOLDWISE_SERVER, or else this machine, and to FOLDWISE_API_KEY.

        `timeout` is the seconds of silence after which a request is given up and sent again, at most
        `retries` times. Other keywords, such as `verify` or `proxy`, go to httpx.
        """
        self._retries = retries
        self._http = self._http_class(
            base_url=_base_url(url or os.environ.get("FOLDWISE_SERVER") or "http://127.0.0.1:8000"),
            timeout=httpx.Timeout(timeout, connect=min(timeout or 10, 10)),
            **httpx_settings,
        )
        self._http.headers["User-Agent"] = f"foldwise/{__version__}"
        if key := (api_key or os.environ.get("FOLDWISE_API_KEY", "")).strip():
            # httpx would refuse it too, but with the key in its message.
            if not (key.isascii() and key.isprintable()):
                raise InputError("The API key has a character that no key can hold.", code="invalid_key")
            self._http.headers["Authorization"] = f"Bearer {key}"


def _base_url(text: str) -> httpx.URL:
    refusal = InputError("Write the server's address as http://host:port or https://host.", code="invalid_url")
    try:
        url = httpx.URL(text)
    except httpx.InvalidURL:
        raise refusal from None
    if url.scheme not in ("http", "https") or not url.host:
        raise refusal
    return url


class Client(_Connected):
    """A blocking client. Close it, or use it in a `with` block."""

    _http_class = httpx.Client
    _http: httpx.Client

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self, steps: Steps[Any]) -> Any:
        outcome = None
        try:
            while True:
                outcome = self._outcome(steps.send(outcome))
        except StopIteration as end:
            return end.value

    def _outcome(self, step: Step) -> Any:
        if not isinstance(step, httpx.Request):
            return step() if callable(step) else time.sleep(step)
        try:
            return self._http.send(step)
        except httpx.RequestError as error:
            return error


class AsyncClient(_Connected):
    """`Client` for asyncio: every method is awaited. Close it, or use it in an `async with` block."""

    _http_class = httpx.AsyncClient
    _http: httpx.AsyncClient

    async def aclose(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def _run(self, steps: Steps[Any]) -> Any:
        outcome = None
        try:
            while True:
                outcome = await self._outcome(steps.send(outcome))
        except StopIteration as end:
            return end.value

    async def _outcome(self, step: Step) -> Any:
        if not isinstance(step, httpx.Request):
            return await (asyncio.to_thread(step) if callable(step) else asyncio.sleep(step))
        try:
            return await self._http.send(step)
        except httpx.RequestError as error:
            return error
