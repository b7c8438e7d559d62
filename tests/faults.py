"""Submit jobs while killing every part of the service in turn: `python -m tests.faults [JOBS]`.

Every accepted job must end exactly once, with the library's answer, and work must resume soon after each kill.
"""

import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import httpx
import psutil
from prometheus_client.parser import text_string_to_metric_families

import foldwise
from tests.jobs import KEYS, bearer, losses, npy
from tests.processes import Server, until
from tests.stack import Stack

RESUME_SECONDS = 30


class Outcome(NamedTuple):
    """Seconds count from the kill, so they include the restart and any wait for a free worker."""

    killed: str
    jobs: int
    interrupted: int
    """Jobs that were running at the kill and had to start again."""
    restarted_after: float
    """Seconds until the last of those was running again."""
    new_job_after: float
    """Seconds until a job was running that was sent once the killed parts were back."""


def job_input(number):
    """Mostly small; some too large for the database; some slow enough to be running when the kill comes."""
    rows, models, draws = {0: (40, 600, 60_000), 5: (20_000, 4, 1000)}.get(number % 10, (60, 5, 1000))
    return losses(rows, models, number), {"draws": draws, "seed": number}


def answered(http, method, path, **sent):
    """The answer, once the service gives one. While a part is down it may be silent or say 503, and no more."""

    def attempt():
        with suppress(httpx.TransportError):
            response = http.request(method, path, **sent)
            assert response.status_code in (200, 202, 503), response.text
            return response.is_success and response
        return None

    return until(attempt, 120, path)


def accepted(http, number):
    array, options = job_input(number)
    if number % 20 in (1, 2, 5, 11):  # Readers compute these themselves.
        options["wait"] = 0.5
    key = {"Idempotency-Key": f"job-{number}"}
    return answered(http, "POST", "/v1/comparisons", content=npy(array), params=options, headers=key).json()["id"]


def listed(http, **query):
    page = answered(http, "GET", "/v1/jobs", params={"limit": 1000, **query}).json()
    return page["jobs"] + (listed(http, **query | {"cursor": page["next_cursor"]}) if page["next_cursor"] else [])


def batch_under(name, fault, http, numbers):
    """The ids of jobs that were submitted around the fault, and its `Outcome`."""
    half = len(numbers) // 2
    with ThreadPoolExecutor(4) as clients:
        before = list(clients.map(lambda number: accepted(http, number), numbers[:half]))
        until(lambda: listed(http, status="running") or not listed(http, status="queued"))
        caught = {job["id"] for job in listed(http, status="running")}
        during = clients.map(lambda number: accepted(http, number), numbers[half:-1])
        killed_at = time.time()  # The clock of `started_at`, since the database is on this machine.
        fault()
        ids = [*before, *during, accepted(http, numbers[-1])]
    until(lambda: not listed(http, status=["queued", "running"]), 180, "the jobs to end")
    jobs = {job["id"]: job for job in listed(http) if job["id"] in ids}
    began = {each: datetime.fromisoformat(jobs[each]["started_at"]).timestamp() - killed_at for each in ids}
    # A crash of the database can undo the count of an attempt.
    again = [began[each] for each in ids if began[each] > 0 and (each in caught or jobs[each]["attempts"] > 1)]
    return ids, Outcome(name, len(ids), len(again), round(max(again, default=0), 1), round(began[ids[-1]], 1))


def survive(api, faults, jobs):
    """The `Outcome` of each fault, once every job has been checked."""
    http, report, ids = api.http, [], []
    http.headers.update(bearer("ann-key"))
    size = 10 * -(-jobs // (10 * len(faults)))
    for name, fault in faults:
        batch, outcome = batch_under(name, fault, http, range(len(ids), len(ids) + size))
        ids += batch
        report.append(outcome)
    assert sorted(job["id"] for job in listed(http)) == sorted(ids)
    for number, job_id in enumerate(ids):
        array, options = job_input(number)
        job = answered(http, "GET", f"/v1/jobs/{job_id}").json()
        assert job["result"] == foldwise.compare(array, **options).model_dump(mode="json"), job["error"]
    # Each end is counted in the transaction that makes it.
    families = text_string_to_metric_families(answered(http, "GET", "/metrics").text)
    assert sum(each.value for family in families if family.name == "foldwise_jobs" for each in family.samples) == len(
        ids
    )
    return report


def restarting(*processes):
    def fault():
        for process in processes:
            process.kill()
        time.sleep(1)
        for process in processes:
            process.start()

    return fault


def killing_workers(host):
    return lambda: [worker.kill() for worker in host.workers()]


def killing_readers(api):
    """Three times, so that requests are caught in readers that are ready and in those that are starting."""

    def fault():
        for _ in range(3):
            for reader in until(api.readers):
                with suppress(psutil.NoSuchProcess):
                    reader.kill()
            time.sleep(0.3)

    return fault


def scaled(folder, jobs, rounds=1, **variables):
    with Stack(folder, KEYS) as stack, stack.api(**variables) as api, stack.worker(**variables) as worker:
        worker.wait_for_workers()
        faults = [
            ("Celery worker processes", killing_workers(worker)),
            ("`foldwise worker` and all its processes", restarting(worker)),
            ("The API's readers", killing_readers(api)),
            ("The API", restarting(api)),
            ("Redis and its contents", restarting(stack.redis)),
            ("PostgreSQL", restarting(stack.postgres)),
            ("All of these at once", restarting(stack.postgres, stack.redis, api, worker)),
        ]
        return survive(api, faults * rounds, jobs)


def embedded(folder, jobs, rounds=1, **variables):
    with Server(folder, env=variables, api_keys=KEYS) as server:
        server.wait_for_workers()
        faults = [
            ("Embedded workers", killing_workers(server)),
            ("The embedded server's readers", killing_readers(server)),
            ("The embedded server and its workers", restarting(server)),
        ]
        return survive(server, faults * rounds, jobs)


def main(jobs=800):
    from benchmarks.timing import print_table

    with tempfile.TemporaryDirectory() as folder:
        report = scaled(Path(folder, "scaled"), jobs * 7 // 10, 2) + embedded(
            Path(folder, "embedded"), jobs * 3 // 10, 2
        )
    print_table(["Killed", "Jobs", "Interrupted", "Seconds until they ran again", "Until a new job ran"], report)
    print(f"\nAll {sum(row.jobs for row in report)} jobs ended once, with the library's answer.")
    if max(max(row.restarted_after, row.new_job_after) for row in report) > RESUME_SECONDS:
        sys.exit(f"Work took longer than {RESUME_SECONDS} seconds to resume.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
