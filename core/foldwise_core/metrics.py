"""Metrics that are no mean of rows, made to look like one.

To first order a metric's error is the weighted mean of each row's influence on it, so the designs can
treat influence values as they treat centred losses.

AUC is the mean of the folds' AUCs, as in `cross_val_score`. The others are computed once over all rows:
in a fold with few positives they are biased or undefined, and averaging folds keeps that bias while the
band shrinks.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from foldwise_core.errors import InputError
from foldwise_core.evidence import Codes, Evidence, Floats, Mask
from foldwise_core.options import Metric

FEWEST_OF_A_CLASS = 5
RANKING_METRICS = ("auc", "average_precision")


def check(evidence: Evidence, metric: Metric) -> None:
    """Refuse classes too small for the metric to have a standard error."""
    positives = _positives(evidence)
    unit = "rows" if evidence.groups is None else "groups"
    for name, members in _classes(positives, metric).items():
        count = _count(members, evidence.groups)
        if count < FEWEST_OF_A_CLASS:
            raise InputError(
                f"{metric} needs at least {FEWEST_OF_A_CLASS} {unit} with a {name} label, and there "
                f"{'is' if count == 1 else 'are'} {count}. Send more rows, or check target_column and "
                "positive_class.",
                code="too_few_rows",
            )


def effective_rows(evidence: Evidence, metric: Metric) -> int:
    """The rows, or groups, of the rarest class that the metric needs: they carry its variance."""
    return min(_count(rows, evidence.groups) for rows in _classes(_positives(evidence), metric).values())


def trials(evidence: Evidence, metric: Metric) -> Floats:
    """For each model, how many independent trials would give a proportion about the same noise."""
    positives, weights = _positives(evidence), _weights(evidence)

    def effective(denominator: Floats | Mask) -> float:
        parts = weights * denominator
        if evidence.groups is not None:
            parts = np.bincount(evidence.groups, parts).astype(np.float64)
        # A model that flags nothing could have any precision.
        return float(parts.sum() ** 2 / (parts @ parts)) if parts.any() else 1e-9

    if metric == "precision":
        return np.array([effective(column) for column in evidence.values.T])
    # A row's share of rightly ordered pairs varies about a third as much as a hit or a miss would.
    count = 3 * min(effective(positives), effective(~positives)) if metric == "auc" else effective(positives)
    return np.full(len(evidence.models), count)


def influence(evidence: Evidence, metric: Metric) -> tuple[Floats, Floats]:
    """Each model's metric, and rows x models influence values whose weighted mean is zero."""
    positives, weights = _positives(evidence), _weights(evidence)
    mean_auc = _mean_auc(positives, weights, evidence.folds) if metric == "auc" else None
    estimates = np.empty(len(evidence.models))
    values = np.empty(evidence.values.shape, order="F")
    for model, column in enumerate(evidence.values.T):
        if mean_auc:
            estimates[model], values[:, model] = mean_auc(column)
        elif metric == "average_precision":
            estimates[model], values[:, model] = _average_precision(column, positives, weights)
        else:
            estimates[model], values[:, model] = _ratio(*_terms(column, positives, metric), weights)
    values *= len(weights)
    return estimates.clip(0, 1), values


def _positives(evidence: Evidence) -> Mask:
    if evidence.positives is None:
        raise InputError(
            "This metric needs the true classes and each model's predictions, not losses.",
            code="missing_option",
            option="target_column",
        )
    return evidence.positives


def _weights(evidence: Evidence) -> Floats:
    """With mean one."""
    return np.ones(len(evidence.values)) if evidence.weights is None else evidence.weights / evidence.weights.mean()


def _classes(positives: Mask, metric: Metric) -> dict[str, Mask]:
    return {"positive": positives} if metric == "recall" else {"positive": positives, "negative": ~positives}


def _count(rows: Mask, groups: Codes | None) -> int:
    return int(np.count_nonzero(rows if groups is None else np.bincount(groups[rows])))


