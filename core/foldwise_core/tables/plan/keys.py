"""Which lines speak of the same row: by ids or times where there are any, and by position only otherwise."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from foldwise_core.tables import columns, names, vocabulary
from foldwise_core.tables.plan.choices import Plan
from foldwise_core.tables.table import FILE, POSITION, REPEAT, Table, counted, quoted

FEWEST_GROUPS, FEWEST_TIMES = 4, 5
"""With fewer, the noise between them cannot be measured."""
_REPEAT = re.compile(r"rep(?:eat)?[ _.-]?\d+", re.I)


def with_key(table: Table, plan: Plan) -> tuple[Table, Plan]:
    for name in [] if plan["repeat"] else plan["fold"]:  # caret names the repeat inside the fold: Fold1.Rep2
        if isinstance(folds := table[name], columns.Labels) and all(map(_REPEAT.search, table.values(name))):
            table = table.with_column(REPEAT, columns.renamed(folds, lambda each: _REPEAT.findall(each)[0]))
            plan = plan.casting("repeat", [REPEAT], "tool")
    if plan["repeat"] and table.count(*plan.naming, *plan["repeat"]) == table.count(
        *plan.naming
    ):  # a seed for each model
        plan = plan.ignoring("repeat")
    if plan["group"] and not plan.was_told("group") and (count := table.count(*plan["group"])) < FEWEST_GROUPS:
        note = f"{quoted(plan['group'][0])} has only {counted(count, 'value')}, too few to be groups."
        plan = replace(plan.casting("group", []), notes=[*plan.notes, note])
    plan = replace(plan, key=_named_key(table, plan))
    if (plan.key or plan.scorers) and not is_key(table, plan) and not key_ids(table, plan):
        table, plan = _completed(table, plan)
    return table, _with_times(table, plan)


def is_key(table: Table, plan: Plan, *more: str) -> bool:
    """Whether the key, with these columns, tells each model's lines apart."""
    return table.count(*plan.key, *more, *plan.scorers) == len(table)


def are_repeats_whole(table: Table, plan: Plan) -> bool:
    """Whether repeats are meant to have every row, as seeds are. Under random splits, none has nearly all."""
    return bool(np.bincount(table.codes(*plan.scorers).codes).max() >= 0.9 * table.count(*plan.key))


def key_ids(table: Table, plan: Plan) -> list[str]:
    """The key's columns that are meant to name a row. An id of very few values only names a kind of row."""
    found = [name for name in plan.key if name in plan["id"] + plan["series"] + plan["index"]]
    return [name for name in found if plan.was_told("id") or table.count(name) >= FEWEST_GROUPS]


def spare_keys(table: Table, plan: Plan) -> list[str]:
    """The first few spare columns that could tell lines apart."""
    found = [name for name in plan.spare(table)[:40] if not columns.is_fractional(table[name])]
    return [name for name in found[:20] if table.count(name) > 1 and not names.meaning(name).sense]


def _is_shared(table: Table, plan: Plan, key: Sequence[str]) -> bool:
    """Whether the models have these values in common, as they have no answer's id or the time of their run."""
    rows, models = table.count(*key), table.count(*plan.naming)
    return models == 1 or rows <= min(0.9 * len(table), 3 * np.bincount(table.codes(*plan.naming).codes).max())


def _named_key(table: Table, plan: Plan) -> list[str]:
    """One id if it will do. Otherwise each column that describes rows is added while it tells more of them apart."""
    ids, indexes = (
        [name for name in plan[role] if not columns.gaps(table[name], [""]).any()] for role in ("id", "index")
    )
    alone = [name for name in ids if is_key(table, plan, name) and _is_shared(table, plan, [name])]
    if alone and not plan.was_told("id"):
        return [min(alone, key=table.count)]
    folds = [name for name in plan["fold"] if plan["time"] or name in cutoffs(plan)]
    parts = plan["series"] + plan["task"] + plan["segment"] + plan["time"] + plan["horizon"] + folds + plan["group"]
    key = ids if plan.was_told("id") else []
    for name in ids + parts + [name for name in indexes if not ids and columns.is_shuffled(table[name])]:
        cells = table.count(*key, *plan.scorers)
        is_finer = cells < len(table) and table.count(*key, name, *plan.scorers) > cells
        key = [*key, name] if is_finer and _is_shared(table, plan, [*key, name]) else key
    return key


def cutoffs(plan: Plan) -> list[str]:
    return [name for name in plan["fold"] if names.key(name) in vocabulary.CUTOFFS]


def _completed(table: Table, plan: Plan) -> tuple[Table, Plan]:
    """With a spare column such as `file` as the id, or else the position. A key that is left short is a doubt."""
    spare = [name for name in spare_keys(table, plan) if name != FILE] + (
        [] if plan.target or not plan.key else plan["fold"]
    )
    found = [name for name in spare if is_key(table, plan, name) and _is_shared(table, plan, [*plan.key, name])]
    if found:
        name = min(found, key=lambda name: table.count(*plan.key, name))
        if (set(plan.key) <= set(plan["task"]) and table.count(name) <= table.count(*plan.key)) or name in plan["fold"]:
            return table, plan  # a few settings or folds for each data set are no rows
        return table, replace(plan, key=[*plan.key, name]).casting("id", [name], "values")
    if plan["id"] and table.count(*plan["id"]) > max(FEWEST_GROUPS, table.count(*plan.scorers)):
        return table, replace(plan, key=plan["id"])  # the models have different ids
    key = [*plan.key, *(name for name in plan["fold"] if name in table.fixed and FILE in table.columns)]
    positions = columns.occurrences(table.codes(*plan.scorers, *key).codes)
    notes = [*plan.notes, "There is no id, so rows were paired by their position."] if plan.scorers else plan.notes
    return table.with_column(POSITION, positions), replace(plan, key=[*key, POSITION], notes=notes)


def _with_times(table: Table, plan: Plan) -> Plan:
    """A name is not enough for a role: times must be the row's own, and enough to use."""
    if not (times := plan["time"] or cutoffs(plan)):
        return plan
    plan = plan.casting("series", plan["series"] or [name for name in plan["id"] if _is_series(table, name, times)])
    if plan.was_told("time"):
        return plan
    if plan["group"]:
        return plan.ignoring("time", f"The rows have groups, so the order of {quoted(times[0])} was not used.")
    if plan.scorers and table.count(*plan.key, *times) > table.count(*plan.key):
        return plan.ignoring(
            "time", f"{quoted(times[0])} differs between the models, so it is not the time of the row."
        )
    if (count := table.count(*times)) < FEWEST_TIMES and not plan["series"]:
        return plan.ignoring("time", f"{quoted(times[0])} has only {counted(count, 'value')}, too few to be times.")
    return plan.casting("time", times)


def _is_series(table: Table, name: str, times: Sequence[str]) -> bool:
    """Series share their times. Patients who each come on days of their own are groups."""
    lines, series, moments = table.count(name, *times), table.count(name), table.count(*times)
    return lines > series and (
        names.key(name) in vocabulary.SERIES or (moments >= FEWEST_TIMES and 2 * lines >= series * moments)
    )
