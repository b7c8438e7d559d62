"""Polars frames and series as tables and columns."""

import re
from collections.abc import Iterable, Mapping

import numpy as np
import polars as pl

from foldwise_core.tables import cells
from foldwise_core.tables.columns import SAMPLE, Column, Integers, constant, from_text, from_values
from foldwise_core.tables.table import Table, column_names

_PERIODS = {"Y": ("Y", 1), "A": ("Y", 1), "Q": ("M", 3), "M": ("M", 1), "W": ("W", 1), "h": ("h", 1), "m": ("m", 1)}
"""pandas counts its periods from 1970. For the first letter of a frequency: NumPy's unit, and how many of those."""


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
        codes, texts = (texts.rank("ordinal").to_numpy().view(np.int32) - 1).take(codes), texts.sort()
    return from_text(codes, texts.to_list(), mark)


def from_polars(frame: pl.DataFrame, mark: cells.Mark = ".") -> Table:
    floats = [each for each in frame if each.dtype.is_float()]
    block = pl.DataFrame(floats).to_numpy() if floats else np.empty((frame.height, 0))
    slots = iter(range(len(floats)))
    found = [next(slots) if each.dtype.is_float() else column_of(each, mark) for each in frame]
    return Table(dict(zip(column_names(frame.columns), found, strict=True)), block.astype(np.float64, copy=False))


def column_of(series: pl.Series, mark: cells.Mark = ".") -> Column:
    kind = series.dtype
    if isinstance(kind, pl.BaseExtension):
        if period := re.search(r'"freq": ?"\d*(\w)', kind.ext_metadata() or ""):
            unit, length = _PERIODS.get(period[1], ("D", 1))
            return from_values((series.ext.storage() * length).to_numpy().astype(f"datetime64[{unit}]"))
        return column_of(series.ext.storage(), mark)
    if kind.is_nested() or kind == pl.Object:
        return constant("(nested)", len(series))
    if kind == pl.Duration:
        return column_of(series.to_physical())
    if kind.is_temporal() or kind == pl.Binary:
        distinct = series.unique().sort()
        texts = distinct.bin.encode("hex") if kind == pl.Binary else distinct.cast(pl.String)
        return from_text(distinct.search_sorted(series).to_numpy(), texts.fill_null("").to_list())
    if (floats := _floats(series, mark)) is not None:
        return floats.to_numpy()
    coded = series.cast(pl.String).cast(categories())
    return _labels(_codes(coded), coded.dtype, mark)


def _floats(series: pl.Series, mark: cells.Mark) -> pl.Series | None:
    """The column as floats, if a cast loses nothing: no digit of a long id, and no difference of 1.1 from 1.10."""
    if series.dtype in (pl.Categorical, pl.Enum):
        return None
    if series.dtype == pl.String:
        if len(series) <= SAMPLE or (series.str.len_bytes() > 60).any():  # few are as quickly read one by one
            return None
        series = series.str.strip_chars()
        series = series.set(series.is_in(list(cells.GAPS)).fill_null(True), None)
        if mark == ",":
            series = series.str.replace_many({".": "!", ",": "."})
    floats = series.cast(pl.Float64, strict=False)
    is_whole = floats.null_count() == series.null_count() and not (floats.abs() >= 2.0**53).any()
    return floats if is_whole and (series.dtype != pl.String or floats.n_unique() == series.n_unique()) else None
