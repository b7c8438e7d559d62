"""What routes and pages ask for in their signatures. All are async, which saves each a thread."""

import re
from typing import Annotated

from fastapi import Depends, Header, Query, Request

from foldwise_app.guard import Identity
from foldwise_app.service import JobService

MAX_WAIT = 600


async def _caller(request: Request) -> Identity:
    caller: Identity = request.scope["foldwise.caller"]
    return caller


async def _jobs(request: Request) -> JobService:
    jobs: JobService = request.app.state.jobs
    return jobs


async def _wait(
    request: Request,
    wait: Annotated[
        float | None,
        Query(
            ge=0,
            allow_inf_nan=False,
            description=f"Hold the reply until the job ends, for this many seconds and {MAX_WAIT} at most. "
            "`Prefer: wait=SECONDS` does the same.",
            examples=[30],
        ),
    ] = None,
) -> float:
    if wait is None:
        preferences = ",".join(request.headers.getlist("prefer"))
        preferred = re.search(r'(?i)(?:^|,) *wait *= *"?([0-9]+(\.[0-9]+)?)', preferences)
        wait = float(preferred[1]) if preferred else 0
    return min(wait, MAX_WAIT)


Caller = Annotated[Identity, Depends(_caller)]
Jobs = Annotated[JobService, Depends(_jobs)]
Wait = Annotated[float, Depends(_wait)]
IdempotencyKey = Annotated[
    str | None, Header(alias="Idempotency-Key", description="A repeat with this key returns the first job.")
]
