"""A job as the service shows it and the client reads it."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from foldwise_core.options import Kind
from foldwise_core.results import Result

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]


class InputFile(BaseModel):
    name: str
    bytes: int
    sha256: str
    part: Literal["file", "labels"] = "file"
    model: str | None = None


class JobError(BaseModel):
    code: str
    detail: str


class Job(BaseModel):
    id: str
    kind: Kind
    status: Status
    progress: float = Field(ge=0, le=1)
    attempts: int
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    parent_id: str | None = None
    tags: dict[str, str]
    error: JobError | None
    options: dict[str, Any]
    inputs: list[InputFile]
    input_purged: bool = False
    summary: str | None = Field(None, description="The result's summary, which a listing has too.")
    result: Result | None = Field(description="Null until the job succeeds, and in a listing.")


class JobPage(BaseModel):
    jobs: list[Job]
    next_cursor: str | None
