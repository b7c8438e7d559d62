"""The metrics that are no mean of rows, each with the influence that a row has on it.

AUC is the mean of the folds' AUCs, as in `cross_val_score`. The others are computed once over all rows:
in a fold with few positives they are biased or undefined, and averaging folds keeps that bias while the
band shrinks.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from foldwise_core.evidence import Codes, Floats, Mask
from foldwise_core.indexing import rows_of_each

Influence = Callable[[Floats], tuple[Floats, Floats]]
"""From models x rows predictions to each model's metric, and its slope in each row's weight."""


@dataclass(frozen=True)
class Truth:
    positives: Mask
    weights: Floats
    """With mean one."""
    folds: Codes | None
    groups: Codes | None

    def effective_count(self, counted: Floats | Mask) -> float:
        """How many independent rows of equal weight the counted rows are worth."""
        parts = self.weights * counted
        parts = parts if self.groups is None else np.bincount(self.groups, parts).astype(np.float64)
        # A model that flags nothing could have any precision.
        return float(parts.sum() ** 2 / (parts @ parts)) if parts.any() else 1e-9


@dataclass(frozen=True)
class Metric:
    influence: Callable[[Truth], Influence]
    trials: Callable[[Truth, Floats], Floats | float] = lambda truth, _: truth.effective_count(truth.positives)
    """From rows x models predictions: how many independent trials would give a proportion about the same noise."""
    of_positives_alone: bool = False
    """It is a share of the positive rows, and so needs no others."""
    has_own_trials: bool = False
    """It is a share of the rows that each model flags."""


def hits_over(denominator: Callable[[Floats, Floats], Floats]) -> Callable[[Truth], Influence]:
    """Precision, recall and F1 are the true positives over a sum of rows, of the decisions and the true classes."""

    def given(truth: Truth) -> Influence:
        actual = truth.positives.astype(np.float64)

        def of_decisions(decisions: Floats) -> tuple[Floats, Floats]:
            hits, parts = decisions * actual, denominator(decisions, actual)
            totals = np.vecdot(parts, truth.weights)[..., None]
            totals[totals == 0] = np.inf  # A model that flags nothing has a precision of zero, as in scikit-learn.
            estimates = np.vecdot(hits, truth.weights)[:, None] / totals
            hits -= estimates * parts
            return estimates[:, 0], np.divide(hits, totals, out=hits)

        return of_decisions

    return given


def mean_auc(truth: Truth) -> Influence:
    """The mean of the folds' AUCs, and DeLong's influence values for it."""
    positives, weights = truth.positives, truth.weights
    rare = positives if positives.mean() <= 0.5 else ~positives
    parts = _folds_with_both_classes(truth.folds, positives)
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


def average_precision(truth: Truth) -> Influence:
    """A row moves the precision at every positive that scores no higher; a positive also adds its own."""

    def of_scores(scores: Floats) -> tuple[Floats, Floats]:
        places, tallies = _by_score(scores, truth.positives, truth.weights)
        wrong, right = np.unstack(_running_sums(tallies), axis=-1)
        flagged, positives = wrong + right, right[:, -1:]
        precisions, steps = right / flagged, tallies[..., 1] / flagged
        # Counting down from one keeps a perfect model exactly there.
        estimates = 1 - np.vecdot(steps, wrong)[:, None] / positives
        from_below = _running_sums(np.stack([steps * precisions, steps], axis=-1)[:, ::-1])
        lost, gained = np.unstack(from_below[:, ::-1], axis=-1)
        tallies[..., 0], tallies[..., 1] = -lost, gained - lost + precisions - estimates
        return estimates[:, 0], tallies.take(places) / positives

    return of_scores


def _folds_with_both_classes(folds: Codes | None, positives: Mask) -> list[Codes]:
    """The rows of each fold; all rows as one fold if some fold has no AUC of its own."""
    if folds is not None:
        sizes, hits = np.bincount(folds), np.bincount(folds, positives)
        if ((hits > 0) & (hits < sizes)).all():
            return rows_of_each(folds)
    return [np.arange(len(positives))]


def _placements(scores: Floats, positives: Mask, weights: Floats) -> Floats:
    """The share of the other class that each row is rightly ordered against; ties count half."""
    places, tallies = _by_score(scores, positives, weights)
    running = _running_sums(tallies)
    above = (running - tallies / 2).take(places ^ 1)  # The other class's tally is the neighbour.
    return np.where(positives, 1 - above / running[:, -1:, 0], above / running[:, -1:, 1])


def _by_score(scores: Floats, positives: Mask, weights: Floats) -> tuple[Codes, Floats]:
    """Each row's flat place in the tallies: the weights by model, distinct score (highest first) and class."""
    starts = np.arange(len(scores))[:, None] * scores.shape[1]
    order = scores.argsort()[:, ::-1] + starts
    ranked, places = scores.take(order), np.empty(scores.shape, np.intp)
    places.ravel()[order] = 2 * np.cumsum(np.hstack([starts, ranked[:, 1:] != ranked[:, :-1]]), axis=1)
    places += positives
    tallies = np.bincount(places.ravel(), np.tile(weights, len(scores)), 2 * scores.size)
    return places, tallies.reshape(*scores.shape, 2).astype(np.float64, copy=False)


def _running_sums(tallies: Floats) -> Floats:
    """Of each class, over the scores. As the parts of a complex number, both take the time of one."""
    return tallies.view(np.complex128).cumsum(axis=1).view(np.float64)


def _auc_trials(truth: Truth, _: Floats) -> float:
    """A row's share of rightly ordered pairs varies about a third as much as a hit or a miss would."""
    return 3 * min(truth.effective_count(truth.positives), truth.effective_count(~truth.positives))


def _flagged(truth: Truth, decisions: Floats) -> Floats:
    return np.array([truth.effective_count(column) for column in decisions.T])


AUC = Metric(mean_auc, _auc_trials)
AVERAGE_PRECISION = Metric(average_precision)
F1 = Metric(hits_over(lambda decided, actual: (decided + actual) / 2))
PRECISION = Metric(hits_over(lambda decided, _: decided), _flagged, has_own_trials=True)
RECALL = Metric(hits_over(lambda _, actual: actual), of_positives_alone=True)
