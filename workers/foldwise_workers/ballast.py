"""A file that holds room beside SQLite's, since even deleting has to write before it frees anything."""

import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_BYTES = 2**24
_APPEND = os.O_WRONLY | os.O_CREAT | os.O_APPEND


class Ballast:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.RLock()

    def fill(self) -> None:
        """On a disk that is nearly full, only by half: new jobs need the rest for SQLite's write-ahead log."""
        with self._lock, suppress(OSError), os.fdopen(os.open(self._path, _APPEND, 0o600), "ab") as file:
            disk = shutil.disk_usage(self._path)
            whole, room = min(_BYTES, disk.total // 4), file.tell() + disk.free
            missing = min(room, whole if room >= 2 * whole else whole // 2) - file.tell()
            file.write(os.urandom(max(0, missing)))  # A file system may compress zeros to nothing.

    @contextmanager
    def dropped(self) -> Iterator[None]:
        with self._lock:
            try:
                with suppress(OSError):
                    os.truncate(self._path, 0)
                yield
            finally:
                self.fill()
