import csv as csv_module
import io
import json
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from prometheus_client.parser import text_string_to_metric_families

from foldwise_core.jobs import JobPage
from tests.jobs import LARGE, SMALL, WIDE, bearer, cancel, csv, fetch, losses, problem, running, submit, succeeded
from tests.processes import until

BOTH_SIZES = pytest.mark.parametrize("content", [SMALL, LARGE], ids=["small", "large"])


def listed(http, **query):
    return [job.id for job in JobPage.model_validate_json(http.get("/v1/jobs", params=query).content).jobs]


def test_pages_list_each_job_once_newest_first_while_jobs_come_and_go(service):
    ids = [submit(service.http, tags=["suite=paging", f"odd={n % 2}"])["id"] for n in range(6)][::-1]
    first = service.http.get("/v1/jobs?tag=suite=paging&limit=3").json()
    submit(service.http, tags="suite=paging")
    service.http.delete(f"/v1/jobs/{ids[2]}")
    second = service.http.get(f"/v1/jobs?tag=suite=paging&limit=3&cursor={first['next_cursor']}").json()
    assert [job["id"] for job in first["jobs"] + second["jobs"]] == ids
    assert second["next_cursor"] is None
    assert listed(service.http, tag=["suite=paging", "odd=0"]) == ids[1::2]
    assert listed(service.http, tag="odd") == ids[:2] + ids[3:]
    assert listed(service.http, tag="odd", status="failed") == []


def test_any_text_is_safe_in_tags_names_ids_and_cursors(service):
    odd = "a\0b'; -- é😀"
    body = {"losses": losses().tolist(), "models": [odd, "b", "c"], "tags": {odd: odd}}
    job = succeeded(service.http, json.dumps(body).encode())
    assert job["tags"] == {odd: odd}
    assert listed(service.http, tag=f"{odd}={odd}") == [job["id"]]
    problem(service.http.get("/v1/jobs/a%00b%ED%A0%80"), 404, "job_not_found")
    for query in ("cursor=%00", "limit=0", "status=done", "tags=a=b"):
        problem(service.http.get(f"/v1/jobs?{query}"), 422)


def test_the_result_comes_alone_as_csv_and_as_a_report_with_names_kept_as_text(service):
    body = {"losses": losses().tolist(), "models": ["=1+1", "<script>x</script>", "c"]}
    job = succeeded(service.http, json.dumps(body).encode())
    path = f"/v1/jobs/{job['id']}"
    assert service.http.get(f"{path}/result").json() == job["result"]
    rows = list(csv_module.DictReader(io.StringIO(service.http.get(f"{path}/result?format=csv").text)))
    assert (rows[0]["name"], float(rows[0]["estimate"])) == ("'=1+1", job["result"]["models"][0]["estimate"])
    report = service.http.get(f"{path}/report")
    assert "<script>" not in report.text and job["inputs"][0]["sha256"] in report.text
    assert "default-src 'none'" in report.headers["content-security-policy"]


@BOTH_SIZES
def test_an_input_can_be_fetched_and_purged_and_the_verdict_stays(service, content):
    job = succeeded(service.http, content)
    path = f"/v1/jobs/{job['id']}"
    download = service.http.get(f"{path}/input")
    assert download.content == content and download.headers["content-disposition"].startswith("attachment")
    assert service.http.delete(f"{path}/input").status_code == 204
    assert not list(service.data_dir.rglob(f"{job['id']}*"))
    assert fetch(service.http, job) == job | {"input_purged": True}
    problem(service.http.get(f"{path}/input"), 410, "input_purged")
    problem(service.http.post(f"{path}/rerun"), 410, "input_purged")
    assert [line["owner"] for line in service.events("input_purged") if line["job_id"] == job["id"]] == ["ann"]


def test_several_files_come_back_as_a_zip_that_unpacks_in_place(service):
    sent = {"../a/one.csv": 1, "/b/two.csv": 2}
    files = {name: "id,loss\n" + "".join(f"{n},{n * step % 7}\n" for n in range(30)) for name, step in sent.items()}
    job = service.http.post("/v1/comparisons", files=[("file", each) for each in files.items()]).json()
    archive = zipfile.ZipFile(io.BytesIO(service.http.get(f"/v1/jobs/{job['id']}/input").content))
    assert archive.namelist() == ["a/one.csv", "b/two.csv"]
    assert [archive.read(name).decode() for name in archive.namelist()] == list(files.values())


@pytest.mark.parametrize("rows", [60, 20_000])
def test_a_rerun_reads_the_same_files_with_the_parents_options_and_its_own(service, rows):
    table = csv(losses(rows))
    parent = succeeded(service.http, table, alpha=0.2, seed=5, draws=500)
    asked = {"ignore_columns": ["m1"], "seed": None}
    child = service.http.post(f"/v1/jobs/{parent['id']}/rerun?wait=60&draws=600", json=asked).json()
    assert (child["parent_id"], child["inputs"]) == (parent["id"], parent["inputs"])
    assert child["result"] == succeeded(service.http, table, alpha=0.2, draws=600, ignore_columns="m1")["result"]
    problem(service.http.post(f"/v1/jobs/{parent['id']}/rerun", json={"baseline": "m9"}), 422)
    service.http.delete(f"/v1/jobs/{parent['id']}")
    assert service.http.get(f"/v1/jobs/{child['id']}/input").content == table


