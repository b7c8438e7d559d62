"""Which columns hold the models' losses or predictions. Where some are named as such, the rest are features."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from foldwise_core.measures import MEASURES
from foldwise_core.tables import columns, names, vocabulary
from foldwise_core.tables.plan.choices import Plan
from foldwise_core.tables.plan.classes import class_columns
from foldwise_core.tables.plan.derived import derived_columns
from foldwise_core.tables.table import FILE, Outputs, Table


def with_outputs(table: Table, plan: Plan) -> Plan:
    chosen = names.columns_named(table, plan.options.model_columns or [], "model_columns")
    if table.outputs:
        return plan.choosing("option", outputs=_of_arrays(table.outputs, plan, chosen))
    if chosen or plan.was_told("value"):
        outputs = _holding(table, plan, chosen or plan["value"])
        plan = plan.choosing("option", outputs=outputs if chosen else replace(outputs, models=()))
    else:
        plan = plan.casting(
            "index", plan["index"] + [name for name in plan.spare(table) if columns.is_counter(table[name])]
        )
        found = [
            name for name in plan["value"] + plan.spare(table) if name != FILE and _may_be_output(table, plan, name)
        ]
        plan = plan.casting("ignored", plan["ignored"] + (derived := derived_columns(table, plan.target, found)))
        kinds = _likeliest(table, plan, _kinds(table, plan, [name for name in found if name not in derived]))
        outputs, *rivals = [each for kind in kinds for each in _laid_out(table, plan, kind)] or [Outputs()]
        plan = replace(plan, rivals=rivals).choosing("name", outputs=outputs)
    if plan.outputs.columns and not plan.outputs.are_predictions and not plan.was_told("target"):
        plan = replace(plan.ignoring("target"), target=None)
    return _with_naming(table, plan)


def _of_arrays(outputs: Outputs, plan: Plan, chosen: Sequence[str]) -> Outputs:
    taken = set().union(*plan.roles.values())
    if chosen or not taken.isdisjoint(outputs.values):
        kept = [name for name in chosen or outputs.values if name not in taken]
        outputs = Outputs(kept, kept, are_predictions=outputs.are_predictions)
    return replace(
        outputs, are_predictions=plan.options.loss != "given" and bool(outputs.are_predictions or plan.target)
    )


def _may_be_output(table: Table, plan: Plan, name: str) -> bool:
    if isinstance(column := table[name], columns.Labels) and not columns.is_numeric(column):
        is_prediction = _meaning(plan, name).sense == "prediction" and not (
            plan.target and plan.target.numbers is not None
        )
        return is_prediction or bool(plan.target and plan.target.holds(column))
    return name not in plan.options.where


def _meaning(plan: Plan, name: str) -> names.Meaning:
    """The target's name in a column's is no model's."""
    found = names.Meaning("prediction") if name in plan["value"] and not plan.was_told("value") else names.meaning(name)
    known = names.words(plan.target.name) if plan.target and found.sense else ()
    return found._replace(stem=tuple(word for word in found.stem if word not in known)) if known else found


def _holding(table: Table, plan: Plan, found: Sequence[str]) -> Outputs:
    """These columns, as predictions or as losses. Beside numbers or two classes, a `score` predicts them."""
    senses, target = {_meaning(plan, name).sense for name in found}, plan.target
    if target is None:
        are_predictions = senses == {"prediction"}
    elif senses == {"undirected"}:
        are_predictions = target.numbers is not None or target.is_binary or not columns.is_numeric(table[found[0]])
    else:
        are_predictions = not senses <= {"loss", "score", "residual"} or (
            plan.options.loss and "residual" not in senses
        )
    return Outputs(
        found, found, (), bool(are_predictions) and plan.options.loss != "given" and not plan.options.residuals
    )


def _kinds(table: Table, plan: Plan, found: list[str]) -> list[Outputs]:
    """The columns in sets that hold the same thing: class probabilities, labels, other predictions, each measure."""
    classes = class_columns(table, plan.target, found) if plan.target and plan.options.loss != "given" else {}
    grouped = {name for group in classes.values() for name in group.values()}
    found = [name for name in found if name not in grouped and not _is_of_another_target(table, plan, name)]
    sets: dict[tuple[object, ...], list[str]] = {}
    for name, meaning in zip(found, names.meanings(found), strict=True):
        if (meaning.sense or name in plan["value"]) and not (meaning.stem and names.is_aside(name)):
            is_label = bool(
                plan.target and not meaning.measure and _are_classes(plan) and plan.target.holds(table[name])
            )
            sets.setdefault((meaning.sense, meaning.measure, is_label), []).append(name)
    named = [part for each in sets.values() for part in _by_variant(each)]
    if not plan["model"]:  # one model of a wide table may be called focal_loss: a measure takes two, or a bare name
        is_lone = [len(each) == 1 < len(found) and all(_meaning(plan, each[0])[1:]) for each in named]
        named = [each for each, flag in zip(named, is_lone, strict=True) if not flag]
    if not named and not classes:
        is_long = bool(plan["model"]) or FILE in table.columns
        named = [[name for name in found if not is_long or table.count(name) > 1] or found] if found else []
    models = [re.sub(r"^[\W_]+|[\W_]+$", "", stem) for stem in classes]
    return [Outputs(models, (), list(classes.values()), True)] * bool(classes) + [
        _holding(table, plan, each) for each in named
    ]


