"""The matrix U whose product U'U is the covariance of the estimates. It is made a block at a time."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from foldwise_core.engine.compiling import Array, kernel
from foldwise_core.engine.parallel import each
from foldwise_core.evidence import Codes, Floats, Mask
from foldwise_core.indexing import spans

ROUNDING = 8 * np.finfo(float).eps
"""Differences below this share of a column's magnitude are rounding errors."""
BLOCK_CELLS = 2**16
EVERY = slice(None)
NOTHING = -1
GIVEN = "Array(f8, 2, 'C', readonly=True)"


@dataclass(frozen=True)
class Summary:
    """What one pass over a matrix finds."""

    means: Floats
    centres: Floats
    """Strata x columns: each stratum's means."""
    magnitudes: Floats
    binary: Mask


def summarise(values: Floats, strata: Codes, weights: Floats | None = None) -> Summary:
    count, width = values.shape
    # A power of two keeps the sums from overflowing, and sums of whole numbers exact.
    small = 2.0 ** -(count.bit_length() + 1)
    weights = np.full(count, small) if weights is None else weights / weights.max() * small
    # Sums are taken from the first row, so that a constant column's deviations are exactly zero.
    origin = values[0].copy()
    totals = np.bincount(strata, weights)

    def sums_of(part: slice) -> tuple[Floats, Floats]:
        sums, extremes = np.zeros((len(totals), width)), np.zeros((2, width))
        for block in spans(part.stop - part.start, BLOCK_CELLS // width):
            cells = np.ascontiguousarray(values[part][block])
            add_rows(cells, strata[part][block], weights[part][block], origin, sums, extremes)
        return sums, extremes

    parts = each(sums_of, spans(count, max(16 * BLOCK_CELLS // width, 16 * len(totals))), cost=10 * values.size)
    sums, extremes = next(parts)
    for more, found in parts:
        sums += more
        np.maximum(extremes, found, out=extremes)
    total = totals.sum()
    means = (sums.sum(axis=0) + origin * total) / total
    centres = (sums + origin * totals[:, None]) / totals[:, None]
    return Summary(means, centres, extremes[0], extremes[1] == 0)


@kernel(f"{GIVEN}, intp[::1], f8[::1], f8[::1], f8[:, ::1], f8[:, ::1]")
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


@dataclass(frozen=True)
class Rows:
    """U[i] = factors[i] * (values[i] - centres[strata[i]])."""

    values: Floats
    strata: Codes
    centres: Floats
    factors: Floats
    magnitudes: Floats
    """Of the numbers that each column came from: the measure of its rounding errors."""
    contrast: tuple[Codes, int] | None = None
    """These columns of `values`, each less that one unless it is `NOTHING`."""

    @classmethod
    def of(cls, matrix: Floats, magnitudes: Floats | None = None) -> Self:
        """U itself."""
        count, width = matrix.shape
        magnitudes = np.abs(matrix).max(axis=0) if magnitudes is None else magnitudes / np.sqrt(count)
        return cls(matrix, np.zeros(count, np.intp), np.zeros((1, width)), np.ones(count), magnitudes)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.values), len(self.magnitudes)

    @cached_property
    def scales(self) -> Floats:
        """Powers of two that bring each column near one, so that its cubes neither overflow nor vanish."""
        return _inverse_powers(self.magnitudes)

    def differences(self, members: Codes, reference: int) -> Self:
        centres = _contrasts(self.centres, members, reference)
        magnitudes = np.maximum(self.magnitudes[members], self.magnitudes[reference])
        return type(self)(self.values, self.strata, centres, self.factors, magnitudes, (members, reference))

    def take(self, columns: Codes) -> Self:
        contrast = (self.contrast[0][columns], self.contrast[1]) if self.contrast else (columns, NOTHING)
        centres = self.centres.take(columns, axis=1)
        return type(self)(self.values, self.strata, centres, self.factors, self.magnitudes[columns], contrast)

    def blocks(self, part: slice, size: int, columns: slice = EVERY) -> Iterator[Floats]:
        """U's rows in `part`, `size` at a time, with each column times its scale."""
        centres, scales = np.ascontiguousarray(self.centres[:, columns]), self.scales[columns]
        values, strata, factors = self.values[part], self.strata[part], self.factors[part]
        for block in spans(len(values), size):
            if self.contrast:
                cells = _contrasts(values[block], self.contrast[0][columns], self.contrast[1])
            else:
                cells = np.ascontiguousarray(values[block, columns])
            yield _centred(cells, strata[block], factors[block], centres, scales)


@kernel("f8[::1]")
def _inverse_powers(magnitudes: Array) -> Array:
    out = np.empty(len(magnitudes))
    for j in range(len(magnitudes)):
        out[j] = math.ldexp(1.0, -math.frexp(max(magnitudes[j], 1e-300))[1])
    return out


@kernel("Array(f8, 2, 'A', readonly=True), intp[::1], intp")
def _contrasts(values: Array, members: Array, reference: int) -> Array:
    out = np.empty((len(values), len(members)))
    for i in range(len(values)):
        base = 0.0 if reference == NOTHING else values[i, reference]
        for j in range(len(members)):
            out[i, j] = values[i, np.uintp(members[j])] - base
    return out


@kernel(f"{GIVEN}, intp[::1], f8[::1], f8[:, ::1], f8[::1]")
def _centred(values: Array, strata: Array, factors: Array, centres: Array, scales: Array) -> Array:
    """Each row less its stratum's centre, times its factor, with each column on its own scale."""
    out = np.empty(values.shape)
    for i in range(values.shape[0]):
        row, centre, factor = values[i], centres[strata[i]], factors[i]
        for j in range(len(row)):
            out[i, j] = (row[j] * scales[j] - centre[j] * scales[j]) * factor
    return out
