import pytest

from tests.processes import Server


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """A real embedded `foldwise serve` with no keys: `.url`, and `.http`, an httpx client for it."""
    with Server(tmp_path_factory.mktemp("server")) as running:
        yield running