def _folds_with_both_classes(folds: Codes | None, positives: Mask) -> list[NDArray[np.intp]]:
    """The rows of each fold; all rows as one fold if some fold has no AUC of its own."""
    if folds is not None:
        sizes, hits = np.bincount(folds), np.bincount(folds, positives)
        if ((hits > 0) & (hits < sizes)).all():
            return np.split(np.argsort(folds, kind="stable"), sizes.cumsum()[:-1])
    return [np.arange(len(positives))]


def _tallies(scores: Floats, positives: Mask, weights: Floats) -> tuple[Codes, Floats, Floats]:
    """Each row's place among the distinct scores, lowest first, and each class's weight at each place."""
    places = np.unique(scores, return_inverse=True)[1]
    hits, misses = np.bincount(places, weights * positives), np.bincount(places, weights * ~positives)
    return places, hits.astype(np.float64, copy=False), misses.astype(np.float64, copy=False)


def _placements(scores: Floats, positives: Mask, weights: Floats) -> Floats:
    """The share of the other class that each row is rightly ordered against; ties count half."""
    places, hits, misses = _tallies(scores, positives, weights)
    negatives_below = (misses.cumsum() - misses / 2) / misses.sum()
    positives_above = 1 - (hits.cumsum() - hits / 2) / hits.sum()
    return np.concatenate([positives_above, negatives_below])[places + len(hits) * positives]


def _mean_auc(positives: Mask, weights: Floats, folds: Codes | None) -> Callable[[Floats], tuple[float, Floats]]:
    """A function from scores to the mean of the folds' AUCs, and DeLong's influence values for it."""
    rare = positives if positives.mean() <= 0.5 else ~positives
    parts = _folds_with_both_classes(folds, positives)
    cells = np.empty(len(positives), np.intp)  # each row's fold, and whether its class is the rare one
    for fold, rows in enumerate(parts):
        cells[rows] = 2 * fold + rare[rows]
    totals = np.bincount(cells, weights)
    shares, by_fold = 1 / (len(parts) * totals[cells]), [(rows, positives[rows], weights[rows]) for rows in parts]

    def of_scores(scores: Floats) -> tuple[float, Floats]:
        placements = np.empty(len(scores))
        for rows, classes, weight in by_fold:
            placements[rows] = _placements(scores[rows], classes, weight)
        centres = np.bincount(cells, weights * placements) / totals
        # The rare class is centred over all folds: a fold's only positive would show no spread about its own AUC.
        centres[1::2] = auc = centres[1::2].mean()
        return float(auc), (placements - centres[cells]) * shares

    return of_scores


def _average_precision(scores: Floats, positives: Mask, weights: Floats) -> tuple[float, Floats]:
    """A row moves the precision at every positive that scores no higher; a positive also adds its own."""
    places, hits, misses = _tallies(scores, positives, weights)
    flagged = (hits + misses)[::-1].cumsum()[::-1]
    precision = hits[::-1].cumsum()[::-1] / flagged
    estimate = float(hits @ precision / hits.sum())
    of_negative = -(hits * precision / flagged).cumsum()
    of_positive = of_negative + (hits / flagged).cumsum() + precision - estimate
    return estimate, np.where(positives, of_positive[places], of_negative[places]) / hits.sum()


def _terms(decisions: Floats, positives: Mask, metric: Metric) -> tuple[Floats, Floats]:
    """Each row's part in the numerator and in the denominator."""
    actual = positives.astype(np.float64)
    denominator = {"precision": decisions, "recall": actual, "f1": (decisions + actual) / 2}[metric]
    return decisions * actual, denominator


def _ratio(numerator: Floats, denominator: Floats, weights: Floats) -> tuple[float, Floats]:
    total = weights @ denominator
    if total == 0:  # A model that flags nothing has a precision of zero, as in scikit-learn.
        return 0.0, np.zeros(len(weights))
    estimate = float(weights @ numerator / total)
    return estimate, (numerator - estimate * denominator) / total
