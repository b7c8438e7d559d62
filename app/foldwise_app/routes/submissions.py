"""The routes that take input."""

from typing import Any

from fastapi import APIRouter, Request, Response

from foldwise_app import openapi, problems, reading
from foldwise_app.accepting import Submission
from foldwise_app.dependencies import Caller, Jobs, caller_of, jobs_of, wait_of
from foldwise_app.routes import job_response, json_response
from foldwise_core.jobs import Job
from foldwise_core.options import Kind
from foldwise_workers.database import Record
from foldwise_workers.schema import ENDED

router = APIRouter(prefix="/v1", tags=["Submit"], responses=problems.documented(408, 413, 415, 422, 429))

_ANSWERS: dict[int | str, dict[str, Any]] = {
    200: {"model": Job, "description": "The job ended within `wait`, whatever its status."},
    202: {"model": Job, "description": "The input is valid and safely stored. `Location` is the job."},
}
_KINDS: dict[Kind, tuple[str, str]] = {
    "comparison": ("/comparisons", "Compare models, from their losses or predictions"),
    "density": ("/densities", "Choose the number of terms of a density estimate"),
    "stability": ("/stability-checks", "Compare models and rate the stability of each"),
}


def _add_submission_route(kind: Kind, path: str, summary: str) -> None:
    @router.post(
        path, name=f"submit_{kind}", summary=summary, responses=_ANSWERS, openapi_extra=openapi.submission(kind)
    )
    async def submit(request: Request) -> Response:
        wait = wait_of(request)  # First, so that a bad one stores nothing.
        return await _answer(request, await _submitted(request, kind, wait), wait)


for _kind, (_path, _summary) in _KINDS.items():
    _add_submission_route(_kind, _path, _summary)


@router.post("/readings", response_model=reading.ReadingAnswer, openapi_extra=openapi.reading("comparison"))
async def read_input(request: Request, caller: Caller, jobs: Jobs) -> Response:
    """How a comparison would read this input. Nothing is stored."""
    async with jobs.intake.received(request, caller.owner) as (spool, given):
        return json_response(await jobs.readers.call(caller.owner, reading.describe, given, spool=spool))


@router.post("/jobs/{id}/rerun", responses=_ANSWERS | problems.documented(404, 410), openapi_extra=openapi.rerun())
async def rerun_job(id: str, request: Request, caller: Caller, jobs: Jobs) -> Response:
    """A new job on the same input. Options, in the body or the query, replace the parent's; null resets one."""
    wait = wait_of(request)
    given = await jobs.intake.options(request, caller.owner)
    return await _answer(request, await jobs.rerun(caller.owner, id, given, _key(request), wait), wait)


def _key(request: Request) -> str | None:
    return request.headers.get("idempotency-key") or None


async def _submitted(request: Request, kind: Kind, wait: float) -> Record:
    """Apart from the route, so that the uploads are freed before the wait."""
    jobs, owner = jobs_of(request), caller_of(request).owner
    async with jobs.intake.received(request, owner) as (spool, given):
        return await jobs.submit(Submission(owner, kind, spool, given, _key(request), wait=wait))


async def _answer(request: Request, job: Record, wait: float) -> Response:
    job = await jobs_of(request).ended(job, wait, request.receive)
    location = f"{request.scope['root_path']}/v1/jobs/{job.id}"
    return job_response(job, 200 if wait and job.status in ENDED else 202, {"Location": location})
