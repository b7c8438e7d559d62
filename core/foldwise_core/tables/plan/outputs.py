"""Which columns hold the models' losses or predictions, and which name the models."""

from collections.abc import Sequence
from dataclasses import replace

from foldwise_core.tables import columns, names
from foldwise_core.tables.plan.choices import Plan
from foldwise_core.tables.plan.derived import derived_columns
from foldwise_core.tables.plan.kinds import holding, kinds_of, likeliest, meaning_in
from foldwise_core.tables.plan.quantiles import Quantiles, are_scored, chosen_quantiles, medians, quantile_columns
from foldwise_core.tables.table import FILE, Outputs, Table


def with_outputs(table: Table, plan: Plan) -> Plan:
    chosen = names.columns_named(table, plan.options.model_columns or [], "model_columns")
    if table.outputs:
        return plan.choosing("option", outputs=_of_arrays(table.outputs, plan, chosen))
    if chosen:
        named = chosen_quantiles(_quantiles(table, plan, chosen), chosen, plan.options)
        plan = plan.choosing("option", outputs=named or holding(table, plan, chosen))
    elif plan.was_told("value"):
        plan = plan.choosing("option", outputs=replace(holding(table, plan, plan["value"]), models=()))
    else:
        plan = _by_name(table, plan)
    if plan.target and plan.outputs.columns and not plan.outputs.are_predictions and not plan.was_told("target"):
        plan = replace(plan.ignoring("target"), target=None)
    return _with_naming(table, plan)


def _of_arrays(outputs: Outputs, plan: Plan, chosen: Sequence[str]) -> Outputs:
    are_predictions = plan.options.loss != "given" and bool(outputs.are_predictions or plan.target)
    taken = set().union(*plan.roles.values())
    if not chosen and taken.isdisjoint(outputs.values):
        return Outputs(outputs.models, outputs.values, outputs.classes, are_predictions)
    kept = [name for name in chosen or outputs.values if name not in taken]
    return Outputs(kept, kept, (), are_predictions)


def _by_name(table: Table, plan: Plan) -> Plan:
    spare = [name for name in plan["value"] + plan.spare(table) if name != FILE and name not in plan.options.where]
    counters = [name for name in spare if columns.is_counter(table[name])]
    found = [name for name in spare if name not in counters and _may_be_output(table, plan, name)]
    if table.partial and any(meaning_in(plan, name).sense for name in found if name not in table.partial):
        found = [name for name in found if name not in table.partial]
    quantiles = _quantiles(table, plan, found)
    of_quantiles = {name for each in quantiles.values() for name in each.values()}
    points = [name for name in found if name not in of_quantiles]
    if derived := derived_columns(table, plan.target, points):
        points = [name for name in points if name not in derived]
    if scored := chosen_quantiles(quantiles, points, plan.options):
        kinds = [scored]
    else:
        kept = {*points, *medians(quantiles, points)}
        kinds = likeliest(table, plan, kinds_of(table, plan, [name for name in found if name in kept]))
        derived += [name for name in found if name in of_quantiles - kept] if quantiles else []
    if counters or derived:
        plan = plan.casting("index", plan["index"] + counters).casting("ignored", plan["ignored"] + derived)
    outputs, *rivals = [each for kind in kinds for each in _laid_out(table, plan, kind)] or [Outputs()]
    return replace(plan, rivals=rivals).choosing("name", outputs=outputs)


def _quantiles(table: Table, plan: Plan, found: Sequence[str]) -> Quantiles:
    if not plan.target or plan.target.numbers is None or plan.target.is_binary or plan.options.loss == "given":
        return {}
    return quantile_columns(table, found, is_told=are_scored(plan.options, has_points=True))


def _may_be_output(table: Table, plan: Plan, name: str) -> bool:
    """Text may be predicted classes, unless the target is numbers."""
    target = plan.target
    if isinstance(table.columns[name], int) or columns.is_numeric(table[name]):
        return True
    is_named = meaning_in(plan, name).sense == "prediction"
    return is_named if target is None else target.numbers is None and (is_named or target.holds(table[name]))


def _laid_out(table: Table, plan: Plan, outputs: Outputs) -> list[Outputs]:
    """Columns are models only where no column or file names the model. Otherwise each is a rival of the others."""
    is_long = bool(plan["model"]) or plan.tool.is_tuned
    if len(outputs.models) == 1:
        is_long |= bool(FILE in table.columns or table.model or not outputs.values)
    elif FILE in table.columns and outputs.values:
        is_long |= all(meaning_in(plan, name).is_bare for name in outputs.values)
    if not is_long:
        return [outputs]
    ones = [slice(at, at + 1) for at in range(len(outputs.models))]
    parts = ({part: getattr(outputs, part)[one] for part in ("values", "classes", "quantiles")} for one in ones)
    return [replace(outputs, models=(), **each) for each in parts]


def _with_naming(table: Table, plan: Plan) -> Plan:
    """Settings name the models as far as the model columns don't, and the files as far as neither does."""
    if plan.was_told("model"):
        return plan
    if plan.tool.is_tuned:
        settings = [name for name in plan.spare(table) if name[0] != "." and name not in ("pred", FILE)]
        plan = plan.casting("tuning", settings, "tool")
    if FILE not in table.columns or FILE not in plan.spare(table) or table.count(FILE) == 1:
        return plan
    models, pairs = table.count(*plan.naming), table.count(FILE, *plan.naming)
    if len(plan.outputs.models) < 2 and pairs == table.count(FILE) and (table.model or models == 1):
        return plan.ignoring("model").casting("model", [FILE])
    if pairs > models and (table.model or plan.tool.is_tuned):
        return plan.casting("model", [FILE, *plan["model"]])
    return plan
