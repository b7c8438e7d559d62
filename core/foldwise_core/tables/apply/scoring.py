"""From predictions to a loss for each line and model. A prediction that is missing gives NaN."""

from collections.abc import Iterable

import numpy as np

from foldwise_core.evidence import Array, Floats
from foldwise_core.measures import MEASURES, Measure
from foldwise_core.tables import cells, columns
from foldwise_core.tables.plan import Plan
from foldwise_core.tables.plan.measure import class_spoken_of
from foldwise_core.tables.plan.quantiles import levels_in
from foldwise_core.tables.table import Table
from foldwise_core.tables.target import Target, places


def scored(table: Table, plan: Plan, notes: list[str]) -> Floats:
    """Lines x outputs: losses, or what a metric that is no mean of rows is computed from."""
    if plan.target:
        values = _SCORERS[plan.form](table, plan, plan.target, MEASURES[plan.loss], notes)
        notes += filter(None, [MEASURES[plan.loss].note(values)])
    else:
        values = table.matrix(plan.outputs.values)
    if plan.form == "residuals":
        values = MEASURES[plan.loss].score_rows(values, np.zeros((1, 1)), plan.options)
    return values / table.matrix(plan["scale"]) if plan["scale"] else values


def truth_of(plan: Plan, target: Target) -> Array:
    """Each line's true value as the measure takes it: a number, its class's place, or whether that is the positive."""
    if plan.form in ("numbers", "quantiles"):
        return columns.numbers(target.column)
    if plan.form == "one class" or MEASURES[plan.loss].takes == "decisions":
        return np.asarray(target.places([plan.positive_class or ""]) == 0)
    return target.places(target.classes).astype(np.intp)


def class_scores(table: Table, plan: Plan, name: str) -> Floats:
    """Lines x outputs: the probability of this class."""
    if not plan.options.logits:
        return table.matrix([group[name] for group in plan.outputs.classes])
    return np.stack([_probabilities(table, plan, each)[:, list(each).index(name)] for each in plan.outputs.classes]).T


def _of_numbers(table: Table, plan: Plan, target: Target, measure: Measure, _: list[str]) -> Floats:
    predicted = table.matrix(plan.outputs.values)
    predicted = _expit(predicted) if plan.options.logits else predicted
    return measure.score_rows(truth_of(plan, target)[:, None], predicted, plan.options)


def _of_quantiles(table: Table, plan: Plan, target: Target, measure: Measure, notes: list[str]) -> Floats:
    truth = truth_of(plan, target)[:, None]
    if plan["level"]:
        return measure.function(truth, table.matrix(plan.outputs.values), levels_in(table[plan["level"][0]])[:, None])
    groups = plan.outputs.quantiles
    notes.append(f"Scored the quantiles {', '.join(map(str, sorted(groups[0])))} of each forecast.")
    losses = (measure.function(truth, table.matrix(list(each.values())), np.array(list(each))) for each in groups)
    return np.stack([each.mean(axis=1) for each in losses]).T


def _of_labels(table: Table, plan: Plan, target: Target, measure: Measure, notes: list[str]) -> Floats:
    predicted, truth = [columns.labelled(table[name]) for name in plan.outputs.values], truth_of(plan, target)[:, None]
    if measure.takes == "decisions":
        decided = _side_by_side((places(each, [plan.positive_class or ""]) + 1 for each in predicted), table, plan)
        return measure.score_rows(truth, decided, plan.options)
    spellings = dict.fromkeys(name for each in predicted for name in each.names if name not in cells.GAPS)
    classes = list(dict.fromkeys([*target.classes, *map(cells.class_key, spellings)]))
    if len(classes) > len(target.classes):
        notes.append("Some predicted labels are no class of the target, and count as wrong.")
    decided = _side_by_side((places(each, classes) for each in predicted), table, plan)
    return measure.score_rows(truth, decided, plan.options)


def _side_by_side(found: Iterable[Floats], table: Table, plan: Plan) -> Floats:
    """Lines x outputs. Unlike numpy.stack, it holds only one of the columns at a time."""
    matrix = np.empty((len(table), len(plan.outputs.values)), order="F")
    for at, column in enumerate(found):
        matrix[:, at] = column
    return matrix


def _of_classes(table: Table, plan: Plan, target: Target, measure: Measure, _: list[str]) -> Floats:
    """From a value for each class. A metric of scores gets the true class's here, and all from `class_scores`."""
    classes = list(dict.fromkeys([*target.classes, *(name for group in plan.outputs.classes for name in group)]))
    place, truth = {name: float(at) for at, name in enumerate(classes)}, truth_of(plan, target)

    def of_one(group: dict[str, str]) -> Floats:
        values = table.matrix(list(group.values())) if measure.takes == "scores" else _probabilities(table, plan, group)
        own = np.array([place[name] for name in group])
        if measure.score_classes:
            losses = measure.score_classes(own.argsort()[truth], values)
        else:
            losses = measure.score_rows(truth, own[values.argmax(axis=1)], plan.options)
        return np.where(np.isfinite(values.sum(axis=1)), losses, np.nan)

    return np.stack(list(map(of_one, plan.outputs.classes))).T


def _of_one_class(table: Table, plan: Plan, target: Target, measure: Measure, _: list[str]) -> Floats:
    options, positive = plan.options, plan.positive_class or ""
    if plan.outputs.classes:
        values = class_scores(table, plan, positive)
    else:
        values = table.matrix(plan.outputs.values)
        values = _expit(values) if options.logits and measure.takes != "scores" else values
        if class_spoken_of(plan, target) not in (None, positive):
            values = -values if measure.takes == "scores" else 1 - values
    if not np.isfinite(values.sum()):
        values = np.where(np.isfinite(values), values, np.nan)
    if measure.takes_labels:
        values = np.where(np.isnan(values), np.nan, values >= (0.5 if options.threshold is None else options.threshold))
    return measure.score_rows(truth_of(plan, target)[:, None] * 1.0, values, options)


_SCORERS = {
    "numbers": _of_numbers,
    "quantiles": _of_quantiles,
    "labels": _of_labels,
    "classes": _of_classes,
    "one class": _of_one_class,
}


def _probabilities(table: Table, plan: Plan, group: dict[str, str]) -> Floats:
    values = table.matrix(list(group.values()))
    if plan.options.logits:
        values = np.exp(values - values.max(axis=1, keepdims=True))
        values /= values.sum(axis=1, keepdims=True)
    return values


def _expit(logits: Floats) -> Floats:
    probabilities: Floats = 1 / (1 + np.exp(-logits))
    return probabilities
