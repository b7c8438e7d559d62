"""Delimited text. The first lines give the dialect, the header and the types; Polars parses the rest."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, filterfalse, islice, zip_longest
from typing import Any

import numpy as np
import polars as pl

from foldwise_core.errors import InputError
from foldwise_core.tables import cells, frames
from foldwise_core.tables.columns import numbers
from foldwise_core.tables.header import Record, find_header, typical
from foldwise_core.tables.names import is_key
from foldwise_core.tables.table import Budget, Table

SEPARATORS = ",\t;| "
ONE_COLUMN = "\x1f"
HEAD_LINES, HEAD_BYTES = 80, 2**16
BATCH_CELLS = 2**20
_FLOAT = pl.Float64()
_THOUSANDS = re.compile(r"-?[1-9](\d\d?|\d{0,2}[.,]\d{3})")
_WHOLE = re.compile(r"0|[1-9]\d{0,14}")

csv.field_size_limit(2**31 - 1)  # a cell may hold a whole prompt


def read_delimited(content: bytes, budget: Budget) -> Table:
    lines = _head(content, budget)
    separator = _separator(lines)
    if separator == " " and any(re.search(r"^ |  |\t| \r?$", line) for line in lines):
        content = _unpadded(content)
        lines = _head(content, budget)
    elif separator != " " and any(f'{separator} "' in line for line in lines):
        content = re.sub(rb'("[^"]*+")| +(?=")', rb"\1", content)
        lines = _head(content, budget)
    records, ends = _records(lines, separator)
    if not any(map(any, records)):
        raise InputError("The file is empty. Send one row for each example.", code="empty")
    header = find_header(records)
    body = typical(records[header.start :])
    mark = _mark(content, records, header.start, separator)
    skip = ends[header.start - 1] if header.start else 0
    kinds = {name: _kind(name, index, records[header.start :], body, mark) for index, name in enumerate(header.names)}
    return header.described(_parsed(content, separator, skip, kinds, mark, budget))


def _head(content: bytes, budget: Budget) -> list[str]:
    lines: list[str] = []
    size = 0
    for line in islice(io.BytesIO(content), HEAD_LINES):
        # A cell costs far more as a name or a Python string than as a float, so very long lines stop here.
        if len(line) > budget.limits.max_models:
            widest = max(len(line.split(each.encode(), 4 * budget.limits.max_models)) for each in ",\t;")
            if lines or content.find(b"\n", 0, -1) >= 0:
                budget.limits.check("max_models", widest // 4 + (widest % 4 > 0))
            else:
                line = line[: 100 * HEAD_BYTES]
        lines.append(line.decode(errors="replace"))
        size += len(line)
        if size > HEAD_BYTES and len(lines) >= 10:
            break
    return lines


def _records(lines: Sequence[str], separator: str) -> tuple[list[Record], list[int]]:
    """The records, and how many lines have passed at the end of each."""
    plain = [line.rstrip("\r\n").replace("\r", " ") + "\n" for line in lines]
    for index, line in enumerate(plain):
        if not line.startswith("# "):
            break
        plain[index] = line[2:]  # numpy.savetxt's header; other comments pass as titles
    reader = csv.reader(plain, delimiter=separator, skipinitialspace=separator == " ")
    read = [(list(map(str.strip, record)), reader.line_num) for record in reader]
    return [record for record, _ in read], [end for _, end in read]


def _separator(lines: Sequence[str]) -> str:
    """The one that cuts the rows evenly and leaves the most numbers whole."""
    later = "".join(lines[len(lines) // 2 :] if any(map(str.strip, lines[len(lines) // 2 :])) else lines)
    present = [separator for separator in SEPARATORS if separator in later]
    if present == [","] and _is_one_column_of_decimal_commas(lines):
        return ONE_COLUMN
    if len(present) == 1 and present != [" "]:
        return present[0]
    return max([*present, ONE_COLUMN], key=lambda separator: _fit(lines, separator))


def _is_one_column_of_decimal_commas(lines: Sequence[str]) -> bool:
    return "," not in lines[0] and all(re.fullmatch(r"[-\d]+(,[-+\deE]+)?|[^,]*", line.strip()) for line in lines)


def _fit(lines: Sequence[str], separator: str) -> tuple[bool, int]:
    body = typical(_records(lines, separator)[0]) or [[]]
    widths = sorted(map(len, body))
    width = widths[len(widths) // 2]
    if separator != ONE_COLUMN and (width < 2 or 2 * widths.count(width) <= len(widths)):
        return False, 0
    some = [cell for record in body for cell in record[:50]]
    share = sum(len(cell) + 1 for cell in some if cells.is_numeric(cell)) / (sum(map(len, some)) + len(some) or 1)
    # Spaces also cut up dates and sentences, so they need a clear lead.
    return True, round(100 * share) - (30 if separator == " " else 0)


def _mark(content: bytes, head: Sequence[Record], start: int, separator: str) -> cells.Mark:
    """The decimal mark. Where 1,234 stands beside 987 and never beside 1,23, its comma groups thousands.

    Only whole cells count: garch(1,1) and 09:30:00.5 show no mark.
    """
    usual: cells.Mark = "," if separator == ";" else "."
    rows = [row[:50] for row in head[start:]]
    if shown := cells.shown_mark(chain.from_iterable(rows)):
        return shown
    found = [[cell for cell in column if _THOUSANDS.fullmatch(cell)] for column in zip_longest(*rows, fillvalue="")]
    doubtful = [cell for column in found for cell in column if cell[-4:-3] in (".", ",")]
    if separator == "," or not doubtful:
        return usual
    lines = [line.decode(errors="replace") for line in io.BytesIO(content).readlines(BATCH_CELLS)]
    later = _records(lines, separator)[0][start:]
    if shown := cells.shown_mark(filterfalse(_THOUSANDS.fullmatch, chain.from_iterable(later))):
        return shown
    sign = doubtful[0][-4]
    if len(doubtful) >= 10 and any(len({sign in cell for cell in column}) > 1 for column in found):
        return "," if sign == "." else "."
    if sign != usual:
        raise InputError(
            f"Every number is like {doubtful[0]}, whose {'comma' if sign == ',' else 'point'} may mark decimals or "
            "thousands. Save the file with no thousands separators, and with other than three decimals.",
            code="ambiguous_numbers",
        )
    return usual


def _unpadded(content: bytes) -> bytes:
    """With one space between cells that were aligned in columns."""
    content = re.sub(rb'("[^"]*+")|(?<=[ \t])[ \t]++', rb"\1", content).replace(b"\t", b" ")
    return content.replace(b"\n ", b"\n").replace(b" \r", b"\r").replace(b" \n", b"\n").strip(b" ")


def _kind(name: str, index: int, head: Sequence[Record], body: Sequence[Record], mark: cells.Mark) -> pl.DataType:
    """The type to parse a column as. An id is a float only while it is plainly a whole number."""
    if is_key(name):
        is_float = all(_WHOLE.fullmatch(cell) for cell in _cells(head, index))
    else:
        is_float = all(cell == "NA" or cells.is_plain(cell, mark) for cell in _cells(body[-3:], index))
    if is_float:
        return _FLOAT
    # The parser makes few categories faster than a later cast does, and many far slower.
    is_varied = len(set(_cells(head, index))) > 0.9 * len(head)
    return pl.String() if is_varied else frames.categories()


def _cells(records: Sequence[Record], index: int) -> list[str]:
    return [row[index] if index < len(row) else "" for row in records if any(row)]


def _parsed(
    content: bytes, separator: str, skip: int, schema: dict[str, pl.DataType], mark: cells.Mark, budget: Budget
) -> Table:
    names, floats = list(schema), [name for name, kind in schema.items() if kind is _FLOAT]
    if content.startswith((b"x^", b"x\x01")):  # Polars would take it for zlib, and inflate it unchecked
        content, skip = b"\n" + content, skip + 1
    dialect: dict[str, Any] = {
        "separator": separator,
        "skip_lines": skip,
        "has_header": False,
        "encoding": "utf8-lossy",
    }
    dialect |= {"missing_columns": "insert", "decimal_comma": mark == "," != separator}
    as_text = dict.fromkeys(names, pl.String())
    small = len(content) < BATCH_CELLS
    if small:
        rows = int(np.count_nonzero(np.frombuffer(content, np.uint8) == ord("\n"))) + 1  # far quicker than bytes.count
    else:
        rows = pl.scan_csv(content, schema=as_text, **dialect).select(pl.len()).collect().item()
    budget.spend(cells=rows * len(names))

    def batches(**types: Any) -> Iterator[pl.DataFrame]:
        scan = pl.scan_csv(content, **dialect, **types)
        yield from [scan.collect()] if small else scan.collect_batches(chunk_size=BATCH_CELLS // len(names) + 200)

    if content[-4:].rstrip(b"\r\n").endswith(b'"') and content.count(b'"') % 2:  # Polars panics on a last, lone quote
        raise _malformed(content, separator, skip, len(names))
    # Where the mark is a comma, Polars would read the 1.234 that means 1234 as a fraction.
    if mark == "." or not re.search(rb"\.\d{3}(?!\d)", content):
        gaps = dict.fromkeys(floats, "NA") if b"N" in content else None
        with suppress(pl.exceptions.ComputeError):  # some cell is no plain number
            table = frames.from_batches(batches(schema=schema, null_values=gaps), schema, rows, mark)
            # A float would have lost digits of a longer id.
            if not any((numbers(table[name]) >= 2.0**53).any() for name in filter(is_key, floats)):
                return table
    try:
        return frames.from_polars(pl.concat(batches(schema=as_text)), mark)
    except (pl.exceptions.ComputeError, pl.exceptions.SchemaError):
        raise _malformed(content, separator, skip, len(names)) from None


def _malformed(content: bytes, separator: str, skip: int, width: int) -> InputError:
    lines = io.TextIOWrapper(io.BytesIO(content), "utf-8", errors="replace", newline="")
    reader = csv.reader(islice(lines, skip, None), delimiter=separator)
    for record in reader:
        if len(record) > width:
            return InputError(
                f"Line {skip + reader.line_num:,} has {len(record):,} cells, but the table has {width:,} columns. "
                f"Quote any cell that holds {separator!r}.",
                code="ragged",
            )
    return InputError(
        'A quote (") is not closed, or stands in an unquoted cell. Save the file again as CSV.', code="unreadable"
    )
