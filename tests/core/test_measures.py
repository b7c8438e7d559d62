"""Every row of the table of measures, against scikit-learn and against what its own fields claim."""

from functools import partial
from typing import get_args

import numpy as np
import pytest
from sklearn import metrics

from foldwise_core.measures import MEASURES
from foldwise_core.options import Loss, Options

OPTIONS = Options(quantile=0.8)
SKLEARN = {
    "squared": metrics.mean_squared_error,
    "absolute": metrics.mean_absolute_error,
    "pinball": partial(metrics.mean_pinball_loss, alpha=0.8),
    "poisson": metrics.mean_poisson_deviance,
    "log": metrics.log_loss,
    "brier": partial(metrics.brier_score_loss, scale_by_half=True),
    "zero_one": metrics.zero_one_loss,
    "hinge": metrics.hinge_loss,
}
MEANS = [name for name, measure in MEASURES.items() if measure.is_mean]


def example(takes):
    """The truth as rows x 1, and two models' predictions."""
    rng = np.random.default_rng(0)
    classes = 2 if takes in ("probabilities", "scores") else 4
    predicted = {
        "numbers": rng.gamma(2, size=(50, 2)),
        "probabilities": rng.random((50, 2)),
        "decisions": rng.integers(4, size=(50, 2)).astype(float),
        "scores": rng.normal(size=(50, 2)),
    }
    return rng.integers(classes, size=(50, 1)).astype(float), predicted[takes]


def test_the_option_offers_every_row():
    assert set(get_args(Loss)) == {"given", *MEASURES}


@pytest.mark.parametrize("name", MEANS)
def test_a_mean_of_rows_is_scikit_learns_and_within_its_range(name):
    measure = MEASURES[name]
    truth, predicted = example(measure.takes)
    scored = measure.score_rows(truth, predicted, OPTIONS)
    assert scored.mean(axis=0) == pytest.approx([SKLEARN[name](truth.ravel(), each) for each in predicted.T])
    assert measure.range[0] <= scored.min() <= scored.max() <= measure.range[1]


@pytest.mark.parametrize("name", [name for name, measure in MEASURES.items() if measure.score_classes])
def test_a_loss_of_many_classes_is_scikit_learns(name):
    rng = np.random.default_rng(1)
    truth, predicted = rng.integers(4, size=50), rng.dirichlet(np.ones(4), size=50)
    assert MEASURES[name].score_classes(truth, predicted).mean() == pytest.approx(SKLEARN[name](truth, predicted))


@pytest.mark.parametrize("name", MEASURES)
def test_only_a_missing_prediction_gives_nan(name):
    truth, predicted = example(MEASURES[name].takes)
    predicted[3, 1] = np.nan
    assert np.argwhere(np.isnan(MEASURES[name].score_rows(truth, predicted, OPTIONS))).tolist() == [[3, 1]]


@pytest.mark.parametrize("name", [name for name, measure in MEASURES.items() if measure.of_error])
def test_a_loss_of_the_error_scores_residuals(name):
    truth, predicted = example("numbers")
    score = partial(MEASURES[name].score_rows, options=OPTIONS)
    assert score(truth - predicted, np.zeros(1)) == pytest.approx(score(truth, predicted))
