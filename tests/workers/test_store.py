"""The life of a job, step by step, on both databases."""

import json
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from foldwise_app.accepting import Submission, accept
from foldwise_app.shortcut import Shortcut
from foldwise_core import tasks
from foldwise_core.uploads import Upload
from foldwise_workers import lifecycle
from foldwise_workers.embedded import EmbeddedQueue
from foldwise_workers.errors import BusyError, UnavailableError
from foldwise_workers.runner import Runner, Slot
from foldwise_workers.schema import jobs, metadata, totals, trash
from foldwise_workers.sweeper import Sweeper
from tests.jobs import LARGE, SMALL, losses, npy
from tests.processes import until

FAILURE = lifecycle.failure("test", "Failed.")


def idle_queue(store):
    return EmbeddedQueue(store, on_end=print)


def add(store, content=SMALL, wait=0, **given):
    submission = Submission("ann", "comparison", [Upload("", content)], given, wait=wait)
    return accept(submission, store, idle_queue(store), Shortcut(store.settings)).id


def change(store, statement):
    with store.database.write() as connection:
        connection.execute(statement)


def run(store, job_id):
    assert Runner(Slot(store.settings, "worker", ("small",), 0, [0])).run_job(job_id)
    return store.get("ann", job_id)


def files(store):
    return {each.name for each in (store.settings.data_dir / "inputs").iterdir()}


def test_the_migrations_make_the_tables_that_the_code_uses(store):
    with store.database.write() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_failed_transaction_leaves_nothing(store):
    job_id = add(store)
    with pytest.raises(ZeroDivisionError), store.database.write() as connection:
        connection.execute(jobs.delete())
        raise ZeroDivisionError
    assert store.get("ann", job_id)


def test_one_of_many_workers_gets_the_job(store):
    job_id, together = add(store), threading.Barrier(8)

    def claim(worker):
        together.wait()
        return lifecycle.claim(store, job_id, worker)

    with ThreadPoolExecutor(8) as pool:
        assert sum(claimed is not None for claimed in pool.map(claim, "abcdefgh")) == 1


def test_a_worker_whose_lease_ran_out_can_change_nothing(store):
    job_id = add(store)
    lifecycle.claim(store, job_id, "late")
    change(store, jobs.update().values(leased_until=0))
    assert lifecycle.renew(store, job_id, "late", 0.5)
    lifecycle.recover(store)
    assert store.get("ann", job_id).status == "running"
    change(store, jobs.update().values(leased_until=0))
    lifecycle.recover(store)
    assert lifecycle.claim(store, job_id, "next").attempts == 2
    lifecycle.hand_back(store, "late")
    assert not lifecycle.renew(store, job_id, "late", 0.9) and not lifecycle.finish(store, job_id, "late", FAILURE)
    assert lifecycle.finish(store, job_id, "next", FAILURE)
    assert not lifecycle.finish(store, job_id, "next", FAILURE) and not lifecycle.cancel(store, job_id)


def test_the_sweeper_offers_lost_jobs_and_deletes_only_with_a_retention_period(store):
    old, recent, waiting = (add(store, LARGE) for _ in range(3))
    for job_id in (old, recent):
        lifecycle.cancel(store, job_id)
    change(store, jobs.update().values(created_at=0))
    change(store, jobs.update().where(jobs.c.id == old).values(finished_at=1))
    sweeper = Sweeper(store, queue := idle_queue(store))
    sweeper.start()
    until(lambda: queue.waiting() == {waiting} and len(files(store)) == 4)
    assert store.get("ann", old)
    store.settings.retention_days = 1
    until(lambda: files(store) == {f"{recent}.input", f"{waiting}.input", f"{waiting}.task"})
    sweeper.stop()
    assert [bool(store.get("ann", job_id)) for job_id in (old, recent, waiting)] == [False, True, True]


