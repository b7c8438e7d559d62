"""The table that every format becomes, and the running totals that the limits are held against."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from foldwise_core.errors import InputError
from foldwise_core.evidence import Floats, Mask
from foldwise_core.limits import Limits
from foldwise_core.tables import cells
from foldwise_core.tables.columns import SAMPLE, Column, Integers, numbers

Role = Literal[
    "index", "id", "fold", "repeat", "group", "time", "series", "task", "horizon", "weight", "segment", "scale",
    "target", "model", "tuning", "value", "probability", "ignored",
]  # fmt: skip
UNNAMED = "the input"


@dataclass(frozen=True)
class Table:
    columns: dict[str, Column | int]
    """An int is a column of `block`, which lets thousands of models pass through as one array."""
    block: Floats
    name: str = UNNAMED
    fixed: dict[str, Role] = field(default_factory=dict)
    """Roles that are known from where a column came from."""
    notes: tuple[str, ...] = ()
    title: str = ""
    """What stood above the header."""
    model: str | None = None
    """The model that the file's name speaks of."""
    is_named: bool = False
    """The user gave that name."""
    one_model: bool = False
    """It is one of several files, or is named, so it is likely to hold just one model."""

    @classmethod
    def of(cls, columns: Mapping[str, Column]) -> "Table":
        return cls(dict(columns), np.empty((max(map(len, columns.values()), default=0), 0)))

    @property
    def rows(self) -> int:
        return len(self.block)

    def __getitem__(self, name: str) -> Column:
        column = self.columns[name]
        return self.block[:, column] if isinstance(column, int) else column

    def matrix(self, names: Sequence[str]) -> Floats:
        """Rows x names, without a copy where they are neighbours in the block."""
        places = [self.columns[name] for name in names]
        slots = [place for place in places if isinstance(place, int)]
        if len(slots) == len(names) and slots == list(range(slots[0], slots[0] + len(slots))):
            return self.block[:, slots[0] : slots[-1] + 1]
        if len(names) == 1:
            return numbers(self[names[0]])[:, None]
        return np.stack([numbers(self[name]) for name in names]).T

    def stride(self, rows: int = SAMPLE) -> slice:
        """About that many rows from all along the table. The step is odd so that it keeps time with few layouts."""
        return slice(None, None, self.rows // rows | 1)

    def sample(self, names: Sequence[str], rows: int = SAMPLE) -> Floats:
        some = Table({name: self.columns[name] for name in names}, self.block)
        return some.take(self.stride(rows)).matrix(names)

    def take(self, rows: Integers | Mask | slice) -> "Table":
        columns = {name: each if isinstance(each, int) else each[rows] for name, each in self.columns.items()}
        return replace(self, columns=columns, block=self.block[rows])

    def with_column(self, name: str, column: Column, role: Role | None = None) -> "Table":
        if len(column) != self.rows:
            raise InputError(
                f"{name} has {len(column):,} values, but {self.name} has {self.rows:,} rows. Give one for each row.",
                code="unequal_lengths",
            )
        check_distinct([*self.columns, name])
        fixed = self.fixed | {name: role} if role else self.fixed
        return replace(self, columns=self.columns | {name: column}, fixed=fixed)

    def noting(self, note: str) -> "Table":
        return replace(self, notes=(*self.notes, note))


@dataclass
class Budget:
    """Counts across all of a request's files, so that many small ones don't pass where one large one fails."""

    limits: Limits
    bytes: int = 0
    cells: int = 0

    def spend(self, *, size: int = 0, cells: int = 0) -> None:
        self.bytes += size
        self.cells += cells
        self.limits.check("max_body_bytes", min(self.bytes, 2**63))
        self.limits.check("max_cells", min(self.cells, 2**63))


def column_names(header: Iterable[object]) -> list[str]:
    """Tidy and distinct. Unnamed columns are named as pandas names them."""
    names = [cells.spelled(name) or f"Unnamed: {index}" for index, name in enumerate(header)]
    taken = {cells.spelled(name) for name in header}
    for index, name in enumerate(header):
        if names[index] in taken and not cells.spelled(name):
            names[index] += " (index)"
    check_distinct(names)
    return names


def default_names(count: int) -> list[str]:
    return [f"model_{index}" for index in range(1, count + 1)]


def check_distinct(names: Sequence[str]) -> None:
    if len(set(names)) < len(names):
        name, count = Counter(names).most_common(1)[0]
        raise InputError(f"{count} columns are named {quoted(name)}. Give each its own name.", code="duplicate_names")


def quoted(name: str) -> str:
    return repr(name if len(name) <= 80 else name[:77] + "...")


def listed(names: Iterable[str], most: int = 8) -> str:
    names = list(names)
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(quoted, names[:most])) + more


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
