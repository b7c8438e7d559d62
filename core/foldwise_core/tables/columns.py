"""A column is numbers, or labels kept as codes. These are the few things done to either."""

import math
import operator
import struct
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from foldwise_core.evidence import Floats, Mask
from foldwise_core.indexing import spans
from foldwise_core.tables import cells

Integers = NDArray[np.integer[Any]]
SAMPLE = 1000
PIECE = 2**16
"""Rows few enough that what is worked out from them stays in the cache."""


@dataclass(frozen=True)
class Labels:
    codes: Integers
    names: list[str]
    """Distinct. An empty cell has the name ""."""

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Integers | Mask | slice) -> "Labels":
        return Labels(self.codes[rows], self.names)


Column = Floats | Labels


class Coded(NamedTuple):
    """Values as 0, 1, ..., count - 1, with every code in use."""

    codes: Integers
    count: int  # type: ignore[assignment]


def looked_up(values: NDArray[Any], codes: Integers) -> NDArray[Any]:
    """values[codes], in half the time for codes that are narrower than an index."""
    found = np.empty(len(codes), values.dtype)
    for piece in spans(len(codes), PIECE):
        values.take(codes[piece], out=found[piece], mode="wrap")
    return found


def code_type(count: int) -> type[np.integer[Any]]:
    return np.int16 if count < 2**15 - 1 else np.int32


def labels_of(codes: Integers, names: Sequence[str]) -> Labels:
    """Labels from names that may repeat. They are sorted, so that no answer hangs on a parser's threads."""
    ranks, distinct = ranked(names)
    return Labels(codes if ranks.dtype == codes.dtype and distinct == names else looked_up(ranks, codes), distinct)


def ranked(items: Sequence[Any]) -> tuple[Integers, list[Any]]:
    """Each item's place among the distinct ones, and those in order."""
    if all(map(operator.lt, items, islice(items, 1, None))):
        return np.arange(len(items), dtype=code_type(len(items))), list(items)
    distinct = sorted(dict.fromkeys(items))
    return _places(items, distinct), distinct


def _places(items: Sequence[Any], distinct: Sequence[Any]) -> Integers:
    place = dict(zip(distinct, range(len(distinct)), strict=True))
    return np.fromiter(map(place.__getitem__, items), code_type(len(distinct)), len(items))


def constant(name: str, rows: int) -> Labels:
    return Labels(np.zeros(rows, np.int32), [name])


def from_text(codes: Integers, texts: Sequence[str], mark: cells.Mark = ".") -> Column:
    """Numbers if every text is a number or a gap, and labels otherwise."""
    whole = "".join(texts)
    names = list(map(str.strip if cells.tidy(whole) == whole.strip() else cells.tidy, texts))
    mark = cells.decimal_mark(names[:SAMPLE], mark)
    values = []
    for name in names:
        value = math.nan if name in cells.GAPS else cells.number(name, mark)
        if value is None or cells.is_long_id(name):
            return labels_of(codes, names)
        values.append(value)
    # 1.1 and 1.10, or 01 and 1, in one column are two ids or versions.
    digits = {name.removesuffix(".0"): value for name, value in zip(names, values, strict=True) if name[:1].isdigit()}
    return labels_of(codes, names) if len(set(digits.values())) < len(digits) else np.array(values, np.float64)[codes]


def from_values(values: Sequence[Any] | NDArray[Any]) -> Column:
    """A column from a flat list or array of anything."""
    if isinstance(values, np.ndarray):
        if values.dtype.kind in "fb" or (values.dtype.kind in "iu" and _fits_a_float(values)):
            return values.astype(np.float64, copy=False)
        values = (values.astype(str) if values.dtype.kind in "SM" else values).tolist()
    if len(values) and type(values[0]) in (float, int):
        with suppress(struct.error):  # some value is no number
            found = np.frombuffer(struct.Struct(f"{len(values)}d").pack(*values))
            if not (np.abs(found) >= 2**53).any():
                return found.copy()
    kinds = set(map(type, values))
    if kinds <= {float, bool, type(None)}:
        return np.array(values, np.float64)
    texts = list(values if kinds == {str} else map(cells.spelled, values))
    distinct = list(dict.fromkeys(texts))
    return from_text(_places(texts, distinct), distinct)


def _fits_a_float(whole: NDArray[Any]) -> bool:
    return not whole.size or max(int(whole.max()), -int(whole.min())) < 2**53


def numbers(column: Column) -> Floats:
    """With NaN for each cell that holds no number."""
    if not isinstance(column, Labels):
        return column
    mark = cells.decimal_mark(column.names[:SAMPLE])
    return np.array([cells.number(name, mark) for name in column.names], np.float64)[column.codes]


def labelled(column: Column) -> Labels:
    """As labels, with every name in use."""
    codes, count = coded(column)
    if isinstance(column, Labels) and count == len(column.names):
        return Labels(codes, column.names)
    return Labels(codes, [cell(column, row) for row in first_rows(codes, count).tolist()])


def renamed(column: Column, rename: Callable[[str], str]) -> Labels:
    labels = labelled(column)
    return labels_of(labels.codes, [rename(name) for name in labels.names])


