"""Every row of the table of measures: against scikit-learn or its formula, and against one list of invariants."""

import re
from functools import partial
from pathlib import Path
from typing import get_args

import numpy as np
import pytest
from scipy.special import softmax
from sklearn import metrics

import foldwise
from foldwise_core import tables
from foldwise_core.engine.method.metrics import influence
from foldwise_core.loss_names import OTHER_NAMES, Loss
from foldwise_core.measures import MEASURES
from foldwise_core.options import Options
from studies.coverage.measures import recall_at_fpr

ROWS = 400
SETTINGS = {"quantile": 0.8, "fpr": 0.1, "draws": 200}


def mean_of(function):
    return lambda truth, predicted, sample_weight: np.average(function(truth, predicted), weights=sample_weight)


def wape(truth, predicted, sample_weight):
    return np.divide(*np.average(np.abs([truth - predicted, truth]), axis=1, weights=sample_weight))


ORACLES = {
    "squared": metrics.mean_squared_error,
    "rmse": metrics.root_mean_squared_error,
    "absolute": metrics.mean_absolute_error,
    "r2": metrics.r2_score,
    "rmsle": metrics.root_mean_squared_log_error,
    "mape": metrics.mean_absolute_percentage_error,
    "smape": mean_of(lambda y, f: abs(y - f) / (abs(y) + abs(f))),
    "wape": wape,
    "poisson": metrics.mean_poisson_deviance,
    "qlike": lambda *pair, **weights: metrics.mean_gamma_deviance(*pair, **weights) / 2,
    "pinball": partial(metrics.mean_pinball_loss, alpha=0.8),
    "wis": lambda *pair, **weights: 2 * metrics.mean_pinball_loss(*pair, alpha=0.8, **weights),
    "log": metrics.log_loss,
    "brier": partial(metrics.brier_score_loss, scale_by_half=True),
    "neg_brier_score": metrics.brier_score_loss,
    "hinge": metrics.hinge_loss,
    "auc": partial(metrics.roc_auc_score, multi_class="ovr"),
    "average_precision": metrics.average_precision_score,
    "recall_at_fpr": partial(recall_at_fpr, fpr=0.1),
    "zero_one": metrics.zero_one_loss,
    "accuracy": metrics.accuracy_score,
    "balanced_accuracy": metrics.balanced_accuracy_score,
    "mcc": metrics.matthews_corrcoef,
}
for name in ("f1", "precision", "recall"):
    for average in ("binary", "macro", "weighted", "micro"):
        oracle = partial(getattr(metrics, f"{name}_score"), average=average, zero_division=0)
        ORACLES[f"{name}_{average}".removesuffix("_binary")] = oracle

CASES = [(name, 2) for name in MEASURES]
CASES += [(name, 4) for name, each in MEASURES.items() if each.takes == "classes" or each.score_classes]
EACH = pytest.mark.parametrize(("name", "classes"), CASES)


def example(name, classes, rows=ROWS):
    """The truth, and the predictions of a good model, a fair one and one that knows nothing."""
    rng, takes = np.random.default_rng(0), MEASURES[name].takes
    if takes == "numbers":
        truth = rng.gamma(4, size=rows)
        good, fair = truth * rng.lognormal(0, [[0.2], [0.3]], (2, rows))
        return truth, {"good": good, "fair": fair, "blind": np.full(rows, 3.0)}
    truth = rng.choice(classes, rows, p=softmax(-0.5 * np.arange(classes)))
    good, fair = softmax(np.eye(classes)[truth] * [[[1.8]], [[1.2]]] + rng.normal(size=(2, rows, classes)), axis=-1)
    found = {"good": good, "fair": fair, "blind": np.tile(softmax(-np.arange(classes)), (rows, 1))}
    if MEASURES[name].takes_labels:
        return truth, {model: each.argmax(axis=1) for model, each in found.items()}
    return truth, {model: each if classes > 2 else each[:, 1] for model, each in found.items()}


def compared(name, truth, predictions, **keywords):
    return foldwise.compare(y_true=truth, predictions=predictions, loss=name, **SETTINGS | keywords)


def numbers(result, *fields):
    return np.array([[getattr(model, field) for model in result.models] for field in fields])


def test_the_option_offers_every_row():
    assert set(get_args(Loss)) == {"given", *MEASURES} == {"given", *ORACLES}


