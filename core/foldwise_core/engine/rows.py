"""The matrix U whose product U'U is the covariance of the estimates. It is made a block at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from foldwise_core.engine import kernels
from foldwise_core.engine.parallel import each, spans
from foldwise_core.evidence import Codes, Floats, Mask

ROUNDING = 8 * np.finfo(float).eps
"""Differences below this share of a column's magnitude are rounding errors."""
BLOCK_CELLS = 2**16
EVERY = slice(None)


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
    weights = np.ones(count) if weights is None else weights / weights.max()
    # A power of two keeps the sums from overflowing, and sums of whole numbers exact.
    weights = weights * 2.0 ** -(count.bit_length() + 1)
    # Sums are taken from the first row, so that a constant column's deviations are exactly zero.
    origin = values[0].copy()
    totals = np.bincount(strata, weights)

    def sums_of(part: slice) -> tuple[Floats, Floats]:
        sums, extremes = np.zeros((len(totals), width)), np.zeros((2, width))
        for block in spans(part.stop - part.start, BLOCK_CELLS // width):
            cells = np.ascontiguousarray(values[part][block])
            kernels.add_rows(cells, strata[part][block], weights[part][block], origin, sums, extremes)
        return sums, extremes

    sums, extremes = np.zeros((len(totals), width)), np.zeros((2, width))
    parts = spans(count, max(16 * BLOCK_CELLS // width, 16 * len(totals)))
    for more, found in each(sums_of, parts, cost=10 * values.size):
        sums += more
        np.maximum(extremes, found, out=extremes)
    means = (sums.sum(axis=0) + origin * totals.sum()) / totals.sum()
    centres = (sums + origin * totals[:, None]) / totals[:, None]
    return Summary(means, centres, extremes[0], extremes[1] == 0)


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
    """These columns of `values`, each less that one."""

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
        return np.asarray(np.ldexp(1.0, -np.frexp(np.maximum(self.magnitudes, 1e-300))[1]))

    def differences(self, members: Codes, reference: int) -> Self:
        return replace(
            self,
            centres=self.centres.take(members, axis=1) - self.centres[:, [reference]],
            magnitudes=np.maximum(self.magnitudes[members], self.magnitudes[reference]),
            contrast=(members, reference),
        )

    def blocks(self, part: slice, size: int, columns: slice = EVERY) -> Iterator[Floats]:
        """U's rows in `part`, `size` at a time, with each column times its scale."""
        centres, scales = np.ascontiguousarray(self.centres[:, columns]), self.scales[columns]
        values, strata, factors = self.values[part], self.strata[part], self.factors[part]
        for block in spans(len(values), size):
            if self.contrast:
                members, reference = self.contrast
                cells = values[block][:, members[columns]] - values[block, reference, None]
            else:
                cells = values[block, columns]
            yield kernels.centred(np.ascontiguousarray(cells), strata[block], factors[block], centres, scales)
