"""The loops over the draws, which lie in arrays of tiles x coordinates x TILE."""

import numpy as np

from foldwise_core.engine.compiling import Array, kernel
from foldwise_core.engine.lanes import LANES, aligned, larger, load, store

TILE = 256
"""Draws side by side in memory."""
BINS, BINS_PER_UNIT = 256, 32
"""Simulated maxima are counted in bins from 0 to 8."""
ROWS, COLUMNS = 128, 128
"""A block of a matrix whose columns' lanes fit the nearest cache, and whose entries fit the next."""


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


@kernel("real[:, ::1], intp[::1]")
def _columns_in_use(weights: Array, rows: Array) -> Array:
    used, columns, count = np.zeros(len(weights), np.uint8), np.empty(len(weights), np.uintp), 0
    for r in rows:
        for s in range(len(weights)):
            used[s] |= not np.isnan(weights[r, s])
    for s in range(len(weights)):
        columns[count] = s
        count += used[s]
    return columns[:count]


@kernel("real[:, :, ::1], intp, real[:, ::1], intp[::1], intp[::1], f4[:, :, ::1]")
def raise_maxima(draws: Array, start: int, weights: Array, subjects: Array, slots: Array, out: Array) -> None:
    """M[r] = max over s of (G[r] - G[s]) * weights[r, s], into `out[:, slot]` where that is larger."""
    near = aligned(COLUMNS * LANES, draws.dtype)
    for first in range(0, len(subjects), ROWS):
        rivals = _columns_in_use(weights, subjects[first : first + ROWS])
        for side in range(0, len(rivals), COLUMNS):
            count = min(COLUMNS, len(rivals) - side)
            for place in range(0, len(draws) * TILE, LANES):
                tile, b = divmod(place, TILE)
                for s in range(count):
                    store(near, (s * LANES,), load(draws, (tile, start + np.intp(rivals[side + s]), b)))
                for k in range(first, min(first + ROWS, len(subjects))):
                    r = subjects[k]
                    own, top = load(draws, (tile, start + r, b)), load(out, (tile, slots[k], b))
                    for s in range(count):
                        top = larger(top, (own - load(near, (s * LANES,))) * weights[r, rivals[np.uintp(side + s)]])
                    store(out, (tile, slots[k], b), top)


@kernel("real[:, :, ::1], real[::1], b1")
def largest(values: Array, scales: Array, absolute: bool) -> Array:
    """Each draw's largest coordinate, once scaled, as tiles of one row."""
    out = lowest_tiles(len(values), 1)
    for tile in range(len(values)):
        for b in range(0, TILE, LANES):
            top = load(out, (tile, 0, b))
            for j in range(len(scales)):
                scaled = load(values, (tile, j, b)) * scales[j]
                top = larger(larger(top, scaled), scaled * (-1 if absolute else 1))
            store(out, (tile, 0, b), top)
    return out


@kernel("f4[:, :, ::1], intp[::1], f4[::1]")
def count_reaching(maxima: Array, rows: Array, thresholds: Array) -> Array:
    """How many draws of each of these rows reach its threshold."""
    counts = np.zeros(len(rows), np.int64)
    for tile in range(len(maxima)):
        for k in range(len(rows)):
            r, count = rows[k], np.int32(0)
            for b in range(TILE):
                count = np.int32(count + np.int32(maxima[tile, r, b] >= thresholds[k]))
            counts[k] += count
    return counts


@kernel("f4[:, :, ::1], intp[::1], i4[:, ::1]")
def add_histograms(maxima: Array, rows: Array, counts: Array) -> None:
    """Count the draws of each of these rows into its row of `counts`."""
    bins = aligned(TILE, np.uint32)
    for k in range(len(rows)):
        r = rows[k]
        for tile in range(len(maxima)):
            for b in range(TILE):
                place = maxima[tile, r, b] * np.float32(BINS_PER_UNIT)
                bins[b] = np.int32(min(place, np.float32(BINS - 1)) if place > 0 else np.float32(0))
            for b in range(TILE):
                counts[k, bins[b]] += 1


@kernel("i4[:, ::1], f8[::1]")
def quantiles(counts: Array, levels: Array) -> Array:
    """For each row of histograms and its level, the value that leaves that share of the draws above it."""
    found = np.empty(len(levels))
    for k in range(len(levels)):
        place, left = BINS - 1, levels[k] * counts[k].sum()
        while place and counts[k, place] <= left:
            left -= counts[k, place]
            place -= 1
        found[k] = (place + 1 - left / max(counts[k, place], 1)) / BINS_PER_UNIT
    return found


@kernel("real[:, :, ::1], intp, real[:, ::1], intp[::1], intp[::1], real[:, ::1], f8[::1], f4[:, :, ::1]")
def raise_overshoot(
    draws: Array, start: int, weights: Array, subjects: Array, slots: Array, pulls: Array, limits: Array, out: Array
) -> None:
    """Minus how far each draw can move along a subject's pull before one of its leads reaches its limit.

    A slot has two rows of `out`, for moving ahead and back.
    """
    for tile in range(len(draws)):
        for k in range(len(subjects)):
            r, slot = subjects[k], slots[k]
            for s in range(len(weights)):
                slope = (pulls[slot, start + r] - pulls[slot, start + s]) * weights[r, s]
                if np.isnan(slope):
                    continue
                way, pace = 2 * slot + (slope < 0), 1 / max(abs(slope), 1e-20)
                for b in range(0, TILE, LANES):
                    lead = (load(draws, (tile, start + r, b)) - load(draws, (tile, start + s, b))) * weights[r, s]
                    store(out, (tile, way, b), larger(load(out, (tile, way, b)), (lead - limits[slot]) * pace))
