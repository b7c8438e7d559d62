"""FOLDWISE_BROKER_URL, read once for both Celery and redis-py, which would each read it in their own way."""

import socket
from typing import Any
from urllib.parse import urlsplit

import redis
from celery import Celery
from redis.connection import parse_url

from foldwise_core.errors import FoldwiseError

TIMEOUT = 1.0

_PROBES = {"TCP_KEEPIDLE": 5, "TCP_KEEPINTVL": 2, "TCP_KEEPCNT": 3, "TCP_USER_TIMEOUT": 11_000}
"""By Linux's defaults, a worker would wait two hours for a word from a Redis whose machine has vanished."""
_SOCKETS: dict[str, Any] = {
    "socket_connect_timeout": TIMEOUT,
    "socket_keepalive": True,
    "socket_keepalive_options": {getattr(socket, name): _PROBES[name] for name in _PROBES if hasattr(socket, name)},
}
_ADDRESS = ("host", "port", "username", "password", "db", "connection_class")
_TUNING = ("health_check_interval", "socket_timeout", "socket_connect_timeout", "socket_keepalive", "retry_on_timeout")
_TLS = ("ssl_cert_reqs", "ssl_check_hostname", "ssl_ca_certs", "ssl_ca_path", "ssl_certfile", "ssl_keyfile")


class Broker:
    def __init__(self, url: str) -> None:
        parts = urlsplit(url)
        try:
            found = parse_url(url)  # type: ignore[no-untyped-call]
        except ValueError as error:
            raise _invalid(str(error)) from None
        known = _TUNING + (_TLS if parts.scheme == "rediss" else ())
        if found.keys() - {*_ADDRESS, *known}:
            raise _invalid(f"The parameters of a {parts.scheme}:// URL are {', '.join(known)}.")
        self._url = f"{parts.scheme}://{parts.netloc}/{found.get('db', 0)}"
        self._sockets = _SOCKETS | {name: found[name] for name in _TUNING if name in found}
        self._tls = {name: found[name] for name in _TLS if name in found}
        if parts.scheme == "rediss":  # Left to itself, Celery would check no certificate.
            self._tls["ssl_cert_reqs"] = found.get("ssl_cert_reqs", "required").lower().removeprefix("cert_")
            if self._tls["ssl_cert_reqs"] not in ("required", "optional", "none"):
                raise _invalid("ssl_cert_reqs is required, optional or none.")

    def redis(self) -> redis.Redis:
        return redis.Redis.from_url(self._url, **{"socket_timeout": TIMEOUT} | self._sockets | self._tls)

    def celery(self, **transport: float) -> Celery:
        app = Celery("foldwise", set_as_current=False)
        # Messages are acknowledged early. Redis redelivers late ones only after an hour; a lease takes seconds.
        app.conf.update(
            broker_read_url=self._url,  # Unlike broker_url, these two outrank CELERY_BROKER_URL.
            broker_write_url=self._url,
            broker_use_ssl=self._tls,
            # With no priorities, each queue is one list in Redis.
            broker_transport_options={"priority_steps": [0], **transport, **self._sockets},
            broker_connection_max_retries=None,
            broker_channel_error_retry=True,
            task_publish_retry=False,
            task_ignore_result=True,
            # No limit, since the solo pool asks for a message only when idle. With one, an acknowledgement that fails
            # while Redis is down holds its place for ever, and the worker never reads again.
            worker_prefetch_multiplier=0,
            worker_enable_remote_control=False,
            worker_cancel_long_running_tasks_on_connection_loss=True,
        )
        return app


def _invalid(reason: str) -> FoldwiseError:
    return FoldwiseError(f"FOLDWISE_BROKER_URL is not valid. {reason}", code="invalid_setting")
