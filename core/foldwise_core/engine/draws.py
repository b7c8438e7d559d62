"""One seeded stream of Gaussian draws, in batches, shared by the band, the sets, the ranks and the verdicts."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TypeVar

import numpy as np

from foldwise_core.engine import kernels
from foldwise_core.engine.gaussian import Family, Gaussian
from foldwise_core.engine.kernels import TILE, Array
from foldwise_core.engine.parallel import each
from foldwise_core.evidence import Codes

Value = TypeVar("Value")

BATCH_CELLS = 2**19
KEPT_CELLS = 2**24


@dataclass(frozen=True)
class Batch:
    index: int
    normals: Array
    draws: Array
    """Tiles x coordinates x TILE."""

    @property
    def size(self) -> int:
        return len(self.draws) * TILE

    def maxima(self, families: list[Family], subjects: Codes, *, both_ways: bool = False) -> Array:
        """Tiles x subjects x TILE: each subject's largest standardised lead over a rival (eq. 8)."""
        out = np.full((len(self.draws), len(subjects), TILE), -np.inf, np.float32)
        slot_of = np.full(len(families[0].members), -1)
        slot_of[subjects] = np.arange(len(subjects))
        for draws in (self.draws, -self.draws) if both_ways else (self.draws,):
            for family in families:
                slots = slot_of[family.members]
                local = np.flatnonzero(slots >= 0)
                kernels.raise_maxima(draws, family.start, family.weights, local, slots[local], out)
        return out


@dataclass
class Draws:
    """At least `count` draws make a round. Further rounds continue the same stream."""

    gaussian: Gaussian
    count: int
    seed: int
    _kept: dict[int, Batch] = field(default_factory=dict)

    def __post_init__(self) -> None:
        tiles = -(-self.count // TILE)
        most = max(1, min(BATCH_CELLS // (TILE * len(self.gaussian.factor)), 20))
        self.batches = -(-tiles // most)
        self.tiles = -(-tiles // self.batches)
        self.count = self.batches * self.tiles * TILE

    def map(self, work: Callable[[Batch], Value], rounds: range = range(1)) -> Iterator[Value]:
        width, rank = self.gaussian.factor.shape
        indices = range(rounds.start * self.batches, rounds.stop * self.batches)
        cost = len(rounds) * self.count * width * (width + rank)
        return each(lambda index: work(self._batch(index)), indices, cost)

    def _batch(self, index: int) -> Batch:
        if index in self._kept:
            return self._kept[index]
        factor, first_round = self.gaussian.factor, index < self.batches
        draw = _remembered_normals if index < min(self.batches, 16) else _normals
        normals = draw(self.seed, index, (self.tiles, factor.shape[1], TILE))
        batch = Batch(index, normals, factor @ normals)
        if first_round and self.count * len(factor) <= KEPT_CELLS:
            self._kept[index] = batch
        return batch


def _normals(seed: int, index: int, shape: tuple[int, int, int]) -> Array:
    return np.random.Generator(np.random.SFC64([seed, index])).standard_normal(shape, np.float32)


# The normals depend on no data, so a loop of comparisons with one seed draws them once.
_remembered_normals = lru_cache(16)(_normals)
