"""Collecting an upload as one `bytes`, which is never held twice."""

import ctypes
import io
import mmap
from typing import Any

_REUSED = 2**25
"""Past this size glibc maps fresh pages for every block, and touching them costs more than the network does."""
_PROVEN = 2**21
"""Bytes that must have arrived before room is made for the rest."""


class Buffer(io.BytesIO):
    def __init__(self, expected: int) -> None:
        """`expected` may be too many, or too few."""
        super().__init__()
        self._expected = expected if expected > _REUSED and hasattr(mmap, "MADV_HUGEPAGE") else 0

    def write(self, piece: Any, /) -> int:
        if self._expected and self.tell() >= _PROVEN:
            self._move_to_huge_pages()
        return super().write(piece)

    def _move_to_huge_pages(self) -> None:
        so_far, size, self._expected = self.getvalue(), self._expected, 0
        super().__init__(bytes(size))  # Zeros that nobody has touched take no memory.
        address = ctypes.addressof(ctypes.c_char.from_buffer(self.getbuffer()))
        page = ctypes.c_void_p(address - address % mmap.PAGESIZE)
        ctypes.CDLL(None).madvise(page, ctypes.c_size_t(size), mmap.MADV_HUGEPAGE)
        self.write(so_far)

    def content(self) -> bytes:
        self.truncate()
        return self.getvalue()
