"""Plots of a line: along a tuning path, down the ranks, or of a density."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from statistics import median

from foldwise_app.report.paths import TuningPath
from foldwise_core.display import table
from foldwise_core.display.axis import Axis
from foldwise_core.results import Curve, ModelResult, Result

_SIDE = 2000
"""Lines are drawn in a square of this side, which the page stretches; see plots.html."""


@dataclass(frozen=True)
class CurvePlot:
    x: Axis
    y: Axis
    x_title: str
    y_title: str
    xs: Sequence[float]
    lower: Sequence[float]
    middle: Sequence[float]
    upper: Sequence[float]
    models: Sequence[ModelResult] = field(default_factory=list)
    best: str | None = None

    @property
    def x_ticks(self) -> dict[float, str]:
        return self.x.ticks(8, whole=all(x == round(x) for x in self.xs))

    @property
    def line(self) -> str:
        return self._points(self.xs, self.middle)

    @property
    def area(self) -> str:
        return self._points([*self.xs, *reversed(self.xs)], [*self.upper, *reversed(self.lower)])

    @property
    def strips(self) -> str:
        """An SVG path that covers each run of models in the set, out to halfway to their neighbours."""
        places = [_SIDE * self.x.share(x) for x in self.xs]
        edges = [places[0], *((left + right) / 2 for left, right in pairwise(places)), places[-1]]
        grouped = groupby(range(len(self.models)), key=lambda j: self.models[j].in_set)
        runs = [list(run) for in_set, run in grouped if in_set]
        spans = [(edges[run[0]] - 2, edges[run[-1] + 1] + 2) for run in runs]
        return "".join(f"M{left:.0f} 0H{right:.0f}V{_SIDE}H{left:.0f}Z" for left, right in spans)

    @property
    def dots(self) -> list[tuple[ModelResult, float, float]]:
        """Each model and its place from the top left; only the best where they would run together."""
        return [
            (model, self.x.share(x), 1 - self.y.share(y))
            for model, x, y in zip(self.models, self.xs, self.middle, strict=False)
            if (len(self.models) <= 50 or model.name == self.best) and 0 <= self.y.share(y) <= 1
        ]

    def _points(self, xs: Iterable[float], ys: Iterable[float]) -> str:
        # Browsers drop a shape whose coordinates are huge, as a diverged model's would be.
        heights = (min(max(self.y.share(y), -20), 20) for y in ys)
        points = (f"{_SIDE * self.x.share(x):.0f},{_SIDE * (1 - h):.0f}" for x, h in zip(xs, heights, strict=True))
        return " ".join(point for point, _ in groupby(points))


def bands(result: Result, path: TuningPath) -> CurvePlot:
    models = path.models
    return CurvePlot(
        _parameter_axis(path.values),
        table.band_axis(models),
        path.parameter,
        table.measure(result.reading),
        path.values,
        [model.lower for model in models],
        [model.estimate for model in models],
        [model.upper for model in models],
        models,
        result.best,
    )


def overview(result: Result) -> CurvePlot:
    ranked = table.ranked(result)
    return bands(result, TuningPath("rank of the estimate", list(range(1, len(ranked) + 1)), ranked))


def gaps(result: Result, path: TuningPath) -> CurvePlot:
    """Scaled to the set and its nearest rivals, since the path's far ends show in the plot of bands."""
    models = path.models
    behind = [model.gap for model in models]
    near = table.ranked(result)[: len(result.confidence_set) + 2]
    return CurvePlot(
        _parameter_axis(path.values),
        Axis.around(0, [(0, 1.2 * model.regret_upper) for model in near]),
        path.parameter,
        "behind the best estimate",
        path.values,
        behind,
        behind,
        [model.regret_upper for model in models],
        models,
        result.best,
    )


def density(curve: Curve) -> CurvePlot:
    stride = math.ceil(len(curve.x) / _SIDE)
    xs, ys = curve.x[::stride], curve.y[::stride]
    x, y = Axis.spanning(xs, pad=0.02), Axis.spanning([0, *ys])
    return CurvePlot(x, y, "value", "density", xs, [0] * len(xs), ys, ys)


def _parameter_axis(values: Sequence[float]) -> Axis:
    """Logarithmic where that spreads the values more evenly."""
    low, high = values[0], values[-1]
    if low > 1e-100 and 100 * low <= high < 1e100 and median(values) < low + (high - low) / 5:
        room = (high / low) ** 0.02
        return Axis(low / room, high * room, log=True)
    return Axis.spanning(values, pad=0.02)
