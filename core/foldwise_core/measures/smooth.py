"""Metrics that are a smooth function of a few means over the rows.

A row's influence is the function's gradient times the row's statistics less their means. So a metric is just its
statistics and its function.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from foldwise_core.evidence import Array, Floats
from foldwise_core.measures.metrics import Influence, Metric, Truth, equally, of_many_classes, of_two_classes

LEAST = 1e-50
"""To divide by less could overflow."""
Smooth = Callable[..., Array]
"""It works on each element of its arguments apart, and takes complex numbers."""


def gradient(function: Smooth, *points: Array) -> list[Floats]:
    """The slope in each argument, by a complex step, which unlike a finite difference loses no digits."""
    steps = [1e-20 * np.abs(point) + 1e-200 for point in points]
    moved = ([*points[:at], points[at] + 1j * step, *points[at + 1 :]] for at, step in enumerate(steps))
    return [function(*each).imag / step for each, step in zip(moved, steps, strict=True)]


def of_means(function: Smooth, of_truth: Callable[[Floats], Sequence[Floats]] = lambda _: ()) -> Metric:
    """A function of the mean of each model's row losses, and then of the means of statistics of the true values."""

    def given(truth: Truth) -> Influence:
        shared, rows = of_truth(truth.values), len(truth.weights)

        def of_losses(losses: Floats) -> tuple[Floats, Floats]:
            means = [np.vecdot(each, truth.weights / rows)[..., None] for each in (losses, *shared)]
            slopes = gradient(function, *means)
            parts = zip(slopes, (losses, *shared), means, strict=True)
            return function(*means)[:, 0], np.asarray(sum(slope / rows * (each - mean) for slope, each, mean in parts))

        return of_losses

    return Metric(given)


def of_counts(
    terms: Callable[..., Sequence[Array]], function: Smooth = lambda total: total
) -> Callable[[Truth], Influence]:
    """A function of sums over the classes. Their `terms` come from three shares of all rows for each class: those
    that are rightly called it, those that are called it, and those that are it. Nothing is built of rows x classes.
    """

    def given(truth: Truth) -> Influence:
        actual, rows = truth.values.astype(np.intp), len(truth.weights)

        def of_decisions(decisions: Floats) -> tuple[Floats, Floats]:
            called = decisions.astype(np.intp)
            classes = max(1, called.max(), actual.max()) + 1
            cells = 2 * called + (called == actual)  # each row's called class, and whether rightly
            tallies = np.array([np.bincount(each, truth.weights, 2 * classes) for each in cells]) / rows
            hits = tallies[:, 1::2]
            shares = hits, hits + tallies[:, ::2], np.bincount(actual, truth.weights, classes) / rows + 0 * hits
            sums = [each.sum(axis=1, keepdims=True) for each in terms(*shares)]
            outer = gradient(function, *sums)
            slopes = gradient(lambda *each: np.asarray(sum(map(np.multiply, outer, terms(*each)))), *shares)
            mean = sum(np.vecdot(*each)[:, None] for each in zip(slopes, shares, strict=True))
            by_cell = np.stack([slopes[1], slopes[1] + slopes[0]], axis=-1).reshape(len(cells), -1) / rows
            influence = ((slopes[2] - mean) / rows).take(actual, axis=1)
            for own, table, places in zip(influence, by_cell, cells, strict=True):
                own += table.take(places)
            return function(*sums)[:, 0], influence

        return of_decisions

    return given


def ratio(part: Array | float, whole: Array) -> Array:
    """Zero where there is no whole, as scikit-learn has it for a class that is never called."""
    is_empty = whole.real < 1e-13
    return np.where(is_empty, 0, part / np.where(is_empty, 1, whole))


def precision(hits: Array, called: Array, _: Array) -> Array:
    return ratio(hits, called)


def recall(hits: Array, _: Array, actual: Array) -> Array:
    return ratio(hits, actual)


def f1(hits: Array, called: Array, actual: Array) -> Array:
    return ratio(2 * hits, called + actual)


def of_positive(score: Smooth, *, of_positives_alone: bool = False) -> Metric:
    return of_two_classes(of_counts(lambda *shares: [score(*shares) * [0, 1]]), of_positives_alone=of_positives_alone)


def macro(score: Smooth, *, of_true_classes: bool = False) -> Metric:
    """The mean over the classes that are true or called, as in scikit-learn."""

    def terms(hits: Array, called: Array, actual: Array) -> list[Array]:
        return [score(hits, called, actual), 1.0 * ((actual if of_true_classes else actual + called).real > 0)]

    return of_many_classes(of_counts(terms, np.divide), equally, has_own_trials=score is precision)


def weighted(score: Smooth) -> Metric:
    """The mean over the classes, each by its share of the rows."""
    influence = of_counts(lambda *shares: [score(*shares) * shares[2]])
    return of_many_classes(influence, lambda shares: shares, has_own_trials=score is precision)


def _matthews(right: Array, by_chance: Array, called: Array, actual: Array) -> Array:
    return np.asarray((right - by_chance) * np.sqrt(ratio(1, (1 - called) * (1 - actual))))


def _flagged(truth: Truth, decisions: Floats) -> Floats:
    return np.array([truth.effective_count(column) for column in decisions.T])


def _powers(truth: Floats) -> list[Floats]:
    """Of the true values less their mean, or their variance would be lost to rounding."""
    centred = truth - truth.mean()
    return [centred, centred * centred]


ROOT = of_means(np.sqrt)
R2 = replace(
    of_means(lambda squared, first, second: 1 - squared / (second - first * first), _powers),
    objection=lambda truth: (
        None if LEAST < np.ptp(truth.values) < 1 / LEAST else "true values that vary, by 1e-50 to 1e50. Pass loss=rmse"
    ),
)
WAPE = replace(
    of_means(np.divide, lambda truth: [np.abs(truth)]),
    objection=lambda truth: (
        None if np.abs(truth.values).max() > LEAST else "a true value other than 0. Pass loss=absolute"
    ),
)
MCC = of_many_classes(
    of_counts(lambda hits, called, actual: [hits, called * actual, called * called, actual * actual], _matthews),
    lambda shares: shares * (1 - shares),
)
PRECISION = replace(of_positive(precision), trials=_flagged, has_own_trials=True)
