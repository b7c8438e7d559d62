"""`foldwise serve`."""

import asyncio
import gc
import signal
import socket
from pathlib import Path

import uvicorn
from threadpoolctl import threadpool_limits

from foldwise_app.application import create_app
from foldwise_app.guard import is_loopback
from foldwise_app.service import JobService
from foldwise_core.errors import FoldwiseError
from foldwise_workers import logs
from foldwise_workers.settings import Settings

_EXAMPLE = Path("examples/predictions.csv")


class _Server(uvicorn.Server):
    def __init__(self, service: JobService) -> None:
        config = uvicorn.Config(
            create_app(service),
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
    with _listener(host, port) as listener:
        service = JobService(settings)
        server = _Server(service)
        # Uvicorn raises the signal again when it is done, which would otherwise end in an error status.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: setattr(server, "should_exit", True))
        service.start()
        threadpool_limits(1, "blas")  # After one product in the reader, BLAS's idle threads would spin on the cores.
        gc.freeze()  # Or each full collection would pause every request to walk the imported libraries.
        gc.set_threshold(100_000)  # Or a JSON body's rows would be walked again and again as they are parsed.
        print(_greeting(host, listener.getsockname()[1], settings), flush=True)
        server.run([listener])
        service.drain()
        service.store.database.close()


def _listener(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        detail = f"Cannot listen on {host}, port {port}: {error}. Choose another with --host or --port."
        raise FoldwiseError(detail, code="invalid_setting") from None


def _greeting(host: str, port: int, settings: Settings) -> str:
    name = "localhost" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    url = f"http://{name}:{port}"
    file = _EXAMPLE if _EXAMPLE.exists() else _EXAMPLE.name
    key = ' -H "Authorization: Bearer $KEY"' if settings.api_keys else ""
    return (
        f"foldwise is serving at {url} (the API is at /docs). Try:\n\n"
        f"  curl{key} --data-binary @{file} '{url}/v1/comparisons?wait=30'\n"
    )
