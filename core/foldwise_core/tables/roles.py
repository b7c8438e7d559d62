"""A role for each column that describes the rows: from the options, else from its name and its values."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foldwise_core.errors import InputError, suggestion
from foldwise_core.evidence import Floats
from foldwise_core.options import Options
from foldwise_core.tables import cells, columns, names
from foldwise_core.tables.columns import Column, Labels, coded, combined, is_constant, is_fractional, is_numeric
from foldwise_core.tables.table import Role, Table, listed, quoted
from foldwise_core.tables.times import are_dates

OPTIONS: dict[Role, str] = {
    "ignored": "ignore_columns",
    "fold": "fold_column",
    "repeat": "repeat_column",
    "group": "group_column",
    "series": "series_column",
    "time": "time_column",
    "weight": "weight_column",
    "target": "target_column",
    "model": "model_column",
    "value": "value_column",
    "id": "id_column",
    "segment": "segment_column",
    "scale": "scale_by",
}
_SINGLE: tuple[Role, ...] = ("fold", "group", "weight", "time")
_RESAMPLE = re.compile(r"(Resample|Bootstrap)\d+")
FOLD_LABEL = re.compile(r"(?<![a-z])fold[ _=-]?\d+", re.I)


@dataclass
class Roles:
    table: Table
    named: dict[Role, list[str]]
    """A column may have two roles, such as series and segment."""
    tool: names.Tool

    def __getitem__(self, role: Role) -> list[str]:
        return self.named.get(role, [])

    def add(self, role: Role, *found: str) -> None:
        self.named[role] = [*self[role], *found]

    def move(self, name: str, old: Role, new: Role) -> None:
        self.named[old] = [each for each in self[old] if each != name]
        self.add(new, name)

    def column(self, role: Role) -> Column | None:
        return self.table[self[role][0]] if self[role] else None

    def shuffled_indexes(self) -> list[str]:
        """The indexes that show the rows to be in an order of their own."""
        found = {name: self.table[name] for name in self["index"]}
        return [name for name, each in found.items() if isinstance(each, Labels) or (np.diff(each) < 0).mean() > 0.2]

    def rest(self) -> list[str]:
        taken = set().union(*self.named.values())
        return [name for name in self.table.columns if name not in taken]


def asked(options: Options, option: str) -> list[str]:
    """The columns that an option names."""
    value = getattr(options, option)
    if not value or (option, value) == ("scale_by", "baseline"):
        return []
    return [value] if isinstance(value, str) else list(value)


def present(table: Table, wanted: Sequence[str]) -> list[str]:
    """The columns so named: exactly, or else in any case and punctuation if only one fits."""
    found = []
    for name in wanted:
        alike = [name] if name in table.columns else [c for c in table.columns if names.key(c) == names.key(name)]
        if len(alike) == 1:
            found += alike
    return list(dict.fromkeys(found))


def check_asked(tables: Sequence[Table], options: Options) -> None:
    for option in options.model_fields_set.intersection([*OPTIONS.values(), "model_columns", "where"]):
        for name in asked(options, option):
            if not any(present(table, [name]) for table in tables):
                known = list(dict.fromkeys(column for table in tables for column in table.columns))
                hint = " Repeat the option for each column." if "," in name else suggestion(name, known[:1000])
                raise InputError(
                    f"{option}: there is no column {quoted(name)}.{hint} The columns are {listed(known)}.",
                    code="unknown_column",
                    option=option,
                    choices=known[:100],
                )


def pinned_roles(table: Table, options: Options, tool: names.Tool) -> Roles:
    roles = Roles(table, {}, tool)
    for role, option in OPTIONS.items():
        if option in options.model_fields_set:
            roles.add(role, *present(table, asked(options, option)))
    claimed = _claimed(roles)
    for name, role in table.fixed.items():
        if name not in claimed and name not in roles[role]:
            roles.add("ignored" if roles[role] else role, name)
    return roles


def _claimed(roles: Roles) -> set[str]:
    """An id, a segment or a scale may be a fold or a time as well."""
    return set().union(*(found for role, found in roles.named.items() if role not in ("id", "segment", "scale")))


def roles_of(table: Table, options: Options) -> Roles:
    roles = pinned_roles(table, options, names.tool_of(table.columns))
    settled = {role for role, found in roles.named.items() if found}
    taken = _claimed(roles).union(present(table, options.model_columns or []))
    for name in table.columns:
        role = None if name in taken else _guess(table, name, roles.tool)
        if role and role not in settled - {"ignored"}:
            roles.add(role, name)
        elif role and name not in roles[role]:
            roles.add("ignored", name)
    if not roles["target"]:
        roles.add("target", *_unnamed_target(roles, options))
    if "model" not in settled:
        _settle_model(roles)
    for single in _SINGLE:
        _keep_one(roles, single)
    return roles


def _guess(table: Table, name: str, tool: names.Tool) -> Role | None:
    key = names.key(name)
    if key in tool.roles:
        return "repeat" if tool.roles[key] == "fold" and _are_resamples(table[name]) else tool.roles[key]
    role = names.role_of(name)
    if tool.tuned:
        return role if role == "index" else None
    if role is None and isinstance(table.columns[name], int):
        return None
    column = table[name]
    if isinstance(column, Labels) and role in (None, "index", "id"):
        if role != "id" and all(map(FOLD_LABEL.match, filter(None, column.names))):
            return "fold"
        if role != "id" and are_dates(column):
            return "time"
        if key == "subject" and not any(map(str.isdigit, "".join(column.names))):
            return "task"
    return _unless_values_object(role, key, column)


def _are_resamples(column: Column) -> bool:
    """Bootstrap and Monte Carlo splits test a row several times."""
    return isinstance(column, Labels) and all(map(_RESAMPLE.fullmatch, filter(None, column.names)))


def _unless_values_object(role: Role | None, key: str, column: Column) -> Role | None:
    """gini_index and T are models when they hold losses."""
    if role in (None, "ignored", "weight", "model") or key.startswith("unnamed"):
        return role
    if role == "target":
        return "index" if key == "obs" and is_counter(column) else role
    if key in names.ROW_IDS and key.endswith("id"):
        return role
    some = columns.sample(column)
    if is_fractional(column):
        if role == "time" and (are_dates(column) or _could_be_times(columns.numbers(column))):
            return role
        return "ignored" if key in ("time", "times") else None  # how long a prediction took
    could_be_a_model = (
        role in ("time", "horizon")
        or (role == "id" and key not in names.ROW_IDS | names.SERIES)
        or (role == "fold" and re.search(r"([3-9]|\d\d)fold", key) is not None)
    )
    return None if could_be_a_model and len(some) > 2 and _is_zeros_and_ones(some) else role


def _could_be_times(values: Floats) -> bool:
    """Fractions are times if they start in order, or look like years or seconds since 1970."""
    return bool(np.all(np.diff(values[:20]) >= 0) or values.min() > 1800 > np.ptp(values) or values.min() > 1e8)


def _is_zeros_and_ones(column: Column) -> bool:
    return not isinstance(column, Labels) and set(column[np.isfinite(column)].tolist()) == {0, 1}


def is_counter(column: Column) -> bool:
    """Whether it numbers the rows from 0 or 1, in any order."""
    if isinstance(column, Labels) or len(column) < 5 or column.min() not in (0, 1):
        return False
    return column.max() - column.min() + 1 == len(column) == coded(column).count and not is_fractional(column)


def _unnamed_target(roles: Roles, options: Options) -> list[str]:
    """tidymodels' one column that goes with the row; a `correct` of classes; `price` beside `predicted_price`."""
    table, ids = roles.table, roles.column("id")
    rest = [name for name in roles.rest() if not name.startswith(".") and name not in (options.model_columns or ())]
    if roles.tool.tuned and ids is not None:
        rows = coded(ids)
        varied = [name for name in rest if not is_constant(table[name])]
        found = [name for name in varied if combined([rows, coded(table[name])]).count == rows.count]
    else:
        has_classes = any("false" in name.lower() for name in rest)  # lr_true beside lr_false is a probability
        predicted = {names.stem(name) for name in rest if names.sense_of(name) == "prediction"} - {()}
        found = [
            name
            for name in rest
            if (names.key(name) == "correct" and not is_numeric(table[name]))
            or (names.may_be_target(name) and not has_classes)
            or {names.words(name)} == predicted
        ]
    return found if len(found) == 1 else []


