"""What is noted of each job that ends: a count, in the transaction that ends it, and then a line in the log."""

import math

from sqlalchemy import Connection, text

from foldwise_workers.database import Record
from foldwise_workers.logs import log

DURATIONS = (0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0, 1000.0, math.inf)
"""The upper edges, in seconds, by which ended jobs are counted."""

_COUNT = text(
    "INSERT INTO totals (kind, status, at_most, jobs, seconds) VALUES (:kind, :status, :at_most, 1, :seconds) "
    "ON CONFLICT (kind, status, at_most) "
    "DO UPDATE SET jobs = totals.jobs + 1, seconds = totals.seconds + excluded.seconds"
)


def count(connection: Connection, job: Record) -> None:
    seconds = _seconds(job)
    at_most = next(edge for edge in DURATIONS if seconds <= edge)
    connection.execute(_COUNT, {"kind": job.kind, "status": job.status, "at_most": at_most, "seconds": seconds})


def report(job: Record) -> None:
    log.info("job_ended", job_id=job.id, kind=job.kind, status=job.status, seconds=round(_seconds(job), 4))


def _seconds(job: Record) -> float:
    return float(job.finished_at - (job.started_at or job.finished_at))
