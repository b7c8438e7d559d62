"""Redis with TLS, PostgreSQL behind PgBouncer, and an SQLite that is too old."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from tests.jobs import LARGE, SMALL, fetch, submit, succeeded
from tests.processes import FOLDWISE, Foldwise, Server, environment, free_port, until
from tests.stack import PgBouncer, SecureRedis

pytestmark = pytest.mark.services


def api_and_worker(folder, url):
    api = Server(folder, broker_url=url, shortcut_seconds=0)
    settings = environment(data_dir=api.data_dir, broker_url=url, workers=1)
    return api, Foldwise([*FOLDWISE, "worker"], folder / "worker.log", settings)


@pytest.mark.parametrize("fault", ["unknown signer", "other host"])
def test_the_password_never_goes_to_a_redis_whose_certificate_is_wrong(tmp_path, fault):
    with SecureRedis(tmp_path) as broker, broker.client() as watcher:
        url = f"rediss://:secret@127.0.0.1:{broker.port}"
        if fault == "other host":
            url = f"rediss://:secret@localhost:{broker.port}?ssl_ca_certs={broker.certificate}"
        api, worker = api_and_worker(tmp_path, url)
        with api, worker:
            submit(api.http)
            until(lambda: all("CERTIFICATE_VERIFY_FAILED" in each.output() for each in (api, worker)), 30)
        assert watcher.info("commandstats")["cmdstat_auth"]["calls"] == 1  # The watcher's own.


@pytest.mark.parametrize(
    "query", ["ssl_cert_reqs=CERT_REQUIRED&ssl_ca_certs={}&health_check_interval=5", "ssl_cert_reqs=none"]
)
def test_celery_and_the_sweeper_read_the_brokers_url_alike(tmp_path, query):
    with SecureRedis(tmp_path) as broker, broker.client() as watcher:
        url = f"rediss://:secret@127.0.0.1:{broker.port}?{query.format(broker.certificate)}"
        api, worker = api_and_worker(tmp_path, url)
        with api:
            job = submit(api.http)
            until(lambda: watcher.info("commandstats").get("cmdstat_llen", {"calls": 0})["calls"] >= 8)
            assert watcher.llen("foldwise.small") == 1, "the sweeper offered it again"
            with worker:
                assert fetch(api.http, job, wait=100)["status"] == "succeeded"


def test_postgresql_behind_pgbouncer_in_transaction_mode(tmp_path, postgres):
    with PgBouncer(tmp_path, postgres.create("pooled")) as pooler, Server(tmp_path, database_url=pooler.url) as server:
        with ThreadPoolExecutor(4) as pool:
            jobs = list(pool.map(lambda content: submit(server.http, content), [SMALL, LARGE] * 10))
            assert {job["status"] for job in pool.map(lambda job: fetch(server.http, job, wait=60), jobs * 10)} == {
                "succeeded"
            }
        assert succeeded(server.http) and "database_unavailable" not in server.output()
        with psycopg.connect(pooler.url) as another_client:
            assert another_client.execute("SHOW default_toast_compression").fetchone() == ("pglz",)


def test_an_sqlite_that_is_too_old_is_refused_at_start_with_the_remedy(tmp_path):
    library = os.environ.get("OLD_SQLITE")
    assert library, "OLD_SQLITE must be a folder with SQLite 3.34; .ci/run sets it"
    # Python was built for a newer one, whose functions it must not look for until they are called.
    script = "import os, sys; sys.setdlopenflags(os.RTLD_LAZY); import sqlite3; from foldwise.cli import main; main()"
    command = [sys.executable, "-c", script, "serve", "--port", free_port()]
    server = Server(tmp_path, command=command, env={"LD_LIBRARY_PATH": library}).launch()
    try:
        assert server.process.wait(60) == 4
    finally:
        server.__exit__()
    assert all(words in " ".join(server.output().split()) for words in ("SQLite 3.34", "3.35 or newer", "PostgreSQL"))
