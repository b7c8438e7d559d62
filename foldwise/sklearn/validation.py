"""One finished cross-validation, and its losses as `foldwise.compare` takes them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from foldwise.sklearn.candidates import Candidate
from foldwise.sklearn.fitting import Outcome, Rows, Split
from foldwise.sklearn.measures import Measure
from foldwise_core.evidence import Floats


@dataclass(frozen=True)
class Validation:
    models: list[Candidate]
    splits: list[Split]
    outcomes: list[list[Outcome]]
    """For each split, each model's."""
    measure: Measure
    y: Any
    labels: dict[str, Any]
    """The `groups`, `times`, `segments` and `weights` that were given, with a value for each row of X."""

    @cached_property
    def tested(self) -> Rows:
        """The test rows of one split after another."""
        return np.concatenate([test for _, test in self.splits])

    @property
    def overlaps(self) -> bool:
        return bool(np.bincount(self.tested).max() > 1)

    @property
    def walks_forward(self) -> bool:
        """Whether every split trains on earlier rows than it tests, as `TimeSeriesSplit` does."""
        return len(self.splits) > 1 and all(train.max() < test.min() for train, test in self.splits)

    def arguments(self) -> dict[str, Any]:
        names = [model.name for model in self.models]
        seconds = np.median([[each.seconds for each in outcomes] for outcomes in self.outcomes], axis=0)
        values = np.concatenate([stacked(outcomes) for outcomes in self.outcomes])
        averaged = self.overlaps and self.measure.is_mean
        rows, values, design = self._averaged(values) if averaged else self._in_order(values)
        if self.walks_forward and "groups" not in self.labels:
            design.setdefault("times", rows)
        if self.measure.is_mean:
            data = {"losses": values, "models": names}
        else:
            data = {
                "y_true": self.measure.truth(self.y)[rows],
                "predictions": dict(zip(names, values.swapaxes(0, 1), strict=True)),
            }
        return {
            **data,
            **design,
            **self.measure.options,
            "params": [model.params for model in self.models],
            "costs": dict(zip(names, levelled(seconds.tolist()), strict=True)),
        }

    def _in_order(self, values: Floats) -> tuple[Rows, Floats, dict[str, Any]]:
        order = np.argsort(self.tested, kind="stable")
        rows = self.tested[order]
        design = {name: each[rows] for name, each in self.labels.items()}
        if len(self.splits) == 1:
            design["test_set"] = True
        else:
            design["folds"] = np.repeat(range(len(self.splits)), [len(test) for _, test in self.splits])[order]
        if self.overlaps:  # A metric cannot be averaged row by row, so a row's repeats count as one group.
            design.setdefault("groups", rows)
        return rows, values[order], design

    def _averaged(self, values: Floats) -> tuple[Rows, Floats, dict[str, Any]]:
        """A row that was tested twice is still one row. Weighted by its count, the mean stays the search's."""
        rows, position, counts = np.unique(self.tested, return_inverse=True, return_counts=True)
        sums = np.zeros((len(rows), values.shape[1]))
        np.add.at(sums, position, values)
        design = {name: each[rows] for name, each in self.labels.items()} | {"n_folds": len(self.splits)}
        if counts.min() < counts.max():
            design["weights"] = design.get("weights", 1.0) * counts
        return rows, sums / counts[:, None], design


def levelled(seconds: list[float]) -> list[float]:
    """Fit times, with those made equal that timing noise could reorder. Among equals the best estimate is cheapest."""
    levels, level = {}, -np.inf
    for each in sorted(seconds):
        if each > 1.25 * level + 0.01:
            level = each
        levels[each] = float(f"{level:.3g}")
    return [levels[each] for each in seconds]


def stacked(outcomes: list[Outcome]) -> Floats:
    """One split's rows x models, or rows x models x classes."""
    return np.stack([each.values for each in outcomes], axis=1)
