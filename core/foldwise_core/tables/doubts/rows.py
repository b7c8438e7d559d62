"""Doubts about the rows: whether they are held out, whole, paired and independent."""

import re

import numpy as np

from foldwise_core.tables import columns, names, vocabulary
from foldwise_core.tables.asking import Doubt
from foldwise_core.tables.decode.dates import time_orders
from foldwise_core.tables.plan import Plan
from foldwise_core.tables.plan.keys import FEWEST_GROUPS, FEWEST_TIMES, is_key, key_ids, spare_keys
from foldwise_core.tables.plan.selection import incomplete_lines
from foldwise_core.tables.table import FILE, POSITION, Table, counted, listed, quoted

FEW_VALUES = 12
"""A column with no more values than this may be a choice among kinds of line."""


def keeping(table: Table, found: list[str]) -> list[dict[str, str]]:
    """For `where`: each value of each of these columns that has only a few."""
    return [{name: each} for name in found if table.count(name) <= FEW_VALUES for each in table.values(name)]


def kinds_of_split(table: Table, plan: Plan) -> Doubt | None:
    """Training rows; or words such as random and scaffold, where folds are numbered or lettered."""
    for name in (name for name in table.columns if name not in plan.options.ignore_columns and name != FILE):
        if names.key(name) in vocabulary.TRAINING_FLAGS and table.values(name) == ["0", "1"]:
            return Doubt(
                "training_rows",
                f"{quoted(name)} marks training rows, whose losses flatter a model.",
                where=[{name: "0"}],
            )
        if not isinstance(table.columns[name], columns.Labels) or not 1 < table.count(name) <= FEW_VALUES:
            continue
        found = table.values(name)
        kept = [{name: each} for each in found if names.key(each) not in vocabulary.TRAINING]
        if len(kept) < len(found) and any(names.mentions(each, vocabulary.HELD_OUT) for each in found):
            return Doubt(
                "training_rows", f"{quoted(name)} marks training rows, whose losses flatter a model.", where=kept
            )
        is_numbered = columns.is_numeric(table[name]) or all(re.search(r"\d|^.?$", each) for each in found)
        if name in plan["fold"] and not plan.was_told("fold") and not is_numbered:
            return Doubt(
                "ambiguous_fold",
                f"{quoted(name)} has {listed(found, 4)}, which may not be folds.",
                where=kept,
                fold_column=[name],
            )
    return None


def incomplete(table: Table, plan: Plan) -> Doubt | None:
    for role, name, gaps in incomplete_lines(table, plan):
        text = columns.cell(table[name], line := int(gaps.argmax()))
        cause = f"The {role} {quoted(name)} is missing in {counted(int(gaps.sum()), 'row')} of {table.name} (first: row {line + 1:,}"
        remedy = "Or fill it in; if it comes from the labels, give both files the same ids."
        cause += f", which has {quoted(text)})." if text else ")."
        return Doubt("missing_values", cause, remedy, missing=["drop_rows"], ignore_columns=[name] * (role != "target"))
    for role in ("weight", "scale"):
        for name in (name for name in plan[role] if columns.numbers(table[name]).min() <= 0):
            return Doubt(
                f"invalid_{role}", f"The {role} {quoted(name)} is not positive in every row.", ignore_columns=[name]
            )
    return None


def repeated_lines(table: Table, plan: Plan) -> Doubt | None:
    """An id has several lines for one model, and nothing says what tells them apart."""
    if not plan.key or is_key(table, plan) or (plan["group"] and not plan.scorers):
        return None
    lines, first = table.codes(*plan.key, *plan.scorers), [*key_ids(table, plan), *plan.key][0]
    line = int((np.bincount(lines.codes)[lines.codes] > 1).argmax())
    cause = f"{table.describe(plan.key, line)} appears more than once"
    cause += f" for {table.describe(plan.naming, line)}." if plan.naming else "."
    spare = [name for name in spare_keys(table, plan) + plan["fold"] + plan["task"] if name not in plan.key]
    telling = [name for name in spare if is_key(table, plan, name) and table.count(name) <= len(table) / 4][:2]
    are_few = lines.size > 0.8 * len(table)  # some lines were run again, perhaps of one kind only
    ways = {
        "model_column": [[*plan.naming, name] for name in telling if name not in plan["fold"]],
        "where": keeping(table, [name for name in (spare[:4] if are_few else telling) if name not in plan["fold"]]),
        "repeat_column": telling,
        "group_column": [first],
        "id_column": [[*plan.key, name] for name in telling],
        "ignore_columns": [first] * (not plan.scorers and not are_few),
    }
    is_crossed = bool(telling) and (
        telling[0] in [*plan["fold"], "filter"] or lines.size * table.count(telling[0]) == len(table)
    )
    is_alone = table.count(*plan.naming) == 1 and len(plan.outputs.models) < 2
    likeliest = "group_column" if not is_crossed else "model_column" if is_alone else "where"
    cause += f" Its lines differ in {listed(telling)}." if telling else ""
    return Doubt(
        "repeated_id", cause, "If a line was saved twice, remove it.", **{likeliest: ways.pop(likeliest)}, **ways
    )


