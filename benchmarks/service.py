"""What HTTP adds to a job, and how many jobs a second the service stores and runs.

The scaled mode needs redis-server, PostgreSQL's programs and docker-compose on PATH.
"""

import http.client
import io
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import polars as pl

import foldwise
from benchmarks.timing import best_time, print_table
from foldwise_core import engine
from tests.jobs import KEYS, bearer, losses, npy, succeeded
from tests.processes import Server
from tests.stack import Stack

MODES = ("embedded", "Celery")
SIZES = [(500, 10), (5000, 100), (100_000, 100)]
FORMATS: dict[str, tuple[Callable[[Any], bytes], Callable[[bytes], object]]] = {
    ".npy": (npy, lambda body: np.load(io.BytesIO(body))),
    "CSV": (lambda array: pl.DataFrame(array).write_csv().encode(), lambda body: pl.read_csv(body).to_numpy()),
    "JSON": (
        lambda array: msgspec.json.encode({"losses": array.tolist()}),
        lambda body: np.array(msgspec.json.decode(body)["losses"]),
    ),
}


class Caller(http.client.HTTPConnection):
    """The standard library's client, which takes little of the cores that it shares with the server."""

    def __init__(self, server: Server) -> None:
        super().__init__("127.0.0.1", server.http.base_url.port, timeout=600)

    def ask(self, path: str, body: bytes | None = None) -> bytes:
        self.request("GET" if body is None else "POST", path, body, bearer("ann-key"))
        response = self.getresponse()
        answer = response.read()
        assert response.status in (200, 202), answer
        return answer

    def compare(self, body: bytes, query: str = "") -> None:
        assert b'"status":"succeeded"' in self.ask(f"/v1/comparisons?wait=600{query}", body)[:200]


@contextmanager
def service(mode: str, hosts: int = 1, **variables: str) -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as running:
        if mode == "embedded":
            api = running.enter_context(Server(Path(folder), env=variables, api_keys=KEYS)).wait_for_workers()
        else:
            stack = running.enter_context(Stack(Path(folder), KEYS))
            api = running.enter_context(stack.api(**variables))
            for _ in range(hosts):
                running.enter_context(stack.worker(**variables)).wait_for_workers()
        api.http.headers.update(bearer("ann-key"))
        yield api


def settle(api: Server) -> None:
    """Have a reader load its compiled loops, as it does after some quick jobs, and wait until all is quiet."""
    succeeded(api.http, npy(losses(5000, 100)))
    processes = api.wait_for_readers().descendants()

    def busy_seconds() -> float:
        return sum(sum(each.cpu_times()[:2]) for each in processes)

    before = -1.0
    while (now := busy_seconds()) > before + 0.05:
        before = now
        time.sleep(1)


def round_trip(caller: Caller, array: Any, name: str) -> list[str]:
    encode, parse = FORMATS[name]
    body = encode(array)
    parts = [
        best_time(lambda: foldwise.compare(array)),
        best_time(lambda: parse(body)),
        10 * best_time(lambda: caller.ask("/healthz")),
    ]
    whole = best_time(lambda: caller.compare(body), budget=3)
    return [*(f"{1000 * seconds:,.1f}" for seconds in (*parts, whole)), f"{whole / sum(parts):.2f}"]


def round_trips() -> Iterator[list[str]]:
    engine.warm_up()
    for mode in MODES:
        with service(mode) as api, closing(Caller(api)) as caller:
            settle(api)
            for rows, models in SIZES:
                for name in FORMATS:
                    yield [mode, f"{rows:,} x {models}", name, *round_trip(caller, losses(rows, models), name)]


def jobs_a_second(api: Server, body: bytes, clients: int, jobs_each: int, query: str = "") -> float:
    def client(_: int) -> None:
        with closing(Caller(api)) as caller:
            for _ in range(jobs_each):
                caller.compare(body, query)

    start = time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        list(pool.map(client, range(clients)))
    return clients * jobs_each / (time.perf_counter() - start)


def throughputs() -> Iterator[list[str]]:
    array = losses(500, 10)
    for mode in MODES:
        with service(mode) as api:
            settle(api)
            yield [mode, *(f"{jobs_a_second(api, encode(array), 8, 80):.0f}" for encode, _ in FORMATS.values())]


def scaling() -> Iterator[list[str]]:
    rates = []
    for hosts in (1, 2):
        with service("Celery", hosts, FOLDWISE_WORKERS="1", FOLDWISE_THREADS="1") as api:
            rates.append(jobs_a_second(api, npy(losses(1000, 400)), 4, 5, "&draws=50000"))
            yield [str(hosts), f"{rates[-1]:.2f}", f"{rates[-1] / rates[0]:.2f}"]


def main() -> None:
    times = ["Library, ms", "Bare parse, ms", "Ten empty requests, ms", "A submission that waits, ms"]
    print_table(["Mode", "Input", "Format", *times, "Over their sum"], round_trips())
    print_table(["Jobs a second (500 x 10, 8 clients)", *FORMATS], throughputs())
    print_table(["Celery workers of one thread", "Jobs a second (1,000 x 400, 50,000 draws)", "Over one"], scaling())


if __name__ == "__main__":
    main()
