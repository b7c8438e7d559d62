"""This checkout beside another: `python -m benchmarks.versions FOLDER`. They take turns, with a new seed each time."""

import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.inputs import KINDS, LARGE, LOPSIDED, WITH_PEERS, Case, name_of
from benchmarks.timing import print_table

# It runs on either checkout, so it takes nothing from these benchmarks. Linux's VmHWM is the peak memory in KiB.
CALLER = """
import sys, time, numpy as np, foldwise
from foldwise_core import engine
engine.warm_up()
losses = np.load(sys.argv[1])
folds = np.arange(len(losses)) % 10
for seed in sys.stdin:
    start = time.perf_counter()
    foldwise.compare(losses, folds=folds, seed=int(seed))
    print(time.perf_counter() - start, open("/proc/self/status").read().split("VmHWM:")[1].split()[0], flush=True)
"""


def caller(checkout: Path, file: Path) -> subprocess.Popen[str]:
    path = os.pathsep.join(str(checkout / folder) for folder in (".", "core", "app", "workers"))
    command, pipe = [sys.executable, "-P", "-c", CALLER, str(file)], subprocess.PIPE
    return subprocess.Popen(command, env=os.environ | {"PYTHONPATH": path}, stdin=pipe, stdout=pipe, text=True)


def call(process: subprocess.Popen[str], seed: int) -> list[float]:
    assert process.stdin and process.stdout
    print(seed, file=process.stdin, flush=True)
    return list(map(float, process.stdout.readline().split()))


def row(case: Case, other: Path) -> list[str]:
    with TemporaryDirectory() as folder, ExitStack() as running:
        np.save(file := Path(folder) / "losses.npy", KINDS[case[2]](*case[:2]))
        callers = [running.enter_context(caller(checkout, file)) for checkout in (other, Path(__file__).parents[1])]
        turns: list[list[list[float]]] = []
        while len(turns) < 2 or sum(turn[0][0] for turn in turns) < 2:
            turns.append([call(process, len(turns)) for process in callers])
    seconds, peaks = np.median(turns, axis=0)[:, 0], np.max(turns, axis=0)[:, 1]
    times = [*(f"{1000 * each:,.1f}" for each in seconds), f"{seconds[1] / seconds[0]:.2f}"]
    return [name_of(case), *times, *(f"{each / 1024:,.0f}" for each in peaks), f"{peaks[1] / peaks[0]:.2f}"]


if __name__ == "__main__":
    header = ["Input", "Other, median ms", "This", "Ratio", "Other, peak MiB", "This", "Ratio"]
    print_table(header, (row(case, Path(sys.argv[1])) for case in WITH_PEERS + LARGE + LOPSIDED))
