"""Talking to the service without doing any I/O, so that one piece of logic serves both clients.

An operation is a generator. It yields what it needs done, and is sent the outcome.
"""

import logging
import random
import time
from collections.abc import Callable, Generator
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, TypeVar

import httpx
from pydantic import BaseModel, ValidationError

from foldwise.client.errors import ServiceError, address, refusal

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)

Step = httpx.Request | float | Callable[[], Any]
"""A request to send, seconds to sleep, or blocking work. A request's outcome is its response or its error."""
Steps = Generator[Step, Any, T]

_PASSING = (429, 502, 503, 504)
_log = logging.getLogger("foldwise.client")


def response_to(request: httpx.Request, retries: int) -> Steps[httpx.Response]:
    """A successful response. Only requests that are safe to repeat come here."""
    attempt = 0
    while True:
        outcome: httpx.Response | httpx.RequestError = yield request
        if isinstance(outcome, httpx.Response):
            # The attempt whose answer was lost may have been the one that deleted it.
            already_deleted = attempt > 0 and request.method == "DELETE" and outcome.status_code == 404
            if outcome.is_success or already_deleted:
                return outcome
            if outcome.status_code not in _PASSING or attempt >= retries:
                raise refusal(outcome)
        elif attempt >= retries:
            cause = str(outcome) or type(outcome).__name__
            raise ServiceError(f"No answer from {address(request.url)}: {cause}", code="unreachable") from outcome
        if attempt == 0:  # The retries can take a while, and a wrong address shouldn't look like a slow job.
            trouble = f"Status {outcome.status_code}" if isinstance(outcome, httpx.Response) else "No answer"
            _log.warning("%s from %s; trying up to %d more times.", trouble, address(request.url), retries)
        yield _pause(outcome, attempt)
        attempt += 1


def _pause(outcome: httpx.Response | httpx.RequestError, attempt: int) -> float:
    asked = outcome.headers.get("Retry-After", "") if isinstance(outcome, httpx.Response) else ""
    if asked.isdecimal():
        return float(asked)
    with suppress(ValueError):
        return max(parsedate_to_datetime(asked).timestamp() - time.time(), 0.0)
    # Jitter keeps clients that failed together from returning together.
    return min(0.25 * 2.0**attempt, 10) * random.uniform(0.75, 1.25)


def parsed(response: httpx.Response, model: type[M]) -> M:
    try:
        return model.model_validate_json(response.content)
    except ValidationError as error:
        detail = f"The answer from {address(response.url)} is not that of a foldwise service of this version."
        raise ServiceError(detail, code="unexpected_answer") from error
