"""Scenarios written after the calibration was fixed. Move one to `scenarios` as soon as it shapes a change."""

import numpy as np
from numpy.polynomial.legendre import legvander

from studies.coverage import fitted, known, measures, seeds
from studies.coverage.learners import cross_validated, lasso, nested, ridge
from studies.coverage.sample import Sample, even_folds
from studies.coverage.scenarios import blocks, case, decaying, path_penalties, sparse


def polynomials(rng, n, folds, degree):
    x = legvander(rng.uniform(-1, 1, n), degree) * np.sqrt(2 * np.arange(degree + 1) + 1)
    beta = 0.55 ** np.arange(degree + 1)
    return fitted.scored(nested, x, x @ beta + rng.standard_normal(n), even_folds(n, folds), beta)


def absolute_errors(rng, learner, beta, n, folds):
    x, labels = rng.standard_normal((n, len(beta))), even_folds(n, folds)
    squares, coefficients = cross_validated(learner, x, x @ beta + rng.standard_normal(n), labels)
    variances = 1 + ((coefficients - beta[:, None]) ** 2).sum(axis=1)
    return Sample(np.sqrt(squares), np.sqrt(2 / np.pi * variances).mean(axis=0), {"folds": labels})


def all_subsets(gram, moment):
    features = moment.shape[1]
    left_out = np.arange(2**features - 1)[:, None] >> np.arange(features) & 1
    systems = gram[:, None] + 1e12 * left_out[..., None] * np.eye(features)
    return np.linalg.solve(systems, moment[:, None, :, None])[..., 0].swapaxes(1, 2)


def nested_ridges(gram, moment):
    grid = [nested(gram + penalty * np.eye(moment.shape[1]), moment) for penalty in (0.001, 0.03, 0.1, 0.3, 1)]
    return np.concatenate(grid, axis=-1)


def early_stopping(gram, moment):
    values, vectors = np.linalg.eigh(gram)
    progress = 1 - (1 - 0.02 * values[..., None]) ** np.geomspace(2, 600, 16).round()
    return vectors @ (vectors.swapaxes(1, 2) @ moment[..., None] / values[..., None] * progress)


def kernel_smoothers(points, y):
    squares = fitted.DISTANCES[:, points] ** 2
    kernels = [np.exp(-squares / (2 * width**2)) for width in np.geomspace(0.03, 0.3, 8)]
    return np.transpose([kernel @ y / (kernel.sum(axis=1) + 1e-3) for kernel in kernels])


def pareto(rng, models, n, shape):
    return known.in_folds(rng.pareto(shape, (n, models)) * (shape - 1), np.ones(models), 10)


def grouped_errors(rng, models, groups, size, rate):
    labels = np.repeat(np.arange(groups), size)
    chances = rng.beta(4 * rate, 4 * (1 - rate), (groups, models))[labels]
    design = {"groups": labels, "folds": labels % 5}
    return Sample(1.0 * (rng.random(chances.shape) < chances), np.full(models, rate), design)


def moving_sums(rng, models, times, window):
    sums = known.correlated(rng, times + window, models).cumsum(axis=0)
    return Sample(sums[window:] - sums[:-window], np.zeros(models), {"times": np.arange(times)})


regression, logistic, classifiers = fitted.regression, fitted.logistic, known.classifiers
WIDE_LASSO, SHORT_RIDGE = lasso(np.geomspace(0.01, 1, 120), 1e-5), ridge(np.logspace(-3, 2, 11))
TWELVE_CLASSES = tuple(np.arange(2, 14) / 90)

