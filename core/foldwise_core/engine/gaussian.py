"""The Gaussian vector that the estimates' errors are taken to follow, in a form that can be drawn.

Near-identical columns cancel in var(a) + var(b) - 2 cov(a, b), and in their float32 draws. So each cluster of
them becomes a family: its members less one of their number, worked out again from the rows and drawn
as further coordinates of the same vector.
"""

from dataclasses import dataclass

import numpy as np

from foldwise_core.engine import kernels
from foldwise_core.engine.factors import unit_factor
from foldwise_core.engine.kernels import Array
from foldwise_core.engine.parallel import stage
from foldwise_core.engine.products import Moments, moments_of
from foldwise_core.engine.rows import Rows
from foldwise_core.evidence import Codes, Floats, Mask

BLURRED = 3e-4
"""The spread below which a pair's draws and third moment lose their third digit."""
NEAR = 30 * BLURRED


@dataclass(frozen=True)
class Family:
    members: Codes
    start: int
    """Where its coordinates start in the vector."""
    weights: Array
    """[r, s]: one over the standard deviation of the difference of two coordinates; NaN if not its pair."""


@dataclass(frozen=True)
class Gaussian:
    factor: Array
    """Coordinates x rank: a draw is this times standard normals. The first coordinates are the models."""
    inverse_errors: Array
    """What standardises each model's coordinate; zero for a constant."""
    families: list[Family]
    """The first holds every model."""


@dataclass(frozen=True)
class _Cluster:
    rows: Rows
    members: Codes
    errors: Floats
    spread: Array
    sharp: Mask


def measure(rows: Rows) -> tuple[Moments, Gaussian]:
    count, width = rows.shape
    gram = np.empty((width, width)) if count > width else None
    with stage(0, 0.9):
        moments = moments_of(rows, gram)
    with stage(0.9, 0.9):
        clusters = _sharpen(rows, rows, np.arange(width), moments, ~np.eye(width, dtype=bool))
        return moments, _gaussian(clusters, gram)


def _sharpen(root: Rows, rows: Rows, members: Codes, moments: Moments, wanted: Mask) -> list[_Cluster]:
    """Mend the blurred pairs among the `wanted` in `moments`; return this cluster and those that it took."""
    errors, spread, varies = moments.errors, moments.spread, moments.errors > 0
    blurred = wanted & (spread < BLURRED) & varies
    blurred[~varies] = False
    clusters = [_Cluster(rows, members, errors, spread, wanted ^ blurred)]
    pending = np.asarray(blurred.any(axis=1))
    while pending.any():
        reference = int(pending.argmax())
        near = np.flatnonzero(pending & (spread[reference] < NEAR))
        grid = np.ix_(near, near)
        redo, differences = blurred[grid], root.differences(members[near], members[reference])
        inner = moments_of(differences)
        if inner.errors.any():
            clusters += _sharpen(root, differences, members[near], inner, redo)
        for k, r in enumerate(near):
            found = redo[k]
            rescale = np.maximum(inner.errors[k], inner.errors[found]) / np.maximum(errors[r], errors[near[found]])
            spread[r, near[found]] = inner.spread[k, found] * rescale
            moments.pair_skews[r, near[found]] = inner.pair_skews[k, found]
        blurred[grid] = False
        pending[near] = blurred[near].any(axis=1)
    return clusters


def _gaussian(clusters: list[_Cluster], gram: Floats | None) -> Gaussian:
    errors = np.concatenate([cluster.errors for cluster in clusters])
    exponents = np.frexp(errors[errors > 0])[1] if errors.any() else np.zeros(1, int)
    low, high = int(exponents.min()), int(exponents.max())
    errors = np.ldexp(errors, -(low + high) // 2)
    # Only a model that diverged by some 50 orders of magnitude needs float64.
    real = np.float32 if high - low < 180 else np.float64
    factor: Array = unit_factor([cluster.rows for cluster in clusters], errors > 0, gram).astype(real, copy=False)
    factor *= errors[:, None].astype(real)
    families, start = [], 0
    for cluster in clusters:
        weights, size = np.empty(cluster.spread.shape, real), len(cluster.members)
        kernels.fill_weights(cluster.spread, errors[start : start + size], cluster.sharp, weights)
        families.append(Family(cluster.members, start, weights))
        start += size
    own = errors[: len(families[0].members)]
    return Gaussian(factor, ((own > 0) / np.where(own > 0, own, 1)).astype(real), families)
