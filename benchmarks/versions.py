"""This checkout beside another: `python -m benchmarks.versions FOLDER [PATTERN]`, for the inputs whose names match.

They take turns, with a new seed each time. On a busy machine, trust the processor's time over the clock's.
"""

import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.inputs import KINDS, Case, matching, name_of
from benchmarks.timing import print_table
from foldwise_core.evidence import Floats

# It runs on either checkout, so it takes nothing from these benchmarks. Linux's VmHWM is the peak memory in KiB.
CALLER = """
import sys, time, numpy as np, foldwise
from foldwise_core import engine
engine.warm_up()
losses = np.load(sys.argv[1])
folds = np.arange(len(losses)) % 10
for seed in sys.stdin:
    start, used = time.perf_counter(), time.process_time()
    foldwise.compare(losses, folds=folds, seed=int(seed))
    times = time.perf_counter() - start, time.process_time() - used
    print(*times, open("/proc/self/status").read().split("VmHWM:")[1].split()[0], flush=True)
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
        while len(turns) < 2 or sum(turn[0][1] for turn in turns[1:]) < 1:
            turns.append([call(process, len(turns)) for process in callers])
    peaks = np.max(turns, axis=0)[:, 2] / 1024
    seconds, used, _ = np.mean(turns[1:], axis=0).T  # The first call also loads what the process has put off.
    return [name_of(case), *compared(1000 * seconds, ",.1f"), f"{used[1] / used[0]:.2f}", *compared(peaks, ",.0f")]


def compared(both: Floats, form: str) -> list[str]:
    return [*(format(each, form) for each in both), f"{both[1] / both[0]:.2f}"]


if __name__ == "__main__":
    header = ["Input", "Other, mean ms", "This", "Ratio", "In processor time", "Other, peak MiB", "This", "Ratio"]
    print_table(header, (row(case, Path(sys.argv[1])) for case in matching(*sys.argv[2:])))
