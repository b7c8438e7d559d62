"""One seeded stream of Gaussian draws, in batches, shared by the band, the sets, the ranks and the verdicts."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeVar

import numpy as np

from foldwise_core.engine import kernels
from foldwise_core.engine.compiling import Array
from foldwise_core.engine.gaussian import Family, Gaussian
from foldwise_core.engine.lanes import TILE
from foldwise_core.engine.parallel import each
from foldwise_core.evidence import Codes

Value = TypeVar("Value")

BATCH_CELLS = 2**17
KEPT_CELLS = 2**23
REMEMBERED = 16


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
        out = kernels.lowest_tiles(len(self.draws), len(subjects))
        for draws in (self.draws, -self.draws) if both_ways else (self.draws,):
            for family in families:
                kernels.raise_maxima(draws, family.start, family.weights, *family.find(subjects), out)
        return out


class Draws:
    """`count` draws, rounded up to whole batches. Later batches continue the same stream."""

    def __init__(self, gaussian: Gaussian, count: int, seed: int) -> None:
        self.gaussian, self.seed = gaussian, seed
        tiles, cells = -(-count // TILE), TILE * len(gaussian.factor)
        # Small batches stay in the processor's cache, and a job can be stopped between any two.
        most = max(1, min(4, 8 * BATCH_CELLS // cells), min(BATCH_CELLS // cells, 40))
        self.batches = -(-tiles // most)
        self.tiles = -(-tiles // self.batches)
        self.count = self.batches * self.tiles * TILE
        few_normals = self.count * gaussian.factor.shape[1] <= KEPT_CELLS
        self._remembered = min(self.batches, REMEMBERED) if few_normals else 0
        # Only the first batch is often looked at twice, so keeping the rest pays only if their products were dear.
        worth_keeping = gaussian.factor.shape[1] > 100 and tiles * cells <= KEPT_CELLS
        self._kept: dict[int, Batch | None] = dict.fromkeys(range(self.batches if worth_keeping else 1))

    def map(self, work: Callable[[Batch], Value], batches: range | None = None) -> Iterator[Value]:
        batches = range(self.batches) if batches is None else batches
        width, rank = self.gaussian.factor.shape
        cost = len(batches) * self.tiles * TILE * width * (width + rank)
        return each(lambda index: work(self._batch(index)), batches, cost)

    def _batch(self, index: int) -> Batch:
        if kept := self._kept.get(index):
            return kept
        factor = self.gaussian.factor
        draw = _remembered_normals if index < self._remembered else _normals
        normals = draw(self.seed, index, (self.tiles, factor.shape[1], TILE))
        batch = Batch(index, normals, kernels.correlated(factor, normals))
        if index in self._kept:
            self._kept[index] = batch
        return batch


def _normals(seed: int, index: int, shape: tuple[int, int, int]) -> Array:
    """Box and Muller's transform, which NumPy's vector instructions make four times as fast as its own ziggurat."""
    bits = np.random.SFC64([seed, index]).random_raw(math.prod(shape) // 2)
    radii, angles = normals = bits.view(np.uint32).reshape(2, -1).astype(np.float32)
    radii += 0.5
    radii *= 2.0**-32
    np.log(radii, out=radii)
    radii *= -2
    np.sqrt(radii, out=radii)
    angles *= 2 * math.pi * 2.0**-32
    cosines = np.cos(angles, out=bits.view(np.float32)[: len(angles)])
    np.sin(angles, out=angles)
    angles *= radii
    radii *= cosines
    return normals.reshape(shape)


# The normals depend on no data, so a loop of comparisons with one seed draws them once.
_remembered_normals = lru_cache(REMEMBERED)(_normals)
