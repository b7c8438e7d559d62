"""Between Polars frames and tables."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

import numpy as np
import polars as pl

from foldwise_core.tables import cells
from foldwise_core.tables.columns import SAMPLE, Column, Integers, Labels, constant, from_text, looked_up
from foldwise_core.tables.names import is_key
from foldwise_core.tables.table import Table, column_names


@contextmanager
def panics_as_errors() -> Iterator[None]:
    """A panic in Rust is no `Exception`, and Polars and calamine each have a class of their own for it."""
    try:
        yield
    except BaseException as error:
        if type(error).__name__ != "PanicException":
            raise
        raise ValueError("it is damaged") from None


def categories() -> pl.Categorical:
    """A type for one column of one file; the default one would keep every user's labels for good."""
    return pl.Categorical(pl.Categories.random())


def from_batches(
    batches: Iterable[pl.DataFrame], schema: Mapping[str, pl.DataType], most_rows: int, mark: cells.Mark
) -> Table:
    """Floats and the codes of texts go straight to their place, so a large file is never held twice."""
    # Polars forgets a type's categories once no series has that type, so an empty one is held throughout.
    texts = {
        name: pl.Series(dtype=categories() if kind == pl.String else kind)
        for name, kind in schema.items()
        if not kind.is_float()
    }
    block = np.empty((most_rows, len(schema) - len(texts)), order="F")
    codes = {name: np.empty(most_rows, np.int32) for name in texts}
    rows = 0
    for batch in batches:
        place = slice(rows, rows + batch.height)
        for name, empty in texts.items():
            codes[name][place] = _codes(batch.drop_in_place(name).cast(empty.dtype))
        if block.size:
            block[place] = batch.to_numpy()
        rows = place.stop
    slots = iter(range(len(schema)))
    columns: dict[str, Column | int] = {
        name: _labels(codes.pop(name)[:rows], texts[name].dtype, mark) if name in texts else next(slots)
        for name in schema
    }
    return Table(columns, block[:rows])


def _codes(series: pl.Series) -> Integers:
    """-1 for an empty cell."""
    codes = series.to_physical()
    return codes.cast(pl.Int32).fill_null(-1).to_numpy() if codes.has_nulls() else codes.to_numpy().view(np.int32)


def _labels(codes: Integers, kind: pl.DataType, mark: cells.Mark) -> Column:
    texts = pl.Series(np.arange(codes.max(initial=-1) + 1, dtype=np.uint32)).cat.to(kind).cast(pl.String)
    if codes.min(initial=0) < 0:
        texts.append(pl.Series([""]))
    if len(texts) > SAMPLE:  # Polars sorts them several times as fast as `from_text` would
        order = texts.arg_sort()
        ranks = np.empty(len(order), np.int32)
        ranks[order.to_numpy()] = np.arange(len(order))
        codes, texts = looked_up(ranks, codes), texts.gather(order)
    return from_text(codes, texts.to_list(), mark)


def from_polars(frame: pl.DataFrame, mark: cells.Mark = ".") -> Table:
    names = column_names(frame.columns)
    series = frame.get_columns()
    floats = [each for each, kind in zip(series, frame.dtypes, strict=True) if kind.is_float()]
    block = pl.DataFrame(floats).to_numpy() if floats else np.empty((frame.height, 0))
    slots = iter(range(len(floats)))
    columns = {
        name: next(slots) if kind.is_float() else column_of(each, mark, is_key=is_key(name))
        for name, each, kind in zip(names, series, frame.dtypes, strict=True)
    }
    return Table(columns, block.astype(np.float64, copy=False))


def column_of(series: pl.Series, mark: cells.Mark = ".", *, is_key: bool = False) -> Column:
    kind = series.dtype
    if kind.is_nested() or kind in (pl.Binary, pl.Object):
        return constant("(nested)", len(series))
    if kind == pl.Duration:
        series = series.to_physical()
    if kind.is_temporal() and kind != pl.Duration:
        distinct = series.unique().sort()
        return from_text(distinct.search_sorted(series).to_numpy(), distinct.cast(pl.String).fill_null("").to_list())
    floats = None if is_key and kind == pl.String else _floats(series, mark)
    if floats is not None:
        return floats.to_numpy()
    coded = series.cast(pl.String).cast(categories())
    return _labels(_codes(coded), coded.dtype, mark)


def _floats(series: pl.Series, mark: cells.Mark) -> pl.Series | None:
    """The column as floats, if a cast loses nothing."""
    if series.dtype in (pl.Categorical, pl.Enum):
        return None
    if series.dtype == pl.String:
        series = series.str.strip_chars()
        series = series.set(series.is_in(list(cells.GAPS)).fill_null(True), None)
        if mark == ",":
            if series.str.contains(".", literal=True).any():
                return None
            series = series.str.replace(",", ".", literal=True)
    floats = series.cast(pl.Float64, strict=False)
    return floats if floats.null_count() == series.null_count() and not (floats.abs() >= 2.0**53).any() else None


def to_polars(table: Table) -> pl.DataFrame:
    def series(name: str) -> pl.Series:
        column = table[name]
        if isinstance(column, Labels):
            return pl.Series(name, column.names, pl.String).gather(column.codes)
        return pl.Series(name, column)

    return pl.DataFrame([series(name) for name in table.columns])
