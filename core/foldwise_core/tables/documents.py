"""JSON: a request's body, records, JSON Lines, and the tables that pandas' to_json writes."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

import msgspec
import numpy as np

from foldwise_core.errors import InputError
from foldwise_core.tables import regular
from foldwise_core.tables.columns import Column, constant, from_values
from foldwise_core.tables.table import Budget, Table, check_distinct, column_names

Body = dict[str, Any]
"""Arrays and options side by side."""

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}",:'))
_STEPS = bytes(1 if byte in b"[{" else 255 if byte in b"]}" else 0 for byte in range(256))
_LINES = re.compile(rb"\s*\{[^\n]*\}[ \t\r]*\n\s*\{")
_NOT_FINITE = re.compile(rb'("(?:[^"\\]++|\\.)*+"?)|(-?Infinity|NaN)')


def read_json(content: bytes, budget: Budget) -> Table | Body:
    if (found := _regular(content, budget)) is not None:
        return found
    document = decoded(content, budget)
    if isinstance(document, list):
        is_records = bool(document) and all(isinstance(record, dict) for record in document)
        return _from_records(document, budget) if is_records else {"losses": document}
    return _table_in(document, budget) or document


def _regular(content: bytes, budget: Budget) -> Table | Body | None:
    room = budget.limits.max_cells - budget.cells
    if len(content) // 2 > room and content.count(b",") > room:
        return None
    if table := regular.flat_records(content):
        budget.spend(cells=table.rows * len(table.columns))
        return table
    if lifted := regular.lifted_matrix(content):
        name, matrix, rest = lifted
        with suppress(InputError):  # which must tell its place in the whole text
            if isinstance(body := decoded(rest, budget), dict):
                budget.spend(cells=matrix.size)
                return body | {name: matrix}
    return None


def decoded(content: bytes, budget: Budget) -> Any:
    structure = _structure(content, budget)
    document = _parsed(content)
    if isinstance(document, dict) and _keys(document) != structure.count(b":"):
        json.loads(content, object_pairs_hook=lambda pairs: check_distinct([key for key, _ in pairs]))
    return document


def _structure(content: bytes, budget: Budget) -> bytes:
    """The brackets, commas and colons outside strings. They give the depth and size before anything is built."""
    if b"\\" in content:
        content = content.replace(b"\\\\", b"").replace(b'\\"', b"")
    structure = b"".join(content.translate(None, _NOT_STRUCTURE).replace(b'""', b"").split(b'"')[::2])
    steps = np.frombuffer(structure.translate(_STEPS, b",:"), np.int8)
    budget.limits.check("max_nesting", int(np.cumsum(steps, dtype=np.int32).max(initial=0)))
    budget.spend(cells=max(structure.count(b","), len(steps) // 2))
    return structure


def _parsed(content: bytes) -> Any:
    is_lines = content.find(b"\n", 0, -1) >= 0 and _LINES.match(content)
    decode = msgspec.json.Decoder().decode_lines if is_lines else msgspec.json.decode
    try:
        return decode(content)
    except msgspec.DecodeError:
        pass
    try:  # Python's json module writes NaN and Infinity bare
        return decode(_NOT_FINITE.sub(lambda found: found[1] or b'"%s"' % found[2], content))
    except msgspec.DecodeError as error:
        raise InputError(f"{error}. Send valid JSON, or one object on each line.", code="invalid_json") from None


def _keys(value: Any) -> int:
    """Fewer keys than colons mean that a key came twice, and that one model overwrote another."""
    if isinstance(value, dict):
        return len(value) + sum(map(_keys, value.values()))
    return sum(map(_keys, value)) if isinstance(value, list) and value and isinstance(value[0], dict) else 0


def _table_in(document: Body, budget: Budget) -> Table | None:
    values = list(document.values())
    if isinstance(data := document.get("data"), list) and data:
        if document.keys() <= {"data", "schema"} and all(isinstance(record, dict) for record in data):
            return _from_records(data, budget)
        if document.keys() - {"index"} == {"columns", "data"}:
            index = {"": document["index"]} if "index" in document else {}
            check_distinct(list(map(str, document["columns"])))
            return _from_columns(index | dict(zip(document["columns"], zip(*data, strict=True), strict=True)))
    if not values or not document.keys().isdisjoint({"losses", "predictions", "sample"}):
        return None
    if document.keys() <= {"y_true", "folds", "groups", "times", "weights", "models"}:
        return None
    if all(isinstance(value, list) and not _is_nested(value[:1]) for value in values):
        return _from_columns(document)
    if all(isinstance(value, dict) for value in values):
        if max(map(len, values)) < len(values) and all(map(str.isdigit, document)):
            return _from_records([{"": index, **record} for index, record in document.items()], budget)
        rows = list(dict.fromkeys(row for value in values for row in value))
        budget.spend(cells=len(rows) * len(values) - sum(map(len, values)))
        return _from_columns({"": rows} | {name: list(map(value.get, rows)) for name, value in document.items()})
    return None


def _from_records(records: Sequence[Mapping[str, Any]], budget: Budget) -> Table:
    names = dict.fromkeys(chain.from_iterable(records))
    budget.spend(cells=len(names) * len(records) - sum(map(len, records)))
    columns: dict[str, list[Any]] = {name: [] for name in names}
    for start in range(0, len(records), 200):  # as many as stay in the cache while each name is looked up
        some = records[start : start + 200]
        for name, values in columns.items():
            values += [record.get(name) for record in some]
    return _from_columns(columns)


def _from_columns(columns: Mapping[str, Sequence[Any]]) -> Table:
    if len(lengths := {len(values) for values in columns.values()}) > 1:
        raise InputError(
            f"The columns have from {min(lengths):,} to {max(lengths):,} values. Give each a value for every row.",
            code="unequal_lengths",
        )
    return Table.of(dict(zip(column_names(columns), map(_column, columns.values()), strict=True)))


def _column(values: Sequence[Any]) -> Column:
    return (
        constant("(nested)", len(values)) if _is_nested(values[:1]) and _is_nested(values[-1:]) else from_values(values)
    )


def _is_nested(values: Sequence[Any]) -> bool:
    return any(isinstance(value, list | dict) for value in values)
