"""Doubts about which columns are the models'."""

from collections.abc import Iterator, Sequence

import numpy as np

from foldwise_core.evidence import Floats, Mask
from foldwise_core.tables import columns, names, vocabulary
from foldwise_core.tables.asking import Doubt
from foldwise_core.tables.columns import is_fractional, is_numeric
from foldwise_core.tables.doubts.resemblance import SOME, correlations, is_balanced, likely_targets, unexplained
from foldwise_core.tables.plan import Plan
from foldwise_core.tables.plan.choices import OPTION_OF
from foldwise_core.tables.plan.roles import SINGLE
from foldwise_core.tables.table import FILE, Outputs, Table, listed, quoted

FAR = 4
"""A prediction's squared error is not this many times both the target's variance and the best model's."""


def several_for_a_role(table: Table, plan: Plan) -> Doubt | None:
    for role, found in ((role, plan[role]) for role in SINGLE if len(plan[role]) > 1):
        if not all(names.key(name) in vocabulary.CLOCK for name in found):
            pairs = [
                {"target_column": one, "value_column": other}
                for one in found[:2]
                for other in found[:2]
                if one != other
            ]
            ways = {OPTION_OF[role]: found} if plan.outputs.columns else {"together": pairs}
            return Doubt(f"ambiguous_{role}", f"Any of {listed(found)} could be the {role}.", **ways)
    return None


def no_outputs(table: Table, plan: Plan) -> Doubt | None:
    if plan.outputs.columns:
        return None
    roles = [f"{quoted(name)} is the {role}" for role in OPTION_OF if role != "ignored" for name in plan[role]]
    cause = f"No column of {table.name} holds losses or predictions ({'; '.join(roles[:8]) or 'there is only text'})."
    parts = sorted((name for name in list(table.columns)[:10] if is_balanced(table, name)), key=table.count)
    melted = [{"model_column": name, "value_column": value} for name in parts[:1] for value in plan["target"]]
    remedy = "Each model needs a column of numbers, or of predictions beside their target."
    return Doubt("no_models", cause, remedy, together=melted, target_column=likely_targets(table, plan))


def unnamed_model_column(table: Table, plan: Plan) -> Doubt | None:
    """A long table whose model column has an unfamiliar name must not pass for many rows of one model."""
    if (
        len(plan.outputs.models) > 1
        or not plan.outputs.columns
        or table.count(*plan.naming) > 1
        or plan.was_told("model")
    ):
        return None
    if any(table.count(name) == len(table) for name in plan["id"] + plan["time"]):
        return None
    guessed = plan["id"] * (plan.sources.get("id") == "values") + plan["group"] * (not plan.was_told("group"))
    unused = [
        name for name in plan["ignored"] if names.role_of(name) == "group" and name not in plan.options.ignore_columns
    ]
    settings = [name for name in plan.spare(table)[:20] if name not in plan.options.where]
    for name in (
        name
        for name in guessed + unused + settings
        if is_balanced(table, name) and table.count(name) ** 2 <= 2 * len(table)
    ):
        cause = f"{quoted(name)} cuts the lines into equal parts ({listed(table.values(name), 4)})."
        ways = {"series_column" if plan["time"] else "fold_column": [name], "ignore_columns": [name]}
        return (
            Doubt("ambiguous_model", cause, model_column=[name], **ways)
            if names.key(name) not in vocabulary.STEPS
            else None
        )
    return None


def rival_outputs(table: Table, plan: Plan) -> Doubt | None:
    """Another measure, under a known name or as any other fraction that each model has its own of."""
    kinds = [plan.outputs, *plan.rivals]
    if plan.naming and not (plan.outputs.are_predictions or plan.outputs.models or plan.was_told("outputs")):
        others = [
            name
            for name in plan.spare(table)[:40]
            if not names.meaning(name).sense and not names.mentions(name, vocabulary.ASIDES)
        ]
        others = [
            name for name in others if is_fractional(table[name]) and not any(name in each.values for each in kinds)
        ]
        kinds += [
            Outputs((), [name])
            for name in others
            if not table.follows(name, plan.key) and not table.follows(name, plan.naming)
        ]
    if len(kinds) < 2:
        return None
    return Doubt(
        "ambiguous_models" if plan.outputs.models[1:] else "ambiguous_value",
        f"{listed(each.columns[0] for each in kinds)} hold different things, and any could be what to compare.",
        value_column=[each.values[0] for each in kinds if len(each.values) == 1],
        model_columns=[list(each.values) for each in kinds if len(each.values) > 1],
        ignore_columns=[
            [name for other in kinds if other != each for name in other.columns] for each in kinds if each.classes
        ],
    )


def odd_columns(table: Table, plan: Plan) -> Doubt | None:
    """Among columns that nothing names as outputs, those whose name or values set them apart from the rest."""
    found = list(plan.outputs.values)
    if (
        plan.was_told("outputs")
        or len(found) < 2
        or not is_numeric(table[found[0]])
        or all(names.meaning(name).sense for name in found)
    ):
        return None
    causes: dict[str, str] = {}
    for cause, flags in _oddities(table, plan, found):
        for name in (found[at] for at in np.flatnonzero(flags & ~flags.all())):
            if names.is_aside(name) or not names.mentions(name, vocabulary.FAMILIES):
                causes.setdefault(name, cause)
    if not (odd := [name for name in found if name in causes]):
        return None
    return Doubt(
        "odd_column",
        "; ".join(f"{quoted(name)} {causes[name]}" for name in odd[:4]) + ("; and so on." if odd[4:] else "."),
        fold_column=[
            name
            for name in odd
            if not odd[1:] and not plan["fold"] and table.count(name) > 2 and is_balanced(table, name)
        ],
        weight_column=[name for name in odd if names.mentions(name, vocabulary.WEIGHTS | vocabulary.LENGTHS)],
        target_column=likely_targets(table, plan, odd),
        ignore_columns=[odd],
        model_columns=[found],
    )


