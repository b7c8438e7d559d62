"""Pairs of models, a strip of the p x p table at a time."""

from collections.abc import Callable, Iterator
from copy import copy
from typing import Self, TypeVar

import numpy as np

from foldwise_core.engine.compiling import Array, kernel
from foldwise_core.engine.designs import Design
from foldwise_core.engine.parallel import each
from foldwise_core.engine.products import Moments
from foldwise_core.engine.rows import EVERY, ROUNDING
from foldwise_core.indexing import spans

Value = TypeVar("Value")


def only(model: int) -> slice:
    return slice(model, model + 1)


class Pairs:
    """Some models (rows) against their rivals (columns). A gap is positive where the model looks worse."""

    def __init__(self, design: Design, models: slice = EVERY, rivals: slice = EVERY) -> None:
        self.design, self.models, self.rivals = design, models, rivals
        self.gaps, self.errors, self.skews = self.under(design.moments)

    def under(self, moments: Moments) -> tuple[Array, Array, Array]:
        """Each difference's estimate, standard error and skewness."""
        design, count = self.design, len(moments.errors)
        tables = design.estimates, design.magnitudes, ROUNDING, moments.errors, moments.spread, moments.pair_skews
        return _differences(*tables, self.models.indices(count), self.rivals.indices(count))

    def of(self, table: Array) -> Array:
        """These pairs' entries in a p x p table."""
        return table[self.models, self.rivals]

    def both(self, vector: Array) -> tuple[Array, Array]:
        """The models' and the rivals' entries in a vector, shaped to broadcast."""
        return vector[self.models, None], vector[self.rivals]

    def reversed(self) -> Self:
        """The same pairs with each difference taken the other way."""
        other = copy(self)
        other.gaps, other.skews = -self.gaps, -self.skews
        return other


@kernel("f8[::1], f8[::1], f8, f8[::1], real[:, ::1], real[:, ::1], UniTuple(intp, 3), UniTuple(intp, 3)")
def _differences(
    estimates: Array,
    magnitudes: Array,
    rounding: float,
    errors: Array,
    spread: Array,
    skews: Array,
    rows: tuple[int, int, int],
    columns: tuple[int, int, int],
) -> tuple[Array, Array, Array]:
    (first, last, _), rivals = rows, slice(columns[0], columns[1])
    their_estimates, their_magnitudes, their_errors = estimates[rivals], magnitudes[rivals], errors[rivals]
    out = np.empty((3, last - first, len(their_errors)))
    for k, r in enumerate(range(first, last)):
        estimate, magnitude, error = estimates[r], magnitudes[r], errors[r]
        spreads, pair_skews = spread[r, rivals], skews[r, rivals]
        for s in range(len(spreads)):
            gap = estimate - their_estimates[s]
            out[0, k, s] = gap if abs(gap) > rounding * max(magnitude, their_magnitudes[s]) else 0
        for s in range(len(spreads)):
            out[1, k, s], out[2, k, s] = spreads[s] * max(error, their_errors[s]), pair_skews[s]
    return out[0], out[1], out[2]


def by_strips(design: Design, work: Callable[[Pairs], Value]) -> Iterator[Value]:
    """`work` on every model against all, in strips that fit the processor's cache."""
    count = len(design.estimates)

    def on_strip(models: slice) -> Value:
        with np.errstate(all="ignore"):
            return work(Pairs(design, models))

    return each(on_strip, spans(count, 2**15 // count), cost=500 * count**2)
