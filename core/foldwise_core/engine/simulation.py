"""The one pass over the draws that gives the critical values and the difference rule's p-values."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from foldwise_core.engine import kernels
from foldwise_core.engine.draws import Batch, Draws
from foldwise_core.engine.kernels import BINS, BINS_PER_UNIT, Array
from foldwise_core.evidence import Floats

RANK_DRAWS = 50
"""Over alpha: how many draws the ranks' critical value takes where pruning would otherwise be undone."""


@dataclass(frozen=True)
class Simulation:
    p_values: Floats
    """The share of draws whose maximum reaches each model's score."""
    criticals: Floats
    """The 1 - alpha quantile of each model's maximum."""
    band_counts: Array
    """A histogram of the largest absolute coordinate."""
    band: float
    all_pairs: float
    baseline: float


def simulate(draws: Draws, scores: Floats, alpha: float, baseline: int | None) -> Simulation:
    gaussian, count = draws.gaussian, len(scores)
    rivals = max(1, count - 1)
    # A model whose p-value is surely too small for the draws to resolve needs none of them.
    hopeless = rivals * special.ndtr(-scores) < 2 / draws.count
    everyone, subjects = np.arange(count), np.flatnonzero(~hopeless)
    thresholds = scores[subjects].astype(np.float32)

    def tally(batch: Batch) -> tuple[Array, Array]:
        ranked = len(subjects) == count or batch.index * batch.size < RANK_DRAWS / alpha
        maxima = batch.maxima(gaussian.families, everyone if ranked else subjects)
        counts = np.zeros((3 + len(subjects), BINS), np.int32)
        counts[0] = kernels.histogram(kernels.largest_size(batch.draws, gaussian.inverse_errors))
        if ranked:
            counts[1] = kernels.histogram(maxima.max(axis=1, keepdims=True))
            maxima = maxima if len(subjects) == count else maxima.take(subjects, axis=1)
        if baseline is not None:
            counts[2] = kernels.histogram(batch.maxima(gaussian.families, np.array([baseline]), both_ways=True))
        counts[3:] = kernels.histogram(maxima)
        return kernels.count_reaching(maxima, thresholds), counts

    reached, counts = np.zeros(len(subjects), np.int64), np.zeros((3 + len(subjects), BINS), np.int32)
    for more, binned in draws.map(tally):
        reached += more
        counts += binned

    p_values = np.ones(count)
    p_values[subjects] = (1 + reached) / (draws.count + 1)
    levels = np.full(len(counts), alpha)
    if (seen := counts[1].sum()) < draws.count:  # fewer draws, so err on the safe side
        levels[1] -= np.sqrt(alpha / seen)
    # A maximum of k normal scores lies between one of them and Bonferroni's bound; for k = 1 that is exact.
    sides = np.array([2, 2, 2, *[1] * len(subjects)])
    terms = np.array([count, max(1, count * (count - 1) // 2), *[rivals] * (1 + len(subjects))])
    found = quantiles(counts, levels).clip(-special.ndtri(alpha / sides), -special.ndtri(alpha / sides / terms))
    criticals = np.full(count, -special.ndtri(alpha / rivals))
    criticals[subjects] = found[3:]
    return Simulation(bounded(p_values, scores, rivals), criticals, counts[0], *found[:3].tolist())


def bounded(p_values: Floats, scores: Floats, terms: int | Array) -> Floats:
    """Simulated tails of a maximum of so many normal scores, brought within their exact bounds."""
    single = special.ndtr(-scores)
    return np.asarray(p_values.clip(single, np.minimum(1, terms * single)))


def quantiles(counts: Array, levels: Floats) -> Floats:
    """For each row of a histogram and its level, the value that leaves that share of the draws above it."""
    below = counts.cumsum(axis=1)
    wanted = (1 - levels) * below[:, -1]
    rows, bins = np.arange(len(counts)), (below >= wanted[:, None]).argmax(axis=1)
    excess = (below[rows, bins] - wanted) / np.maximum(counts[rows, bins], 1)
    return np.asarray((bins + 1 - excess) / BINS_PER_UNIT)
