"""Which lines speak of the same row: by ids or times where there are any, and by position only otherwise."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from foldwise_core.errors import InputError
from foldwise_core.options import Options
from foldwise_core.tables import columns, names
from foldwise_core.tables.columns import Coded, Column, Labels, coded, combined
from foldwise_core.tables.lines import Lines
from foldwise_core.tables.table import Role, listed, quoted

Named = dict[str, Column]
_UNSETTLED: tuple[Role, ...] = ("id", "ignored")


@dataclass(frozen=True)
class Key:
    rows: Coded | None
    """Each line's row; None where the lines of one table are the rows, in their order."""
    columns: Named = field(default_factory=dict)

    def describe(self, line: int) -> str:
        said = ", ".join(f"{name} {quoted(columns.cell(each, line))}" for name, each in self.columns.items())
        return said or f"row {line + 1 if self.rows is None else self.rows.codes[line] + 1:,}"


class _Search:
    def __init__(self, lines: Lines, options: Options) -> None:
        self.lines, self.options = lines, options
        self.scorers = combined([lines.owners, lines.repeats]) if lines.repeats else lines.owners
        self.is_alone = self.scorers.count == 1 and len(lines.sheets) == 1
        self.ids, self.tasks, self.groups = lines.varying("id"), lines.varying("task"), lines.varying("group")
        self.times = lines.varying("time")
        cutoffs = {name: each for name, each in lines.varying("fold").items() if names.key(name) in names.CUTOFFS}
        self.when = (
            lines.varying("series") | self.times | lines.varying("horizon") | cutoffs if self.times or cutoffs else {}
        )
        self.times = self.times or cutoffs
        self._coded: dict[str, Coded] = {}
        # A site or a store may repeat once the user has made it the segment. In a panel it is the series too.
        for name in lines.sheets[0].roles["segment"]:
            if name in self.ids and not options.id_column and not self.is_series({name: self.ids[name]}):
                self.tasks[name] = self.ids.pop(name)

    def rows(self, found: Named) -> Coded:
        for name in found.keys() - self._coded.keys():
            self._coded[name] = coded(found[name])
        return combined(self._coded[name] for name in found)

    def fits(self, found: Named) -> bool:
        return bool(found) and combined([self.rows(found), self.scorers]).count == len(self.lines)

    def is_series(self, found: Named) -> bool:
        """Series share their times. Patients who each come on days of their own are groups."""
        if not self.times or any(names.key(name) in names.SERIES for name in found):
            return bool(self.times)
        times = self.rows(self.times).count
        return times >= 5 and 2 * self.rows(found | self.times).count >= self.rows(found).count * times

    def attempts(self) -> Iterator[list[Named]]:
        """Keys to try, the simplest kind first."""
        singles = [] if self.options.id_column else [{name: each} for name, each in self.ids.items()]
        bases = singles if len(singles) == 1 else [*singles, self.ids] if self.ids else []
        yield bases
        yield [self.tasks | base for base in bases if self.tasks]
        yield [self.tasks | base | self.when for base in bases if self.when and (self.groups or self.is_series(base))]
        yield [self.tasks | self.groups | base for base in bases if self.groups]
        if self.when and not self.ids:
            yield [self.when, self.tasks | self.groups | self.when]
            unknown = {name: each for name, each in self.lines.varying("ignored").items() if isinstance(each, Labels)}
            unknown = {
                name: each for name, each in list(unknown.items())[:10] if name not in self.options.ignore_columns
            }
            yield [{name: each} | self.when for name, each in unknown.items() if self.is_series({name: each})]


