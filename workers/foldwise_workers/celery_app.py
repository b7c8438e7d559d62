"""The scaled mode: offers travel through Celery on Redis, to `foldwise worker` on any machine."""

import signal
import socket
import threading
from collections.abc import Mapping
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, cast, get_args

import redis
from celery import Celery
from celery.worker import state
from kombu.exceptions import OperationalError

from foldwise_core.errors import FoldwiseError
from foldwise_workers import logs
from foldwise_workers.logs import log
from foldwise_workers.pool import Pool, Slot
from foldwise_workers.queues import OnEnd
from foldwise_workers.schema import Lane
from foldwise_workers.settings import Settings
from foldwise_workers.store import Store

_TASK = "foldwise.run_job"
_ENDED = "foldwise.ended"
_TIMEOUT = 1.0
_PROBES = {"TCP_KEEPIDLE": 5, "TCP_KEEPINTVL": 2, "TCP_KEEPCNT": 3, "TCP_USER_TIMEOUT": 11_000}
"""By Linux's defaults, a worker would wait two hours for a word from a Redis whose machine has vanished."""
_SOCKETS: dict[str, Any] = {
    "socket_connect_timeout": _TIMEOUT,
    "socket_keepalive": True,
    "socket_keepalive_options": {getattr(socket, name): _PROBES[name] for name in _PROBES if hasattr(socket, name)},
}


def _queue_name(lane: Lane) -> str:
    return f"foldwise.{lane}"


def _celery(settings: Settings, **transport: float) -> Celery:
    app = Celery("foldwise", set_as_current=False)
    # Messages are acknowledged early. Redis redelivers late ones only after an hour; a lease takes seconds.
    app.conf.update(
        broker_read_url=settings.broker_url,  # Unlike broker_url, these two outrank CELERY_BROKER_URL.
        broker_write_url=settings.broker_url,
        broker_transport_options={**_SOCKETS, "priority_steps": [0], **transport},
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


def _redis(settings: Settings) -> redis.Redis:
    return redis.Redis.from_url(settings.broker_url or "", socket_timeout=_TIMEOUT, **_SOCKETS)


def _announce(client: redis.Redis, job_id: str) -> None:
    with suppress(redis.RedisError):  # Those who wait also look for themselves now and then.
        client.publish(_ENDED, job_id)


class CeleryQueue:
    def __init__(self, settings: Settings, on_end: OnEnd) -> None:
        self._app = _celery(settings, socket_timeout=_TIMEOUT, max_retries=0)
        self._redis = _redis(settings)
        self._on_end = on_end
        self._stopping = threading.Event()

    def start(self) -> None:
        threading.Thread(target=self._listen, daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()

    def offer(self, lane: Lane) -> bool:
        try:
            self._app.send_task(_TASK, [lane], queue=_queue_name(lane), ignore_result=True)
        except (OperationalError, redis.RedisError) as error:
            log.warning("broker_unavailable", reason=str(error))
            return False
        return True

    def offers(self) -> Mapping[Lane, int]:
        try:
            return {lane: cast(int, self._redis.llen(_queue_name(lane))) for lane in get_args(Lane)}
        except redis.RedisError:
            return {}

    def announce(self, job_id: str) -> None:
        _announce(self._redis, job_id)

    def _listen(self) -> None:
        while not self._stopping.is_set():
            with suppress(redis.RedisError), self._redis.pubsub(ignore_subscribe_messages=True) as channel:  # type: ignore[no-untyped-call]
                channel.subscribe(_ENDED)
                while not self._stopping.is_set():
                    if message := channel.get_message(timeout=_TIMEOUT):
                        self._on_end(message["data"].decode())
            self._stopping.wait(0.5)


def work(concurrency: int | None = None) -> None:
    """Run jobs from the broker until SIGTERM or Ctrl-C."""
    settings = Settings.load()
    if settings.broker_url is None:
        raise FoldwiseError(
            "A worker needs FOLDWISE_BROKER_URL, such as redis://localhost:6379/0. "
            "Without a broker, `foldwise serve` runs jobs itself.",
            code="invalid_setting",
        )
    logs.configure(settings.log_level)
    store = Store(settings)
    store.database.migrate()
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    pool = Pool(store, concurrency or settings.workers, _consume)
    pool.start()
    stopping.wait()
    pool.stop()


def _consume(slot: Slot, _pipe: Connection) -> None:
    """One Celery worker with the solo pool, which takes a message only when it is free to run it.

    Celery's own pool forks, and cannot keep one of its processes for one queue.
    """
    from foldwise_workers.runner import Runner  # The API, which imports this module too, never loads the engine.

    runner, client, app = Runner(slot), _redis(slot.settings), _celery(slot.settings)

    def run_job(lane: Lane) -> None:
        # Celery takes one more message after it is told to stop. The sweeper makes that offer again.
        if state.should_stop is None and (job_id := runner.run_job(lane)):
            _announce(client, job_id)

    app.task(run_job, name=_TASK)
    signal.signal(signal.SIGTERM, lambda *_: setattr(state, "should_stop", 0))
    log.info("worker_ready")
    app.WorkController(
        hostname=f"foldwise@{slot.worker}",
        queues=[_queue_name(lane) for lane in slot.lanes],
        pool_cls="solo",
        concurrency=1,
        use_eventloop=False,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    ).start()
