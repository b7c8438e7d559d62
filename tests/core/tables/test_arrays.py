"""JSON bodies and Python objects, and each loss against scikit-learn's metric."""

import json
import random
from contextlib import suppress

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import metrics

from foldwise_core import tables
from foldwise_core.errors import InputError
from foldwise_core.options import Options
from foldwise_core.uploads import Upload

RNG = np.random.default_rng(0)
COUNTS, MEANS = RNG.poisson(3, 60), RNG.gamma(3, size=60)
BINARY, PROBABILITY = RNG.integers(2, size=60), np.r_[0, 1, RNG.random(58)]
CLASSES, PROBABILITIES = RNG.choice(["b", "c", "a"], 60), RNG.dirichlet([1, 1, 1], 60)
LOSSES, FOLDS = RNG.exponential(size=(60, 2)), np.arange(60) % 3


def read(data=None, **keywords):
    """Reads in Python, and checks that the files a client would send read the same."""
    arrays = {name: keywords.pop(name) for name in tables.ARRAYS if name in keywords}
    evidence = tables.read_data(data, arrays, Options.parse(keywords))
    _, sent = tables.read_uploads(tables.as_uploads(data, arrays), keywords)
    assert (sent.models, sent.reading, sent.params) == (evidence.models, evidence.reading, evidence.params)
    for field in ("values", "folds", "groups", "times", "weights", "truth", "perturbed_risks"):
        assert np.array_equal(getattr(sent, field), getattr(evidence, field))
    return evidence


def post(body, **given):
    return tables.read_uploads([Upload("", json.dumps(body).encode())], given)


@pytest.mark.parametrize(
    ("options", "truth", "predicted", "metric"),
    [
        ({}, COUNTS, MEANS, metrics.mean_squared_error),
        ({"loss": "absolute"}, COUNTS, MEANS, metrics.mean_absolute_error),
        ({"loss": "poisson"}, COUNTS, MEANS, metrics.mean_poisson_deviance),
        ({"loss": "pinball", "quantile": 0.9}, COUNTS, MEANS, lambda y, p: metrics.mean_pinball_loss(y, p, alpha=0.9)),
        ({}, BINARY, PROBABILITY, metrics.log_loss),
        ({}, CLASSES, PROBABILITIES, metrics.log_loss),
        ({"logits": True}, CLASSES, np.log(PROBABILITIES) + 3, lambda y, _: metrics.log_loss(y, PROBABILITIES)),
        ({"loss": "brier"}, BINARY, PROBABILITY, metrics.brier_score_loss),
        ({"loss": "brier"}, CLASSES, PROBABILITIES, lambda y, p: metrics.brier_score_loss(y, p, scale_by_half=True)),
        ({"loss": "hinge"}, BINARY, MEANS - 3, metrics.hinge_loss),
        ({"loss": "hinge"}, CLASSES, PROBABILITIES * 5, metrics.hinge_loss),
        ({"loss": "zero_one"}, BINARY, PROBABILITY, lambda y, p: metrics.zero_one_loss(y, p > 0.5)),
        ({}, CLASSES, CLASSES[::-1], metrics.zero_one_loss),
        ({}, COUNTS % 3, BINARY * 2, metrics.zero_one_loss),
    ],
)
def test_each_loss_averages_to_scikit_learns_metric(options, truth, predicted, metric):
    evidence = read(y_true=truth, predictions={"a": predicted}, **options)
    assert evidence.values.mean() == pytest.approx(metric(truth, predicted), rel=1e-12)


def test_metrics_get_scores_or_decisions_and_the_positive_rows():
    truth = np.array(["no", "yes"])[BINARY]
    ranked = read(y_true=truth, predictions={"a": MEANS}, loss="auc", positive_class="yes")
    decided = read(y_true=BINARY, predictions={"a": PROBABILITY}, loss="f1", threshold=0.3)
    assert np.array_equal(ranked.values[:, 0], MEANS)
    assert np.array_equal(ranked.truth, BINARY == 1)
    assert np.array_equal(decided.values[:, 0], PROBABILITY >= 0.3)
    with pytest.raises(InputError, match="repeats"):
        read(y_true=BINARY, predictions={"a": MEANS}, loss="auc", repeats=FOLDS)


def test_the_four_json_shapes_agree():
    truth, predicted = MEANS.tolist(), {"a": LOSSES[:, 0].tolist(), "b": LOSSES[:, 1].tolist()}
    squared, folds = (LOSSES - MEANS[:, None]) ** 2, [1] * 30 + [2] * 30
    halves = [
        {"y_true": truth[half], "predictions": {name: each[half] for name, each in predicted.items()}}
        for half in (slice(30), slice(30, 60))
    ]
    for body in [
        {"losses": squared.tolist(), "models": ["a", "b"], "folds": folds},
        {"losses": dict(zip("ab", squared.T.tolist(), strict=True)), "folds": folds},
        {"y_true": truth, "predictions": predicted, "folds": folds},
        {"folds": halves},
    ]:
        options, evidence = post(body | {"alpha": 0.1, "seed": 1}, seed=2)
        assert (options.alpha, options.seed, evidence.models) == (0.1, 2, ("a", "b"))
        assert np.array_equal(evidence.values, squared)
        assert (evidence.folds + 1).tolist() == folds


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (b'{"loses": [[1], [2]]}', "Did you mean 'losses'"),
        (b'{"losses": [[1, 2], [3]]}', "Row 2 of losses has 1"),
        (b'{"losses": [[1, 2], [3, "x"]]}', "Row 2 of losses has 'x'"),
        (b'{"losses": [[1, 2], [3, NaN]]}', "model_2.*row 2"),
        (b'{"losses": {"a": [1, 2], "a": [3, 4]}}', "named 'a'"),
        (b'{"losses": [[1], [2]], "folds": [1]}', "folds has 1 values"),
        (b'{"predictions": {"a": [1, 2]}}', "y_true"),
    ],
)
def test_a_bad_body_is_refused_with_its_place(body, message):
    with pytest.raises(InputError, match=message):
        tables.read_uploads([Upload("", body)], {})


