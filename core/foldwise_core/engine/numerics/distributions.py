"""The simulated distribution of a maximum of standard normals. A histogram holds it, however many draws there are."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from foldwise_core.engine.numerics import loops
from foldwise_core.engine.numerics.draws import Batch, Draws
from foldwise_core.evidence import Array, Codes, Floats

LOWEST, PER_UNIT, BINS = -4, 32, 384
"""The bins run from -4 to 8. Interpolating within one errs far less than the simulation does."""


@dataclass(frozen=True)
class Maximum:
    """The distributions of one or more maxima, each of so many `terms`.

    A maximum's tail lies between one term's and Bonferroni's bound. What the draws say is held between the two, which
    makes it exact for one term; a maximum that was not simulated takes Bonferroni's.
    """

    counts: Array
    """Maxima x bins."""
    terms: Array | int
    both_ways: bool = False
    """The terms come in pairs of opposite sign."""

    @cached_property
    def _reaching(self) -> Array:
        """[k, j]: how many draws of maximum k lie in bin j or above."""
        return np.asarray(self.counts[:, ::-1].cumsum(axis=1, dtype=np.int32)[:, ::-1])

    def tail(self, scores: Floats) -> Floats:
        """The chance that each maximum reaches its score."""
        share, bins = np.modf(((scores - LOWEST) * PER_UNIT).clip(0, BINS - 1))
        at = np.arange(len(scores)), bins.astype(int)
        reached = self._reaching[at] - share * self.counts[at]
        return within_bounds((1 + reached) / (1 + self._reaching[:, 0]), scores, self.terms)

    def critical(self, alpha: Floats | float) -> Floats:
        """The value that each maximum passes with chance alpha; or that one does, for each of several alphas."""
        allowed = alpha * self._reaching[:, 0]
        bins = np.count_nonzero(self._reaching[:, 1:] > allowed[:, None], axis=1)
        at = np.arange(len(self.counts)), bins
        found = LOWEST + (bins + (self._reaching[at] - allowed) / self.counts[at]) / PER_UNIT
        single = -special.ndtri(alpha / 2 if self.both_ways else alpha)
        return np.asarray(np.fmin(np.maximum(found, single), self.bonferroni(alpha)))

    def bonferroni(self, alpha: Floats | float) -> Floats:
        return np.asarray(-special.ndtri(alpha / self.terms))


def within_bounds(p_values: Floats, scores: Floats, terms: Array | int) -> Floats:
    single = special.ndtr(-scores)
    return np.asarray(p_values.clip(single, np.minimum(1, terms * single)))


def worth_simulating(scores: Floats, terms: Array | int, draws: Draws) -> Codes:
    """The other models' p-values are surely too small for the draws to show."""
    return np.flatnonzero(terms * special.ndtr(-scores) >= 2 / draws.count)


def histograms(draws: Draws, statistics: Callable[[Batch], list[Array]]) -> list[Array]:
    """One pass over the draws. `statistics` gives tables of maxima x draws, and each gets a table of maxima x bins."""

    def of_batch(batch: Batch) -> list[Array]:
        tables = (np.atleast_2d(table).astype(np.float32, copy=False) for table in statistics(batch))
        return [loops.histograms(table, LOWEST, PER_UNIT, BINS) for table in tables]

    batches = draws.map(of_batch)
    totals = next(batches)
    for found in batches:
        for total, more in zip(totals, found, strict=True):
            total += more
    return totals


def of_some(counts: Array, simulated: Codes, count: int, terms: Array | int) -> Maximum:
    """The maxima of `count` models, of which only these were simulated."""
    every = np.zeros((count, BINS), np.int32)
    every[simulated] = counts
    return Maximum(every, terms)
