"""A route parses, calls the job service and returns."""

from collections.abc import Mapping

import msgspec
from fastapi import Response

from foldwise_workers.database import Record
from foldwise_workers.documents import document
from foldwise_workers.schema import ENDED


def json_response(body: bytes, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(body + b"\n", status, headers, "application/json")


def job_response(job: Record, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    retry = {} if job.status in ENDED and status == 200 else {"Retry-After": "1"}
    return json_response(msgspec.json.encode(document(job)), status, {**retry, **(headers or {})})
