"""A job's input is its uploads end to end, as they were sent, and a manifest that tells them apart."""

from collections.abc import Iterable, Iterator
from hashlib import sha256
from typing import Literal, Protocol

import msgspec

from foldwise_core.errors import FoldwiseError
from foldwise_core.uploads import Upload

_CHUNK = 2**18


class Entry(msgspec.Struct, omit_defaults=True):
    name: str
    bytes: int
    sha256: str
    part: Literal["file", "labels"] = "file"
    model: str | None = None


class Source(Protocol):
    """An open input."""

    def read(self, size: int, /) -> bytes: ...

    def seek(self, offset: int, /) -> int: ...

    def close(self) -> None: ...


class LostError(FoldwiseError):
    def __init__(self) -> None:
        super().__init__(
            "The stored input is missing or damaged. Check that the API and the workers share "
            "FOLDWISE_DATA_DIR or FOLDWISE_STORAGE_URL, and submit it again.",
            code="input_lost",
        )


def entries(manifest: bytes) -> list[Entry]:
    return msgspec.json.decode(manifest, type=list[Entry])


def uploads(source: Source, listed: Iterable[Entry]) -> list[Upload]:
    source.seek(0)
    return [Upload(entry.name, source.read(entry.bytes), entry.part, entry.model) for entry in listed]


def chunks(source: Source, entry: Entry) -> Iterator[bytes]:
    """The source's next upload, a little at a time."""
    for start in range(0, entry.bytes, _CHUNK):
        yield source.read(min(_CHUNK, entry.bytes - start))


def verify(entry: Entry, content: Iterable[bytes]) -> None:
    digest = sha256()
    for chunk in content:
        digest.update(chunk)
    if digest.hexdigest() != entry.sha256:
        raise LostError
