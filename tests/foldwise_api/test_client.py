import asyncio
import inspect
import time
from email.utils import formatdate
from pathlib import Path
from uuid import uuid4

import httpx
import numpy as np
import pytest

import foldwise
from foldwise.client import (
    AuthError,
    BusyError,
    ConflictError,
    JobFailedError,
    NotFoundError,
    ServiceError,
    WaitTimeoutError,
)
from tests.processes import free_port

EXAMPLE = Path(__file__).parents[2] / "examples" / "predictions.csv"
LOSSES = np.random.default_rng(0).gamma(2, [1, 1.1, 2], (100, 3))
FOLDS = np.arange(100) % 4


class Unreliable(httpx.HTTPTransport):
    """The way to the real server, with a mishap for each of the first requests."""

    def __init__(self, *mishaps):
        super().__init__()
        self.mishaps, self.requests = list(mishaps), []

    def handle_request(self, request):
        self.requests.append(request)
        mishap = self.mishaps.pop(0) if self.mishaps else None
        if isinstance(mishap, httpx.Response):
            return mishap
        response = super().handle_request(request)
        if mishap == "answer lost":
            response.close()
            raise httpx.ReadError("reset")
        return response


@pytest.fixture
def client(server):
    with foldwise.Client(server.url) as client:
        yield client


@pytest.fixture
def pauses(monkeypatch):
    """The client's sleeps, noted and skipped."""
    noted = []
    monkeypatch.setattr(time, "sleep", noted.append)
    return noted


@pytest.fixture
def long_job(client):
    job = client.submit(np.random.default_rng(0).normal(size=(50, 1400)), draws=1_000_000)
    yield job
    client.delete(job)


def test_arrays_travel_in_binary_and_give_the_librarys_result(server):
    given = {"folds": FOLDS, "models": ["a", "b", "c"], "alpha": np.float32(0.25), "costs": {"a": np.int64(2)}}
    transport = Unreliable()
    with foldwise.Client(server.url, transport=transport) as client:
        assert client.compare(LOSSES, **given) == foldwise.compare(LOSSES, **given)
    [request] = transport.requests
    assert LOSSES[0, 0].tobytes() in request.read()


def test_a_file_for_each_model_keeps_its_name(client, tmp_path):
    files = {name: tmp_path / f"{j}.csv" for j, name in enumerate(['λ=1 "x"', "a/b%20\nc"])}
    for path, column in zip(files.values(), LOSSES.T, strict=False):
        path.write_text("id,loss\n" + "".join(f"{i},{value}\n" for i, value in enumerate(column)))
    assert client.compare(files) == foldwise.compare(files)
    assert client.read(files).models == list(files)


def test_the_other_kinds_of_job_give_the_librarys_result(client):
    assert client.density(LOSSES[:, 0], max_terms=10) == foldwise.density(LOSSES[:, 0], max_terms=10)
    refits = [{"fold": v, "without": w, "losses": 1.1 * LOSSES[v::4]} for v in range(4) for w in range(4) if v != w]
    given = {"losses": LOSSES, "folds": FOLDS, "refits": refits}
    assert client.check_stability(**given) == foldwise.check_stability(**given)


def test_the_life_of_a_job(client):
    job, shares = client.submit(EXAMPLE, alpha=0.2, draws=500), []
    result = client.wait(job.id, progress=shares.append)
    assert (client.get(job).result, shares[-1]) == (result, 1)
    assert job.inputs[0].sha256 in client.report(job)

    again = client.rerun(job, baseline="tree", alpha=None)
    assert again.parent_id == job.id
    assert client.wait(again) == foldwise.compare(EXAMPLE, baseline="tree", draws=500)
    with pytest.raises(ConflictError):
        client.cancel(job)

    client.delete(job, input_only=True)
    assert client.get(job).result == result
    client.delete(job)
    with pytest.raises(NotFoundError):
        client.get(job)


def test_a_reading_pins_itself(client):
    preview = client.read(EXAMPLE)
    assert preview.reading.rows == 442
    assert client.compare(EXAMPLE, **preview.options).models == foldwise.compare(EXAMPLE).models


def test_a_listing_follows_the_cursor(client, monkeypatch):
    monkeypatch.setattr("foldwise.client.operations._PAGE", 2)
    tags = {"run": uuid4().hex}
    newest_first = [client.submit(LOSSES, tags=tags).id for _ in range(5)][::-1]
    assert [job.id for job in client.jobs(tags=tags, limit=None)] == newest_first
    assert [job.id for job in client.jobs(tags=tags, limit=3)] == newest_first[:3]
    assert client.jobs(tags=tags, status="failed") == []