HELD_OUT = {
    "Held out: nested and near-identical models": [
        case("Polynomials to degree 9, n 200, V 10", polynomials, 200, 10, 9),
        case("Nested, absolute loss, n 400, V 10", absolute_errors, nested, decaying(12, 0.6, 1.2), 400, 10),
        case("Nested, correlated, Laplace noise, V 20", regression, nested, decaying(10), 240, 20, 0.6, "laplace"),
        case("All subsets of 5 features, n 120, V n", regression, all_subsets, decaying(5, 0.7, 1.5), 120, 120),
        case("8 nested x 5 ridge penalties, n 250, V 10", regression, nested_ridges, decaying(8), 250, 10),
    ],
    "Held out: tuning paths": [
        case("Early stopping, n 300, V 10", regression, early_stopping, decaying(25, 0.6), 300, 10, 0.4),
        case("120 lasso penalties, n 80, V 5", regression, WIDE_LASSO, sparse(12, 3, 0.8), 80, 5),
        case("Ridge, 11 penalties, n 1,000, V 2", regression, SHORT_RIDGE, np.full(40, 0.08), 1000, 2),
        case("Ridge, absolute loss, n 150, V 10", absolute_errors, SHORT_RIDGE, np.full(25, 0.2), 150, 10),
        case("Kernel bandwidths, n 150, V 5", fitted.local, kernel_smoothers, 150, 5),
        case("Penalised logistic, 0/1 loss, V 5", logistic, decaying(12, 1), 400, 5, path_penalties(12, 9), "zero_one"),
    ],
    "Held out: distinct models": [
        case("6 feature sets, n 1,000, V 5", regression, blocks(6, 2), np.linspace(0.7, 0.45, 12), 1000, 5),
        case("15 lognormal, n 800, V 10", known.lognormal, np.linspace(1, 1.15, 15), 800, 10, 0.6),
    ],
    "Held out: losses, designs and metrics": [
        case("8 tied Pareto of shape 3.5, n 400", pareto, 8, 400, 3.5),
        case("5 tied at 0.2% errors, n 5,000", known.errors, np.full(5, 0.002), 5000, 10, 0.8),
        case("0/1 losses in 30 groups of 12", grouped_errors, 8, 30, 12, 0.15),
        case("Sums over 12 overlapping times, 500 times", moving_sums, 6, 500, 12),
        case(
            "F1 at 8 cut-offs, 30 positives", classifiers, "f1", np.full(8, 2.8), 3000, 0.01, np.linspace(2, 3.4, 8), 1
        ),
        case(
            "Average precision, groups and weights",
            classifiers,
            "average_precision",
            np.full(4, 2.6),
            4000,
            group=2,
            weights=True,
        ),
    ],
    "Held out: seeds, sites and measures": [
        case("1, 2, 4 and 8 seeds", seeds.seeded, np.zeros(4), [1, 2, 4, 8]),
        case("8, 2, 2, 3 and 1 seeds", seeds.seeded, np.zeros(5), [8, 2, 2, 3, 1], 0.03),
        case("2 recipes, 2 seeds", seeds.seeded, np.zeros(2), 2, 0.08),
        case("25 recipes, 4 seeds, n 500", seeds.seeded, np.zeros(25), 4, np.linspace(0.02, 0.1, 25), 500),
        case("Heavy-tailed luck, 4 seeds", seeds.seeded, np.zeros(5), 4, 0.04, tails=3),
        case("Half-shared seeds, 2 seeds", seeds.seeded, np.zeros(8), 2, 0.06, shared=0.5),
        case("Seeds on 40 groups of 25", seeds.seeded, np.zeros(4), 3, 0.1, 1000, group=25),
        case("Narrow networks, 0/1 loss, 4 seeds", seeds.networks, 6, 4, 3000, 6, 150, "zero_one"),
        case("Wide networks, 2 seeds, n 300", seeds.networks, 3, 2, 300, 40, 500),
        case("AUC of 7 recipes, 5 seeds, n 600", seeds.seeded_auc, 7, 5, 600, 0.2),
        case("Lasso, 4 x 10 repeats, n 150", fitted.repeated, WIDE_LASSO, sparse(12, 3, 0.8), 150, 10, 4),
        case("20 faintly different sites as folds", known.grouped, np.zeros(6), np.full(20, 80), 0.01, named=False),
        case("5 mildly different sites as folds", known.grouped, np.zeros(12), np.full(5, 120), 0.01, named=False),
        case("Macro F1 of 12 classes, n 600", measures.tied, "f1_macro", 600, measures.labels, TWELVE_CLASSES),
        case("MCC of 12 classes, n 600", measures.tied, "mcc", 600, measures.labels, TWELVE_CLASSES),
    ],
}
