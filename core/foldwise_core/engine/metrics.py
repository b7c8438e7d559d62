"""Metrics that are no mean of rows, made to look like one.

To first order a metric's error is the weighted mean of each row's influence on it, so the designs can
treat influence values as they treat centred losses.

AUC is the mean of the folds' AUCs, as in `cross_val_score`. The others are computed once over all rows:
in a fold with few positives they are biased or undefined, and averaging folds keeps that bias while the
band shrinks.
"""

from functools import partial

import numpy as np

from foldwise_core.engine import rankings
from foldwise_core.engine.parallel import each, stage
from foldwise_core.errors import InputError
from foldwise_core.evidence import Codes, Evidence, Floats, Mask
from foldwise_core.indexing import spans
from foldwise_core.options import RANKING_METRICS, Metric

FEWEST_OF_A_CLASS = 5
CELLS = 2**15
"""So many values at a time keep all that is worked out from them in the cache."""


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
    if metric == "auc":
        of_models = rankings.mean_auc(positives, weights, evidence.folds)
    elif metric == "average_precision":
        of_models = rankings.average_precision(positives, weights)
    else:
        of_models = partial(_ratio, actual=positives.astype(np.float64), weights=weights, metric=metric)
    rows, models = evidence.values.shape
    estimates, values = np.empty(models), np.empty((models, rows))

    def fill(span: slice) -> None:
        estimates[span], found = of_models(np.ascontiguousarray(evidence.values.T[span]))
        np.multiply(found, rows, out=values[span])

    with stage(0, 0):
        # Sorting a value takes about as long as some hundreds of multiplications.
        list(each(fill, spans(models, CELLS // rows), cost=500 * values.size * (metric in RANKING_METRICS)))
    return estimates.clip(0, 1), values.T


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


def _ratio(decisions: Floats, actual: Floats, weights: Floats, metric: Metric) -> tuple[Floats, Floats]:
    """Precision, recall and F1 are the hits over a sum of rows. `decisions` is models x rows."""
    hits = decisions * actual
    parts = decisions if metric == "precision" else actual if metric == "recall" else (decisions + actual) / 2
    totals = np.vecdot(parts, weights)[..., None]
    totals[totals == 0] = np.inf  # A model that flags nothing has a precision of zero, as in scikit-learn.
    estimates = np.vecdot(hits, weights)[:, None] / totals
    hits -= estimates * parts
    return estimates[:, 0], np.divide(hits, totals, out=hits)
