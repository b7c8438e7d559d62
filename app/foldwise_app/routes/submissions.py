"""The routes that take input."""

from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from foldwise_app import bodies, openapi, problems
from foldwise_app.accepting import Submission
from foldwise_app.dependencies import Caller, IdempotencyKey, Jobs, Wait
from foldwise_app.routes import job_response, json_response
from foldwise_app.service import JobService
from foldwise_core import tables
from foldwise_core.jobs import Job
from foldwise_core.options import Kind
from foldwise_core.results import Reading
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


class ReadingAnswer(BaseModel):
    reading: Reading
    options: dict[str, Any] = Field(description="Options that pin this reading.")
    models: list[str]


def _add_submission_route(kind: Kind, path: str, summary: str) -> None:
    @router.post(
        path, name=f"submit_{kind}", summary=summary, responses=_ANSWERS, openapi_extra=openapi.submission(kind)
    )
    async def submit(request: Request, caller: Caller, jobs: Jobs, wait: Wait, key: IdempotencyKey = None) -> Response:
        return await _answer(request, jobs, await _submitted(request, jobs, caller.owner, kind, key), wait)


for _kind, (_path, _summary) in _KINDS.items():
    _add_submission_route(_kind, _path, _summary)


@router.post("/readings", response_model=ReadingAnswer, openapi_extra=openapi.submission("comparison"))
async def read_input(request: Request, jobs: Jobs) -> Response:
    """How a comparison would read this input. Nothing is stored."""
    async with jobs.intake.received(request) as (uploads, given):
        options, evidence = await jobs.reading(tables.read_uploads, uploads, given, jobs.settings)
    pinned = tables.pinned(options, evidence)
    answer = ReadingAnswer(reading=evidence.reading, options=pinned, models=list(evidence.models))
    return json_response(answer.model_dump_json().encode())


@router.post("/jobs/{id}/rerun", responses=_ANSWERS | problems.documented(404, 410), openapi_extra=openapi.rerun())
async def rerun_job(
    id: str, request: Request, caller: Caller, jobs: Jobs, wait: Wait, key: IdempotencyKey = None
) -> Response:
    """A new job on the same input. Options, in the body or the query, replace the parent's; null resets one."""
    given = await bodies.body_options(request, jobs.settings) | bodies.query_options(request)
    return await _answer(request, jobs, await jobs.rerun(caller.owner, id, given, key or None), wait)


async def _submitted(request: Request, jobs: JobService, owner: str, kind: Kind, key: str | None) -> Record:
    """Apart from the route, so that the uploads are freed before the wait."""
    async with jobs.intake.received(request) as (uploads, given):
        return await jobs.submit(Submission(owner, kind, uploads, given, key or None))


async def _answer(request: Request, jobs: JobService, job: Record, wait: float) -> Response:
    job = await jobs.wait_for_new(job, wait)
    location = f"{request.scope['root_path']}/v1/jobs/{job.id}"
    return job_response(job, 200 if wait and job.status in ENDED else 202, {"Location": location})
