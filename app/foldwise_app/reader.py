"""The life of one reader's process: it takes a call from the API, and sends back each answer."""

import gc
import math
import pickle
import signal
from collections.abc import Callable, Iterator
from contextlib import suppress
from io import BytesIO
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle
from pathlib import Path
from typing import Any, NamedTuple

from structlog.contextvars import bound_contextvars

from foldwise_app import reading
from foldwise_core.errors import FoldwiseError, InputError, LimitError
from foldwise_core.uploads import Upload
from foldwise_workers import inputs
from foldwise_workers.logs import log
from foldwise_workers.settings import Settings

_MAX_DETAIL, _MAX_WAYS_BYTES = 10_000, 2**22


class Call(NamedTuple):
    work: Callable[..., Iterator[Any]]
    args: tuple[Any, ...]
    entries: list[inputs.Entry] | None
    inline: bytes | None
    """The uploads that `entries` lists. If they are not here, their open file follows through the pipe."""
    log_context: dict[str, Any]


def too_slow(settings: Settings) -> LimitError:
    return LimitError(
        f"Reading the input took longer than the limit of {settings.max_read_seconds:g} seconds. Send less or a "
        "plainer file, such as Parquet or .npy, or raise FOLDWISE_MAX_READ_SECONDS on the server.",
        code="max_read_seconds",
    )


def too_large(settings: Settings) -> LimitError:
    return LimitError(
        f"Reading the input took more memory than there is, or than the limit of {settings.max_read_memory:,} bytes. "
        "Send less or a plainer file, such as .npy, or raise FOLDWISE_MAX_READ_MEMORY on the server.",
        code="max_read_memory",
    )


def serve(settings: Settings, pipe: Connection) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # Sent to the whole group, it must not cut short a request.
    with suppress(OSError):  # If memory runs out, Linux is to kill a reader and not the API.
        Path("/proc/self/oom_score_adj").write_text("1000")
    reading.load()
    gc.freeze()  # Or each full collection would walk the imported libraries.
    gc.set_threshold(100_000)  # Or a JSON body's rows would be walked again and again as they are parsed.
    log.info("reader_ready")
    with suppress(EOFError, BrokenPipeError, ConnectionResetError):
        pipe.send(True)
        while True:
            pipe.send(_answer(pipe.recv(), settings, pipe))
            gc.collect(1)  # An error's frames hold the input, and refer to one another.


def _answer(call: Call, settings: Settings, pipe: Connection) -> FoldwiseError | None:
    """Send each answer, and give the error that ended the work, if one did."""
    # The API enforces the caps. This ends a reader that is stuck in native code when the API is gone.
    signal.alarm(3 * math.ceil(settings.max_read_seconds))
    ending: FoldwiseError | None = None
    with bound_contextvars(**call.log_context):
        try:
            given = () if call.entries is None else (settings, _uploads(call, pipe))
            for answer in call.work(*given, *call.args):
                pipe.send(answer)
        except FoldwiseError as error:
            ending = _plain(error)
        except MemoryError:
            ending = too_large(settings)
        except Exception:
            log.exception("reader_crashed")
            detail = "The request met a fault in foldwise. The server's log has it under the answer's X-Request-ID."
            ending = FoldwiseError(detail, code="internal_error")
    signal.alarm(0)
    return ending


def _plain(error: FoldwiseError) -> FoldwiseError:
    """Of a class that the API can unpickle, and of a bounded size however long the names that it quotes."""
    kind = next(each for each in (LimitError, InputError, FoldwiseError) if isinstance(error, each))
    plain = kind(error.detail[:_MAX_DETAIL], code=error.code, option=error.option)
    if len(pickle.dumps([error.choices, error.questions])) <= _MAX_WAYS_BYTES:
        plain.choices, plain.questions = error.choices, error.questions
    return plain


def _uploads(call: Call, pipe: Connection) -> list[Upload]:
    with open(recv_handle(pipe), "rb") if call.inline is None else BytesIO(call.inline) as source:  # noqa: PTH123
        return inputs.uploads(source, call.entries or ())
