"""The losses that are means of rows. Each scores every row, and its mean is scikit-learn's metric."""

from collections.abc import Callable

import numpy as np

from foldwise_core.evidence import Codes, Floats

EPSILON = float(np.finfo(np.float64).eps)

MEASURES = {
    "squared": "squared error",
    "absolute": "absolute error",
    "pinball": "pinball loss",
    "poisson": "Poisson deviance",
    "log": "log loss",
    "brier": "Brier score",
    "zero_one": "error rate",
    "hinge": "hinge loss",
    "auc": "AUC",
    "average_precision": "average precision",
    "f1": "F1",
    "precision": "precision",
    "recall": "recall",
}
"""Every loss and metric, in words."""


def squared(truth: Floats, predicted: Floats) -> Floats:
    errors = predicted - truth
    return np.square(errors, out=errors)


def absolute(truth: Floats, predicted: Floats) -> Floats:
    errors = predicted - truth
    return np.abs(errors, out=errors)


def pinball(truth: Floats, predicted: Floats, quantile: float) -> Floats:
    shortfall = truth - predicted
    under = quantile * shortfall
    shortfall *= quantile - 1
    return np.maximum(under, shortfall, out=under)


def poisson(truth: Floats, predicted: Floats) -> Floats:
    """The unit deviance, for truths of at least zero and positive predictions."""
    deviance = truth / predicted
    np.log(np.maximum(deviance, np.finfo(np.float64).tiny, out=deviance), out=deviance)  # 0 log 0 is 0
    deviance *= truth
    deviance -= truth
    deviance += predicted
    deviance *= 2
    return np.maximum(deviance, 0, out=deviance)


def log(of_truth: Floats) -> Floats:
    """From the probability of the true class, clipped as scikit-learn clips it."""
    clipped = np.clip(of_truth, EPSILON, 1 - EPSILON)
    return np.negative(np.log(clipped, out=clipped), out=clipped)


def brier(truth: Codes, probabilities: Floats) -> Floats:
    """Half the squared distance from the true class, which for two classes is (p - y)^2."""
    errors = probabilities.copy()
    errors[np.arange(len(truth)), truth] -= 1
    halved: Floats = np.square(errors).sum(axis=1) / 2
    return halved


def hinge(margin: Floats) -> Floats:
    """From how far the true class's score stands above its best rival's (Crammer and Singer)."""
    shortfall = 1 - margin
    return np.maximum(shortfall, 0, out=shortfall)


OF_NUMBERS: dict[str, Callable[..., Floats]] = {
    "squared": squared,
    "absolute": absolute,
    "pinball": pinball,
    "poisson": poisson,
}
"""The losses of a numeric prediction."""
