"""The products over the rows, and the standard errors and skewnesses that follow from them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, islice

import numpy as np

from foldwise_core.engine.compiling import Array, kernel, part
from foldwise_core.engine.lanes import LANES, aligned
from foldwise_core.engine.parallel import each
from foldwise_core.engine.rows import BLOCK_CELLS, ROUNDING, Rows
from foldwise_core.evidence import Floats
from foldwise_core.indexing import spans

WIDTH = 512
"""Columns in a tile. Beyond one tile the pairs are kept in float32."""
DWARFED = 2.0**-24
"""The ratio of two columns below which the smaller is lost in float32."""


@dataclass(frozen=True)
class Moments:
    """Second and third moments of the estimates, and of the difference of each pair."""

    errors: Floats
    """Standard errors."""
    skews: Floats
    """Each estimate's skewness: that of its rows over the root of their number."""
    spread: Array
    """[r, s]: the standard error of r - s, over the larger of their own. A ratio fits float32 in any units."""
    pair_skews: Array


def row_parts(count: int, width: int) -> tuple[list[slice], int]:
    """The rows in parts for threads to share, none too long to wait for, and the block size within a part."""
    block = max(512, BLOCK_CELLS // width // LANES * LANES)
    blocks = min(-(-count // (4 * block)), max(1, 2**30 // (block * width**2)))
    return spans(count, blocks * block), block


def moments_of(rows: Rows, gram: Floats | None = None) -> Moments:
    """All the moments. `gram`, if given, receives U'U in the rows' scales."""
    width = rows.shape[1]
    own, pairs = np.empty((3, width)), np.empty((2, width, width), np.float64 if width <= WIDTH else np.float32)
    rounding = ROUNDING * math.sqrt(rows.factors @ rows.factors) * rows.magnitudes
    tiles = spans(width, WIDTH)
    # The diagonal comes first: the other tiles need its standard errors.
    for left, right, products in _tiles(rows, [*zip(tiles, tiles, strict=True), *combinations(tiles, 2)]):
        if left == right:
            _fill_own(products, rows.scales, rounding, own, left.start)
        _fill_pairs(products, rows.scales, own, pairs, left.start, right.start)
        if left != right:
            pairs[0, right, left], pairs[1, right, left] = pairs[0, left, right].T, -pairs[1, left, right].T
        if gram is not None:
            gram[left, right], gram[right, left] = products[0], products[0].T
    return Moments(own[0], own[2], pairs[0], pairs[1])


def _tiles(rows: Rows, tiles: list[tuple[slice, slice]]) -> Iterator[tuple[slice, slice, Floats]]:
    """For each tile of columns x and y, the stack of x'y and the sums of cubes that `_add_cubes` gives."""
    count, width = rows.shape
    parts, size = row_parts(count, min(width, WIDTH))

    def products_of(job: tuple[slice, slice, slice]) -> Floats:
        left, right, span = job
        total = np.zeros((2, left.stop - left.start, right.stop - right.start))
        others = rows.blocks(span, size, right)
        for x in rows.blocks(span, size, left):
            y = x if left == right else next(others)
            total[0] += x.T @ y
            _add_cubes(x, y, rows.scales[left], rows.scales[right], x is y, total[1])
        return total

    jobs = [(left, right, span) for left, right in tiles for span in parts]
    done = each(products_of, jobs, cost=3 * count * width * (width + 20))
    for left, right in tiles:
        total = next(done)
        for more in islice(done, len(parts) - 1):
            total += more
        yield left, right, total


@part()
def _unit_columns(values: Array) -> tuple[Array, Array, Array]:
    """The columns over their norms, as float32 rows padded with zeros; the norms; and the sums of cubes."""
    count, width = values.shape
    norms, cubes, inverse = np.zeros(width), np.zeros(width), np.empty(width)
    for i in range(count):
        for j in range(width):
            square = values[i, j] * values[i, j]
            norms[j] += square
            cubes[j] += square * values[i, j]
    length = -(-count // LANES) * LANES
    units = aligned(width * length, np.float32).reshape(width, length)
    for j in range(width):
        norms[j] = math.sqrt(norms[j]) + 1e-100
        inverse[j], units[j, count:] = 1 / norms[j], 0
    for top in range(0, count, 16):
        stretch = values[top : top + 16]
        for j in range(width):
            unit = units[j, top:]
            for i in range(len(stretch)):
                unit[i] = stretch[i, j] * inverse[j]
    return units, norms, cubes


@part(any_order=True)
def _cubed_differences(x: Array, y: Array, ratios: Array, same: bool) -> None:
    """Replace each ratio by the sum of (x[r] - ratio y[s])^3. Eight of y's rows at a time stay in the nearest cache."""
    for side in range(0, len(y), 8):
        for r in range(side if same else 0, len(x)):
            for s in range(side, min(side + 8, r if same else len(y))):
                ratio, total = ratios[r, np.uintp(s)], np.float32(0)
                for i in range(x.shape[1]):
                    difference = x[np.uintp(r), i] - ratio * y[np.uintp(s), i]
                    total += difference * difference * difference
                ratios[r, np.uintp(s)] = total


@kernel("f8[:, ::1], f8[:, ::1], f8[::1], f8[::1], b1, f8[:, ::1]")
def _add_cubes(x: Array, y: Array, x_scales: Array, y_scales: Array, same: bool, out: Array) -> None:
    """Add each difference's sum of cubes, in the coarser of its columns' scales.

    Taken one by one, the differences do not cancel as sums of products would, so float32 will do. Of the same columns
    only the lower triangle is filled, and the diagonal takes each column's own cubes.
    """
    x_units, x_norms, own_cubes = columns = _unit_columns(x)
    y_units, y_norms, _ = columns if same else _unit_columns(y)
    sizes, cubes = np.empty(out.shape), np.empty(out.shape, np.float32)
    for r in range(len(x_units)):
        for s in range(r if same else len(y_units)):
            ratio = y_scales[s] / x_scales[r]
            a, b = x_norms[r] * min(ratio, 1.0), y_norms[s] / max(ratio, 1.0)
            sizes[r, s] = max(a, DWARFED * b)
            cubes[r, s] = b / sizes[r, s]
    _cubed_differences(x_units, y_units, cubes, same)
    for r in range(len(x_units)):
        for s in range(r if same else len(y_units)):
            out[r, s] += cubes[r, s] * sizes[r, s] ** 3
        if same:
            out[r, r] += own_cubes[r]


@kernel("f8[:, :, ::1], f8[::1], f8[::1], f8[:, ::1], intp")
def _fill_own(products: Array, scales: Array, rounding: Array, own: Array, start: int) -> None:
    """From a diagonal tile, which this completes, the columns' standard errors, inverse norms and skewnesses.

    All three are zero for a column that varies only by rounding.
    """
    for r in range(products.shape[1]):
        norm, column = math.sqrt(products[0, r, r]), start + r
        error = norm / scales[column]
        error, inverse = (error, 1 / norm) if error > rounding[column] else (0.0, 0.0)
        own[0, column], own[1, column], own[2, column] = error, inverse, products[1, r, r] * inverse**3
        for s in range(r):
            products[1, s, r] = -products[1, r, s]


@kernel("f8[:, :, ::1], f8[::1], f8[:, ::1], real[:, :, ::1], intp, intp")
def _fill_pairs(products: Array, scales: Array, own: Array, out: Array, top: int, side: int) -> None:
    """Turn a tile's products into each difference's spread and skewness."""
    errors, inverses, skews, y_scales = own[0, side:], own[1, side:], own[2, side:], scales[side:]
    for r in range(products.shape[1]):
        error, inverse, skew, scale = own[0, top + r], own[1, top + r], own[2, top + r], scales[top + r]
        spreads, pair_skews = out[0, top + r, side:], out[1, top + r, side:]
        for s in range(products.shape[2]):
            larger = max(error, errors[s], 1e-308)
            a, b = error / larger, errors[s] / larger
            spread = math.sqrt(max(a * a + b * b - 2 * (a * inverse) * (b * inverses[s]) * products[0, r, s], 0.0))
            found = products[1, r, s] / max((larger * min(scale, y_scales[s]) * spread) ** 3, 1e-300)
            spreads[s] = spread
            pair_skews[s] = min(1.0, max(-1.0, found if min(a, b) > DWARFED else a * skew - b * skews[s]))
        if top == side:
            spreads[r] = pair_skews[r] = 0
