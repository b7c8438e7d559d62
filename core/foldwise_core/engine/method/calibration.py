"""What mends the asymptotic equations for samples of ordinary size. The steps are numbered as in docs/method.md."""

from statistics import median

import numpy as np
from scipy import special

from foldwise_core.engine.method import paper
from foldwise_core.engine.method.estimates import Estimates
from foldwise_core.engine.method.pairs import Pairs
from foldwise_core.engine.method.small_samples import hall, sign_test, skewed_side, student, wilson_side
from foldwise_core.engine.numerics.roots import EVERY
from foldwise_core.evidence import Codes, Floats, Mask

FITTING_NOISE = 24
"""The k of step 1, in units of S / n^2. It is assumed: losses don't say how many parameters two models differ by."""
CLOSE = 3
"""Standard errors behind the leader within which a model is a contender."""
IN_LINE = 0.8
"""The correlation from which two differences are steps along one path."""
HIDDEN_SKEW = 1.5
"""A sample that misleads is one that lacks its tail, and so shows less skew than there is."""
OUTLYING = 0.5
"""The skewness of an estimate from which its variance is that of a few outliers, and not of fitting."""


def contenders_of(from_best: Pairs) -> Mask:
    return (from_best.gaps <= CLOSE * from_best.errors).ravel()


def near_identical(estimates: Estimates, pairs: Pairs, contenders: Mask | None) -> Floats:
    """Step 1: the pairs' standard errors, widened where two models differ by little more than their fitting's noise.

    Each fold's rows train the other folds' models, so that part of a pair's variance is there twice (Kissel and Lei,
    Remark 4). For m parameters it is about 2 m S / n^2, with S the variance of a loss. The set, which passes the
    `contenders`, can learn from the other models how little widening will do.
    """
    fitting, moments = estimates.fitting, estimates.fitting.floor or estimates.moments
    errors = moments.pair_errors(pairs.models, pairs.rivals) if fitting.floor else pairs.errors
    added: Floats | float = fitting.splits / 8
    if fitting.splits and not fitting.is_relative:
        spread, units = pairs.of(moments.spread).copy(), float(fitting.units or fitting.rows)
        if contenders is not None and not fitting.floor:
            strongest = np.arange(len(errors)), paper.t_statistics(pairs.gaps, errors).argmax(axis=1)
            spread[strongest] *= path_lengths(estimates, pairs, strongest[1]) / errors[strongest]
        closeness = 1 / units / (spread * spread)
        # Stable fits have few parameters for their rows, and fewer still for their groups or rare positives.
        k = min(FITTING_NOISE * contending_share(contenders), units / 10 if fitting.units else units / 5)
        # Twice the variance is enough, unless the pair is so close that its standard error is itself mostly chance.
        added = np.fmin(np.minimum(k * closeness, 1 + 2 * closeness), added)
    if estimates.repeats:  # Between repeats of a cross-validation, that same noise has shown already.
        added = np.maximum((1 - sum(estimates.repeats.shares(pairs.models, pairs.rivals, errors))) * (1 + added) - 1, 0)
    widened = errors * np.sqrt(1 + added)
    return np.asarray(np.maximum(pairs.errors, widened) if fitting.floor else widened)


def contending_share(contenders: Mask | None) -> float:
    """Less widening will do where few models contend: the critical value counts every rival, which leaves slack."""
    return 1 if contenders is None else max(1 / 3, float(contenders.mean()))


def path_lengths(estimates: Estimates, pairs: Pairs, rivals: Codes) -> Floats:
    """From each model, the distance to the farthest model that lies in line with its rival.

    A small step along a tuning path has no more of its variance from fitting than the whole path has.
    """
    steps = pairs.errors[np.arange(len(rivals)), rivals]
    near, far = steps[:, None] / pairs.errors, estimates.moments.pair_errors(rivals) / pairs.errors
    # The law of cosines, which rounding spoils for a model that has diverged.
    in_line = (1 + near * (near - 2 * IN_LINE) > far * far) & (near > 1e-4)
    return np.asarray(np.maximum(steps, (pairs.errors * in_line).max(axis=1)))


