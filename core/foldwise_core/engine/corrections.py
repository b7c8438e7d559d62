"""How a difference becomes a normal score, and a critical value an interval: as printed, or calibrated.

The printed equations are asymptotic. The calibration mends what makes them miss their level: near-identical
models, skew, few rows, few disagreements, and rates that rest on few trials. docs/method.md states it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from statistics import median

import numpy as np
from scipy import special

from foldwise_core.engine import near_identical
from foldwise_core.engine.compiling import Array, kernel
from foldwise_core.engine.designs import Design
from foldwise_core.engine.pairs import Pairs
from foldwise_core.engine.small_samples import (
    hall,
    hall_inverse,
    normal_score,
    sign_test,
    skewed_side,
    student,
    wilson_side,
)
from foldwise_core.evidence import Floats, Mask
from foldwise_core.options import RANKING_METRICS

HIDDEN_SKEW = 1.5
"""A sample that misleads is one that lacks its tail, and so shows less skew than there is."""


@dataclass(frozen=True)
class Printed:
    """Kissel and Lei's equations 6 and 8."""

    design: Design

    def errors(self, pairs: Pairs) -> Floats:
        """The standard errors that the tests use."""
        widening = self.design.widening
        return pairs.errors * pairs.of(widening.pairs) if widening else pairs.errors

    def ratios(self, pairs: Pairs) -> Floats:
        """Each gap in standard errors: infinite if it is sure, and -inf between identical models."""
        return _ratios(pairs.gaps, self.errors(pairs))

    def scores(self, pairs: Pairs) -> Floats:
        """For each model, the normal score of the strongest case that a rival is better."""
        scores: Floats = self.ratios(pairs).max(axis=1)
        return scores

    def slack(self, pairs: Pairs) -> Callable[[Floats | float], Floats]:
        """From a normal critical value to how far below its estimate each true gap may lie."""
        return partial(np.multiply, self.errors(pairs))

    def surely_worse(self, pairs: Pairs, slack: Floats, critical: float) -> Mask:
        """Which gaps are surely positive, given their slack at this critical value."""
        return pairs.gaps > slack

    def regret_criticals(self, criticals: Floats) -> Floats:
        """The critical values for regret bounds, from those of the set."""
        return criticals

    def band(self, critical: Floats | float) -> tuple[Floats, Floats]:
        """The lower and upper bounds. A column of critical values gives a band for each."""
        reach = critical * self.own_errors()
        return self.design.estimates - reach, self.design.estimates + reach

    def own_errors(self) -> Floats:
        design = self.design
        return design.moments.errors * design.widening.models if design.widening else design.moments.errors


