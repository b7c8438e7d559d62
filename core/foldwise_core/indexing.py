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


def mean_ranks(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Within each row, from 1 for the lowest. Values that differ only by rounding tie, and share their mean rank."""
    order = values.argsort(axis=1)
    ranked, places = np.take_along_axis(values, order, axis=1), np.arange(1.0, values.shape[1] + 1)
    differs = np.pad(np.diff(ranked) > 1e-13 * np.abs(ranked[:, 1:]), [(0, 0), (1, 1)], constant_values=True)
    if not differs.all():
        firsts = np.maximum.accumulate(np.where(differs[:, :-1], places, 0), axis=1)
        places = (
            firsts + np.minimum.accumulate(np.where(differs[:, 1:], places, np.inf)[:, ::-1], axis=1)[:, ::-1]
        ) / 2
    np.put_along_axis(ranked, order, places, axis=1)
    return ranked
