"""The rules that fill the confidence set. Each gives a p-value for each model, and the set keeps those above alpha."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from foldwise_core.engine.method import paper
from foldwise_core.engine.method.inference import Asymptotic
from foldwise_core.engine.method.looks import Looks
from foldwise_core.engine.method.pairs import over_all_pairs
from foldwise_core.engine.numerics.distributions import histograms, of_some, within_bounds, worth_simulating
from foldwise_core.engine.numerics.draws import Batch, Draws
from foldwise_core.engine.numerics.refinement import conditional_tails, refine_near_alpha
from foldwise_core.engine.numerics.rivals import Panel, panels_of
from foldwise_core.engine.numerics.roots import ROUNDING
from foldwise_core.evidence import Array, Codes, Floats
from foldwise_core.options import Rule


@dataclass(frozen=True)
class Contest:
    """What a rule may draw on."""

    inference: Asymptotic
    scores: Floats
    """For each model, the normal score of the strongest case that a rival is better."""
    draws: Draws
    rivals: list[Panel]
    simulation: paper.Simulation
    alpha: float
    looks: Looks


def difference(contest: Contest) -> Floats:
    """No rival is significantly better (Kissel and Lei, eq. 8)."""
    return _refined(paper.difference(contest.scores, contest.simulation), contest, contest.rivals)


def overlap(contest: Contest) -> Floats:
    """A model's band reaches the lowest upper bound (eq. 7). Its p-value is the least alpha at which it does not."""
    levels = np.r_[np.geomspace(1 / contest.draws.count, 0.1, 200), np.linspace(0.1, 0.998, 450), contest.alpha]
    lower, upper = contest.inference.band(contest.looks.widened(contest.simulation.band.critical(levels))[:, None])
    rounding = ROUNDING * contest.inference.estimates.magnitudes  # by which equal constants may differ
    return np.asarray(np.where(paper.overlap(lower, upper + rounding), 1, levels[:, None]).min(axis=0))


def screened(contest: Contest) -> Floats:
    """Eq. 8 without the rivals that are plainly worse than the model (Lei 2020)."""
    inference, estimates, scores = contest.inference, contest.inference.estimates, contest.scores
    z, rows = -special.ndtri(contest.alpha / 10 / max(1, len(scores) - 1)), estimates.fitting.rows
    cut = -2 * z / np.sqrt(1 - z**2 / rows) if z**2 < rows else -np.inf
    kept = np.vstack(
        list(over_all_pairs(estimates, lambda pairs: paper.t_statistics(pairs.gaps, inference.errors(pairs)) >= cut))
    )
    rivals, terms = panels_of(estimates.moments, estimates.gaussian, kept), np.maximum(1, kept.sum(axis=1))
    plausible = worth_simulating(scores, terms, contest.draws)
    (counts,) = histograms(contest.draws, lambda batch: [batch.maxima(rivals, plausible)])
    p_values = of_some(counts, plausible, len(scores), terms).tail(scores)
    return np.where(kept.any(axis=1), _refined(p_values, contest, rivals), 1)


def elimination(contest: Contest) -> Floats:
    """Drop the worst model while the range of those left is significant (Hansen, Lunde and Nason).

    Models leave in order of their scores, so each step's range is a running maximum from the best upwards.
    """
    estimates, scores, draws = contest.inference.estimates, contest.scores, contest.draws
    order = np.argsort(scores, kind="stable")
    place = np.argsort(order)
    better = panels_of(estimates.moments, estimates.gaussian, kept=place[:, None] > place)

    def ranges(batch: Batch, models: Codes) -> Array:
        maxima = batch.maxima(better, order[: place[models].max() + 1], both_ways=True)
        return np.asarray(np.maximum.accumulate(maxima, out=maxima)[place[models]])

    def reached(models: Codes) -> Callable[[Batch], Array]:
        return lambda batch: ranges(batch, models) >= scores[models, None]

    terms = np.maximum(1, place * (place + 1))
    plausible = worth_simulating(scores, terms, draws)
    (counts,) = histograms(draws, lambda batch: [ranges(batch, plausible)])
    p_values = of_some(counts, plausible, len(scores), terms).tail(scores)
    p_values = refine_near_alpha(draws, p_values, contest.alpha, reached, pairs=2 * len(plausible) * len(scores))
    p_values = within_bounds(p_values, scores, terms)
    p_values[scores <= 0] = 1
    # A model leaves only after all that are worse have.
    return np.asarray(np.maximum.accumulate(p_values[order[::-1]])[::-1][place])


def _refined(p_values: Floats, contest: Contest, rivals: list[Panel]) -> Floats:
    if len(p_values) <= 2:  # exact already
        return p_values
    tails = conditional_tails(contest.draws, rivals, contest.scores)
    p_values = refine_near_alpha(contest.draws, p_values, contest.alpha, tails)
    return within_bounds(p_values, contest.scores, len(p_values) - 1)


RULES: dict[Rule, Callable[[Contest], Floats]] = {
    "difference": difference,
    "overlap": overlap,
    "screened": screened,
    "elimination": elimination,
}
