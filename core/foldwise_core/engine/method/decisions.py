"""From intervals for pairs to decisions: regret, ranks, verdicts against a baseline, and what would settle them."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from foldwise_core.engine.method.inference import Asymptotic
from foldwise_core.engine.method.pairs import Pairs, only, over_all_pairs, pairs_of
from foldwise_core.evidence import Array, Floats, Mask
from foldwise_core.results import Cheapest, ModelResult, VersusBaseline

LARGEST = float(np.finfo(float).max)
MOST_ROWS = 10**12
POWER = 0.8


@dataclass(frozen=True)
class Standings:
    regrets: Floats
    best_ranks: Array
    worst_ranks: Array


def standings(inference: Asymptotic, criticals: Floats, for_ranks: float, could_be_best: Mask) -> Standings:
    """How far each model can be behind the best, and its range of ranks, for all models at once."""

    def of_some(pairs: Pairs) -> tuple[Floats, Array, Array]:
        slack, leaders = inference.slack(pairs), could_be_best[pairs.models]
        worse = inference.surely_worse(pairs, slack(for_ranks), for_ranks)
        regrets = np.zeros(len(could_be_best))
        if np.count_nonzero(leaders):
            behind = slack(criticals[pairs.models, None]) - pairs.gaps
            behind.flat[pairs.models.start :: len(could_be_best) + 1] = 0  # each model against itself
            regrets = behind[leaders].max(axis=0)
        return regrets, worse.sum(axis=1), worse.sum(axis=0)

    count = len(could_be_best)
    regrets, ahead, behind = np.zeros(count), [], np.zeros(count, int)
    for some_regrets, surely_ahead, surely_behind in over_all_pairs(inference.estimates, of_some):
        regrets, behind = np.maximum(regrets, some_regrets), behind + surely_behind
        ahead.append(surely_ahead)
    return Standings(regrets, 1 + np.concatenate(ahead), count - behind)


def intervals(inference: Asymptotic, pairs: Pairs, critical: float) -> tuple[Floats, Floats]:
    """Bounds on each true gap. One excludes zero only if the method is sure of the gap's sign."""

    def lower(pairs: Pairs) -> Floats:
        slack = inference.slack(pairs)(critical)
        bounds = np.minimum(pairs.gaps - slack, np.where(inference.surely_worse(pairs, slack, critical), np.inf, 0))
        return np.asarray(bounds.clip(-LARGEST, LARGEST))

    return lower(pairs).ravel(), -lower(pairs.reversed()).ravel()


def versus_baseline(inference: Asymptotic, baseline: int, margin: float, critical: float) -> list[VersusBaseline]:
    """Simultaneous intervals for every model's difference from the baseline."""
    sign, pairs = inference.estimates.sign, pairs_of(inference.estimates, rivals=only(baseline))
    lower, upper = intervals(inference, pairs, critical)
    lower[baseline] = upper[baseline] = 0
    verdicts = np.select(
        [(-margin <= lower) & (upper <= margin), upper < 0, lower > 0],
        ["equivalent", "better", "worse"],
        "inconclusive",
    )
    differences = sign * pairs.gaps.ravel().clip(-LARGEST, LARGEST)
    lower, upper = (lower, upper) if sign > 0 else (-upper, -lower)
    return [
        VersusBaseline(difference=difference + 0.0, lower=low + 0.0, upper=high + 0.0, verdict=verdict)
        for difference, low, high, verdict in zip(
            differences.tolist(), lower.tolist(), upper.tolist(), verdicts.tolist(), strict=True
        )
    ]


def cheapest(models: list[ModelResult], costs: dict[str, float]) -> Cheapest | None:
    priced = [model for model in models if model.name in costs and model.in_set]
    if not priced:
        return None
    model = min(priced, key=lambda model: (costs[model.name], model.gap))
    return Cheapest(name=model.name, cost=costs[model.name], gap=model.gap, regret_upper=model.regret_upper)


@dataclass(frozen=True)
class Prospect:
    """What it would take to settle a test."""

    rows: int
    reach: float
    """Of the interval's side that is in the way."""
    detectable: float
    """How far from the line the truth must be to be shown so with a chance of `POWER`."""
    of_repeats: float
    """The share of the variance that more rows would not lessen."""
    distance: float = 0.0
    """Of the estimate from the line."""

    def towards(self, distance: float, reach: float) -> Self:
        return replace(self, distance=distance, reach=reach)

    @property
    def needs_repeats(self) -> bool:
        """The repeats' noise alone is in the way, and is no small part of all."""
        return self.of_repeats > 0.25 and self.distance <= self.reach * math.sqrt(self.of_repeats)

    def rows_needed(self, planned_rows: int | None) -> int | None:
        """How many rows in all would shrink the side to the distance. None if none would, or none within the plan."""
        room = (min(self.distance / self.reach, 1) ** 2 if self.reach else 0) - self.of_repeats
        if room <= self.rows / MOST_ROWS:
            return None
        growth = (1 - self.of_repeats) / room  # Under a plan, the side shrinks as the rows grow and not as their root.
        needed = int(self.rows * (math.sqrt(growth) if planned_rows else growth)) + 1
        if planned_rows and needed > planned_rows:
            return None
        step = 10 ** max(0, len(str(needed)) - 2)
        return min(-(-needed // step) * step, planned_rows or 10 * MOST_ROWS)


def prospect_of(inference: Asymptotic, subject: Pairs | int, reach: float) -> Prospect:
    """Of one pair, or of one model's own value."""
    estimates = inference.estimates
    if isinstance(subject, Pairs):
        models, rivals, errors, tested = subject.models, subject.rivals, subject.errors, inference.errors(subject)
    else:
        models, rivals = only(subject), None
        errors = tested = estimates.moments.errors[models]
    of_repeats = np.sum(estimates.repeats.shares(models, rivals, errors)) if estimates.repeats else 0
    detectable = reach + special.ndtri(POWER) * tested.item()
    return Prospect(estimates.fitting.rows, reach, float(detectable), min(float(of_repeats), 1))


def of_top_two(inference: Asymptotic, best: int, second: int, critical: float) -> Prospect:
    pair = pairs_of(inference.estimates, only(second), only(best))
    reach = inference.slack(pair)(critical).item()
    return prospect_of(inference, pair, reach).towards(pair.gaps.item(), reach)
