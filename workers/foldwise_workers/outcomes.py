"""How a job ended, as the values for its row."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import msgspec

from foldwise_core.errors import FoldwiseError
from foldwise_workers.errors import UnavailableError
from foldwise_workers.logs import log

if TYPE_CHECKING:
    from foldwise_core.results import Result

Outcome = dict[str, Any]


def outcome(job_id: str, compute: Callable[[], "Result"]) -> Outcome:
    """Every job runs through this, in a worker or, if it is quick, in a reader."""
    try:
        result = compute()
        document, summary = result.model_dump_json().encode(), msgspec.json.encode(result.summary)
    except UnavailableError:
        raise
    except FoldwiseError as error:
        return failure(error.code, error.detail)
    except MemoryError:
        log.warning("job_out_of_memory", job_id=job_id)
        detail = "The job ran out of memory. Send fewer rows or models, or give the workers more."
        return failure("out_of_memory", detail)
    except Exception:
        log.exception("job_crashed", job_id=job_id)
        detail = "The job met a fault in foldwise. The server's log has the place, under the job's id."
        return failure("internal_error", detail)
    return {"status": "succeeded", "progress": 1.0, "summary": summary, "result": document}


def failure(code: str, detail: str) -> Outcome:
    return {"status": "failed", "error": msgspec.json.encode({"code": code, "detail": detail})}