def _settle_model(roles: Roles) -> None:
    """A column called `candidate` names the model in a long table, but is a model in a wide one."""
    table, target = roles.table, roles.column("target")
    runs = [name for name in roles["repeat"] if names.key(name) in names.RUNS]
    if roles.tool.tuned or not (roles["model"] or runs):
        return
    has_value = bool(roles["value"]) or any(map(names.is_bare, roles.rest()))

    def names_models(column: Column) -> bool:
        if is_numeric(column):
            return has_value and 2 * coded(column).count <= len(column)
        return not (isinstance(target, Labels) and holds_labels(column, target))

    found = [name for name in roles["model"] if names_models(table[name])]
    roles.named["model"] = sorted(found, key=lambda name: names.key(name) not in ("model", "modelname"))
    if has_value and not roles["model"] and runs and not table.one_model:
        roles.move(runs[0], "repeat", "model")


def holds_labels(column: Column, target: Labels) -> bool:
    """Whether most of its cells are classes of the target."""
    some = columns.renamed(columns.sample(column), cells.class_key)
    classes = set(map(cells.class_key, target.names)) - cells.GAPS
    return bool(np.array([name in classes for name in some.names])[some.codes].mean() >= 0.1)


def _keep_one(roles: Roles, role: Role) -> None:
    table, found = roles.table, roles[role]
    if len(found) < 2:
        return
    kept = [name for name in found if not is_constant(table[name])] or found[:1]
    if role == "time":
        if all(names.key(name) in names.CLOCK for name in kept):
            roles.named[role] = sorted(found, key=lambda name: (*names.CLOCK, names.key(name)).index(names.key(name)))
            return
        kept = [name for name in kept if are_dates(table[name])] or kept
        kept = [name for name in kept if names.key(name) not in names.CLOCK] or kept
    parts = [coded(table[name]) for name in kept]
    if combined(parts).count > min(part.count for part in parts) or (role == "weight" and len(kept) > 1):
        raise which(role, kept)
    for name in found:
        if name != kept[0]:
            roles.move(name, role, "ignored")


def which(role: Role, candidates: Sequence[str]) -> InputError:
    return InputError(
        f"Any of {listed(candidates)} could be the {role}. Say which with {OPTIONS[role]}.",
        code=f"ambiguous_{role}",
        option=OPTIONS[role],
        choices=candidates[:100],
    )