def test_waiting_can_time_out_and_a_cancelled_job_is_an_error(client, long_job):
    with pytest.raises(WaitTimeoutError) as timed_out:
        client.wait(long_job, timeout=0.05)
    assert timed_out.value.job.id == long_job.id
    client.cancel(long_job)
    with pytest.raises(JobFailedError, match="was cancelled"):
        client.wait(long_job)


def test_bad_input_raises_what_the_library_raises(client):
    errors = []
    for compare in (client.compare, foldwise.compare):
        with pytest.raises(foldwise.InputError) as caught:
            compare(LOSSES, rule="best")
        errors.append(vars(caught.value))
    assert errors[0] == errors[1]
    assert "overlap" in errors[0]["choices"]
    with pytest.raises(foldwise.LimitError, match="FOLDWISE_MAX_DRAWS"):
        client.compare(LOSSES, draws=10**8)


def test_a_lost_answer_makes_no_second_job_and_no_failed_delete(server, client, pauses):
    tags = {"run": uuid4().hex}
    transport = Unreliable("answer lost", "answer lost", None, "answer lost")
    with foldwise.Client(server.url, transport=transport) as unlucky:
        job = unlucky.submit(LOSSES, tags=tags)
        assert [each.id for each in client.jobs(tags=tags)] == [job.id]
        unlucky.delete(job)
    assert (len(transport.requests), client.jobs(tags=tags)) == (5, [])


def test_a_key_of_ones_own_returns_the_first_job(client):
    key = uuid4().hex
    first, second = (client.submit(LOSSES, folds=FOLDS, idempotency_key=key) for _ in range(2))
    assert first.id == second.id


def test_retries_wait_as_long_as_the_server_says_or_else_back_off(server, pauses):
    transport = Unreliable(
        httpx.Response(429, headers={"Retry-After": "7"}),
        httpx.Response(503, headers={"Retry-After": formatdate(time.time() + 60, usegmt=True)}),
        httpx.Response(502, headers={"Retry-After": "soon"}),
    )
    with foldwise.Client(server.url, transport=transport) as client:
        assert client.compare(LOSSES).best == "model_1"
    assert pauses == [7, pytest.approx(60, abs=10), pytest.approx(1, rel=0.25)]


@pytest.mark.parametrize(
    ("status", "error", "requests"),
    [(429, BusyError, 3), (503, ServiceError, 3), (500, ServiceError, 1), (401, AuthError, 1), (200, ServiceError, 1)],
)
def test_an_answer_that_is_not_the_services_is_a_typed_error(server, pauses, status, error, requests):
    transport = Unreliable(*(httpx.Response(status, text="<html>") for _ in range(3)))
    with foldwise.Client(server.url, retries=2, transport=transport) as client, pytest.raises(error):
        client.jobs()
    assert len(transport.requests) == requests


def test_no_message_holds_a_secret(pauses):
    with pytest.raises(ServiceError, match="No answer") as unreachable:
        foldwise.Client(f"http://me:secret@127.0.0.1:{free_port()}").jobs()
    with pytest.raises(foldwise.InputError) as bad_key:
        foldwise.Client(api_key="secret\nsecret")
    assert "secret" not in unreachable.value.detail + bad_key.value.detail


def test_the_async_client_does_the_same(server):
    async def compared():
        async with foldwise.AsyncClient(server.url) as client:
            with pytest.raises(NotFoundError):
                await client.get("missing")
            return await asyncio.gather(*(client.compare(LOSSES, seed=seed) for seed in range(3)))

    assert asyncio.run(compared()) == [foldwise.compare(LOSSES, seed=seed) for seed in range(3)]


def test_methods_keep_their_help(client):
    assert list(inspect.signature(client.wait).parameters) == ["job", "timeout", "progress"]
    assert "result" in client.wait.__doc__


def test_the_first_retry_is_announced_without_the_urls_secrets(pauses, caplog):
    transport = httpx.MockTransport(lambda request: httpx.Response(503))
    client = foldwise.Client("http://ann:secret@127.0.0.1:1", retries=3, transport=transport)
    with client, pytest.raises(foldwise.client.ServiceError):
        client.get("job")
    assert caplog.messages == ["Status 503 from http://127.0.0.1:1/v1/jobs/job; trying up to 3 more times."]


def test_the_sample_may_be_a_keyword_as_in_the_json(server):
    given = {"sample": np.arange(50.0) ** 2, "max_terms": 3}
    with foldwise.Client(server.url) as client:
        assert client.density(**given) == foldwise.density(**given)
