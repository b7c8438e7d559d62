"""A factor of a correlation matrix, as thin as its numerical rank: each of its columns costs a normal per draw."""

import math
from collections.abc import Iterator
from itertools import accumulate, pairwise, starmap

import numpy as np
from scipy.linalg import lapack, qr

from foldwise_core.engine.compiling import Array, kernel
from foldwise_core.engine.parallel import each
from foldwise_core.engine.products import row_parts
from foldwise_core.engine.rows import EVERY, Rows
from foldwise_core.evidence import Codes, Floats, Mask
from foldwise_core.indexing import spans

NEGLIGIBLE = 3e-7
"""The share of a coordinate's standard deviation that may be left out: about what float32 loses anyway."""
SAMPLED, FEWEST_SAMPLED = 256, 32


def unit_factor(sets: list[Rows], varies: Mask, grams: list[Floats] | None) -> Array:
    """A float32 F such that F F' is the correlation matrix of the sets' columns, side by side.

    `grams` holds each set's U'U, which there must be if the first has more rows than columns.
    """
    if grams:
        return _joined(sets, varies, grams) if len(sets) > 1 else _cholesky(grams[0], varies)[0]
    factor, squares = _projected(sets, len(varies)) or _transposed(sets, len(varies))
    factor *= (varies / np.sqrt(np.where(varies, squares, 1)))[:, None].astype(np.float32)
    return factor


def _blocks(sets: list[Rows], part: slice, size: int) -> Iterator[Floats]:
    return (np.concatenate(row, axis=1) for row in zip(*(rows.blocks(part, size) for rows in sets), strict=True))


def _joined(sets: list[Rows], varies: Mask, grams: list[Floats]) -> Array:
    """Each set is spanned by its pivots, which are few on a grid. Only they are multiplied with the other sets'."""
    own = [_cholesky(gram.copy(), varies[span]) for gram, span in zip(grams, _end_to_end(grams), strict=True)]
    pivots = [chosen for _, chosen in own]
    spanning = [rows.take(chosen) for rows, chosen in zip(sets, pivots, strict=True)]
    whole = _extended(grams[0][pivots[0][:, None], pivots[0]], spanning)
    joint, _ = _cholesky(whole, np.ones(len(whole), bool))
    # A set's rows of the factor are the same sums of its pivots' rows as in its own factor.
    sums = [lapack.dtrtrs(factor[chosen], factor.T, lower=1, trans=1)[0].T for factor, chosen in own]
    parts = [weights @ joint[span] for weights, span in zip(sums, _end_to_end(pivots), strict=True)]
    return np.concatenate(parts, dtype=np.float32)


def _end_to_end(arrays: list[Array]) -> Iterator[slice]:
    return starmap(slice, pairwise(accumulate(map(len, arrays), initial=0)))


def _extended(gram: Floats, sets: list[Rows]) -> Floats:
    """The Gram matrix of all the sets, from that of the first."""
    (count, known), width = sets[0].shape, sum(rows.shape[1] for rows in sets)
    parts, size = row_parts(count, width)
    cost = count * width * (width + 100)
    products = each(lambda part: sum(x[:, known:].T @ x for x in _blocks(sets, part, size)), parts, cost)
    whole = np.empty((width, width))
    whole[:known, :known], whole[known:] = gram, sum(products)
    whole[:known, known:] = whole[known:, :known].T
    return whole


def _cholesky(gram: Floats, varies: Mask) -> tuple[Array, Codes]:
    """The factor, and the columns that span the rest. `gram` is overwritten."""
    _to_correlations(gram, varies)
    # Pivoting stops at the numerical rank, which is low on a smooth tuning grid.
    lower, order, rank, _ = lapack.dpstrf(gram.T, tol=NEGLIGIBLE**2, lower=1, overwrite_a=1)
    return _unpivoted(lower.T, order, max(rank, 1))


@kernel("f8[:, ::1], b1[::1]")
def _to_correlations(gram: Array, varies: Array) -> None:
    inverse = np.empty(len(gram))
    for r in range(len(gram)):
        inverse[r] = 1 / math.sqrt(gram[r, r]) if varies[r] else 0
    for r in range(len(gram)):
        for s in range(len(gram)):
            gram[r, s] = gram[r, s] * inverse[r] * inverse[s]
        gram[r, r] = varies[r]


@kernel("f8[:, ::1], i4[::1], intp")
def _unpivoted(upper: Array, order: Array, rank: int) -> tuple[Array, Array]:
    """The upper triangle's first rows as columns, with the coordinates back in their own order; and the pivots."""
    factor, places = np.zeros((len(order), rank), np.float32), np.empty(len(order), np.intp)
    for r in range(len(order)):
        places[r] = order[r] - 1
        for k in range(min(r + 1, rank)):
            factor[places[r], k] = upper[k, r]
    return factor, places[:rank]


def _transposed(sets: list[Rows], width: int) -> tuple[Array, Floats]:
    """U' itself, and its rows' sums of squares."""
    count = sets[0].shape[0]
    factor, squares = np.empty((width, count), np.float32), np.zeros(width)
    for span, block in zip(spans(count, SAMPLED), _blocks(sets, EVERY, SAMPLED), strict=True):
        factor[:, span] = block.T
        squares += np.einsum("ij,ij->j", block, block)
    return factor, squares


def _projected(sets: list[Rows], width: int) -> tuple[Array, Floats] | None:
    """The same in the basis of a sample of the columns, if that spans them all, as on a smooth grid."""
    count = sets[0].shape[0]
    sampled = min(SAMPLED, count // 2)
    if sampled < FEWEST_SAMPLED:
        return None
    sample = np.vstack([block[:, :: width // sampled].copy() for block in _blocks(sets, EVERY, SAMPLED)])
    sample /= np.maximum(np.linalg.norm(sample, axis=0), 1e-300)
    basis, triangle, _ = qr(sample, mode="economic", pivoting=True)
    rank = np.count_nonzero(np.abs(triangle.diagonal()) > NEGLIGIBLE / 100)
    if not 0 < rank < 0.75 * sampled:
        return None
    factor, squares = np.zeros((width, rank)), np.zeros(width)
    for span, block in zip(spans(count, SAMPLED), _blocks(sets, EVERY, SAMPLED), strict=True):
        factor += block.T @ basis[span, :rank]
        squares += np.einsum("ij,ij->j", block, block)
    spanned = (squares - np.einsum("ij,ij->i", factor, factor) <= NEGLIGIBLE**2 * squares).all()
    return (factor.astype(np.float32), squares) if spanned else None
