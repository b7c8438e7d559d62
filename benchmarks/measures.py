"""What each measure and each kind of question costs, beside the comparison of plain losses and beside scikit-learn."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from typing import Any

import numpy as np
from scipy.special import softmax

import foldwise
from benchmarks.timing import mean_times, peak_memory, print_table
from foldwise_core import engine
from foldwise_core.measures import MEASURES

MODELS, CLASSES = 20, 5


def compared(**keywords: Any) -> Callable[[], object]:
    seeds = count()
    return lambda: foldwise.compare(**keywords, seed=next(seeds))


def in_turns(*works: Callable[[], object]) -> list[float]:
    return list(mean_times({str(at): work for at, work in enumerate(works)}, turn=0.1, budget=1).values())


def plain(rows: int, models: int = MODELS) -> dict[str, Any]:
    return {"losses": np.random.default_rng(0).exponential(size=(rows, models)), "folds": np.arange(rows) % 5}


def example(name: str, rows: int, classes: int) -> tuple[Any, list[Any]]:
    rng, measure = np.random.default_rng(0), MEASURES[name]
    if measure.takes == "numbers":
        truth = rng.gamma(4, size=rows)
        return truth, list(truth * rng.lognormal(0, 0.3, (MODELS, rows)))
    truth = rng.integers(classes, size=rows)
    chances = softmax(np.eye(classes)[truth] + rng.normal(size=(MODELS, rows, classes)), axis=-1)
    return truth, list(
        chances.argmax(axis=-1) if measure.takes_labels else chances if classes > 2 else chances[..., 1].copy()
    )


def of_measures(rows: int) -> Iterator[list[str]]:
    from tests.core.test_measures import ORACLES  # not in the process whose memory is measured

    cases = [(name, CLASSES if each.takes == "classes" else 2) for name, each in MEASURES.items()]
    for name, classes in [*cases, ("auc", CLASSES), ("log", CLASSES)]:
        truth, predictions = example(name, rows, classes)
        arrays = {"y_true": truth, "predictions": dict(enumerate(predictions)), "folds": np.arange(rows) % 5}

        def estimates(name: str = name, truth: Any = truth, predictions: Any = predictions) -> object:
            return [ORACLES[name](truth, each, sample_weight=None) for each in predictions]

        ours, losses, theirs = in_turns(compared(**arrays, loss=name, quantile=0.8), compared(**plain(rows)), estimates)
        ratios = (ours / each for each in (losses, theirs, max(theirs, 3 * losses)))
        yield [
            f"{name}, {classes} classes" if classes > 2 else name,
            f"{1e3 * ours:.1f}",
            *(f"{x:.2f}" for x in ratios),
        ]


def of_questions(rows: int) -> Iterator[list[str]]:
    """Each beside the plain comparison of as many cells. Under repeats, that is each run as a model."""
    cells, row = plain(rows), np.arange(rows)
    gate = {"baseline": "model_1", "candidate": "model_2"}
    seeds = {
        "losses": cells["losses"].reshape(-1, MODELS // 4),
        "ids": row.repeat(4),
        "repeats": np.tile(range(4), rows),
    }
    by_country = cells | {"segments": row % 7}
    for name, keywords, without in [
        ("4 seeds", seeds, cells),
        ("a picked candidate", cells | gate, cells),
        ("at_most", cells | gate | {"at_most": 2}, cells),
        ("planned_rows", cells | gate | {"planned_rows": 4 * rows}, cells),
        ("a gate on 7 segments, beside the segments alone", by_country | gate, by_country),
        *((f"{each} of rows", cells | {"average": each}, cells) for each in ("ranks", "ratios")),
        *(
            (f"{each} of 100 data sets", cells | {"average": each, "segments": row % 100}, cells)
            for each in ("ranks", "ratios")
        ),
    ]:
        ours, bare = in_turns(compared(**keywords), compared(**without))
        yield [name, f"{1e3 * ours:.1f}", f"{ours / bare:.2f}"]


def many_classes(name: str | None) -> None:
    """Labels of a million rows, or probabilities of 10,000. With no measure, only the input is made."""
    rng, is_auc = np.random.default_rng(0), name in ("auc", "probabilities")
    truth = np.arange(10_000 if is_auc else 1_000_000) % 1000
    if is_auc:
        predictions = {model: rng.dirichlet(np.ones(1000), len(truth)) for model in range(4)}
    else:
        predictions = {model: np.where(rng.random(len(truth)) < 0.8, truth, truth[::-1]) for model in range(MODELS)}
    foldwise.compare(
        **({"y_true": truth, "predictions": predictions, "loss": name} if name in MEASURES else plain(100))
    )


def main() -> None:
    engine.warm_up()
    for rows in (1000, 100_000):
        print_table(
            [f"{rows:,} x {MODELS}", "ms", "/ plain losses", "/ scikit-learn", "/ the allowance"], of_measures(rows)
        )
        print_table([f"{rows:,} x {MODELS}", "ms", "/ plain losses"], of_questions(rows))
    peak = partial(peak_memory, many_classes)
    inputs = [("f1_macro", "labels", 168), ("mcc", "labels", 168), ("auc", "probabilities", 320)]
    added = ([name, size, f"{(peak(name) - peak(kind)) / 1e6:.0f}"] for name, kind, size in inputs)
    print_table(["1,000 classes", "Input, MB", "Added at the peak, MB"], added)


if __name__ == "__main__":
    main()
