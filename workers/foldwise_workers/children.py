"""Child processes that never outlive their parent.

They are spawned, not forked: Polars' threads do not survive a fork.
"""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

import psutil

from foldwise_workers import logs

SPAWN = multiprocessing.get_context("spawn")


def start(log_level: str, main: Callable[..., None], *args: Any) -> tuple[BaseProcess, Connection]:
    """A process that runs `main(*args, pipe)`, and the other end of that pipe."""
    ours, theirs = SPAWN.Pipe()
    process = SPAWN.Process(target=_run, args=(log_level, main, *args, theirs), daemon=True)
    with theirs:
        process.start()
    return process, ours


def lower_priority(process: BaseProcess) -> None:
    """Have it give way to the other processes for the cores. Only root could undo this."""
    with suppress(psutil.Error, OSError):
        # On Linux each thread has a priority of its own, which the threads that it starts inherit.
        child = psutil.Process(process.pid)
        for number in [thread.id for thread in child.threads()] if psutil.LINUX else [child.pid]:
            os.setpriority(os.PRIO_PROCESS, number, os.getpriority(os.PRIO_PROCESS, 0) + 10)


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
