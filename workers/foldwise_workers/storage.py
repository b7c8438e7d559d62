"""Where large inputs are kept: a folder, or an S3 bucket for machines that share no disk."""

import mmap
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO
from urllib.parse import urlsplit
from urllib.request import url2pathname

import obstore
from obstore.exceptions import BaseError
from obstore.store import S3Store

from foldwise_workers.errors import UnavailableError
from foldwise_workers.inputs import LostError, Source
from foldwise_workers.logs import log
from foldwise_workers.settings import Settings


def _mapped(file: IO[bytes]) -> memoryview:
    """A file's content, without moving the position that it shares with a reader's process."""
    return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))


class Folder:
    """Not obstore's local store, which never syncs to disk. No row names a file until it is whole."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with outages():
            for folder in (path.parent, path):
                folder.mkdir(0o700, parents=True, exist_ok=True)

    def scratch(self) -> IO[bytes]:
        """A file with no name, so that nothing is left of it unless it is `put`."""
        with suppress(AttributeError, OSError):  # Only Linux has this kind, which can be given a name later.
            return os.fdopen(os.open(self._path, os.O_TMPFILE | os.O_RDWR, 0o666), "w+b")
        return TemporaryFile(dir=self._path)

    def put(self, key: str, scratch: IO[bytes]) -> None:
        with outages():
            folder = os.open(self._path, os.O_RDONLY)
            try:
                self._name(scratch, key, folder)
                os.fsync(folder)
            finally:
                os.close(folder)

    def _name(self, scratch: IO[bytes], key: str, folder: int) -> None:
        try:
            os.link(f"/proc/self/fd/{scratch.fileno()}", key, dst_dir_fd=folder)
        except OSError:
            with (self._path / key).open("wb") as copy:
                copy.write(_mapped(scratch))
                copy.flush()
                os.fsync(copy.fileno())
        else:
            os.fsync(scratch.fileno())

    def open(self, key: str) -> Source:
        with outages(), _losses():
            return (self._path / key).open("rb")

    def delete(self, key: str) -> None:
        with outages():
            (self._path / key).unlink(missing_ok=True)


class Bucket:
    def __init__(self, url: str) -> None:
        # By default obstore retries for three minutes, and gives any one request 30 seconds.
        # Once it is given any client option, it no longer reads AWS_ALLOW_HTTP for itself.
        allow_http = os.environ.get("AWS_ALLOW_HTTP", "").lower() in ("true", "1")
        with outages():
            self._store = S3Store.from_url(
                url,
                disable_bulk_delete=True,  # Not every server has it, and objects go one at a time anyway.
                retry_config={"max_retries": 2, "retry_timeout": timedelta(seconds=10)},
                client_options={"timeout": timedelta(minutes=5), "allow_http": allow_http},
            )

    def scratch(self) -> IO[bytes]:
        return TemporaryFile()

    def put(self, key: str, scratch: IO[bytes]) -> None:
        with outages():
            obstore.put(self._store, key, _mapped(scratch))

    def open(self, key: str) -> Source:
        with outages(), _losses():
            return _Object(obstore.open_reader(self._store, key, buffer_size=2**22))

    def delete(self, key: str) -> None:
        with outages():
            obstore.delete(self._store, key)


class _Object:
    def __init__(self, file: "obstore.ReadableFile") -> None:
        self._file = file

    def read(self, size: int) -> bytes:
        with outages():
            return bytes(self._file.read(size))

    def seek(self, offset: int) -> int:
        return self._file.seek(offset)

    def close(self) -> None:
        self._file.close()


Storage = Folder | Bucket


def open_storage(settings: Settings) -> Storage:
    url = settings.storage_url
    if url is None:
        return Folder(settings.data_dir / "inputs")
    return Bucket(url) if url.startswith("s3:") else Folder(Path(url2pathname(urlsplit(url).path)))


@contextmanager
def _losses() -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise LostError from None


@contextmanager
def outages() -> Iterator[None]:
    try:
        yield
    except (OSError, BaseError) as error:
        log.error("storage_unavailable", reason=str(error).partition("\n")[0])
        raise UnavailableError(
            "The storage for inputs is down or full; the server's log says which. Try again shortly.",
            code="storage_unavailable",
        ) from error
