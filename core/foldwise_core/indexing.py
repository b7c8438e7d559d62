"""Cutting rows into runs and into groups, for the reader and the engine alike."""

import numpy as np
from numpy.typing import NDArray


def spans(count: int, size: int) -> list[slice]:
    """0 to `count` in pieces of `size`."""
    if 0 < count <= (size := max(1, size)):
        return [slice(0, count)]
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def rows_of_each(codes: NDArray[np.intp]) -> list[NDArray[np.intp]]:
    """The rows that have each code, in order."""
    return np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])