def skew(pairs: Pairs, t: Floats) -> Floats:
    """Step 2: the t statistics, lowered by Hall's transform where a rival may not have shown its tail yet."""
    return np.where(t > 0, np.fmin(t, hall(t, pooled_skews(pairs))), t)


def pooled_skews(pairs: Pairs) -> Floats:
    """Each difference's skewness or, if lower, the mean of those from the rivals that lead."""
    leads = (pairs.gaps > 0).astype(pairs.skews.dtype)
    pooled = np.vecdot(pairs.skews, leads) / np.maximum(1, leads.sum(axis=1))
    return np.asarray((HIDDEN_SKEW * np.minimum(pairs.skews, pooled[:, None])).clip(-1, 0))


def few_rows(t: Floats, dof: Floats | float) -> Floats:
    """Step 3: the normal score with the tail that t has in Student's distribution."""
    return np.asarray(np.copysign(special.ndtri(special.stdtr(dof, -np.abs(t))), t))


def few_disagreements(estimates: Estimates, pairs: Pairs, t: Floats) -> Floats:
    """Step 4: each model's largest score, where that of two 0/1 columns is at most the exact sign test's.

    That test is dear, so it is run only on the pairs that could hold the maximum.
    """

    def largest(chosen: Mask) -> Floats:
        scores = np.full(t.shape, -np.inf)
        scores[chosen] = np.minimum(few_rows(t[chosen], estimates.dof), sign_test(leads[chosen], differing[chosen]))
        return paper.difference_statistic(scores)

    leads, differing = _disagreements(estimates, pairs)
    first = largest(np.arange(t.shape[1]) == t.argmax(axis=1)[:, None])
    return np.maximum(first, largest(t > student(first, estimates.dof)[:, None]))


def confirmed_by_signs(estimates: Estimates, pairs: Pairs, worse: Mask, critical: float) -> Mask:
    """Step 4, for intervals: two 0/1 columns are told apart only where the sign test does so too."""
    if estimates.rates and estimates.rates.shared_ones is not None:
        leads, differing = _disagreements(estimates, pairs)
        # The sign test's score is at least (lead - 2) / sqrt(disagreements) (Zubkov and Serov).
        close = worse & (leads - 2 <= critical * np.sqrt(differing))
        worse[close] = sign_test(leads[close], differing[close]) > critical
    return worse


def unseen_disagreements(estimates: Estimates, pairs: Pairs, slack: Floats, critical: Floats | float) -> Floats:
    """Step 4, for intervals: rows that never disagreed yet may do so, but two rates differ by at most one."""
    if not estimates.rates:
        return slack
    trials = np.maximum(*pairs.both(estimates.rates.trials))
    if not estimates.rates.is_ranking:
        slack = np.maximum(slack, critical**2 / (trials + critical**2))
    return np.where(trials < np.inf, np.minimum(slack, pairs.gaps + estimates.rates.span), slack)


def with_pooled_rates(estimates: Estimates, pairs: Pairs, errors: Floats) -> Floats:
    """Step 4, for precisions: add the variance that two would have if equal. Two hits of two show none of their own."""
    if not (estimates.rates and estimates.rates.has_own_trials):
        return errors
    (rate, rival), (trials, rival_trials) = pairs.both(-estimates.risks), pairs.both(estimates.rates.trials)
    pooled = (rate * trials + rival * rival_trials) / (trials + rival_trials)
    variance = pooled * (1 - pooled)
    unseen = (variance - rate * (1 - rate)) / trials + (variance - rival * (1 - rival)) / rival_trials
    return np.asarray(np.sqrt(errors**2 + np.maximum(0, unseen) * (pairs.gaps != 0)))


