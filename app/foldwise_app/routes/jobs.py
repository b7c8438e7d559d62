"""The routes of stored jobs."""

from functools import partial
from typing import Annotated, Literal

import msgspec
from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse

from foldwise_app import downloads, openapi, problems, reading, report
from foldwise_app.dependencies import Caller, Jobs, caller_of, check_query, jobs_of, wait_of
from foldwise_app.routes import job_response, json_response
from foldwise_core.jobs import Job, JobPage, Status
from foldwise_core.results import Result
from foldwise_workers import inputs
from foldwise_workers.documents import document

router = APIRouter(prefix="/v1/jobs", tags=["Jobs"], responses=problems.documented(404, 422))


@router.get("", response_model=JobPage)
async def list_jobs(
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
    return json_response(await jobs.page(caller.owner, limit, cursor, status or (), tag or ()))


@router.get("/{id}", response_model=Job, openapi_extra={"parameters": [openapi.WAIT]})
async def get_job(id: str, request: Request) -> Response:
    """The job, with its result once it has one."""
    check_query(request, ("wait",))
    jobs, wait = jobs_of(request), wait_of(request)
    return job_response(await jobs.ended(await jobs.get(caller_of(request).owner, id), wait, request.receive))


@router.get(
    "/{id}/result",
    response_model=Result,
    responses={200: {"content": {"text/csv": {"schema": {"type": "string"}}}}} | problems.documented(409, 413, 429),
)
async def get_result(
    id: str, request: Request, caller: Caller, jobs: Jobs, format: Literal["json", "csv"] = "json"
) -> Response:
    """The result alone, or its table of models as CSV."""
    check_query(request, ("format",))
    job = await jobs.succeeded(caller.owner, id)
    if format == "json":
        return json_response(job.result)
    table = await jobs.readers.call(caller.owner, reading.table_of, job.result)
    return Response(table, media_type="text/csv", headers=downloads.named(f"foldwise-{job.id}.csv"))


@router.get("/{id}/report", response_class=HTMLResponse, responses=problems.documented(409, 413, 429))
async def get_report(id: str, caller: Caller, jobs: Jobs) -> Response:
    """One HTML page that needs no network."""
    job = msgspec.json.encode(document(await jobs.succeeded(caller.owner, id)))
    page = await jobs.readers.call(caller.owner, reading.report_of, job)
    return HTMLResponse(page, headers={"Content-Security-Policy": report.POLICY})


@router.get(
    "/{id}/input",
    response_class=Response,
    responses={200: {"content": {f"application/{kind}": {"schema": openapi.FILE} for kind in ("octet-stream", "zip")}}}
    | problems.documented(410),
)
async def get_input(id: str, caller: Caller, jobs: Jobs) -> Response:
    """The very bytes that were sent, or a zip of them if there were several files."""
    job = await jobs.get(caller.owner, id)
    source = await jobs.input_threads.run(caller.owner, jobs.verified_input, job)
    return downloads.response(job.id, inputs.entries(job.inputs), source, partial(jobs.input_threads.run, caller.owner))


@router.delete("/{id}/input", status_code=204, responses=problems.documented(409))
async def purge_input(id: str, caller: Caller, jobs: Jobs) -> None:
    """Remove the stored input, and keep the result and the hashes."""
    await jobs.purge(caller.owner, id)


@router.post("/{id}/cancel", response_model=Job, responses=problems.documented(409))
async def cancel_job(id: str, caller: Caller, jobs: Jobs) -> Response:
    """Stop the job, queued or running."""
    return job_response(await jobs.cancel(caller.owner, id))


@router.delete("/{id}", status_code=204)
async def delete_job(id: str, caller: Caller, jobs: Jobs) -> None:
    """Remove the job and its stored input, stopping it if need be."""
    await jobs.delete(caller.owner, id)
