"""The losses that are means of rows. Each scores every row, and its mean is scikit-learn's metric.

They work in place on one new array, since rows x models may be a good part of the memory.
"""

import numpy as np

from foldwise_core.evidence import Codes, Floats, Mask

EPSILON = float(np.finfo(np.float64).eps)


def squared(truth: Floats, predicted: Floats) -> Floats:
    errors = predicted - truth
    return np.square(errors, out=errors)


def absolute(truth: Floats, predicted: Floats) -> Floats:
    errors = predicted - truth
    return np.abs(errors, out=errors)


def squared_log(truth: Floats, predicted: Floats) -> Floats:
    errors = predicted + 1
    errors /= truth + 1
    return np.square(np.log(errors, out=errors), out=errors)


def squared_log_objection(truth: Floats, predicted: Floats) -> str | None:
    return "targets and predictions of at least 0" if (truth < 0).any() or (predicted < 0).any() else None


def percentage(truth: Floats, predicted: Floats) -> Floats:
    errors = absolute(truth, predicted)
    return np.divide(errors, np.abs(truth), out=errors)


def percentage_objection(truth: Floats, _: Floats) -> str | None:
    zeros = np.count_nonzero(truth == 0)
    return f"targets other than 0, as it divides by them, and {zeros:,} of them are 0" if zeros else None


def symmetric_percentage(truth: Floats, predicted: Floats) -> Floats:
    """A forecast of 0 for a target of 0 has no error."""
    errors, sizes = absolute(truth, predicted), np.abs(predicted)
    sizes += np.abs(truth)
    return np.divide(errors, sizes, out=errors, where=sizes != 0)


def qlike(truth: Floats, predicted: Floats) -> Floats:
    """Of variances: y / f - log(y / f) - 1, which is half the gamma deviance."""
    ratios = truth / predicted
    ratios -= np.log(ratios)
    ratios -= 1
    return np.maximum(ratios, 0, out=ratios)


def qlike_objection(truth: Floats, predicted: Floats) -> str | None:
    return "targets and predictions above 0" if (truth <= 0).any() or (predicted <= 0).any() else None


def pinball(truth: Floats, predicted: Floats, quantile: Floats | float) -> Floats:
    shortfall = truth - predicted
    under = quantile * shortfall
    shortfall *= quantile - 1
    return np.maximum(under, shortfall, out=under)


def interval_score(truth: Floats, predicted: Floats, quantile: Floats | float) -> Floats:
    """Its mean over a median and the ends of central intervals is the weighted interval score."""
    losses = pinball(truth, predicted, quantile)
    return np.multiply(losses, 2, out=losses)


def poisson(truth: Floats, predicted: Floats) -> Floats:
    """The unit deviance."""
    deviance = truth / predicted
    np.log(np.maximum(deviance, np.finfo(np.float64).tiny, out=deviance), out=deviance)  # 0 log 0 is 0
    deviance *= truth
    deviance -= truth
    deviance += predicted
    deviance *= 2
    return np.maximum(deviance, 0, out=deviance)


def poisson_objection(truth: Floats, predicted: Floats) -> str | None:
    is_outside = (truth < 0).any() or (predicted <= 0).any()
    return "targets of at least 0 and predictions above 0" if is_outside else None


def log(truth: Floats, probability: Floats) -> Floats:
    of_truth = probability * (2 * truth - 1)
    of_truth += 1 - truth
    return _clipped_log(of_truth)


def log_of_classes(truth: Codes, probabilities: Floats) -> Floats:
    return _clipped_log(of_true_class(truth, probabilities))


def _clipped_log(of_truth: Floats) -> Floats:
    """Minus the log of the true class's probability, clipped as scikit-learn clips it."""
    np.clip(of_truth, EPSILON, 1 - EPSILON, out=of_truth)
    return np.negative(np.log(of_truth, out=of_truth), out=of_truth)


def log_note(losses: Floats) -> str | None:
    was_clipped = (losses >= -np.log(EPSILON)).any()
    note = "Some probabilities of the true class were 0, and were clipped to 2.2e-16: a loss of 36.04."
    return note if was_clipped else None


def brier_of_classes(truth: Codes, probabilities: Floats) -> Floats:
    """Half the squared distance from the true class, which for two classes is (p - y)^2."""
    errors = probabilities.copy()
    errors[np.arange(len(truth)), truth] -= 1
    halved: Floats = np.square(errors).sum(axis=1) / 2
    return halved


def scikit_learns_brier(truth: Codes, probabilities: Floats) -> Floats:
    """It is halved only for two classes."""
    return brier_of_classes(truth, probabilities) * (2 if probabilities.shape[1] > 2 else 1)


def hit(truth: Floats, decided: Floats) -> Floats:
    return _unless_missing(decided == truth, decided)


def zero_one(truth: Floats, decided: Floats) -> Floats:
    return _unless_missing(decided != truth, decided)


def _unless_missing(flags: Mask, decided: Floats) -> Floats:
    return np.where(np.isnan(decided), np.nan, flags) if np.isnan(decided.min()) else flags.astype(np.float64)


def hinge(truth: Floats, score: Floats) -> Floats:
    shortfall = score * (1 - 2 * truth)
    shortfall += 1
    return np.maximum(shortfall, 0, out=shortfall)


def hinge_of_classes(truth: Codes, scores: Floats) -> Floats:
    """From how far the true class's score stands above its best rival's (Crammer and Singer)."""
    own = np.arange(scores.shape[1]) == truth[:, None]
    return hinge(np.ones(1), scores[own] - np.where(own, -np.inf, scores).max(axis=1))


def of_true_class(truth: Codes, scores: Floats) -> Floats:
    return scores[np.arange(len(truth)), truth]


def as_predicted(truth: Floats, predicted: Floats) -> Floats:
    """A metric that is no mean of rows is computed later, from the predictions themselves."""
    return predicted
