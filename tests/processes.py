"""Real foldwise processes, and the servers that they use, for tests and benchmarks. All listen on loopback."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress

import httpx
import psutil

FOLDWISE = [sys.executable, "-m", "foldwise"]
MORTAL = [setpriv, "--pdeathsig", "KILL"] if (setpriv := shutil.which("setpriv")) else []
"""Before a command: Linux then kills it with the thread that started it, even if a test run is itself killed."""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def until(condition, seconds=60, what="the condition"):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(0.03)
    return value


def environment(**settings):
    """This process's environment, with these FOLDWISE_* settings and no others."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("FOLDWISE_", "AWS_"))}
    return inherited | {f"FOLDWISE_{name.upper()}": str(value) for name, value in settings.items()}


class Process:
    """A program that can be killed and started again. Its output goes to the file `log`."""

    def __init__(self, command, log, env=None, **popen):
        self.command, self.log, self.env, self.popen = [str(each) for each in command], log, env, popen
        self.process = None

    def ready(self):
        return True

    def launch(self):
        self.log.parent.mkdir(parents=True, exist_ok=True)
        with self.log.open("ab") as output:
            self._log_start = output.tell()
            self.process = subprocess.Popen(
                MORTAL + self.command, env=self.env, stdout=output, stderr=output, start_new_session=True, **self.popen
            )
        return self

    def wait_until_ready(self):
        try:
            until(lambda: self.process.poll() is not None or self.ready(), 180, self.command)
            assert self.process.poll() is None, self.output()
        except BaseException:
            self.kill()
            raise
        return self

    def start(self):
        return self.launch().wait_until_ready()

    def output(self):
        """What it has written since it was last started."""
        return self.log.read_bytes()[self._log_start :].decode(errors="replace")

    def descendants(self):
        with suppress(psutil.NoSuchProcess):
            return psutil.Process(self.process.pid).children(recursive=True)
        return []

    def kill(self):
        """SIGKILL for it and all that it started, as when a machine is lost."""
        if self.process.poll() is None:
            self.process.send_signal(signal.SIGSTOP)
            others = self.descendants()
            self.process.kill()
            for each in others:
                with suppress(psutil.NoSuchProcess):
                    each.kill()
            self.process.wait()
            until(lambda: not any(map(alive, others)))

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class Foldwise(Process):
    def events(self, name):
        """The lines of its log that tell of this event."""
        return [json.loads(line) for line in self.output().splitlines() if f'"event": "{name}"' in line]

    def _living(self, event):
        pids = {line["pid"] for line in self.events(event)}
        return [each for each in self.descendants() if each.pid in pids and alive(each)]

    def workers(self):
        return self._living("worker_started")

    def readers(self):
        return self._living("reader_started")

    def wait_for_readers(self):
        until(lambda: len(self.events("reader_ready")) >= max(1, len(self.events("reader_started"))), 180)
        return self

    def wait_for_workers(self):
        def warm():
            output = self.output()
            return output.count("worker_ready") >= max(2, output.count("worker_started"))

        until(warm, 180, "the workers")
        return self


class Server(Foldwise):
    """`foldwise serve` on a free port, with `http` as a client for it."""

    def __init__(self, folder, *, env=None, port=None, command=None, **settings):
        self.data_dir, port = folder / "data", port or free_port()
        self.url = f"http://127.0.0.1:{port}"
        self.http = httpx.Client(base_url=self.url, timeout=120, trust_env=False)
        env = environment(**{"data_dir": self.data_dir, **settings}) | (env or {})
        super().__init__(command or [*FOLDWISE, "serve", "--port", port], folder / f"serve-{port}.log", env)

    def ready(self):
        with suppress(httpx.TransportError):
            return self.http.get("/healthz").is_success
        return False

    def __exit__(self, *_):
        self.kill()
        self.http.close()
