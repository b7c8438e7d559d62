"""Plots with one row for each model: a point, and an interval around it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from foldwise_core.display import table
from foldwise_core.display.axis import Axis
from foldwise_core.display.notation import number, p_value, steps
from foldwise_core.options import margin_in_units
from foldwise_core.results import ModelResult, Result


@dataclass(frozen=True)
class Row:
    name: str
    lower: float
    point: float
    upper: float
    marked: bool
    text: str
    reach: float | None = None
    """Where a thin line from the interval's upper end stops."""


@dataclass(frozen=True)
class IntervalPlot:
    axis: Axis
    title: str
    heading: str
    """Over the rows' texts."""
    rows: list[Row]
    roles: dict[str, list[str]]
    lines: list[float] = field(default_factory=list)
    zone: tuple[float, float] | None = None


def bands(result: Result, models: Sequence[ModelResult]) -> IntervalPlot:
    step = steps(result.models)
    rows = [Row(m.name, m.lower, m.estimate, m.upper, m.in_set, number(m.estimate, step[m.name])) for m in models]
    axis, title = table.band_axis(models), table.measure(result.reading)
    return IntervalPlot(axis, title, "estimate", rows, table.roles(result), [models[0].estimate])


def gaps(result: Result, models: Sequence[ModelResult]) -> IntervalPlot:
    rows = [
        Row(
            m.name,
            max(m.gap - m.gap_std_error, 0),
            m.gap,
            m.gap + m.gap_std_error,
            m.in_set,
            p_value(m.p_value),
            reach=m.regret_upper,
        )
        for m in models
    ]
    axis = Axis.around(0, [(m.gap, max(m.regret_upper, m.gap + m.gap_std_error)) for m in models])
    return IntervalPlot(axis, "behind the best estimate", "p-value", rows, table.roles(result), [0])


def versus_baseline(result: Result, models: Sequence[ModelResult]) -> IntervalPlot | None:
    baseline = next((m for m in result.models if m.name == result.options.get("baseline")), None)
    rows = [
        Row(m.name, versus.lower, versus.difference, versus.upper, m.in_set, versus.verdict)
        for m in models
        if (versus := m.versus_baseline) and m is not baseline
    ]
    if baseline is None or not rows:
        return None
    margin = margin_in_units(result.options.get("margin", 0), baseline.estimate)
    fitted = Axis.around(0, [(row.lower, row.upper) for row in rows], pad=0)
    axis = Axis.spanning([fitted.low, fitted.high, -margin, margin])
    title = f"difference in {table.measure(result.reading)}"
    return IntervalPlot(
        axis, title, "verdict", rows, table.roles(result), [0], (-margin, margin) if margin > 0 else None
    )


def instability(result: Result, most: int) -> IntervalPlot | None:
    """The least stable models first."""
    rows = [
        Row(m.name, 0, value, value, not m.stable, number(value, 0.01))
        for m in result.models
        if (value := m.instability) is not None
    ]
    if not rows:
        return None
    rows = sorted(rows, key=lambda row: -row.point)[:most]
    axis = Axis.spanning([0, 1.25, min(rows[0].point, 10)])
    return IntervalPlot(axis, "instability", "instability", rows, table.roles(result), [1])
