"""Pairs of models. The table of all pairs can be large, so it is taken some models at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Self, TypeVar

import numpy as np

from foldwise_core.engine.method.estimates import Estimates
from foldwise_core.engine.numerics.parallel import PAIR_COST, in_strips
from foldwise_core.engine.numerics.roots import EVERY, ROUNDING
from foldwise_core.evidence import Array, Floats

Value = TypeVar("Value")


@dataclass(frozen=True)
class Pairs:
    """Some models (rows) against their rivals (columns)."""

    models: slice
    rivals: slice
    gaps: Floats
    """Positive where the model looks worse."""
    errors: Floats
    skews: Array
    dof: Floats | float

    def of(self, table: Array) -> Array:
        """These pairs' entries in a models x models table."""
        return table[self.models, self.rivals]

    def both(self, vector: Array) -> tuple[Array, Array]:
        """The models' and the rivals' entries in a vector, shaped to broadcast."""
        return vector[self.models, None], vector[self.rivals]

    def reversed(self) -> Self:
        """The same pairs with each difference taken the other way."""
        return replace(self, gaps=-self.gaps, skews=-self.skews)


def only(model: int) -> slice:
    return slice(model, model + 1)


def pairs_of(estimates: Estimates, models: slice = EVERY, rivals: slice = EVERY) -> Pairs:
    gaps, rounding = estimates.risks[models, None] - estimates.risks[rivals], ROUNDING * estimates.magnitudes
    gaps[np.abs(gaps) <= np.maximum(rounding[models, None], rounding[rivals])] = 0
    errors, noise = estimates.moments.pair_errors(models, rivals), estimates.repeats
    dof = noise.pooled_dof(models, rivals, errors, estimates.dof) if noise else estimates.dof
    return Pairs(models, rivals, gaps, errors, estimates.moments.pair_skews[models, rivals], dof)


def over_all_pairs(estimates: Estimates, work: Callable[[Pairs], Value]) -> Iterator[Value]:
    count = len(estimates.risks)
    return in_strips(lambda models: work(pairs_of(estimates, models)), count, count, PAIR_COST)
