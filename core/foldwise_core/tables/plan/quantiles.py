"""Forecasts of quantiles, in columns or lines. They count under a quantile loss, or where there are no points."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from foldwise_core.evidence import Floats
from foldwise_core.measures import MEASURES
from foldwise_core.options import Options
from foldwise_core.tables import columns, names
from foldwise_core.tables.columns import Column
from foldwise_core.tables.plan.choices import Plan
from foldwise_core.tables.table import Outputs, Table

MOST_LEVELS = 110
IN_ORDER = 0.95
"""On this share of the lines, a model's highest quantile is not below its lowest. Fitted apart, they cross at times."""
_INTERVAL = re.compile(r"(.*?)[-_. ]?(?<![a-z])(lo|hi|lower|upper)[-_. ]?(\d\d(?:\.\d+)?)", re.I)
_QUANTILE = re.compile(
    r"(.*?)[-_. ]?(?:(?<![a-z])(q|quantile|pct|percentile|p)[-_. ]?(\d{1,3}(?:[._]\d+)?)|(?<![\d.])(0\.\d+))", re.I
)
Quantiles = dict[str, dict[float, str]]
"""For each model, the column of each level."""


def are_scored(options: Options, *, has_points: bool) -> bool:
    measure = MEASURES.get(options.loss or "")
    return measure.of_quantiles if measure else not (has_points or options.loss)


def quantile_columns(table: Table, found: Sequence[str]) -> Quantiles:
    """As q10, gbm_p90 and Naive-lo-80 are. A ridge_0.1 that crosses ridge_0.9 is a setting."""
    models: Quantiles = {}
    for name in (name for name in found if name[-1].isdigit()):
        model, level = _level_in(name[:200])
        if 0 < level < 1:
            models.setdefault(model, {})[round(level, 6)] = name
    is_one_level = len(models) > 1 and len({level for each in models.values() for level in each}) == 1
    return {model: each for model, each in models.items() if _are_quantiles(table, each, is_one_level)}


def _level_in(name: str) -> tuple[str, float]:
    if match := _INTERVAL.fullmatch(name):
        return match[1], 0.5 + float(match[3]) / (-200 if match[2][0] in "lL" else 200)
    if not (match := _QUANTILE.fullmatch(name)):
        return name, 0
    digits = (match[3] or match[4]).replace("_", ".")
    return match[1], float(digits) / (1 if digits.startswith("0.") else 1000 if digits[2:3].isdigit() else 100)


def _are_quantiles(table: Table, levels: dict[float, str], is_one_level: bool) -> bool:
    low, high = min(levels), max(levels)
    if low == high:  # every model is named for the same one, as in gbm_q90 beside forest_q90
        return is_one_level and high >= 0.1 and not {"q", "quantile"}.isdisjoint(names.words(levels[low]))
    if _INTERVAL.fullmatch(levels[low]):
        return True
    spreads = np.diff(table.sample([levels[low], levels[high]]))
    return bool(high >= 0.1 and np.mean(spreads < 0) <= 1 - IN_ORDER)


def chosen_quantiles(quantiles: Quantiles, points: Sequence[str], options: Options) -> Outputs | None:
    """The columns that a quantile loss scores, or None if the points are to be. A point may stand for a median."""
    if not quantiles or not are_scored(options, has_points=bool(points)):
        return None
    asked, centres = options.quantile, {names.words(name): name for name in points}
    groups = []
    for model, levels in quantiles.items():
        median = centres.get((*names.words(model), "median")) or (asked == 0.5 and centres.get(names.words(model)))
        groups.append({0.5: median} | levels if median else levels)
    if any(asked in each for each in groups):
        groups = [{level: name for level, name in each.items() if level == asked} for each in groups]
    return Outputs([model or "forecast" for model in quantiles], quantiles=groups, are_predictions=True)


def medians(quantiles: Quantiles, points: Sequence[str]) -> list[str]:
    """Of the models that have no point forecast."""
    has_point = {*points, ""} if len(points) == 1 else set(points)
    return [each[0.5] for model, each in quantiles.items() if 0.5 in each and model not in has_point]


def levels_in(column: Column) -> Floats:
    """Each line's quantile, given as a fraction or in percent; NaN for a line that is none."""
    levels = columns.numbers(column)
    is_percent = not ((levels > 0) & (levels < 1)).any() and (levels == 50).any() and not (levels == 49).any()
    levels = levels / 100 if is_percent else levels
    return np.where((levels > 0) & (levels < 1), levels, np.nan)


def are_levels(column: Column) -> bool:
    levels = levels_in(column)
    return 0 < len(np.unique(levels[np.isfinite(levels)])) <= min(MOST_LEVELS, len(levels) / 5)


def quantile_lines(table: Table, plan: Plan) -> tuple[Table, Plan]:
    """The lines that the loss scores: the quantiles, or else the points, for which medians may stand."""
    if not plan["level"] or not plan.outputs.are_predictions:
        return table, plan
    name, asked = plan["level"][0], plan.options.quantile
    levels, points = levels_in(table[name]), columns.gaps(table[name])
    has_points = bool(points.any() or (levels == 0.5).all())
    if are_scored(plan.options, has_points=has_points):
        kept, note = (
            np.isclose(levels, asked) if asked else np.isfinite(levels),
            f"the quantile{f' {asked}' if asked else 's'}",
        )
    else:
        kept, note = (points, "the point forecasts") if points.any() else (levels == 0.5, "the medians")
        plan = plan.ignoring("level") if kept.any() else plan
    if kept.all() or not kept.any():
        return table, plan
    table = replace(table, columns=table.columns | {name: levels}).take(kept).noting(f"Kept only the lines of {note}.")
    return table, replace(plan, target=plan.target and replace(plan.target, column=table[plan.target.name]))
