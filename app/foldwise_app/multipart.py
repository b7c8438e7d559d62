"""The parts of a multipart body, each in memory. Starlette's parser would copy every file twice more."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from io import BytesIO
from urllib.parse import unquote

from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header

from foldwise_core.errors import InputError
from foldwise_core.tables import as_utf8


@dataclass(frozen=True)
class Part:
    name: str
    filename: str | None
    model: str | None
    content: bytes


async def parts(content_type: str, chunks: AsyncIterator[bytes]) -> AsyncIterator[Part]:
    """Each part once it is whole."""
    boundary = parse_options_header(content_type)[1].get(b"boundary")
    if not boundary:
        raise _unreadable("cannot be read: its Content-Type names no boundary")
    collector = _Collector()
    try:
        parser = collector.parser(boundary)
        async for chunk in chunks:
            parser.write(chunk)
            for part in collector.whole:
                yield part
            collector.whole.clear()
    except FormParserError:
        raise _unreadable("cannot be read: it is not laid out as multipart") from None
    if not collector.complete:
        raise _unreadable("is cut short: it lacks its last boundary")


def _unreadable(why: str) -> InputError:
    return InputError(f"The multipart body {why}.", code="unreadable")


class _Collector:
    def __init__(self) -> None:
        self.whole: list[Part] = []
        self.complete = False
        self._field, self._value = bytearray(), bytearray()
        self._headers: dict[bytes, bytes] = {}
        self._content = BytesIO()

    def parser(self, boundary: bytes) -> MultipartParser:
        return MultipartParser(
            boundary,
            {
                "on_header_field": lambda data, start, end: self._field.extend(data[start:end]),
                "on_header_value": lambda data, start, end: self._value.extend(data[start:end]),
                "on_header_end": self._end_header,
                "on_part_data": self._write,
                "on_part_end": self._end_part,
                "on_end": lambda: setattr(self, "complete", True),
            },
        )

    def _end_header(self) -> None:
        self._headers[bytes(self._field).lower()] = bytes(self._value)
        self._field, self._value = bytearray(), bytearray()

    def _write(self, data: bytes, start: int, end: int) -> None:
        self._content.write(memoryview(data)[start:end])

    def _end_part(self) -> None:
        disposition = parse_options_header(self._headers.get(b"content-disposition"))[1]
        said = {key: as_utf8(value).decode() for key, value in disposition.items()}
        if b"name" not in said:
            raise _unreadable("cannot be read: a part has no name in its Content-Disposition")
        model = unquote(self._headers.get(b"foldwise-model", b"")) or None
        self.whole.append(Part(said[b"name"], said.get(b"filename"), model, self._content.getvalue()))
        self._headers, self._content = {}, BytesIO()
