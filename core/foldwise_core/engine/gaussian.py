"""The Gaussian vector that the estimates' errors are taken to follow, in a form that can be drawn.

The families of near-identical models are drawn as further coordinates of the same vector.
"""

import math
from dataclasses import dataclass

import numpy as np

from foldwise_core.engine.clusters import Cluster, clusters_of, fill_weights
from foldwise_core.engine.compiling import Array
from foldwise_core.engine.factors import unit_factor
from foldwise_core.engine.parallel import stage
from foldwise_core.engine.products import Moments
from foldwise_core.engine.rows import Rows
from foldwise_core.evidence import Codes


@dataclass(frozen=True)
class Family:
    members: Codes
    start: int
    """Where its coordinates start in the vector."""
    weights: Array
    """[r, s]: one over the standard deviation of the difference of two coordinates; NaN if not its pair."""
    positions: Codes
    """Of each model among the members, or -1."""

    def find(self, models: Codes) -> tuple[Codes, Codes]:
        """The positions of the members among these models: in the family, and in `models`."""
        positions = self.positions[models]
        slots = (positions >= 0).nonzero()[0]
        return positions[slots], slots


@dataclass(frozen=True)
class Gaussian:
    factor: Array
    """Coordinates x rank: a draw is this times standard normals. The first coordinates are the models."""
    inverse_errors: Array
    """What standardises each model's coordinate; zero for a constant."""
    families: list[Family]
    """The first holds every model."""


def measure(rows: Rows) -> tuple[Moments, Gaussian]:
    clusters = clusters_of(rows, with_gram=rows.shape[0] > rows.shape[1])
    with stage(0.9, 0.9):
        return clusters[0].moments, _gaussian(clusters)


def _gaussian(clusters: list[Cluster]) -> Gaussian:
    errors = np.concatenate([cluster.moments.errors for cluster in clusters])
    varies = errors > 0
    sizes = errors[varies].tolist() or [1]
    low, high = math.frexp(min(sizes))[1], math.frexp(max(sizes))[1]
    errors = np.ldexp(errors, -(low + high) // 2)
    # Only a model that diverged by some 50 orders of magnitude needs float64.
    real = np.float32 if high - low < 180 else np.float64
    grams = [cluster.gram for cluster in clusters if cluster.gram is not None]
    factor: Array = unit_factor([cluster.rows for cluster in clusters], varies, grams).astype(real, copy=False)
    factor *= errors[:, None].astype(real)
    families, start, models = [], 0, len(clusters[0].members)
    for cluster in clusters:
        weights, size = np.empty(cluster.places.shape, real), len(cluster.members)
        fill_weights(cluster.moments.spread, errors[start : start + size], cluster.places, weights)
        positions = np.full(models, -1)
        positions[cluster.members] = np.arange(size)
        families.append(Family(cluster.members, start, weights, positions))
        start += size
    inverse = varies / (errors + ~varies)
    return Gaussian(factor, inverse[:models].astype(real), families)