def test_the_sweeper_puts_an_interrupted_job_before_those_that_wait(store):
    waiting, interrupted = add(store), add(store)
    lifecycle.claim(store, interrupted, "dead")
    lifecycle.recover(store, "dead")
    change(store, jobs.update().values(created_at=0))
    (queue := idle_queue(store)).publish(waiting, "small")
    Sweeper(store, queue)._recover()
    slot = Slot(store.settings, "worker", ("small",), 0, [0])
    assert [queue._take(slot), queue._take(slot)] == [interrupted, waiting]


def test_a_lease_that_ran_out_while_the_database_was_down_can_be_renewed(store, monkeypatch):
    def down(*_, **__):
        raise UnavailableError("Down.")

    job_id, clock = add(store), SimpleNamespace(monotonic=lambda: now)
    monkeypatch.setattr("foldwise_workers.sweeper.time", clock)
    lifecycle.claim(store, job_id, "alive")
    change(store, jobs.update().values(leased_until=0))
    now = 0
    sweeper = Sweeper(store, idle_queue(store))
    now = 100
    with monkeypatch.context() as outage, pytest.raises(UnavailableError):
        outage.setattr(store.database, "rows", down)
        sweeper._recover()
    for now, status in [(101, "running"), (110, "queued")]:  # noqa: B007
        sweeper._recover()
        assert store.get("ann", job_id).status == status


def test_jobs_and_results_wait_for_the_disk_even_after_a_claim_did_not(store):
    lifecycle.claim(store, add(store), "worker")
    with store.database.write() as connection:
        query = "PRAGMA synchronous" if connection.dialect.name == "sqlite" else "SHOW synchronous_commit"
        assert connection.exec_driver_sql(query).scalar() in (2, "on")  # 2 is FULL.


@pytest.mark.parametrize("store", ["sqlite"], indirect=True)
@pytest.mark.parametrize("removal", ["purge", "delete"])
def test_a_removed_input_is_in_no_file_and_no_other_user_can_read_the_database(store, removal):
    def traces():
        return subprocess.run(["grep", "-rqF", "0.123456789", store.settings.data_dir]).returncode == 0

    job_id = add(store, json.dumps({"losses": [[row % 7, row % 5] for row in range(30)] + [[0.123456789, 1]]}).encode())
    run(store, job_id)
    assert traces()
    getattr(store, removal)(job_id)
    assert not traces()
    assert {file.stat().st_mode & 0o077 for file in store.settings.data_dir.iterdir()} == {0}


def test_a_small_npy_is_stored_once_and_not_read_again(store, monkeypatch):
    job_id = add(store, body := npy(losses(500, 10)))
    assert len(lifecycle.claim(store, job_id, "first").task) < len(body) / 10
    lifecycle.hand_back(store, "first")
    monkeypatch.delattr(tasks, "prepare")
    assert run(store, job_id).status == "succeeded"


def test_only_files_that_a_crashed_submission_reserved_are_cleared_away(store):
    store.reserve("crashed")
    for name in ("crashed.input", "from-another-database.input"):
        store.storage.put(name, [b"x"])
    store.empty_trash()
    assert len(files(store)) == 2
    change(store, trash.update().values(due=0))
    store.empty_trash()
    assert files(store) == {"from-another-database.input"}


def test_a_commit_whose_answer_was_lost_keeps_its_input(store, monkeypatch):
    def add_and_lose_the_answer(*arguments, add=store.add):
        add(*arguments)
        raise UnavailableError("The connection broke.")

    monkeypatch.setattr(store, "add", add_and_lose_the_answer)
    with pytest.raises(UnavailableError):
        add(store, LARGE)
    assert run(store, lifecycle.queued(store, 0)[0].id).status == "succeeded"


@pytest.mark.parametrize("kept", [0, 20, 0.99])
def test_the_worker_reads_the_uploads_only_if_the_handed_over_task_is_damaged(store, monkeypatch, kept):
    body = json.dumps({"losses": [[row % 7, row % 5] for row in range(50_000)], "alpha": 0.2}).encode()
    whole, damaged = add(store, body), add(store, body)
    packed = bytes(store.storage.get(f"{damaged}.task"))
    store.storage.put(f"{damaged}.task", [packed[: int(kept * len(packed)) if kept < 1 else kept]])
    reread = run(store, damaged)
    monkeypatch.delattr(tasks, "prepare")
    assert reread.result == run(store, whole).result is not None


