"""Which lines are read: those that `where` keeps, those that are complete, and those that are no stacked target."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from foldwise_core.errors import InputError, suggestion
from foldwise_core.evidence import Mask
from foldwise_core.options import Options
from foldwise_core.tables import cells, columns, names, vocabulary
from foldwise_core.tables.plan.choices import Plan
from foldwise_core.tables.table import FILE, Role, Table, counted, listed, quoted
from foldwise_core.tables.target import Target

FEWEST_IDS = 5
"""Among fewer, `all` is as likely a kind of row."""
_VERDICTS = {"yes": 1.0, "y": 1.0, "t": 1.0, "no": 0.0, "n": 0.0, "f": 0.0}
_NEEDED: tuple[Role, ...] = ("id", "model", "fold", "repeat", "group", "time", "series", "segment", "weight", "scale")


def with_measure_as_lines(table: Table, options: Options) -> Options:
    """Where there is a line for each measure, `value_column` may name one of them."""
    if (wanted := options.value_column) and not names.matching([*table.columns, *table.aliases], wanted):
        for name in (name for name in table.columns if names.role_of(name) == "measure"):
            if found := names.matching(table.values(name), wanted):
                return options.model_copy(update={"value_column": None, "where": options.where | {name: found}})
    return options


def chosen_lines(table: Table, where: Mapping[str, str]) -> Table:
    for asked, value in where.items():
        [name] = names.columns_named(table, [asked], "where")
        labels, key = columns.labelled(table[name]), cells.class_key(cells.tidy(value))
        wanted = [value] if value in labels.names else [each for each in labels.names if cells.class_key(each) == key]
        if not wanted:
            raise InputError(
                f"where: no row has {name}={quoted(value)}.{suggestion(value, labels.names[:1000])} Its values are "
                f"{listed(labels.names)}.",
                code="no_rows",
                option="where",
                choices=[f"{name}={each}" for each in labels.names[:100]],
            )
        kept = columns.gaps(labels, wanted)
        if names.key(name) == "filter" and FILE in table.columns:  # a task with only one filter is kept whole
            parts = table.codes(FILE, *(each for each in table.columns if names.role_of(each) == "task"))
            others = labels.codes != labels.codes[columns.first_rows(parts)][parts.codes]
            kept |= np.bincount(parts.codes, others)[parts.codes] == 0
        table = table.take(kept).noting(f"Kept only the rows where {name} is {quoted(value)}.")
    return table


def with_verdicts_as_numbers(table: Table) -> Table:
    """`correct` may be yes or no. Beside a prediction, it is the true class."""
    found = {
        name: np.array([_VERDICTS.get(text.lower(), np.nan) for text in column.names])[column.codes]
        for name, column in table.columns.items()
        if isinstance(column, columns.Labels) and names.meaning(name).is_measure
        if len(column.names) <= 3 and {text.lower() for text in column.names} <= {*_VERDICTS, ""}
    }
    is_target = found and any(names.meaning(name).sense == "prediction" for name in table.columns)
    return replace(table, columns=table.columns | found) if found and not is_target else table


def incomplete_lines(table: Table, plan: Plan) -> Iterator[tuple[Role, str, Mask]]:
    """For each column that every line needs, and some lack: its role, its name, and those lines."""
    if plan.target and plan.target.gaps.any():
        yield "target", plan.target.name, plan.target.gaps
    for role in _NEEDED:
        found = {}
        for name in plan[role]:
            is_number = role in ("weight", "scale") or (role == "fold" and columns.is_numeric(table[name]))
            # NA is a gap in a fold, but may be North America in a segment. A stray word among numbers is a gap.
            spellings = cells.GAPS if role in ("fold", "repeat", "time") else [""]
            found[name] = columns.gaps(columns.numbers(table[name]) if is_number else table[name], spellings)
        has_another = role in ("id", "model") and not plan.was_told(role) and not all(map(np.any, found.values()))
        yield from ((role, name, gaps) for name, gaps in found.items() if not has_another and gaps.any())


def complete_lines(table: Table, plan: Plan) -> tuple[Table, Plan]:
    """Without the lines of means or of weight zero, and under missing=drop_rows those that are incomplete."""
    dropped = {}
    for role, name, gaps in incomplete_lines(table, plan) if plan.options.missing == "drop_rows" else ():
        dropped[f"Dropped {counted(int(gaps.sum()), 'line')} with no {role} in {quoted(name)}."] = gaps
    for name in plan["weight"][:1]:
        if (zeros := columns.numbers(table[name]) == 0).any():
            dropped[f"Left out {counted(int(zeros.sum()), 'line')} of weight zero."] = zeros
    for name in (name for name in plan["id"] + plan["task"] if isinstance(table[name], columns.Labels)):
        found = table.values(name)
        if len(found) > FEWEST_IDS and (totals := [each for each in found if each.lower() in vocabulary.OVERALL]):
            dropped[f"Left out the lines of means, where {name} is {listed(totals)}."] = columns.gaps(
                table[name], totals
            )
    if not dropped:
        return table, plan
    table = replace(table.take(~np.any(list(dropped.values()), axis=0)), notes=(*table.notes, *dropped))
    if not len(table):
        raise InputError(f"No row of {table.name} is left. {table.notes[-1]}", code="too_few_rows")
    return table, replace(plan, target=plan.target and Target(plan.target.name, table[plan.target.name]))


def stacked_target(table: Table, plan: Plan) -> tuple[str, str] | None:
    """The model column that has the truth among its values, and that value."""
    wanted, outputs = plan.options.target_column, plan.outputs
    if plan.target:
        return None
    for name in plan["model"] if len(outputs.columns) == 1 else ():
        values, found = table.values(name), []
        if wanted:
            found = list(filter(None, [names.matching(values, wanted)]))
        elif plan.options.loss != "given" and not names.meaning(outputs.columns[0]).measure:
            found = [each for each in values if names.role_of(each) == "target"] or names.truths_among(values)
        if len(found) == 1 < len(values):
            return name, found[0]
    names.columns_named(table, [wanted] if wanted else [], "target_column")  # it is neither a column nor a model
    return None


def unstacked(table: Table, plan: Plan, name: str, value: str) -> Table:
    """The other lines, each with its row's true value. Each model or repeat may have lines of truth of its own."""
    is_truth = columns.gaps(columns.labelled(table[name]), [value])
    rows = table.codes(*plan.key)
    if len(np.unique(rows.codes[is_truth])) < is_truth.sum():
        rows = table.codes(*plan.key, *(each for each in plan.scorers if each != name))
    line_of = np.full(rows.size, len(table))
    line_of[rows.codes[is_truth]] = np.flatnonzero(is_truth)
    truth = columns.stacked([table[plan.outputs.columns[0]], np.array([np.nan])])[line_of[rows.codes]]
    note = f"The true values are the lines where {name} is {quoted(value)}."
    return table.with_column(value, truth, "target").take(~is_truth).noting(note)
