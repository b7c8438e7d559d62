"""How long the command line takes to start, beside the imports that it can't avoid."""

import subprocess
import sys
import time
from pathlib import Path

from benchmarks.timing import print_table

EXAMPLE = Path(__file__).parents[1] / "examples" / "predictions.csv"
LIBRARIES = "numpy, scipy.special, scipy.linalg, numba, polars, pydantic.main, typer, rich.table, rich.console"
CASES = [
    ("foldwise --help", ["--help"], "numpy", 3.0),
    ("foldwise compare, the example", ["compare", str(EXAMPLE)], LIBRARIES, 1.5),
]


def seconds(*arguments: str) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def row(name: str, arguments: list[str], imports: str, target: float) -> list[str]:
    # Turn about, so that a busy moment slows both. The first run also fills the caches.
    runs = [(seconds("-m", "foldwise", *arguments), seconds("-c", f"import {imports}")) for _ in range(9)]
    command, floor = map(min, zip(*runs, strict=True))
    return [name, f"{1000 * command:.0f}", imports, f"{1000 * floor:.0f}", f"{command / floor:.2f}", f"{target:g}"]


def main() -> None:
    print_table(["Command", "ms", "Import of", "ms", "Ratio", "Target"], (row(*case) for case in CASES))


if __name__ == "__main__":
    main()
