"""Small files that once cost gigabytes or minutes, and valid columnar files that were lost or refused."""

import csv
import datetime as dt
import decimal
import io
import uuid

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather

from foldwise_core import tables
from foldwise_core.errors import InputError, LimitError
from foldwise_core.limits import Limits
from foldwise_core.uploads import Upload
from tests.core.tables.costly import COSTLY

RNG = np.random.default_rng(8)
LOSSES, ORDER = RNG.exponential(size=(40, 2)).round(6), RNG.permutation(40)
WRITERS = pytest.mark.parametrize("write", [pq.write_table, feather.write_feather], ids=["parquet", "arrow"])


def read(*files):
    return tables.read_uploads([Upload(*each) for each in files], {}, Limits())[1]


def saved(write, table):
    file = io.BytesIO()
    write(table, file)
    return file.getvalue()


@pytest.mark.parametrize("make", COSTLY, ids=lambda make: make.__name__)
def test_a_costly_file_is_read_or_refused_with_its_cause(make):
    if COSTLY[make] is None:
        assert len(read(("", make())).models) == 2
    else:
        with pytest.raises((InputError, LimitError)) as raised:
            read(("", make()))
        assert raised.value.code == COSTLY[make]


@WRITERS
@pytest.mark.parametrize("kind", [pa.uuid(), pa.binary(), pa.binary(16), pa.large_binary()], ids=str)
def test_files_are_paired_on_binary_ids(write, kind):
    ids = pa.array([uuid.UUID(bytes=RNG.bytes(16)).bytes for _ in LOSSES], kind)
    one, other = (pa.table({"id": ids, "loss": each}) for each in LOSSES.T)
    evidence = read(("a", saved(write, one)), ("b", saved(write, other.take(ORDER))))
    assert sorted(evidence.values.tolist()) == sorted(LOSSES.tolist())


@WRITERS
@pytest.mark.parametrize(
    "times",
    [
        *(pd.period_range("2019-11-01", periods=40, freq=each) for each in ("M", "Q", "Y", "W", "D", "h")),
        *(pd.date_range("2024-01-01", periods=40, tz=dt.timezone(dt.timedelta(minutes=each))) for each in (330, -210)),
    ],
    ids=lambda times: str(times.dtype),
)
def test_periods_and_offset_zones_are_put_in_order(write, times):
    frame = pd.DataFrame({"date": times[ORDER], "a_loss": LOSSES[:, 0], "b_loss": LOSSES[:, 1]})
    np.testing.assert_array_equal(read(("", saved(write, pa.Table.from_pandas(frame)))).times, ORDER)


@pytest.mark.parametrize("kind", [pa.decimal128(20, 6), pa.decimal256(60, 6)], ids=str)
def test_decimals_are_numbers(kind):
    found = {
        f"{name}_loss": [decimal.Decimal(f"{x:.6f}") for x in own] for name, own in zip("ab", LOSSES.T, strict=True)
    }
    table = pa.table({name: pa.array(values, kind) for name, values in found.items()})
    np.testing.assert_allclose(read(("", saved(pq.write_table, table))).values, LOSSES)


@pytest.mark.filterwarnings("ignore:Stored array in format 3.0")
def test_the_fields_of_an_array_may_have_any_names():
    names, file = ("гребень_loss", "森林_loss"), io.BytesIO()
    np.save(file, np.rec.fromarrays(LOSSES.T, names=names))
    assert read(("", file.getvalue())).models == names


def test_a_long_cell_leaves_the_csv_modules_limit_alone():
    limit = csv.field_size_limit()
    lines = "".join(f"{a},{b},{'word ' * (limit if at == 3 else 1)}\n" for at, (a, b) in enumerate(LOSSES))
    np.testing.assert_allclose(read(("", f"a_loss,b_loss,prompt\n{lines}".encode())).values, LOSSES)
    assert csv.field_size_limit() == limit == 131_072
