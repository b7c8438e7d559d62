"""Excel workbooks, parsed by calamine."""

import io
import zipfile
from collections.abc import Mapping

import fastexcel
import numpy as np
import polars as pl

from foldwise_core.errors import InputError
from foldwise_core.tables import cells
from foldwise_core.tables.columns import Column, from_values
from foldwise_core.tables.decode.frames import column_of
from foldwise_core.tables.decode.header import HEAD_LINES, find_header
from foldwise_core.tables.decode.sizes import Budget, count_workbook
from foldwise_core.tables.table import Table, listed, quoted

FEW_ROWS = 10
"""A sheet with no more numbers than this in any column is a cover or a summary."""


def read_workbook(members: Mapping[str, bytes], budget: Budget) -> Table:
    """The one sheet that holds a table. fastexcel rounds a number that it gives as text, so it is read both ways."""
    count_workbook(members, budget)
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
    if len(tables := [each for each, size in sizes.items() if size > max(FEW_ROWS, sizes[name] // 2)]) > 1:
        raise InputError(
            f"The sheets {listed(tables)} each hold a table. Save the one to compare as a file of its own, or each "
            "model's as one file.",
            code="several_sheets",
        )
    texts = book.load_sheet(name, header_row=None, dtypes="string").to_polars()
    header = find_header([[cells.spelled(cell) for cell in row] for row in texts.head(HEAD_LINES).rows()])
    found = map(_column, texts.slice(header.start), floats[name].slice(header.start))
    table = header.described(Table.of(dict(zip(header.names, found, strict=True))))
    return table.noting(f"Read the sheet {quoted(name)}.") if len(sheets) > 1 else table


def _column(text: pl.Series, values: pl.Series) -> Column:
    if values.null_count() == len(values) or text.str.contains(r"^-?\d{16,}$").any():
        return column_of(text)
    if values.null_count() == text.null_count():
        return values.to_numpy().astype(np.float64)
    return from_values([word if value is None else value for word, value in zip(text, values, strict=True)])
