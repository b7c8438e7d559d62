"""A factor of a correlation matrix, as thin as its numerical rank: each of its columns costs a normal per draw."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import lapack, qr

from foldwise_core.engine.kernels import Array
from foldwise_core.engine.parallel import each, spans
from foldwise_core.engine.products import row_parts
from foldwise_core.engine.rows import EVERY, Rows
from foldwise_core.evidence import Floats, Mask

NEGLIGIBLE = 3e-7
"""The share of a coordinate's standard deviation that may be left out: about what float32 loses anyway."""
SAMPLED = 256


def unit_factor(sets: list[Rows], varies: Mask, gram: Floats | None) -> Array:
    """A float32 F such that F F' is the correlation matrix of the sets' columns, side by side.

    `gram` is the first set's U'U, which there must be if it has more rows than columns.
    """
    if gram is not None and sets[0].shape[0] > len(varies):
        return _cholesky(_extended(gram, sets, len(varies)), varies)
    factor, squares = _projected(sets, len(varies)) or _transposed(sets, len(varies))
    factor *= (varies / np.sqrt(np.where(varies, squares, 1)))[:, None].astype(np.float32)
    return factor


def _blocks(sets: list[Rows], part: slice, size: int) -> Iterator[Floats]:
    return map(np.hstack, zip(*(rows.blocks(part, size) for rows in sets), strict=True))


def _extended(gram: Floats, sets: list[Rows], width: int) -> Floats:
    """The Gram matrix of all the sets, from that of the first."""
    count, known = sets[0].shape
    if known == width:
        return gram
    parts, size = row_parts(count, width)
    products = each(lambda part: sum(x[:, known:].T @ x for x in _blocks(sets, part, size)), parts, count * width**2)
    whole = np.empty((width, width))
    whole[:known, :known], whole[known:] = gram, sum(products)
    whole[:known, known:] = whole[known:, :known].T
    return whole


def _cholesky(gram: Floats, varies: Mask) -> Array:
    inverse = varies / np.sqrt(np.where(varies, gram.diagonal(), 1))
    gram *= inverse
    gram *= inverse[:, None]
    np.fill_diagonal(gram, varies)
    # Pivoting stops at the numerical rank, which is low on a smooth tuning grid.
    lower, order, rank, _ = lapack.dpstrf(gram.T, tol=NEGLIGIBLE**2, lower=1, overwrite_a=1)
    factor = np.empty((len(gram), max(rank, 1)), np.float32)
    factor[order - 1] = np.tril(lower[:, : max(rank, 1)].astype(np.float32))
    return factor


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
    if count < 2 * SAMPLED:
        return None
    sample = np.vstack([block[:, :: width // SAMPLED].copy() for block in _blocks(sets, EVERY, SAMPLED)])
    sample /= np.maximum(np.linalg.norm(sample, axis=0), 1e-300)
    basis, triangle, _ = qr(sample, mode="economic", pivoting=True)
    rank = np.count_nonzero(np.abs(triangle.diagonal()) > NEGLIGIBLE / 100)
    if not 0 < rank < 0.75 * SAMPLED:
        return None
    factor, squares = np.zeros((width, rank)), np.zeros(width)
    for span, block in zip(spans(count, SAMPLED), _blocks(sets, EVERY, SAMPLED), strict=True):
        factor += block.T @ basis[span, :rank]
        squares += np.einsum("ij,ij->j", block, block)
    spanned = (squares - np.einsum("ij,ij->i", factor, factor) <= NEGLIGIBLE**2 * squares).all()
    return (factor.astype(np.float32), squares) if spanned else None
