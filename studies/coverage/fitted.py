"""Really fitted models, on data whose law gives each fit's true risk exactly."""

from dataclasses import replace

import numpy as np
from scipy.special import expit, ndtr
from sklearn.tree import DecisionTreeRegressor

from studies.coverage.learners import cross_validated
from studies.coverage.sample import Sample, even_folds
from studies.coverage.seeds import of_runs

NOISES = {
    "normal": lambda rng, rows: rng.standard_normal(rows),
    "student": lambda rng, rows: rng.standard_t(5, rows) * np.sqrt(3 / 5),
    "laplace": lambda rng, rows: rng.laplace(0, np.sqrt(0.5), rows),
}


def regression(rng, learner, beta, n, folds, correlation=0.0, noise="normal"):
    """Gaussian features and noise of variance one. `folds` is a number, or each row's fold."""
    covariance = correlation ** np.abs(np.subtract.outer(*[np.arange(len(beta))] * 2))
    x = rng.standard_normal((n, len(beta))) @ np.linalg.cholesky(covariance).T
    labels = even_folds(n, folds) if np.isscalar(folds) else folds
    return scored(learner, x, x @ beta + NOISES[noise](rng, n), labels, beta, covariance)


def scored(learner, x, y, folds, beta, covariance=None):
    losses, coefficients = cross_validated(learner, x, y, folds)
    errors = coefficients - beta[:, None]
    risks = 1 + (errors * (errors if covariance is None else covariance @ errors)).sum(axis=1)
    return Sample(losses, np.average(risks, axis=0, weights=np.bincount(folds)), {"folds": folds})


def repeated(rng, learner, beta, n, folds, repeats):
    x = rng.standard_normal((n, len(beta)))
    y = x @ beta + rng.standard_normal(n)
    runs = [scored(learner, x, y, rng.permutation(n) % folds, beta) for _ in range(repeats)]
    losses, truth = np.stack([run.values for run in runs], axis=-1), np.mean([run.truth for run in runs], 0)
    sample = of_runs(losses.reshape(n, -1), [repeats] * len(truth), truth, {"splits": folds * repeats}, are_splits=True)
    return replace(sample, options={})


def clustered(rng, learner, beta, sizes, folds, shared=0.5):
    """Each group stays in one fold, and shares part of its features and of its noise."""
    groups = np.repeat(np.arange(len(sizes)), sizes)
    common = rng.standard_normal((len(sizes), len(beta) + 1))[groups]
    both = np.sqrt(shared) * common + np.sqrt(1 - shared) * rng.standard_normal(common.shape)
    x, noise = both[:, 1:], both[:, 0]
    sample = scored(learner, x, x @ beta + noise, groups % folds, beta)
    return replace(sample, design=sample.design | {"groups": groups})


def logistic(rng, beta, n, folds, penalties, loss="log"):
    """Logistic regressions on probit data. `penalties` is models x d: a huge one leaves a feature out."""
    x = rng.standard_normal((n, len(beta)))
    y = x @ beta + rng.standard_normal(n) > 0
    labels = even_folds(n, folds)
    losses, risks = np.empty((n, len(penalties))), []
    weights = np.zeros(penalties.shape)
    for fold in range(folds):
        test = labels == fold
        weights = _newton(x[~test], y[~test], penalties, weights)
        margins = np.where(y[test], 1, -1)[:, None] * (x[test] @ weights.T)
        losses[test] = np.logaddexp(0, -margins) if loss == "log" else margins < 0
        risks.append(_probit_risks(weights, beta, loss))
    return Sample(losses, np.mean(risks, axis=0), {"folds": labels})


def _newton(x, y, penalties, weights):
    products = (x[:, :, None] * x[:, None]).reshape(len(x), -1)
    for _ in range(25):
        chances = expit(weights @ x.T)
        hessians = ((chances * (1 - chances)) @ products).reshape(*penalties.shape, -1)
        gradients = (y - chances) @ x - penalties * weights
        step = np.linalg.solve(hessians + penalties[..., None] * np.eye(x.shape[1]), gradients[..., None])
        weights = weights + step[..., 0]
        if np.abs(step).max() < 1e-3:
            break
    return weights


NODES, MASSES = np.polynomial.hermite_e.hermegauss(60)


