"""More precision for p-values near alpha, so that the seed does not decide who is in the set."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import special

from foldwise_core.engine import kernels
from foldwise_core.engine.compiling import Array, kernel
from foldwise_core.engine.draws import Batch, Draws
from foldwise_core.engine.gaussian import Family
from foldwise_core.engine.lanes import LANES, TILE, larger, load, store
from foldwise_core.evidence import Codes, Floats

ROUNDS = 20
SURE = 3
"""Simulation errors between a p-value and alpha that settle its side."""
REACH, STEPS = 6, 256
NORMAL = special.ndtr(np.arange(-REACH * STEPS, REACH * STEPS + 2) / STEPS).astype(np.float32)
"""The normal distribution function, to interpolate in. Beyond its reach lies a billionth."""

Tails = Callable[[Codes], Callable[[Batch], Array]]
"""For some models, a function from a batch to models x draws of values whose mean is the p-value."""


def settled(draws: Draws, p_values: Floats, alpha: float, tails: Tails, rounds: int = ROUNDS) -> Floats:
    """Estimate the doubtful p-values again, until each is clear of alpha or as precise as `rounds` times the draws."""
    variance = alpha * (1 - alpha) / draws.count
    doubtful = (np.abs(p_values - alpha) < SURE * math.sqrt(variance)).nonzero()[0]
    p_values, sums, done, last = p_values.copy(), np.zeros((2, len(p_values))), 0, rounds * draws.batches
    step = draws.batches / 5
    while len(doubtful) and done < last:
        more = range(done, min(last, done + math.ceil(step)))
        sums[:, doubtful] += sum(draws.map(partial(_two_moments, tails(doubtful)), more))
        done = more.stop
        count = done * draws.count // draws.batches
        mean, square = sums[:, doubtful] / count
        p_values[doubtful], noise = mean, (square - mean**2) / count
        excess = noise / np.minimum(np.maximum(((mean - alpha) / SURE) ** 2, variance / rounds), variance)
        doubtful, step = doubtful[excess > 1], done * min(1, excess.max() - 1)
    return p_values


def _two_moments(tails: Callable[[Batch], Array], batch: Batch) -> Floats:
    values = tails(batch).astype(np.float32, copy=False)
    return np.array([values.sum(axis=1), np.vecdot(values, values)], float)


def conditional_tails(draws: Draws, families: list[Family], scores: Floats) -> Tails:
    """The chance that a model's maximum reaches its score, given all of a draw but one direction.

    Along the direction in which its leads move together, the maximum stays below the score on one interval, so
    that chance is two normal tails. It varies far less than a yes or no, and so is worth many draws.
    """
    factor = draws.gaussian.factor

    def for_models(subjects: Codes) -> Callable[[Batch], Array]:
        directions = _main_directions(factor, families[0], subjects)
        pulls, limits = directions @ factor.T, scores[subjects]
        places = [(family.start, family.weights, *family.find(subjects)) for family in families]

        def tails(batch: Batch) -> Array:
            overshoot = kernels.lowest_tiles(len(batch.draws), 2 * len(subjects))
            for place in places:
                _raise_overshoot(batch.draws, *place, pulls, limits, overshoot)
            return _chance_of_leaving(overshoot, directions.astype(np.float32, copy=False) @ batch.normals, NORMAL)

        return tails

    return for_models


@kernel("real[:, :, ::1], intp, real[:, ::1], intp[::1], intp[::1], real[:, ::1], f8[::1], f4[:, :, ::1]")
def _raise_overshoot(
    draws: Array, start: int, weights: Array, subjects: Array, slots: Array, pulls: Array, limits: Array, out: Array
) -> None:
    """Minus how far each draw can move along a subject's pull before one of its leads reaches its limit.

    A slot has two rows of `out`, for moving ahead and back.
    """
    for tile in range(len(draws)):
        for k in range(len(subjects)):
            r, slot = subjects[k], slots[k]
            for s in range(len(weights)):
                slope = (pulls[slot, start + r] - pulls[slot, start + s]) * weights[r, s]
                if np.isnan(slope):
                    continue
                way, pace = 2 * slot + (slope < 0), 1 / max(abs(slope), 1e-20)
                for b in range(0, TILE, LANES):
                    lead = (load(draws, (tile, start + r, b)) - load(draws, (tile, start + s, b))) * weights[r, s]
                    store(out, (tile, way, b), larger(load(out, (tile, way, b)), (lead - limits[slot]) * pace))


@kernel("f4[:, :, ::1], f4[:, :, ::1], f4[::1]")
def _chance_of_leaving(overshoot: Array, along: Array, normal: Array) -> Array:
    """Models x draws: the chance that a new normal value of `along` lies outside the room around the drawn one."""
    tiles, count, size = along.shape
    out = np.zeros((count, tiles * size), np.float32)
    steps, rests = np.empty(size, np.uint32), np.empty(size, np.float32)
    for tile in range(tiles):
        for k in range(count):
            chances = out[k, tile * size :]
            for way in range(2):
                sign, reach = np.float32(2 * way - 1), np.float32(REACH)
                for b in range(size):
                    edge = overshoot[tile, 2 * k + way, b] + sign * along[tile, k, b]
                    place = (min(max(edge, -reach), reach) + reach) * np.float32(STEPS)
                    steps[b], rests[b] = np.int32(place), place - np.floor(place)
                for b in range(size):
                    low, high = normal[steps[b]], normal[steps[b] + np.uint32(1)]
                    chances[b] = min(chances[b] + low + rests[b] * (high - low), np.float32(1))
    return out


def _main_directions(factor: Array, family: Family, subjects: Codes) -> Array:
    """Two steps of power iteration towards the first principal axis of each subject's standardised leads."""
    models, weights = factor[: len(family.members)], np.fmax(family.weights[subjects], 0)
    own = models[subjects]

    def direction(slopes: Array | float) -> Array:
        pull = weights * slopes
        found: Array = pull.sum(axis=1, keepdims=True) * own - pull @ models
        found[:, 0] += 1e-15  # so that a model without rivals has a direction too
        found /= np.sqrt(np.vecdot(found, found))[:, None]
        return found

    directions = direction(1.0)
    for _ in range(2):
        directions = direction(weights * (np.vecdot(directions, own)[:, None] - directions @ models.T))
    return directions
