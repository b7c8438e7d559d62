"""Losses and scores drawn around known truths, to isolate one difficulty at a time.

Where the models tie, a set has no slack, so ties are the hardest case for coverage.
"""

from functools import cache

import numpy as np
from scipy.signal import lfilter
from scipy.special import ndtr, ndtri

from studies.coverage.sample import Sample, even_folds


def correlated(rng, rows, models, correlation=0.5):
    shared, own = rng.standard_normal((rows, 1)), rng.standard_normal((rows, models))
    return np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * own


def in_folds(losses, truth, folds):
    """`folds` is a number, each row's fold, or None for a test set."""
    if folds is None:
        return Sample(losses, truth, options={"test_set": True})
    return Sample(losses, truth, {"folds": even_folds(len(losses), folds) if np.isscalar(folds) else folds})


def gaussian(rng, truth, n, folds, correlation=0.5):
    return in_folds(truth + correlated(rng, n, len(truth), correlation), truth, folds)


def light_among_heavy(rng, models, n, folds):
    """Equal means, but the lognormal rivals look better until they show their tails."""
    losses = rng.lognormal(-0.5, 1, (n, models))
    losses[:, 0] = rng.normal(1, 0.3, n)
    return in_folds(losses, np.ones(models), folds)


def lognormal(rng, truth, n, folds, sigma=1.0):
    return in_folds(truth * np.exp(sigma * correlated(rng, n, len(truth)) - sigma**2 / 2), truth, folds)


def errors(rng, truth, n, folds, correlation=0.5):
    return in_folds(1.0 * (correlated(rng, n, len(truth), correlation) < ndtri(truth)), truth, folds)


def grouped(rng, truth, sizes, shared=0.4, named=True):
    """Rows that share a group's effect. If not `named`, the groups are only known as the folds."""
    groups = np.repeat(np.arange(len(sizes)), sizes)
    effects, noise = correlated(rng, len(sizes), len(truth))[groups], correlated(rng, len(groups), len(truth))
    losses = truth + np.sqrt(shared) * effects + np.sqrt(1 - shared) * noise
    return Sample(losses, truth, {"groups": groups, "folds": groups % 5} if named else {"folds": groups})


def weighted(rng, truth, n, folds, sigma=1.0):
    design = {"folds": even_folds(n, folds), "weights": rng.lognormal(0, sigma, n)}
    return Sample(truth + correlated(rng, n, len(truth)), truth, design)


def repeats(rng, truth, n, splits):
    return Sample(truth + correlated(rng, n, len(truth)), truth, {"splits": splits})


def _autoregression(shocks, memory):
    """Stationary from the first row on, with the shocks' variance."""
    start = memory * shocks[:1]
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], shocks[1:], axis=0, zi=start)[0]


def panel(rng, truth, times, memory, series=1):
    """Autocorrelated losses; the series of a panel share each time's shock."""
    labels = np.repeat(np.arange(times), series)
    losses = truth + _autoregression(correlated(rng, times + 1, len(truth)), memory)[labels]
    if series > 1:
        losses += correlated(rng, len(labels), len(truth))
    return Sample(losses, truth, {"times": labels})


def drifting(rng, truth, times, memory, size, shared=False):
    """Slow drift under independent noise: each model's own, or one that all share."""
    drift = _autoregression(correlated(rng, times + 1, 1 if shared else len(truth)), memory)
    return Sample(truth + size * drift + correlated(rng, times, len(truth)), truth, {"times": np.arange(times)})


def forecasts(rng, slopes, times, memory, horizon):
    """Squared errors of forecasts `slope * y[t]` of `y[t + horizon]`, whose windows overlap."""
    y = _autoregression(rng.standard_normal(times + horizon + 1), memory)
    losses = (y[horizon:, None] - y[:-horizon, None] * slopes) ** 2
    return Sample(losses, 1 + slopes**2 - 2 * slopes * memory**horizon, {"times": np.arange(times)})


def classifiers(rng, metric, shifts, n, share=0.01, cutoffs=2.0, correlation=0.5, group=1, weights=False):
    """Scores that are normal in each class, `shifts` apart; `group` rows in turn are one noisy subject."""
    positives = np.repeat(np.arange(n // group) < rng.binomial(n // group, share), group)
    scores = correlated(rng, n, len(shifts), correlation)
    design = {"truth": positives, "folds": np.arange(n) // group % 5}
    if group > 1:
        design["groups"] = np.arange(n) // group
        scores = (scores + correlated(rng, n // group, len(shifts), correlation)[design["groups"]]) / np.sqrt(2)
    if weights:
        design["weights"] = rng.lognormal(0, 0.5, n)
    scores += positives[:, None] * shifts
    cutoffs = np.broadcast_to(cutoffs, len(shifts))
    truth = [_binormal(metric, shift, cutoff, share) for shift, cutoff in zip(shifts, cutoffs, strict=True)]
    values = scores if metric in ("auc", "average_precision") else 1.0 * (scores > cutoffs)
    return Sample(values, np.array(truth), design, {"loss": metric})


def hidden_positives(rng, models, n, hidden):
    """Most positives stand far out, so a sample may well hold none of those that don't."""
    positives = np.arange(n) < n // 100
    scores = correlated(rng, n, models) + 5 * (positives & (rng.random(n) > hidden))[:, None]
    truth = np.full(models, hidden / 2 + (1 - hidden) * ndtr(5 / np.sqrt(2)))
    return Sample(scores, truth, {"truth": positives}, {"loss": "auc", "test_set": True})


@cache
def _binormal(metric, shift, cutoff, share):
    if metric == "auc":
        return ndtr(shift / np.sqrt(2))
    if metric == "average_precision":
        cutoff = shift + ndtri((np.arange(20_000) + 0.5) / 20_000)
    hits, alarms = share * ndtr(shift - cutoff), (1 - share) * ndtr(-cutoff)
    if metric == "recall":
        return hits / share
    return 2 * hits / (hits + alarms + share) if metric == "f1" else np.mean(hits / (hits + alarms))
