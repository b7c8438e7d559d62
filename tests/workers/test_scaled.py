"""What only the scaled mode has: the compose file, a broker, several API processes and S3."""

import json
import signal
import socket
from contextlib import ExitStack

import psycopg
import pytest

from foldwise_workers.broker import Broker
from tests import faults
from tests.jobs import (
    KEYS,
    LARGE,
    SMALL,
    WIDE,
    WORKERS_ONLY,
    bearer,
    fetch,
    losses,
    npy,
    problem,
    running,
    submit,
    succeeded,
)
from tests.processes import alive, until
from tests.stack import S3, Nginx, Redis, Stack, compose_config

pytestmark = pytest.mark.services
SECRETS = {"FOLDWISE_API_KEYS": "ann:key", "POSTGRES_PASSWORD": "password"}


@pytest.fixture
def stack(tmp_path):
    with Stack(tmp_path, KEYS) as started:
        yield started


def as_ann(api):
    api.http.headers.update(bearer("ann-key"))
    return api.http


def test_compose_accepts_the_file_and_only_the_api_is_published():
    config = compose_config(**SECRETS)
    assert (config.returncode, config.stderr) == (0, "")
    services = json.loads(config.stdout)["services"]
    assert {name for name in services if services[name].get("ports")} == {"api"}
    assert "FOLDWISE_API_KEYS" not in services["worker"]["environment"]


@pytest.mark.parametrize("missing", SECRETS)
def test_compose_has_no_default_secret(missing):
    config = compose_config(**{name: value for name, value in SECRETS.items() if name != missing})
    assert config.returncode and missing in config.stderr


@pytest.mark.parametrize(("mode", "jobs"), [(faults.scaled, 120), (faults.embedded, 40)])
def test_no_job_is_lost_whatever_is_killed(tmp_path, mode, jobs):
    report = mode(tmp_path, jobs, FOLDWISE_LEASE_SECONDS="4")
    assert any(outcome.interrupted for outcome in report), "no kill caught a running job"


def test_several_apis_start_together_on_an_empty_database_and_share_its_jobs(stack):
    apis = [stack.api() for _ in range(4)]
    with ExitStack() as started:
        for api in apis:
            started.push(api.launch())
        clients = [as_ann(api.wait_until_ready()) for api in apis]
        jobs = [submit(http, headers={"Idempotency-Key": "one"}) for http in clients]
        assert len({job["id"] for job in jobs}) == 1
        assert clients[0].get("/readyz").is_success, "no worker is up, but jobs can be stored"
        with stack.worker(FOLDWISE_WORKERS="1"):
            assert fetch(clients[-1], jobs[0], wait=100)["attempts"] == 1


def test_with_redis_down_jobs_are_accepted_and_with_postgresql_down_they_are_refused(stack):
    with stack.api(**WORKERS_ONLY) as api, stack.worker(FOLDWISE_WORKERS="1"):
        http = as_ann(api)
        jobs = [succeeded(http)]
        stack.redis.kill()
        jobs.append(submit(http))
        assert http.get("/readyz").is_success
        stack.postgres.kill()
        for response in [http.post("/v1/comparisons", content=body) for body in (SMALL, LARGE)] + [http.get("/readyz")]:
            problem(response, 503, "database_unavailable")
            assert response.headers["retry-after"]
        assert http.get("/healthz").is_success and "foldwise_database_up 0" in http.get("/metrics").text
        stack.postgres.start()
        stack.redis.start()
        until(lambda: http.get("/readyz").is_success)
        assert fetch(http, jobs[1], wait=100)["status"] == "succeeded"
        assert len(http.get("/v1/jobs").json()["jobs"]) == 2 and not list(api.data_dir.rglob("*.input"))


def test_a_worker_whose_job_ends_while_redis_is_down_takes_the_next_job(stack):
    with stack.api() as api, stack.worker(FOLDWISE_WORKERS="1") as worker:
        http = as_ann(api)
        job = running(http, draws=30_000)
        stack.redis.kill()
        assert fetch(http, job, wait=100)["status"] == "succeeded"
        until(lambda: "Couldn't ack" in worker.output())
        stack.redis.start()
        assert fetch(http, submit(http, WIDE), wait=100)["status"] == "succeeded"