def key_of(lines: Lines, options: Options, notes: list[str]) -> Key:
    if len(lines.sheets) == 1 and lines.casts[0].of_line is None:
        roles = lines.sheets[0].roles
        if not (roles["id"] or roles["time"] or roles["index"] or lines.repeats):
            return Key(None)
    search = _Search(lines, options)
    for attempts in search.attempts():
        if fitting := [found for found in attempts if search.fits(found)]:
            found = min(fitting, key=lambda each: (search.rows(each).count, len(each)))
            _explain_other_ids(search, found)
            return Key(None if search.is_alone else search.rows(found), found)
    if (search.ids and not (search.is_alone and search.groups)) or (search.when and lines.varying("series")):
        raise _repeated(search, search.ids | search.when if search.is_series(search.ids or search.when) else search.ids)
    if not lines.named("id"):
        _refuse_lone_ids([name for sheet in lines.sheets for name in sheet.roles["id"]])
    if unnamed := _unnamed_id(search):
        return _by_unnamed_id(search, unnamed, notes)
    if key := _by_index(search):
        return key
    if not lines.named("index"):
        _refuse_lone_ids([name for sheet in lines.sheets for name in sheet.roles.shuffled_indexes()])
    return _by_position(search, notes)


def _refuse_lone_ids(found: list[str]) -> None:
    if found:
        raise InputError(
            "The files have no id column in common, so their rows cannot be paired safely. Give each the same id, or "
            "leave the ids out with ignore_columns to pair rows by position.",
            code="no_common_id",
            option="ignore_columns",
            choices=list(dict.fromkeys(found)),
        )


def _explain_other_ids(search: _Search, key: Named) -> None:
    """An id that several rows share makes them dependent, unless it names a series or the user has said what it is."""
    lines, rows = search.lines, search.rows(key)
    is_timed = not search.times.keys().isdisjoint(key)
    for name, column in (search.ids | key).items():
        if name in search.when or name in search.tasks or name in search.groups:
            continue
        found = search.rows({name: column})
        if found.count == rows.count or (name not in key and combined([rows, found]).count > rows.count):
            continue
        if (name in key and is_timed) or search.is_series({name: column}):
            _recast(lines, name, "series")
        elif not (search.groups or search.options.id_column) and (
            name not in key or len(key.keys() & search.ids.keys()) > 1
        ):
            raise _repeated(search, {name: column}, is_spare=True)


def _recast(lines: Lines, name: str, new: Role) -> None:
    for role in _UNSETTLED:
        for found in lines.named(role):
            for sheet, own in zip(lines.sheets, found, strict=True) if found[0] == name else ():
                sheet.roles.move(own, role, new)


def _unnamed_id(search: _Search) -> Named:
    """Of the unused columns that tell each model's lines apart, such as `file`, those that the models share most."""
    if search.is_alone:
        return {}
    spare = {
        name: column
        for name, column in list(search.lines.varying("ignored").items())[:20]
        if name not in search.options.ignore_columns and not columns.is_fractional(column)
    }
    for choices in (combinations(spare, 1), combinations(list(spare)[:5], 2)):
        keys = [search.tasks | search.groups | {name: spare[name] for name in chosen} for chosen in choices]
        if shared := [key for key in keys if search.fits(key) and search.rows(key).count <= 0.9 * len(search.lines)]:
            return min(shared, key=lambda key: search.rows(key).count)
    return {}


def _by_unnamed_id(search: _Search, key: Named, notes: list[str]) -> Key:
    chosen = [name for name in key if name not in search.tasks | search.groups]
    if search.rows(key).count > 0.6 * len(search.lines):
        raise InputError(
            f"{listed(chosen)} tells each model's rows apart, but the models share only some of its values. If it is "
            "the id, pass id_column and missing=drop_rows; if not, leave it out with ignore_columns.",
            code="no_common_id",
            option="id_column",
            choices=chosen,
        )
    for name in chosen:
        _recast(search.lines, name, "id")
    notes.append(f"Rows were paired by {listed(chosen)}.")
    return Key(search.rows(key), key)


def _by_index(search: _Search) -> Key | None:
    """A data frame's index is an id, unless it only counts the lines."""
    for name, column in search.lines.varying("index").items():
        if not isinstance(column, Labels):
            restarts = np.flatnonzero(np.diff(column) != 1) + 1
            if (column[restarts] == column[0]).all():
                continue
        found = search.tasks | {name: column}
        is_shared = search.rows(found).count < len(search.lines)
        if is_shared and search.fits(found):
            return Key(search.rows(found), found)
        if is_shared and not (search.groups or search.times) and (search.is_alone or search.lines.varying("fold")):
            raise _repeated(search, found)
    return None