def _probit_risks(weights, beta, loss):
    spread, agreement = np.linalg.norm(weights, axis=1), weights @ beta / np.sqrt(1 + beta @ beta)
    if loss == "zero_one":
        return np.arccos(agreement / spread) / np.pi
    return (np.logaddexp(0, spread[:, None] * NODES) @ MASSES - agreement) / np.sqrt(2 * np.pi)


def discriminant(rng, shift, n, folds, share=0.01):
    """The AUC of nested mean-difference classifiers, in stratified folds."""
    positives, labels = np.arange(n) < share * n, even_folds(n, folds)
    x = rng.standard_normal((n, len(shift))) + positives[:, None] * shift
    scores, aucs = np.empty(x.shape), []
    for fold in range(folds):
        test = labels == fold
        weights = x[~test & positives].mean(axis=0) - x[~test & ~positives].mean(axis=0)
        scores[test] = (x[test] * weights).cumsum(axis=1)
        aucs.append(ndtr((weights * shift).cumsum() / np.sqrt(2 * (weights**2).cumsum())))
    return Sample(scores, np.mean(aucs, axis=0), {"folds": labels, "truth": positives}, {"loss": "auc"})


def random_labels(rng, models, features, n, folds):
    """Mean-difference classifiers, each on features of its own. Every fit is a coin toss."""
    signed, labels = rng.standard_normal((n, models, features)), even_folds(n, folds)
    weights = np.array([signed[labels != fold].sum(axis=0) for fold in range(folds)])
    return Sample(1.0 * ((signed * weights[labels]).sum(axis=2) < 0), np.full(models, 0.5), {"folds": labels})


def cosine_density(rng, n, folds, terms):
    """Series estimates with 1 to `terms` cosines, under the least-squares loss."""
    orders = np.arange(1, terms + 1)
    coefficients = 0.3 * orders**-1.6
    grid = np.linspace(0, 1, 2001)
    cumulative = grid + np.sqrt(2) * np.sin(np.pi * np.outer(grid, orders)) @ (coefficients / np.pi / orders)
    basis = np.sqrt(2) * np.cos(np.pi * np.outer(np.interp(rng.random(n), cumulative, grid), orders))
    labels = even_folds(n, folds)
    fits = np.array([basis[labels != fold].mean(axis=0) for fold in range(folds)])
    losses = (fits[labels] * (fits[labels] - 2 * basis)).cumsum(axis=1) - 1
    return Sample(losses, (fits * (fits - 2 * coefficients)).mean(axis=0).cumsum() - 1, {"folds": labels})


# The features of the local learners take finitely many values, so that a risk is a finite sum.
POPULATION = np.random.default_rng(0).random((400, 2))
SURFACE = 1.5 * np.sin(5 * POPULATION[:, 0]) * np.cos(3 * POPULATION[:, 1])
DISTANCES = np.linalg.norm(POPULATION[:, None] - POPULATION, axis=-1)


def local(rng, learner, n, folds):
    """`learner(points, y)` gives each model's prediction at every point of the population."""
    points, labels = rng.integers(len(POPULATION), size=n), even_folds(n, folds)
    y = SURFACE[points] + rng.standard_normal(n)
    fits = np.array([learner(points[labels != fold], y[labels != fold]) for fold in range(folds)])
    truth = 1 + ((fits - SURFACE[:, None]) ** 2).mean(axis=(0, 1))
    return Sample((y[:, None] - fits[labels, points]) ** 2, truth, {"folds": labels})


def neighbours(counts):
    def fit(points, y):
        nearest = DISTANCES[:, points].argsort(axis=1)[:, : counts.max()]
        return y[nearest].cumsum(axis=1)[:, counts - 1] / counts

    return fit


def trees(depth):
    """Regression trees of depth 1 to `depth`: one tree, cut off at each level."""

    def fit(points, y):
        model = DecisionTreeRegressor(max_depth=depth, min_samples_leaf=5, random_state=0)
        tree = model.fit(POPULATION[points], y).tree_
        nodes, predictions = np.zeros(len(POPULATION), int), []
        for _ in range(depth):
            goes_left = POPULATION[np.arange(len(nodes)), tree.feature[nodes]] <= tree.threshold[nodes]
            children = np.where(goes_left, tree.children_left[nodes], tree.children_right[nodes])
            nodes = np.where(children < 0, nodes, children)
            predictions.append(tree.value[nodes, 0, 0])
        return np.transpose(predictions)

    return fit
