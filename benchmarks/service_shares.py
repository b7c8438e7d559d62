"""What one owner can do to another: a flood, a reader that hangs, and a file that exhausts a reader's memory.

Also the memory of an idle server. Linux only.
"""

import gzip
import http.client
import multiprocessing
import statistics
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from typing import Any

import msgspec
import psutil

from benchmarks.service import FORMATS, MODES, Caller, service, settle
from benchmarks.timing import print_table
from tests.jobs import LARGE, WIDE, bearer, csv, hung, losses, npy, succeeded
from tests.processes import Server, until

MIB = 2**20
SMALL_JOB = npy(losses(500, 10))


def flood(port: int) -> None:
    """Bob's 40 connections, none of which heeds a refusal."""
    segmented = {"losses": losses(3000, 30).tolist(), "segments": list(range(100)) * 30, "alpha": 0.01}

    def trickle() -> Iterator[bytes]:
        yield bytes(2 * MIB)
        while True:
            time.sleep(15)
            yield b"0"

    def send(path: str, body: Callable[[], Any]) -> None:
        connection = http.client.HTTPConnection("127.0.0.1", port)
        while True:
            try:
                connection.request("POST", path, body(), bearer("bob-key"))
                connection.getresponse().read()
            except (OSError, http.client.HTTPException):
                connection.close()

    bodies = [npy(losses(20_000, 50)), gzip.compress(FORMATS["CSV"][0](losses(20_000, 50).round(1)))]
    bodies += [msgspec.json.encode(segmented)]
    for count, path, body in [
        (2, "/v1/comparisons", trickle),
        (8, "/v1/comparisons?wait=0.5", lambda: bodies[0]),
        (10, "/v1/readings?higher_is_better=false", lambda: bodies[1]),
        (4, "/v1/comparisons", lambda: bodies[2]),
        (4, "/v1/comparisons?draws=1000000", lambda: WIDE),
        (12, "/v1/comparisons", lambda: SMALL_JOB),
    ]:
        for _ in range(count):
            threading.Thread(target=send, args=(path, body)).start()


@contextmanager
def flooded(api: Server) -> Iterator[None]:
    """From when Bob's share of the queue is full."""
    flooder = multiprocessing.get_context("spawn").Process(target=flood, args=[api.http.base_url.port])
    flooder.start()
    try:
        until(lambda: api.http.post("/v1/comparisons", content=WIDE, headers=bearer("bob-key")).status_code == 429, 600)
        yield
    finally:
        flooder.kill()


def waited(caller: Caller) -> None:
    caller.compare(SMALL_JOB)


def queued(caller: Caller) -> None:
    job_id = msgspec.json.decode(caller.ask("/v1/comparisons", SMALL_JOB))["id"]
    assert b'"status":"succeeded"' in caller.ask(f"/v1/jobs/{job_id}?wait=600")[:200]


def health(caller: Caller) -> None:
    caller.ask("/healthz")


def times(api: Server, request: Callable[[Caller], None], going_on: Callable[[], bool] | None = None) -> list[float]:
    """The milliseconds of one of Ann's requests, repeated 150 times or while something is going on."""
    found: list[float] = []
    with closing(Caller(api)) as caller:
        while going_on() or not found if going_on else len(found) < 150:
            start = time.perf_counter()
            request(caller)
            found.append(1000 * (time.perf_counter() - start))
            time.sleep(0.02)
    return found


def spread(found: list[float]) -> str:
    return f"{statistics.median(found):.1f} / {max(found):.0f}"


def floods() -> Iterator[list[str]]:
    for mode in MODES:
        with service(mode, FOLDWISE_MAX_QUEUE="400") as api:
            settle(api)
            requests = {"That waits": waited, "Through the queue": queued}
            quiet = {name: times(api, request) for name, request in requests.items()}
            with flooded(api):
                for name, request in requests.items():
                    beside = times(api, request)
                    ratio = statistics.median(beside) / statistics.median(quiet[name])
                    yield [mode, name, spread(quiet[name]), spread(beside), f"{ratio:.1f}"]


def hang(api: Server) -> bytes:
    hung(api.wait_for_readers(), bearer("bob-key"))
    return LARGE


def exhaust(_api: Server) -> bytes:
    return gzip.compress(b"0.125,0.25\n" * MIB) * 80


def troubles() -> Iterator[list[object]]:
    for name, trouble in [("Hangs", hang), ("Exhausts its memory", exhaust)]:
        caps = {"FOLDWISE_MAX_READ_SECONDS": "10", "FOLDWISE_MAX_READ_MEMORY": str(2**29)}
        with service("embedded", **caps) as api, ThreadPoolExecutor() as pool:
            bobs = pool.submit(api.http.post, "/v1/comparisons", content=trouble(api), headers=bearer("bob-key"))
            checks, jobs = (
                pool.submit(times, api, each, lambda bobs=bobs: not bobs.done()) for each in (health, waited)
            )
            answer = f"{bobs.result().status_code} {bobs.result().json()['code']}"
            yield [name, answer, spread(checks.result()), len(jobs.result()), spread(jobs.result())]


def memory(api: Server) -> list[int]:
    """The MiB of all its processes: resident, and with shared pages divided among those that share them."""
    time.sleep(10)
    found = []
    for each in [psutil.Process(api.process.pid), *api.descendants()]:
        with suppress(psutil.NoSuchProcess):
            found.append(each.memory_full_info())
    return [sum(each.rss for each in found) // MIB, sum(each.pss for each in found) // MIB]


def idle() -> Iterator[list[object]]:
    with service("embedded") as api:
        yield ["Once started", *memory(api)]
        succeeded(api.http, csv(losses()))
        yield ["After a small job", *memory(api)]
        settle(api)
        yield ["After a quick job of 5,000 x 100", *memory(api)]
        time.sleep(60)
        yield ["A minute later", *memory(api)]


def main() -> None:
    header = ["Quiet, median / worst ms", "Beside a flood", "Ratio of medians"]
    print_table(["Mode", "Another owner's small job", *header], floods())
    header = ["/healthz, median / worst ms", "Another owner's jobs meanwhile", "Their median / worst ms"]
    print_table(["A reader that", "Its request", *header], troubles())
    print_table(["An idle server", "Resident MiB", "Proportional MiB"], idle())


if __name__ == "__main__":
    main()