def _by_position(search: _Search, notes: list[str]) -> Key:
    lines = search.lines
    if search.is_alone:
        return Key(None)
    folds = lines.varying("fold")
    if lines.repeats and folds and lines.sheets[0].outputs.target is None:
        blocks = combined([search.scorers, *map(coded, folds.values())])
        if np.count_nonzero(np.diff(blocks.codes)) < blocks.count:
            raise InputError(
                "Each repeat lists its rows fold by fold, and no id says which lines are the same row. Add an id "
                "column, and name it with id_column if it is not called id.",
                code="no_id",
                option="id_column",
            )
    from_names = {name: each for name, each in folds.items() if name in lines.sheets[0].table.fixed}
    within = [coded(each) for each in (search.tasks | search.groups | from_names).values()]
    sizes = np.bincount(search.scorers.codes)
    if sizes.min() < sizes.max():
        short, long = (int((search.scorers.codes == code).argmax()) for code in (sizes.argmin(), sizes.argmax()))
        raise InputError(
            f"{quoted(lines.model_at(short))} has {sizes.min()} rows{' in one repeat' if lines.repeats else ''} and "
            f"{quoted(lines.model_at(long))} has {sizes.max()}, and with no id they cannot be paired. Score every "
            "model on the same rows, or add an id column.",
            code="unequal_lengths",
            option="id_column",
        )
    if search.scorers.count > 1:
        notes.append("There is no id, so rows were paired by their position.")
    return Key(combined([*within, coded(columns.occurrences(combined([search.scorers, *within]).codes))]))


def _repeated(search: _Search, key: Named, *, is_spare: bool = False) -> InputError:
    lines = search.lines
    cells = search.rows(key) if is_spare else combined([search.rows(key), search.scorers])
    line = int((np.bincount(cells.codes)[cells.codes] > 1).argmax())
    whose = "" if is_spare or search.is_alone else f" for {quoted(lines.model_at(line))}"
    cause = f"{Key(None, key).describe(line)} appears more than once{whose}."
    spare = lines.varying("fold") | lines.varying("ignored") | search.times
    spare = {name: each for name, each in list(spare.items())[:20] if name not in key and not is_spare}
    telling = [
        name
        for name, each in spare.items()
        if search.rows({name: each}).count <= len(lines) // 4 and search.fits(key | {name: each})
    ]
    first = next(iter(key))
    if not telling and not is_spare and cells.count > 0.9 * len(lines):
        remedy, option, choices = (
            f"Remove the duplicate; if such rows belong together, pass group_column={first}.",
            "group_column",
            [first],
        )
    elif telling and telling[0] not in search.times and telling[0] not in lines.varying("fold"):
        name = telling[0]
        values = columns.labelled(spare[name]).names
        remedy = (
            f"Its lines differ in {quoted(name)} ({listed(values, 4)}). Keep one with where={name}={values[0]}, or "
            f"say what it is with model_column or repeat_column, or pass group_column={first} to keep all as related "
            "rows."
        )
        is_choice = names.key(name) in names.CHOICES
        is_model = len(lines.models) == 1
        option = "where" if is_choice else "model_column" if is_model else "repeat_column"
        choices = [f"{name}={value}" for value in values[:100]] if is_choice else telling
    elif telling and telling[0] not in search.times:
        name = telling[0]
        remedy = (
            f"If a row was tested in several splits, pass repeat_column={name} to average them. If the ids start "
            f"again in each fold, pass id_column={first} and id_column={name}. If they name groups, pass "
            f"group_column={first}."
        )
        option, choices = "repeat_column", [name]
    else:
        remedy = (
            f"If these are related rows, such as one patient's, pass group_column={first}; if a series in time, "
            "series_column; if repeats of the cross-validation, add a repeat column; if unrelated, leave it out with "
            "ignore_columns."
        )
        option, choices = "group_column", list(key)
    return InputError(f"{cause} {remedy}", code="repeated_id", option=option, choices=choices)