@EACH
@pytest.mark.parametrize("weights", [None, np.random.default_rng(1).uniform(0.2, 5, ROWS)], ids=["plain", "weighted"])
def test_the_estimate_is_the_usual_value(name, classes, weights):
    truth, predictions = example(name, classes)
    expected = [ORACLES[name](truth, each, sample_weight=weights) for each in predictions.values()]
    result = compared(name, truth, predictions, weights=weights)
    assert numbers(result, "estimate")[0] == pytest.approx(expected, rel=1e-10, abs=1e-12)


@pytest.mark.parametrize(("name", "classes"), [case for case in CASES if not MEASURES[case[0]].is_mean])
def test_a_gaps_standard_error_is_near_the_bootstraps(name, classes):
    """Resampling is done by weights, on the estimates that the test above holds to the usual values."""
    truth, predictions = example(name, classes, rows := 1500)
    pair, rng = {model: predictions[model] for model in ("good", "fair")}, np.random.default_rng(2)
    options = Options(loss=name, **SETTINGS)
    evidence = tables.read_data(None, {"y_true": truth, "predictions": pair}, options)
    gaps = [np.diff(influence(evidence.take(rng.integers(rows, size=rows)), options)[0]) for _ in range(600)]
    error = compared(name, truth, pair).models[1].gap_std_error
    assert error == pytest.approx(np.std(gaps), rel=0.2 if name == "recall_at_fpr" else 0.1)


@EACH
@pytest.mark.parametrize("design", ["folds", "groups", "times", "segments"])
def test_in_every_design_the_better_model_leads_and_bands_stay_in_range(name, classes, design):
    labels = np.arange(ROWS) // {"folds": 80, "groups": 4, "times": 2, "segments": 200}[design]
    gate = {"baseline": "blind", "candidate": "good"}
    result = compared(name, *example(name, classes), **{design: labels}, **gate, fpr=0.2)
    low, high = MEASURES[name].range
    lower, estimate, upper = numbers(result, "lower", "estimate", "upper")
    assert (np.diff([np.full(3, low), lower, estimate, upper, np.full(3, high)], axis=0) >= 0).all()
    assert result.best == "good"
    assert result.gate.verdict == ("inconclusive" if name == "precision" else "pass")  # blind flags no row
    assert result.gate.difference == pytest.approx(estimate[0] - estimate[2])
    assert result.reading.higher_is_better == (estimate[0] > estimate[2])


@EACH
def test_the_order_of_rows_and_models_and_the_scale_of_weights_change_nothing(name, classes):
    (truth, predictions), order = example(name, classes), np.random.default_rng(3).permutation(ROWS)
    weights, fields = np.linspace(1, 2, ROWS), ("estimate", "std_error", "gap", "gap_std_error")
    shuffled = {model: predictions[model][order] for model in reversed(predictions)}
    again = numbers(compared(name, truth[order], shuffled, weights=1e6 * weights[order]), *fields)[:, ::-1]
    assert numbers(compared(name, truth, predictions, weights=weights), *fields) == pytest.approx(again, abs=1e-9)


@EACH
def test_a_copy_of_the_best_model_ties_with_it(name, classes):
    truth, predictions = example(name, classes)
    result = compared(name, truth, predictions | {"copy": predictions["good"]})
    assert (result.models[3].gap, result.confidence_set[:2]) == (0, ["good", "copy"])


@EACH
def test_a_perfect_model_wins_with_finite_bounds(name, classes):
    truth, predictions = example(name, classes)
    perfect = np.eye(classes)[truth] if predictions["good"].ndim == 2 else truth
    result = compared(name, truth, predictions | {"perfect": perfect})
    assert result.best == "perfect"
    assert np.abs(numbers(result, "lower", "upper", "std_error")).max() < 100


@EACH
def test_a_missing_prediction_is_asked_about_and_then_drops_its_row(name, classes):
    truth, predictions = example(name, classes)
    gappy = predictions | {"fair": predictions["fair"].astype(float)}
    gappy["fair"][0] = np.nan
    with pytest.raises(foldwise.InputError, match="missing=drop_rows"):
        compared(name, truth, gappy)
    whole = compared(name, truth[1:], {model: each[1:] for model, each in predictions.items()})
    assert numbers(compared(name, truth, gappy, missing="drop_rows"), "estimate") == pytest.approx(
        numbers(whole, "estimate")
    )


