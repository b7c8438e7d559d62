"""Any format gives the same matrix; damaged bytes give an InputError; limits hold before memory is spent."""

import gzip
import io
import json
import pickle
import random
import subprocess
import sys
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

from foldwise_core import tables
from foldwise_core.errors import InputError, LimitError
from foldwise_core.limits import Limits
from foldwise_core.uploads import Upload

LOSSES = np.random.default_rng(0).exponential(size=(40, 3)) * [1, 1e-7, 3000]
MODELS = ("ridge", "forêt", "knn")
FRAME = pd.DataFrame(LOSSES, columns=MODELS).assign(Fold=[f"Fold{row % 4}" for row in range(40)])


def saved(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def text(**keywords):
    return FRAME.to_csv(**{"index": False} | keywords)


def as_json(orient, **keywords):
    return FRAME.to_json(orient=orient, double_precision=15, **keywords).encode()


def with_blank_sheet(file):
    with pd.ExcelWriter(file, engine="openpyxl") as writer:
        FRAME.to_excel(writer, index=False)
        writer.book.create_sheet()


FORMATS = {
    "csv": text().encode(),
    "semicolons": text(sep=";", decimal=",").encode("cp1252"),
    "quoted decimal commas": text(decimal=",").encode(),
    "utf-16": text(sep="\t", lineterminator="\r\n").encode("utf-16"),
    "old mac": text(lineterminator="\r").encode(),
    "aligned": FRAME.to_string(float_format="{:.12g}".format).encode(),
    "titles": ("sep=,\nResults\nAuthor,Ann\n\n" + text() + ",,,\n\n").encode("utf-8-sig"),
    "totals": (text() + "1,2,3,Total\n").encode(),
    "padded": text().replace(",", " , ").encode(),
    "trailing separators": text().replace("\n", ",\n").encode(),
    "gzip": gzip.compress(text().encode()),
    "xlsx": saved(lambda file: FRAME.to_excel(file, startrow=2, startcol=1)),
    "xlsx with a blank sheet": saved(with_blank_sheet),
    "parquet": saved(FRAME.to_parquet),
    "plain parquet": saved(lambda file: pl.from_pandas(FRAME).write_parquet(file, compression="uncompressed")),
    "feather": saved(FRAME.to_feather),
    "arrow stream": saved(pl.from_pandas(FRAME).write_ipc_stream),
    "npz": saved(lambda file: np.savez_compressed(file, **{name: FRAME[name].tolist() for name in FRAME})),
    "json lines": as_json("records", lines=True),
    "json lines, old mac": as_json("records", lines=True).replace(b"\n", b"\r"),
    "json lists": json.dumps(FRAME.to_dict("list")).encode(),
    "json body": json.dumps({"losses": LOSSES.tolist(), "models": MODELS, "folds": list(FRAME.Fold)}).encode(),
    **{f"json {orient}": as_json(orient) for orient in ("records", "columns", "index", "split", "table")},
}


def read(content, **limits):
    return tables.read_uploads([Upload("", content)], {}, Limits(**limits))[1]


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_matrix(name):
    evidence = read(FORMATS[name])
    assert evidence.models == MODELS
    np.testing.assert_allclose(evidence.values, LOSSES, rtol=1e-5 if "json" in name else 1e-10)
    assert evidence.folds.tolist() == [0, 1, 2, 3] * 10


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("word", ["é", "m€", "ñ", "“q”", "Größe "])
@pytest.mark.parametrize("rows", [39, 40])
def test_a_table_of_few_letters_is_decoded_as_it_was_saved(encoding, word, rows):
    models = [f"{word}{row % 2}" for row in range(2 * rows)]
    frame = pd.DataFrame({"model": models, "id": [f"{word}{row // 2}" for row in range(2 * rows)], "loss": 0.5})
    assert read(frame.to_csv(index=False).encode(encoding)).models == tuple(models[:2])


@pytest.mark.parametrize("scale", [1e-300, 1e-150, 1e150, 1e300])
def test_extreme_values_survive(scale):
    content = pd.DataFrame(LOSSES * scale, columns=MODELS).to_csv().encode()
    evidence = tables.read_uploads([Upload("", content)], {"higher_is_better": False})[1]
    np.testing.assert_allclose(evidence.values, LOSSES * scale, rtol=1e-14)


def test_a_large_file_is_read_in_batches_and_a_late_stray_cell_is_named():
    losses = np.random.default_rng(1).exponential(size=(400_000, 3)).round(2)
    content = pl.DataFrame(losses).write_csv().encode()
    assert np.array_equal(read(content + b"\n\n").values, losses)
    with pytest.raises(InputError, match=r"column_1.*row 400,001.*'failed'"):
        read(content + b"1,failed,1\n")


MANY = np.random.default_rng(2).exponential(size=(9000, 2))
RECORDS = [{"a": a, "id": f"}},{{{row:04}" * (1 + row % 2), "b": b, "fold": row % 3} for row, (a, b) in enumerate(MANY)]


@pytest.mark.parametrize("write", [json.dumps, lambda rows: "\r\n\n".join(map(json.dumps, rows))])
@pytest.mark.parametrize("ids", [str, lambda text: text[3:7], lambda text: 2**60 + int(text[3:7])])
@pytest.mark.parametrize("last", [{}, {"note": "late"}, {"fold": "2"}, {"extra": {"nested": [1]}}])
def test_many_records_are_read_whatever_the_last_one_holds(write, ids, last):
    records = [record | {"id": ids(record["id"])} for record in RECORDS]
    evidence = read(write([*records[:-1], dict(reversed((records[-1] | last).items()))]).encode())
    assert np.array_equal(evidence.values, MANY)
    assert np.array_equal(evidence.folds, np.arange(9000) % 3)
    assert list(evidence.reading.columns) == [*RECORDS[0], *(last.keys() - {"fold"})]


@pytest.mark.parametrize("indent", [None, 1])
def test_a_large_matrix_in_a_body_is_read_and_its_faults_are_placed(indent):
    def body(*more):
        return json.dumps({"models": ["a", "b"], "losses": [*MANY.tolist(), *more], "seed": 1}, indent=indent).encode()

    assert np.array_equal(read(body()).values, MANY)
    for content, message in [
        (body([1]), "Row 9,001 of losses has 1"),
        (body([1, None]), "'b'.*row 9,001"),
        (body() + b"x", f"byte {len(body()) + 1}"),
        (body().replace(b'"seed"', b'"losses"'), "named 'losses'"),
    ]:
        with pytest.raises(InputError, match=message):
            read(content)


def test_npy_is_read_without_a_copy():
    content = saved(lambda file: np.save(file, LOSSES))
    assert np.shares_memory(read(content).values, np.frombuffer(content, np.uint8))


def test_arrays_do_not_load_polars():
    code = (
        "import sys, numpy; from foldwise_core import tables; "
        "tables.read_uploads(tables.as_uploads(numpy.eye(9), {}), {}); sys.exit('polars' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("content", [pickle.dumps(LOSSES), saved(lambda file: np.save(file, LOSSES.astype(object)))])
def test_nothing_is_unpickled(content):
    with pytest.raises(InputError, match="pickle"):
        read(content)


def far_cell():
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    return saved(book.save)


def unplaced_cells():
    source, file = zipfile.ZipFile(io.BytesIO(FORMATS["xlsx"])), io.BytesIO()
    rows = b"<row/>" * 400 + b"<row>" + b"<c><v>1</v></c>" * 400 + b"</row></sheetData>"
    with zipfile.ZipFile(file, "w") as archive:
        for name in source.namelist():
            archive.writestr(name, source.read(name).replace(b"</sheetData>", rows))
    return file.getvalue()


def lying_npy():
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**9, 100)}
    return saved(lambda file: np.lib.format.write_array_header_1_0(file, header))


