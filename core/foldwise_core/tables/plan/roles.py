"""A role for each column that describes the lines: from the options, else from a tool, or its name and its values."""

import re
from dataclasses import replace

import numpy as np

from foldwise_core.errors import InputError
from foldwise_core.tables import columns, names, vocabulary
from foldwise_core.tables.columns import Labels, is_fractional, is_numeric
from foldwise_core.tables.decode.dates import are_dates
from foldwise_core.tables.plan.choices import OPTION_OF, Plan
from foldwise_core.tables.plan.quantiles import are_levels, are_scored
from foldwise_core.tables.plan.tools import tool_of
from foldwise_core.tables.table import FILE, Role, Table, listed
from foldwise_core.tables.target import Target

FOLD_LABEL = re.compile(r"(?<![a-z])fold[ _=-]?\d+", re.I)
SINGLE: tuple[Role, ...] = ("target", "fold", "group", "weight", "time")


def with_roles(table: Table, plan: Plan) -> Plan:
    plan = _told(table, plan)
    if table.outputs is None:
        plan = _with_model(table, _with_target(table, _named(table, replace(plan, tool=tool_of(table.columns)))))
        for role in (role for role in SINGLE if len(plan[role]) > 1):
            plan = plan.ignoring(role).casting(role, _distinct(table, plan, role))
    return replace(plan, target=Target(plan["target"][0], table[plan["target"][0]])) if plan["target"] else plan


def _told(table: Table, plan: Plan) -> Plan:
    roles: dict[Role, list[str]] = {}
    for role, option in OPTION_OF.items():
        value = getattr(plan.options, option)
        is_stacked = role == "target" and value and not names.matching([*table.columns, *table.aliases], value)
        if value and not is_stacked and (role, value) != ("scale", "baseline"):
            roles[role] = names.columns_named(table, [value] if isinstance(value, str) else value, option)
    ignored = roles.get("ignored", [])
    for role in (role for role in roles if role != "ignored" and set(roles[role]) & set(ignored)):
        raise InputError(f"{OPTION_OF[role]} and ignore_columns name the same column.", code="invalid_option")
    for name, role in table.fixed.items():
        if role in SINGLE and roles.get(role, [name]) != [name] and name not in ignored:
            detail = f"The {role} came twice: as {listed([name, *roles[role]])}. Leave one out."
            raise InputError(detail, code="invalid_option", option=OPTION_OF[role])
        if name not in ignored + roles.get(role, []):
            roles[role] = [*roles.get(role, []), name]
    return replace(plan, roles=roles, sources=dict.fromkeys(roles, "option"))


def _named(table: Table, plan: Plan) -> Plan:
    """A column whose name suggests a role that an option has filled is left spare."""
    # An id, a segment or a scale may be a fold or a time as well.
    taken = set().union(*(found for role, found in plan.roles.items() if role not in ("id", "segment", "scale")))
    taken.update(names.columns_named(table, plan.options.model_columns or [], "model_columns"))
    for name in (name for name in table.columns if name not in taken):
        of_tool = plan.tool.roles.get(names.key(name))
        role = of_tool or _role_by_name(table, name)
        if names.key(name) in vocabulary.UNSURE_LEVELS and are_scored(plan.options, has_points=True):
            role = "level" if are_levels(table[name]) else role
        if role == "fold" and re.match(r"(Resample|Bootstrap)\d+", columns.cell(table[name], 0)):
            role = "repeat"  # these splits test a row several times
        if role and (of_tool or role == "index" or not plan.tool.is_tuned):
            is_open = role == "ignored" or not (plan.was_told(role) or (role == "repeat" and name in plan["id"]))
            plan = plan.casting(role, [*plan[role], name], "tool" if of_tool else "name") if is_open else plan
    return plan


