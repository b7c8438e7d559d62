"""The sample of a density job."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from foldwise_core.errors import InputError
from foldwise_core.evidence import Floats
from foldwise_core.limits import UNLIMITED, Limits
from foldwise_core.options import DensityOptions
from foldwise_core.tables import columns, names
from foldwise_core.tables.arrays import flat, invalid
from foldwise_core.tables.columns import Column
from foldwise_core.tables.formats import read_upload
from foldwise_core.tables.margins import without_margins
from foldwise_core.tables.roles import present
from foldwise_core.tables.table import Budget, Table, counted, listed, quoted
from foldwise_core.uploads import Upload


def read_sample(
    uploads: Sequence[Upload], given: Mapping[str, Any], limits: Limits = UNLIMITED
) -> tuple[dict[str, Any], Floats]:
    """The options, which a JSON body may hold too (`given` wins), and the values, with gaps only under drop_rows."""
    if len(uploads) != 1:
        raise invalid('Send one file of one column, or {"sample": [...]}.')
    found = read_upload(uploads[0], Budget(limits))
    values = {name: value for name, value in given.items() if value is not None}
    if not isinstance(found, Table):
        array = next((name for name in ("sample", "losses") if name in found), None)
        if array is None:
            raise invalid('Send the values as {"sample": [...]}.')
        column = flat(found.pop(array), "sample")
        values = found | values
    options = DensityOptions.parse(values)
    if isinstance(found, Table):
        column = _column(without_margins(found), options.value_column)
    sample = columns.numbers(column)
    gaps = ~np.isfinite(sample)
    if gaps.any() and options.missing != "drop_rows":
        row = int(gaps.argmax())
        raise InputError(
            f"The sample has {counted(int(gaps.sum()), 'missing or infinite value')} (first: row {row + 1:,}, which "
            f"has {quoted(columns.cell(column, row))}). Remove them, or pass missing=drop_rows.",
            code="missing_values",
            option="missing",
            choices=["drop_rows"],
        )
    return values, np.ascontiguousarray(sample)


def _column(table: Table, asked: str | None) -> Column:
    if not table.rows:
        raise InputError("The sample is empty.", code="too_few_rows")
    numeric = [name for name in table.columns if columns.is_numeric(table[name])]
    found = [name for name in numeric if names.role_of(name) not in ("index", "id")] or numeric
    chosen = found if asked is None else present(table, [asked])
    if len(chosen) != 1:
        cause = (
            f"There is no column {quoted(asked)}" if asked else f"There are {counted(len(found), 'column')} of numbers"
        )
        raise InputError(
            f"{cause}. Name the sample with value_column, out of {listed(found or table.columns)}.",
            code="ambiguous_value",
            option="value_column",
            choices=found[:100],
        )
    return table[chosen[0]]