LONG_TEXT = pl.DataFrame({"a": ["x" * 2_000_000]})
PAST_LIMITS = {
    "gzip": ("max_body_bytes", lambda: gzip.compress(b"1,2\n" * 500_000)),
    "npz": ("max_body_bytes", lambda: saved(lambda file: np.savez_compressed(file, np.zeros(300_000)))),
    "parquet text": ("max_body_bytes", lambda: saved(LONG_TEXT.write_parquet)),
    "arrow text": ("max_body_bytes", lambda: saved(lambda file: LONG_TEXT.write_ipc(file, compression="zstd"))),
    "parquet rows": ("max_cells", lambda: saved(pl.DataFrame({"a": np.zeros(200_000)}).write_parquet)),
    "far cell": ("max_cells", far_cell),
    "lying npy": ("max_cells", lying_npy),
    "empty lines": ("max_cells", lambda: text().encode() + b"\n" * 50_000),
    "sparse records": ("max_cells", lambda: json.dumps([{f"m{i}": 1} for i in range(1000)]).encode()),
    "many records": ("max_cells", lambda: b'{"a":1,"b":2}\n' * 60_000),
    "a matrix in a body": ("max_cells", lambda: json.dumps({"losses": [[1, 2]] * 60_000}).encode()),
    "cells without places": ("max_cells", unplaced_cells),
    "models": ("max_models", lambda: saved(lambda file: np.save(file, np.eye(101)))),
    "nesting": ("max_nesting", lambda: b'{"losses":' + b"[" * 100_000),
}


@pytest.mark.parametrize("name", PAST_LIMITS)
def test_input_past_a_limit_is_refused(name):
    limit, make = PAST_LIMITS[name]
    with pytest.raises(LimitError) as raised:
        read(make(), max_body_bytes=10**6, max_cells=10**5, max_models=100)
    assert raised.value.code == limit


def damaged(content, rng):
    if content.startswith(b"PK") and rng.random() < 0.7:  # or the checksums would catch everything
        source, file = zipfile.ZipFile(io.BytesIO(content)), io.BytesIO()
        victim = rng.choice(source.namelist())
        with zipfile.ZipFile(file, "w") as archive:
            for name in source.namelist():
                archive.writestr(name, damaged(source.read(name), rng) if name == victim else source.read(name))
        return file.getvalue()
    content = bytearray(content)
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(min(len(content), rng.choice([60, 300, 10**6])) + 1)
        piece = rng.choice(
            [b"", b'"', b",", b"\n", b"\0", b"\xff", b"[", b"null", b"inf", b"-", b"x", rng.randbytes(1)]
        )
        content[at : at + rng.choice([len(piece)] * 6 + [0, 9, 10**6])] = piece
    return bytes(content)


SAMPLES = FORMATS | {"npy": saved(lambda file: np.save(file, LOSSES))}
SAMPLES |= {path.name: path.read_bytes() for path in sorted((Path(__file__).parent / "files").glob("*.csv"))}


@pytest.mark.parametrize("name", SAMPLES)
def test_damaged_bytes_give_a_matrix_or_an_input_error(name):
    rng = random.Random(name)
    for _ in range(40 if name in FORMATS else 10):
        with suppress(InputError):
            assert np.isfinite(read(damaged(SAMPLES[name], rng)).values).all()
