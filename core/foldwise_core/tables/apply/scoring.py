"""From predictions to a loss for each line and model. A prediction that is missing gives NaN."""

import numpy as np

from foldwise_core.evidence import Floats
from foldwise_core.measures import MEASURES, Measure
from foldwise_core.tables.plan import Plan
from foldwise_core.tables.plan.measure import class_spoken_of
from foldwise_core.tables.table import Table
from foldwise_core.tables.target import Target, places


def scored(table: Table, plan: Plan, notes: list[str]) -> Floats:
    """Lines x outputs: losses, or for a metric that is no mean of rows, scores or decisions."""
    if plan.target:
        values = _against(table, plan, plan.target, MEASURES[plan.loss], notes)
        notes += filter(None, [MEASURES[plan.loss].note(values)])
    else:
        values = table.matrix(plan.outputs.values)
    if plan.form == "residuals":
        values = MEASURES[plan.loss].score_rows(values, np.zeros((1, 1)), plan.options)
    return values / table.matrix(plan["scale"]) if plan["scale"] else values


def _against(table: Table, plan: Plan, target: Target, measure: Measure, notes: list[str]) -> Floats:
    outputs, options = plan.outputs, plan.options
    if plan.form == "numbers" and target.numbers is not None:
        predicted = table.matrix(outputs.values)
        return measure.score_rows(target.numbers[:, None], _expit(predicted) if options.logits else predicted, options)
    if plan.form == "labels":
        classes = target.classes if measure.is_mean else [plan.positive_class or ""]
        decided = np.stack([places(table[name], classes) for name in outputs.values]).T
        if measure.is_mean and (decided < 0).any():
            notes.append("Some predicted labels are no class of the target, and count as wrong.")
        return measure.score_rows(target.places(classes)[:, None] + 1, decided + 1, options)
    if plan.form == "classes":
        return np.stack([_of_classes(table, plan, target, measure, group) for group in outputs.classes]).T
    positive = plan.positive_class or ""
    if outputs.classes:
        values = np.stack(
            [_probabilities(table, plan, each)[:, list(each).index(positive)] for each in outputs.classes]
        ).T
    else:
        values = table.matrix(outputs.values)
        values = _expit(values) if options.logits and measure.takes != "scores" else values
        if class_spoken_of(plan, target) not in (None, positive):
            values = -values if measure.takes == "scores" else 1 - values
    if not np.isfinite(values.sum()):
        values = np.where(np.isfinite(values), values, np.nan)
    if measure.takes == "decisions":
        values = np.where(np.isnan(values), np.nan, values >= (0.5 if options.threshold is None else options.threshold))
    return measure.score_rows(target.places([positive])[:, None] + 1, values, options)


def _of_classes(table: Table, plan: Plan, target: Target, measure: Measure, group: dict[str, str]) -> Floats:
    truth = target.places(list(group))
    values = table.matrix(list(group.values())) if measure.takes == "scores" else _probabilities(table, plan, group)
    if measure.score_classes:
        losses = measure.score_classes(truth.astype(np.intp), values)
    else:
        losses = measure.score_rows(truth, values.argmax(axis=1) * 1.0, plan.options)
    return np.where(np.isfinite(values).all(axis=1), losses, np.nan)


def _probabilities(table: Table, plan: Plan, group: dict[str, str]) -> Floats:
    values = table.matrix(list(group.values()))
    if plan.options.logits:
        values = np.exp(values - values.max(axis=1, keepdims=True))
        values /= values.sum(axis=1, keepdims=True)
    return values


def _expit(logits: Floats) -> Floats:
    probabilities: Floats = 1 / (1 + np.exp(-logits))
    return probabilities
