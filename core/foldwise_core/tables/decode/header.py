"""Finding the header, or its absence, among the first rows of a text file or a sheet."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from foldwise_core.errors import InputError
from foldwise_core.tables import cells, names
from foldwise_core.tables.table import Table, column_names, counted, default_names

Record = Sequence[str]
HEAD_LINES, TYPICAL = 80, 7


@dataclass(frozen=True)
class Header:
    names: list[str]
    start: int
    """The first record of data."""
    above: Sequence[Record]
    found: bool

    def described(self, table: Table) -> Table:
        if skipped := [record for record in self.above if any(record)]:
            title = " ".join(filter(None, skipped[0]))
            table = replace(table, title=title).noting(f"Skipped {counted(len(skipped), 'line')} above the table.")
        return table if self.found else table.noting("There is no header, so the columns are numbered.")


def typical(records: Sequence[Record]) -> list[Record]:
    """Some rows of data: from the later half, to stay clear of titles."""
    filled = [record for record in records if any(record)]
    later = filled[len(filled) // 2 :]
    return later[:: len(later) // TYPICAL + 1]


def find_header(records: Sequence[Record]) -> Header:
    if not (body := typical(records)):
        raise InputError("The file is empty. Send one row for each example.", code="empty")
    width = sorted(map(len, body))[len(body) // 2]
    filled = sorted(map(_filled, body))[len(body) // 2]
    numeric = [index for index in range(min(width, 50)) if _mostly_numbers(body, index)]
    enough = max(min(2, filled), filled - 1 if filled < 8 else filled // 2)
    start = _after_preamble(records, numeric, enough)
    first = next(index for index in range(start, len(records)) if _named(records[index]) >= enough)
    while _is_title(records, first, numeric):
        first += 1
    if not _is_header(records[first], body, numeric):
        # Sparse rows of data, and a header with unnamed columns, may stand above the first full row.
        while first and _has_only_numbers(records[first - 1], numeric):
            first -= 1
        if not first or 2 * _filled(records[first - 1]) < max(filled, 3):
            return _without_header(records, first, width)
        first -= 1
    start = next((index for index in range(first + 1, len(records)) if any(records[index])), 0)
    if not start:
        raise _no_rows(records[first])
    header = [*records[first], *[""] * (width - len(records[first]))]
    if len(records[first]) == width - 1 and _are_row_names(body):
        header = ["", *records[first]]  # R's write.table
    return Header(column_names(_with_targets_apart(header)), start, records[:first], found=True)


def _without_header(records: Sequence[Record], first: int, width: int) -> Header:
    """trec_eval -q, and the tools that follow it, write a measure, a query and a value on each line."""
    if width == 3 and any(names.meaning(record[0]).is_measure for record in records[first:] if record):
        return Header(["measure", "query_id", "value"], first, records[:first], found=True)
    return Header(default_names(width), first, records[:first], found=False)


def _with_targets_apart(header: Sequence[str]) -> Iterator[str]:
    """Tables that were laid side by side each bring the target. The plan checks that the copies agree."""
    seen: Counter[str] = Counter()
    for name in header:
        yield f"{name}.{seen[name]}" if seen[name] and names.role_of(name) == "target" else name
        seen[name] += 1


def _filled(record: Record) -> int:
    return len(record) - record.count("")


def _named(record: Record) -> int:
    """The filled cells, counting the empty one above an index."""
    return _filled(record) + (any(record[1:2]) and not record[0])


def _mostly_numbers(body: Sequence[Record], index: int) -> bool:
    column = [record[index] for record in body if index < len(record) and record[index] not in cells.GAPS]
    return 2 * sum(map(cells.is_numeric, column)) > len(column)


def _texts(record: Record, numeric: Sequence[int]) -> int:
    """How many cells hold words where the data have numbers."""
    found = (record[index] for index in numeric if index < len(record))
    return sum(cell not in cells.GAPS and not cells.is_numeric(cell) for cell in found)


def _has_only_numbers(record: Record, numeric: Sequence[int]) -> bool:
    return not _texts(record, numeric) and any(map(cells.is_numeric, record))


def _after_preamble(records: Sequence[Record], numeric: Sequence[int], enough: int) -> int:
    """Titles and metadata can be as wide as a narrow table. A blank line and then a header end them."""
    start = 0
    for index, record in () if all(map(any, records[:19])) else enumerate(records[1:20], 1):
        if index > 2 and all(_has_only_numbers(each, numeric) for each in records[index - 3 : index]):
            break
        if not any(records[index - 1]) and _named(record) >= enough and 2 * _texts(record, numeric) > len(numeric):
            start = index
    return start


def _is_title(records: Sequence[Record], index: int, numeric: Sequence[int]) -> bool:
    """Whether a fuller row of nothing but names follows this one."""
    if index + 2 >= len(records):
        return False
    this, below = records[index : index + 2]
    if 2 * _texts(below, numeric) <= len(numeric) or _has_only_numbers(this, numeric):
        return False
    known = [
        sum(bool(names.role_of(cell)) or names.meaning(cell).is_bare for cell in row[:50]) for row in (this, below)
    ]
    return (known[1], _filled(below)) > (known[0], _filled(this))


def _is_header(record: Record, body: Sequence[Record], numeric: Sequence[int]) -> bool:
    if not numeric or _texts(record, numeric) or any(names.role_of(cell) for cell in record[:50]):
        return True
    if not record[0] and all(row[0] for row in body) and len(record) > 1:
        return _are_row_names(body)
    return _are_numbered(record, body)


def _are_row_names(body: Sequence[Record]) -> bool:
    first = [record[0] for record in body]
    return len(set(first)) == len(first) and not any(re.fullmatch(r"-?\d*[.,]\d+.*", cell) for cell in first)


def _are_numbered(record: Record, body: Sequence[Record]) -> bool:
    """Whether numbers name the columns: pandas' 0, 1, 2, or a grid such as 0.1, 1, 10 above long decimals."""
    if list(record) == ["0"]:  # a pandas series
        return all(_digits(row[0]) > 2 and not row[0].isdigit() for row in body)
    values = [value for value in map(cells.number, record) if value is not None]
    if len(values) < max(2, len(record) - 1) or len(set(values)) < len(values):
        return False
    digits = sorted(_digits(cell) for row in body for cell in row[:50])
    if values in (list(range(len(values))), list(range(1, len(values) + 1))):
        return len(values) > 3 or digits[len(digits) // 2] > 2
    return max(map(_digits, record)) <= 2 and digits[len(digits) // 4] >= 5


def _digits(cell: str) -> int:
    return len(re.sub(r"[eE].*|\D", "", cell).strip("0"))


def _no_rows(record: Record) -> InputError:
    if len(record) > 5 and 2 * sum(any(map(str.isdigit, cell)) for cell in record) > len(record):
        return InputError(
            "The whole table is on one line, with no rows under it. curl -d strips line breaks: send the file "
            "with curl --data-binary @FILE.",
            code="flattened",
        )
    return InputError("There is a header, but no rows under it. Send one row for each example.", code="too_few_rows")