@dataclass(frozen=True)
class Calibrated(Printed):
    contenders: Mask

    def errors(self, pairs: Pairs, noise: float = near_identical.NOISE, *, along_paths: bool = False) -> Floats:
        design = self.design
        if design.widening:
            return with_pooled_rates(pairs, super().errors(pairs))
        errors = pairs.under(design.floor)[1] if design.floor else pairs.errors
        own, distances = np.maximum(*pairs.both((design.floor or design.moments).errors)), errors
        if along_paths and design.splits and not design.floor:
            strongest, distances = _ratios(pairs.gaps, errors).argmax(axis=1), errors.copy()
            distances[np.arange(len(errors)), strongest] = near_identical.path_lengths(pairs, strongest)
        errors = errors * near_identical.widening(design, own, distances, noise)
        return with_pooled_rates(pairs, np.maximum(pairs.errors, errors) if design.floor else errors)

    def scores(self, pairs: Pairs) -> Floats:
        """Unlike an interval for one pair, the set can learn from the other models how little widening will do."""
        noise = near_identical.noise_among_contenders(self.contenders)
        ratios = _ratios(pairs.gaps, self.errors(pairs, noise, along_paths=True))
        ratios = np.where(ratios > 0, np.fmin(ratios, hall(ratios, pooled_skews(pairs))), ratios)
        if self.design.errors_shared is None:
            return normal_score(ratios.max(axis=1), self.design.dof)
        return self._capped_scores(pairs, ratios)

    def _capped_scores(self, pairs: Pairs, ratios: Floats) -> Floats:
        """The exact sign test is dear, so it is run only on the pairs that could hold the maximum."""
        dof = self.design.dof

        def largest(chosen: Mask) -> Floats:
            scores = np.full(ratios.shape, -np.inf)
            scores[chosen] = np.minimum(normal_score(ratios[chosen], dof), sign_scores(pairs, chosen))
            return np.asarray(scores.max(axis=1))

        first = largest(np.arange(ratios.shape[1]) == ratios.argmax(axis=1)[:, None])
        return np.maximum(first, largest(ratios > student(first, dof)[:, None]))

    def slack(self, pairs: Pairs) -> Callable[[Floats | float], Floats]:
        design, errors, skews = self.design, self.errors(pairs), pooled_skews(pairs)

        def at(critical: Floats | float) -> Floats:
            quantile = student(critical, design.dof)
            slack: Floats = errors * np.fmax(quantile, hall_inverse(quantile, skews))
            if design.trials is None:
                return slack
            trials = np.maximum(*pairs.both(design.trials))
            if design.metric not in RANKING_METRICS:  # rows that never disagreed yet may do so
                slack = np.maximum(slack, critical**2 / (trials + critical**2))
            return np.where(trials < np.inf, np.minimum(slack, pairs.gaps + 1), slack)

        return at

    def surely_worse(self, pairs: Pairs, slack: Floats, critical: float) -> Mask:
        worse = super().surely_worse(pairs, slack, critical)
        if self.design.errors_shared is not None:
            leads, disagreements = _disagreements(pairs)
            # The sign test's score is at least (lead - 2) / sqrt(disagreements) (Zubkov and Serov).
            close = worse & (leads - 2 <= critical * np.sqrt(disagreements))
            worse[close] = sign_scores(pairs, close) > critical
        return worse

    def regret_criticals(self, criticals: Floats) -> Floats:
        """Half of each tail, so that the bounds hold together with the ranks, which may err too."""
        return np.asarray(-special.ndtri(special.ndtr(-criticals) / 2))

    def band(self, critical: Floats | float) -> tuple[Floats, Floats]:
        design, errors, skews = self.design, self.own_errors(), self.design.moments.skews
        quantile = student(critical, design.slow.dof if design.slow else design.dof)
        hidden = np.where(np.isinf(design.trials), HIDDEN_SKEW, 1) if design.trials is not None else HIDDEN_SKEW
        # A model that has not shown its tail yet likely has one like the others'.
        typical = median(skews.tolist())
        below = quantile * errors * skewed_side(-hidden * np.minimum(skews, typical), quantile)
        above = quantile * errors * skewed_side(hidden * np.maximum(skews, typical), quantile)
        if design.trials is not None:
            rates = design.estimates + (design.sign < 0)
            below = np.fmax(below, wilson_side(1 - rates, errors, design.trials, quantile))
            above = np.fmax(above, wilson_side(rates, errors, design.trials, quantile))
        return (design.estimates - below).clip(*design.range), (design.estimates + above).clip(*design.range)

    def own_errors(self) -> Floats:
        design, errors = self.design, super().own_errors()
        if design.splits and not (design.widening or design.floor):
            errors = np.hypot(errors, near_identical.own_fitting_errors(design, self.contenders))
        floor = design.floor or design.slow
        return np.maximum(errors, floor.errors) if floor else errors


def _ratios(gaps: Floats, errors: Floats) -> Floats:
    return np.asarray(np.fmax(gaps / errors, -np.inf))


def with_pooled_rates(pairs: Pairs, errors: Floats) -> Floats:
    """Add the variance that two precisions would have if they were equal: two hits of two show none of their own."""
    design = pairs.design
    if design.metric != "precision" or design.trials is None:
        return errors
    (rate, rival), (trials, rival_trials) = pairs.both(-design.estimates), pairs.both(design.trials)
    pooled = (rate * trials + rival * rival_trials) / (trials + rival_trials)
    spread = pooled * (1 - pooled)
    unseen = (spread - rate * (1 - rate)) / trials + (spread - rival * (1 - rival)) / rival_trials
    return np.asarray(np.sqrt(errors**2 + np.maximum(0, unseen) * (pairs.gaps != 0)))


def pooled_skews(pairs: Pairs) -> Array:
    """Each difference's skewness, or if lower that of the rivals that lead: they may not have shown their tails."""
    return _pooled(pairs.gaps, pairs.skews)


@kernel("f8[:, ::1], f8[:, ::1]", any_order=True)
def _pooled(gaps: Array, skews: Array) -> Array:
    out = np.empty(gaps.shape)
    for r in range(gaps.shape[0]):
        total, leading = 0.0, 0
        for s in range(gaps.shape[1]):
            total += skews[r, s] * (gaps[r, s] > 0)
            leading += gaps[r, s] > 0
        pooled = min(total / max(leading, 1), 0.0)
        for s in range(gaps.shape[1]):
            out[r, s] = max(-1.0, HIDDEN_SKEW * min(skews[r, s], pooled))
    return out


def sign_scores(pairs: Pairs, chosen: Mask) -> Floats:
    """The exact sign test's normal score for the chosen pairs; infinite unless both are 0/1."""
    leads, disagreements = (table[chosen] for table in _disagreements(pairs))
    return np.where(leads > 0, sign_test(leads, disagreements), np.inf)


def _disagreements(pairs: Pairs) -> tuple[Floats, Floats]:
    """On how many more rows the model is the worse of the two, and on how many they differ; NaN unless both are 0/1."""
    shared, trials = pairs.design.errors_shared, pairs.design.trials
    assert shared is not None
    assert trials is not None
    ones, rival_ones = pairs.both(np.where(trials < np.inf, shared.diagonal().astype(float), np.nan))
    return np.sign(pairs.gaps) * np.abs(ones - rival_ones), ones + rival_ones - 2 * pairs.of(shared)