def _role_by_name(table: Table, name: str) -> Role | None:
    """The values must fit the role: gini_index and T are models where they hold losses."""
    role, key = names.role_of(name), names.key(name)
    if name == FILE or (role is None and not isinstance(table.columns[name], Labels)):
        return None
    if isinstance(column := table[name], Labels):
        if role in (None, "index") and all(map(FOLD_LABEL.match, filter(None, column.names))):
            return "fold"
        if role in (None, "index", "time") and are_dates(column):
            return "time"
        if role == "fold" and len(column.names) > 26 and not any(map(str.isdigit, column.names[-1])):
            return None
        if key == "subject" and not any(map(str.isdigit, "".join(column.names))):
            return "task"
        if role == "model" and all(each.is_bare and each.measure for each in map(names.meaning, column.names)):
            return "measure"
    if role == "level":
        return role if are_levels(column) else None
    if role == "target":
        return "index" if key == "obs" and columns.is_counter(column) else role
    if role in (None, "ignored", "weight", "model") or key.startswith("unnamed") or key.endswith("id"):
        return role
    if is_fractional(column):  # a time only if it starts in order, or looks like years or seconds since 1970
        values = columns.numbers(column)
        is_time = role == "time" and ((np.diff(values[:20]) >= 0).all() or values.min() > 1800)
        return role if is_time else "ignored" if key in ("time", "times") else None
    may_be_model = role in ("time", "horizon", "id") and key not in vocabulary.ROW_IDS | vocabulary.SERIES
    is_flag = table.count(name) == 2 < len(table) and table.values(name) == ["0", "1"]
    return None if is_flag and (may_be_model or re.search(r"([3-9]|\d\d)fold", key)) else role


def _with_target(table: Table, plan: Plan) -> Plan:
    """tidymodels' one column that goes with the row; actual_sales; `price` beside `predicted_price`."""
    # `class` and `label` may be a prediction or a kind of row, so they don't outrank a name such as true_species.
    is_named = any(names.key(name) not in ("class", "label", "response", "outcome") for name in plan["target"])
    if is_named or plan.was_told("target") or plan.options.target_column:
        return plan
    spare = [name for name in plan.spare(table) if name not in (plan.options.model_columns or ())]
    if plan.tool.is_tuned and plan["id"]:
        found = [name for name in spare if name[0] != "." and table.count(name) > 1 and table.follows(name, plan["id"])]
        return plan.casting("target", found, "tool")
    found = names.truths_among(spare)
    if any(names.meaning(name).sense == "prediction" for name in spare):
        found += [name for name in spare if names.key(name) == "correct" and not is_numeric(table[name])]
    return plan.casting("target", plan["target"] + found) if found else plan


def _with_model(table: Table, plan: Plan) -> Plan:
    """A column called `candidate` names the model in a long table, but is a model in a wide one."""
    runs = [name for name in plan["repeat"] if names.key(name) in vocabulary.RUNS and not plan.was_told("repeat")]
    if plan.was_told("model") or plan.tool.is_tuned or not (plan["model"] or runs):
        return plan
    values = [name for name in plan.spare(table) if is_numeric(table[name])]
    has_value = bool(plan["value"]) or any(names.meaning(name).is_bare or names.key(name) == "value" for name in values)
    target = Target("", table[plan["target"][0]]) if plan["target"] else None

    def names_models(name: str) -> bool:
        if is_numeric(table[name]):
            return has_value and 2 * table.count(name) <= len(table)
        return not (target and target.holds(table[name]))

    found = sorted(filter(names_models, plan["model"]), key=lambda name: names.key(name) not in ("model", "modelname"))
    if runs and table.count(*found) == 1 and (has_value or len(values) == 1) and FILE not in table.columns:
        found, plan = runs[:1], plan.casting("repeat", [name for name in plan["repeat"] if name != runs[0]])
    return plan.casting("model", found)


def _distinct(table: Table, plan: Plan, role: Role) -> list[str]:
    """The role's columns, without those that say the same as the first. If several are left, that is a doubt."""
    found = [name for name in plan[role] if table.count(name) > 1] or plan[role][:1]
    if role == "time":
        if not (dated := [name for name in found if names.key(name) not in vocabulary.CLOCK]):
            return sorted(found, key=lambda name: vocabulary.CLOCK.index(names.key(name)))
        found = [name for name in dated if are_dates(table[name])] or dated
    first, *others = sorted(found, key=lambda name: not is_numeric(table[name]))
    if role == "weight" or (role == "target" and is_fractional(table[first])):
        return [first, *(name for name in others if not np.array_equal(*table.matrix([name, first]).T))]
    return [first, *(name for name in others if not (table.follows(name, [first]) and table.follows(first, [name])))]
