"""Putting times in order, however they are spelled."""

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

import numpy as np

from foldwise_core.errors import InputError
from foldwise_core.tables import cells
from foldwise_core.tables.columns import Coded, Column, Integers, Labels, coded, labelled, ranked
from foldwise_core.tables.table import quoted

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_CLOCK = re.compile(r"[ T,]+(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))? ?([ap]m)?(?: ?(?:utc|gmt|z))?$", re.I)
_DATE = re.compile(
    r"\d{4}[-/]\d\d?[-/]\d\d?\b.*|\d{4}-\d\d-\d\dT.*|\d\d?([-/.])\d\d?\1\d{4}\b.*"
    r"|\d\d?/\d\d?/\d\d|\d\d\.\d\d\.\d\d|(19|20)\d\d(-(0\d|1[012])|[- ]?Q[1-4])"
    rf"|(\d\d?[- ])?({'|'.join(_MONTHS)})[a-z]{{0,6}}[- ](\d\d?, )?\d\d(\d\d)?",
    re.I,
)
_ORDERS = ("ymd", "dmy", "mdy", "ym", "my", "m")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_PLAIN_EPOCH = _EPOCH.replace(tzinfo=None)


def are_dates(column: Column) -> bool:
    names = [name for name in column.names[:20] if name] if isinstance(column, Labels) else []
    return bool(names) and all(map(_DATE.fullmatch, names))


def in_time_order(column: Column, name: str) -> Coded:
    """Where day and month could be swapped and that changes the order, only the rows' own order can decide."""
    if not isinstance(column, Labels):
        return coded(column)
    labels = labelled(column)
    orders = list({order.tobytes(): order for order in _readings(labels.names)}.values())
    if len(orders) > 1:
        steps_back = [int(np.count_nonzero(np.diff(order[labels.codes]) < 0)) for order in orders]
        fewest = min(steps_back)
        if steps_back.count(fewest) > 1 or (fewest + 1) * len(labels.names) > len(labels) * 1.2:
            raise InputError(
                f"The dates in {quoted(name)}, such as {quoted(labels.names[-1])}, could have the day or the month "
                "first, and their order depends on it. Write them as 2024-01-31, or sort the rows by date.",
                code="ambiguous_dates",
            )
        orders = [orders[steps_back.index(fewest)]]
    if not orders:
        odd = next((each for each in labels.names if not list(_readings([each]))), labels.names[-1])
        raise InputError(
            f"The times in {quoted(name)}, such as {quoted(odd)}, cannot be put in order. Write them all as numbers "
            f"or as 2024-01-31, or pass ignore_columns={name} if the rows are not in time.",
            code="unreadable_dates",
            option="ignore_columns",
            choices=[name],
        )
    return coded(orders[0][labels.codes])


def _readings(names: Sequence[str]) -> Iterator[Integers]:
    """The rank of each name, for each way in which all of them can be read."""
    dates = [partial(_date, order=order) for order in _ORDERS]
    for readers in ([_number], [_iso], dates, [partial(_counted, like=names[0])]):
        found = [ranks for reader in readers if (ranks := _ranks(names, reader)) is not None]
        if found:
            yield from found
            return


def _ranks(names: Sequence[str], read: Callable[[str], Any]) -> Integers | None:
    try:
        moments = [read(name[:100]) for name in names]
    except (ValueError, OverflowError):
        return None
    return ranked(moments)[0]


def _number(text: str) -> float:
    return int(text) if cells.is_long_id(text) else float("" if text in cells.GAPS else text)


def _iso(text: str) -> timedelta:
    """A time with no zone is in UTC."""
    moment = datetime.fromisoformat(text)
    return moment - (_EPOCH if moment.tzinfo else _PLAIN_EPOCH)


def _date(text: str, order: str) -> tuple[datetime, float]:
    """A date whose year, month and day come in `order`, and the second of the day."""
    if re.match(r"\d{4}-\d\d-\d\d$", text):
        order = "ymd"
    elif re.match(r"\d\d?\.\d\d?\.\d\d\b", text) and order == "ymd":  # with dots, a short year comes last
        raise ValueError(text)
    second = 0.0
    if clock := _CLOCK.search(text):
        hour = int(clock[1]) % 12 + 12 * (clock[4].lower() == "pm") if clock[4] else int(clock[1])
        text, second = text[: clock.start()], 3600 * hour + 60 * int(clock[2]) + float(clock[3] or 0)
    text = re.sub(r"(?<=\d)(st|nd|rd|th)\b|^(mon|tue|wed|thu|fri|sat|sun)[a-z]*", "", text.lower())
    parts = dict(zip(order, re.findall(r"\d+|[^\W\d]+", text), strict=True))
    year, month, day = parts.get("y", "2000"), parts["m"], parts.get("d", "1")
    if len(year) not in (2, 4) or len(day) > 2 or (order == "ymd" and len(year) == 2 and month.isalpha()):
        raise ValueError(text)
    century = 0 if len(year) == 4 else 1900 if int(year) >= 69 else 2000  # as strptime has it
    number = int(month) if month.isdigit() else _MONTHS.index(month[:3]) + 1
    return datetime(century + int(year), number, int(day), tzinfo=UTC), second


def _counted(text: str, like: str) -> tuple[int, ...]:
    """A period such as 2024Q1, Q1 2024 or "week 7": the same words around a counter and perhaps a year."""
    numbers = sorted(re.findall(r"\d+", text), key=lambda digits: len(digits) != 4)
    if re.sub(r"\d+", "0", text) != re.sub(r"\d+", "0", like) or not (
        len(numbers) == 1 or (len(numbers) == 2 and len(numbers[0]) == 4) or re.fullmatch(r"[\d:]+", text)
    ):
        raise ValueError(text)
    return tuple(map(int, numbers))
