"""Counting simulated maxima, which lie in arrays of tiles x rows x TILE."""

import numpy as np

from foldwise_core.engine.compiling import Array, kernel
from foldwise_core.engine.lanes import LANES, TILE, aligned, larger, load, store

BINS, BINS_PER_UNIT = 256, 32
"""Simulated maxima are counted in bins from 0 to 8."""


@kernel("real[:, :, ::1], real[::1], b1")
def largest(values: Array, scales: Array, absolute: bool) -> Array:
    """Each draw's largest coordinate, once scaled, as tiles of one row."""
    out = np.empty((len(values), 1, TILE), np.float32)
    for tile in range(len(values)):
        for b in range(0, TILE, LANES):
            top = load(values, (tile, 0, b)) * scales[0]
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