def cell(column: Column, row: int) -> str:
    return column.names[column.codes[row]] if isinstance(column, Labels) else cells.spelled(column[row])


def sample(column: Column) -> Column:
    """Cells from all along the column. The stride is odd so that it keeps step with few layouts."""
    return column[:: len(column) // SAMPLE | 1]


def gaps(column: Column, spellings: Iterable[str] = cells.GAPS) -> Mask:
    if not isinstance(column, Labels):
        return ~np.isfinite(column)
    wanted = frozenset(spellings)
    # One search of many names is quicker than hashing them all.
    if "" not in column.names if wanted == {""} else wanted.isdisjoint(column.names):
        return np.zeros(len(column), bool)
    return np.array([name in wanted for name in column.names])[column.codes]


def is_numeric(column: Column) -> bool:
    """Whether the column is meant as numbers, whatever stray text it has."""
    if not isinstance(column, Labels):
        return True
    names = [name for name in labelled(sample(column)).names if name not in cells.GAPS]
    return 2 * sum(map(cells.is_numeric, names)) > len(names)


def is_fractional(column: Column) -> bool:
    """Whether it holds measurements, which no id or fold is, whatever the column is called."""
    if not is_numeric(column):
        return False
    some = sample(column)
    values = numbers(labelled(some)) if isinstance(some, Labels) else some
    return bool((np.floor(values) < values).any())


def is_constant(column: Column) -> bool:
    values = column.codes if isinstance(column, Labels) else column
    if values[0] < values[-1] or values[0] > values[-1]:
        return False
    return all(
        np.array_equal(part, np.broadcast_to(values[0], len(part)), equal_nan=True)
        for part in (values[:: len(values) // SAMPLE | 1], values)
    )


def is_balanced(column: Column) -> bool:
    """Whether it cuts the rows into a few parts of one size, as folds and the models of a long table do."""
    sizes = np.bincount(coded(column).codes)
    return bool(len(sizes) > 1 and sizes.min() >= 5 and np.ptp(sizes) <= 1)


def coded(column: Column | Integers) -> Coded:
    """In ascending order for numbers. Small whole numbers, the usual case, need no sort."""
    values = column.codes if isinstance(column, Labels) else column
    low, high = _range(values)
    if -(2**31) < low <= high < min(2**31, low + 4 * len(values) + 1024):
        whole: NDArray[Any] = values if values.dtype == np.int16 and not low else values.astype(np.int32, copy=False)
        if values.dtype.kind != "f" or np.array_equal(whole, values):
            return _compacted(whole - int(low) if low else whole, int(high - low) + 1)
    distinct, codes = np.unique(values, return_inverse=True)
    return Coded(codes.astype(np.int32), len(distinct))


def _range(values: NDArray[Any]) -> tuple[float, float]:
    """On a short column, finding the places takes a fraction of what min and max need to start."""
    if len(values) < SAMPLE:
        return values.item(values.argmin()), values.item(values.argmax())
    return values.min().item(), values.max().item()


def _compacted(codes: Integers, span: int) -> Coded:
    used = np.zeros(span, bool)
    for piece in spans(len(codes), max(span, PIECE)):
        used[codes[piece]] = True
        if np.count_nonzero(used) == span:
            return Coded(codes, span)
    return Coded(looked_up(np.cumsum(used, dtype=np.int32) - 1, codes), int(np.count_nonzero(used)))


def combined(parts: Iterable[Coded]) -> Coded:
    """A code for each combination that occurs."""
    first, *others = parts
    for codes, count in others:
        if count > 1:
            pairs = np.multiply(first.codes, count, dtype=np.int32 if first.count * count < 2**31 else np.int64)
            pairs += codes
            first = coded(pairs)
    return first


def first_rows(codes: Integers, count: int) -> Integers:
    """Where each code first occurs."""
    first = np.full(count, len(codes), np.int32)
    for piece in spans(len(codes), max(count, PIECE)):
        np.minimum.at(first, codes[piece], np.arange(piece.start, piece.stop, dtype=np.int32))
        if first.max() < len(codes):
            break
    return first


def occurrences(codes: Integers) -> Integers:
    """How many times each row's code has occurred before it."""
    order = np.argsort(codes, kind="stable")
    sizes = np.bincount(codes)
    seen = np.empty(len(codes), np.int32)
    seen[order] = np.arange(len(codes)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return seen


def stacked(columns: Sequence[Column]) -> Column:
    if len(columns) == 1:
        return columns[0]
    if not any(isinstance(column, Labels) for column in columns):
        return np.concatenate([numbers(column) for column in columns])
    parts = [column if isinstance(column, Labels) else labelled(column) for column in columns]
    if all(part.names == parts[0].names for part in parts):
        return Labels(np.concatenate([part.codes for part in parts]), parts[0].names)
    starts = np.cumsum([0, *(len(part.names) for part in parts)])
    codes = np.concatenate([part.codes + start for part, start in zip(parts, starts, strict=False)])
    return labels_of(codes, [cells.plain_time(name) if ":" in name else name for part in parts for name in part.names])