def _oddities(table: Table, plan: Plan, found: Sequence[str]) -> Iterator[tuple[str, Mask]]:
    some, target = table.sample(found, SOME), plan.target
    yield "is named like a feature or a target", np.array(list(map(names.is_variable, found)))
    if (asides := np.array(list(map(names.is_aside, found)))).any():
        yield (
            "is named like a weight, a timing or a spread",
            asides & ~(correlations(some, some[:, ~asides].sum(axis=1)) > 0.4),
        )
    low, high, is_whole = np.fmin.reduce(some), np.fmax.reduce(some), ~columns.has_fractions(some)
    is_inside = (low > -0.001) & (high < 1.001)
    if target and target.numbers is not None and not target.is_binary:
        errors = unexplained(some, truth := target.numbers[columns.stride(len(table), SOME)])
        yield f"lies far from {quoted(target.name)}", (low < high) & (errors > FAR * max(1, np.fmin.reduce(errors)))
        if is_whole.any():
            is_foreign = np.isin(some, truth, invert=True).mean(axis=0) > 0.1
            is_unlike = is_whole | (2 * is_whole.sum() > len(found))
            yield f"holds other values than {quoted(target.name)}", (low < high) & is_foreign & is_unlike & (errors > 1)
        return
    yield (
        "holds whole numbers that the others don't",
        is_whole & (~is_inside | ((low < high) & (2 * is_whole.sum() <= len(found)))),
    )
    yield (
        "is outside 0 to 1, where the others are",
        ~is_inside & (2 * is_inside.sum() > len(found)) & (is_whole | bool(target)),
    )
    yield (
        "rises in even steps",
        (low < high) & (np.ptp(np.diff(some[:20], axis=0), axis=0) < 1e-9 * high) if len(some) > 4 else low > high,
    )
    sizes = np.abs(some).mean(axis=0) / np.sort(np.abs(some).mean(axis=0))[(len(found) - 1) // 2]
    are_alike = np.count_nonzero((sizes > 0.2) & (sizes < 5)) > len(found) / 2
    yield (
        "lies far from the other columns",
        ((sizes < 0.02) | (sizes > 50)) & are_alike & (low < high) & (low > 0.1 * high),
    )
    if plan.sources.get("higher_is_better") == "values" and len(some) >= 40:
        skews = np.mean(((some - some.mean(axis=0)) / some.std(axis=0)) ** 3, axis=0)
        yield (
            "would win, but has no long tail as the others have",
            (sizes == sizes.min()) & (skews < 0.4) & (np.median(skews) > 1),
        )


def models_left_out(table: Table, plan: Plan) -> Doubt | None:
    """A column beside the named ones, or with a role's name such as `W` or `time`, that could be a model too."""
    found = plan.outputs.columns
    if plan.was_told("outputs") or not (found and (plan.outputs.models or plan["model"] == [FILE])):
        return None
    unsure = [name for role in ("weight", "time") for name in plan[role] if not plan.was_told(role)] + plan["ignored"]
    unsure = [
        name for name in unsure if names.key(name) in vocabulary.UNSURE and name not in plan.options.ignore_columns
    ]
    spare = [
        name
        for name in plan.spare(table)[:100]
        if not (names.meaning(name).is_bare or names.is_aside(name) or names.is_truth(name))
    ]
    spare = [name for name in spare if names.meaning(name).sense != "prediction" and name not in plan.options.where]
    if not (left_out := [name for name in unsure + spare if _is_like_a_model(table, plan, name, name in unsure)]):
        return None
    return Doubt(
        "odd_column",
        f"{listed(left_out)} could be compared as well as {listed(found, 3)}.",
        model_columns=[[name for name in table.columns if name in left_out or name in found]]
        * bool(plan.outputs.models),
        value_column=left_out * (not plan.outputs.models),
        weight_column=[name for name in left_out if name in plan["weight"]],
        ignore_columns=[left_out],
    )


def _is_like_a_model(table: Table, plan: Plan, name: str, has_role: bool) -> bool:
    target, found = plan.target, plan.outputs.columns[:30]
    if not is_numeric(table[name]) or not is_numeric(table[found[0]]):
        return bool(
            target
            and plan.form == "labels"
            and len(found) > 1
            and not names.meaning(name).sense
            and target.holds(table[name])
        )
    some: Floats = table.sample([name, *found], SOME)
    own, others = some[:, 0], some[:, 1:]
    is_same_kind = bool(plan.outputs.models) and is_fractional(own) == is_fractional(others[:, 0])
    if is_same_kind and names.mentions(name, vocabulary.FAMILIES) and not names.meaning(name).sense:
        return True
    if target and target.numbers is not None and not plan.outputs.classes:
        errors = unexplained(some, target.numbers[columns.stride(len(table), SOME)])
        return bool(0 < errors[0] < 0.8 and (has_role or len(found) == 1))
    gaps, spreads = np.abs(np.sort(own)[:, None] - np.sort(others, axis=0)), np.abs(others - others.mean(axis=0))
    has_their_quantiles = (gaps.mean(axis=0) < 0.5 * spreads.mean(axis=0)).any()
    return not target and is_same_kind and bool(has_their_quantiles) and np.mean(np.diff(own) < 0) > 0.1
