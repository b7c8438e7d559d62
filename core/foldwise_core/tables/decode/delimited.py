"""Delimited text. The first lines give the dialect, the header and the types; Polars parses the rest."""

import importlib.util
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, filterfalse, islice, zip_longest
from typing import Any

import numpy as np
import polars as pl

from foldwise_core.errors import InputError
from foldwise_core.options import Decimal
from foldwise_core.tables import cells, names
from foldwise_core.tables.columns import numbers
from foldwise_core.tables.decode import frames
from foldwise_core.tables.decode.header import HEAD_LINES, Record, find_header, typical
from foldwise_core.tables.decode.sizes import Budget
from foldwise_core.tables.table import Table

SEPARATORS, ONE_COLUMN = ",\t;| ", "\x1f"
HEAD_BYTES, BATCH_CELLS = 2**16, 2**20
_FLOAT = pl.Float64()
_THOUSANDS = re.compile(r"-?[1-9](\d\d?|\d{0,2}[.,]\d{3})")
_MARKS: dict[Decimal | None, cells.Mark] = {"point": ".", "comma": ","}

# A cell may hold a whole prompt. The limit on its size belongs to the module, so this is a copy of our own.
_spec: Any = importlib.util.find_spec("_csv")
_csv: Any = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(_csv)
_csv.field_size_limit(2**31 - 1)


@dataclass(frozen=True)
class Dialect:
    separator: str
    mark: cells.Mark
    skip: int
    """The lines above the first of data."""


def read_delimited(content: bytes, budget: Budget, decimal: Decimal | None) -> Table:
    lines = _head(content, budget)
    separator = _separator(lines)
    if separator == " " and any(re.search(r"^ |  |\t| \r?$", line) for line in lines):  # aligned in columns
        content = re.sub(rb'("[^"]*+")|(?<=[ \t])[ \t]++', rb"\1", content).replace(b"\t", b" ")
        content = content.replace(b"\n ", b"\n").replace(b" \r", b"\r").replace(b" \n", b"\n").strip(b" ")
        lines = _head(content, budget)
    elif separator != " " and any(f'{separator} "' in line for line in lines):
        content = re.sub(rb'("[^"]*+")|(?<! ) ++(?=")', rb"\1", content)
        lines = _head(content, budget)
    records, ends = _records(lines, separator)
    budget.spend(width=max(map(len, records[1:]), default=0))
    header = find_header(records)
    head = records[header.start :]
    mark, unclear = (_MARKS[decimal], "") if decimal else _mark(content, head, header.start, separator)
    if decimal and cells.shown_mark(cell for row in head for cell in row[:50]) not in (None, mark):
        raise InputError(f"decimal={decimal} does not fit its numbers. Leave that out.", code="invalid_option")
    body = typical(head)[-3:]
    schema = {name: _type_of(name, index, head, body, mark) for index, name in enumerate(header.names)}
    table = _parsed(content, Dialect(separator, mark, ends[header.start - 1] if header.start else 0), schema, budget)
    return header.described(replace(table, unclear_number=unclear))


def _head(content: bytes, budget: Budget) -> list[str]:
    lines: list[str] = []
    for line in islice(io.BytesIO(content), HEAD_LINES):
        if len(line) == len(content):  # too long for a header, as when curl -d has stripped the line breaks
            line = line[: 100 * HEAD_BYTES]
        elif len(line) > HEAD_BYTES and b'"' not in line:  # before its cells are strings
            budget.spend(width=max(map(line.count, b",\t;|")))
        lines.append(line.decode(errors="replace"))
        if len(lines) >= 10 and sum(map(len, lines)) > HEAD_BYTES:
            break
    return lines


def _records(lines: Sequence[str], separator: str) -> tuple[list[Record], list[int]]:
    """The records, and how many lines have passed at the end of each."""
    plain = [line.rstrip("\r\n").replace("\r", " ") + "\n" for line in lines]
    comments = next((index for index, line in enumerate(plain) if not line.startswith("# ")), 0)
    plain[:comments] = [line[2:] for line in plain[:comments]]  # numpy.savetxt's header; others pass as titles
    reader = _csv.reader(plain, delimiter=separator, skipinitialspace=separator == " ")
    read = [(list(map(str.strip, record)), reader.line_num) for record in reader]
    return [record for record, _ in read], [end for _, end in read]


