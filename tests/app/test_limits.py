"""Refusals, on a server with low limits, no keys, and no worker to empty its queue."""

import gzip
import json
import socket

import pytest

from tests.jobs import LARGE, SMALL, cancel, losses, npy, problem, submit
from tests.processes import Server, until

MIB = 2**20
FULL = npy(losses(50_000, 4))
LIMITS = {"max_body_bytes": 4 * MIB, "max_cells": 200_000, "max_models": 20, "max_draws": 50_000, "max_work": 1e7}
LIMITS |= {"max_result_bytes": 100_000}


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        broker = f"redis://127.0.0.1:{deaf.getsockname()[1]}"
        with Server(tmp_path_factory.mktemp("strict"), broker_url=broker, max_queue=3, max_uploads=1, **LIMITS) as api:
            yield api


def started_upload(server, length, sent=b"", path=b"/v1/comparisons"):
    connection = socket.create_connection(("127.0.0.1", server.http.base_url.port), timeout=20)
    connection.sendall(b"POST %s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n" % (path, length) + sent)
    return connection


def nested(depth):
    return (
        json.dumps({"losses": losses().tolist()})[:-1]
        + ', "params": [{"a": '
        + "[" * depth
        + "]" * depth
        + "}, {}, {}]}"
    )


@pytest.mark.parametrize(
    ("limit", "sent"),
    [
        ("max_body_bytes", {"content": bytes(5 * MIB)}),
        ("max_body_bytes", {"content": [bytes(MIB)] * 5}),
        ("max_body_bytes", {"content": gzip.compress(bytes(MIB)) * 2000, "headers": {"Content-Encoding": "gzip"}}),
        ("max_body_bytes", {"content": gzip.compress(b"1,2\n" * MIB) * 100}),
        ("max_cells", {"content": npy(losses(30_000, 10))}),
        ("max_models", {"content": npy(losses(10, 21))}),
        ("max_models", {"files": [("file", (f"{n}.csv", b"loss\n1\n")) for n in range(30)]}),
        ("max_draws", {"content": SMALL, "params": {"draws": 50_001}}),
        ("max_work", {"content": npy(losses(10, 20)), "params": {"draws": 50_000}}),
        ("max_name_length", {"json": {"losses": losses().tolist(), "segments": ["x" * 1001, "y"] * 30}}),
        ("max_result_bytes", {"json": {"losses": losses(200).tolist(), "segments": list(range(20)) * 10}}),
        ("max_nesting", {"content": nested(40)}),
        ("max_nesting", {"content": nested(100_000)}),
    ],
)
def test_a_refusal_names_the_setting(strict, limit, sent):
    refusal = problem(strict.http.post("/v1/comparisons", **sent), 413, limit)
    assert f"FOLDWISE_{limit.upper()}" in refusal["detail"]


@pytest.mark.parametrize("path", [b"/v1/comparisons", b"/v1/readings", b"/v1/jobs/any/rerun"])
def test_a_declared_length_is_refused_before_the_body_is_sent(strict, path):
    with started_upload(strict, 2**40, path=path) as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_a_header_without_end_is_refused(strict):
    with socket.create_connection(("127.0.0.1", strict.http.base_url.port), timeout=20) as connection:
        connection.sendall(b"GET /healthz HTTP/1.1\r\nX: " + b"x" * MIB)
        assert connection.recv(100).startswith(b"HTTP/1.1 400")


@pytest.mark.parametrize(
    ("path", "meant"), [("/v1/jobs/any?wiat=1", "wait"), ("/v1/jobs/any/result?fromat=csv", "format")]
)
def test_a_misspelt_parameter_is_refused(strict, path, meant):
    assert f"'{meant}'" in problem(strict.http.get(path), 422, "unknown_option")["detail"]


@pytest.mark.parametrize("wait", ["", "-1", "soon", "nan", "1e400"])
def test_a_bad_wait_stores_nothing(strict, wait):
    before = strict.http.get("/v1/jobs").json()
    assert problem(strict.http.post(f"/v1/comparisons?wait={wait}", content=SMALL), 422)["option"] == "wait"
    assert strict.http.get("/v1/jobs").json() == before


def test_a_full_queue_refuses_new_jobs_but_not_a_repeat(strict):
    jobs = [submit(strict.http, headers={"Idempotency-Key": str(number)}) for number in range(3)]
    for content in (SMALL, LARGE):
        response = strict.http.post("/v1/comparisons", content=content)
        assert "FOLDWISE_MAX_QUEUE" in problem(response, 429, "max_queue")["detail"] and response.headers["retry-after"]
    assert submit(strict.http, headers={"Idempotency-Key": "0"})["id"] == jobs[0]["id"]
    cancel(strict.http, *jobs)
    cancel(strict.http, submit(strict.http))


def test_a_stalled_upload_holds_up_large_ones_only_and_only_until_it_is_dropped(strict):
    def read_large():
        return strict.http.post("/v1/readings", content=FULL)

    with started_upload(strict, 3 * MIB, bytes(2 * MIB)):
        refusal = until(lambda: (response := read_large()).is_error and response)
        assert "FOLDWISE_MAX_UPLOADS" in problem(refusal, 429, "max_uploads")["detail"]
        assert strict.http.post("/v1/readings", content=SMALL).is_success
    assert read_large().is_success


@pytest.mark.parametrize("host", ["other.localhost", "localhost.localhost:80", "127.0.0.1.localhost", ""])
def test_without_keys_a_foreign_host_is_refused(strict, host):
    problem(strict.http.get("/v1/jobs", headers={"Host": host}), 403, "foreign_host")


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:80", "127.0.0.2:80", "[::1]:80", "[::1]"])
def test_without_keys_only_the_services_own_origin_is_let_in(strict, host):
    assert strict.http.get("/v1/jobs", headers={"Host": host, "Origin": f"http://{host}"}).is_success
    problem(strict.http.get("/v1/jobs", headers={"Host": host, "Origin": "http://localhost:1"}), 403, "foreign_origin")
