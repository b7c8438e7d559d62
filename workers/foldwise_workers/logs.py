"""One JSON object a line on standard error. Nothing that a user sent goes in it."""

import logging
import os
import sys
import traceback
from contextlib import suppress
from pathlib import Path

import structlog
from structlog.typing import EventDict, FilteringBoundLogger, Processor

log: FilteringBoundLogger = structlog.get_logger()


class _Writer:
    def info(self, line: str) -> None:
        with suppress(OSError):  # A full disk or a closed pipe must not fail the work that is being logged.
            os.write(2, f"{line}\n".encode())

    warning = error = exception = info


def configure(level: str) -> None:
    steps: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("iso"),
        _without_message,
    ]
    structlog.configure(
        [*steps, structlog.processors.JSONRenderer()],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=_Writer,
        cache_logger_on_first_use=True,
    )
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(structlog.processors.JSONRenderer(), foreign_pre_chain=steps)
    )
    # Below warnings, libraries log whole URLs; the multipart parser quotes the body in its warnings too.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)


def _without_message(_logger: object, _method: str, event: EventDict) -> EventDict:
    """An exception's type and place. Its message may quote the input."""
    if raised := event.pop("exc_info", None):
        kind, _, trace = raised if isinstance(raised, tuple) else sys.exc_info()
        event["exception"] = getattr(kind, "__name__", None)
        event["stack"] = [
            f"{'/'.join(Path(frame.filename).parts[-2:])}:{frame.lineno} {frame.name}"
            for frame in traceback.extract_tb(trace, -12)
        ]
    return event
