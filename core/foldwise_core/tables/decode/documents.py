"""JSON: a request's body, records, JSON Lines, and the tables that pandas' to_json writes."""

import json
import re
import struct
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, starmap
from typing import Any

import msgspec
import numpy as np

from foldwise_core.errors import InputError
from foldwise_core.indexing import spans
from foldwise_core.tables.columns import from_values
from foldwise_core.tables.decode.sizes import Budget
from foldwise_core.tables.table import Table, check_distinct, column_names

Body = dict[str, Any]
"""Arrays and options side by side."""

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}",:'))
_STEPS = bytes(1 if byte in b"[{" else 255 if byte in b"]}" else 0 for byte in range(256))
_LINES = re.compile(rb"\s*\{[^\n]*\}[ \t\r]*\n\s*\{")
_NOT_FINITE = re.compile(rb'("(?:[^"\\]++|\\.)*+"?)|(-?Infinity|NaN)')
"""Python's json module writes these bare. Strings are matched too, to be passed over."""
_PIECE_BYTES = 2**17


def read_json(content: bytes, budget: Budget) -> Table | Body:
    document = decoded(content, budget)
    if isinstance(document, dict):
        return _table_in(document, budget) or document
    is_records = isinstance(document, list) and document and all(isinstance(each, dict) for each in document)
    return _from_records(document, budget) if is_records else {"losses": document}


def decoded(content: bytes, budget: Budget) -> Any:
    """The brackets, commas and colons outside strings give the depth and size before anything is built."""
    plain = content.replace(b"\\\\", b"").replace(b'\\"', b"") if b"\\" in content else content
    structure = b"".join(plain.translate(None, _NOT_STRUCTURE).replace(b'""', b"").split(b'"')[::2])
    steps = np.frombuffer(structure.translate(_STEPS, b",:"), np.int8)
    budget.limits.check("max_nesting", int(np.cumsum(steps, dtype=np.int32).max(initial=0)))
    budget.spend(cells=max(structure.count(b","), structure.count(b":"), len(steps) // 2))
    try:
        document = _parsed(content)
    except msgspec.DecodeError:
        try:
            document = _parsed(_NOT_FINITE.sub(lambda found: found[1] or b'"%s"' % found[2], content))
        except msgspec.DecodeError as error:
            raise InputError(f"{error}. Send valid JSON, or one object on each line.", code="invalid_json") from None
    if isinstance(document, dict) and _keys(document) != structure.count(b":"):
        json.loads(content, object_pairs_hook=lambda pairs: check_distinct([key for key, _ in pairs]))
    return document


def _parsed(content: bytes) -> Any:
    if content.find(b"\n", 0, -1) >= 0 and _LINES.match(content):
        return msgspec.json.Decoder().decode_lines(content)
    if not re.match(rb"\s*\{", content):
        return msgspec.json.decode(content)
    fields = msgspec.json.decode(content, type=dict[str, msgspec.Raw])
    return {name: _field(name, raw) for name, raw in fields.items()}


def _field(name: str, raw: msgspec.Raw) -> Any:
    """A matrix is decoded a piece at a time, since its numbers take four times the memory as Python objects."""
    with suppress(ValueError, struct.error, msgspec.DecodeError):  # it is something else, or uneven
        if name in ("losses", "predictions"):
            rows = msgspec.json.decode(raw, type=list[msgspec.Raw])
            return np.concatenate(list(_pieces(rows, _PIECE_BYTES * len(rows) // len(raw))))
    return msgspec.json.decode(raw)


def _pieces(rows: Sequence[msgspec.Raw], size: int) -> Iterator[Any]:
    for span in spans(len(rows), size):
        some = msgspec.json.decode(b"[%s]" % b",".join(rows[span]), type=list[list[float]])
        yield np.frombuffer(b"".join(starmap(struct.Struct(f"{len(some[0])}d").pack, some))).reshape(len(some), -1)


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
            found = dict(zip(column_names(document["columns"]), zip(*data, strict=True), strict=True))
            return _from_columns({"": document["index"], **found} if "index" in document else found, budget)
    is_body = document.keys() <= {"y_true", "folds", "groups", "times", "weights", "models"}
    if is_body or document.keys() & {"losses", "predictions", "sample"}:
        return None
    if all(isinstance(value, list) and not isinstance(next(iter(value), 0), list | dict) for value in values):
        return _from_columns(document, budget)
    if all(isinstance(value, dict) for value in values):
        if max(map(len, values)) < len(values) and all(map(str.isdigit, document)):
            return _from_records([{"": index, **record} for index, record in document.items()], budget)
        rows = list(dict.fromkeys(chain.from_iterable(values)))
        _spend_on_gaps(len(rows), values, budget)
        found = {name: tuple(map(value.get, rows)) for name, value in document.items()}
        return _from_columns({"": rows, **found}, budget)
    return None


def _from_records(records: Sequence[Mapping[str, Any]], budget: Budget) -> Table:
    columns: dict[str, list[Any]] = {name: [] for name in dict.fromkeys(chain.from_iterable(records))}
    _spend_on_gaps(len(columns), records, budget)
    budget.spend(width=len(columns))
    for span in spans(len(records), 200):  # as many as stay in the cache while each name is looked up
        some = records[span]
        for name, values in columns.items():
            values += [record.get(name) for record in some]
    return _from_columns(columns, budget)


def _spend_on_gaps(keys: int, objects: Sequence[Mapping[str, Any]], budget: Budget) -> None:
    filled = sum(map(len, objects))
    budget.spend(cells=keys * len(objects) - filled)
    if keys * len(objects) > max(10**6, 20 * filled):
        raise ValueError("its objects have few of their keys in common")


def _from_columns(columns: Mapping[str, Sequence[Any]], budget: Budget) -> Table:
    budget.spend(width=len(columns))
    if len(lengths := {len(values) for values in columns.values()}) > 1:
        raise InputError(
            f"The columns have from {min(lengths):,} to {max(lengths):,} values. Give each a value for every row.",
            code="unequal_lengths",
        )
    return Table.of(dict(zip(column_names(columns), map(from_values, columns.values()), strict=True)))
