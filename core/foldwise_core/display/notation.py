"""Numbers and names as people read them."""

import math
from collections.abc import Sequence
from statistics import median_low

from foldwise_core.findings import ModelResult


def number(value: float, step: float | None = None, *, signed: bool = False) -> str:
    """Rounded to the decimal place of `step`, or else to three figures."""
    sign = "+" if signed else ""
    if value == 0 or not math.isfinite(value):
        return f"{value:zg}"
    place = max(_place(step) if step else _place(value) - 2, _place(value) - 14)
    if step and abs(value) < 10.0**place / 2:
        return f"{0:.{max(0, -place)}f}" if place >= -6 else "0"
    if place >= -6 and abs(value) < 1e7:
        return f"{value:{sign},.{max(0, -place)}f}"
    mantissa, exponent = f"{value:{sign}.{max(1, _place(value) - place)}e}".split("e")
    return f"{mantissa}e{int(exponent)}"


def _place(value: float) -> int:
    return math.floor(math.log10(abs(value)) + 1e-9)


def steps(models: Sequence[ModelResult]) -> dict[str, float | None]:
    """The last decimal place worth showing of each model: shared, but for one that is far noisier."""
    errors = [model.std_error for model in models if model.std_error > 0]
    if not errors:
        return {model.name: abs(model.estimate) / 1e5 or None for model in models}
    typical = median_low(errors)
    paired = median_low([model.gap_std_error for model in models if model.gap_std_error > 0] or errors)
    shared = max(min(typical, paired), typical / 100) / 10
    return {model.name: max(shared, model.std_error / 1e4) for model in models}


def p_value(value: float) -> str:
    return "<0.001" if value < 0.001 else f"{value:.3f}"


def level(alpha: float) -> str:
    return f"{100 * (1 - alpha):.6g}%"


def printable(text: str) -> str:
    """With control characters spelled out, so that a name can't move a cursor or reorder a line."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else each.encode("unicode_escape").decode() for each in text)


def shortened(text: str, most: int) -> str:
    """Cut in the middle, since long names tend to differ at their ends."""
    head = (most - 1) // 2
    return text if len(text) <= most else f"{text[:head]}…{text[head + 1 - most :]}"
