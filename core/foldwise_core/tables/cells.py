"""What the text of one cell means: a number in any usual notation, a gap, or a label."""

import math
import re
import unicodedata
from collections.abc import Iterable
from typing import Literal

Mark = Literal[".", ","]

GAPS = frozenset({"", "-", ".", "?", "NA", "na", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null"})
"""How tools write a missing value. "None" is left out, as it is a common class."""

_WORDS = {word: float(word) for word in ("inf", "+inf", "-inf", "infinity", "-infinity")}
_WORDS |= dict.fromkeys(("true", "wahr", "vrai", "verdadero"), 1.0)
_WORDS |= dict.fromkeys(("false", "falsch", "faux", "falso"), 0.0)
_PLAIN = {mark: re.compile(rf"[-+]?(\d+(\{mark}\d*)?|\{mark}\d+)([eE][-+]?\d+)?") for mark in ".,"}
_GROUPED = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}([,' ]\d{3})+(\.\d*)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}([.' ]\d{3})+(,\d*)?"),
}
_NEGATIVE = re.compile(r"\(([\d.,' ]+)\)|([\d.,' ]+)-")
_CURRENCY = re.compile(r" ?[$€£¥₹] ?")
_ISO_TIME = re.compile(r"(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(?:\.0+)?(?:Z| UTC|\+00:00)?")
_WITH_UNIT = re.compile(r"[^\w\s]{0,2} ?\d+[.,]\d+ ?\D{0,8}")


def tidy(text: str) -> str:
    """Without padding, and without the NULs and lone surrogates that no database stores."""
    if text.isascii() and "\0" not in text:
        return text.strip()
    text = text.replace("\0", "").encode(errors="replace").decode().strip()
    # Normalising sorts combining marks, in quadratic time, and no name is this long.
    return unicodedata.normalize("NFC", text) if len(text) <= 300 else text


def number(text: str, mark: Mark = ".") -> float | None:
    """The number in a tidy cell, with `mark` as the decimal mark where the cell alone doesn't say."""
    if text[:1].isalpha() and text.isascii():
        return _WORDS.get(text.lower())
    value = _number(text, mark)
    return _number(text, "," if mark == "." else ".") if value is None else value


def _number(text: str, mark: Mark) -> float | None:
    if _PLAIN[mark].fullmatch(text):
        return float(text.replace(",", "."))
    if len(text) > 60:
        return None
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("\u2212", "-").replace("\u2019", "'")
    text, scale = _CURRENCY.sub("", text, count=1), 1.0
    if text.endswith("%"):
        text, scale = text[:-1].rstrip(), 100.0
    if negative := _NEGATIVE.fullmatch(text):
        text = "-" + (negative[1] or negative[2])
    if _PLAIN[mark].fullmatch(text) or _GROUPED[mark].fullmatch(text):
        return float(re.sub(r"[' ,]" if mark == "." else r"[' .]", "", text).replace(",", ".")) / scale
    return _WORDS.get(text.lower())


def is_plain(text: str, mark: Mark) -> bool:
    """Whether a parser of floats reads this cell, and loses none of a long id's digits."""
    return bool(_PLAIN[mark].fullmatch(text)) and not is_long_id(text)


def is_long_id(text: str) -> bool:
    return len(text) > 15 and text.lstrip("-").isdigit()


def is_numeric(text: str) -> bool:
    """Whether the cell is meant as a number, though a unit may keep it from being read."""
    return number(text) is not None or bool(_WITH_UNIT.fullmatch(text))


def shown_mark(cells: Iterable[str]) -> Mark | None:
    """The mark of the first cell that only one notation can read: 0,5 decides and 1,234 doesn't."""
    for cell in cells:
        if "," in cell or "." in cell:
            point, comma = _number(cell, "."), _number(cell, ",")
            if (point is None) != (comma is None):
                return "," if point is None else "."
    return None


def spelled(value: object) -> str:
    """A value as a label, so that 1, 1.0 and "1" are one label."""
    if isinstance(value, float):
        return "" if math.isnan(value) else repr(float(value) + 0.0).removesuffix(".0")
    return "" if value is None else tidy(str(value))


def plain_time(text: str) -> str:
    """One spelling for the ways in which formats write the same moment."""
    match = _ISO_TIME.fullmatch(text)
    return f"{match[1]} {match[2]}".removesuffix(" 00:00:00") if match else text


def class_key(text: str) -> str:
    """The form in which labels match: by value for numbers, and in any case but for single letters."""
    value = None if is_long_id(text) else number(text)
    if value is not None:
        return spelled(value)
    return text.casefold() if len(text) > 1 else text
