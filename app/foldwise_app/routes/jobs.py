"""The routes of stored jobs."""

from typing import Annotated, Literal

import msgspec
from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse

from foldwise_app import downloads, openapi, problems, report
from foldwise_app.dependencies import Caller, Jobs, caller_of, check_query, jobs_of, wait_of
from foldwise_app.routes import job_response, json_response
from foldwise_core import display
from foldwise_core.jobs import Job, JobPage, Status
from foldwise_core.results import Result
from foldwise_workers.documents import document

router = APIRouter(prefix="/v1/jobs", tags=["Jobs"], responses=problems.documented(404, 422))


@router.get("", response_model=JobPage)
def list_jobs(
    request: Request,
    caller: Caller,
    jobs: Jobs,
    limit: Annotated[int, Query(ge=1, le=1000)] = 50,
    cursor: Annotated[str | None, Query(description="The last page's `next_cursor`.")] = None,
    status: Annotated[list[Status] | None, Query(description="Any of these.")] = None,
    tag: Annotated[list[str] | None, Query(max_length=64, description="All of these: `key=value` or `key`.")] = None,
) -> Response:
    """Newest first, each with its `summary` in place of its `result`."""
    check_query(request, ("limit", "cursor", "status", "tag"))
    return json_response(jobs.page(caller.owner, limit, cursor, status or (), tag or ()))


@router.get("/{id}", response_model=Job, openapi_extra={"parameters": [openapi.WAIT]})
async def get_job(id: str, request: Request) -> Response:
    """The job, with its result once it has one."""
    check_query(request, ("wait",))
    return job_response(await jobs_of(request).wait(caller_of(request).owner, id, wait_of(request)))


@router.get(
    "/{id}/result",
    response_model=Result,
    responses={200: {"content": {"text/csv": {}}}} | problems.documented(409),
)
def get_result(
    id: str, request: Request, caller: Caller, jobs: Jobs, format: Literal["json", "csv"] = "json"
) -> Response:
    """The result alone, or its table of models as CSV."""
    check_query(request, ("format",))
    job = jobs.succeeded(caller.owner, id)
    if format == "json":
        return json_response(job.result)
    table = display.to_csv(Result.model_validate_json(job.result))
    return Response(table, media_type="text/csv", headers=downloads.named(f"foldwise-{job.id}.csv"))


@router.get("/{id}/report", response_class=HTMLResponse, responses=problems.documented(409))
def get_report(id: str, caller: Caller, jobs: Jobs) -> Response:
    """One HTML page that needs no network."""
    job = Job.model_validate_json(msgspec.json.encode(document(jobs.succeeded(caller.owner, id))))
    assert job.result is not None
    return HTMLResponse(report.render(job.result, job), headers={"Content-Security-Policy": report.POLICY})


@router.get(
    "/{id}/input",
    response_class=Response,
    responses={200: {"content": {"application/octet-stream": {}, "application/zip": {}}}}
    | problems.documented(410, 429),
)
async def get_input(id: str, caller: Caller, jobs: Jobs) -> Response:
    """The very bytes that were sent, or a zip of them if there were several files."""
    job = await jobs.wait(caller.owner, id, 0)
    async with jobs.intake.turn(needed=not job.inline):
        return await jobs.reading(lambda: downloads.response(job.id, jobs.uploads(job)))


@router.delete("/{id}/input", status_code=204, responses=problems.documented(409))
def purge_input(id: str, caller: Caller, jobs: Jobs) -> None:
    """Remove the stored input, and keep the result and the hashes."""
    jobs.purge(caller.owner, id)


@router.post("/{id}/cancel", response_model=Job, responses=problems.documented(409))
def cancel_job(id: str, caller: Caller, jobs: Jobs) -> Response:
    """Stop the job, queued or running."""
    return job_response(jobs.cancel(caller.owner, id))


@router.delete("/{id}", status_code=204)
def delete_job(id: str, caller: Caller, jobs: Jobs) -> None:
    """Remove the job and its stored input, stopping it if need be."""
    jobs.delete(caller.owner, id)
