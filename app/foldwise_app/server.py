"""`foldwise serve`."""

import asyncio
import gc
import resource
import signal
import socket
from contextlib import closing, suppress
from pathlib import Path

import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from foldwise_app.application import create_app
from foldwise_app.guard import is_loopback
from foldwise_app.service import JobService
from foldwise_core.errors import FoldwiseError
from foldwise_workers import logs
from foldwise_workers.settings import Settings

_EXAMPLE = Path("examples/predictions.csv")
_MAX_HEAD_BYTES = 2**20


class _Protocol(HttpToolsProtocol):
    """Uvicorn's own keeps a request's line and headers in memory however long they grow."""

    _head_bytes: int | None = None

    def on_message_begin(self) -> None:
        self._head_bytes = 0
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        super().on_headers_complete()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self._head_bytes is not None:
            self._head_bytes += len(data)
            if self._head_bytes > _MAX_HEAD_BYTES and not self.transport.is_closing():
                self.send_400_response(
                    f"The request's line and headers are past the limit of {_MAX_HEAD_BYTES:,} bytes."
                )


class _Server(uvicorn.Server):
    def __init__(self, service: JobService) -> None:
        config = uvicorn.Config(
            create_app(service),
            http=_Protocol,
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_keep_alive=75,  # Longer than load balancers keep theirs, or the two race to close.
            timeout_graceful_shutdown=int(service.settings.drain_seconds) + 5,
        )
        super().__init__(config)
        self._service = service

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        await asyncio.gather(super().shutdown(sockets), asyncio.to_thread(self._service.drain))


def serve(host: str = "127.0.0.1", port: int = 8000) -> None:
    """Serve until SIGTERM or Ctrl-C, then let running jobs end."""
    settings = Settings.load()
    if not settings.api_keys and not is_loopback(host):
        raise FoldwiseError(
            f"Listening on {host} would let others in, so it needs keys. "
            "Set FOLDWISE_API_KEYS=owner:key, or keep to a loopback address such as 127.0.0.1.",
            code="invalid_setting",
        )
    logs.configure(settings.log_level)
    with suppress(ValueError, OSError):  # Each connection is an open file, and the usual limit is 1,024.
        resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    with _listener(host, port) as listener:
        if hasattr(socket, "TCP_USER_TIMEOUT"):  # Linux then drops a client that has stopped taking its answer.
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, int(1000 * settings.max_pause_seconds))
        service = JobService(settings)
        server = _Server(service)
        # Uvicorn raises the signal again when it is done, which would otherwise end in an error status.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: setattr(server, "should_exit", True))
        with closing(service):
            service.start()
            gc.freeze()  # Or each full collection would pause every request to walk the imported libraries.
            print(_greeting(host, listener.getsockname()[1], settings), flush=True)
            server.run([listener])
            service.drain()


def _listener(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        detail = f"Cannot listen on {host}, port {port}: {error}. Choose another with --host or --port."
        raise FoldwiseError(detail, code="invalid_setting") from None


def _greeting(host: str, port: int, settings: Settings) -> str:
    name = "localhost" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    url = f"http://{name}:{port}{settings.root_path}"
    file = _EXAMPLE if _EXAMPLE.exists() else _EXAMPLE.name
    key = ' -H "Authorization: Bearer $KEY"' if settings.api_keys else ""
    return (
        f"foldwise is serving at {url} (the API is at {settings.root_path}/docs). Try:\n\n"
        f"  curl{key} --data-binary @{file} '{url}/v1/comparisons?wait=30'\n"
    )
