"""The service on a small file system of its own, which is mounted where only that service sees it."""

from contextlib import suppress
from pathlib import Path

import pytest

from tests.jobs import LARGE, SMALL, fetch, losses, npy, problem, succeeded
from tests.processes import FOLDWISE, Process, Server, free_port, until
from tests.stack import program

pytestmark = pytest.mark.services
INLINE = npy(losses(8000, 4))


class Disk(Process):
    """A process that holds a tmpfs of 40 MiB in a namespace of its own. Others reach it through `path`."""

    def __init__(self, folder):
        (mount := folder / "disk").mkdir()
        script = 'mount -t tmpfs -o size=40m tmpfs "$0" && echo mounted && exec sleep infinity'
        self._mount = mount
        super().__init__([program("unshare"), "--map-root-user", "--mount", "sh", "-c", script, mount], folder / "log")

    def ready(self):
        return "mounted" in self.output()

    @property
    def path(self):
        return Path(f"/proc/{self.process.pid}/root{self._mount}")

    def server(self, **settings):
        port, inside = free_port(), [program("nsenter"), "-t", self.process.pid, "-U", "-m", "--preserve-credentials"]
        command = [*inside, *FOLDWISE, "serve", "--port", port]
        return Server(self._mount.parent, port=port, command=command, data_dir=self._mount, workers=1, **settings)

    def fill(self):
        with suppress(OSError), (self.path / "filler").open("ab", buffering=0) as filler:
            while filler.write(bytes(2**16)):
                pass

    def inputs(self):
        return {each.stem for each in self.path.rglob("*.input")}


@pytest.fixture
def disk(tmp_path):
    with Disk(tmp_path) as mounted:
        yield mounted


def until_refused(http, content):
    """The jobs that were accepted before the disk was full."""
    jobs = []
    while (response := http.post("/v1/comparisons?wait=60&draws=100", content=content)).is_success:
        jobs.append(response.json())
    problem(response, 503)
    return jobs


@pytest.mark.parametrize("content", [INLINE, LARGE], ids=["in the database", "in files"])
def test_a_disk_that_jobs_have_filled_is_freed_by_deleting_them(disk, content):
    with disk.server() as server:
        for _ in range(2):
            jobs = until_refused(server.http, content)
            listed = {job["id"] for job in server.http.get("/v1/jobs?limit=1000").json()["jobs"]}
            assert listed == {job["id"] for job in jobs} >= disk.inputs() and len(jobs) > 20
            assert {server.http.delete(f"/v1/jobs/{job['id']}").status_code for job in jobs} == {204}


def test_deleting_and_purging_work_however_often_something_else_fills_the_disk(disk):
    wide = {"losses": losses(2500, 50).tolist(), "segments": list(range(500)) * 5, "alpha": 0.5, "draws": 100}
    with disk.server() as server:
        http = server.http
        jobs = [succeeded(http, content) for content in (SMALL, INLINE, LARGE)]
        jobs.append(http.post("/v1/comparisons?wait=100", json=wide).json())  # A result of 10 MB.
        for job in jobs:
            for path in (f"/v1/jobs/{job['id']}/input", f"/v1/jobs/{job['id']}"):
                disk.fill()
                assert http.delete(path).status_code == 204
            disk.fill()
            problem(http.get("/readyz"), 503)
            for content in (SMALL, LARGE):
                problem(http.post("/v1/comparisons", content=content), 503)
        assert not disk.inputs() and not http.get("/v1/jobs").json()["jobs"]


def test_a_server_starts_on_a_full_disk_and_applies_a_new_retention_period(disk):
    with disk.server() as server:
        jobs = [succeeded(server.http, content) for content in [LARGE] + [INLINE] * 60]
        assert fetch(server.http, jobs[0])
        server.process.terminate()
        server.process.wait()
    disk.fill()
    with disk.server(retention_days=1e-9) as server:
        until(lambda: len(server.events("job_deleted")) == len(jobs) and not disk.inputs())
        assert {(line["owner"], line["by"]) for line in server.events("job_deleted")} == {("local", "retention")}
