"""JSON whose rows are all alike, decoded a piece at a time, so that few of its numbers are Python objects at once.

Anything else gives None, and `documents` reads or refuses it. The decoders are told every type, so nothing can nest,
and a piece that was cut inside a string fails to decode.
"""

import re
import struct
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import starmap
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np

from foldwise_core.evidence import Floats
from foldwise_core.tables.columns import Column, from_values
from foldwise_core.tables.table import Table, column_names

PIECE_BYTES = 2**17
MOST_FIELDS = 500
"""msgspec searches the fields for each key that is out of order."""

_FIRST_RECORD = re.compile(rb"\s*+(\[\s*+)?(\{[^{}\[\]]{1,200000}+\})\s*+[,{]")
_MATRIX = re.compile(rb'[{,]\s*+"(losses|predictions)"\s*+:\s*+(\[)\s*+\[')
_NEXT_RECORD, _NEXT_LINE, _NEXT_ROW = map(re.compile, (rb"\}\s*+(,)", rb"(\n)", rb"\]\s*+(,)"))
_IRREGULAR = (ValueError, struct.error, msgspec.DecodeError)
_ROWS = msgspec.json.Decoder(list[list[float]])


def flat_records(content: bytes) -> Table | None:
    """A list of records, or JSON Lines, with the first record's keys throughout and numbers where it has them."""
    with suppress(*_IRREGULAR):
        if (first := _FIRST_RECORD.match(content)) and len(example := msgspec.json.decode(first[2])) <= MOST_FIELDS:
            return _table(content, first, example)
    return None


def _table(content: bytes, first: re.Match[bytes], example: dict[str, Any]) -> Table | None:
    numeric = [name for name, value in example.items() if type(value) in (int, float)]
    slots = {name: slot for slot, name in enumerate(numeric)}
    others: dict[str, list[Any]] = {name: [] for name in example if name not in slots}
    numbers = bytearray()
    for records in _records(content, first, _record_type([*slots, *others], len(slots))):
        rows = map(msgspec.structs.astuple, records)
        numbers += _packed((row[: len(slots)] for row in rows) if others else rows, len(slots))
        for index, values in enumerate(others.values(), len(slots)):
            values.extend(map(attrgetter(f"f{index}"), records))
    block = np.frombuffer(numbers).reshape(-1, len(slots))
    whole = block[:, [slot for name, slot in slots.items() if type(example[name]) is int]]
    if np.abs(whole).max(initial=0) >= 2**53:  # a long id has lost digits
        return None
    found: list[Column | int] = [slots[name] if name in slots else from_values(others[name]) for name in example]
    return Table(dict(zip(column_names(example), found, strict=True)), block)


def _record_type(keys: Sequence[str], numeric: int) -> Any:
    names = {f"f{index}": key for index, key in enumerate(keys)}
    kinds: list[Any] = [float] * numeric + [str | int | float | bool | None] * (len(keys) - numeric)
    fields = list(zip(names, kinds, strict=True))
    return msgspec.defstruct("Record", fields, rename=names, forbid_unknown_fields=True, gc=False)


def _records(content: bytes, first: re.Match[bytes], record: Any) -> Iterator[list[Any]]:
    if not first[1]:
        return map(msgspec.json.Decoder(record).decode_lines, _pieces(content, 0, len(content), _NEXT_LINE))
    end = content.rindex(b"]")
    if content[end + 1 :].strip():
        raise ValueError("something follows the list")
    return _lists(msgspec.json.Decoder(list[record]), _pieces(content, first.start(2), end, _NEXT_RECORD))


def lifted_matrix(content: bytes) -> tuple[str, Floats, bytes] | None:
    """The field of a body that holds rows of numbers, those rows, and the body with null in their place."""
    opening = content.find(b"{")
    if opening < 0 or content[:opening].strip():
        return None
    if not (found := _MATRIX.search(content, opening, _next(content, b"{", opening + 1))):
        return None
    start, numbers, width = found.start(2), bytearray(), 0
    with suppress(*_IRREGULAR):
        end = content.rindex(b"]", start, _next(content, b'"', start))
        for rows in _lists(_ROWS, _pieces(content, start + 1, end, _NEXT_ROW)):
            width = width or len(rows[0])
            numbers += _packed(rows, width)
        matrix = np.frombuffer(numbers).reshape(-1, width)
        return found[1].decode(), matrix, content[:start] + b"null" + content[end + 1 :]
    return None


def _next(content: bytes, byte: bytes, start: int) -> int:
    return at if (at := content.find(byte, start)) >= 0 else len(content)


def _pieces(content: bytes, start: int, end: int, cut: re.Pattern[bytes]) -> Iterator[memoryview]:
    while found := cut.search(content, start + PIECE_BYTES, end):
        yield memoryview(content)[start : found.start(1)]
        start = found.end(1)
    yield memoryview(content)[start:end]


def _lists(decoder: "msgspec.json.Decoder[Any]", pieces: Iterable[memoryview]) -> Iterator[list[Any]]:
    for piece in pieces:
        if not (found := decoder.decode(b"".join((b"[", piece, b"]")))):
            raise ValueError("a comma is followed by nothing")
        yield found


def _packed(rows: Iterable[Sequence[float]], width: int) -> bytes:
    """Several times as fast as numpy.array. A row of another width is an error."""
    return b"".join(starmap(struct.Struct(f"{width}d").pack, rows))
