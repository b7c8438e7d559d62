"""What replaces the normal distribution when rows are few, skewed or counts."""

import numpy as np
from scipy import special

from foldwise_core.engine.compiling import Array
from foldwise_core.evidence import Floats


def normal_score(ratios: Floats, dof: float) -> Floats:
    """The normal score with the same tail as Student's t."""
    return np.asarray(np.copysign(special.ndtri(special.stdtr(dof, -np.abs(ratios))), ratios))


def student(scores: Floats | float, dof: float) -> Floats:
    """The inverse of `normal_score`."""
    return np.asarray(np.copysign(special.stdtrit(dof, special.ndtr(-np.abs(scores))), scores))


def hall(ratios: Floats, skews: Array) -> Floats:
    """Hall's monotone transform, which takes the skew out of a t statistic."""
    tilt = skews * ratios / 3
    return np.asarray(ratios * (1 + tilt * (1 + tilt / 3)) + skews / 6)


def hall_inverse(scores: Floats | float, skews: Array) -> Floats:
    shifted = scores - skews / 6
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
    """The normal score of the exact one-sided sign test."""
    return np.asarray(
        -special.ndtri(special.betainc((disagreements + leads) / 2, (disagreements - leads) / 2 + 1, 0.5))
    )
