"""A result for other programs: flat rows, CSV and data frames."""

import csv
import io
from importlib.util import find_spec
from typing import Any, Literal

from foldwise_core.display.notation import printable
from foldwise_core.findings import Findings, ModelResult

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def rows(result: Findings) -> list[dict[str, Any]]:
    """One flat row for each model, in the input's order, all with the same keys."""
    flat = [_row(model) for model in result.models]
    keys = dict.fromkeys(key for row in flat for key, value in row.items() if value is not None)
    return [{key: row.get(key) for key in keys} for row in flat]


def _row(model: ModelResult) -> dict[str, Any]:
    row = dict(model)
    versus, params = row.pop("versus_baseline") or {}, row.pop("params") or {}
    row |= {f"baseline_{key}": value for key, value in dict(versus).items()}
    return row | {f"param_{key}": value for key, value in params.items()}


def to_csv(result: Findings) -> str:
    table = rows(result)
    text = io.StringIO()
    csv.writer(text).writerows(map(_cell, row) for row in [table[0], *(row.values() for row in table)])
    return text.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        return value
    # A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
    return ("'" if value.lstrip(" ").startswith(_FORMULA_STARTS) else "") + printable(value)


def to_frame(result: Findings, library: Literal["pandas", "polars"] | None = None) -> Any:
    if library == "pandas" or (library is None and find_spec("pandas")):
        import pandas

        return pandas.DataFrame(rows(result))
    import polars

    return polars.DataFrame(rows(result), infer_schema_length=None, strict=False)
