import pytest

from foldwise_workers.settings import Settings
from foldwise_workers.store import Store
from tests.stack import Postgres


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    variables = {"POSTGRES_USER": "test", "POSTGRES_PASSWORD": "test", "POSTGRES_DB": "test"}
    with Postgres(tmp_path_factory.mktemp("postgres"), variables) as running:
        yield running


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.services)])
def store(request, tmp_path):
    url = None
    if request.param == "postgresql":
        url = request.getfixturevalue("postgres").create(tmp_path.name.lower())
    opened = Store(Settings(data_dir=tmp_path, database_url=url, broker_url=None, storage_url=None))
    opened.database.migrate()
    yield opened
    opened.database.close()
