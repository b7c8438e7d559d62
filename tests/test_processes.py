import subprocess
import sys

import psutil
import pytest

from tests.processes import MORTAL, alive, until
from tests.stack import ROOT

RUN = """
import pathlib, sys
from tests.processes import Process
with Process(["sleep", "100"], pathlib.Path(sys.argv[1])) as program:
    print(program.process.pid, flush=True)
    input()
"""


@pytest.mark.skipif(not MORTAL, reason="needs Linux's setpriv")
def test_a_test_run_that_is_killed_leaves_no_server_behind(tmp_path):
    command = [sys.executable, "-c", RUN, tmp_path / "log"]
    with subprocess.Popen(command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
        server = psutil.Process(int(run.stdout.readline()))
        until(lambda: server.name() == "sleep")
        run.kill()
    until(lambda: not alive(server), 10)
