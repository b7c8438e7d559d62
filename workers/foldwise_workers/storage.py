"""Where large inputs are kept: a folder, or an S3 bucket for machines that share no disk."""

import mmap
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import obstore
from obstore.exceptions import BaseError
from obstore.store import S3Store

from foldwise_workers.errors import UnavailableError
from foldwise_workers.logs import log
from foldwise_workers.settings import Settings

Pieces = Sequence[bytes | memoryview]


class Folder:
    """Not obstore's local store, which never syncs to disk. No row names a file until it is whole."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with _outages():
            for folder in (path.parent, path):
                folder.mkdir(0o700, parents=True, exist_ok=True)

    def put(self, key: str, pieces: Pieces) -> None:
        with _outages(), (self._path / key).open("wb") as file:
            file.writelines(pieces)
            file.flush()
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

    def put(self, key: str, pieces: Pieces) -> None:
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
