"""Parquet and Arrow. Polars tells no sizes before it allocates them, so they are read from the metadata here."""

import io
import struct
from collections.abc import Iterator
from typing import Any

import polars as pl

from foldwise_core.tables.frames import from_polars
from foldwise_core.tables.table import Budget, Table


def read_parquet(content: bytes, budget: Budget) -> Table:
    """Field numbers are those of parquet.thrift. Pages are counted too, as the footer may understate them."""
    footer = _Thrift(content, len(content) - 8 - int.from_bytes(content[-8:-4], "little")).struct()
    rows = sum(_size(group[3]) for group in footer.get(4, []))
    budget.spend(cells=max(rows, _size(footer[3])) * max(len(footer[2]) - 1, 1))
    stored = 0
    for group in footer.get(4, []):
        for chunk in (column[3] for column in group[1]):
            stored += _size(chunk[7])
            if stored > len(content):
                raise ValueError("its columns overlap")
            pages, values = _Thrift(content, chunk.get(11) or chunk[9]), 0
            end = pages.at + chunk[7]
            while pages.at < end:
                page = pages.struct()
                pages.at += _size(page[3])
                budget.spend(size=max(_size(page[2]) - page[3], 0))
                if 7 in page and _size(page[7][1]) > 8 * page[2]:
                    raise ValueError("a dictionary is larger than its page")
                values += _size(page.get(5, page.get(8, {1: 0}))[1])
            budget.spend(cells=max(max(values, _size(chunk[5])) - group[3], 0))
    return from_polars(pl.read_parquet(content))


def read_arrow(content: bytes, budget: Budget) -> Table:
    """Field numbers are those of Arrow's File.fbs and Message.fbs."""
    is_file = content.startswith(b"ARROW1")
    for batch, body in _batches(memoryview(content), is_file):
        budget.spend(cells=max(sum(_size(rows) for rows, _ in batch.structs(1, "<qq")), _size(batch.number(0, "<q"))))
        for offset, length in batch.structs(2, "<qq"):
            if _size(offset) + _size(length) > len(body):
                raise ValueError("it is cut short")
            if length and batch.has(3):  # compressed, behind its full size or -1
                budget.spend(size=max(_size(struct.unpack_from("<q", body, offset)[0] + 1) - length, 0))
    return from_polars((pl.read_ipc if is_file else pl.read_ipc_stream)(io.BytesIO(content)))


def _batches(content: memoryview, is_file: bool) -> Iterator[tuple["_Flat", memoryview]]:
    """Each batch of records or of a dictionary, and its body. A file lists them; a stream runs on to its end."""
    starts = [0]
    if is_file:
        footer = _Flat(content, len(content) - 10 - int.from_bytes(content[-10:-6], "little"))
        starts = [start for field in (2, 3) for start, _, _ in footer.structs(field, "<qi4xq")]
    seen = 0
    for start in starts:
        size = int.from_bytes(content[_size(start) + 4 : start + 8], "little")
        if not size and not is_file:
            return
        message, body = _Flat(content, start + 8), start + 8 + size
        end = body + _size(message.number(3, "<q"))
        seen += end - start
        if content[start : start + 4] != b"\xff" * 4 or max(end, seen) > len(content):
            raise ValueError("it is cut short")
        if (kind := message.number(1, "<B")) in (2, 3):
            yield message.table(2).table(1) if kind == 2 else message.table(2), content[body:end]
        if not is_file:
            starts.append(end)


def _size(value: int) -> int:
    if value < 0:
        raise ValueError("a size is negative")
    return value


class _Thrift:
    """A reader of Thrift's compact protocol."""

    def __init__(self, content: bytes, at: int) -> None:
        self.content, self.at = content, _size(at)

    def byte(self) -> int:
        self.at += 1
        return self.content[self.at - 1]

    def varint(self) -> int:
        value = 0
        for shift in range(0, 70, 7):
            byte = self.byte()
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                return value
        raise ValueError("a number has no end")

    def value(self, kind: int) -> Any:
        if kind in (4, 5, 6):
            zigzag = self.varint()
            return (zigzag >> 1) ^ -(zigzag & 1)
        if kind in (9, 10):
            head = self.byte()
            count = head >> 4 if head < 0xF0 else self.varint()
            return [self.value(head & 0xF) for _ in range(count)]
        if kind == 12:
            return self.struct()
        skipped = self.varint() if kind == 8 else {1: 1, 2: 1, 3: 1, 7: 8}[kind]
        self.at += skipped
        return self.content[self.at]

    def struct(self) -> dict[int, Any]:
        fields, number = {}, 0
        while head := self.byte():
            number = number + (head >> 4) if head >> 4 else self.value(4)
            fields[number] = head & 0xF == 1 if head & 0xF in (1, 2) else self.value(head & 0xF)
        return fields


class _Flat:
    """A FlatBuffers table, from the offset that points at it."""

    def __init__(self, content: memoryview, pointer: int) -> None:
        self.content = content
        self.at = pointer + self._read("<I", pointer)
        self.fields = self.at - self._read("<i", self.at)

    def _read(self, layout: str, at: int) -> int:
        return int(struct.unpack_from(layout, self.content, _size(at))[0])

    def _offset(self, field: int) -> int:
        slot = 4 + 2 * field
        return self._read("<H", self.fields + slot) if slot < self._read("<H", self.fields) else 0

    def has(self, field: int) -> bool:
        return self._offset(field) > 0

    def number(self, field: int, layout: str) -> int:
        return self._read(layout, self.at + self._offset(field)) if self.has(field) else 0

    def table(self, field: int) -> "_Flat":
        return _Flat(self.content, self.at + self._offset(field))

    def structs(self, field: int, layout: str) -> Iterator[tuple[int, ...]]:
        start = self.at + self._offset(field) + self.number(field, "<I")
        size = self._read("<I", start) * struct.calcsize(layout) if self.has(field) else 0
        return struct.iter_unpack(layout, self.content[start + 4 : start + 4 + size])
