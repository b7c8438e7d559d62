"""How a difference becomes a normal score, and a critical value an interval: as printed, or calibrated.

The printed equations are asymptotic. The calibration mends five things that make them miss their level:
near-identical models, skew, few rows, few disagreements, and bands on skewed losses.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from foldwise_core.engine.designs import Design
from foldwise_core.engine.kernels import Array
from foldwise_core.engine.pairs import Pairs
from foldwise_core.evidence import Floats, Mask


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
        ratios = pairs.gaps / self.errors(pairs)
        ratios[np.isnan(ratios)] = -np.inf
        return ratios

    def scores(self, pairs: Pairs) -> Floats:
        """For each model, the normal score of the strongest case that a rival is better."""
        scores: Floats = self.ratios(pairs).max(axis=1)
        return scores

    def slack(self, pairs: Pairs, critical: Floats | float) -> Floats:
        """How far below its estimate each true gap may lie, at a normal critical value."""
        return self.errors(pairs) * critical

    def surely_worse(self, pairs: Pairs, critical: float) -> Mask:
        return pairs.gaps > self.slack(pairs, critical)

    def band(self, critical: Floats | float) -> tuple[Floats, Floats]:
        """The lower and upper bounds. A column of critical values gives a band for each."""
        reach = critical * self.own_errors()
        return self.design.estimates - reach, self.design.estimates + reach

    def own_errors(self) -> Floats:
        design = self.design
        return design.moments.errors * design.widening.models if design.widening else design.moments.errors


class Calibrated(Printed):
    def errors(self, pairs: Pairs) -> Floats:
        design = self.design
        if design.widening:
            return super().errors(pairs)
        if design.floor:
            return np.maximum(pairs.errors, shared_training(pairs, pairs.errors_under(design.floor)))
        return shared_training(pairs, pairs.errors)

    def scores(self, pairs: Pairs) -> Floats:
        ratios = self.ratios(pairs)
        skewless = np.fmin(ratios, hall(ratios, pooled_skews(pairs)))
        ratios = np.where(ratios > 0, skewless, ratios)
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

    def slack(self, pairs: Pairs, critical: Floats | float) -> Floats:
        design = self.design
        quantile = student(critical, design.dof)
        slack: Floats = self.errors(pairs) * np.fmax(quantile, hall_inverse(quantile, pooled_skews(pairs)))
        if design.binary is not None:  # rows that never disagreed yet may do so
            unseen = critical**2 / (design.rows + critical**2)
            slack = np.maximum(slack, unseen * np.logical_and(*pairs.both(design.binary)))
        return slack

    def surely_worse(self, pairs: Pairs, critical: float) -> Mask:
        worse = super().surely_worse(pairs, critical)
        if self.design.errors_shared is not None:
            leads, disagreements = _disagreements(pairs)
            # The sign test's score is at least (lead - 2) / sqrt(disagreements) (Zubkov and Serov).
            close = worse & (leads - 2 <= critical * np.sqrt(disagreements))
            worse[close] = sign_scores(pairs, close) > critical
        return worse

    def band(self, critical: Floats | float) -> tuple[Floats, Floats]:
        design, errors = self.design, self.own_errors()
        estimates, quantile = design.estimates, student(critical, design.dof)
        below, above = skewed_sides(design.moments.skews * quantile / 2)
        lower, upper = estimates - below * quantile * errors, estimates + above * quantile * errors
        if design.metric:
            rates = -estimates
            reach = quantile * errors / (rates * (1 - rates))
            lower = np.fmin(lower, -special.expit(special.logit(rates) + reach))
            upper = np.fmax(upper, -special.expit(special.logit(rates) - reach))
        if design.binary is not None or design.metric:
            # A column of all zeros or all ones shows no spread, so it takes Wilson's bound.
            flat = (errors == 0) & (True if design.binary is None else design.binary)
            wilson = flat * quantile**2 / (design.dof + 1 + quantile**2)
            at_top = np.abs(estimates) == (design.sign > 0)
            lower, upper = lower - wilson * at_top, upper + wilson * ~at_top
        return lower.clip(*design.range), upper.clip(*design.range)

    def own_errors(self) -> Floats:
        floor = self.design.floor
        return np.maximum(super().own_errors(), floor.errors) if floor else super().own_errors()


def shared_training(pairs: Pairs, errors: Floats) -> Floats:
    """Widen pairs that differ by little more than their own estimation noise (the paper's Remark 4).

    Each fold's rows train the other folds' models, which correlates the folds' errors: the more so, the more folds.
    """
    design = pairs.design
    most = design.splits / 10
    if design.relative or not most:
        return errors * float(np.sqrt(1 + most))
    own = np.minimum(*pairs.both((design.floor or design.moments).errors))
    widened: Floats = errors * np.sqrt(1 + np.fmin(30 / design.rows * (own / errors) ** 2, most))
    return widened


def pooled_skews(pairs: Pairs) -> Array:
    """Each difference's skewness, or if lower that of the rivals that lead: they may not have shown their tails."""
    leading = pairs.gaps > 0
    pooled = 1.25 * (pairs.skews * leading).sum(axis=1) / np.maximum(leading.sum(axis=1), 1)
    return np.asarray(np.minimum(pairs.skews, np.minimum(pooled, 0)[:, None]))


def hall(ratios: Floats, skews: Array) -> Floats:
    """Hall's monotone transform, which takes the skew out of a t statistic."""
    tilt = skews * ratios / 3
    return np.asarray(ratios * (1 + tilt * (1 + tilt / 3)) + skews / 6)


def hall_inverse(scores: Floats | float, skews: Array) -> Floats:
    shifted = scores - skews / 6
    root = np.cbrt(1 + skews * shifted)
    return np.asarray(3 * shifted / (1 + root * (1 + root)))


def skewed_sides(tilt: Floats) -> tuple[Floats, Floats]:
    """How much longer a band's lower and upper sides are. On 0/1 losses this is close to Wilson's interval."""
    root = np.sqrt(1 + tilt**2)
    return np.maximum(1, root - tilt), np.maximum(1, root + tilt)


def normal_score(ratios: Floats, dof: float) -> Floats:
    """The normal score with the same tail as Student's t."""
    return np.asarray(-np.sign(ratios) * special.ndtri(special.stdtr(dof, -np.abs(ratios))))


def student(scores: Floats | float, dof: float) -> Floats:
    """The inverse of `normal_score`."""
    return np.asarray(np.sign(scores) * np.abs(special.stdtrit(dof, special.ndtr(-np.abs(scores)))))


def sign_scores(pairs: Pairs, chosen: Mask) -> Floats:
    """The exact one-sided sign test's normal score for the chosen pairs; infinite unless both are 0/1."""
    leads, disagreements = (table[chosen] for table in _disagreements(pairs))
    assert pairs.design.binary is not None
    applies = np.logical_and(*pairs.both(pairs.design.binary))[chosen] & (leads > 0)
    worse, better = (disagreements + leads) / 2, (disagreements - leads) / 2
    return np.where(applies, -special.ndtri(special.betainc(worse, better + 1, 0.5)), np.inf)


def _disagreements(pairs: Pairs) -> tuple[Floats, Floats]:
    """On how many more rows the model is the worse of the two, and on how many they differ."""
    shared = pairs.design.errors_shared
    assert shared is not None
    differ = np.add(*pairs.both(shared.diagonal()), dtype=float) - 2 * pairs.of(shared)
    return np.rint(pairs.gaps * pairs.design.rows), differ
