"""The lines of all the files, one after another, and the model that each belongs to."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from foldwise_core.errors import InputError
from foldwise_core.tables import cells, columns, names
from foldwise_core.tables.columns import Coded, Column, Integers, Labels, coded, combined, is_constant
from foldwise_core.tables.sheets import Sheet
from foldwise_core.tables.table import Budget, Role, listed

_REPEAT = re.compile(r"rep(?:eat)?[ _.-]?\d+", re.I)


@dataclass(frozen=True)
class Cast:
    """The models of one file."""

    models: list[str]
    of_line: Integers | None = None
    """Each line's model; None if a line has them all."""
    params: list[dict[str, Any]] | None = None


@dataclass(frozen=True)
class Lines:
    sheets: Sequence[Sheet]
    casts: Sequence[Cast]

    @cached_property
    def models(self) -> dict[str, int]:
        found = dict.fromkeys(name for cast in self.casts for name in cast.models)
        return dict(zip(found, range(len(found)), strict=True))

    @cached_property
    def spans(self) -> list[slice]:
        ends = np.cumsum([sheet.table.rows for sheet in self.sheets]).tolist()
        return [slice(end - sheet.table.rows, end) for end, sheet in zip(ends, self.sheets, strict=True)]

    def __len__(self) -> int:
        return sum(sheet.table.rows for sheet in self.sheets)

    def places(self, cast: Cast) -> Integers:
        """The matrix's column for each of a file's values: lines x 1, or 1 x models."""
        if cast.of_line is not None and cast is self.casts[0]:  # its models come first
            return cast.of_line[:, None]
        places = np.array([self.models[name] for name in cast.models], np.int32)
        return places[None, :] if cast.of_line is None else places[cast.of_line][:, None]

    @cached_property
    def owners(self) -> Coded:
        """Each line's model, or the first of its models."""
        found = [
            np.broadcast_to(self.places(cast)[:, 0], sheet.table.rows)
            for sheet, cast in zip(self.sheets, self.casts, strict=True)
        ]
        if len(found) == 1:
            return Coded(found[0], 1 if self.casts[0].of_line is None else len(self.models))
        return coded(np.concatenate(found))

    def named(self, role: Role) -> list[list[str]]:
        """The columns with this role that every file has, each as its name in every file."""
        if not self.sheets[0].roles[role]:
            return []
        found = [sheet.roles[role] for sheet in self.sheets]
        if all(len(each) == 1 for each in found):
            return [[each[0] for each in found]]
        by_key = [{names.key(name): name for name in each} for each in found]
        return [[each[key] for each in by_key] for key in by_key[0] if all(key in each for each in by_key)]

    def column(self, found: Sequence[str]) -> Column:
        return columns.stacked([sheet.table[name] for sheet, name in zip(self.sheets, found, strict=True)])

    def varying(self, role: Role) -> dict[str, Column]:
        stacked = {found[0]: self.column(found) for found in self.named(role)}
        return {name: column for name, column in stacked.items() if not is_constant(column)}

    @cached_property
    def repeats(self) -> Coded | None:
        found = list(self.varying("repeat").values())
        for folds in () if found else map(self.column, self.named("fold")):
            if isinstance(folds, Labels) and all(map(_REPEAT.search, filter(None, folds.names))):  # Fold1.Rep2
                found = [columns.renamed(folds, lambda name: "".join(_REPEAT.findall(name)))]
        repeats = combined(map(coded, found)) if found else None
        return repeats if repeats and repeats.count > 1 else None

    def sheet_at(self, line: int) -> tuple[int, int]:
        """Which file a line is in, and where."""
        return next((index, line - span.start) for index, span in enumerate(self.spans) if line < span.stop)

    def model_at(self, line: int) -> str:
        index, row = self.sheet_at(line)
        cast = self.casts[index]
        return cast.models[0 if cast.of_line is None else cast.of_line[row]]


