"""Near-identical columns cancel in var(a) + var(b) - 2 cov(a, b), and in their float32 draws.

So each cluster of them becomes a family: its members less one of their number, worked out again from the rows.
"""

import numpy as np

from foldwise_core.engine.compiling import Array, kernel
from foldwise_core.engine.parallel import stage
from foldwise_core.engine.products import moments_of
from foldwise_core.engine.rows import Rows
from foldwise_core.evidence import Codes

BLURRED = 3e-4
"""The spread below which a pair's draws and third moment lose their third digit."""
NEAR = 30 * BLURRED
ELSEWHERE, HERE, PENDING = 0, 1, 2
"""Where a pair of a cluster is measured. A pending one is blurred here, and has no family yet."""


class Cluster:
    """Some of the models, as they are or each less the first, and where each pair of them is measured."""

    def __init__(self, rows: Rows, members: Codes, places: Array, *, with_gram: bool) -> None:
        self.rows, self.members, self.places = rows, members, places
        self.gram = np.empty(places.shape) if with_gram else None
        self.moments = moments_of(rows, self.gram)


def clusters_of(rows: Rows, *, with_gram: bool) -> list[Cluster]:
    """All the models, with every pair's moments sharp; and the families that this took."""
    width = rows.shape[1]
    with stage(0, 0.9):
        root = Cluster(rows, np.arange(width), np.full((width, width), HERE, np.int8), with_gram=with_gram)
    with stage(0.9, 0.9):
        return _sharpen(rows, root)


def _sharpen(root: Rows, cluster: Cluster) -> list[Cluster]:
    """Mend the blurred pairs in a cluster's moments; return it and the clusters that this took."""
    clusters, outer, places = [cluster], cluster.moments, cluster.places
    pending = _mark_blurred(outer.spread, outer.errors, places)
    while np.count_nonzero(pending):
        near, inner_places = _next_family(outer.spread, places, pending)
        members = cluster.members[near]
        differences = root.differences(members, members[0])
        family = Cluster(differences, members, inner_places, with_gram=cluster.gram is not None)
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


@kernel("real[:, ::1], f8[::1], i1[:, ::1], other[:, ::1]")
def fill_weights(spread: Array, errors: Array, places: Array, out: Array) -> None:
    """One over the standard error of each pair that is measured here, and NaN for the rest."""
    for r in range(len(errors)):
        for s in range(len(errors)):
            error = spread[r, s] * max(errors[r], errors[s])
            out[r, s] = 1 / error if places[r, s] == HERE and error > 0 else np.nan