def test_any_body_gives_a_matrix_or_an_input_error():
    rng = random.Random(0)
    junk = [
        None,
        1,
        "a",
        True,
        [],
        {},
        [[]],
        [{}],
        [None] * 6,
        [[1, 2]] * 6,
        ["a", "b"],
        {"a": 1},
        {"a": []},
        [10**400],
    ]
    junk += [[0, 1] * 3, list("aabbcc"), [0.1, 0.2, 0.3] * 2, [[[0.5, 0.5]]] * 6, {"a": [[0.5, 0.5]] * 6}, [["a"]] * 6]
    for _ in range(3000):
        body = rng.choice([{"losses": [[1, 2]] * 6}, {"y_true": [0, 1] * 3, "predictions": {"a": [0.2] * 6}}, {}])
        body = body | {rng.choice(tables.ARRAYS): rng.choice(junk) for _ in range(rng.randint(1, 3))}
        with suppress(InputError):
            loss = rng.choice([None, None, "auc", "f1", "log", "zero_one", "hinge", "squared", "given"])
            _, evidence = post(body, loss=loss, missing=rng.choice([None, "drop_rows", "drop_models"]))
            assert np.isfinite(evidence.values).all()


def test_an_array_is_not_copied():
    assert np.shares_memory(read(LOSSES, folds=FOLDS).values, LOSSES)


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, dict])
def test_a_frame_is_read_as_a_file_is(make):
    evidence = read(make({"fold": FOLDS, "a": LOSSES[:, 0], "b": LOSSES[:, 1]}), weights=MEANS)
    assert (evidence.models, evidence.reading.folds) == (("a", "b"), 3)
    assert np.array_equal(evidence.values, LOSSES)


def test_named_frames_and_paths_are_joined_on_their_ids(tmp_path):
    pd.DataFrame({"id": range(60), "loss": LOSSES[:, 0]}).to_csv(tmp_path / "x.csv")
    shuffled = pd.DataFrame({"loss": LOSSES[:, 1]}).rename_axis("id").sample(frac=1, random_state=0)
    evidence = read({"live": tmp_path / "x.csv", "new": shuffled})
    assert evidence.models == ("live", "new")
    np.testing.assert_allclose(evidence.values, LOSSES)


def test_refits_params_and_perturbed_risks_follow_the_models_and_folds():
    evidence = read(
        LOSSES,
        models=["a", "b"],
        folds=np.array(["z", "x", "y"])[FOLDS],
        refits=[{"fold": "z", "without": "x", "losses": LOSSES[:20]}],
        params=[{"k": np.int64(1)}, {"k": 2}],
        perturbed_risks=LOSSES[:5],
        model_columns=["b"],
    )
    assert (evidence.refits[0].fold, evidence.refits[0].without) == tuple(evidence.folds[:2])
    assert np.array_equal(evidence.refits[0].losses, LOSSES[:20, 1:])
    assert np.array_equal(evidence.perturbed_risks, LOSSES[:5, 1:])
    assert evidence.params == ({"k": 2},)


def test_rows_tested_unevenly_are_averaged_over_their_own_repeats():
    evidence = read([[1.0], [2.0], [5.0], [7.0]], ids=[0, 1, 1, 2], repeats=[0, 0, 1, 1])
    assert (evidence.values[:, 0].tolist(), evidence.splits) == ([1, 3.5, 7], 2)


@pytest.mark.parametrize("options", [{}, {"higher_is_better": True, "baseline": "model_1"}, {"loss": "squared"}])
@pytest.mark.parametrize("folds", [None, FOLDS, 7 * FOLDS - 9, FOLDS.astype(np.uint8), 0 * FOLDS, FOLDS * 10**12])
@pytest.mark.parametrize("losses", [LOSSES, np.asfortranarray(LOSSES), LOSSES[::-1], LOSSES * 1e307])
def test_a_clean_matrix_reads_as_it_does_from_a_file(losses, folds, options):
    evidence = read(losses, **options) if folds is None else read(losses, folds=folds, **options)
    assert np.array_equal(evidence.values, losses)


@pytest.mark.parametrize(
    ("losses", "folds", "message"),
    [
        (np.where(LOSSES > 2, np.nan, LOSSES), FOLDS, "missing or infinite"),
        (np.where(LOSSES > 2, -np.inf, LOSSES), FOLDS, "missing or infinite"),
        (LOSSES, FOLDS[1:], "folds has 59 values"),
        (LOSSES[:10], np.arange(10), "fold means"),
        (LOSSES[:, :0], FOLDS, "empty"),
    ],
)
def test_a_faulty_matrix_is_refused(losses, folds, message):
    with pytest.raises(InputError, match=message):
        read(losses, folds=folds)
