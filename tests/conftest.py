from contextlib import ExitStack

import pytest

from tests.jobs import KEYS, WEBHOOK_SECRET, WORKERS_ONLY, bearer
from tests.processes import Server
from tests.stack import Stack


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """A real embedded `foldwise serve` with no keys: `.url`, and `.http`, an httpx client for it."""
    with Server(tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.fixture(scope="session", params=["embedded", "shortcut", pytest.param("celery", marks=pytest.mark.services)])
def service(request, tmp_path_factory):
    """The API in each mode, with `tests.jobs.KEYS` and one worker beside the small one. `.http` is Ann's.

    Only in the mode "shortcut" do readers compute quick jobs, so that the others try the workers.
    """
    folder = tmp_path_factory.mktemp(request.param)
    env = {"FOLDWISE_WEBHOOK_HOSTS": "127.0.0.1", "FOLDWISE_WEBHOOK_SECRET": WEBHOOK_SECRET}
    if request.param != "shortcut":
        env |= WORKERS_ONLY
    with ExitStack() as running:
        if request.param != "celery":
            api = host = running.enter_context(Server(folder, env=env, api_keys=KEYS, workers=1))
        else:
            stack = running.enter_context(Stack(folder, KEYS))
            host = running.enter_context(stack.worker(FOLDWISE_WORKERS="1"))
            api = running.enter_context(stack.api(**env))
        api.worker_host = host.wait_for_workers()
        api.http.headers.update(bearer("ann-key"))
        yield api
