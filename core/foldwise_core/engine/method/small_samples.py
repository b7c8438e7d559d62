"""What replaces the normal distribution when rows are few, skewed or counts."""

import numpy as np
from scipy import special

from foldwise_core.evidence import Array, Floats

STEPS = 40
BEYOND = 1e30
"""As good as infinite, and its powers are still floats."""


def student(scores: Floats | float, dof: Floats | float) -> Floats:
    """The value of Student's t that has the same tail as each normal score."""
    if np.ndim(dof) == 2:  # It is dear, so a table of pairs is rounded down to a few steps. Each row has one score.
        steps = np.ceil(STEPS / np.sqrt(dof)).astype(np.intp)
        used = np.arange(steps.min(), steps.max() + 1)
        table = student(np.reshape(scores, (-1, 1)), (STEPS / used) ** 2)
        return np.take_along_axis(table, steps - used[0], axis=1)
    quantiles = special.stdtrit(dof, special.ndtr(-np.abs(scores)))
    return np.asarray(np.copysign(np.fmin(np.abs(quantiles), BEYOND), scores))


def hall(t: Floats, skews: Array) -> Floats:
    """Hall's monotone transform, which takes the skew out of a t statistic."""
    tilt = skews / 3 * t
    return np.asarray(t * (1 + tilt * (1 + tilt * (1 / 3))) + skews / 6)


def hall_inverse(scores: Floats | float, skews: Array) -> Floats:
    shifted = np.asarray(scores, skews.dtype) - skews / 6
    root = np.cbrt(1 + skews * shifted)
    return np.asarray(3 * shifted / (1 + root * (1 + root)))


def skewed_side(skews: Floats, quantile: Floats) -> Floats:
    """How much longer a band's upper side is, if the variance grows with the mean as the skewness says."""
    tilt = np.maximum(0, skews * quantile / 2)
    return np.asarray(tilt + np.sqrt(1 + tilt**2))


def wilson_side(rates: Floats, errors: Floats, trials: Floats, quantile: Floats | float) -> Floats:
    """How far above its estimate a rate may lie, with the variance that it would have there.

    For a plain proportion this is Wilson's bound. It is positive even where no row has shown any spread.
    """
    prior = quantile**2 / (trials + quantile**2)
    shift = prior * (0.5 - rates)
    return np.asarray(shift + np.sqrt(shift**2 + prior * trials * errors**2))


def sign_test(leads: Floats, disagreements: Floats) -> Floats:
    """The normal score of the exact one-sided sign test; infinite, and so no limit, unless the lead is positive."""
    tails = special.betainc((disagreements + leads) / 2, (disagreements - leads) / 2 + 1, 0.5)
    return np.where(leads > 0, -special.ndtri(tails), np.inf)
