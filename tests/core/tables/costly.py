"""Small files that could cost far more time or memory than they hold."""

import io
import json

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq

LINES = "".join(f"{row},{row % 7 / 2},{row % 5 / 2}\n" for row in range(40))


def stray_cell():
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in [["a_loss", "b_loss"], *np.random.default_rng(0).exponential(size=(30, 2)).tolist()]:
        book.active.append(row)
    book.active.cell(1_000_000, 190, "x")
    book.save(file)
    return file.getvalue()


def spaces_in_a_cell():
    notes = ['"a note"', "x" + " " * 80_000 + "y", *["plain"] * 38]
    lines = (f"{line}, {note}\n" for line, note in zip(LINES.splitlines(), notes, strict=True))
    return f"id,a_loss,b_loss,note\n{''.join(lines)}".encode()


def combining_marks():
    marks = "\u0315\u0300\u0316" * 20_000
    return f"id,a_loss,b_loss a{marks}\n{LINES}".encode()


def repeated_text():
    losses, file = np.arange(10_000) % 7 / 2, io.BytesIO()
    text = pa.DictionaryArray.from_arrays(np.zeros(10_000, np.int32), ["x" * 100_000])
    pq.write_table(pa.table({"a_loss": losses, "b_loss": losses[::-1], "text": text}), file, store_schema=False)
    return file.getvalue()


def sparse_long_table():
    return ("id,model,loss\n" + "".join(f"{row},m{row % 10_000},{row % 7}\n" for row in range(20_000))).encode()


def wide_records():
    return json.dumps([{f"m{at}": at % 7 + row for at in range(100_000)} for row in range(6)]).encode()


def wide_bars():
    header = "|".join(f"m{at}" for at in range(100_000))
    return "\n".join([header, *("|".join(str(at % 7 + row) for at in range(100_000)) for row in range(6))]).encode()


COSTLY = {
    stray_cell: "stray_cells",
    spaces_in_a_cell: None,
    combining_marks: None,
    repeated_text: None,
    sparse_long_table: "missing_values",
    wide_records: "max_models",
    wide_bars: "max_models",
}
"""Each with the code of its refusal under a server's limits, or None if it is read."""
