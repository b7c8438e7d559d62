"""Slow senders, paused downloads and waiters that have gone, beside another owner."""

import socket
import time
from contextlib import ExitStack, suppress

import psutil
import pytest

from tests.jobs import KEYS, WIDE, bearer, cancel, losses, npy, problem, submit, succeeded
from tests.processes import Server, until

MIB = 2**20
OVER_A_MIB = npy(losses(50_000, 4))


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    yield from serving(tmp_path_factory.mktemp("shared"), max_pause_seconds=600)


@pytest.fixture(scope="module")
def impatient(tmp_path_factory):
    yield from serving(tmp_path_factory.mktemp("impatient"), max_pause_seconds=2)


def serving(folder, **settings):
    with Server(folder, api_keys=KEYS, workers=1, **settings) as server:
        server.http.headers.update(bearer("ann-key"))
        yield server


def begun(server, request, length=0):
    """A connection of Ann's on which the head of a request has been sent."""
    connection = socket.create_connection(("127.0.0.1", server.http.base_url.port), timeout=60)
    head = f"{request} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer ann-key\r\nContent-Length: {length}\r\n\r\n"
    connection.sendall(head.encode())
    return connection


def open_inputs(server):
    return [each for each in psutil.Process(server.process.pid).open_files() if each.path.endswith(".input")]


def test_an_owners_stalled_uploads_leave_room_for_another_owners(shared):
    def refused_after_eight_more():
        for _ in range(8):
            stalled.enter_context(begun(shared, "POST /v1/comparisons", 3 * MIB)).sendall(bytes(MIB + 1))
        return (answer := shared.http.post("/v1/readings", content=OVER_A_MIB)).is_error and answer

    with ExitStack() as stalled:
        problem(until(refused_after_eight_more), 429, "max_uploads")
        succeeded(shared.http, OVER_A_MIB, headers=bearer("bob-key"))


def test_a_sender_that_trickles_is_dropped_though_it_never_pauses_for_long(impatient):
    with begun(impatient, "POST /v1/comparisons", MIB) as connection:
        connection.settimeout(0.3)

        def answer():
            connection.sendall(b"0")
            with suppress(TimeoutError):
                return connection.recv(1000)

        assert until(answer, 20).startswith(b"HTTP/1.1 408")


def test_a_slow_sender_that_keeps_to_the_least_rate_is_served(impatient):
    def slowly(body):
        for start in range(0, len(body), 20_000):
            time.sleep(0.3)
            yield body[start : start + 20_000]

    succeeded(impatient.http, slowly(npy(losses(10_000))))


def test_paused_downloads_hold_no_copy_of_the_input(shared):
    body = npy(losses(1_250_000, 4))
    job, process = submit(shared.http, body), psutil.Process(shared.process.pid)
    before = process.memory_info().rss
    with ExitStack() as paused:
        for _ in range(30):
            connection = paused.enter_context(begun(shared, f"GET /v1/jobs/{job['id']}/input"))
            assert connection.recv(100).startswith(b"HTTP/1.1 200")
        assert process.memory_info().rss - before < 3 * len(body)
    until(lambda: not open_inputs(shared))


@pytest.mark.skipif(not psutil.LINUX, reason="the kernel drops the connection")
def test_a_paused_download_is_dropped(impatient):
    job = submit(impatient.http, npy(losses(1_250_000, 4)))
    with begun(impatient, f"GET /v1/jobs/{job['id']}/input") as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 200") and open_inputs(impatient)
        until(lambda: not open_inputs(impatient))


def test_waiters_that_hang_up_are_dropped(shared):
    def ended_requests():
        return sum(line.get("job_id") == job["id"] and line["method"] == "GET" for line in shared.events("request"))

    ahead, job = [submit(shared.http, WIDE, draws=1_000_000) for _ in range(2)]
    for _ in range(50):
        begun(shared, f"GET /v1/jobs/{job['id']}?wait=600").close()
    until(lambda: ended_requests() == 50)
    assert shared.http.get(f"/v1/jobs/{job['id']}").json()["status"] == "queued"
    cancel(shared.http, job, ahead)
