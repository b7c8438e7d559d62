"""The service under strain: input past each default limit, ten times the input, and a huge job among small ones.

Linux only: it caps and reads the memory of the server's processes.
"""

import gzip
import io
import re
import resource
import statistics
import time
import zipfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import psutil

from benchmarks.service import FORMATS, MODES, Caller, service, settle
from benchmarks.timing import best_time, print_table
from tests.jobs import SMALL, cancel, fetch, losses, npy, submit
from tests.processes import Server, until

MIB = 2**20
MEMORY_CAP, TIME_CAP = 3 * 2**30, 20
"""For the API process, in bytes of writable memory and in seconds a request."""


def reset_peak(process: psutil.Process) -> int:
    """Start a new high-water mark, and give the resident bytes now."""
    Path(f"/proc/{process.pid}/clear_refs").write_text("5")
    return int(process.memory_info().rss)


def peak(process: psutil.Process) -> int:
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[0])


def added(processes: list[psutil.Process], before: list[int]) -> list[int]:
    return [peak(each) - start for each, start in zip(processes, before, strict=True)]


def zip_bomb(member: str, start: bytes, *others: str) -> bytes:
    """An archive with one member of 1.5 GiB."""
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as files:
        for name in others:
            files.writestr(name, "")
        with files.open(member, "w") as file:
            file.writelines([start, *[bytes(MIB)] * 1536])
    return archive.getvalue()


def parquet_bomb() -> bytes:
    file = io.BytesIO()
    zeros = pl.zeros(3_000_000, eager=True)
    pl.DataFrame({f"m{column}": zeros for column in range(100)}).write_parquet(file)
    return file.getvalue()


def past_limits() -> Iterator[tuple[str, dict[str, Any]]]:
    bomb = gzip.compress(b"1,2\n" * (MIB // 4)) * 10_000
    yield "A body of 1.1 GiB, in chunks", {"content": [bytes(MIB)] * 1126}
    yield "Content-Encoding: gzip, to 10 GiB", {"content": bomb, "headers": {"Content-Encoding": "gzip"}}
    yield "A .gz file, to 10 GiB", {"content": bomb}
    yield "A .npz, to 1.5 GiB", {"content": zip_bomb("losses.npy", b"\x93NUMPY")}
    yield "A workbook, to 1.5 GiB", {"content": zip_bomb("xl/worksheets/sheet1.xml", b"<", "xl/workbook.xml")}
    yield "Parquet, to 300 million cells", {"content": parquet_bomb()}
    yield "A .npy of 210 million cells", {"content": npy(np.zeros((2_100_000, 100), np.int8))}
    yield "20,000 models", {"content": npy(losses(10, 20_000))}
    yield "A billion draws", {"content": SMALL, "params": {"draws": 10**9}}
    yield "A million draws of 5,000 models", {"content": npy(losses(10, 5000)), "params": {"draws": 10**6}}
    yield "JSON nested a million deep", {"content": b'{"losses":' + b"[" * 10**6 + b"]" * 10**6 + b"}"}


def refusals() -> Iterator[list[object]]:
    with service("embedded") as api:
        process = psutil.Process(api.process.pid)
        process.rlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
        for name, sent in past_limits():
            processes = [process, *api.wait_for_readers().readers()]
            before, start = [reset_peak(each) for each in processes], time.perf_counter()
            response = api.http.post("/v1/comparisons", timeout=TIME_CAP, **sent)
            seconds, memory = time.perf_counter() - start, sum(added(processes, before)) // MIB
            yield [name, response.status_code, response.json().get("code"), f"{seconds:.2f}", memory]


def cost(api: Server, body: bytes) -> tuple[float, float]:
    """The seconds that a job takes, and the most MiB that it adds to the API and to one of its children, together."""
    processes = [psutil.Process(api.process.pid), *api.wait_for_readers().readers(), *api.workers()]
    with closing(Caller(api)) as caller:
        before = [reset_peak(each) for each in processes]
        caller.compare(body)
        in_api, *in_children = added(processes, before)
        return best_time(lambda: caller.compare(body), budget=2), (in_api + max(in_children)) / MIB


def growth() -> Iterator[list[str]]:
    for name, (encode, _) in FORMATS.items():
        with service("embedded") as api:
            cost(api, encode(losses()))  # Whatever the format imports is not the input's doing.
            settle(api)
            usual, tenfold = (cost(api, encode(losses(rows, 50))) for rows in (20_000, 200_000))
            yield [name, *(f"{a:.3g} to {b:.3g} ({b / a:.1f}x)" for a, b in zip(usual, tenfold, strict=True))]


def crowd(api: Server, seconds: float = 8) -> tuple[list[float], list[float]]:
    """The times of small jobs from 50 clients, and of health checks meanwhile. Any failed request raises."""
    body, deadline = npy(losses(500, 10)), time.perf_counter() + seconds

    def client(checks_health: bool) -> list[float]:
        times = []
        with closing(Caller(api)) as caller:
            while (start := time.perf_counter()) < deadline:
                caller.ask("/healthz") if checks_health else caller.compare(body)
                times.append(time.perf_counter() - start)
                time.sleep(0.05 * checks_health)
        return times

    with ThreadPoolExecutor(51) as pool:
        health, *jobs = pool.map(client, [True] + [False] * 50)
    return [each for times in jobs for each in times], health


def spread(times: list[float]) -> str:
    return f"{1000 * statistics.median(times):.0f} / {1000 * max(times):.0f}"


def crowds() -> Iterator[list[str]]:
    for mode in MODES:
        with service(mode) as api:
            alone, _ = crowd(api)
            huge = submit(api.http, npy(losses(2000, 6000)), draws=55_000)
            until(lambda api=api, huge=huge: fetch(api.http, huge)["status"] == "running")
            beside, health = crowd(api)
            cancel(api.http, huge)  # It fails unless the job was still running.
            ratio = statistics.median(beside) / statistics.median(alone)
            yield [mode, spread(alone), spread(beside), f"{ratio:.2f}", spread(health)]


def main() -> None:
    print_table(["Input", "Status", "Code", "Seconds", "MiB added"], refusals())
    print_table(["20,000 x 50 to 200,000 x 50", "Seconds", "MiB added"], growth())
    header = ["Small jobs, median / worst ms", "Beside a huge job", "Ratio of medians", "/healthz beside it"]
    print_table(["50 clients", *header], crowds())


if __name__ == "__main__":
    main()
