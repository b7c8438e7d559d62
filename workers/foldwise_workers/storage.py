"""Where large inputs are kept: a folder, or an S3 bucket for machines that share no disk."""

import mmap
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import numpy as np
import obstore
from obstore.exceptions import BaseError
from obstore.store import S3Store

from foldwise_workers.errors import UnavailableError
from foldwise_workers.logs import log
from foldwise_workers.settings import Settings

Pieces = Sequence[bytes | memoryview]

_SLICE = 2**18
"""One huge write has Linux cache it in huge pages, which a virtual machine may have to fetch from its host."""
_BLOCK, _SECTOR = 2**22, 2**12
"""What is written past the cache at a time, and what its address and length must be multiples of."""


class Folder:
    """Not obstore's local store, which never syncs to disk. No row names a file until it is whole."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with _outages():
            for folder in (path.parent, path):
                folder.mkdir(0o700, parents=True, exist_ok=True)

    def put(self, key: str, pieces: Pieces, read_soon: bool = True) -> None:
        with _outages(), (self._path / key).open("wb", buffering=0) as file:
            uncached = not read_soon and _bypass_cache(file.fileno())
            for part in _aligned(pieces) if uncached else _slices(pieces, _SLICE):
                while part:
                    part = part[file.write(part) :]
            file.truncate(sum(map(len, pieces)))
            os.fsync(file.fileno())
            if os.name == "posix":
                self._sync_names()

    def _sync_names(self) -> None:
        folder = os.open(self._path, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)

    def get(self, key: str) -> memoryview | None:
        with _outages():
            try:
                with (self._path / key).open("rb") as file:
                    return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
            except (FileNotFoundError, ValueError):  # An empty file cannot be mapped.
                return None

    def delete(self, key: str) -> None:
        with _outages():
            (self._path / key).unlink(missing_ok=True)


def _bypass_cache(file: int) -> bool:
    """Whether the system and the file system allow it. Filling the cache costs several times the write itself."""
    with suppress(ImportError, AttributeError, OSError):
        import fcntl

        fcntl.fcntl(file, fcntl.F_SETFL, os.O_DIRECT)
        return True
    return False


def _slices(pieces: Pieces, size: int) -> Iterator[memoryview]:
    return (memoryview(piece)[start : start + size] for piece in pieces for start in range(0, len(piece), size))


def _aligned(pieces: Pieces) -> Iterator[memoryview]:
    """The pieces end to end, in whole sectors. Each block is overwritten by the next."""
    memory = np.empty(_BLOCK + _SECTOR, np.uint8)
    block, filled = memory[-memory.ctypes.data % _SECTOR :][:_BLOCK].data, 0
    for piece in [memoryview(each) for each in pieces]:
        while piece:
            taken, piece = piece[: _BLOCK - filled], piece[_BLOCK - filled :]
            block[filled : filled + len(taken)] = taken
            if not (filled := (filled + len(taken)) % _BLOCK):
                yield block
    padding = -filled % _SECTOR
    block[filled : filled + padding] = bytes(padding)
    yield block[: filled + padding]


class Bucket:
    def __init__(self, url: str) -> None:
        # By default obstore retries for three minutes, and gives any one request 30 seconds.
        # Once it is given any client option, it no longer reads AWS_ALLOW_HTTP for itself.
        allow_http = os.environ.get("AWS_ALLOW_HTTP", "").lower() in ("true", "1")
        with _outages():
            self._store = S3Store.from_url(
                url,
                retry_config={"max_retries": 2, "retry_timeout": timedelta(seconds=10)},
                client_options={"timeout": timedelta(minutes=5), "allow_http": allow_http},
            )

    def put(self, key: str, pieces: Pieces, read_soon: bool = True) -> None:
        with _outages():
            obstore.put(self._store, key, b"".join(pieces))

    def get(self, key: str) -> memoryview | None:
        with _outages():
            try:
                return memoryview(obstore.get(self._store, key).bytes())
            except FileNotFoundError:
                return None

    def delete(self, key: str) -> None:
        with _outages():
            obstore.delete(self._store, key)


def open_storage(settings: Settings) -> Folder | Bucket:
    url = settings.storage_url
    if url is None:
        return Folder(settings.data_dir / "inputs")
    return Bucket(url) if url.startswith("s3:") else Folder(Path(url2pathname(urlsplit(url).path)))


@contextmanager
def _outages() -> Iterator[None]:
    try:
        yield
    except (OSError, BaseError) as error:
        log.error("storage_unavailable", reason=str(error).partition("\n")[0])
        raise UnavailableError(
            "The storage for inputs is down or full; the server's log says which. Try again shortly.",
            code="storage_unavailable",
        ) from error
