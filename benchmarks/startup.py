"""The first answer after an install, beside the imports that it can't avoid and beside a script for each peer.

Every run has an empty numba cache. Python's bytecode is cached, as `pip install` leaves it.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.peers import PEERS
from benchmarks.timing import print_table
from foldwise_core import tables
from foldwise_core.options import Options
from tests.processes import Server

EXAMPLE = Path(__file__).parents[1] / "examples" / "predictions.csv"
LIBRARIES = "numpy, scipy.special, scipy.linalg, polars, pydantic.main, typer, rich.table, rich.console"
LARGE_CALL = "import foldwise, numpy; foldwise.compare(numpy.random.default_rng(0).random((1500, 500)))"
Run = Callable[[Path, dict[str, str]], float]
"""Given an empty folder and variables for the environment, the seconds that something took."""


def python(*arguments: str | Path) -> Run:
    def run(_: Path, variables: dict[str, str]) -> float:
        start = time.perf_counter()
        subprocess.run([sys.executable, *arguments], env=os.environ | variables, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - start

    return run


def new_server(folder: Path, variables: dict[str, str]) -> float:
    start = time.perf_counter()
    with Server(folder, env=variables) as server:
        job = server.http.post("/v1/comparisons?wait=60", content=EXAMPLE.read_bytes()).json()
        assert job["status"] == "succeeded", job
        return time.perf_counter() - start


def cold(run: Run, bytecode: Path) -> float:
    with tempfile.TemporaryDirectory() as folder:
        variables = {"NUMBA_CACHE_DIR": folder, "PYTHONPYCACHEPREFIX": str(bytecode), "PYTHONDONTWRITEBYTECODE": ""}
        return run(Path(folder), variables)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        losses = Path(folder) / "losses.csv"
        np.savetxt(losses, tables.read_data(EXAMPLE, {}, Options()).values, delimiter=",")
        runs = {
            "Importing the libraries": python("-c", f"import {LIBRARIES}"),
            "`foldwise --help`": python("-m", "foldwise", "--help"),
            "`foldwise compare`": python("-m", "foldwise", "compare", EXAMPLE),
            "A new server's first answer": new_server,
            **{f"A script with {peer}": python("-m", "benchmarks.peers", peer, losses) for peer in PEERS},
            "A script with foldwise on 1,500 x 500": python("-c", LARGE_CALL),
        }
        # In turns, so that a busy moment slows all. The first turn writes the bytecode, and is left out.
        turns = np.array([[cold(run, Path(folder)) for run in runs.values()] for _ in range(8)])[1:]
    medians = zip(runs, np.median(turns, axis=0), np.median(turns / turns[:, :1], axis=0), strict=True)
    rows = ([name, f"{seconds:.2f}", f"{ratio:.2f}"] for name, seconds, ratio in medians)
    print_table(["From a cold start", "Seconds", "/ the imports"], rows)


if __name__ == "__main__":
    main()