def _are_classes(plan: Plan) -> bool:
    return bool(plan.target and (plan.target.numbers is None or len(plan.target.classes) <= vocabulary.FEW_CLASSES))


def _is_of_another_target(table: Table, plan: Plan, name: str) -> bool:
    """As pred_height is, where the target is true_width and true_height is there too."""
    if not plan.target or names.meaning(name).sense != "prediction":
        return bool(plan.target) and names.is_truth(name)
    own = set(names.words(name)) - set(names.words(plan.target.name))
    return any(own.intersection(names.words(each)) for each in list(table.columns)[:100] if names.is_truth(each))


def _by_variant(found: list[str]) -> list[list[str]]:
    """The columns of one measure, split where a model has several: ridge_abs_error beside ridge_squared_error."""
    meanings = names.meanings(found)
    if not meanings[0].measure or len({each.stem for each in meanings}) == len(found):
        return [found]
    variants: dict[tuple[str, ...], list[str]] = {}
    for name, meaning in zip(found, meanings, strict=True):
        variants.setdefault(tuple(word for word in names.words(name) if word not in meaning.stem), []).append(name)
    return list(variants.values())


def _likeliest(table: Table, plan: Plan, kinds: list[Outputs]) -> list[Outputs]:
    """Without the sets that only say again what another says: a model's labels, its residuals, or its losses."""
    options, target = plan.options, plan.target
    senses = {each.columns[0]: _meaning(plan, each.columns[0]).sense for each in kinds}
    predicted = [each for each in kinds if each.are_predictions]
    measures = [each for each in kinds if not each.are_predictions and senses[each.columns[0]] != "prediction"]
    if not options.residuals:
        measures = [each for each in measures if senses[each.columns[0]] != "residual"] or measures * (not predicted)
    if not target or not predicted:
        return predicted if predicted and options.higher_is_better is None and not measures[1:] else measures or kinds
    labels = [each for each in predicted if each.values and _are_classes(plan) and target.holds(table[each.values[0]])]
    scores = [each for each in predicted if each not in labels]
    scores = [each for each in scores if senses[each.columns[0]] != "undirected"] or scores
    predicted = labels + scores
    if len(labels) == len(scores) == 1 and len(labels[0].models) == len(scores[0].models):
        decides = options.loss in MEASURES and MEASURES[options.loss].takes == "decisions" and options.threshold is None
        # PyCaret's and Transformers' score is the probability of whichever label was predicted, so never below half.
        is_confidence = scores[0].values and (not target.is_binary or not (table.matrix(scores[0].values) < 0.5).any())
        predicted = labels if decides or is_confidence else scores
    # One loss that the user worked out comes first, unless they named a loss or the target. `se` is a standard error.
    measures = [each for each in measures if each.values != ["se"] and not np.any(table.sample(each.values) < 0)]
    if any(
        senses[each.values[0]] == "score" and names.meaning(each.values[0]).measure not in vocabulary.IN_WORDS
        for each in measures
    ):
        return (
            predicted if options.loss or plan.was_told("target") else measures + predicted
        )  # no loss of those predictions
    is_whole = len(measures) == 1 and len(measures[0].models) == len(predicted[0].models)
    return measures if is_whole and not options.loss and not plan.was_told("target") else predicted


def _laid_out(table: Table, plan: Plan, outputs: Outputs) -> list[Outputs]:
    """Columns are models only where no column names the model. Otherwise each is a rival of the others."""
    is_bare = not outputs.classes and all(_meaning(plan, name).is_bare for name in outputs.values)
    is_long = plan["model"] or plan.tool.is_tuned or (is_bare and FILE in table.columns)
    if is_long or (len(outputs.models) == 1 and (FILE in table.columns or table.model or outputs.classes)):
        ones = [slice(at, at + 1) for at in range(len(outputs.models))]
        return [Outputs((), outputs.values[one], outputs.classes[one], outputs.are_predictions) for one in ones]
    return [outputs]


def _with_naming(table: Table, plan: Plan) -> Plan:
    """Settings name the models as far as the model columns don't, and the files as far as neither does."""
    if plan.tool.is_tuned and not plan.was_told("model"):
        plan = plan.casting(
            "tuning", [name for name in plan.spare(table) if name[0] != "." and name not in ("pred", FILE)], "tool"
        )
    if FILE not in plan.spare(table) or plan.was_told("model") or table.count(FILE) == 1:
        return plan
    models, pairs = table.count(*plan.naming), table.count(FILE, *plan.naming)
    if len(plan.outputs.models) < 2 and pairs == table.count(FILE) and (table.model or models == 1):
        return plan.ignoring("model").casting("model", [FILE])
    return (
        plan.casting("model", [FILE, *plan["model"]])
        if pairs > models and (table.model or plan.tool.is_tuned)
        else plan
    )
