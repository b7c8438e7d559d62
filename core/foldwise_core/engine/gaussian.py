"""The Gaussian vector that the estimates' errors are taken to follow, in a form that can be drawn.

Near-identical columns cancel in var(a) + var(b) - 2 cov(a, b), and in their float32 draws. So each cluster of
them becomes a family: its members less one of their number, worked out again from the rows and drawn
as further coordinates of the same vector.
"""

import math
from dataclasses import dataclass

import numpy as np

from foldwise_core.engine.compiling import Array, kernel
from foldwise_core.engine.factors import unit_factor
from foldwise_core.engine.parallel import stage
from foldwise_core.engine.products import Moments, moments_of
from foldwise_core.engine.rows import Rows
from foldwise_core.evidence import Codes

BLURRED = 3e-4
"""The spread below which a pair's draws and third moment lose their third digit."""
NEAR = 30 * BLURRED
ELSEWHERE, HERE, PENDING = 0, 1, 2
"""Where a pair of a cluster is measured. A pending one is blurred here, and has no family yet."""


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


class _Cluster:
    def __init__(self, rows: Rows, members: Codes, places: Array, *, with_gram: bool) -> None:
        self.rows, self.members, self.places = rows, members, places
        self.gram = np.empty(places.shape) if with_gram else None
        self.moments = moments_of(rows, self.gram)


def measure(rows: Rows) -> tuple[Moments, Gaussian]:
    count, width = rows.shape
    with stage(0, 0.9):
        root = _Cluster(rows, np.arange(width), np.full((width, width), HERE, np.int8), with_gram=count > width)
    with stage(0.9, 0.9):
        return root.moments, _gaussian(_sharpen(rows, root))


def _sharpen(root: Rows, cluster: _Cluster) -> list[_Cluster]:
    """Mend the blurred pairs in a cluster's moments; return it and the clusters that this took."""
    clusters, outer, places = [cluster], cluster.moments, cluster.places
    pending = _mark_blurred(outer.spread, outer.errors, places)
    while np.count_nonzero(pending):
        near, inner_places = _next_family(outer.spread, places, pending)
        members = cluster.members[near]
        family = _Cluster(
            root.differences(members, members[0]), members, inner_places, with_gram=cluster.gram is not None
        )
        inner = family.moments
        if np.count_nonzero(inner.errors):
            clusters += _sharpen(root, family)
        spread, skews = (table.astype(outer.spread.dtype, copy=False) for table in (inner.spread, inner.pair_skews))
        _mend(outer.errors, outer.spread, outer.pair_skews, inner.errors, spread, skews, near, places, pending)
    return clusters


@kernel("real[:, ::1], f8[::1], i1[:, ::1]")
def _mark_blurred(spread: Array, errors: Array, places: Array) -> Array:
    """Mark the blurred pairs as pending, and count them for each member."""
    pending = np.zeros(len(errors), np.intp)
    for r in range(len(errors)):
        count = 0
        for s in range(len(errors) if errors[r] else 0):
            blurred = (places[r, s] == HERE) & (spread[r, s] < BLURRED) & (errors[s] > 0) & (r != s)
            places[r, s] = PENDING if blurred else places[r, s]
            count += blurred
        pending[r] = count
    return pending


@kernel("real[:, ::1], i1[:, ::1], intp[::1]")
def _next_family(spread: Array, places: Array, pending: Array) -> tuple[Array, Array]:
    """The first member that has a pending pair and those near it that have one too; and the places of their pairs."""
    first = 0
    while not pending[first]:
        first += 1
    near, count = np.full(len(pending), first), 1
    for s in range(len(pending)):
        if s != first and (places[first, s] == PENDING or (pending[s] and spread[first, s] < NEAR)):
            near[count] = s
            count += 1
    inner = np.empty((count, count), np.int8)
    for j in range(count):
        for k in range(count):
            inner[j, k] = HERE if places[near[j], near[k]] == PENDING else ELSEWHERE
    return near[:count], inner


@kernel("f8[::1], real[:, ::1], real[:, ::1], f8[::1], real[:, ::1], real[:, ::1], intp[::1], i1[:, ::1], intp[::1]")
def _mend(
    errors: Array,
    spread: Array,
    skews: Array,
    inner_errors: Array,
    inner_spread: Array,
    inner_skews: Array,
    near: Array,
    places: Array,
    pending: Array,
) -> None:
    """Take the pending pairs among the `near` members from their family's moments."""
    for j, r in enumerate(near):
        for k, s in enumerate(near):
            if places[r, s] == PENDING:
                rescale = max(inner_errors[j], inner_errors[k]) / max(errors[r], errors[s])
                spread[r, s], skews[r, s], places[r, s] = inner_spread[j, k] * rescale, inner_skews[j, k], ELSEWHERE
                pending[r] -= 1


def _gaussian(clusters: list[_Cluster]) -> Gaussian:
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
        _fill_weights(cluster.moments.spread, errors[start : start + size], cluster.places, weights)
        positions = np.full(models, -1)
        positions[cluster.members] = np.arange(size)
        families.append(Family(cluster.members, start, weights, positions))
        start += size
    inverse = varies / (errors + ~varies)
    return Gaussian(factor, inverse[:models].astype(real), families)


@kernel("real[:, ::1], f8[::1], i1[:, ::1], other[:, ::1]")
def _fill_weights(spread: Array, errors: Array, places: Array, out: Array) -> None:
    """One over the standard error of each pair that is measured here, and NaN for the rest."""
    for r in range(len(errors)):
        for s in range(len(errors)):
            error = spread[r, s] * max(errors[r], errors[s])
            out[r, s] = 1 / error if places[r, s] == HERE and error > 0 else np.nan
