"""Metrics that are no mean of rows, made to look like one.

To first order a metric's error is the weighted mean of each row's influence on it, so the designs can
treat influence values as they treat centred losses.
"""

import numpy as np

from foldwise_core.engine.numerics.parallel import in_strips
from foldwise_core.errors import InputError
from foldwise_core.evidence import Codes, Evidence, Floats, Mask
from foldwise_core.measures import METRICS
from foldwise_core.measures.metrics import Truth

FEWEST_OF_A_CLASS = 5


def check(evidence: Evidence, name: str) -> None:
    """Refuse classes too small for the metric to have a standard error."""
    unit = "rows" if evidence.groups is None else "groups"
    for label, members in _classes(evidence, name).items():
        if (count := _count(members, evidence.groups)) < FEWEST_OF_A_CLASS:
            raise InputError(
                f"{name} needs at least {FEWEST_OF_A_CLASS} {unit} with a {label} label, and there "
                f"{'is' if count == 1 else 'are'} {count}. Send more rows, or check target_column and "
                "positive_class.",
                code="too_few_rows",
            )


def effective_rows(evidence: Evidence, name: str) -> int:
    """The rows, or groups, of the rarest class that the metric needs: they carry its variance."""
    return min(_count(rows, evidence.groups) for rows in _classes(evidence, name).values())


def trials(evidence: Evidence, name: str) -> Floats:
    """For each model, how many independent trials would give a proportion about the same noise."""
    return np.full(len(evidence.models), METRICS[name].trials(_truth(evidence), evidence.values))


def influence(evidence: Evidence, name: str) -> tuple[Floats, Floats]:
    """Each model's metric, and rows x models influence values whose weighted mean is zero."""
    of_models, (rows, models) = METRICS[name].influence(_truth(evidence)), evidence.values.shape
    estimates, values = np.empty(models), np.empty((models, rows))

    def fill(some: slice) -> None:
        estimates[some], found = of_models(np.ascontiguousarray(evidence.values.T[some]))
        np.multiply(found, rows, out=values[some])

    # Sorting a value is worth some hundreds of multiplications.
    list(in_strips(fill, models, rows, cost_of_one=500, least=min(4, 2**18 // rows)))
    return estimates, values.T


def mean_influence(evidence: Evidence, name: str) -> tuple[Floats, Floats]:
    """The same for the mean of the segments' metrics."""
    values, estimates = np.empty(evidence.values.shape), []
    for rows in evidence.segment_rows():
        estimate, values[rows] = influence(evidence.take(rows), name)
        estimates.append(estimate)
    return np.mean(estimates, axis=0), values


def _truth(evidence: Evidence) -> Truth:
    if evidence.positives is None:
        raise InputError(
            "This metric needs the true classes and each model's predictions, not losses.",
            code="missing_option",
            option="target_column",
        )
    weights = np.ones(len(evidence.values)) if evidence.weights is None else evidence.weights / evidence.weights.mean()
    return Truth(evidence.positives, weights, evidence.folds, evidence.groups)


def _classes(evidence: Evidence, name: str) -> dict[str, Mask]:
    positives = _truth(evidence).positives
    return {"positive": positives} | ({} if METRICS[name].of_positives_alone else {"negative": ~positives})


def _count(rows: Mask, groups: Codes | None) -> int:
    return int(np.count_nonzero(rows if groups is None else np.bincount(groups[rows])))
