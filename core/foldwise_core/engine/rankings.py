"""AUC and average precision. Each is a function from models x rows scores to estimates and influence values."""

from collections.abc import Callable
from functools import partial

import numpy as np

from foldwise_core.engine.compiling import Array, kernel
from foldwise_core.evidence import Codes, Floats, Mask
from foldwise_core.indexing import rows_of_each

Influence = Callable[[Floats], tuple[Floats, Floats]]


def mean_auc(positives: Mask, weights: Floats, folds: Codes | None) -> Influence:
    """The mean of the folds' AUCs, and DeLong's influence values for it."""
    rare = positives if positives.mean() <= 0.5 else ~positives
    parts = _folds_with_both_classes(folds, positives)
    cells = np.empty(len(positives), np.intp)  # each row's fold, and whether its class is the rare one
    for fold, rows in enumerate(parts):
        cells[rows] = 2 * fold + rare[rows]
    totals = np.bincount(cells, weights)
    shares, by_fold = 1 / (len(parts) * totals[cells]), [(rows, positives[rows], weights[rows]) for rows in parts]
    unsorted = np.argsort(np.concatenate(parts))

    def of_scores(scores: Floats) -> tuple[Floats, Floats]:
        found = [_placements(scores.take(rows, axis=1), classes, weight) for rows, classes, weight in by_fold]
        placements = np.concatenate(found, axis=1).take(unsorted, axis=1)
        centres = np.array([np.bincount(cells, weights * each) for each in placements]) / totals
        # The rare class is centred over all folds: a fold's only positive would show no spread about its own AUC.
        aucs = centres[:, 1::2].mean(axis=1)
        centres[:, 1::2] = aucs[:, None]
        placements -= centres.take(cells, axis=1)
        return aucs, np.multiply(placements, shares, out=placements)

    return of_scores


def average_precision(positives: Mask, weights: Floats) -> Influence:
    return partial(_average_precision, positives=positives, weights=weights)


def _folds_with_both_classes(folds: Codes | None, positives: Mask) -> list[Codes]:
    """The rows of each fold; all rows as one fold if some fold has no AUC of its own."""
    if folds is not None:
        sizes, hits = np.bincount(folds), np.bincount(folds, positives)
        if ((hits > 0) & (hits < sizes)).all():
            return rows_of_each(folds)
    return [np.arange(len(positives))]


def _placements(scores: Floats, positives: Mask, weights: Floats) -> Floats:
    """The share of the other class that each row is rightly ordered against; ties count half."""
    places, tallies = _tallies(scores, scores.argsort(), positives, weights)
    _to_rightly_ordered(tallies)
    return tallies.take(places)


def _average_precision(scores: Floats, positives: Mask, weights: Floats) -> tuple[Floats, Floats]:
    places, tallies = _tallies(scores, scores.argsort(), positives, weights)
    estimates = _to_precision_influence(tallies)
    return estimates, tallies.take(places)


@kernel("Array(f8, 2, 'C', readonly=True), intp[:, ::1], Array(b1, 1, 'A', readonly=True), f8[::1]")
def _tallies(scores: Array, order: Array, positives: Array, weights: Array) -> tuple[Array, Array]:
    """Each row's flat place in the tallies: the weights by model, class and distinct score, the highest first."""
    models, rows = scores.shape
    places, tallies = np.empty((models, rows), np.intp), np.zeros((models, 2, rows))
    for model in range(models):
        place, last = -1, np.inf
        for row in order[model, ::-1]:
            place += scores[model, row] != last
            last, kind = scores[model, row], np.intp(positives[row])
            tallies[model, kind, place] += weights[row]
            places[model, row] = (2 * model + kind) * rows + place
    return places, tallies


@kernel("f8[:, :, ::1]")
def _to_rightly_ordered(tallies: Array) -> None:
    """Make each tally the share of the other class that it is rightly ordered against."""
    for model in range(len(tallies)):
        misses, hits = tallies[model, 0], tallies[model, 1]
        wrong = right = 0.0
        for place in range(len(hits)):
            miss, hit = misses[place], hits[place]
            misses[place], hits[place] = right + hit / 2, wrong + miss / 2
            wrong, right = wrong + miss, right + hit
        for place in range(len(hits)):
            misses[place], hits[place] = misses[place] / right, (wrong - hits[place]) / wrong


@kernel("f8[:, :, ::1]")
def _to_precision_influence(tallies: Array) -> Array:
    """Make each tally the influence of its rows on the average precision, and return that.

    A row moves the precision at every positive that scores no higher; a positive also adds its own.
    """
    estimates = np.empty(len(tallies))
    for model in range(len(tallies)):
        first, second = tallies[model, 0], tallies[model, 1]
        wrong = right = shortfall = 0.0  # counting down from one keeps a perfect model exactly there
        for place in range(len(first)):
            hit = second[place]
            wrong, right = wrong + first[place], right + hit
            false_alarms = wrong / (wrong + right)
            first[place], second[place] = hit / (wrong + right), 1 - false_alarms
            shortfall += hit * false_alarms
        estimates[model] = estimate = 1 - shortfall / right
        lost = gained = 0.0
        for place in range(len(first) - 1, -1, -1):
            step, precision = first[place], second[place]
            lost, gained = lost + step * precision, gained + step
            first[place], second[place] = -lost / right, (gained - lost + precision - estimate) / right
    return estimates
