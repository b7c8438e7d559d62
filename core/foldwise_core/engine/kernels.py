"""Making the draws, and each model's maximum in them. Both lie in arrays of tiles x coordinates x TILE."""

from typing import Any

import numba
import numpy as np

from foldwise_core.engine.compiling import Array, kernel, part
from foldwise_core.engine.lanes import LANES, TILE, aligned, any_at_most, larger, load, smaller, store

ROWS, COLUMNS = 128, 128
"""A block of a matrix whose columns' lanes fit the nearest cache, and whose entries fit the next."""
MANY = 400
"""Rivals from which it pays to sift them."""


@kernel("real[:, ::1], f4[:, :, ::1]")
def correlated(factor: Array, normals: Array) -> Array:
    """The factor times the normals. Unlike BLAS this skips the zeros that end each row of a pivoted triangle."""
    (count, rank), tiles = factor.shape, len(normals)
    out: Array = aligned(tiles * count * TILE, factor.dtype).reshape(tiles, count, TILE)
    near, ends, zeros = aligned(COLUMNS * LANES, factor.dtype), np.full(count, rank), np.zeros(LANES, factor.dtype)
    for r in range(count):
        while ends[r] and not factor[r, ends[r] - 1]:
            ends[r] -= 1
    for first in range(0, count, ROWS):
        for side in range(0, rank, COLUMNS):
            for place in range(0, tiles * TILE, LANES):
                tile, b = divmod(place, TILE)
                for k in range(min(COLUMNS, rank - side)):
                    store(near, (k * LANES,), load(normals, (tile, side + k, b)))
                for r in range(first, min(first + ROWS, count)):
                    end = min(ends[r], side + COLUMNS)
                    if side and end <= side:
                        continue
                    even, odd = load(out, (tile, r, b)) if side else load(zeros, (0,)), load(zeros, (0,))
                    for k in range(side, end - 1, 2):  # two sums, so that neither waits for its last addition
                        even += load(near, ((k - side) * LANES,)) * factor[r, k]
                        odd += load(near, ((k - side + 1) * LANES,)) * factor[r, k + 1]
                    if end % 2:
                        even += load(near, ((end - side - 1) * LANES,)) * factor[r, end - 1]
                    store(out, (tile, r, b), even + odd)
    return out


@kernel("intp, intp")
def lowest_tiles(tiles: int, rows: int) -> Array:
    out: Array = aligned(tiles * rows * TILE, np.float32)
    out[:] = -np.inf
    return out.reshape(tiles, rows, TILE)


@part()
def _columns_in_use(weights: Array, rows: Array) -> Array:
    used, columns, count = np.zeros(len(weights), np.uint8), np.empty(len(weights), np.intp), 0
    for r in rows:
        for s in range(len(weights)):
            used[s] |= not np.isnan(weights[r, s])
    for s in range(len(weights)):
        columns[count] = s
        count += used[s]
    return columns[:count]


@part()
def _raise_among(
    draws: Array,
    start: int,
    weights: Array,
    subjects: Array,
    slots: Array,
    rivals: Array,
    low: int,
    high: int,
    out: Array,
) -> None:
    """Raise the maxima of the draws from `low` to `high` by these rivals."""
    near = aligned(COLUMNS * LANES, draws.dtype)
    for side in range(0, len(rivals), COLUMNS):
        some = rivals[side : side + COLUMNS]
        for place in range(low, high, LANES):
            tile, b = divmod(place, TILE)
            for s in range(len(some)):
                store(near, (s * LANES,), load(draws, (tile, start + some[s], b)))
            for k in range(len(subjects)):
                r = subjects[k]
                own, top = load(draws, (tile, start + r, b)), load(out, (tile, slots[k], b))
                for s in range(len(some)):
                    top = larger(top, (own - load(near, (s * LANES,))) * weights[r, np.uintp(some[s])])
                store(out, (tile, slots[k], b), top)


@part()
def _error_ranges(weights: Array, rows: Array) -> Array:
    """For each row, the least and the greatest of its pairs' standard errors."""
    ranges, ends = np.empty((len(rows), 2), weights.dtype), np.empty((2, LANES), weights.dtype)
    for k in range(len(rows)):
        ends[0], ends[1] = 0, np.inf
        most, least = load(ends, (0, 0)), load(ends, (1, 0))
        for s in range(0, len(weights), LANES):
            some = load(weights, (rows[k], min(s, len(weights) - LANES)))
            most, least = larger(most, some), smaller(least, some)
        store(ends, (0, 0), most)
        store(ends, (1, 0), least)
        ranges[k, 0], ranges[k, 1] = 1 / ends[0].max(), 1 / ends[1].min()
    return ranges


@numba.njit(inline="always")
def _at_most(bar: Any, g: Array, rivals: Array, b: int) -> Array:
    """The rivals that are at or below the bar in some lane."""
    found, count = np.empty(len(rivals), np.intp), 0
    for s in rivals:
        found[count] = s
        count += any_at_most(load(g, (s, b)), bar)
    return found[:count]


@part()
def _lowest(g: Array, b: int) -> Array:
    """The coordinates that are the lowest in some lane."""
    least = load(g, (0, b))
    for s in range(len(g)):
        least = smaller(least, load(g, (s, b)))
    return _at_most(least, g, np.arange(len(g)), b)


@part()
def _low_enough(g: Array, maxima: Array, subjects: Array, slots: Array, errors: Array, rivals: Array, b: int) -> Array:
    """The rivals that could raise one of these maxima, at either end of its range of standard errors."""
    bar = load(g, (0, b)) - np.inf
    for k in range(len(subjects)):
        own = load(g, (subjects[k], b))
        top = own * 0 + load(maxima, (slots[k], b))  # in the draws' precision
        bar = larger(larger(bar, own - top * errors[k, 0]), own - top * errors[k, 1])
    return _at_most(bar, g, rivals, b)


@kernel("real[:, :, ::1], intp, real[:, ::1], intp[::1], intp[::1], f4[:, :, ::1]")
def raise_maxima(draws: Array, start: int, weights: Array, subjects: Array, slots: Array, out: Array) -> None:
    """M[r] = max over s of (G[r] - G[s]) * weights[r, s], into `out[:, slot]` where that is larger.

    Where many models are about equally far apart, each draw's lowest comes first. Few others can then matter.
    """
    size, stop = len(draws) * TILE, start + len(weights)
    for first in range(0, len(subjects), ROWS):
        some, into = subjects[first : first + ROWS], slots[first : first + ROWS]
        rivals = _columns_in_use(weights, some)
        errors = _error_ranges(weights, some if len(rivals) > MANY else some[:0])
        if not errors[:, 1].sum() < 2 * errors[:, 0].sum():
            _raise_among(draws, start, weights, some, into, rivals, 0, size, out)
            continue
        for place in range(0, size, LANES):
            tile, b = divmod(place, TILE)
            g = draws[tile, start:stop]
            _raise_among(draws, start, weights, some, into, _lowest(g, b), place, place + LANES, out)
            few = _low_enough(g, out[tile], some, into, errors, rivals, b)
            _raise_among(draws, start, weights, some, into, few, place, place + LANES, out)
