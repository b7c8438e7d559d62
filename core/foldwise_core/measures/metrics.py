"""What a metric that is no mean of rows must say of itself: its value, each row's influence, and what it rests on."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from foldwise_core.evidence import Array, Codes, Floats, Mask
from foldwise_core.options import Options

FEWEST_OF_A_CLASS = 5
Influence = Callable[[Floats], tuple[Floats, Floats]]
"""From models x rows values to each model's metric, and its slope in each row's weight."""


@dataclass(frozen=True)
class Truth:
    values: Array
    """Each row's number, its class as a code, or whether that is the positive one."""
    weights: Floats
    """With mean one."""
    folds: Codes | None
    groups: Codes | None
    options: Options

    @property
    def units(self) -> str:
        return "rows" if self.groups is None else "groups"

    def count(self, rows: Mask) -> int:
        """Of these rows, or of the groups that hold them."""
        return int(np.count_nonzero(rows if self.groups is None else np.bincount(self.groups[rows])))

    def effective_count(self, counted: Floats | Mask) -> float:
        """How many independent rows of equal weight the counted rows are worth."""
        parts = self.weights * counted
        parts = parts if self.groups is None else np.bincount(self.groups, parts).astype(np.float64)
        # A model that flags nothing could have any precision.
        return float(parts.sum() ** 2 / (parts @ parts)) if parts.any() else 1e-9

    def class_sizes(self) -> Floats:
        """The same for each class that occurs."""
        classes, parts = self.values.astype(np.intp), self.weights
        if self.groups is not None:
            cells, places = np.unique(classes * len(classes) + self.groups, return_inverse=True)
            classes, parts = cells // len(classes), np.bincount(places, parts).astype(np.float64)
        totals, squares = np.bincount(classes, parts), np.bincount(classes, parts * parts)
        return np.asarray(totals[totals > 0] ** 2 / squares[totals > 0])


@dataclass(frozen=True)
class Metric:
    influence: Callable[[Truth], Influence]
    objection: Callable[[Truth], str | None] = lambda truth: None
    """What it needs of the true values, to follow the word "needs", if they cannot give it a standard error."""
    support: Callable[[Truth], float] = lambda truth: np.inf
    """How many rows or groups carry its variance, where a rare class makes that fewer than all."""
    trials: Callable[[Truth, Floats], Floats | float] | None = None
    """For a rate, from rows x models values: how many independent trials would give a proportion the same noise."""
    of_positives_alone: bool = False
    """It is a share of the positive rows, and so needs no others."""
    has_own_trials: bool = False
    """It is a share of the rows that each model flags."""


def of_two_classes(influence: Callable[[Truth], Influence], *, of_positives_alone: bool = False) -> Metric:
    def counts(truth: Truth) -> dict[str, int]:
        needed = {"positive": truth.values} | ({} if of_positives_alone else {"negative": ~truth.values})
        return {label: truth.count(rows) for label, rows in needed.items()}

    def objection(truth: Truth) -> str | None:
        for label, count in counts(truth).items():
            if count < FEWEST_OF_A_CLASS:
                return (
                    f"at least {FEWEST_OF_A_CLASS} {truth.units} with a {label} label, and there "
                    f"{'is' if count == 1 else 'are'} {count}. Send more, or check target_column and positive_class"
                )
        return None

    def trials(truth: Truth, _: Floats) -> float:
        return truth.effective_count(truth.values)

    return Metric(influence, objection, lambda truth: min(counts(truth).values()), trials, of_positives_alone)


def of_many_classes(
    influence: Callable[[Truth], Influence], importance: Callable[[Floats], Floats], *, has_own_trials: bool = False
) -> Metric:
    """From the classes' shares, `importance` gives each one's weight. Its variance is that squared, over its size."""

    def squared_weights(sizes: Floats) -> Floats:
        weights = importance(sizes / sizes.sum())
        return np.asarray((weights / weights.sum()) ** 2)

    def objection(truth: Truth) -> str | None:
        if (truth.values == truth.values[0]).all():
            return "at least two classes among the true values. Check target_column"
        return None

    def support(truth: Truth) -> float:
        """By Satterthwaite's rule."""
        variances = squared_weights(sizes := truth.class_sizes()) / sizes
        return float(variances.sum() ** 2 / (variances**2 / sizes).sum())

    def trials(truth: Truth, decisions: Floats) -> Floats | float:
        weights = squared_weights(sizes := truth.class_sizes())
        if has_own_trials:  # A precision rests on the rows that are called each class, which may be hardly any.
            classes = np.flatnonzero(actual := np.bincount(truth.values.astype(np.intp)))
            called = [np.bincount(each, minlength=len(actual))[classes] for each in decisions.T.astype(np.intp)]
            sizes = np.maximum(sizes * called / actual[classes], 0.5)
        return np.asarray(1 / (weights / sizes).sum(axis=-1))

    return Metric(influence, objection, support, trials, has_own_trials=has_own_trials)


def equally(shares: Floats) -> Floats:
    return np.ones_like(shares)
