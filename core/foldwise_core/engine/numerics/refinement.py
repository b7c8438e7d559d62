"""More precision for p-values near alpha, so that the seed does not decide who is in the set."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from foldwise_core.engine.numerics import loops
from foldwise_core.engine.numerics.draws import Batch, Draws
from foldwise_core.engine.numerics.rivals import Panel
from foldwise_core.evidence import Array, Codes, Floats

ROUNDS = 20
MOST_WORK = 3e11
"""Multiplications that the rounds may take, which makes them fewer from about 1,200 distinct models."""
SURE = 3
"""Simulation errors between a p-value and alpha that settle its side."""

Tails = Callable[[Codes], Callable[[Batch], Array]]
"""For some models, a function from a batch to models x draws of values whose mean is the p-value."""
Leads = list[tuple[int, Codes, Array]]
"""One model's standardised leads. For each family: its own coordinate, its rivals', and their weights."""


def refine_near_alpha(draws: Draws, p_values: Floats, alpha: float, tails: Tails, pairs: int = 0) -> Floats:
    """Estimate the doubtful p-values again, until each is clear of alpha or as precise as `ROUNDS` times the draws.

    `pairs` is how many pairs `tails` goes through in each draw, if that is many.
    """
    rounds = min(ROUNDS, max(1, int(MOST_WORK / (draws.count * (draws.factor.size + pairs)))))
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
        excess = noise / np.minimum(np.maximum(((mean - alpha) / SURE) ** 2, variance / ROUNDS), variance)
        doubtful, step = doubtful[excess > 1], done * min(1, excess.max() - 1)
    return p_values


def _two_moments(tails: Callable[[Batch], Array], batch: Batch) -> Floats:
    values = tails(batch).astype(np.float32, copy=False)
    return np.array([values.sum(axis=1), np.vecdot(values, values)], float)


def conditional_tails(draws: Draws, panels: list[Panel], scores: Floats) -> Tails:
    """The chance that a model's maximum reaches its score, given all of a draw but one direction.

    Along the direction in which its leads move together, the maximum stays below the score on one interval, so
    that chance is two normal tails. It varies far less than a yes or no, and so is worth many draws.
    """

    def for_models(models: Codes) -> Callable[[Batch], Array]:
        leads = [_leads_of(model, panels) for model in models]
        directions, moves = _main_directions(draws.factor, leads)
        limits = [
            (
                way,
                k,
                own,
                _lines(rivals, weights, (-1) ** way * (moves[k, own] - moves[k, rivals]), float(scores[model])),
            )
            for k, model in enumerate(models)
            for own, rivals, weights in leads[k]
            for way in (0, 1)
        ]

        def tails(batch: Batch) -> Array:
            drawn = directions @ batch.normals
            # Minus how far each draw can move ahead, and back, before one of the model's leads reaches its score.
            excess = np.full((2, *drawn.shape), -np.inf, drawn.dtype)
            for way, k, own, lines in limits:
                found = loops.upper_envelope(batch.values, batch.values[own], *lines)
                np.maximum(excess[way, k], found, out=excess[way, k])
            return np.asarray(np.minimum(1, special.ndtr(excess[0] - drawn) + special.ndtr(excess[1] + drawn)))

        return tails

    return for_models


def _leads_of(model: int, panels: list[Panel]) -> Leads:
    rows = [(panel, row) for panel in panels for row in np.flatnonzero(panel.models == model)]
    return [(panel.own[row], panel.rivals, np.fmax(panel.weights[row], 0)) for panel, row in rows]


def _lines(rivals: Codes, weights: Array, speeds: Array, score: float) -> tuple[Codes, Array, Array]:
    """The leads that grow at these speeds, each as a line in its difference: (lead - score) / its speed."""
    growing = (speeds >= 0) & (weights > 0)
    speeds = np.maximum(speeds * weights, 1e-10)[growing]
    return rivals[growing], weights[growing] / speeds, score / speeds


def _main_directions(factor: Array, leads: list[Leads]) -> tuple[Array, Array]:
    """Three steps of power iteration towards the first principal axis of each model's standardised leads.

    With each such direction of the normals comes how fast the coordinates move along it.
    """
    moves: Any = None
    for _ in range(3):
        combination = np.zeros((len(leads), len(factor)), factor.dtype)
        for k, of_model in enumerate(leads):
            for own, rivals, weights in of_model:
                loadings = weights if moves is None else (moves[k, own] - moves[k, rivals]) * weights * weights
                combination[k, rivals] -= loadings
                combination[k, own] += loadings.sum()
        directions: Array = combination @ factor
        directions[:, 0] += 1e-15  # so that a model without rivals has a direction too
        directions /= np.sqrt(np.vecdot(directions, directions))[:, None]
        moves = directions @ factor.T
    return directions, moves
