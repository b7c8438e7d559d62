"""Columns in sets that hold the same thing: class probabilities, labels, other predictions, or one measure."""

import re
from collections.abc import Sequence

from foldwise_core.measures import MEASURES
from foldwise_core.tables import columns, names, vocabulary
from foldwise_core.tables.plan.choices import Plan
from foldwise_core.tables.plan.classes import class_columns
from foldwise_core.tables.table import FILE, Outputs, Table
from foldwise_core.tables.target import Target


def meaning_in(plan: Plan, name: str) -> names.Meaning:
    """A tool's value column is its prediction, and the target's name in a column's is no model's."""
    meaning = (
        names.Meaning("prediction") if name in plan["value"] and not plan.was_told("value") else names.meaning(name)
    )
    if not plan.target or not meaning.sense:
        return meaning
    return meaning._replace(stem=tuple(word for word in meaning.stem if word not in names.words(plan.target.name)))


def holding(table: Table, plan: Plan, found: Sequence[str]) -> Outputs:
    """These columns, as predictions or else as losses."""
    senses, target, options = {meaning_in(plan, name).sense for name in found}, plan.target, plan.options
    if options.loss == "given" or options.residuals:
        are_predictions = False
    elif target is None:
        are_predictions = senses <= ({"prediction", None} if plan["level"] else {"prediction"})
    elif target.numbers is None and 2 * len(target.classes) > len(table) and columns.is_numeric(table[found[0]]):
        are_predictions = False  # no number predicts a text that each row has its own of, such as a path or an answer
    elif senses == {"undirected"}:  # a `score` predicts numbers or two classes, and grades any other answer
        are_predictions = target.numbers is not None or target.is_binary or not columns.is_numeric(table[found[0]])
    else:
        are_predictions = not senses <= {"loss", "score", "residual"} or bool(options.loss and "residual" not in senses)
    return Outputs(found, found, (), are_predictions)


def kinds_of(table: Table, plan: Plan, found: list[str]) -> list[Outputs]:
    """Where some columns are named as outputs, the rest are features. Otherwise all are outputs."""
    target, kinds = plan.target, []
    if target:
        found = _without_other_targets(target, found)
    if target and plan.options.loss != "given" and (classes := class_columns(table, target, found)):
        models = [re.sub(r"^[\W_]+|[\W_]+$", "", stem) for stem in classes]
        kinds.append(Outputs(models, (), list(classes.values()), are_predictions=True))
        grouped = set(kinds[0].columns)
        found = [name for name in found if name not in grouped]
    sets: dict[tuple[object, ...], list[str]] = {}
    for name, meaning in zip(found, names.meanings(found), strict=True):
        if (meaning.sense or name in plan["value"]) and not (meaning_in(plan, name).stem and names.is_aside(name)):
            is_label = not meaning.measure and _holds_labels(table, plan, name)
            sets.setdefault((meaning.sense, meaning.measure, is_label), []).append(name)
    for part in (part for each in sets.values() for part in _by_variant(each)):
        meaning = meaning_in(plan, part[0])
        # One model of a wide table may be called focal_loss: there a measure takes two columns, or a bare name.
        if plan["model"] or len(part) > 1 or len(found) == 1 or not (meaning.measure and meaning.stem):
            kinds.append(holding(table, plan, part))
    if kinds or not found:
        return kinds
    is_long = bool(plan["model"]) or FILE in table.columns
    found = [name for name in found if not is_long or table.count(name) > 1]  # one value throughout is a setting
    return [holding(table, plan, found)] if found else []


def _holds_labels(table: Table, plan: Plan, name: str) -> bool:
    target = plan.target
    has_classes = target and (target.numbers is None or len(target.classes) <= vocabulary.FEW_CLASSES)
    return bool(target and has_classes and target.holds(table[name]))


def _without_other_targets(target: Target, found: list[str]) -> list[str]:
    """Where the target is true_width, neither true_height nor pred_height is a model."""
    others = [name for name in found if names.is_truth(name)]
    words = {word for name in others for word in names.words(name)} - set(names.words(target.name))
    theirs = [name for name in found if words.intersection(names.words(name)) and names.meaning(name).sense]
    return [name for name in found if name not in others and name not in theirs]


def _by_variant(found: list[str]) -> list[list[str]]:
    """The columns of one measure, split where a model has several: ridge_abs_error beside ridge_squared_error."""
    meanings = names.meanings(found)
    if not meanings[0].measure or len({each.stem for each in meanings}) == len(found):
        return [found]
    variants: dict[tuple[str, ...], list[str]] = {}
    for name, meaning in zip(found, meanings, strict=True):
        variants.setdefault(tuple(word for word in names.words(name) if word not in meaning.stem), []).append(name)
    return list(variants.values())


def likeliest(table: Table, plan: Plan, kinds: list[Outputs]) -> list[Outputs]:
    """Without the sets that only say again what another says: a model's labels, its residuals, or its losses."""
    if len(kinds) < 2:
        return kinds
    options = plan.options
    passed_over = {"prediction"} if options.residuals else {"prediction", "residual"}
    predicted = [each for each in kinds if each.are_predictions]
    measures = [each for each in kinds if not each.are_predictions and _first(plan, each).sense not in passed_over]
    if not plan.target or not predicted:
        is_about_predictions = predicted and options.higher_is_better is None and len(measures) < 2
        return predicted if is_about_predictions else measures or kinds
    predicted = _labels_or_scores(table, plan, plan.target, predicted)
    if options.loss or plan.was_told("target"):
        return predicted
    # Signed errors are no losses, and `se` is a standard error. A score such as dice is of something else.
    measures = [each for each in measures if each.values != ["se"] and not (table.sample(each.values) < 0).any()]
    meanings = [_first(plan, each) for each in measures]
    if any(each.sense == "score" and each.measure not in vocabulary.IN_WORDS for each in meanings):
        return measures + predicted
    return measures if [len(each.models) for each in measures] == [len(predicted[0].models)] else predicted


def _first(plan: Plan, outputs: Outputs) -> names.Meaning:
    return meaning_in(plan, outputs.columns[0])


def _labels_or_scores(table: Table, plan: Plan, target: Target, predicted: list[Outputs]) -> list[Outputs]:
    """Where each model has both, the loss says which to read."""
    labels = [each for each in predicted if each.values and _holds_labels(table, plan, each.values[0])]
    scores = [each for each in predicted if each not in labels]
    scores = [each for each in scores if _first(plan, each).sense != "undirected"] or scores
    if len(labels) != 1 or [len(each.models) for each in scores] != [len(labels[0].models)]:
        return labels + scores
    measure = MEASURES.get(plan.options.loss or "log")
    takes_labels = measure and measure.takes_labels and plan.options.threshold is None
    # PyCaret's and Transformers' score is the probability of whichever label was predicted, so never below half.
    is_confidence = scores[0].values and not (target.is_binary and (table.matrix(scores[0].values) < 0.5).any())
    return labels if takes_labels or is_confidence else scores
