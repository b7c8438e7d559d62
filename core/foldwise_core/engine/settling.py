"""More precision for p-values near alpha, so that the seed does not decide who is in the set."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from foldwise_core.engine import kernels
from foldwise_core.engine.draws import Batch, Draws
from foldwise_core.engine.gaussian import Family
from foldwise_core.engine.kernels import TILE, Array
from foldwise_core.evidence import Codes, Floats

ROUNDS = 20
SURE = 3
"""Simulation errors between a p-value and alpha that settle its side."""

Tails = Callable[[Codes], Callable[[Batch], Array]]
"""For some models, a function from a batch to models x draws of values whose mean is the p-value."""


def settled(draws: Draws, p_values: Floats, alpha: float, tails: Tails, rounds: int = ROUNDS) -> Floats:
    """Estimate the doubtful p-values again, until each is clear of alpha or as precise as `rounds` times the draws."""
    variance = alpha * (1 - alpha) / draws.count
    doubtful = np.flatnonzero((p_values - alpha) ** 2 < SURE**2 * variance)
    p_values, sums, done, last = p_values.copy(), np.zeros((2, len(p_values))), 0, rounds * draws.batches
    step = draws.batches / 5
    while len(doubtful) and done < last:
        more = range(done, min(last, done + math.ceil(step)))
        for found in draws.map(partial(_two_moments, tails(doubtful)), more):
            sums[:, doubtful] += found
        done = more.stop
        count = done * draws.count // draws.batches
        mean, square = sums[:, doubtful] / count
        p_values[doubtful], noise = mean, (square - mean**2) / count
        excess = noise / np.clip(((mean - alpha) / SURE) ** 2, variance / rounds, variance)
        doubtful, step = doubtful[excess > 1], done * min(1, excess.max() - 1)
    return p_values


def _two_moments(tails: Callable[[Batch], Array], batch: Batch) -> Floats:
    values = tails(batch)
    return np.array([values.sum(axis=1, dtype=float), np.square(values, dtype=float).sum(axis=1)])


def conditional_tails(draws: Draws, families: list[Family], scores: Floats) -> Tails:
    """The chance that a model's maximum reaches its score, given all of a draw but one direction.

    Along the direction in which its leads move together, the maximum stays below the score on one interval, so
    that chance is two normal tails. It varies far less than a yes or no, and so is worth many draws.
    """
    factor = draws.gaussian.factor

    def for_models(subjects: Codes) -> Callable[[Batch], Array]:
        directions = _main_directions(factor, families[0], subjects)
        pulls = directions @ factor.T
        places = [np.nonzero(subjects[:, None] == family.members) for family in families]

        def tails(batch: Batch) -> Array:
            room = np.full((len(subjects), 2, len(batch.draws), TILE), np.inf, np.float32)
            for family, place in zip(families, places, strict=True):
                for k, r in zip(*place, strict=True):
                    limit = scores[subjects[k]]
                    kernels.narrow_room(batch.draws, family.start, family.weights[r], r, pulls[k], limit, room[k])
            return kernels.chance_of_leaving(room, directions.astype(np.float32) @ batch.normals)

        return tails

    return for_models


def _main_directions(factor: Array, family: Family, subjects: Codes) -> Array:
    """Two steps of power iteration towards the first principal axis of each subject's standardised leads."""
    models, weights = factor[: len(family.members)], np.fmax(family.weights[subjects], 0)
    slopes = np.ones_like(weights)
    for _ in range(3):
        pull = weights * slopes
        directions = pull.sum(axis=1, keepdims=True) * models[subjects] - pull @ models
        directions[~directions.any(axis=1), 0] = 1
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        moves = directions @ models.T
        slopes = weights * (moves[np.arange(len(subjects)), subjects, None] - moves)
    return np.asarray(directions)
