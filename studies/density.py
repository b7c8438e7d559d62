"""How often a density job's set holds the best number of terms, under each design.

Run `python -m studies.density`.
"""

import numpy as np
from matplotlib.figure import Figure

import foldwise
from benchmarks.timing import print_table
from foldwise_core.density import series, splits
from foldwise_core.options import DensityOptions
from studies.increments import Truth, fold_coefficients

TERMS = 30
ORDERS = np.arange(1, 1001)
CASES = {
    "0.5 j^-1.6, n = 2,000": (0.5 * ORDERS**-1.6, 2000),
    "0.5 j^-1.6, n = 200": (0.5 * ORDERS**-1.6, 200),
    "three terms, n = 1,000": (np.isin(ORDERS, [1, 2, 5]) * 0.2, 1000),
    "uniform, n = 500": (0.0 * ORDERS, 500),
}
DESIGNS = {
    "hold-out": {"design": "holdout"},
    "5-fold": {"n_folds": 5},
    "10-fold": {"n_folds": 10},
    "incomplete 5-fold": {"design": "incomplete", "n_folds": 5},
    "incomplete 10-fold": {"design": "incomplete", "n_folds": 10},
}


def outcomes(truth, sample, design):
    """Whether the set holds the best k for these fits, and on average; whether the band covers; the set's size."""
    options = {"max_terms": TERMS, "support": (0, 1), "draws": 2000, **design}
    result = foldwise.density(sample, grid_points=2, nonnegative=False, **options)
    trained, _ = fold_coefficients(sample, DensityOptions(**options), np.pi)
    theta = truth.coefficients[:TERMS]
    risks = series.criterion(trained, theta).mean(axis=0)
    variances = 1 + truth.coefficients[1 : 2 * TERMS : 2] / np.sqrt(2) - theta**2
    train_size = len(sample) - splits.fold_sizes(len(sample), DensityOptions(**options))[0]
    expected = np.cumulative_sum(variances / train_size - theta**2, include_initial=True)
    covered = all(model.lower <= risk <= model.upper for model, risk in zip(result.models, risks, strict=True))
    kept = [result.models[each.argmin()].in_set for each in (risks, expected)]
    return *kept, covered, len(result.confidence_set)


def main(repetitions=2000):
    rng, found = np.random.default_rng(0), {}
    for case, (coefficients, n) in CASES.items():
        truth = Truth(coefficients, np.pi)
        for name, design in DESIGNS.items():
            runs = [outcomes(truth, truth.sample(rng, n), design) for _ in range(repetitions)]
            found[case, name] = np.mean(runs, axis=0)
    print_table(
        ["Density", "Design", "Set holds the best k", "... the best on average", "Band covers", "Set's size"],
        ([*key, *(f"{share:.3f}" for share in row[:3]), f"{row[3]:.1f}"] for key, row in found.items()),
    )
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    axes = figure.subplots()
    for index, name in enumerate(DESIGNS):
        axes.plot(np.arange(len(CASES)) + (index - 2) / 9, [found[case, name][0] for case in CASES], "o", label=name)
    axes.axhline(0.95, color="grey", linestyle="--")
    axes.set_xticks(range(len(CASES)), CASES)
    axes.set(title="The set holds the best number of terms", ylim=(0.9, 1.005))
    figure.legend(loc="outside right center")
    figure.savefig("docs/images/density-coverage.png", dpi=110)


if __name__ == "__main__":
    main()
