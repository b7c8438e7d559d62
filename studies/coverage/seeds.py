"""Recipes that are trained under several seeds. The truth is each recipe's risk over all seeds."""

from functools import cache

import numpy as np
from scipy.special import expit, ndtr

from foldwise_core.evidence import Runs
from studies.coverage.known import correlated
from studies.coverage.sample import Sample

NETWORKS, POPULATION = 300, 20_000


def of_runs(values, counts, truth, design=None, options=None, are_splits=False):
    """`values` has the first model's runs, then the second's."""
    runs = Runs(values, np.repeat(np.arange(len(counts)), counts), len(set(counts)) == 1, are_splits)
    return Sample(runs.means(values), truth, {"runs": runs, **(design or {})}, options or {"test_set": True})


def seeded(rng, truth, counts, spreads=0.05, n=2000, shared=0.0, tails=None, group=1):
    """A run's luck has these standard deviations. The models may share a part of it, and of its rows' noise."""
    counts, spreads = (np.broadcast_to(each, len(truth)) for each in (counts, spreads))
    owners = np.repeat(np.arange(len(truth)), counts)
    seeds = np.arange(len(owners)) - np.searchsorted(owners, owners)

    def noise(rows, draw=rng.standard_normal):
        return np.sqrt(shared) * draw((rows, counts.max()))[:, seeds] + np.sqrt(1 - shared) * draw((rows, len(owners)))

    luck = noise(1) if tails is None else noise(1, lambda shape: rng.standard_t(tails, shape))
    of_rows = np.repeat(correlated(rng, n // group, len(truth), 0.9), group, axis=0)[:, owners] + 0.3 * noise(n)
    design = {"groups": np.arange(n) // group} if group > 1 else {}
    return of_runs(truth[owners] + spreads[owners] * luck + of_rows, counts, truth, design)


def seeded_auc(rng, models, seeds, n, spread):
    """A run's classes lie a normal distance apart, so the recipe's AUC has a closed form."""
    positives, shifts = rng.random(n) < 0.3, rng.normal(1.5, spread, models * seeds)
    scores = correlated(rng, n, models * seeds, 0.9) + positives[:, None] * shifts
    truth = np.full(models, ndtr(1.5 / np.sqrt(2 + spread**2)))
    return of_runs(scores, [seeds] * models, truth, {"truth": positives}, {"loss": "auc", "test_set": True})


@cache
def _networks(width, steps):
    """Networks x rows: the chance given to the true class, after SGD on one training set from its own seed."""
    rng = np.random.default_rng(width)
    x = rng.standard_normal((POPULATION + 1000, 6))
    y = x[:, 0] * x[:, 1] + np.sin(2 * x[:, 2]) + 0.5 * x[:, 3] + 0.5 * rng.standard_normal(len(x)) > 0
    inner, outer = rng.normal(0, 0.5, (NETWORKS, 7, width)), rng.normal(0, 0.3, (NETWORKS, width, 1))
    x = np.c_[x, np.ones(len(x))]
    for _ in range(steps):
        batch = POPULATION + rng.integers(1000, size=(NETWORKS, 32))
        hidden = np.maximum(x[batch] @ inner, 0)
        errors = (expit(hidden @ outer) - y[batch, None]) / 32
        inner -= 0.3 * x[batch].mT @ (errors * outer.mT * (hidden > 0))
        outer -= 0.3 * hidden.mT @ errors
    logits = np.array(
        [np.maximum(x[:POPULATION] @ each, 0) @ last[:, 0] for each, last in zip(inner, outer, strict=True)]
    )
    return expit(np.where(y[:POPULATION], logits, -logits))


def networks(rng, models, seeds, n, width=16, steps=300, loss="log"):
    """Equal recipes, each with networks of its own, on one test set."""
    chances, mean = _networks(width, steps), _mean_loss(width, steps, loss)
    drawn = chances[np.ix_(rng.integers(NETWORKS, size=models * seeds), rng.integers(POPULATION, size=n))].T
    return of_runs(_LOSSES[loss](drawn), [seeds] * models, np.full(models, mean))


_LOSSES = {"log": lambda chances: -np.log(chances), "zero_one": lambda chances: 1.0 * (chances < 0.5)}


@cache
def _mean_loss(width, steps, loss):
    return _LOSSES[loss](_networks(width, steps)).mean()
