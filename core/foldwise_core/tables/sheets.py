"""A table that is understood: its rows chosen, and a role for every column."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from foldwise_core.errors import InputError, suggestion
from foldwise_core.evidence import Mask
from foldwise_core.options import Options
from foldwise_core.tables import cells, columns, names, summaries
from foldwise_core.tables.classes import Target
from foldwise_core.tables.columns import Column, Labels, is_constant
from foldwise_core.tables.outputs import Outputs, outputs_of
from foldwise_core.tables.roles import Roles, present, roles_of
from foldwise_core.tables.table import Role, Table, counted, listed, quoted

_VERDICTS = {"yes": 1.0, "y": 1.0, "t": 1.0, "no": 0.0, "n": 0.0, "f": 0.0}
_MEASURED: tuple[Role, ...] = ("weight", "scale")


@dataclass(frozen=True)
class Sheet:
    roles: Roles
    outputs: Outputs

    @property
    def table(self) -> Table:
        return self.roles.table

    @property
    def value_names(self) -> list[str]:
        """What the values are called. In a table of several metrics, a column says it."""
        for name in self.roles["ignored"]:
            if names.key(name) in names.CHOICES - {"filter"} and is_constant(self.table[name]):
                return [columns.cell(self.table[name], 0)]
        return self.outputs.values


def sheet_of(table: Table, options: Options) -> Sheet:
    summaries.check_header(table)
    if not options.model_columns:
        summaries.check_upright(table)
    roles = roles_of(_with_verdicts_as_numbers(table), options)
    summaries.check_held_out(roles)
    outputs = outputs_of(roles, options)
    used = set(outputs.columns)
    roles.named["value"] = []
    unused = [name for name in roles.rest() if name not in used]
    is_tuned = roles.tool.tuned and options.model_column is None
    roles.add("tuning", *(name for name in unused if is_tuned and not name.startswith(".")))
    roles.add("ignored", *(name for name in unused if name not in roles["tuning"]))
    if outputs.target is None:
        roles.add("ignored", *roles.named.pop("target", []))
    return Sheet(roles, outputs)


def _with_verdicts_as_numbers(table: Table) -> Table:
    """`correct` may be yes or no. Beside a prediction, it is the true class."""
    texts = {name: each for name, each in table.columns.items() if isinstance(each, Labels) and len(each.names) <= 3}
    found = {
        name: np.array([_VERDICTS.get(text.lower(), np.nan) for text in each.names])[each.codes]
        for name, each in texts.items()
        if names.sense_of(name) in ("score", "loss") and {text.lower() for text in each.names} <= {*_VERDICTS, ""}
    }
    if not found or "prediction" in map(names.sense_of, table.columns):
        return table
    return replace(table, columns=table.columns | found)


def where(tables: Sequence[Table], wanted: dict[str, str]) -> list[Table]:
    for name, value in wanted.items():
        found = [table[each[0]] if (each := present(table, [name])) else None for table in tables]
        masks = [None if column is None else _equal(column, value) for column in found]
        if not any(mask is not None and mask.any() for mask in masks):
            known = columns.labelled(
                columns.stacked([columns.sample(each) for each in found if each is not None])
            ).names
            raise InputError(
                f"where: no row has {name}={quoted(value)}.{suggestion(value, known)} Its values are {listed(known)}.",
                code="no_rows",
                option="where",
                choices=[f"{name}={each}" for each in known[:100]],
            )
        kept = []
        for table, column, mask in zip(tables, found, masks, strict=True):
            # Choosing among one task's filters must not drop the tasks that have only one.
            if column is None or mask is None or (names.key(name) == "filter" and is_constant(column)):
                kept.append(table)
            elif mask.any():
                kept.append(table.take(mask).noting(f"Kept only the rows where {name} is {quoted(value)}."))
        tables = kept
    return list(tables)


def _equal(column: Column, value: str) -> Mask:
    if not isinstance(column, Labels):
        return np.equal(column, np.float64(cells.number(value)))
    is_exact = value in column.names
    key = cells.class_key(cells.tidy(value))
    return np.array([name == value if is_exact else cells.class_key(name) == key for name in column.names])[
        column.codes
    ]


def complete(sheet: Sheet, options: Options) -> Sheet:
    """The sheet, once every line has its target, id, fold and so on, and a weight above zero."""
    keep = None
    table, target = sheet.table, sheet.outputs.target
    for role in ("target", "id", "model", "fold", "repeat", "group", "time", "series", "segment", *_MEASURED):
        for name in sheet.roles[role]:
            column = table[name]
            if role in _MEASURED or (role == "fold" and columns.is_numeric(column)):  # a stray word is no fold
                column = columns.numbers(column)
            # NA is a gap in a fold, but may be North America in a segment.
            spellings = cells.GAPS if role in ("fold", "repeat", "time") else [""]
            gaps = target.gaps if target and role == "target" else columns.gaps(column, spellings)
            if gaps.any() and not (role == "id" and len(sheet.roles["id"]) > 1 and _is_spare(sheet, name)):
                if options.missing != "drop_rows":
                    raise _gap(table, name, role, gaps)
                table = table.noting(f"Dropped {counted(int(gaps.sum()), 'line')} with no {role} in {quoted(name)}.")
                keep = ~gaps if keep is None else keep & ~gaps
            if role in _MEASURED and (zero := _zeros(table, name, role)).any():
                table = table.noting(f"Left out {counted(int(zero.sum()), 'line')} of weight zero.")
                keep = ~zero if keep is None else keep & ~zero
    if keep is None:
        return sheet
    if not keep.any():
        raise InputError(f"No row of {table.name} is left. {table.notes[-1]}", code="too_few_rows")
    table = table.take(keep)
    outputs = replace(sheet.outputs, target=Target(target.name, table[target.name]) if target else None)
    return Sheet(replace(sheet.roles, table=table), outputs)


def _is_spare(sheet: Sheet, name: str) -> bool:
    return any(not columns.gaps(sheet.table[other], [""]).any() for other in sheet.roles["id"] if other != name)


def _zeros(table: Table, name: str, role: Role) -> Mask:
    values = columns.numbers(table[name])
    wrong = values < 0 if role == "weight" else values <= 0
    if wrong.any():
        row = int(wrong.argmax())
        raise InputError(
            f"The {role} {quoted(name)} is {values[row]:g} in row {row + 1:,} of {table.name}. It must be positive; if "
            f"the column is no {role}, pass ignore_columns.",
            code=f"invalid_{role}",
            option="ignore_columns",
            choices=[name],
        )
    return np.equal(values, 0)


def _gap(table: Table, name: str, role: Role, gaps: Mask) -> InputError:
    row = int(gaps.argmax())
    text = columns.cell(table[name], row)
    return InputError(
        f"The {role} {quoted(name)} is missing in {counted(int(gaps.sum()), 'row')} of {table.name} (first: row "
        f"{row + 1:,}{f', which has {quoted(text)}' if text else ''}). Fill it in, or pass missing=drop_rows.",
        code="missing_values",
        option="missing",
        choices=["drop_rows"],
    )
