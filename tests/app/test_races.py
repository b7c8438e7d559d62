import asyncio
from contextlib import closing

import pytest

from foldwise_app.accepting import Submission
from foldwise_app.problems import RequestError
from foldwise_app.service import JobService
from foldwise_workers.settings import Settings
from tests.jobs import LARGE, SMALL


@pytest.mark.parametrize("content", [SMALL, LARGE], ids=["small", "large"])
def test_an_input_that_goes_after_its_job_was_looked_up_is_not_said_to_be_lost(tmp_path, content):
    async def refusals(service):
        async with service.intake.spool("ann") as spool:
            spool.begin("")
            spool.write(content)
            job = await service.submit(Submission("ann", "comparison", spool, {}))
        found = []
        for remove in (service.store.purge, service.store.delete):
            remove(job.id)
            with pytest.raises(RequestError) as raised:
                service.verified_input(job)
            found.append((raised.value.status, raised.value.code))
        return found

    settings = Settings(data_dir=tmp_path, database_url=None, broker_url=None, storage_url=None)
    with closing(JobService(settings)) as service:
        service.store.database.migrate()
        assert asyncio.run(refusals(service)) == [(410, "input_purged"), (404, "job_not_found")]