def lines_of(sheets: Sequence[Sheet], budget: Budget) -> Lines:
    casts = [_cast(sheet, budget) for sheet in sheets]
    uses = Counter(name for cast in casts for name in cast.models)
    if max(uses.values()) > 1 and not _are_parts(Lines(sheets, casts)):
        casts = [_after_its_file(sheet, cast) for sheet, cast in zip(sheets, casts, strict=True)]
    lines = Lines(sheets, casts)
    budget.limits.check("max_models", len(lines.models))
    wide = [cast.models for cast in casts if cast.of_line is None]
    # Lines of wide files are told apart by their first model, so files that share any model must share that one.
    if len(wide) > 1 and len({(name, each[0]) for each in wide for name in each}) > len(lines.models):
        raise _shared_models(sheets, uses)
    return lines


def _cast(sheet: Sheet, budget: Budget) -> Cast:
    table, roles = sheet.table, sheet.roles
    if sheet.outputs.models is not None:
        return Cast(sheet.outputs.models)
    naming: list[str] = []
    found = Coded(np.zeros(table.rows, np.int32), 1)
    # Tuning columns name the models only as far as the model columns don't: caret has none of those.
    for name in [*roles["model"], *roles["tuning"]]:
        finer = combined([found, coded(table[name])]) if naming else coded(table[name])
        is_setting = not roles["model"] and not is_constant(table[name])
        if finer.count > found.count or is_setting:
            naming, found = [*naming, name], finer
    budget.limits.check("max_models", found.count)
    first = columns.first_rows(*found)
    order = np.argsort(first)
    params = [_params(sheet, row) for row in first[order].tolist()] if roles["tuning"] else None
    if not naming:
        own = columns.cell(table[roles["model"][0]], 0) if roles["model"] and not roles.tool.tuned else None
        alone = own or (table.model if table.one_model or not sheet.outputs.values else sheet.outputs.values[0])
        return Cast([table.model if table.is_named and table.model else alone or "model_1"], None, params)
    models = [_name(sheet, naming, row) for row in first[order].tolist()]
    if len(set(models)) < len(models):
        raise InputError(f"Two models get the same name from {listed(naming)}. Rename one.", code="duplicate_names")
    return Cast(
        models, columns.looked_up(np.argsort(order).astype(columns.code_type(found.count)), found.codes), params
    )


def _name(sheet: Sheet, naming: Sequence[str], row: int) -> str:
    found = {name: columns.cell(sheet.table[name], row) for name in naming}
    is_label = {
        name: name not in sheet.roles["tuning"] and (len(naming) == 1 or isinstance(sheet.table[name], Labels))
        for name in naming
    }
    labels = "/".join(value for name, value in found.items() if is_label[name])
    settings = ", ".join(f"{name}={value or 'NA'}" for name, value in found.items() if not is_label[name])
    return "/".join(filter(None, [labels, settings]))


def _params(sheet: Sheet, row: int) -> dict[str, Any]:
    params: dict[str, Any] = {}
    for name in sheet.roles["tuning"]:
        text = columns.cell(sheet.table[name], row)
        value = cells.number(text)
        if value is not None and abs(value) < 2**53:
            params[name] = int(value) if value.is_integer() else value
        elif text not in cells.GAPS:
            params[name] = text
    return params


def _are_parts(lines: Lines) -> bool:
    """Whether files with the same models hold different rows: other tasks, folds, repeats or ids."""
    files = coded(np.repeat(np.arange(len(lines.sheets)), [sheet.table.rows for sheet in lines.sheets]))
    for role in ("task", "fold", "repeat", "id", "time"):
        for column in lines.varying(role).values():
            part = combined([lines.owners, coded(column)])
            if combined([part, files]).count == part.count:
                return True
    return False


def _after_its_file(sheet: Sheet, cast: Cast) -> Cast:
    if len(cast.models) == 1:
        return Cast([sheet.table.model or cast.models[0]], None, cast.params)
    if not (sheet.roles.tool.tuned or sheet.table.is_named):
        raise _shared_models([sheet], Counter(cast.models))
    return Cast([f"{sheet.table.model}/{name}" for name in cast.models], cast.of_line, cast.params)


def _shared_models(sheets: Sequence[Sheet], uses: Counter[str]) -> InputError:
    return InputError(
        f"Several files, {sheets[0].table.name} among them, have the model {listed([uses.most_common(1)[0][0]])}, and "
        "nothing says that they hold different rows. Add a task or fold column if they do; otherwise give the "
        "models different names.",
        code="duplicate_names",
    )