@pytest.mark.parametrize(
    ("route", "body"),
    [("comparisons", {"losses": losses().tolist(), "n_folds": 3}), ("densities", {"sample": losses()[:, 0].tolist()})],
)
def test_null_in_a_rerun_resets_an_option_that_came_in_the_body(service, route, body):
    parent = service.http.post(f"/v1/{route}", json=body | {"alpha": 0.2}).json()
    child = service.http.post(f"/v1/jobs/{parent['id']}/rerun", json={"alpha": None, "n_folds": None}).json()
    assert (parent["options"]["alpha"], child["options"]["alpha"]) == (0.2, 0.05) and child["options"]["n_folds"] != 3


@BOTH_SIZES
def test_deleting_removes_the_job_and_its_files(service, content):
    job = succeeded(service.http, content)
    assert service.http.delete(f"/v1/jobs/{job['id']}").status_code == 204
    problem(service.http.get(f"/v1/jobs/{job['id']}"), 404)
    assert not list(service.data_dir.rglob(f"{job['id']}*"))
    assert [line["owner"] for line in service.events("job_deleted") if line["job_id"] == job["id"]] == ["ann"]


def test_a_long_job_shows_progress_lets_small_ones_past_and_can_be_cancelled(service):
    http = service.http
    long, behind = running(http), submit(http, WIDE, draws=1000)
    assert until(lambda: fetch(http, long)["progress"]) < 1
    succeeded(http)
    assert [fetch(http, job, wait=0.05)["status"] for job in (long, behind)] == ["running", "queued"]
    for route in ("result", "report"):
        problem(http.get(f"/v1/jobs/{long['id']}/{route}"), 409, "no_result")
    problem(http.delete(f"/v1/jobs/{long['id']}/input"), 409, "job_not_ended")
    skipped = submit(http, WIDE, draws=1_000_000)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(fetch, http, long, wait=100)
        cancel(http, skipped, long, long)
        assert waiting.result(10)["status"] == "cancelled"
    # The one worker for large jobs is free again.
    assert fetch(http, behind, wait=20)["status"] == "succeeded"
    assert (fetch(http, skipped)["attempts"], fetch(http, long)["result"]) == (0, None)
    problem(http.post(f"/v1/jobs/{behind['id']}/cancel"), 409, "job_ended")


def test_another_owners_job_goes_before_a_backlog(service):
    ahead, backlog = running(service.http), [submit(service.http, WIDE, draws=1_000_000) for _ in range(3)]
    bobs = submit(service.http, WIDE, bearer("bob-key"), draws=1000)
    cancel(service.http, ahead)
    started = service.http.get(f"/v1/jobs/{bobs['id']}?wait=60", headers=bearer("bob-key")).json()["started_at"]
    assert started and started < until(lambda: fetch(service.http, backlog[0])["started_at"])
    cancel(service.http, *reversed(backlog))


def test_a_damaged_input_is_neither_sent_nor_rerun(service):
    job = succeeded(service.http, LARGE)
    (service.data_dir / "inputs" / f"{job['id']}.input").write_bytes(LARGE[:-1] + b"?")
    problem(service.http.get(f"/v1/jobs/{job['id']}/input"), 410, "input_lost")
    problem(service.http.post(f"/v1/jobs/{job['id']}/rerun"), 410, "input_lost")


def test_deleting_a_running_job_frees_its_worker(service):
    assert service.http.delete(f"/v1/jobs/{running(service.http)['id']}").status_code == 204
    assert submit(service.http, WIDE, draws=1000, wait=20)["status"] == "succeeded"


def test_metrics_count_the_queue_and_what_has_ended(service):
    def measured():
        families = text_string_to_metric_families(service.http.get("/metrics").text)
        return {(sample.name, *sample.labels.values()): sample.value for each in families for sample in each.samples}

    until(lambda: not listed(service.http, status=["queued", "running"]))
    before = measured()
    jobs = running(service.http), submit(service.http, WIDE)
    during = measured()
    cancel(service.http, *reversed(jobs))
    service.http.delete(f"/v1/jobs/{succeeded(service.http)['id']}")
    after = measured()
    assert (during["foldwise_queue_depth",], during["foldwise_running_jobs",]) == (1, 1)
    assert during["foldwise_oldest_queued_job_seconds",] > 0 == after["foldwise_oldest_queued_job_seconds",]
    grown = {name: after[name] - before[name] for name in before}
    assert grown["foldwise_jobs_total", "comparison", "cancelled"] == 2
    assert grown["foldwise_job_duration_seconds_count", "comparison"] == 1


def test_unknown_routes_and_methods_are_problems_too(service):
    problem(service.http.get("/v2/jobs"), 404, "not_found")
    for path, allowed in [("/v1/comparisons", "POST"), ("/v1/jobs/any", "DELETE, GET, HEAD")]:
        problem(response := service.http.put(path), 405)
        assert response.headers["allow"] == allowed
