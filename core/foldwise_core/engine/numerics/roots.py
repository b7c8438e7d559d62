"""The matrix U whose product U'U is the covariance of the estimates. It is made a block at a time, never whole."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from foldwise_core.engine.numerics import loops
from foldwise_core.engine.numerics.parallel import BLOCK_CELLS, each
from foldwise_core.evidence import Codes, Floats, Mask
from foldwise_core.indexing import spans

ROUNDING = 8 * np.finfo(float).eps
"""Differences below this share of a column's magnitude are rounding errors."""
EVERY = slice(None)


@dataclass(frozen=True)
class CovarianceRoot:
    """U[i] = factors[i] * (values[i] - centres[strata[i]])."""

    values: Floats
    strata: Codes
    centres: Floats
    factors: Floats
    magnitudes: Floats
    """Of the numbers that each column came from: the measure of its rounding errors."""
    columns: Codes | None = None
    """Only these columns of `values`."""
    reference: int | None = None
    """Each of those less this column."""

    @classmethod
    def of(cls, matrix: Floats, magnitudes: Floats | None = None) -> Self:
        """U itself."""
        count, width = matrix.shape
        magnitudes = np.abs(matrix).max(axis=0) if magnitudes is None else magnitudes / np.sqrt(count)
        return cls(matrix, np.zeros(count, np.intp), np.zeros((1, width)), np.ones(count), magnitudes)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.values), len(self.magnitudes)

    def times(self, factors: Floats | float) -> Self:
        """With each row times its factor."""
        return replace(self, factors=self.factors * factors)

    def take(self, chosen: Codes) -> Self:
        columns = chosen if self.columns is None else self.columns[chosen]
        return replace(self, centres=self.centres[:, chosen], magnitudes=self.magnitudes[chosen], columns=columns)

    def differences(self, members: Codes) -> Self:
        """The root for these columns less the first of them, subtracted before anything is rounded."""
        first = members[0]
        centres = self.centres[:, members] - self.centres[:, first, None]
        magnitudes = np.maximum(self.magnitudes[members], self.magnitudes[first])
        return replace(self, centres=centres, magnitudes=magnitudes, columns=members, reference=first)

    def matrix(self) -> Floats:
        """U whole."""
        return np.asarray(next(self.blocks(EVERY, len(self.values))) / self.scales)

    def sums(self, labels: Codes) -> Floats:
        """The sum of U's rows for each label."""
        width = self.shape[1]
        sums, size = np.zeros((labels.max() + 1, width)), max(1, BLOCK_CELLS // width)
        for span, block in zip(spans(len(labels), size), self.blocks(EVERY, size), strict=True):
            loops.add_rows(block, np.zeros(width), np.ones(len(block)), labels[span], sums)
        return np.divide(sums, self.scales, out=sums)

    def blocks(self, part: slice, size: int, among: slice = EVERY) -> Iterator[Floats]:
        """U's rows in `part`, `size` at a time, with each column times its scale."""
        scales, values, strata, factors = self.scales[among], self.values[part], self.strata[part], self.factors[part]
        centres = np.multiply(self.centres[:, among], scales, order="C")
        for block in spans(len(values), size):
            rows = values[block]
            cells = np.ascontiguousarray(rows[:, among if self.columns is None else self.columns[among]])
            if self.reference is not None:
                cells -= rows[:, self.reference, None]
            yield loops.deviations(cells, scales, centres, strata[block], factors[block])

    @cached_property
    def scales(self) -> Floats:
        """Powers of two that keep the columns' cubes from overflowing or vanishing.

        The columns share one, which brings the smallest to 2^12, unless one has diverged by a factor of 2^200.
        """
        least = self._exponents.min()
        shift = 12 - least - (self._exponents - least) // 200 * 200
        largest = max(self.factors.max(), -self.factors.min())
        return np.asarray(np.ldexp(1.0, np.minimum(1020, shift - np.frexp(largest)[1])))

    @cached_property
    def precision(self) -> type[np.floating[Any]]:
        """The narrowest type that holds those cubes."""
        return np.float32 if self._exponents.max() - self._exponents.min() <= 16 else np.float64

    @cached_property
    def _exponents(self) -> Codes:
        return np.frexp(np.where(self.magnitudes > 0, self.magnitudes, self.magnitudes.max()))[1].astype(np.intp)


@dataclass(frozen=True)
class Centred:
    """A table of rows x models, as its means and what is left of it."""

    means: Floats
    deviations: CovarianceRoot
    """Each row less the mean of its stratum."""
    is_binary: Mask


def centred(values: Floats, strata: Codes, weights: Floats | None = None) -> Centred:
    count, width = values.shape
    # A power of two keeps the sums from overflowing, and sums of whole numbers exact.
    small = 2.0 ** -(count.bit_length() + 1)
    scaled = np.full(count, small) if weights is None else weights / weights.max() * small
    # Sums are taken from the first row, so that a constant column's deviations are exactly zero.
    origin, totals = values[0].copy(), np.bincount(strata, scaled)

    def sums_of(part: slice) -> tuple[Floats, Floats]:
        sums = np.zeros((len(totals), width))
        return sums, loops.add_rows(np.ascontiguousarray(values[part]), origin, scaled[part], strata[part], sums)

    sums, extremes = np.zeros((len(totals), width)), np.zeros((2, width))
    parts = spans(count, max(2 * BLOCK_CELLS // width, 16 * len(totals)))
    for more, found in each(sums_of, parts, cost=5 * values.size):
        sums += more
        np.maximum(extremes, found, out=extremes)
    means = (sums.sum(axis=0) + origin * totals.sum()) / totals.sum()
    centres = (sums + origin * totals[:, None]) / totals[:, None]
    deviations = CovarianceRoot(values, strata, centres, np.broadcast_to(1.0, count), extremes[0])
    return Centred(means, deviations, extremes[1] == 0)


def shared_ones(values: Floats) -> Floats:
    """[r, s]: on how many rows both columns are 1."""
    width = values.shape[1]
    total = np.zeros((width, width), np.float32 if len(values) < 2**24 else np.float64)
    for span in spans(len(values), max(2048, BLOCK_CELLS // width)):
        ones = (values[span] == 1).astype(np.float32)
        total += ones.T @ ones
    return total
