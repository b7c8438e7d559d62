"""Maillard's result: near the best k the criterion moves as a Brownian motion, V times slower under V folds.

Run `python -m studies.increments`.
"""

import numpy as np
from matplotlib.figure import Figure

from benchmarks.timing import print_table
from foldwise_core.density import series, splits
from foldwise_core.options import DensityOptions

POINTS, TRAINED, TERMS, REACH = 50_000, 49_500, 40, 8
DESIGNS = {"hold-out": ("holdout", 1), "incomplete, V = 5": ("incomplete", 5)}
DESIGNS["incomplete, V = 10"] = ("incomplete", 10)


class Truth:
    """The density on [0, 1] with these coefficients, on a basis whose angles span `turn`."""

    def __init__(self, coefficients, turn):
        self.coefficients = coefficients
        self.edges = np.linspace(0, 1, 2**14 + 1)
        heights = series.evaluate(coefficients, turn * (self.edges[1:] + self.edges[:-1]) / 2)
        assert heights.min() > 0
        self.shares = np.cumulative_sum(heights / heights.sum(), include_initial=True)

    def sample(self, rng, n):
        return np.interp(np.sort(rng.random(n)), self.shares, self.edges)


def fold_coefficients(sample, options, turn):
    """Each fold's training and test coefficients, on the folds that a job with these options makes."""
    folds, untested = splits.split(turn * sample, options)
    sums = np.array([series.cosine_sums(each, options.max_terms) for each in (*folds, untested)])
    return series.coefficients(sums.sum(axis=0) - sums[:-1]), series.coefficients(sums[:-1])


def criteria(truth, design, folds, repetitions, rng):
    curves = []
    for seed in range(repetitions):
        options = DensityOptions(design=design, n_folds=max(folds, 2), train_size=TRAINED, max_terms=TERMS, seed=seed)
        trained, tested = fold_coefficients(truth.sample(rng, POINTS), options, 2 * np.pi)
        curves.append(series.criterion(trained, tested).mean(axis=0))
    return np.array(curves)


def main(repetitions=2000):
    rng = np.random.default_rng(0)
    truth = Truth(0.5 * np.arange(1, 1001) ** -1.6, 2 * np.pi)
    best = int(np.sum(truth.coefficients**2 > 1 / TRAINED))  # a term is worth adding if it beats its noise
    steps = np.arange(-REACH, REACH + 1)
    figure, variances = Figure(figsize=(10, 3.6), layout="constrained"), {}
    paths, spread = figure.subplots(1, 2)
    for colour, (name, (design, folds)) in enumerate(DESIGNS.items()):
        curves = criteria(truth, design, folds, repetitions, rng)
        increments = curves[:, best + steps] - curves[:, [best]]
        variances[name] = increments.var(axis=0, ddof=1)
        paths.plot(steps, increments[:6].T, color=f"C{colour}", linewidth=0.8)
        spread.plot(steps, folds * variances[name], "o-", markersize=3, label=name)
    paths.set(title="Six samples under each design", xlabel="k - k*", ylabel="criterion(k) - criterion(k*)")
    spread.set(title="V times the variance of that increment", xlabel="k - k*")
    spread.legend()
    figure.savefig("docs/images/increments.png", dpi=110)
    print(f"k* = {best}, {repetitions:,} samples for each design")
    print_table(
        ["Design", "Hold-out's variance over it", "At single distances", "R² of a line, left", "right"],
        (_row(name, variance, variances["hold-out"], steps) for name, variance in variances.items()),
    )


def _row(name, variance, of_holdout, steps):
    ratios = of_holdout[steps != 0] / variance[steps != 0]
    fits = [f"{np.corrcoef(steps[side], variance[side])[0, 1] ** 2:.3f}" for side in (steps <= 0, steps >= 0)]
    return [name, f"{of_holdout.sum() / variance.sum():.2f}", f"{min(ratios):.2f} to {max(ratios):.2f}", *fits]


if __name__ == "__main__":
    main()
