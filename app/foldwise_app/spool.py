"""A request's uploads, end to end as they will be stored."""

from contextlib import suppress
from hashlib import sha256
from io import BytesIO
from itertools import accumulate
from typing import IO, Literal

import msgspec

from foldwise_workers.inputs import Entry
from foldwise_workers.storage import Storage, mapped, outages

_INLINE_BYTES = 2**18
"""Up to this size, an input is kept in the database."""


class Spool:
    """In memory while they are small enough for the database, and beyond that in a file with no name."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self.entries: list[Entry] = []
        self.file: IO[bytes] = BytesIO()

    @property
    def inline(self) -> bytes | None:
        return self.file.getvalue() if isinstance(self.file, BytesIO) else None

    def begin(self, name: str, part: Literal["file", "labels"] = "file", model: str | None = None) -> None:
        self.entries.append(Entry(name, 0, "", part, model))

    def write(self, chunk: bytes | memoryview) -> None:
        """Add to the upload that was begun last."""
        with outages():
            if isinstance(small := self.file, BytesIO) and small.tell() + len(chunk) > _INLINE_BYTES:
                self.file = self._storage.scratch()
                self.file.write(small.getvalue())
            self.file.write(chunk)
            self.file.flush()
        self.entries[-1].bytes += len(chunk)

    def manifest(self) -> bytes:
        content = mapped(self.file) if (inline := self.inline) is None else inline
        ends = accumulate(entry.bytes for entry in self.entries)
        return msgspec.json.encode(
            [
                msgspec.structs.replace(entry, sha256=sha256(content[end - entry.bytes : end]).hexdigest())
                for entry, end in zip(self.entries, ends, strict=True)
            ]
        )

    def close(self) -> None:
        with suppress(OSError):  # It tries once more to write what a full disk refused.
            self.file.close()
