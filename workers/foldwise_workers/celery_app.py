"""The scaled mode: offers travel through Celery on Redis, to `foldwise worker` on any machine."""

import signal
import threading
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from typing import cast, get_args

import redis
from celery.worker import state
from kombu.exceptions import OperationalError

from foldwise_core.errors import FoldwiseError
from foldwise_workers import logs
from foldwise_workers.broker import TIMEOUT, Broker
from foldwise_workers.logs import log
from foldwise_workers.pool import Pool, Slot
from foldwise_workers.queues import OnEnd
from foldwise_workers.schema import Lane
from foldwise_workers.settings import Settings
from foldwise_workers.store import Store

_TASK = "foldwise.run_job"
_ENDED = "foldwise.ended"


def _queue_name(lane: Lane) -> str:
    return f"foldwise.{lane}"


def _announce(client: redis.Redis, job_id: str) -> None:
    with suppress(redis.RedisError):  # Those who wait also look for themselves now and then.
        client.publish(_ENDED, job_id)


class CeleryQueue:
    def __init__(self, url: str, on_end: OnEnd) -> None:
        self._app = Broker(url).celery(socket_timeout=TIMEOUT, max_retries=0)
        self._redis = Broker(url).redis()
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
                    if message := channel.get_message(timeout=TIMEOUT):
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
    broker = Broker(settings.broker_url)
    logs.configure(settings.log_level)
    store = Store(settings)
    store.database.migrate()
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    pool = Pool(store, concurrency or settings.workers, partial(_consume, broker))
    pool.start()
    stopping.wait()
    pool.stop()


def _consume(broker: Broker, slot: Slot, _pipe: Connection) -> None:
    """One Celery worker with the solo pool, which takes a message only when it is free to run it.

    Celery's own pool forks, and cannot keep one of its processes for one queue.
    """
    from foldwise_workers.runner import Runner  # The API, which imports this module too, never loads the engine.

    runner, client, app = Runner(slot), broker.redis(), broker.celery()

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
