"""A request's uploads, end to end as they will be stored."""

import os
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from hashlib import sha256
from io import BytesIO
from typing import IO, Literal

import msgspec

from foldwise_workers.inputs import Entry
from foldwise_workers.storage import Storage, outages

_INLINE_BYTES = 2**18
"""Up to this size, an input is kept in the database."""
_HASHED_AT_ONCE = 2**20


class Spool:
    """In memory while they are small enough for the database, and beyond that in a file with no name.

    Hashing takes longer than arriving, so a thread of its own follows behind in the file.
    """

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self.entries: list[Entry] = []
        self.file: IO[bytes] = BytesIO()
        self._hasher = ThreadPoolExecutor(1)
        self._hashing: list[Future[None]] = []
        self._size = self._handed_over = 0

    @property
    def inline(self) -> bytes | None:
        return self.file.getvalue() if isinstance(self.file, BytesIO) else None

    def begin(self, name: str, part: Literal["file", "labels"] = "file", model: str | None = None) -> None:
        self._hash_the_rest()
        self._digest = sha256()
        self._entry = Entry(name, 0, self._digest.hexdigest(), part, model)
        self.entries.append(self._entry)

    def write(self, chunk: bytes | memoryview) -> None:
        """Add to the upload that was begun last."""
        with outages():
            if isinstance(small := self.file, BytesIO) and self._size + len(chunk) > _INLINE_BYTES:
                self.file = self._storage.scratch()
                self.file.write(small.getvalue())
            self.file.write(chunk)
            self.file.flush()
        self._entry.bytes += len(chunk)
        self._size += len(chunk)
        if self._size - self._handed_over >= _HASHED_AT_ONCE:
            self._hash_the_rest()

    def manifest(self) -> bytes:
        """Once all is written. It blocks until all is hashed."""
        self._hash_the_rest()
        with outages():
            for each in self._hashing:
                each.result()
        return msgspec.json.encode(self.entries)

    def close(self) -> None:
        self._hasher.shutdown(cancel_futures=True)
        with suppress(OSError):  # It tries once more to write what a full disk refused.
            self.file.close()

    def _hash_the_rest(self) -> None:
        start, end = self._handed_over, self._size
        if start == end:
            return
        self._handed_over, entry, digest, inline = end, self._entry, self._digest, self.inline

        def update() -> None:
            digest.update(os.pread(self.file.fileno(), end - start, start) if inline is None else inline[start:end])
            entry.sha256 = digest.hexdigest()

        if inline is None:
            self._hashing.append(self._hasher.submit(update))
        else:
            update()
