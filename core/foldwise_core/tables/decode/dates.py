"""Dates and periods as numbers in time order, however they are spelled."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from foldwise_core.tables.columns import Column, Integers, Labels, coded, labelled

_DATE = re.compile(
    r"\d{4}[-/]\d\d?[-/]\d\d?([ T,].*)?|\d\d?([-/.])\d\d?\2\d{4}([ T,].*)?|\d\d?/\d\d?/\d\d|\d\d\.\d\d\.\d\d"
    r"|(19|20)\d\d(-(0\d|1[012])|[- ]?Q[1-4])"
    r"|(\d\d?[- ])?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}[- ](\d\d?, )?\d\d(\d\d)?",
    re.I,
)
_ISO = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d[\d:.]*)?")
_PLAIN_SPELLING = {
    r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\W*|\s*(utc|gmt|z)$": "",
    r"(\d)(st|nd|rd|th)\b": "$1",
    r"\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*": "$1",
    r"^([a-z]{3})$": "$1 2000",  # a month alone is in some year
    r"^(\w+)[-/., ]+(\w+)[-/., ]+(\d+)[t, ]*": "$1 $2 $3 ",  # spaces between a date's parts
    r"^(\w+)[-/., ]+(\w+)$": "$1 $2 d1",  # a month is its first day
    r"\s*([ap]m)$|\s+$": "$1",
}
_CLOCKS = ("", " %H:%M:%S%.f", " %H:%M", " %H:%M:%S%.f%#z", " %I:%M%p", " %I:%M:%S%p")
_CLEAR = (
    "%Y %m %d",
    "%d %b %y",
    "%d %b %Y",
    "%b %d %Y",
    "%Y %b %d",
    "%Y %m d%d",
    "%b %y d%d",
    "%b %Y d%d",
    "%m %Y d%d",
)
_SWAPPABLE = {True: ("%d %m %y", "%d %m %Y"), False: ("%m %d %y", "%m %d %Y")}


def are_dates(column: Column) -> bool:
    names = [name for name in column.names[:20] if name] if isinstance(column, Labels) else []
    return bool(names) and all(map(_DATE.fullmatch, names))


def time_orders(column: Column, day_first: bool | None) -> list[Integers]:
    """Each line's rank in time: for each order that the column can be read in, so none, one, or two."""
    if not isinstance(column, Labels):
        return [coded(column).codes]
    labels = labelled(column)
    found = list(_as_dates(labels.names, day_first)) or list(_as_counters(labels.names))
    ranks = {each.tobytes(): each for each in (np.unique(each, return_inverse=True, axis=0)[1] for each in found)}
    return [each.reshape(-1)[labels.codes] for each in ranks.values()]


def _as_dates(names: Sequence[str], day_first: bool | None) -> Iterator[Integers]:
    if all(map(_ISO.fullmatch, names)):  # as text, these are in order already
        yield np.unique([name.replace("T", " ") for name in names], return_inverse=True)[1]
        return
    import polars as pl

    texts = pl.Series(names).str.head(60).str.to_lowercase()
    for pattern, replacement in _PLAIN_SPELLING.items():
        texts = texts.str.replace_all(pattern, replacement)
    for first in (True, False) if day_first is None else (day_first,):
        moments = pl.repeat(None, len(texts), dtype=pl.Int64, eager=True)
        for date, clock in ((date, clock) for date in (*_CLEAR, *_SWAPPABLE[first]) for clock in _CLOCKS):
            parsed = texts.str.to_datetime(date + clock, time_unit="us", strict=False)
            # %Y takes the 24 of 01/02/24 for a year of the first century.
            moments = moments.fill_null(parsed.dt.epoch().set(parsed.dt.year().lt(1000).fill_null(False), None))
            if not moments.has_nulls():
                yield moments.to_numpy()
                break


def _as_counters(names: Sequence[str]) -> Iterator[Integers]:
    """Periods such as 2024Q1, Q1 2024, "week 7" or 09:30: the same words around a counter and perhaps a year."""
    counters = [sorted(re.findall(r"\d{1,18}", name), key=lambda digits: len(digits) != 4) for name in names]
    shapes, first = {re.sub(r"\d{1,18}", "0", name) for name in names}, counters[0]
    if len(shapes) == 1 and (len(first) == 1 or (len(first) == 2 and len(first[0]) == 4) or shapes <= {"0:0", "0:0:0"}):
        yield np.array(counters).astype(np.int64)
