"""The four rules that fill the confidence set. Each gives a p-value per model, and keeps those above alpha."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import special

from foldwise_core.engine import tallies
from foldwise_core.engine.compiling import Array
from foldwise_core.engine.corrections import Printed
from foldwise_core.engine.draws import Batch, Draws
from foldwise_core.engine.gaussian import Family
from foldwise_core.engine.pairs import by_strips
from foldwise_core.engine.rows import ROUNDING
from foldwise_core.engine.settling import ROUNDS, conditional_tails, settled
from foldwise_core.engine.simulation import Bounds, Simulation
from foldwise_core.evidence import Codes, Floats, Mask

ELIMINATION_WORK = 2e11
"""Draws x models x models that further rounds of the elimination rule may take: each repeats every pair."""


def difference(draws: Draws, scores: Floats, simulation: Simulation, alpha: float) -> Floats:
    """No rival is significantly better (Kissel and Lei, eq. 8)."""
    return _settled_maxima(draws, draws.gaussian.families, scores, simulation.p_values, alpha)


def overlap(method: Printed, simulation: Simulation, alpha: float) -> Floats:
    """A model's band reaches the lowest upper bound (eq. 7). Its p-value is the least alpha at which it does not."""
    levels = np.union1d(np.geomspace(1 / simulation.band_counts.sum(), 0.1, 200), np.linspace(0.1, 0.998, 450))
    criticals = tallies.quantiles(np.tile(simulation.band_counts, (len(levels), 1)), levels)
    criticals = np.where(levels < alpha, np.maximum(criticals, simulation.band), criticals)
    levels, criticals = np.append(levels, alpha), np.append(criticals, simulation.band)
    lower, upper = method.band(criticals[:, None])
    # Equal constants may differ by rounding.
    apart = lower > (upper + ROUNDING * method.design.magnitudes).min(axis=1, keepdims=True)
    return np.asarray(np.where(apart, levels[:, None], 1).min(axis=0))


def screened(method: Printed, draws: Draws, scores: Floats, alpha: float) -> Floats:
    """Eq. 8 without the rivals that are plainly worse than the model (Lei 2020)."""
    design = method.design
    z = -special.ndtri(alpha / 10 / max(1, len(scores) - 1))
    cut = -2 * z / np.sqrt(1 - z**2 / design.rows) if z**2 < design.rows else -np.inf
    kept = np.concatenate(list(by_strips(design, lambda pairs: method.ratios(pairs) >= cut)))
    families, bounds = _only(draws.gaussian.families, kept), Bounds(scores, np.maximum(1, kept.sum(axis=1)))
    subjects = bounds.resolved_by(draws)
    rows, thresholds = np.arange(len(subjects)), scores[subjects].astype(np.float32)
    counts = draws.map(lambda batch: tallies.count_reaching(batch.maxima(families, subjects), rows, thresholds))
    p_values = bounds.p_values(draws, subjects, sum(counts))
    return np.where(kept.any(axis=1), _settled_maxima(draws, families, scores, p_values, alpha), 1)


def elimination(draws: Draws, scores: Floats, alpha: float) -> Floats:
    """Drop the worst model while the range of those left is significant (Hansen, Lunde and Nason).

    Models leave in order of their scores, so each step's range is a running maximum from the best upwards.
    """
    order = np.argsort(scores, kind="stable")
    place = np.argsort(order)
    families = _only(draws.gaussian.families, place[:, None] > place)

    def tails(subjects: Codes) -> Callable[[Batch], Array]:
        def reached(batch: Batch) -> Array:
            maxima = batch.maxima(families, order[: place[subjects].max() + 1], both_ways=True)
            ranges = np.maximum.accumulate(maxima, axis=1, out=maxima)[:, place[subjects]]
            return np.asarray((ranges >= scores[subjects, None]).swapaxes(0, 1).reshape(len(subjects), -1))

        return reached

    bounds = Bounds(scores, np.maximum(1, place * (place + 1)))
    subjects = bounds.resolved_by(draws)
    reached = tails(subjects)
    p_values = bounds.p_values(draws, subjects, sum(draws.map(lambda batch: reached(batch).sum(axis=1))))
    rounds = min(ROUNDS, int(ELIMINATION_WORK / (draws.count * len(subjects) * len(scores))))
    p_values = bounds.clip(settled(draws, p_values, alpha, tails, rounds))
    p_values[scores <= 0] = 1
    # A model leaves only after all that are worse have.
    return np.asarray(np.maximum.accumulate(p_values[order[::-1]])[::-1][place])


def _settled_maxima(draws: Draws, families: list[Family], scores: Floats, p_values: Floats, alpha: float) -> Floats:
    if len(scores) <= 2:  # exact already
        return p_values
    p_values = settled(draws, p_values, alpha, conditional_tails(draws, families, scores))
    return Bounds(scores, len(scores) - 1).clip(p_values)


def _only(families: list[Family], kept: Mask) -> list[Family]:
    """The same families with only the kept rivals in each model's maximum."""
    return [
        replace(family, weights=np.where(kept[np.ix_(family.members, family.members)], family.weights, np.nan))
        for family in families
    ]