def test_a_lost_input_fails_the_job_with_a_reason(store):
    job_id = add(store, LARGE)
    store.storage.delete(f"{job_id}.input")
    assert json.loads(run(store, job_id).error)["code"] == "input_lost"


@pytest.mark.parametrize(("error", "code"), [(MemoryError, "out_of_memory"), (KeyError("private"), "internal_error")])
def test_a_crash_in_the_engine_fails_the_job_at_once(store, monkeypatch, error, code):
    def crash(*_):
        raise error

    monkeypatch.setattr(tasks, "run", crash)
    job = run(store, add(store))
    assert (job.status, job.attempts, json.loads(job.error)["code"]) == ("failed", 1, code)


@pytest.mark.parametrize("content", [SMALL, LARGE], ids=["small", "large"])
def test_a_quick_job_that_is_waited_for_is_stored_as_a_worker_would_leave_it(store, content):
    store.settings.shortcut_seconds, store.settings.webhook_hosts = 60, ["127.0.0.1"]
    given = {"tags": {"a": "b"}, "callback_url": "http://127.0.0.1:1"}
    quick, worked = store.get("ann", add(store, content, wait=60, **given)), run(store, add(store, content, **given))
    differing = {name for name, value in quick._mapping.items() if value != worked._mapping[name]}
    assert differing == {"id", "worker", "leased_until", "created_at", "started_at", "finished_at", "callback_due"}
    assert max(quick.created_at, quick.started_at, quick.callback_due) < quick.finished_at < worked.created_at
    assert store.uploads(quick) == [Upload("", content)] and f"{quick.id}.task" not in files(store)
    assert [job.id for job in store.newest("ann", 5, None, ["succeeded"], ["a=b"])] == [worked.id, quick.id]
    assert sum(row.jobs for row in store.database.rows(totals.select())) == 2
    assert not lifecycle.claim(store, quick.id, "worker") and not lifecycle.cancel(store, quick.id)


def endless(_task, progress):
    while True:
        time.sleep(0.01)
        progress(0.5)


@pytest.mark.parametrize("trouble", [endless, lambda *_: 1 / 0], ids=["slow", "crash"])
def test_a_job_that_the_api_cannot_finish_goes_to_a_worker_with_no_attempt_counted(store, monkeypatch, trouble):
    with monkeypatch.context() as in_the_api:
        in_the_api.setattr(tasks, "run", trouble)
        job_id = add(store, LARGE, wait=0.05)
    job = run(store, job_id)
    assert (job.status, job.attempts) == ("succeeded", 1)


@pytest.mark.parametrize(
    ("content", "allowed", "wait"),
    [
        (npy(losses(10, 1000)), 0.5, 60),
        (json.dumps({"losses": losses(4000).tolist(), "segments": list(range(400)) * 10}).encode(), 0.5, 60),
        (SMALL, 0, 60),
        (SMALL, 0.5, 1e-9),
    ],
    ids=["wide", "segments", "switched off", "short wait"],
)
def test_the_api_does_not_start_a_job_that_would_take_too_long(store, monkeypatch, content, allowed, wait):
    store.settings.shortcut_seconds = allowed
    monkeypatch.setattr(tasks, "run", lambda *_: pytest.fail("It was started."))
    assert store.get("ann", add(store, content, wait, draws=100)).status == "queued"


def test_the_api_computes_one_job_at_a_time(store, monkeypatch):
    def run_with_another(task, _progress, run=tasks.run):
        assert not shortcut.outcome(task, 60)
        return run(task)

    store.settings.shortcut_seconds = 60
    shortcut = Shortcut(store.settings)
    monkeypatch.setattr(tasks, "run", run_with_another)
    assert shortcut.outcome(tasks.prepare("comparison", [Upload("", SMALL)], {}), 60)


def test_a_full_queue_refuses_a_quick_job_too(store):
    store.settings.max_queue = 1
    add(store)
    with pytest.raises(BusyError):
        add(store, wait=60)
