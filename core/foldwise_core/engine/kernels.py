"""The loops that BLAS lacks. Each is compiled once, cached on disk, and runs without the GIL."""

import math
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

TILE = 256
"""Draws side by side in memory: the axis that the compiler vectorises."""
BINS, BINS_PER_UNIT = 256, 32
"""Simulated maxima are counted in bins from 0 to 8."""


def kernel(*signatures: str) -> Callable[[Function], Function]:
    """Compile for these argument types. `real` stands for each of float32 and float64."""
    types = {s.replace("real", real) for s in signatures for real in ("f4", "f8")}
    # No `nnan`: a NaN weight marks a pair to skip, and must lose every comparison.
    flags = {"contract", "nsz", "arcp"}
    compiler = numba.njit(sorted(types), cache=True, nogil=True, error_model="numpy", fastmath=flags)
    return cast(Callable[[Function], Function], compiler)


@numba.njit(inline="always")
def _larger(new: Any, old: Any) -> Any:
    """The processor's own maximum, which keeps `old` when `new` is NaN."""
    return new if new > old else old


@kernel("(intp, intp, real[:, ::1])")
def empty_tiles(tiles: int, rows: int, like: Array) -> Array:
    """Tiles x rows x TILE, starting on a cache line: vector loads that straddle two cost a quarter of the speed."""
    size = tiles * rows * TILE
    room = np.empty(size + 16, like.dtype)
    skip = (64 - np.intp(room.ctypes.data) % 64) % 64 // room.itemsize
    return room[skip : skip + size].reshape(tiles, rows, TILE)


GIVEN = "Array(f8, 2, 'C', readonly=True)"


@kernel(f"({GIVEN}, intp[::1], f8[::1], f8[::1], f8[:, ::1], f8[:, ::1])")
def add_rows(values: Array, strata: Array, weights: Array, origin: Array, sums: Array, extremes: Array) -> None:
    """Add each weighted row, less `origin`, to its stratum's sums; track the largest |x| and |x (1 - x)|."""
    largest, off_binary = extremes[0], extremes[1]
    for i in range(values.shape[0]):
        row, total, weight = values[i], sums[strata[i]], weights[i]
        for j in range(len(row)):
            total[j] += weight * row[j] - weight * origin[j]
        for j in range(len(row)):
            size, off = abs(row[j]), abs(row[j] * (1 - row[j]))
            largest[j] = size if size > largest[j] else largest[j]
            off_binary[j] = off if off > off_binary[j] else off_binary[j]


@kernel(f"({GIVEN}, intp[::1], f8[::1], f8[:, ::1], f8[::1])")
def centred(values: Array, strata: Array, factors: Array, centres: Array, scales: Array) -> Array:
    """Each row less its stratum's centre, times its factor, with each column on its own scale."""
    out = np.empty(values.shape)
    for i in range(values.shape[0]):
        row, centre, factor = values[i], centres[strata[i]], factors[i]
        for j in range(len(row)):
            out[i, j] = (row[j] * scales[j] - centre[j] * scales[j]) * factor
    return out


@kernel("(f8[:, ::1], f8[::1])")
def unit_powers(values: Array, norms: Array) -> Array:
    """The columns over their norms, and the squares of that, in float32."""
    out, inverse = np.empty((2, values.shape[0], values.shape[1]), np.float32), 1 / norms
    for i in range(values.shape[0]):
        for j in range(values.shape[1]):
            unit = np.float32(values[i, j] * inverse[j])
            out[0, i, j], out[1, i, j] = unit, unit * unit
    return out


@kernel("(f8[:, :, ::1], f8[:, ::1], f8[:, ::1], real[:, :, ::1], intp, intp)")
def fill_pairs(products: Array, left: Array, right: Array, out: Array, top: int, side: int) -> None:
    """Turn a tile's x'y, (x*x)'y and x'(y*y) into each difference's spread and skewness.

    `left` and `right` hold their columns' standard errors, inverse norms and skewnesses.
    """
    for i in range(products.shape[1]):
        error_x, norm_x, skew_x = left[0, i], left[1, i], left[2, i]
        spreads, skews = out[0, top + i, side:], out[1, top + i, side:]
        for j in range(products.shape[2]):
            larger = max(error_x, right[0, j], 1e-308)
            a, b = error_x / larger, right[0, j] / larger
            x, y = a * norm_x, b * right[1, j]
            square = max(a * a + b * b - 2 * x * y * products[0, i, j], 0.0)
            cube = a**3 * skew_x - b**3 * right[2, j] - 3 * x * y * (x * products[1, i, j] - y * products[2, i, j])
            spread = np.sqrt(square)
            spreads[j] = spread
            skews[j] = min(1.0, max(-1.0, cube / max(square * spread, 1e-300)))


@kernel("(f8[:, ::1], f8[::1], b1[:, ::1], real[:, ::1])", "(f4[:, ::1], f8[::1], b1[:, ::1], real[:, ::1])")
def fill_weights(spread: Array, errors: Array, wanted: Array, out: Array) -> None:
    """One over each wanted pair's standard error, and NaN for the rest."""
    for r in range(len(errors)):
        for s in range(len(errors)):
            error = spread[r, s] * max(errors[r], errors[s])
            out[r, s] = 1 / error if wanted[r, s] and error > 0 else np.nan