@pytest.mark.parametrize("name", [name for name, measure in MEASURES.items() if measure.of_error])
def test_a_measure_of_the_error_scores_residuals(name):
    truth, predictions = example(name, 2)
    result = foldwise.compare(
        {model: truth - each for model, each in predictions.items()}, residuals=True, loss=name, **SETTINGS
    )
    assert numbers(result, "estimate") == pytest.approx(numbers(compared(name, truth, predictions), "estimate"))


@pytest.mark.parametrize("name", [name for name, measure in MEASURES.items() if measure.takes == "classes"])
@pytest.mark.filterwarnings("ignore:y_pred contains classes not in y_true")
def test_labels_in_words_and_labels_that_are_no_true_class_count_as_in_scikit_learn(name):
    truth, predictions = example(name, 4)
    words = np.array(["cat", "dog", "eel", "fox", "gnu", "hen"])
    predictions["fair"][:9] = [4, 5, 5] * 3
    predictions = {model: words[each] for model, each in predictions.items()}
    expected = [ORACLES[name](words[truth], each) for each in predictions.values()]
    assert numbers(compared(name, words[truth], predictions), "estimate")[0] == pytest.approx(expected)


def test_r2_keeps_its_digits_far_from_zero():
    truth, predictions = example("r2", 2)
    moved = compared("r2", truth + 1e9, {model: each + 1e9 for model, each in predictions.items()})
    expected = numbers(compared("r2", truth, predictions), "estimate", "std_error")
    assert numbers(moved, "estimate", "std_error") == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("spelling", "name"),
    [
        *[
            ("MSE", "squared"),
            ("LogLoss", "log"),
            ("neg_log_loss", "log"),
            ("roc_auc", "auc"),
            ("Macro-F1", "f1_macro"),
        ],
        *[("neg_root_mean_squared_error", "rmse"), ("neg_mean_absolute_percentage_error", "mape"), ("R2_score", "r2")],
        *[("matthews_corrcoef", "mcc"), ("brier_score", "brier"), ("NEG_BRIER_SCORE", "neg_brier_score")],
    ],
)
def test_usual_names_are_taken_in_any_case(spelling, name):
    assert Options(loss=spelling).loss == name


@pytest.mark.parametrize(
    ("name", "change", "options", "message"),
    [
        ("mape", lambda truth: np.r_[0, truth[1:]], {}, "targets other than 0.*loss=wape"),
        ("rmsle", lambda truth: truth - 3, {}, "at least 0.*loss=rmse"),
        ("qlike", lambda truth: truth - 3, {}, "above 0"),
        ("r2", lambda truth: 0 * truth + 1.5, {}, "true values that vary"),
        ("mcc", lambda truth: 0 * truth, {}, "two classes"),
        ("recall_at_fpr", np.asarray, {"fpr": 0.001}, "3,000 rows with a negative label.*raise fpr"),
        ("auc", np.asarray, {"baseline": "good", "margin": 1}, "as wide as the range"),
        ("accuracy", np.asarray, {"baseline": "good", "margin": "100%"}, "as wide as the range"),
        ("pinball", np.asarray, {"quantile": None}, "needs quantile"),
        ("squared", np.asarray, {"loss": "MASE"}, "loss=absolute, and scale_by"),
        ("squared", np.asarray, {"loss": "ndcg@10"}, "each query's NDCG"),
        ("squared", np.asarray, {"loss": "wer"}, "weight_column"),
    ],
)
def test_what_a_measure_cannot_do_is_refused_with_the_way_on(name, change, options, message):
    truth, predictions = example(name, 2)
    with pytest.raises(foldwise.InputError, match=message):
        foldwise.compare(y_true=change(truth), predictions=predictions, **{"loss": name} | SETTINGS | options)


def test_the_docs_table_is_the_table_of_measures():
    page = (Path(__file__).parents[2] / "docs" / "measures.md").read_text(encoding="utf-8")
    documented = {}
    for names, others, takes, better, ends in re.findall(
        r"^\| (`.*?) \|(.*?)\| (\w+) \| (Lower|Higher) \| (.*?) \|", page, re.M
    ):
        row = (takes.lower(), better == "Higher", tuple(map(float, ends.replace("∞", "inf").split(" to "))))
        documented |= dict.fromkeys(listed := re.findall("`(.*?)`", names), row)
        assert set(re.findall("`(.*?)`", others)) == {
            each for name in listed for each in OTHER_NAMES.get(name, "").split()
        }
    assert documented == {name: (each.takes, each.higher_is_better, each.range) for name, each in MEASURES.items()}
