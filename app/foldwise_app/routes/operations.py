"""The routes for orchestrators and monitoring."""

from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from pydantic import BaseModel

from foldwise_app.dependencies import Jobs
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
def readiness(jobs: Jobs) -> Health:
    """The database and the storage take writes, so a job can be stored, whether or not a worker is up."""
    jobs.store.probe()
    return Health()


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(request: Request) -> Response:
    """In Prometheus' text format."""
    return Response(generate_latest(request.app.state.metrics.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)
