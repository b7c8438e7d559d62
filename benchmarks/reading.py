"""Turning a large CSV into a loss matrix, beside Polars' own read_csv."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.timing import best_time, peak_memory, print_table
from foldwise_core import tables
from foldwise_core.uploads import Upload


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


def read(content: bytes) -> None:
    tables.read_uploads([Upload("losses.csv", content)], {})


def read_file(path: Path) -> None:
    read(path.read_bytes())


def rows(path: Path) -> Iterator[list[str]]:
    for name, frame in cases():
        frame.write_csv(path)
        content = path.read_bytes()
        bare, ours = (best_time(partial(parse, content), budget=2) for parse in (pl.read_csv, read))
        memory = f"{peak_memory(read_file, path) / len(content):.2f}" if len(content) > 1e8 else "-"
        yield [
            name,
            f"{len(content) / 1e6:.3g}",
            f"{1e3 * bare:.1f}",
            f"{1e3 * ours:.1f}",
            f"{ours / bare:.2f}",
            memory,
        ]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        header = ["CSV", "MB", "read_csv, ms", "foldwise, ms", "Ratio", "Peak memory / file"]
        print_table(header, rows(Path(folder) / "losses.csv"))


if __name__ == "__main__":
    main()
