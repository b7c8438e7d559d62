"""Excel workbooks, parsed by calamine."""

import io
import re
import string
import zipfile
from collections.abc import Mapping
from typing import cast

import fastexcel
import numpy as np
import polars as pl

from foldwise_core.errors import InputError
from foldwise_core.tables import cells
from foldwise_core.tables.columns import Column, from_values
from foldwise_core.tables.frames import column_of
from foldwise_core.tables.header import find_header
from foldwise_core.tables.table import Budget, Table, listed, quoted

FEW_ROWS = 10


def read_workbook(members: Mapping[str, bytes], budget: Budget) -> Table:
    """The one sheet that holds a table; covers and notes are passed over."""
    _check_size(members, budget)
    checked = io.BytesIO()
    with zipfile.ZipFile(checked, "w") as archive:  # calamine must see only the bytes that were counted
        for name, content in members.items():
            archive.writestr(name, content)
    book = fastexcel.read_excel(checked.getvalue())
    if len(book.sheet_names) > len(members):
        raise ValueError("it lists sheets that it doesn't have")
    sheets = {name: book.load_sheet(name, header_row=None, dtypes="float") for name in book.sheet_names}
    floats = {name: sheet.to_polars() for name, sheet in sheets.items() if sheet.visible == "visible"}
    sizes = {name: max((each.count() for each in frame), default=0) for name, frame in floats.items()}
    name = max(sizes, key=lambda name: (sizes[name], floats[name].height))
    tables = [each for each, size in sizes.items() if size > max(FEW_ROWS, sizes[name] // 2)]
    if len(tables) > 1:
        raise InputError(
            f"The sheets {listed(tables)} each hold a table. Save the one to compare as a file of its own, or each "
            "model's as one file.",
            code="several_sheets",
        )
    table = _table(book.load_sheet(name, header_row=None, dtypes="string").to_polars(), floats[name])
    return table.noting(f"Read the sheet {quoted(name)}.") if len(sheets) > 1 else table


def _table(texts: pl.DataFrame, floats: pl.DataFrame) -> Table:
    """fastexcel rounds a number that it gives as text, so numbers come from a second reading as floats."""
    records = [[cells.spelled(cell) for cell in row] for row in texts.head(80).rows()]
    if not any(map(any, records)):
        raise InputError("The workbook is empty. Send one row for each example.", code="empty")
    header = find_header(records)
    texts, floats = texts.slice(header.start), floats.slice(header.start)
    long_ids = texts.select(pl.all().str.contains(r"^-?\d{16,}$").any()).row(0)
    columns = [_column(*each) for each in zip(texts, floats, long_ids, strict=True)]
    return header.described(Table.of(dict(zip(header.names, columns, strict=True))))


def _column(text: pl.Series, values: pl.Series, has_long_ids: bool) -> Column:
    if values.null_count() == len(values) or has_long_ids:
        return column_of(text)
    if values.null_count() == text.null_count():
        return values.to_numpy().astype(np.float64)
    return from_values([word if value is None else value for word, value in zip(text, values, strict=True)])


def _check_size(members: Mapping[str, bytes], budget: Budget) -> None:
    """calamine fills the rectangle around a sheet's cells, however few they are, and copies shared strings."""
    strings = b"".join(content for name, content in members.items() if "sharedstrings" in name.lower())
    longest = max(map(len, re.split(rb"</(?:\w+:)?si>", strings)))
    for content in members.values():
        if b"sheetData" not in content:
            continue
        width, height = _extent(content)
        budget.spend(cells=width * height)
        if longest * len(content) > budget.limits.max_body_bytes:
            budget.limits.check("max_body_bytes", longest * (content.count(b'"s"') + content.count(b"'s'")))


def _extent(sheet: bytes) -> tuple[int, int]:
    """At least as many columns and rows as the cells span. Polars' patterns are many times as fast as Python's."""
    text = pl.Series([sheet.decode(errors="replace")])
    references = text.str.extract_all(r"""[[:space:]]r[[:space:]]*=[[:space:]]*["'][A-Za-z]*[0-9]*""").explode()
    letters = references.str.strip_chars_end(string.digits).unique().str.extract("([A-Za-z]*)$").str.to_uppercase()
    digits = references.str.strip_chars_start(f"{string.whitespace}{string.ascii_letters}='\"0").unique()
    places = (sum((ord(c) - 64) * 26**i for i, c in enumerate(each[:9][::-1])) for each in letters.drop_nulls())
    width = max(places, default=0)
    height = cast(int | None, digits.str.head(12).cast(pl.Int64, strict=False).max()) or 0
    # A row or a cell without a reference comes next after the one before it.
    if text.str.contains(r"<([[:word:]]+:)?(c|row)([^[:word:] ]| [^r]| r[^=])").item():
        height += len(re.findall(rb"<(?:\w+:)?row\b(?![^<>]*\sr\s*=)", sheet))
        unplaced = re.compile(rb"<(?:\w+:)?c\b(?![^<>]*\sr\s*=)")
        width += max(len(unplaced.findall(row)) for row in re.split(rb"</(?:\w+:)?row>", sheet))
    return width, height
