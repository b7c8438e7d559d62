"""What can go wrong between a client and the service. Bad input raises the library's own `InputError`."""

import httpx
from pydantic import BaseModel, ValidationError

from foldwise_core.errors import FoldwiseError, InputError, LimitError, Question
from foldwise_core.jobs import Job


class ServiceError(FoldwiseError):
    """The service could not be reached, or could not do what was asked."""


class AuthError(ServiceError):
    """The key is missing or wrong, or may not do this (HTTP 401, 403)."""


class NotFoundError(ServiceError):
    """The key's owner has no such job, or its input was purged (HTTP 404, 410)."""


class ConflictError(ServiceError):
    """The job's status doesn't allow this, as with the report of a job that is still running (HTTP 409)."""


class BusyError(ServiceError):
    """The service's queue stayed full through every retry (HTTP 429)."""


class JobFailedError(ServiceError):
    """The job failed or was cancelled."""

    def __init__(self, job: Job) -> None:
        outcome = f"failed: {job.error.detail}" if job.status == "failed" and job.error else "was cancelled."
        super().__init__(f"Job {job.id} {outcome}", code=job.error.code if job.error else job.status)
        self.job = job


class WaitTimeoutError(ServiceError, TimeoutError):
    """The job did not end in time. It carries on, and can be waited for again."""

    def __init__(self, job: Job) -> None:
        super().__init__(f"Job {job.id} is still {job.status}. Wait for it again, or cancel it.", code="timeout")
        self.job = job


_BY_STATUS: dict[int, type[FoldwiseError]] = {
    401: AuthError,
    403: AuthError,
    404: NotFoundError,
    409: ConflictError,
    410: NotFoundError,
    413: LimitError,
    422: InputError,
    429: BusyError,
}


class _Problem(BaseModel):
    detail: str
    code: str
    option: str | None = None
    choices: list[str] = []
    questions: list[Question] = []


def refusal(response: httpx.Response) -> FoldwiseError:
    """The error for a response that is no success, with the service's own message."""
    try:
        problem = _Problem.model_validate_json(response.content)
    except ValidationError:  # A proxy answered, or something that is not foldwise.
        status = f"{response.status_code} {response.reason_phrase}"
        problem = _Problem(detail=f"{address(response.url)} answered {status}.", code="http_error")
    kind = _BY_STATUS.get(response.status_code, ServiceError)
    return kind(**dict(problem))


def address(url: httpx.URL) -> str:
    """Without any password that the URL holds."""
    return f"{url.scheme}://{url.netloc.decode()}{url.path}"
