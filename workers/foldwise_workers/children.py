"""Child processes that never outlive their parent.

They are spawned, not forked: Polars' threads do not survive a fork.
"""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

from foldwise_workers import logs

SPAWN = multiprocessing.get_context("spawn")


def start(log_level: str, main: Callable[..., None], *args: Any) -> tuple[BaseProcess, Connection]:
    """A process that runs `main(*args, pipe)`, and the other end of that pipe."""
    ours, theirs = SPAWN.Pipe()
    process = SPAWN.Process(target=_run, args=(log_level, main, *args, theirs), daemon=True)
    with theirs:
        process.start()
    return process, ours


def _run(log_level: str, main: Callable[..., None], *args: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group; the parent decides.
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    logs.configure(log_level)
    main(*args)


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
