"""Stopping and starting the embedded server."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.jobs import LARGE, WEBHOOK_SECRET, WIDE, fetch, running, submit, succeeded
from tests.processes import Server, alive, until
from tests.receiver import receiver


def test_jobs_and_webhooks_survive_a_killed_server_and_its_workers_do_not(tmp_path):
    settings = {"workers": 1, "lease_seconds": 2, "webhook_hosts": "127.0.0.1", "webhook_secret": WEBHOOK_SECRET}
    with receiver(500, 500) as hook, Server(tmp_path, **settings) as server:
        ended = succeeded(server.http, LARGE, callback_url=hook.url)
        until(lambda: server.output().count("webhook_sent") == 2)
        interrupted, queued = running(server.http, draws=30_000), submit(server.http, WIDE, draws=1000)
        children = server.descendants()
        server.process.kill()
        until(lambda: not any(map(alive, children)), 10)
        server.start()
        assert fetch(server.http, ended) == ended
        assert server.http.get(f"/v1/jobs/{ended['id']}/input").content == LARGE
        jobs = [fetch(server.http, job, wait=100) for job in (interrupted, queued)]
        assert [(job["status"], job["attempts"]) for job in jobs] == [("succeeded", 2), ("succeeded", 1)]
        until(lambda: len(hook.received) == 3)


@pytest.mark.parametrize(
    ("drain_seconds", "draws", "status", "attempts"), [(100, 30_000, "succeeded", 1), (0, 1_000_000, "queued", 0)]
)
def test_sigterm_lets_a_job_end_or_else_hands_it_back(tmp_path, drain_seconds, draws, status, attempts):
    with Server(tmp_path, workers=1, drain_seconds=drain_seconds) as server, ThreadPoolExecutor() as pool:
        waiting = pool.submit(submit, server.http, WIDE, draws=draws, wait=100)
        until(lambda: server.http.get("/v1/jobs?status=running").json()["jobs"])
        os.killpg(server.process.pid, signal.SIGTERM)  # The whole group, as systemd does.
        assert (waiting.result()["status"], waiting.result()["attempts"]) == (status, attempts)
        assert server.process.wait(30) == 0
