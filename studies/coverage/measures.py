"""Tied models on each kind of measure. The truth is scikit-learn's value, or the formula's, on two million rows."""

from functools import cache, partial

import numpy as np
from scipy.special import ndtri, softmax
from sklearn import metrics

from foldwise_core.measures import MEASURES
from foldwise_core.options import Options
from studies.coverage.known import correlated
from studies.coverage.sample import Sample, even_folds

MODELS, POPULATION = 6, 2_000_000
LEVELS = np.array([0.1, 0.5, 0.9])


def recall_at_fpr(truth, scores, fpr=0.01, sample_weight=None):
    false, true, _ = metrics.roc_curve(truth, scores, sample_weight=sample_weight, drop_intermediate=False)
    return true[false <= fpr + 1e-12].max()


ORACLES = {
    "rmse": metrics.root_mean_squared_error,
    "r2": metrics.r2_score,
    "rmsle": metrics.root_mean_squared_log_error,
    "mape": metrics.mean_absolute_percentage_error,
    "wape": lambda truth, predicted: abs(truth - predicted).sum() / abs(truth).sum(),
    "qlike": lambda truth, predicted: metrics.mean_gamma_deviance(truth, predicted) / 2,
    "balanced_accuracy": metrics.balanced_accuracy_score,
    "mcc": metrics.matthews_corrcoef,
    "f1_macro": partial(metrics.f1_score, average="macro"),
    "f1_weighted": partial(metrics.f1_score, average="weighted"),
    "precision_macro": partial(metrics.precision_score, average="macro"),
    "auc": partial(metrics.roc_auc_score, multi_class="ovr"),
    "recall_at_fpr": recall_at_fpr,
}


def amounts(rng, rows, models):
    """Positive targets, and forecasts whose errors grow with them."""
    level = rng.normal(3, 0.5, rows)
    return np.exp(level + rng.normal(0, 0.2, rows)), np.exp(level[:, None] + 0.2 * correlated(rng, rows, models))


def probabilities(rng, rows, models, shares):
    """Rows x models x classes."""
    truth = rng.choice(len(shares), rows, p=shares)
    noise = np.stack([correlated(rng, rows, models) for _ in shares], axis=-1)
    return truth, softmax(2 * (noise + 2 * np.eye(len(shares))[truth, None]) + np.log(shares), axis=-1)


def labels(rng, rows, models, shares):
    truth, chances = probabilities(rng, rows, models, shares)
    return truth, 1.0 * chances.argmax(axis=-1)


def scores(rng, rows, models, share):
    truth = rng.random(rows) < share
    return truth, correlated(rng, rows, models) + 2.2 * truth[:, None]


@cache
def _true_value(measure, source, *settings):
    truth, predicted = source(np.random.default_rng(0), POPULATION, 1, *settings)
    return ORACLES[measure](truth, predicted[:, 0])


def tied(rng, measure, rows, source, *settings):
    truth, predicted = source(rng, rows, MODELS, *settings)
    design = {"folds": even_folds(rows, 5), "truth": truth}
    if predicted.ndim == 3:
        design["class_scores"], predicted = np.unstack(predicted, axis=-1), predicted[..., 0]
    values = MEASURES[measure].score_rows(truth[:, None], predicted, Options())
    return Sample(values, np.full(MODELS, _true_value(measure, source, *settings)), design, {"loss": measure})


def tied_quantiles(rng, rows):
    """Each model knows the spread of its own normal errors, so its pinball loss at q is the density there."""
    errors = correlated(rng, rows, MODELS)[..., None] - ndtri(LEVELS)
    losses = np.maximum(LEVELS * errors, (LEVELS - 1) * errors).mean(axis=-1)
    truth = np.full(MODELS, np.mean(np.exp(-(ndtri(LEVELS) ** 2) / 2)) / np.sqrt(2 * np.pi))
    return Sample(losses, truth, {"folds": even_folds(rows, 5)}, {"loss": "pinball"})