def unpaired(table: Table, plan: Plan) -> Doubt | None:
    """Where rows are paired by position, nothing may suggest that their order or number differs."""
    if FILE in plan.spare(table) and not (set(plan.key) - {POSITION} or plan["fold"]):
        cause = "The files have the same models, and no id says whether they hold different rows."
        return Doubt("no_id", cause, ignore_columns=[FILE], repeat_column=[FILE])
    if POSITION not in plan.key or not plan.scorers:
        return None
    rows, scorers, one_repeat = table.codes(*plan.key), table.codes(*plan.scorers), keeping(table, plan["repeat"])
    if rows.size * scorers.size > len(table) and table.count(POSITION) > 1:
        parts, odd = plan.key[:-1], int((np.bincount(rows.codes)[rows.codes] < scorers.size).argmax())
        sizes = np.bincount(scorers.codes[(part := table.codes(*parts).codes) == part[odd]], minlength=scorers.size)
        short, long = (
            table.describe(plan.scorers, columns.first_rows(scorers)[at]) for at in (sizes.argmin(), sizes.argmax())
        )
        cause = f"There are {sizes.min()} rows of {short} and {sizes.max()} of {long}"
        cause += f" for {table.describe(parts, odd)}, and no id pairs them." if parts else ", and no id pairs them."
        return Doubt(
            "unequal_lengths", cause, "Score every model once on the same rows, or add an id.", where=one_repeat
        )
    # Columns in which every model has the same values, but in another order; and an index that only some files have.
    found = [
        name for name in spare_keys(table, plan) if table.count(name, *plan.scorers) == table.count(name) * scorers.size
    ]
    found = [name for name in found if np.ptp(np.bincount(table.codes(name).codes) % scorers.size) == 0]
    found += [
        name
        for name in plan["index"] + plan["id"]
        if FILE in table.columns and columns.is_shuffled(table[name][~columns.gaps(table[name], [""])])
    ]
    if found := [name for name in found if not table.follows(name, plan.key) and not table.follows(name, plan.scorers)]:
        cause = f"{listed(found)} shows the models' rows to be in different orders, but is no id that all have."
        return Doubt("no_common_id", cause, "Or give each file the same id.", id_column=[found], ignore_columns=[found])
    blocks = table.codes(*plan.scorers, *plan["fold"])
    if (
        plan["repeat"]
        and plan["fold"]
        and not plan.target
        and np.count_nonzero(np.diff(blocks.codes)) < blocks.size < len(table)
    ):
        return Doubt(
            "no_id",
            "Each repeat lists its rows fold by fold, with no id to pair them by.",
            "Or add an id.",
            where=one_repeat,
        )
    return None


def hidden_repeats(table: Table, plan: Plan) -> Doubt | None:
    """With no id, repeats of the cross-validation show as true values that each come the same number of times."""
    if not plan.target or plan.form != "numbers" or not plan["fold"] or plan["id"] or plan["time"] or plan["group"]:
        return None
    own, fold = table.codes(*plan.scorers).codes == 0, plan["fold"][0]
    truth, folds = columns.coded(plan.target.column[own]), columns.coded(table[fold][own])
    # Where splits overlap at random, values recur often between folds but hardly ever within one.
    overlap = (
        truth.size < 0.6 * own.sum() and columns.combined([truth, folds]).size > 0.98 * own.sum() > 10 * folds.size
    )
    if folds.size == 1 or truth.size < 2 * FEW_VALUES or not (overlap or np.gcd.reduce(np.bincount(truth.codes)) > 1):
        return None
    cause = f"The values of {quoted(plan.target.name)} recur from fold to fold, as under repeated cross-validation."
    return Doubt(
        "repeated_id", cause, "Better, add each row's id and a repeat column.", where=[{fold: table.values(fold)[0]}]
    )


def repeated_key(table: Table, plan: Plan) -> Doubt | None:
    """An id that several rows share makes them dependent, unless it names a series or starts again in each task."""
    if plan["group"] or not plan.key:
        return None
    is_told = plan.sources.get("id") in ("option", "values") or not set(plan.key).isdisjoint(
        plan["task"] + plan["segment"]
    )
    explained = [*plan["series"], *plan["segment"], *plan["time"], *(plan.key if is_told else ())]
    ids = plan["id"] + [name for name in spare_keys(table, plan) if names.role_of(name) == "id"]
    for name in sorted((name for name in ids if name not in explained), key=table.count, reverse=True):
        if FEWEST_GROUPS <= table.count(name) < (rows := table.count(*plan.key)) and table.follows(name, plan.key):
            cause = f"{quoted(name)} has only {table.count(name):,} values for {rows:,} rows."
            apart = {"id_column": [list(plan.key)]} if name in plan.key else {"ignore_columns": [name]}
            return Doubt("repeated_id", cause, group_column=[name], **apart)
    return None


def unfit_times(table: Table, plan: Plan) -> Doubt | None:
    if plan["series"] and plan["time"] and (count := table.count(*plan["time"])) < FEWEST_TIMES:
        cause = (
            f"{quoted(plan['time'][0])} has only {counted(count, 'time')}, too few to measure the noise between them."
        )
        return Doubt("too_few_times", cause, group_column=plan["series"])
    for name in plan["time"]:
        orders = time_orders(table[name], plan.options.day_first)
        said = f"The times in {quoted(name)}, such as {quoted(columns.cell(table[name], 0))},"
        if not orders:
            return Doubt(
                "unreadable_dates",
                f"{said} cannot be put in order.",
                "Or write them as 2024-01-31.",
                ignore_columns=[name],
            )
        if len(orders) > 1:
            return Doubt("ambiguous_dates", f"{said} could have the day or the month first.", day_first=[True, False])
    return None
