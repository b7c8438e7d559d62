"""Turning files into a loss matrix: large ones beside Polars' own read_csv, and small ones that could be costly.

`python -m benchmarks.reading FOLDER` also times the reader of the checkout in that folder, turn about with this one.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.timing import best_time, peak_memory, print_table
from foldwise_core import tables
from foldwise_core.errors import InputError
from foldwise_core.limits import Limits
from foldwise_core.uploads import Upload

# It runs on either checkout, and reads the file once for each line that it is sent.
READER = """
import sys, time
from foldwise_core import tables, uploads
files = [uploads.Upload("losses.csv", open(sys.argv[1], "rb").read())]
for _ in sys.stdin:
    start = time.perf_counter()
    tables.read_uploads(files, {})
    print(time.perf_counter() - start, flush=True)
"""


def wide(rows: int, models: int) -> pl.DataFrame:
    losses = np.random.default_rng(0).exponential(size=(rows, models))
    return pl.DataFrame(losses).insert_column(0, pl.Series("fold", np.arange(rows) % 10))


def long(rows: int, models: int) -> pl.DataFrame:
    return (
        wide(rows, models).with_row_index("id").unpivot(index=["id", "fold"], variable_name="model", value_name="loss")
    )


def cases() -> Iterator[tuple[str, pl.DataFrame]]:
    yield "wide, 200 x 5", wide(200, 5)
    yield "wide, 105,000 x 100", wide(105_000, 100)
    yield "wide, 2,000 x 10,000", wide(2_000, 10_000)
    yield "long, 110,000 x 50", long(110_000, 50)
    text_ids = long(110_000, 50).with_columns(id="r" + pl.col("id").cast(pl.String))
    yield "long, shuffled, text ids", text_ids.sample(fraction=1, shuffle=True, seed=0)


def read_file(path: Path) -> None:
    with suppress(InputError):
        tables.read_uploads([Upload(path.name, path.read_bytes())], {}, Limits())


def reader(checkout: Path, file: Path) -> subprocess.Popen[str]:
    command, pipe = [sys.executable, "-P", "-c", READER, str(file)], subprocess.PIPE
    variables = os.environ | {"PYTHONPATH": str(checkout / "core")}
    return subprocess.Popen(command, env=variables, stdin=pipe, stdout=pipe, text=True)


def seconds_of(process: subprocess.Popen[str]) -> float:
    assert process.stdin and process.stdout
    print(file=process.stdin, flush=True)
    return float(process.stdout.readline())


def large_files(path: Path, checkouts: Sequence[Path]) -> Iterator[list[str]]:
    for name, frame in cases():
        frame.write_csv(path)
        size, bare = path.stat().st_size, best_time(partial(pl.read_csv, path.read_bytes()), budget=2)
        with ExitStack() as running:
            readers = [running.enter_context(reader(checkout, path)) for checkout in checkouts]
            ours, *others = np.min([list(map(seconds_of, readers)) for _ in range(7 if size > 1e6 else 300)], axis=0)
        memory = f"{peak_memory(read_file, path) / size:.2f}" if size > 1e8 else "-"
        ratios = [f"{ours / each:.2f}" for each in (bare, *others)]
        yield [name, f"{size / 1e6:.3g}", f"{1e3 * ours:.1f}", memory, *ratios]


def costly_files(path: Path) -> Iterator[list[str]]:
    from tests.core.tables.costly import COSTLY  # not in the processes whose memory is measured

    for make in COSTLY:
        path.write_bytes(make())
        start = time.perf_counter()
        peak = peak_memory(read_file, path)
        seconds = time.perf_counter() - start
        yield [
            make.__name__.replace("_", " "),
            f"{path.stat().st_size / 1e3:,.0f}",
            f"{seconds:.1f}",
            f"{peak / 1e6:.0f}",
        ]


def main(others: Sequence[Path] = ()) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "losses.csv"
        print_table(["Costly input", "kB", "Seconds, in a new process", "Peak MB"], costly_files(path))
        header = ["CSV", "MB", "ms", "Peak memory / file", "/ read_csv", *(f"/ {each.name}" for each in others)]
        print_table(header, large_files(path, [Path(__file__).parents[1], *others]))


if __name__ == "__main__":
    main(list(map(Path, sys.argv[1:])))
