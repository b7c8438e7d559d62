"""How the rows hang together: each row's fold, group, time, series, segment, weight and class."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise_core.errors import InputError
from foldwise_core.evidence import Codes, Floats, Mask
from foldwise_core.indexing import spans
from foldwise_core.tables import cells, columns, names
from foldwise_core.tables.columns import Column, Labels, coded, combined
from foldwise_core.tables.keys import Key
from foldwise_core.tables.lines import Lines
from foldwise_core.tables.table import Role, quoted
from foldwise_core.tables.times import in_time_order


@dataclass(frozen=True)
class Rows:
    """The kept rows of the matrix, and what the lines say of them."""

    lines: Lines
    key: Key
    kept: Mask | None

    def of(self, role: Role, index: int = 0) -> Column | None:
        """A column's value for each row, from the files that have it. They must agree."""
        having = [at for at, sheet in enumerate(self.lines.sheets) if sheet.roles[role][index:]]
        if not having:
            return None
        sheets = [self.lines.sheets[at] for at in having]
        column = columns.stacked([sheet.table[sheet.roles[role][index]] for sheet in sheets])
        if role in ("fold", "target") and isinstance(column, Labels):
            column = columns.renamed(column, cells.class_key)
        return self.per_row(column, role, sheets[0].roles[role][index], having)

    def per_row(self, column: Column, role: Role, name: str, having: list[int] | None = None) -> Column:
        if self.key.rows is not None:
            rows, count = self.key.rows
            if having and len(having) < len(self.lines.sheets):
                rows = np.concatenate([rows[self.lines.spans[at]] for at in having])
            column = _agreed(column, rows, count, role, name, self.key)
        column = column if self.kept is None else column[self.kept]
        if having and len(having) < len(self.lines.sheets) and columns.gaps(column, [""]).any():
            raise InputError(
                f"Only some files have the {role} {quoted(name)}. Add it to the others, or leave it out with "
                "ignore_columns.",
                code="missing_values",
                option="ignore_columns",
                choices=[name],
            )
        return column

    def codes(self, role: Role) -> Codes | None:
        count = max(len(sheet.roles[role]) for sheet in self.lines.sheets)
        if not count:
            return None
        found = [column for index in range(count) if (column := self.of(role, index)) is not None]
        return combined(map(coded, found)).codes.astype(np.intp)

    def weights(self) -> Floats | None:
        column = self.of("weight")
        return None if column is None else np.ascontiguousarray(columns.numbers(column))

    def times(self, is_asked: bool, notes: list[str]) -> Codes | None:
        """The time of a forecast is the date that it is for; its cutoff stands in where there is no date."""
        roles = self.lines.sheets[0].roles
        role: Role = "time" if roles["time"] else "fold"
        found = [name for name in roles[role] if role == "time" or names.key(name) in names.CUTOFFS]
        if not found:
            return None
        if roles["group"] and not is_asked and not roles.table.fixed.keys() & found:
            notes.append(f"The rows have groups, so the order of {quoted(found[0])} was not used.")
            return None
        try:
            parts = {name: self.of(role, index) for index, name in enumerate(found)}
        except InputError:
            if is_asked:
                raise
            notes.append(f"{quoted(found[0])} differs between the models, so it is not the time of the row.")
            return None
        times = combined(in_time_order(column, name) for name, column in parts.items() if column is not None)
        if times.count == 1:
            return None
        notes.append(f"The rows are in time, by {quoted(found[0])}, so neighbours may be dependent.")
        return times.codes.astype(np.intp)


def _agreed(column: Column, rows: columns.Integers, count: int, role: Role, name: str, key: Key) -> Column:
    values = column.codes if isinstance(column, Labels) else column
    found: NDArray[Any] = np.full(count, len(column.names) if isinstance(column, Labels) else np.nan, values.dtype)
    for piece in spans(len(rows), columns.PIECE):
        found.put(rows[piece], values[piece])
    per_row = Labels(found, [*column.names, ""]) if isinstance(column, Labels) else found
    for piece in spans(len(rows), columns.PIECE):
        own, shared = values[piece], found.take(rows[piece])
        differ = own != shared
        if differ.any() and role in ("target", "weight") and not isinstance(column, Labels):
            differ &= np.abs(own - shared) > 1e-4 * np.abs(own) + 1e-3 * np.std(own)  # tools round on saving
        if differ.any():
            line = piece.start + int(differ.argmax())
            both = f"{quoted(columns.cell(column, line))} and {quoted(columns.cell(per_row, rows[line]))}"
            place = key.describe(int((key.rows.codes == rows[line]).argmax())) if key.rows else ""
            remedy = (
                "Cross-validate every model on the same folds, or leave the folds out with ignore_columns."
                if role == "fold"
                else "These are not the same row: pair the rows by an id column, named with id_column."
            )
            raise InputError(
                f"The {role} {quoted(name)} is both {both} for {place}. {remedy}",
                code=f"unequal_{role}s",
                option="ignore_columns" if role == "fold" else "id_column",
                choices=[name] if role == "fold" else [],
            )
    return per_row
