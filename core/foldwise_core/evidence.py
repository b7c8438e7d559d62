"""What the reader hands to the engine: one value for each row and model, and how the rows hang together."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from foldwise_core.indexing import rows_of_each
from foldwise_core.results import Reading

Array = NDArray[Any]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Codes = NDArray[np.intp]
"""A label for each row, as 0, 1, ... with every code in use."""

Progress = Callable[[float], None]
"""Told the share of the work that is done. It stops the work by raising."""


@dataclass(frozen=True)
class Refit:
    """The losses on the rows of `fold`, in order, of the models fitted without it and without `without`."""

    fold: int
    without: int
    losses: Floats


@dataclass(frozen=True)
class Runs:
    """Each repeat of each model, where every repeat covers every row."""

    values: Floats
    """Rows x runs, as `Evidence.values` is rows x models."""
    owners: Codes
    """The model of each run, in ascending order."""
    are_crossed: bool
    """Every model has the same repeats, in the same order."""
    are_splits: bool = False
    """Each repeat puts the rows in other folds."""
    class_scores: tuple[Floats, ...] = ()

    def means(self, values: Floats) -> Floats:
        """From a last axis of runs to one of models."""
        counts = np.bincount(self.owners)
        return np.asarray(np.add.reduceat(values, np.cumsum(counts) - counts, axis=-1) / counts)

    def take(self, rows: Codes) -> Self:
        return replace(self, values=self.values[rows], class_scores=tuple(each[rows] for each in self.class_scores))


@dataclass(frozen=True)
class Evidence:
    values: Floats
    """Rows x models, finite, in the user's units and direction, with repeats averaged; in either memory order.

    For a metric that is no mean of rows, what its row of the table of measures makes of each prediction.
    """
    models: tuple[str, ...]
    reading: Reading
    folds: Codes | None = None
    splits: int | None = None
    """Folds x repeats, where repeats were averaged and `folds` is therefore None."""
    runs: Runs | None = None
    groups: Codes | None = None
    series: Codes | None = None
    times: Codes | None = None
    """In time order. The rows of a panel share times."""
    weights: Floats | None = None
    """Positive, on any scale."""
    segments: Codes | None = None
    segment_names: tuple[str, ...] = ()
    truth: Array | None = None
    """For such a metric: each row's true number, its class as a code, or whether that is the positive one."""
    class_scores: tuple[Floats, ...] = ()
    """For a metric of scores over many classes: rows x models for each class, in the order of their codes."""
    perturbed_risks: Floats | None = None
    refits: tuple[Refit, ...] = ()
    params: tuple[dict[str, Any], ...] | None = None
    """Each model's tuning parameters, where the input has them."""
    sources: dict[str, str] = field(default_factory=dict)
    """Where each choice of the reading came from: an option, a tool, a name, the values or a default."""

    @property
    def units(self) -> Codes | None:
        """Of `average=ranks` and `ratios`. None where they are the rows."""
        return next((each for each in (self.segments, self.series, self.groups) if each is not None), None)

    def means_of(self, labels: Codes) -> Floats:
        """Labels x models."""
        totals = np.bincount(labels, self.weights)
        shares = (1 if self.weights is None else self.weights) / totals[labels]
        return np.array([np.bincount(labels, shares * column) for column in self.values.T], np.float64).T

    def segment_rows(self) -> list[Codes]:
        """The rows of each segment."""
        return [] if self.segments is None else rows_of_each(self.segments)

    def take(self, rows: Codes) -> Self:
        """These rows as evidence of their own, in no segments."""
        labels = {name: getattr(self, name) for name in ("folds", "groups", "series", "times")}
        taken: dict[str, Any] = {
            name: np.unique(codes[rows], return_inverse=True)[1] for name, codes in labels.items() if codes is not None
        }
        for name in ("values", "weights", "truth"):
            if (column := getattr(self, name)) is not None:
                taken[name] = column[rows]
        taken["class_scores"] = tuple(each[rows] for each in self.class_scores)
        return replace(self, **taken, runs=self.runs and self.runs.take(rows), segments=None, segment_names=())
