"""What routes and pages need of a request.

Most ask for it in their signatures. Those on every job's path call these functions themselves, since FastAPI takes
longer to resolve a dependency than they take to run.
"""

import math
import re
from collections.abc import Sequence
from typing import Annotated

from fastapi import Depends, Request

from foldwise_app.guard import Identity
from foldwise_app.service import JobService
from foldwise_core.errors import InputError, suggestion

MAX_WAIT = 600


def caller_of(request: Request) -> Identity:
    caller: Identity = request.scope["foldwise.caller"]
    return caller


def jobs_of(request: Request) -> JobService:
    jobs: JobService = request.app.state.jobs
    return jobs


def wait_of(request: Request) -> float:
    """The seconds for which the reply may be held."""
    asked = request.query_params.get("wait")
    if asked is None:
        preferences = ",".join(request.headers.getlist("prefer"))
        preferred = re.search(r'(?i)(?:^|,) *wait *= *"?([0-9]+(\.[0-9]+)?)', preferences)
        return min(float(preferred[1]), MAX_WAIT) if preferred else 0
    try:
        if 0 <= (seconds := float(asked)) < math.inf:
            return min(seconds, MAX_WAIT)
    except ValueError:
        pass
    detail = f"wait={asked[:100]!r} is not valid: give a number of seconds, such as wait=30."
    raise InputError(detail, code="invalid_option", option="wait")


def check_query(request: Request, known: Sequence[str]) -> None:
    """Ignoring a misspelt parameter would answer another question than was asked."""
    for name in request.query_params:
        if name not in known:
            detail = f"This route has no parameter {name[:100]!r}.{suggestion(name, known)}"
            raise InputError(detail, code="unknown_option", choices=known)


# Async, which saves each a thread.
async def _caller(request: Request) -> Identity:
    return caller_of(request)


async def _jobs(request: Request) -> JobService:
    return jobs_of(request)


Caller = Annotated[Identity, Depends(_caller)]
Jobs = Annotated[JobService, Depends(_jobs)]
