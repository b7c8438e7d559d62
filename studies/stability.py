"""The stability check on the forward selections and lassos of Kissel and Lei's Figure 2.

Run `python -m studies.stability`.
"""

from itertools import combinations

import numpy as np
from matplotlib.figure import Figure

import foldwise
from benchmarks.timing import print_table

FOLDS = 5
BETA = np.repeat([1.0, 0.0], 5)
NOISE = BETA @ BETA / 1000
STEPS = (3, 5, 7)
PENALTIES = np.array([0.5, 0.1, 0.01, 0.001])
NAMES = [*(f"{steps} steps" for steps in STEPS), *(f"lasso {penalty}" for penalty in PENALTIES)]
LEFT_OUT = [*((v,) for v in range(FOLDS)), *combinations(range(FOLDS), 2)]


def forward_selections(gram, moment):
    """Fits x steps x coefficients. Each step adds the feature that lowers the squared error most."""
    fits = np.arange(len(gram))
    chosen = np.zeros(moment.shape, bool)
    fitted, left, unexplained = [], gram, moment
    for _ in range(max(STEPS)):
        gains = unexplained**2 / np.where(chosen, np.inf, np.diagonal(left, axis1=1, axis2=2))
        best = gains.argmax(axis=1)
        chosen[fits, best] = True
        along = left[fits, best] / left[fits, best, best][:, None]
        unexplained = unexplained - along * unexplained[fits, best][:, None]
        left = left - along[:, :, None] * left[fits, best][:, None]
        within = np.where(chosen[:, :, None] & chosen[:, None], gram, np.eye(len(BETA)))
        fitted.append(np.linalg.solve(within, (moment * chosen)[..., None])[..., 0])
    return np.stack([fitted[steps - 1] for steps in STEPS], axis=1)


def lassos(gram, moment):
    """Fits x penalties x coefficients, by proximal gradient steps: these features are close to orthogonal."""
    step = 1 / np.linalg.eigvalsh(gram).max()
    fitted = np.zeros((len(gram), len(PENALTIES), len(BETA)))
    for _ in range(100):
        moved = fitted + step * (moment[:, None] - fitted @ gram)
        fitted = np.sign(moved) * np.maximum(np.abs(moved) - step * PENALTIES[:, None], 0)
    return fitted


def experiment(rng, n):
    """One sample's losses, folds and refits, and the true risks of its fitted models."""
    x = rng.normal(size=(n, len(BETA)))
    y = x @ BETA + np.sqrt(NOISE) * rng.normal(size=n)
    folds = np.arange(n) % FOLDS
    trains = [~np.isin(folds, out) for out in LEFT_OUT]
    gram = np.array([x[train].T @ x[train] / train.sum() for train in trains])
    moment = np.array([y[train] @ x[train] / train.sum() for train in trains])
    fitted = np.concatenate([forward_selections(gram, moment), lassos(gram, moment)], axis=1)
    errors = (y[:, None] - x @ fitted.mT) ** 2
    refits = [
        {"fold": v, "without": w, "losses": losses[folds == v]}
        for pair, losses in zip(LEFT_OUT[FOLDS:], errors[FOLDS:], strict=True)
        for v, w in (pair, pair[::-1])
    ]
    truth = NOISE + np.sum((fitted[:FOLDS] - BETA) ** 2, axis=-1).mean(axis=0)
    return errors[folds, np.arange(n)], folds, refits, truth


def outcomes(rng, n):
    """For each model: its instability, whether it is flagged, and whether each interval covers."""
    losses, folds, refits, truth = experiment(rng, n)
    common = {"folds": folds, "models": NAMES, "simultaneous": False, "draws": 1000}
    plain = foldwise.compare(losses, **common).models
    checked = foldwise.check_stability(losses, refits=refits, **common).models
    return [
        (new.instability, not new.stable, old.lower <= risk <= old.upper, new.lower <= risk <= new.upper)
        for old, new, risk in zip(plain, checked, truth, strict=True)
    ]


def main(repetitions=2000):
    rng = np.random.default_rng(0)
    found = {n: np.array([outcomes(rng, n) for _ in range(repetitions)]) for n in (500, 2000)}
    print_table(
        ["n", "Model", "Median instability", "Flagged", "Interval covers", "Widened interval covers"],
        (
            [n, name, f"{np.median(each[:, 0]):.2f}", *(f"{share:.3f}" for share in each[:, 1:].mean(axis=0))]
            for n, runs in found.items()
            for name, each in zip(NAMES, runs.swapaxes(0, 1), strict=True)
        ),
    )
    runs = found[500]
    print(f"\nRuns with any lasso flagged, n = 500: {runs[:, len(STEPS) :, 1].any(axis=1).mean():.3f}")
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    measured, covered = figure.subplots(1, 2)
    measured.boxplot(runs[..., 0], tick_labels=NAMES, whis=(2.5, 97.5), showfliers=False)
    measured.axhline(1, color="grey", linestyle="--")
    measured.set(title="Instability, n = 500", yscale="log")
    covered.plot(NAMES, runs[..., 2:].mean(axis=0), "o", label=["comparison", "stability check"])
    covered.axhline(0.95, color="grey", linestyle="--")
    covered.set_title("Coverage of each model's interval")
    covered.legend(loc="lower right")
    for axes in (measured, covered):
        axes.tick_params("x", rotation=30)
    figure.savefig("docs/images/stability.png", dpi=110)


if __name__ == "__main__":
    main()
