"""The routes for orchestrators and monitoring."""

from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from pydantic import BaseModel

from foldwise_app.dependencies import Caller, Jobs
from foldwise_core import __version__

router = APIRouter(tags=["Operations"])


class Health(BaseModel):
    status: Literal["ok"] = "ok"
    version: str = __version__


@router.get("/healthz", openapi_extra={"security": [{}]})
async def health() -> Health:
    """The process is alive."""
    return Health()


@router.get("/readyz", openapi_extra={"security": [{}]})
async def readiness(jobs: Jobs) -> Health:
    """The database and the storage take writes, so a job can be stored, whether or not a worker is up."""
    await jobs.threads.run("", jobs.store.probe)  # It needs no key, so it has no owner.
    return Health()


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(request: Request, caller: Caller, jobs: Jobs) -> Response:
    """In Prometheus' text format."""
    text = await jobs.threads.run(caller.owner, generate_latest, request.app.state.metrics.registry)
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)
