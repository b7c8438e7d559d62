"""The scenarios that the calibration's constants were chosen on."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from studies.coverage import fitted, known, measures, seeds
from studies.coverage.learners import forward, lasso, nested, ridge, subsets
from studies.coverage.sample import Sample


@dataclass(frozen=True)
class Scenario:
    name: str
    draw: Callable[[np.random.Generator], Sample]


def case(name, source, *arguments, **keywords):
    return Scenario(name, lambda rng: source(rng, *arguments, **keywords))


def decaying(features, first=0.5, power=1.0):
    return first / np.arange(1, features + 1) ** power


def sparse(features, active, size):
    return size * (np.arange(features) < active)


def blocks(models, size):
    """Regressions on features of their own."""
    return subsets(np.arange(models * size).reshape(models, size))


def ends(gram, moment):
    """The smallest and the largest of the nested regressions."""
    return nested(gram, moment)[..., [0, -1]]


def nested_penalties(features):
    return np.where(np.tri(features, dtype=bool), 1e-3, 1e9)


def path_penalties(features, models):
    return np.geomspace(0.1, 1000, models)[:, None] * np.ones(features)


def fold_sizes(*sizes):
    return np.repeat(np.arange(len(sizes)), sizes)


RIDGE, LASSO = ridge(np.geomspace(1e-3, 10, 25)), lasso(np.geomspace(0.003, 1, 25), tolerance=1e-5)
NEIGHBOURS = fitted.neighbours(np.array([1, 2, 3, 5, 7, 10, 15, 20, 30, 45, 70, 100]))
TIES, UNEVEN_GROUPS = np.zeros(10), np.tile([2, 3, 4, 6, 9, 14, 25], 6)
CAUTIOUS_SHIFTS, CAUTIOUS_CUTOFFS = np.array([[4.2, 3, 2.5, 2.2, 2], [2.5, 2.85, 3.05, 3.2, 3.3]])
regression, logistic, classifiers = fitted.regression, fitted.logistic, known.classifiers
AMOUNTS, THREE_CLASSES = (measures.amounts,), (measures.labels, (0.6, 0.35, 0.05))
SEEDS = (2, 3, 5, 10)
rare = partial(case, n=2000)

TUNING = {
    "Nested and near-identical models": [
        case("20 nested, n 500, V 2", regression, nested, decaying(20), 500, 2),
        case("20 nested, n 500, V 5", regression, nested, decaying(20), 500, 5),
        case("20 nested, n 500, V 10", regression, nested, decaying(20), 500, 10),
        case("12 nested, n 100, V n", regression, nested, decaying(12), 100, 100),
        case("8 nested, n 50, V 5", regression, nested, decaying(8), 50, 5),
        case("20 nested, n 5,000, V 10", regression, nested, decaying(20, power=1.5), 5000, 10),
        case("One weak feature more, n 200, V 10", regression, ends, np.array([1, 0.05]), 200, 10),
        case("30 weak features more, n 500, V 10", regression, ends, np.r_[1, [0.048] * 30], 500, 10),
        case("12 fits on 25 noise features each, n 400, V 5", regression, blocks(12, 25), np.zeros(300), 400, 5),
        case("Cosine-series densities, n 1,000, V 10", fitted.cosine_density, 1000, 10, 20),
        case("Nested logistic, log loss, n 300, V 10", logistic, decaying(8, 0.6, 1.5), 300, 10, nested_penalties(8)),
        case("The same near chance", logistic, decaying(8, 0.15), 300, 10, nested_penalties(8)),
        case("Nested logistic, 0/1 loss", logistic, decaying(8, 0.6, 1.5), 300, 10, nested_penalties(8), "zero_one"),
    ],
    "Tuning paths": [
        case("Ridge, n 200, V 5", regression, RIDGE, decaying(20), 200, 5),
        case("Ridge, n 500, V 10", regression, RIDGE, sparse(20, 5, 1), 500, 10),
        case("Ridge, correlated features, n 200, V 10", regression, RIDGE, np.full(30, 0.1), 200, 10, 0.7),
        case("Ridge, weak signal, n 200, V 10", regression, RIDGE, np.full(10, 0.05), 200, 10),
        case("Ridge, n 80, V n", regression, RIDGE, decaying(10), 80, 80),
        case("Lasso, n 200, V 5", regression, LASSO, sparse(20, 5, 0.5), 200, 5),
        case("Lasso, n 500, V 10", regression, LASSO, decaying(20), 500, 10),
        case("Lasso, n 60, V n", regression, LASSO, sparse(12, 4, 0.5), 60, 60),
        case("Lasso, strong signal, n 300, V 10", regression, LASSO, sparse(30, 5, 2), 300, 10),
        case("Penalised logistic, n 300, V 10", logistic, decaying(8, 0.6), 300, 10, path_penalties(8, 15)),
        case("Nearest neighbours, n 200, V 5", fitted.local, NEIGHBOURS, 200, 5),
    ],
    "Distinct models": [
        case("10 feature sets, n 500, V 10", regression, blocks(10, 3), np.linspace(0.5, 0.1, 30), 500, 10),
        case("20 Gaussian, n 300, V 10", known.gaussian, np.linspace(0, 0.3, 20), 300, 10),
        case("20 Gaussian, correlation 0.8, n 500, V 5", known.gaussian, np.linspace(0, 0.17, 20), 500, 5, 0.8),
        case("20 on a benchmark, 0/1 loss, n 1,000", known.errors, np.linspace(0.2, 0.3, 20), 1000, None),
    ],
    "Unstable learners": [
        case("Forward selection, n 300, V 10", regression, forward(10), decaying(20), 300, 10),
        case("Forward selection, equal features, n 300, V 5", regression, forward(7), sparse(10, 5, 1), 300, 5),
        case("Ridge on 80 features, n 60, V 5", regression, ridge(np.logspace(-2, 2, 15)), np.full(80, 0.12), 60, 5),
        case("Classifiers of random labels, n 300, V 10", fitted.random_labels, 10, 10, 300, 10),
        case("Trees of depth 1 to 7, n 300, V 5", fitted.local, fitted.trees(7), 300, 5),
    ],
    "Awkward losses": [
        case("Light tails among 19 lognormal, n 200", known.light_among_heavy, 20, 200, 5),
        case("10 tied lognormal, n 200", known.lognormal, np.ones(10), 200, 5),
        case("Nested, Student noise, n 300, V 5", regression, nested, decaying(10), 300, 5, noise="student"),
        case("20 tied at 3% errors, n 200", known.errors, np.full(20, 0.03), 200, 5),
        case("100 tied, n 50", known.gaussian, np.zeros(100), 50, 5),
    ],
    "Ties in each design": [
        case("Folds, n 300, V 10", known.gaussian, TIES, 300, 10),
        case("Leave-one-out, n 300", known.gaussian, TIES, 300, 300),
        case("Unequal folds, n 300", known.gaussian, TIES, 300, fold_sizes(200, 60, 25, 10, 5)),
        case("Test set, n 300", known.gaussian, TIES, 300, None),
        case("5 x 10 repeats, n 300", known.repeats, TIES, 300, 50),
        case("Lognormal weights, n 500", known.weighted, TIES, 500, 5),
        case("42 groups of 2 to 25 rows", known.grouped, TIES, UNEVEN_GROUPS),
        case("8 sites known only as folds", known.grouped, TIES, np.full(8, 60), 0.2, named=False),
        case("10 mildly different sites as folds", known.grouped, TIES, np.full(10, 50), 0.02, named=False),
        case("Autocorrelation 0.5, 400 times", known.panel, TIES, 400, 0.5),
        case("Autocorrelation 0.9, 400 times", known.panel, TIES, 400, 0.9),
        case("Faint slow drift, 400 times", known.drifting, TIES, 400, 0.95, 0.5),
        case("Panel of 10 series, 60 times", known.panel, TIES, 60, 0.5, 10),
    ],
    "Fitted in each design": [
        case("Nested, 3 x 5 repeats, n 200", fitted.repeated, nested, decaying(10), 200, 5, 3),
        case("Nested, unequal folds, n 300", regression, nested, decaying(10), 300, fold_sizes(120, 80, 50, 30, 20)),
        case("Ridge, 42 groups, V 5", fitted.clustered, RIDGE, decaying(10), UNEVEN_GROUPS, 5),
        case("Nested, 100 groups, V 10", fitted.clustered, nested, decaying(10), np.full(100, 5), 10),
        case("Forecasts 4 steps ahead, 300 times", known.forecasts, np.linspace(0.1, 0.7, 9), 300, 0.8, 4),
    ],
    "Metrics at 1% positives": [
        rare("AUC 0.92, 20 positives", classifiers, "auc", np.full(6, 2.0)),
        rare("AUC 0.99, 20 positives", classifiers, "auc", np.full(6, 3.5)),
        rare("AUC, 15% of 20 positives look negative", known.hidden_positives, 3, hidden=0.15),
        rare("AUC, groups and weights", classifiers, "auc", np.full(6, 1.5), n=4000, group=2, weights=True),
        rare("AUC of nested discriminants, 30 positives", fitted.discriminant, decaying(8, 1.5), n=3000, folds=5),
        rare("Average precision 0.27, 20 positives", classifiers, "average_precision", np.full(6, 2.0)),
        rare("Average precision 0.83, 50 positives", classifiers, "average_precision", np.full(6, 3.5), n=5000),
        rare("F1, 20 positives", classifiers, "f1", np.full(6, 2.5), cutoffs=2.5),
        rare("Precision, 3 to 30 rows flagged", classifiers, "precision", CAUTIOUS_SHIFTS, cutoffs=CAUTIOUS_CUTOFFS),
        rare("Recall 0.93, 20 positives", classifiers, "recall", np.full(6, 3.5)),
    ],
    "Seeds": [
        *(case(f"4 equal recipes, {count} seeds", seeds.seeded, TIES[:4], count) for count in SEEDS),
        *(case(f"Noisy rivals, {count} seeds", seeds.seeded, TIES[:4], count, [0, 0.1, 0.1, 0.1]) for count in SEEDS),
        *(case(f"Trained networks, {count} seeds", seeds.networks, 4, count, 2000) for count in SEEDS),
        case("One noisy recipe among 7 quiet, 3 seeds", seeds.seeded, TIES[:8], 3, np.r_[0.1, [0.005] * 7]),
        case("Seeds that hardly matter, 3 seeds", seeds.seeded, TIES[:4], 3, 0.005),
        case("Seeds that the recipes share, 3 seeds", seeds.seeded, TIES[:6], 3, 0.1, shared=0.8),
        case("AUC, 3 seeds", seeds.seeded_auc, 4, 3, 2000, 0.1),
    ],
    "Ties on each kind of measure": [
        case(f"{name}, n {rows:,}", measures.tied, measure, rows, *source)
        for name, measure, small, source in [
            ("RMSE", "rmse", 150, AMOUNTS),
            ("R2", "r2", 150, AMOUNTS),
            ("RMSLE", "rmsle", 150, AMOUNTS),
            ("MAPE", "mape", 150, AMOUNTS),
            ("WAPE", "wape", 150, AMOUNTS),
            ("QLIKE", "qlike", 150, AMOUNTS),
            ("Balanced accuracy, a class of 5%", "balanced_accuracy", 300, THREE_CLASSES),
            ("Macro F1, a class of 5%", "f1_macro", 300, THREE_CLASSES),
            ("Macro precision, a class of 5%", "precision_macro", 300, THREE_CLASSES),
            ("Weighted F1, a class of 5%", "f1_weighted", 300, THREE_CLASSES),
            ("MCC, a class of 5%", "mcc", 300, THREE_CLASSES),
            ("MCC, 5% positives", "mcc", 300, (measures.labels, (0.95, 0.05))),
            ("AUC, a class of 5%", "auc", 300, (measures.probabilities, THREE_CLASSES[1])),
            ("Recall at 1% false positives", "recall_at_fpr", 500, (measures.scores, 0.2)),
        ]
        for rows in (small, 4000)
    ]
    + [case(f"Pinball at three quantiles, n {rows:,}", measures.tied_quantiles, rows) for rows in (150, 4000)],
}
