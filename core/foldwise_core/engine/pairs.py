"""Pairs of models, a strip of the p x p table at a time."""

from collections.abc import Callable, Iterator
from copy import copy
from typing import Self, TypeVar

import numpy as np

from foldwise_core.engine.designs import Design
from foldwise_core.engine.kernels import Array
from foldwise_core.engine.parallel import each, spans
from foldwise_core.engine.products import Moments
from foldwise_core.engine.rows import EVERY, ROUNDING
from foldwise_core.evidence import Codes, Floats

Value = TypeVar("Value")
Index = slice | Codes


class Pairs:
    """Some models (rows) against their rivals (columns)."""

    def __init__(self, design: Design, models: Index = EVERY, rivals: Index = EVERY) -> None:
        self.design, self.models, self.rivals = design, models, rivals
        self.gaps: Floats = np.subtract(*self.both(design.estimates))
        """The model's estimate minus the rival's: positive where the model looks worse."""
        self.gaps[np.abs(self.gaps) <= np.maximum(*self.both(ROUNDING * design.magnitudes))] = 0
        self.errors = self.errors_under(design.moments)
        self.skews = self.of(design.moments.pair_skews)

    def of(self, table: Array) -> Array:
        """These pairs' entries in a symmetric p x p table."""
        return table[self.models][:, self.rivals]

    def both(self, vector: Array) -> tuple[Array, Array]:
        """The models' and the rivals' entries in a vector, shaped to broadcast."""
        return vector[self.models, None], vector[None, self.rivals]

    def errors_under(self, moments: Moments) -> Floats:
        errors: Floats = self.of(moments.spread) * np.maximum(*self.both(moments.errors))
        return errors

    def reversed(self) -> Self:
        """The same pairs with each difference taken the other way."""
        other = copy(self)
        other.gaps, other.skews = -self.gaps, -self.skews
        return other


def by_strips(design: Design, work: Callable[[Pairs], Value]) -> Iterator[Value]:
    """`work` on every model against all, in strips that fit the processor's cache."""
    count = len(design.estimates)

    def on_strip(models: slice) -> Value:
        with np.errstate(all="ignore"):
            return work(Pairs(design, models))

    return each(on_strip, spans(count, 2**15 // count), cost=500 * count**2)
