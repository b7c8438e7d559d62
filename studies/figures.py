"""Figures 1 to 3 of Kissel and Lei (section 4.3), drawn through foldwise: `python -m studies.figures`."""

import argparse
from pathlib import Path

import numpy as np
from rich.progress import track

import foldwise
from benchmarks.timing import print_table
from studies.coverage import learners
from studies.coverage.fitted import scored
from studies.coverage.sample import even_folds

FOLDS = 5
SIGNAL = np.sqrt(1000 / 5)
"""Five equal coefficients, which carry a thousand times the noise's variance."""
SIZES = (100, 250, 500, 1000, 2500, 5000)
ALPHAS = (0.01, 0.05, 0.1)
STEPS = (3, 5, 7)
HALVINGS = (3, 6, 9)


def sparse_data(rng, n, features):
    beta = SIGNAL * (np.arange(features) < 5)
    x = rng.standard_normal((n, features))
    return x, x @ beta + rng.standard_normal(n), even_folds(n, FOLDS), beta


def lasso_sample(data, halvings):
    x, y = data[:2]
    largest = np.abs(y @ x).max() / len(y) / np.sqrt(1 - 1 / FOLDS)
    return scored(learners.lasso(largest / 2.0 ** np.asarray(halvings)), *data)


def compared(sample, **options):
    return foldwise.compare(sample.values, folds=sample.design["folds"], draws=2000, **options)


def held(sample, method="gaussian", **options):
    """Whether each model's interval holds its true risk."""
    models = compared(sample, method=method, **options).models
    return [model.lower <= truth <= model.upper for model, truth in zip(models, sample.truth, strict=True)]


def simultaneous_coverage(rng, n):
    sample = lasso_sample(sparse_data(rng, n, 20), np.linspace(0, 9, 50))
    return {
        (panel, f"alpha = {alpha}"): all(held(sample, alpha=alpha, simultaneous=simultaneous))
        for panel, simultaneous in [("Pointwise intervals", False), ("Simultaneous band", True)]
        for alpha in ALPHAS
    }


def stability(rng, n):
    data = sparse_data(rng, n, 10)
    forward = held(scored(learners.forward(max(STEPS)), *data), simultaneous=False)
    lasso = held(lasso_sample(data, HALVINGS), simultaneous=False)
    return {("Forward selection", f"{steps} steps"): forward[steps - 1] for steps in STEPS} | {
        ("Lasso", f"largest penalty / {2**halvings}"): holds for halvings, holds in zip(HALVINGS, lasso, strict=True)
    }


def sets(rng, n):
    sample = lasso_sample(sparse_data(rng, n, n // 10), range(10))
    points = {}
    for name, options in {
        "overlap (eq. 7)": {"method": "gaussian", "rule": "overlap"},
        "difference (eq. 8)": {"method": "gaussian"},
        "difference, calibrated": {},
    }.items():
        members = [model.in_set for model in compared(sample, **options).models]
        points |= {("Set size", name): sum(members), ("Set coverage", name): members[sample.best]}
    return points


FIGURES = {1: (simultaneous_coverage, ALPHAS), 2: (stability, [0.05]), 3: (sets, [0.05])}


def curves(experiment, repetitions, sizes=SIZES):
    """For each (panel, line), the mean outcome at each size."""
    rng = np.random.default_rng(0)
    runs = [experiment(rng, n) for n in track(np.repeat(sizes, repetitions), experiment.__name__, transient=True)]
    return {line: np.reshape([run[line] for run in runs], (len(sizes), -1)).mean(axis=1) for line in runs[0]}


def draw(lines, alphas, path):
    from matplotlib.figure import Figure  # Only drawing needs the studies' dependencies.

    figure = Figure(figsize=(9, 3.8), layout="constrained")
    panels = list(dict.fromkeys(panel for panel, _ in lines))
    for panel, axes in zip(panels, figure.subplots(1, 2, sharey="Set size" not in panels), strict=True):
        for name, marker in zip([name for each, name in lines if each == panel], "os^", strict=True):
            axes.plot(SIZES, lines[panel, name], marker=marker, label=name)
        if panel != "Set size":
            axes.hlines(1 - np.array(alphas), SIZES[0], SIZES[-1], "grey", "dashed", linewidth=1)
        axes.set(title=panel, xlabel="Rows", ylabel="Models" if panel == "Set size" else "Coverage", xscale="log")
        axes.set_xticks(SIZES, map(str, SIZES))
        axes.minorticks_off()
        axes.legend(frameon=False, loc="upper center", bbox_to_anchor=(0.5, -0.2), ncols=2, fontsize="small")
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repetitions", type=int, default=1000)
    parser.add_argument("--into", type=Path, default=Path("docs/images"))
    arguments = parser.parse_args()
    for number, (experiment, alphas) in FIGURES.items():
        lines = curves(experiment, arguments.repetitions)
        draw(lines, alphas, arguments.into / f"kissel-lei-{number}.png")
        rows = [[", ".join(line), *(f"{value:.3f}" for value in values)] for line, values in lines.items()]
        print_table([f"Figure {number}", *(f"n = {n}" for n in SIZES)], rows)


if __name__ == "__main__":
    main()
