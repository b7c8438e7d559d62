"""The sample of a density job."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from foldwise_core.errors import InputError
from foldwise_core.evidence import Floats
from foldwise_core.limits import UNLIMITED, Limits
from foldwise_core.options import DensityOptions
from foldwise_core.tables import columns, names
from foldwise_core.tables.decode.arrays import flat, invalid
from foldwise_core.tables.decode.formats import read_upload
from foldwise_core.tables.decode.sizes import Budget
from foldwise_core.tables.table import Table, counted, listed, quoted
from foldwise_core.uploads import Upload


def read_sample(
    uploads: Sequence[Upload], given: Mapping[str, Any], limits: Limits = UNLIMITED
) -> tuple[dict[str, Any], Floats]:
    """The options, which a JSON body may hold too (`given` wins), and the values, with gaps only under drop_rows."""
    values = dict(given)
    found = read_upload(uploads[0], Budget(limits), DensityOptions.parse(values).decimal) if len(uploads) == 1 else {}
    if isinstance(found, Table):
        column = found[_sample_column(found, DensityOptions.parse(values).value_column)]
    elif array := next((name for name in ("sample", "losses") if name in found), None):
        column, values = flat(found.pop(array), "sample"), found | values
    else:
        raise invalid('Send one file of one column, or {"sample": [...]}.')
    sample = columns.numbers(column)
    if (gaps := ~np.isfinite(sample)).any() and DensityOptions.parse(values).missing != "drop_rows":
        first = f"row {gaps.argmax() + 1:,}, which has {quoted(columns.cell(column, int(gaps.argmax())))}"
        detail = f"The sample has {counted(gaps.sum(), 'missing or infinite value')} (first: {first})."
        detail += " Remove them, or pass missing=drop_rows."
        raise InputError(detail, code="missing_values", option="missing", choices=["drop_rows"])
    return values, np.ascontiguousarray(sample)


def _sample_column(table: Table, asked: str | None) -> str:
    if not len(table):
        raise InputError("The sample is empty.", code="too_few_rows")
    if table.unclear_number:
        detail = f"The mark in {table.unclear_number} may be of decimals or thousands. Pass decimal."
        raise InputError(detail, code="ambiguous_numbers", option="decimal", choices=["point", "comma"])
    numeric = [name for name in table.columns if columns.is_numeric(table[name])]
    found = [name for name in numeric if names.role_of(name) not in ("index", "id")] or numeric
    if asked is None and len(found) != 1:
        detail = f"Name the column of the sample with value_column, out of {listed(found or table.columns)}."
        raise InputError(detail, code="ambiguous_value", option="value_column", choices=found[:100])
    return found[0] if asked is None else names.columns_named(table, [asked], "value_column")[0]