def with_unseen_swaps(estimates: Estimates, gaps: Floats | float, errors: Floats) -> Floats:
    """Step 4, for ranks: units that all agree show no spread, but n of them are no surer than n tosses of a coin."""
    units = estimates.fitting.units or estimates.fitting.rows
    return np.maximum(errors, np.maximum(np.abs(gaps) / np.sqrt(units), 1 / units)) if estimates.are_ranks else errors


def _disagreements(estimates: Estimates, pairs: Pairs) -> tuple[Floats, Floats]:
    """On how many more rows the model is the worse of the two, and on how many they differ; NaN unless both are 0/1."""
    rates = estimates.rates
    assert rates and rates.shared_ones is not None
    ones, rival_ones = pairs.both(np.where(rates.trials < np.inf, rates.shared_ones.diagonal().astype(float), np.nan))
    return np.sign(pairs.gaps) * np.abs(ones - rival_ones), ones + rival_ones - 2 * pairs.of(rates.shared_ones)


def bands(estimates: Estimates, errors: Floats, contenders: Mask, critical: Floats | float) -> tuple[Floats, Floats]:
    """Step 5: bands that are longer on the side of the skew, and for a rate reach at least Wilson's bound."""
    risks, skews, fitting, rates = estimates.risks, estimates.moments.skews, estimates.fitting, estimates.rates
    if fitting.splits and not (fitting.measured or fitting.floor):
        errors = np.hypot(errors, own_fitting_errors(estimates, contenders))
    if floor := fitting.floor or estimates.slow:
        errors = np.maximum(errors, floor.errors)
    errors = with_unseen_swaps(estimates, 0, errors)
    dof: Floats | float = estimates.slow.dof if estimates.slow else estimates.dof
    if noise := estimates.repeats:
        dof, errors = noise.pooled_dof(EVERY, None, errors, float(dof)), np.hypot(errors, noise.missing_from_bands())
    quantile = student(critical, dof)
    hidden = np.where(np.isinf(rates.trials), HIDDEN_SKEW, 1) if rates else HIDDEN_SKEW
    typical = median(skews.tolist())  # A model that has not shown its tail yet likely has one like the others'.
    below = quantile * errors * skewed_side(-hidden * np.minimum(skews, typical), quantile)
    above = quantile * errors * skewed_side(hidden * np.maximum(skews, typical), quantile)
    if rates:
        error_rates = risks + (estimates.sign < 0)
        below = np.fmax(below, wilson_side(1 - error_rates, errors, rates.trials, quantile))
        above = np.fmax(above, wilson_side(error_rates, errors, rates.trials, quantile))
    return (risks - below).clip(*estimates.range), (risks + above).clip(*estimates.range)


def own_fitting_errors(estimates: Estimates, contenders: Mask) -> Floats:
    """The part of each model's own standard error that is there twice.

    It matters where a loss has little noise of its own, as in density estimation or log loss near chance. It shows as
    contenders whose losses are those of the steadiest contender plus an independent part, which gains them nothing.
    """
    errors = estimates.moments.errors
    contenders = contenders & (np.abs(estimates.moments.skews) < OUTLYING)
    candidates = np.where(contenders & (errors > 0), errors, np.inf)
    steadiest = candidates.argmin(axis=0, keepdims=True)
    if (unit := candidates[steadiest].item()) == np.inf:
        return np.zeros(len(errors))
    own, apart = errors / unit, estimates.moments.pair_errors(steadiest)[0] / unit
    slopes = (own * own + 1 - apart * apart) / 2  # In this order a diverged model's rounds to 0, and not to 1.
    added = np.fmax(0, np.sqrt(own * own - 1) * (1 - np.abs(slopes - 1))) * contenders
    # The steadier models were fitted too, though there is none below them to show it.
    ranked = np.sort(added[contenders])
    typical = np.minimum(ranked[3 * (len(ranked) - 1) // 4], 2 * own)
    return np.asarray(np.maximum(added, typical) * unit)


def regret_bounds(criticals: Floats) -> Floats:
    """Step 6: half of each tail, so that the bounds hold together with the ranks, which may err too."""
    return np.asarray(-special.ndtri(special.ndtr(-criticals) / 2))
