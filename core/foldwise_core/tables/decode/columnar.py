"""Parquet and Arrow, with the valid types that Polars alone would refuse."""

import io
import json
import re

import polars as pl

from foldwise_core.tables.decode import sizes
from foldwise_core.tables.decode.frames import from_polars
from foldwise_core.tables.table import Table

_OFFSET_ZONE = re.compile(rb"\x06\0\0\0[-+]\d\d:[1-5]\d\0")
"""Polars panics on a zone such as +05:30. The times are stored in UTC, so any other zone gives the same moments."""


def read_parquet(content: bytes, budget: sizes.Budget) -> Table:
    start = len(content) - 8 - int.from_bytes(content[-8:-4], "little")
    footer = sizes.Thrift(content, start).struct()
    sizes.count_parquet(content, footer, budget)
    # Without the Arrow schema, Polars goes by Parquet's own types, in which every zone is UTC.
    tail = bytearray(content[start:].replace(b"ARROW:schema", b"unused entry"))
    decimals = [element for element in footer[2] if 6 in element and element.get(8, 0) > 38]
    for element in decimals:  # too long for Polars: with the type's fields renumbered as unknown ones, it gives bytes
        tail[element[-6] - start] |= 0xF0
    frame = pl.read_parquet(content if content.endswith(tail) else b"".join([memoryview(content)[:start], tail]))
    for name, scale in ((element[4].decode(), element.get(7, 0)) for element in decimals):
        values = [each and int.from_bytes(each, signed=True) / 10.0**scale for each in frame[name]]
        frame = frame.with_columns(pl.Series(name, values, pl.Float64))
    described = [json.loads(entry[2])["columns"] for entry in footer.get(5, []) if entry[1] == b"pandas"]
    for column in (column for each in described for column in each):
        if period := re.fullmatch(r"period\[(.+)\]", str(column["numpy_type"])):
            kind = pl.Extension("pandas.period", pl.Int64, json.dumps({"freq": period[1]}))
            frame = frame.with_columns(frame[column["field_name"]].ext.to(kind))
    return _counted(frame, budget)


def read_arrow(content: bytes, budget: sizes.Budget) -> Table:
    sizes.count_arrow(memoryview(content), budget)
    read = pl.read_ipc if content.startswith(b"ARROW1") else pl.read_ipc_stream
    return _counted(read(io.BytesIO(_OFFSET_ZONE.sub(b"\x06\0\0\0+00:00\0", content))), budget)


def _counted(frame: pl.DataFrame, budget: sizes.Budget) -> Table:
    """A text that is stored once may stand in every line, and is read each time."""
    texts = [each.cast(pl.Binary).bin.size().cast(pl.Int64) for each in frame if each.dtype in (pl.String, pl.Binary)]
    budget.limits.check("max_body_bytes", sum(int(each.sum()) for each in texts))
    budget.spend(width=frame.width)
    return from_polars(frame)
