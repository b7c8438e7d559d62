"""From intervals for pairs to decisions: regret, ranks, verdicts against a baseline, and the gate."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import special

from foldwise_core.engine.method.inference import Asymptotic
from foldwise_core.engine.method.pairs import Pairs, only, over_all_pairs, pairs_of
from foldwise_core.evidence import Array, Floats, Mask
from foldwise_core.results import Cheapest, Gate, ModelResult, Segment, VersusBaseline

LARGEST = float(np.finfo(float).max)
MOST_ROWS = 10**12


@dataclass(frozen=True)
class Standings:
    regrets: Floats
    best_ranks: Array
    worst_ranks: Array


def standings(inference: Asymptotic, criticals: Floats, for_ranks: float, could_be_best: Mask) -> Standings:
    """How far each model can be behind the best, and its range of ranks, for all models at once."""
    criticals = inference.regret_criticals(criticals)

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


def gate(
    inference: Asymptotic, names: tuple[str, ...], candidate: int, baseline: int, margin: float, alpha: float
) -> Gate:
    """One pair, one-sided: is the candidate surely less than `margin` worse than the baseline?"""
    estimates, critical = inference.estimates, float(-special.ndtri(alpha))
    pairs = pairs_of(estimates, only(candidate), only(baseline))
    gap = float(pairs.gaps.clip(-LARGEST, LARGEST).item())
    lower, upper = (float(bound.item()) for bound in intervals(inference, pairs, critical))
    verdict: Literal["pass", "fail", "inconclusive"]
    verdict = "pass" if upper < margin else "fail" if lower > margin else "inconclusive"
    reach = upper - gap if gap < margin else gap - lower
    return Gate(
        verdict=verdict,
        test="non_inferiority" if margin else "superiority",
        candidate=names[candidate],
        baseline=names[baseline],
        difference=estimates.sign * gap + 0.0,
        bound=estimates.sign * upper + 0.0,
        margin=margin,
        rows_needed=rows_needed(estimates.fitting.rows, reach, abs(margin - gap))
        if verdict == "inconclusive"
        else None,
    )


def gate_over_segments(gate: Gate | None, segments: list[Segment]) -> Gate | None:
    """The gate fails if it fails in any segment."""
    failed = [each.name for each in segments if each.gate and each.gate.verdict == "fail"]
    update = {"verdict": "fail", "failed_segments": failed, "rows_needed": None}
    return gate.model_copy(update=update) if gate and failed else gate


def cheapest(models: list[ModelResult], costs: dict[str, float]) -> Cheapest | None:
    priced = [model for model in models if model.name in costs and model.in_set]
    if not priced:
        return None
    model = min(priced, key=lambda model: (costs[model.name], model.gap))
    return Cheapest(name=model.name, cost=costs[model.name], gap=model.gap, regret_upper=model.regret_upper)


def rows_to_separate(inference: Asymptotic, second: int, best: int, critical: float) -> int | None:
    pair = pairs_of(inference.estimates, only(second), only(best))
    return rows_needed(inference.estimates.fitting.rows, inference.slack(pair)(critical).item(), pair.gaps.item())


def rows_needed(rows: int, reach: float, distance: float) -> int | None:
    """How many rows in all would shrink an interval's side from `reach` to `distance`; None if none would."""
    if distance <= reach * math.sqrt(rows / MOST_ROWS):
        return None
    needed = max(rows + 1, int(rows * (reach / distance) ** 2) + 1)
    step = 10 ** max(0, len(str(needed)) - 2)
    return int(-(-needed // step) * step)