def _separator(lines: Sequence[str]) -> str:
    """The one that cuts the rows evenly and leaves the most numbers whole."""
    later = "".join(lines[len(lines) // 2 :] if any(map(str.strip, lines[len(lines) // 2 :])) else lines)
    present = [separator for separator in SEPARATORS if separator in later]
    if present == [","] and "," not in lines[0]:
        has_decimal_commas = all(re.fullmatch(r"[-\d]+(,[-+\deE]+)?|[^,]*", line.strip()) for line in lines)
        return ONE_COLUMN if has_decimal_commas else ","
    if len(present) == 1 and present != [" "]:
        return present[0]
    return max([*present, ONE_COLUMN], key=lambda separator: _fit(lines, separator))


def _fit(lines: Sequence[str], separator: str) -> tuple[bool, int]:
    body = typical(
        _records([line.replace("\t", " ") for line in lines] if separator == " " else lines, separator)[0]
    ) or [[]]
    widths = sorted(map(len, body))
    width = widths[len(widths) // 2]
    if separator != ONE_COLUMN and (width < 2 or 2 * widths.count(width) <= len(widths)):
        return False, 0
    some = [cell for record in body for cell in record[:50]]
    share = sum(len(cell) + 1 for cell in some if cells.is_numeric(cell)) / (sum(map(len, some)) + len(some) or 1)
    # Spaces also cut up dates and sentences, so they need a clear lead.
    return True, round(100 * share) - (30 if separator == " " else 0)


def _mark(content: bytes, head: Sequence[Record], start: int, separator: str) -> tuple[cells.Mark, str]:
    """The decimal mark, and a cell that leaves it in doubt. 1,234 beside 987, and never beside 1,23, has thousands."""
    usual: cells.Mark = "," if separator == ";" else "."
    if shown := cells.shown_mark(cell for row in head for cell in row[:50]):
        return shown, ""
    found = [list(filter(_THOUSANDS.fullmatch, each)) for each in islice(zip_longest(*head, fillvalue=""), 50)]
    doubtful = [cell for column in found for cell in column if cell[-4:-3] in (".", ",")]
    if separator == "," or not doubtful:
        return usual, ""
    lines = [line.decode(errors="replace") for line in io.BytesIO(content).readlines(BATCH_CELLS)]
    later = chain.from_iterable(_records(lines, separator)[0][start:])
    if shown := cells.shown_mark(filterfalse(_THOUSANDS.fullmatch, later)):
        return shown, ""
    sign = doubtful[0][-4]
    if len(doubtful) >= 10 and any(len({sign in cell for cell in column}) > 1 for column in found):
        return "," if sign == "." else ".", ""
    return "." if sign == "." else ",", "" if sign == usual else doubtful[0]


def _type_of(name: str, index: int, head: Sequence[Record], body: Sequence[Record], mark: cells.Mark) -> pl.DataType:
    """The type to parse a column as. An id is a float only while it is plainly a whole number."""

    def column(records: Sequence[Record]) -> list[str]:
        return [row[index] if index < len(row) else "" for row in records if any(row)]

    if names.holds_names(name):
        is_float = all(re.fullmatch(r"0|[1-9]\d{0,14}", cell) for cell in column(head))
    else:
        is_float = all(cell in ("NA", "") or cells.is_plain(cell, mark) for cell in column(body))
    if is_float:
        return _FLOAT
    # The parser makes few categories faster than a later cast does, and many far slower.
    return pl.String() if len(set(column(head))) > 0.9 * len(head) else frames.categories()


def _parsed(content: bytes, dialect: Dialect, schema: dict[str, pl.DataType], budget: Budget) -> Table:
    if content.startswith((b"x^", b"x\x01")):  # Polars would take it for zlib, and inflate it unchecked
        content, dialect = b"\n" + content, replace(dialect, skip=dialect.skip + 1)
    floats, as_text = [name for name, kind in schema.items() if kind is _FLOAT], dict.fromkeys(schema, pl.String())

    def scan(**types: Any) -> pl.LazyFrame:
        return pl.scan_csv(
            content,
            separator=dialect.separator,
            skip_lines=dialect.skip,
            decimal_comma=dialect.mark == "," != dialect.separator,
            has_header=False,
            encoding="utf8-lossy",
            missing_columns="insert",
            **types,
        )

    def batches(lazy: pl.LazyFrame) -> Iterator[pl.DataFrame]:
        yield from [lazy.collect()] if is_small else lazy.collect_batches(chunk_size=BATCH_CELLS // len(schema) + 200)

    if is_small := len(content) < BATCH_CELLS:
        rows = int(np.count_nonzero(np.frombuffer(content, np.uint8) == ord("\n"))) + 1  # far quicker than bytes.count
    else:
        rows = scan(schema=as_text).select(pl.len()).collect().item()
    budget.spend(cells=rows * len(schema))
    if content[-4:].rstrip(b"\r\n").endswith(b'"') and content.count(b'"') % 2:  # Polars panics on a last, lone quote
        raise _malformed(content, dialect, len(schema))
    # Where the mark is a comma, Polars would read the 1.234 that means 1234 as a fraction.
    if dialect.mark == "." or not re.search(rb"\.\d{3}(?!\d)", content):
        gaps = dict.fromkeys(floats, "NA") if b"N" in content else None
        with suppress(pl.exceptions.ComputeError):  # some cell is no plain number
            table = frames.from_batches(batches(scan(schema=schema, null_values=gaps)), schema, rows, dialect.mark)
            # A float would have lost digits of a longer id.
            if not any((numbers(table[name]) >= 2.0**53).any() for name in filter(names.holds_names, floats)):
                return table
    try:
        return frames.from_polars(pl.concat(batches(scan(schema=as_text))), dialect.mark)
    except (pl.exceptions.ComputeError, pl.exceptions.SchemaError):
        raise _malformed(content, dialect, len(schema)) from None


def _malformed(content: bytes, dialect: Dialect, width: int) -> InputError:
    lines = io.TextIOWrapper(io.BytesIO(content), "utf-8", errors="replace", newline="")
    reader = _csv.reader(islice(lines, dialect.skip, None), delimiter=dialect.separator)
    for record in (record for record in reader if len(record) > width):
        return InputError(
            f"Line {dialect.skip + reader.line_num:,} has {len(record):,} cells, but the table has {width:,} columns. "
            f"Quote any cell that holds {dialect.separator!r}.",
            code="ragged",
        )
    return InputError(
        'A quote (") is not closed, or stands in an unquoted cell. Save the file again as CSV.', code="unreadable"
    )
