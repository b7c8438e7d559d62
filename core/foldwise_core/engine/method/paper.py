"""Equations 5 to 8 of Kissel and Lei, as printed.

R holds the models' estimated risks, se[r] is the standard error of R[r], and se[r, s] that of R[r] - R[s].
G is a Gaussian vector with mean zero and the covariance of R.
"""

from dataclasses import dataclass

import numpy as np

from foldwise_core.engine.numerics.distributions import Maximum, histograms, of_some, worth_simulating
from foldwise_core.engine.numerics.draws import Batch, Draws
from foldwise_core.engine.numerics.rivals import Panel
from foldwise_core.engine.numerics.roots import CovarianceRoot
from foldwise_core.evidence import Array, Floats, Mask

RANK_DRAWS = 50
"""Over alpha: in how many draws even the plainly beaten models are simulated, for the sake of the ranks."""


@dataclass(frozen=True)
class Simulation:
    """The distributions of the maxima of G that the tests refer to."""

    band: Maximum
    """Over r, of |G[r]| / se[r] (eq. 6)."""
    difference: Maximum
    """For each model r: over its rivals s, of (G[r] - G[s]) / se[r, s] (eq. 8)."""
    all_pairs: Maximum
    """The largest of those, for the ranks."""
    baseline: Maximum
    """The same of the baseline's differences, in either direction."""
    own: Maximum | None
    """Over all models but the baseline, of G[r] / se[r], for a gate's own bounds."""

    def for_ranks(self, alpha: float) -> float:
        """The critical value over all pairs. From fewer draws than the rest, it errs on the safe side."""
        drawn = self.all_pairs.counts.sum()
        caution = np.sqrt(alpha / drawn) if drawn < self.band.counts.sum() else 0
        return min(self.all_pairs.critical(alpha - caution).item(), self.all_pairs.bonferroni(alpha).item())


def covariance(deviations: CovarianceRoot) -> CovarianceRoot:
    """Equation 5, over n: the mean of the folds' sample covariances, from each row less its fold's mean."""
    folds = deviations.strata
    sizes = np.bincount(folds)
    return deviations.times(1 / np.sqrt(len(folds) * len(sizes) * (sizes - 1.0))[folds])


def band(risks: Floats, errors: Floats, critical: Floats | float) -> tuple[Floats, Floats]:
    """Equation 6: R[r] -+ z se[r], where z is `Simulation.band.critical(alpha)`."""
    return risks - critical * errors, risks + critical * errors


def overlap(lower: Floats, upper: Floats) -> Mask:
    """Equation 7: the models whose interval reaches the lowest upper bound."""
    return np.asarray(lower <= upper.min(axis=-1, keepdims=True))


def t_statistics(gaps: Floats, errors: Floats) -> Floats:
    """(R[r] - R[s]) / se[r, s]: infinite for a gap with no noise, and -inf between identical models."""
    return np.asarray(np.fmax(gaps / errors, -np.inf))


def difference_statistic(t: Floats) -> Floats:
    """Equation 8, observed: each model's largest t statistic against a rival."""
    return np.asarray(t.max(axis=1))


def difference(statistics: Floats, simulation: Simulation) -> Floats:
    """Equation 8, as p-values: the chance that the same maximum of G reaches each model's statistic.

    The set holds the models whose p-value is above alpha. `simulate` takes that maximum of G. Near alpha,
    `rules.difference` then estimates the same chance more precisely.
    """
    return simulation.difference.tail(statistics)


def simulate(
    draws: Draws, rivals: list[Panel], statistics: Floats, alpha: float, baseline: int | None, *, with_own: bool
) -> Simulation:
    """Take all the maxima in one pass over the draws."""
    count, others, nothing = len(statistics), max(1, len(statistics) - 1), np.empty(0)
    plausible, candidates = worth_simulating(statistics, others, draws), np.arange(count) != baseline
    plausible = plausible if baseline is None else np.union1d(plausible, baseline)

    def maxima_of(batch: Batch) -> list[Array]:
        standardised = draws.standardised(batch)
        own = standardised[candidates].max(axis=0) if with_own else nothing
        of_baseline = nothing if baseline is None else batch.maxima(rivals, np.array([baseline]), both_ways=True)
        found = [np.abs(standardised).max(axis=0), of_baseline, own]
        if len(plausible) < count and batch.first >= RANK_DRAWS / alpha:
            return [*found, batch.maxima(rivals, plausible), nothing]
        of_each = batch.maxima(rivals, np.arange(count))
        return [*found, of_each if len(plausible) == count else of_each[plausible], of_each.max(axis=0)]

    band, of_baseline, own, difference, all_pairs = histograms(draws, maxima_of)
    return Simulation(
        band=Maximum(band, terms=2 * count, both_ways=True),
        difference=of_some(difference, plausible, count, terms=others),
        all_pairs=Maximum(all_pairs, terms=max(2, count * (count - 1)), both_ways=True),
        baseline=Maximum(of_baseline, terms=2 * others, both_ways=True),
        own=Maximum(own, terms=int(candidates.sum())) if with_own else None,
    )
