from tests.jobs import fetch, running, succeeded
from tests.processes import until


def kill_the_large_worker(service):
    host = service.worker_host
    started = [line for line in host.output().splitlines() if "worker_started" in line and "large" in line]
    next(each for each in host.workers() if f'"pid": {each.pid},' in started[-1]).kill()


def test_a_job_that_keeps_killing_its_worker_fails_with_a_reason_and_harms_no_other(service):
    job = running(service.http)
    for attempt in (1, 2, 3):
        until(lambda attempt=attempt: fetch(service.http, job)["attempts"] == attempt)
        kill_the_large_worker(service)
        assert succeeded(service.http)["attempts"] == 1
    job = fetch(service.http, job, wait=60)
    assert (job["status"], job["attempts"], job["error"]["code"]) == ("failed", 3, "worker_lost")
    assert job["options"]["draws"] == 1_000_000 and job["inputs"][0]["sha256"]
    rerun = service.http.post(f"/v1/jobs/{job['id']}/rerun?wait=60&draws=1000").json()
    assert (rerun["status"], rerun["attempts"]) == ("succeeded", 1)
