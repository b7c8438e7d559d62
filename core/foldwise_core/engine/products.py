"""The matrix products over the rows, and the standard errors and skewnesses that follow from them."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, islice

import numpy as np

from foldwise_core.engine import kernels
from foldwise_core.engine.kernels import Array
from foldwise_core.engine.parallel import each, spans
from foldwise_core.engine.rows import BLOCK_CELLS, ROUNDING, Rows
from foldwise_core.evidence import Floats

WIDTH = 512
"""Columns in a tile. Beyond one tile the pairs are kept in float32."""
DISTINCT = 0.998
"""The correlation below which a difference's third moment survives float32, which is twice as fast."""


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
    block = max(512, BLOCK_CELLS // width)
    blocks = min(-(-count // (4 * block)), max(1, 2**30 // (block * width**2)))
    return spans(count, blocks * block), block


def moments_of(rows: Rows, gram: Floats | None = None) -> Moments:
    """All the moments, from U'U and (U*U)'U. `gram`, if given, receives U'U in the rows' scales."""
    width = rows.shape[1]
    own = np.empty((3, width))
    pairs = np.empty((2, width, width), np.float64 if width <= WIDTH else np.float32)
    tiles = spans(width, WIDTH)
    # The diagonal comes first: the other tiles need its standard errors.
    for left, right, products in _tiles(rows, [*zip(tiles, tiles, strict=True), *combinations(tiles, 2)]):
        if left == right:
            own[:, left] = _own_moments(rows, left, products)
        kernels.fill_pairs(products, own[:, left].copy(), own[:, right].copy(), pairs, left.start, right.start)
        if left != right:
            pairs[0, right, left], pairs[1, right, left] = pairs[0, left, right].T, -pairs[1, left, right].T
        if gram is not None:
            gram[left, right], gram[right, left] = products[0], products[0].T
    np.fill_diagonal(pairs[0], 0)
    return Moments(own[0], own[2], pairs[0], pairs[1])


def _own_moments(rows: Rows, columns: slice, products: Floats) -> tuple[Floats, Floats, Floats]:
    """Standard errors, inverse norms and skewnesses; all zero for a column that varies only by rounding."""
    norms = np.sqrt(products[0].diagonal())
    errors = norms / rows.scales[columns]
    varies = errors > ROUNDING * np.sqrt(rows.factors @ rows.factors) * rows.magnitudes[columns]
    inverse = varies / np.where(varies, norms, 1)
    return errors * varies, inverse, products[1].diagonal() * inverse**3


def _tiles(rows: Rows, tiles: list[tuple[slice, slice]]) -> Iterator[tuple[slice, slice, Floats]]:
    """For each tile of columns x and y, the stack of x'y, (x*x)'y and x'(y*y)."""
    count, width = rows.shape
    parts, size = row_parts(count, min(width, WIDTH))

    def products_of(job: tuple[slice, slice, slice]) -> Floats:
        left, right, part = job
        total = np.zeros((3, left.stop - left.start, right.stop - right.start))
        others = rows.blocks(part, size, right)
        for x in rows.blocks(part, size, left):
            _add_products(total, x, x if left == right else next(others))
        return total

    jobs = [(left, right, part) for left, right in tiles for part in parts]
    done = each(products_of, jobs, cost=3 * count * width * (width + 20))
    for left, right in tiles:
        total = next(done)
        for more in islice(done, len(parts) - 1):
            total += more
        if left == right:
            total[2] = total[1].T
        yield left, right, total


def _add_products(total: Floats, x: Floats, y: Floats) -> None:
    gram, same = x.T @ y, x is y
    total[0] += gram
    if (norms := _norms_if_distinct(x, y, gram)) is None:
        total[1] += (x * x).T @ y
        if not same:
            total[2] += x.T @ (y * y)
        return
    x_norms, y_norms = norms
    x1, x2 = kernels.unit_powers(x, x_norms)
    y1, y2 = (x1, x2) if same else kernels.unit_powers(y, y_norms)
    total[1] += (x2.T @ y1) * np.outer(x_norms**2, y_norms)
    if not same:
        total[2] += (x1.T @ y2) * np.outer(x_norms, y_norms**2)


def _norms_if_distinct(x: Floats, y: Floats, gram: Floats) -> tuple[Floats, Floats] | None:
    if x.shape[1] < 64:  # so narrow a product costs less than converting it
        return None
    squares = [gram.diagonal()] * 2 if x is y else [np.einsum("ij,ij->j", each, each) for each in (x, y)]
    x_norms, y_norms = np.sqrt(squares[0]) + 1e-100, np.sqrt(squares[1]) + 1e-100
    alike = gram > np.outer(DISTINCT * x_norms, y_norms)
    if x is y:
        np.fill_diagonal(alike, False)
    return None if alike.any() else (x_norms, y_norms)