def test_celery_runs_on_sqlite_and_an_interrupted_job_goes_before_those_that_wait(stack):
    sqlite = {"FOLDWISE_DATABASE_URL": "", "FOLDWISE_WORKERS": "1"}
    with stack.api(**sqlite, **WORKERS_ONLY) as api, stack.worker(**sqlite) as worker:
        stack.postgres.kill()
        http = as_ann(api)
        assert all(succeeded(http, body)["attempts"] == 1 for body in (SMALL, LARGE))
        interrupted, behind = running(http), submit(http, WIDE, draws=1_000_000)
        faults.killing_workers(worker)()
        until(lambda: fetch(http, interrupted)["attempts"] == 2 or fetch(http, behind)["attempts"])
        assert fetch(http, behind)["status"] == "queued"


def test_a_workers_connection_notices_within_seconds_that_redis_has_vanished(tmp_path):
    with Redis(tmp_path, ["redis-server", "--save", ""]) as broker:
        app = Broker(f"redis://127.0.0.1:{broker.port}").celery()
        with app.connection_for_read() as connection:
            wire = connection.default_channel.client.connection_pool.get_connection()._sock
            assert wire.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)
            options = (socket.TCP_KEEPIDLE, socket.TCP_KEEPINTVL, socket.TCP_KEEPCNT)
            idle, interval, count = (wire.getsockopt(socket.IPPROTO_TCP, each) for each in options)
            assert idle + interval * count < 15


def test_sigterm_lets_a_celery_workers_job_end(stack):
    with stack.api() as api, stack.worker(FOLDWISE_WORKERS="1", FOLDWISE_DRAIN_SECONDS="100") as worker:
        job, behind = running(as_ann(api), draws=30_000), submit(api.http, WIDE)
        children = worker.descendants()
        worker.process.send_signal(signal.SIGTERM)
        assert worker.process.wait(120) == 0
        assert [fetch(api.http, each)["status"] for each in (job, behind)] == ["succeeded", "queued"]
        until(lambda: not any(map(alive, children)))


def test_machines_with_no_shared_disk_use_s3(stack, tmp_path):
    """The server is made one of those that have no bulk delete."""
    no_bulk_delete = 'if ($args ~ "^delete") { return 501; } proxy_set_header Host $http_host;'
    with S3(tmp_path / "s3") as s3, Nginx(tmp_path, f"location / {{ {no_bulk_delete} proxy_pass {s3.url}; }}") as front:
        shared = s3.client_env | {"AWS_ENDPOINT_URL": front.url}
        shared |= {"FOLDWISE_STORAGE_URL": "s3://inputs/jobs", "FOLDWISE_WORKERS": "1"}
        api, worker = (
            stack.api(**shared, **WORKERS_ONLY),
            stack.worker(**shared, FOLDWISE_DATA_DIR=str(tmp_path / "elsewhere")),
        )
        with api, worker:
            http, body = as_ann(api), npy(losses(200_000, 5))  # Sent to S3 in parts.
            job = succeeded(http, body)
            assert http.get(f"/v1/jobs/{job['id']}/input").content == body
            assert http.post(f"/v1/jobs/{job['id']}/rerun?wait=60").json()["result"] == job["result"]
            assert not api.data_dir.exists() and f"{job['id']}.input" in s3.objects()
            problem(http.post("/v1/comparisons?baseline=nobody", content=LARGE), 422)
            http.delete(f"/v1/jobs/{job['id']}")
            until(lambda: len(s3.objects()) == 1, what="only the rerun's input to be left")
            assert http.get("/readyz").is_success
            s3.kill()
            problem(http.post("/v1/comparisons", content=LARGE), 503, "storage_unavailable")
            problem(http.get("/readyz"), 503)
            assert len(http.get("/v1/jobs").json()["jobs"]) == 1


def test_a_newer_postgresql_store_is_refused(stack):
    with stack.api() as api:
        pass
    with psycopg.connect(stack.postgres.url("foldwise")) as connection:
        connection.execute("UPDATE alembic_version SET version_num = '999'")
    for program in (api, stack.worker()):
        assert program.launch().process.wait(120) == 4
        assert "newer foldwise" in program.output()
