"""One seeded stream of Gaussian draws, in batches, shared by the band, the sets, the ranks and the verdicts."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from foldwise_core.engine.numerics import loops
from foldwise_core.engine.numerics.gaussian import Gaussian
from foldwise_core.engine.numerics.loops import LANES
from foldwise_core.engine.numerics.moments import Moments
from foldwise_core.engine.numerics.parallel import BLOCK_CELLS, each
from foldwise_core.engine.numerics.rivals import Panel
from foldwise_core.evidence import Array, Codes
from foldwise_core.indexing import spans

Value = TypeVar("Value")

KEPT_CELLS = 2**23
"""So many numbers of the first draws may be kept, to be looked at again."""


@dataclass(frozen=True)
class Batch:
    first: int
    """How many draws came before it."""
    normals: Array
    values: Array
    """Coordinates x draws: G, the factor times the normals."""

    def maxima(self, panels: list[Panel], models: Codes, *, both_ways: bool = False) -> Array:
        """Models x draws: the maximum over each model's rivals s of (G[r] - G[s]) / se[r, s], or of its size."""
        out = np.full((len(models), self.values.shape[1]), -np.inf, self.values.dtype)
        slots = np.full(len(self.values), -1)
        slots[models] = np.arange(len(models))
        for values in (self.values, -self.values) if both_ways else (self.values,):
            for panel in panels:
                if (places := slots[panel.models]).max() >= 0:
                    loops.raise_maxima(values, panel.own, panel.rivals, panel.weights, panel.ranges, places, out)
        return out


class Draws:
    """`count` draws, rounded up to whole batches. Later batches continue the same stream."""

    def __init__(self, moments: Moments, gaussian: Gaussian, count: int, seed: int) -> None:
        self.factor, self.seed = gaussian.factor, seed
        width, rank = self.factor.shape
        self._inverse_errors = np.where(moments.errors > 0, gaussian.unit / moments.errors, 0).astype(self.factor.dtype)
        # Small batches stay in the processor's cache, and a job can be stopped between any two.
        most = max(2 * BLOCK_CELLS // width, min(1024, 2**20 // width), 256)
        self.batches = math.ceil(count / (most - most % LANES))
        self.size = math.ceil(count / self.batches / LANES) * LANES
        self.count = self.batches * self.size
        self._pieces = _without_zeros(self.factor)
        # Only the first batch is often looked at twice, so keeping the rest pays only if their products were dear.
        worth_keeping = rank > 100 and self.count * width <= KEPT_CELLS
        self._kept: dict[int, Batch | None] = dict.fromkeys(range(self.batches if worth_keeping else 1))

    def map(self, work: Callable[[Batch], Value], batches: range | None = None) -> Iterator[Value]:
        batches = range(self.batches) if batches is None else batches
        width, rank = self.factor.shape
        return each(lambda index: work(self._batch(index)), batches, len(batches) * self.size * width * (width + rank))

    def standardised(self, batch: Batch) -> Array:
        """Models x draws: G[r] / se[r], or zero for a model without noise."""
        return np.asarray(batch.values[: len(self._inverse_errors)] * self._inverse_errors[:, None])

    def _batch(self, index: int) -> Batch:
        if kept := self._kept.get(index):
            return kept
        normals = standard_normals([self.seed, index], (self.factor.shape[1], self.size))
        if len(self._pieces) == 1:
            values = self.factor @ normals
        else:
            values = np.empty((len(self.factor), self.size), self.factor.dtype)
            for rows, piece in self._pieces:
                values[rows] = piece @ normals[: piece.shape[1]]
        batch = Batch(index * self.size, normals, values)
        if index in self._kept:
            self._kept[index] = batch
        return batch


def _without_zeros(factor: Array) -> list[tuple[Codes, Array]]:
    """The factor's rows in pieces, less the zeros that end them. They are half of a pivoted triangle."""
    count, rank = factor.shape
    if rank < 100 or factor[:, -1].all():
        return [(np.arange(count), factor)]
    ends = rank - (factor[:, ::-1] != 0).argmax(axis=1)
    pieces = (np.argsort(ends)[span] for span in spans(count, max(48, count // 12)))
    return [(rows, factor[rows, : ends[rows].max()]) for rows in pieces]


def standard_normals(seed: list[int], shape: tuple[int, int]) -> Array:
    """Box and Muller's transform, which NumPy's vector instructions make four times as fast as its own ziggurat."""
    bits = np.random.SFC64(seed).random_raw(math.prod(shape) // 2)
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
