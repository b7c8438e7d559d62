"""A reader that hangs, takes too much memory or dies costs only its own request."""

import gzip
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.jobs import KEYS, LARGE, SMALL, bearer, csv, hung, losses, npy, problem, succeeded
from tests.processes import Server, alive, until

pytestmark = pytest.mark.skipif(not psutil.LINUX, reason="watches other processes through /proc")
BOB = bearer("bob-key")


@pytest.fixture
def start(tmp_path):
    started = []

    def server(**settings):
        started.append(Server(tmp_path, api_keys=KEYS, workers=1, **settings).start().wait_for_readers())
        started[-1].http.headers.update(bearer("ann-key"))
        return started[-1]

    yield server
    for each in started:
        each.__exit__()


def stored(server):
    return list(server.data_dir.rglob("*.input"))


def test_a_reader_that_hangs_is_replaced_and_its_request_told_the_limit(start):
    server = start(max_read_seconds=2)
    for content in (SMALL, npy(losses(10_000)), LARGE):  # The second is more than the pipe to a reader holds.
        reader = hung(server.wait_for_readers())
        refusal = problem(server.http.post("/v1/comparisons", content=content), 413, "max_read_seconds")
        assert "FOLDWISE_MAX_READ_SECONDS" in refusal["detail"] and not alive(reader) and not stored(server)
        server.http.post("/v1/readings", content=SMALL).raise_for_status()


def test_while_an_owners_readers_hang_the_others_go_on(start):
    server = start(max_readers=2, max_read_seconds=600)
    reader = hung(server)
    with ThreadPoolExecutor(12) as pool:
        anns = [pool.submit(server.http.post, "/v1/comparisons", content=LARGE) for _ in range(4)]
        until(lambda: len(stored(server)) == 4)
        assert succeeded(server.http, headers=BOB) and server.http.get("/healthz").is_success
        assert not any(each.done() for each in anns), "Ann was given the reader that is left for others"
        reader.kill()
        assert sorted(each.result().status_code for each in anns) == [202, 202, 202, 503]
    assert len({each.nice() for each in server.readers()}) == 2, "only the reader of Ann's crowd gives way"
    until(lambda: len({each.nice() for each in server.readers()}) == 1)


def test_an_owners_second_request_leaves_the_last_ready_reader_to_the_others(start):
    server = start(max_readers=3, max_read_seconds=600)
    reader, warm = hung(server), server.readers()
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(server.http.post, "/v1/comparisons", content=LARGE)
        until(lambda: stored(server))
        [spare] = [each for each in warm if each.pid != reader.pid]
        spare.suspend()  # It would never answer, if Ann were given it.
        server.http.post("/v1/readings", content=SMALL).raise_for_status()
        spare.resume()
        reader.kill()
        assert first.result().status_code == 503


def test_a_file_that_takes_too_much_memory_costs_only_its_reader(start):
    server = start(max_read_memory=400 * 2**20)
    before = set(server.readers())
    bomb = gzip.compress(b"0.125,0.25\n" * 2**20) * 80
    refusal = problem(server.http.post("/v1/comparisons", content=bomb), 413, "max_read_memory")
    assert "FOLDWISE_MAX_READ_MEMORY" in refusal["detail"] and sum(not alive(each) for each in before) == 1
    assert succeeded(server.http) and succeeded(server.http, headers=BOB)


def test_a_job_whose_reader_dies_while_computing_it_goes_to_a_worker(start):
    server = start(shortcut_seconds=600, max_readers=1)
    (reader,) = server.readers()
    idle = reader.cpu_times().user
    with ThreadPoolExecutor() as pool:
        job = pool.submit(succeeded, server.http, npy(losses(300, 300)), draws=1_000_000)
        until(lambda: reader.cpu_times().user > idle + 0.3)
        reader.kill()
        assert job.result()["attempts"] == 1 and server.events("reader_lost")


def test_an_input_does_not_outlive_a_server_that_was_killed_while_reading_it(start):
    server = start()
    hung(server)
    with ThreadPoolExecutor() as pool:
        pool.submit(server.http.post, "/v1/comparisons?wait=60", content=LARGE)
        until(lambda: stored(server))
        server.kill()
    server.start()
    until(lambda: not stored(server))
    assert server.http.get("/v1/jobs").json()["jobs"] == []


def test_the_api_process_never_loads_a_parser_or_the_engine(server):
    path = f"/v1/jobs/{succeeded(server.http, csv(losses()))['id']}"
    for each in ("/", f"{path}/report", f"{path}/result?format=csv", f"{path}/input"):
        server.http.get(each).raise_for_status()
    libraries = " ".join(each.path for each in psutil.Process(server.process.pid).memory_maps())
    assert [name for name in ("msgspec", "polars", "scipy", "numba") if name in libraries] == ["msgspec"]
