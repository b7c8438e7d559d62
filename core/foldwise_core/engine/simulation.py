"""The one pass over the draws that gives the critical values and the difference rule's p-values."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from foldwise_core.engine import tallies
from foldwise_core.engine.compiling import Array
from foldwise_core.engine.draws import Batch, Draws
from foldwise_core.engine.tallies import BINS
from foldwise_core.evidence import Codes, Floats

RANK_DRAWS = 50
"""Over alpha: how many draws the ranks' critical value takes where pruning would otherwise be undone."""
ONE_ROW = np.zeros(1, np.intp)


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


class Bounds:
    """The chance that a maximum of so many normal scores reaches a score lies between one's and Bonferroni's."""

    def __init__(self, scores: Floats, terms: int | Array) -> None:
        self.least = special.ndtr(-scores)
        self.most = np.minimum(1, terms * self.least)

    def resolved_by(self, draws: Draws) -> Codes:
        """The models worth simulating: the others' p-values are surely too small for the draws to show."""
        return (self.most >= 2 / draws.count).nonzero()[0]

    def p_values(self, draws: Draws, subjects: Codes, reached: Array | int) -> Floats:
        """From how many draws reached each subject's score. The other models take their upper bound."""
        shares = np.ones(len(self.least))
        shares[subjects] = (1 + reached) / (draws.count + 1)
        return self.clip(shares)

    def clip(self, p_values: Floats) -> Floats:
        return np.asarray(np.minimum(np.maximum(p_values, self.least), self.most))


def simulate(draws: Draws, scores: Floats, alpha: float, baseline: int | None) -> Simulation:
    gaussian, count = draws.gaussian, len(scores)
    rivals = max(1, count - 1)
    bounds = Bounds(scores, rivals)
    everyone, subjects, ones = np.arange(count), bounds.resolved_by(draws), np.ones(count, np.float32)
    thresholds = scores[subjects].astype(np.float32)

    def tally(batch: Batch) -> tuple[Array, Array]:
        ranked = len(subjects) == count or batch.index * batch.size < RANK_DRAWS / alpha
        maxima = batch.maxima(gaussian.families, everyone if ranked else subjects)
        rows = subjects if ranked else everyone[: len(subjects)]
        counts = np.zeros((3 + len(subjects), BINS), np.int32)
        tallies.add_histograms(tallies.largest(batch.draws, gaussian.inverse_errors, True), ONE_ROW, counts)
        if ranked:
            tallies.add_histograms(tallies.largest(maxima, ones, False), ONE_ROW, counts[1:])
        if baseline is not None:
            farthest = batch.maxima(gaussian.families, np.array([baseline]), both_ways=True)
            tallies.add_histograms(farthest, ONE_ROW, counts[2:])
        tallies.add_histograms(maxima, rows, counts[3:])
        return tallies.count_reaching(maxima, rows, thresholds), counts

    batches = draws.map(tally)
    reached, counts = next(batches)
    for more, binned in batches:
        reached += more
        counts += binned

    levels = np.full(len(counts), alpha)
    if (seen := counts[1].sum()) < draws.count:  # fewer draws, so err on the safe side
        levels[1] -= math.sqrt(alpha / seen)
    # The same bounds hold for quantiles, and for a single term are exact.
    terms = [2 * count, max(2, count * (count - 1)), 2 * rivals, rivals, 2, 1]
    *most, own_most, two_sided, one_sided = (-special.ndtri(alpha / np.array(terms))).tolist()
    found = tallies.quantiles(counts, levels)
    joint = (min(max(each, two_sided), top) for each, top in zip(found[:3].tolist(), most, strict=True))
    criticals = np.full(count, own_most)
    criticals[subjects] = np.minimum(np.maximum(found[3:], one_sided), own_most)
    return Simulation(bounds.p_values(draws, subjects, reached), criticals, counts[0], *joint)
