"""What must hold of any table: seeded, over layouts, kinds of value and the names that people give."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from foldwise_core import tables
from foldwise_core.errors import InputError
from foldwise_core.options import Options
from foldwise_core.uploads import Upload
from tests.core.tables.test_files import CASES, uploads

SEEDS = pytest.mark.parametrize("seed", range(60))
NAMES = [
    *("ridge", "forest", "se_resnet50", "neg_binom", "focal_loss", "pass_through", "top_model", "mean_baseline"),
    *("correct_bias", "err_net", "recall_boost", "v2", "2024-03", "Модель", "森林", "a", "b", "gpt-4o-mini"),
    *("Llama-3.1-8B", "live", "retrain", "old", "new", "alpha=0.1", "knn(k=5)", "s0", "zeta"),
]
WORDS = ["the", "a", "cat", "sat", "on", "mat,", "why?", "3", "of", "4.5", "null", "true", "train", "test", "loss"]


def values_of(kind, rng, rows, count):
    """The columns that all models share, each model's values, the end of their names, and the best model."""
    noise = rng.normal(size=(rows, count)) * rng.permutation(np.linspace(0.6, 1.8, count))
    if kind == "regression":
        truth = rng.normal(rng.choice([0, 50]), 5, rows)
        return {"y_true": truth}, truth[:, None] + noise, "pred", np.square(noise).mean(axis=0).argmin()
    if kind == "probability":
        truth = rng.integers(0, 2, rows)
        chances = 1 / (1 + np.exp(1 - 2 * truth[:, None] + noise))
        return {"label": truth}, chances, "proba", np.log(abs(1 - truth[:, None] - chances)).mean(axis=0).argmax()
    if kind == "score":
        scores = np.exp(-np.square(noise))
        return {}, scores, rng.choice(["accuracy", "f1", "ndcg@10"]), scores.mean(axis=0).argmax()
    return {}, np.square(noise), rng.choice(["loss", "mse", "abs_error"]), np.square(noise).mean(axis=0).argmin()


def table_of(seed, naming=0):
    """A frame and its best model's place. Only the models' names depend on `naming`."""
    rng = np.random.default_rng(seed)
    rows, count = rng.integers(30, 90), rng.integers(2, 6)
    shared, values, ending, best = values_of(["regression", "probability", "score", "loss"][seed % 4], rng, rows, count)
    shared |= {"id": rng.permutation(1000)[:rows]} | ({"fold": np.arange(rows) % 5} if seed % 3 else {})
    names = np.random.default_rng([seed, naming]).choice(NAMES, count, replace=False).tolist()
    if seed % 5 < 3:
        names = [f"{name}_{ending}" for name in names]
        return pd.DataFrame(shared | dict(zip(names, values.T, strict=True))), names[best]
    parts = [pd.DataFrame(shared | {"model": name, ending: own}) for name, own in zip(names, values.T, strict=True)]
    return pd.concat(parts, ignore_index=True), names[best]


def winner(data):
    evidence = tables.read_data(data, {}, Options())
    means = evidence.values.mean(axis=0)
    return evidence.models[means.argmax() if evidence.reading.higher_is_better else means.argmin()]


@SEEDS
def test_renaming_the_models_never_changes_the_winner(seed):
    for frame, best in (table_of(seed, naming) for naming in range(5)):
        assert winner(frame) == best


@SEEDS
def test_reordering_rows_and_columns_never_changes_the_winner(seed):
    frame, best = table_of(seed)
    assert winner(frame.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)) == best
    assert winner(frame.sort_values(frame.columns[-1], ignore_index=True)) == best


@SEEDS
def test_free_text_never_changes_the_winner(seed):
    (frame, best), rng = table_of(seed), np.random.default_rng(seed)
    texts = [" ".join(rng.choice(WORDS, rng.integers(3, 9))) for _ in range(len(frame))]
    frame.insert(rng.integers(frame.shape[1]), rng.choice(["text", "review", "explanation", "remarks", "zzz"]), texts)
    assert winner(frame) == best


@SEEDS
def test_a_file_a_frame_and_a_dict_have_one_winner(seed, tmp_path):
    frame, best = table_of(seed)
    frame.to_csv(tmp_path / "t.csv", index=False)
    frame.to_parquet(tmp_path / "t.parquet")
    frame.to_json(tmp_path / "t.json", orient="records")
    assert {winner(each) for each in [*tmp_path.iterdir(), frame, pl.from_pandas(frame), frame.to_dict("list")]} == {
        best
    }


def questions_on_every_way(files, options, asked=()):
    """Takes each way on, to its end. Gives how many questions were met."""
    try:
        tables.read_uploads(files, options)
    except InputError as error:
        assert error.questions or not asked, (options, error.detail)
        if not error.questions:
            return 0
        question = error.questions[0]
        assert (question.code, question.ways) not in asked
        asked = (*asked, (question.code, question.ways))
        return 1 + sum(questions_on_every_way(files, options | way.options, asked) for way in question.ways[:4])
    return 0


@SEEDS
def test_every_way_on_leads_to_an_answer_or_another_question(seed):
    """With names that say nothing, and columns that raise doubts."""
    (frame, _), rng = table_of(seed), np.random.default_rng(seed)
    telling = [name for name in frame.columns if name not in ("id", "fold", "model")]
    frame = frame.rename(columns=dict(zip(telling, "prsuvz", strict=False)))
    frame["is_new"] = rng.integers(0, 9, len(frame))
    if seed % 2:
        frame = pd.concat([frame.assign(filter="strict"), frame.assign(filter="lax")])
    assert questions_on_every_way([Upload("", frame.to_csv(index=False).encode())], {}) > 0


@pytest.mark.parametrize("case", [case for case in CASES if case["outcome"] == "ask"], ids=lambda case: case["id"])
def test_so_does_every_way_on_from_a_tools_file(case):
    assert questions_on_every_way(uploads(case), case["options"]) > 0