@kernel("(real[:, :, ::1], intp, real[:, ::1], intp[::1], intp[::1], f4[:, :, ::1])")
def raise_maxima(draws: Array, start: int, weights: Array, subjects: Array, slots: Array, out: Array) -> None:
    """M[r] = max over s of (G[r] - G[s]) * weights[r, s], into `out[:, slot]` where that is larger.

    Eight rivals at a time against eight subjects, so that all the rows in use stay in the nearest cache.
    """
    count = len(weights)
    last = count - 1
    best = np.empty((8, TILE), draws.dtype)
    for tile in range(len(draws)):
        g = draws[tile, start : start + count]
        for first in range(0, len(subjects), 8):
            held = min(8, len(subjects) - first)
            for k in range(held):
                for b in range(TILE):
                    best[k, b] = out[tile, slots[first + k], b]
            for s in range(0, count, 8):
                s1, s2, s3 = min(s + 1, last), min(s + 2, last), min(s + 3, last)
                s4, s5, s6, s7 = min(s + 4, last), min(s + 5, last), min(s + 6, last), min(s + 7, last)
                for k in range(held):
                    r = subjects[first + k]
                    w0, w1, w2, w3 = weights[r, s], weights[r, s1], weights[r, s2], weights[r, s3]
                    w4, w5, w6, w7 = weights[r, s4], weights[r, s5], weights[r, s6], weights[r, s7]
                    for b in range(TILE):
                        own, top = g[r, b], best[k, b]
                        top = _larger((own - g[s, b]) * w0, top)
                        top = _larger((own - g[s1, b]) * w1, top)
                        top = _larger((own - g[s2, b]) * w2, top)
                        top = _larger((own - g[s3, b]) * w3, top)
                        top = _larger((own - g[s4, b]) * w4, top)
                        top = _larger((own - g[s5, b]) * w5, top)
                        top = _larger((own - g[s6, b]) * w6, top)
                        best[k, b] = _larger((own - g[s7, b]) * w7, top)
            for k in range(held):
                for b in range(TILE):
                    out[tile, slots[first + k], b] = best[k, b]


@kernel("(real[:, :, ::1], real[::1])")
def largest_size(draws: Array, scales: Array) -> Array:
    """Each draw's largest absolute coordinate, once scaled."""
    out = np.zeros((len(draws), 1, TILE), np.float32)
    for tile in range(len(draws)):
        for j in range(len(scales)):
            scale = scales[j]
            for b in range(TILE):
                out[tile, 0, b] = _larger(np.float32(abs(draws[tile, j, b]) * scale), out[tile, 0, b])
    return out


@kernel("(f4[:, :, ::1], f4[::1])")
def count_reaching(maxima: Array, thresholds: Array) -> Array:
    """How many draws of each row reach its threshold."""
    counts = np.zeros(len(thresholds), np.int64)
    for tile in range(len(maxima)):
        for r in range(len(thresholds)):
            count = np.int32(0)
            for b in range(TILE):
                count = np.int32(count + np.int32(maxima[tile, r, b] >= thresholds[r]))
            counts[r] += count
    return counts


@kernel("(f4[:, :, ::1],)")
def histogram(maxima: Array) -> Array:
    counts = np.zeros((maxima.shape[1], BINS), np.int32)
    bins = np.empty(TILE, np.uint32)
    for r in range(maxima.shape[1]):
        for tile in range(len(maxima)):
            for b in range(TILE):
                place = _larger(maxima[tile, r, b] * np.float32(BINS_PER_UNIT), np.float32(0))
                bins[b] = np.int32(min(place, np.float32(BINS - 1)))
            for b in range(TILE):
                counts[r, bins[b]] += 1
    return counts


@kernel("(real[:, :, ::1], intp, real[::1], intp, real[::1], f8, f4[:, :, ::1])")
def narrow_room(draws: Array, start: int, weights: Array, r: int, pull: Array, limit: float, out: Array) -> None:
    """How far each draw can move along `pull`, ahead and back, before one of r's rivals reaches `limit`."""
    for tile in range(len(draws)):
        g = draws[tile, start : start + len(weights)]
        for s in range(len(weights)):
            slope = (pull[start + r] - pull[start + s]) * weights[s]
            if np.isnan(slope):
                continue
            room = out[0 if slope >= 0 else 1, tile]
            weight, top, pace = weights[s], np.float32(limit), np.float32(1 / max(abs(slope), 1e-20))
            for b in range(TILE):
                left = (top - np.float32((g[r, b] - g[s, b]) * weight)) * pace
                room[b] = left if left < room[b] else room[b]


@kernel("(f4[:, :, :, ::1], f4[:, :, ::1])")
def chance_of_leaving(room: Array, along: Array) -> Array:
    """Models x draws: the chance that a new normal value of `along` lies outside the room around the drawn one."""
    out = np.empty((len(room), len(along) * TILE))
    for k in range(len(room)):
        for tile in range(len(along)):
            for b in range(TILE):
                chance = 0.0
                for edge in (room[k, 0, tile, b] + along[tile, k, b], room[k, 1, tile, b] - along[tile, k, b]):
                    if edge < 6:  # beyond that lies a billionth
                        chance += math.erfc(edge / math.sqrt(2)) / 2
                out[k, tile * TILE + b] = min(chance, 1.0)
    return out
