"""From intervals for pairs to decisions: regret, ranks, verdicts against a baseline, and the gate."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import special

from foldwise_core.engine.compiling import Array
from foldwise_core.engine.corrections import Printed
from foldwise_core.engine.pairs import Pairs, by_strips, only
from foldwise_core.engine.simulation import Simulation
from foldwise_core.evidence import Floats, Mask
from foldwise_core.results import Gate, VersusBaseline

LARGEST = float(np.finfo(float).max)
MOST_ROWS = 10**12


@dataclass(frozen=True)
class Standings:
    regrets: Floats
    best_ranks: Array
    worst_ranks: Array


def standings(method: Printed, simulation: Simulation, could_be_best: Mask) -> Standings:
    """How far each model can be behind the best, and its range of ranks, for all models at once."""
    criticals = method.regret_criticals(simulation.criticals)

    def of_strip(pairs: Pairs) -> tuple[Floats, Array, Array]:
        slack, leaders = method.slack(pairs), could_be_best[pairs.models]
        worse = method.surely_worse(pairs, slack(simulation.all_pairs), simulation.all_pairs)
        regrets = np.zeros(len(could_be_best))
        if np.count_nonzero(leaders):
            behind = slack(criticals[pairs.models, None]) - pairs.gaps
            behind.flat[pairs.models.start :: len(could_be_best) + 1] = 0  # each model against itself
            regrets = behind[leaders].max(axis=0)
        return regrets, worse.sum(axis=1), worse.sum(axis=0)

    count = len(could_be_best)
    regrets, ahead, behind = np.zeros(count), [], np.zeros(count, int)
    for strip_regrets, surely_ahead, surely_behind in by_strips(method.design, of_strip):
        regrets, behind = np.maximum(regrets, strip_regrets), behind + surely_behind
        ahead.append(surely_ahead)
    return Standings(regrets, 1 + np.concatenate(ahead), count - behind)


def intervals(method: Printed, pairs: Pairs, critical: float) -> tuple[Floats, Floats]:
    """Bounds on each true gap. One excludes zero only if the method is sure of the gap's sign."""

    def lower(pairs: Pairs) -> Floats:
        slack = method.slack(pairs)(critical)
        bounds = np.minimum(pairs.gaps - slack, np.where(method.surely_worse(pairs, slack, critical), np.inf, 0))
        return np.asarray(bounds.clip(-LARGEST, LARGEST))

    return lower(pairs).ravel(), -lower(pairs.reversed()).ravel()


def versus_baseline(method: Printed, baseline: int, margin: float, critical: float) -> list[VersusBaseline]:
    """Simultaneous intervals for every model's difference from the baseline."""
    sign, pairs = method.design.sign, Pairs(method.design, rivals=only(baseline))
    lower, upper = intervals(method, pairs, critical)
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


def gate(method: Printed, names: tuple[str, ...], candidate: int, baseline: int, margin: float, alpha: float) -> Gate:
    """One pair, one-sided: is the candidate surely less than `margin` worse than the baseline?"""
    design, critical = method.design, float(-special.ndtri(alpha))
    pairs = Pairs(design, only(candidate), only(baseline))
    gap = float(pairs.gaps.clip(-LARGEST, LARGEST).item())
    lower, upper = (float(bound.item()) for bound in intervals(method, pairs, critical))
    verdict: Literal["pass", "fail", "inconclusive"]
    verdict = "pass" if upper < margin else "fail" if lower > margin else "inconclusive"
    reach = upper - gap if gap < margin else gap - lower
    return Gate(
        verdict=verdict,
        test="non_inferiority" if margin else "superiority",
        candidate=names[candidate],
        baseline=names[baseline],
        difference=design.sign * gap + 0.0,
        bound=design.sign * upper + 0.0,
        margin=margin,
        rows_needed=rows_needed(design.rows, reach, abs(margin - gap)) if verdict == "inconclusive" else None,
    )


def rows_needed(rows: int, reach: float, distance: float) -> int | None:
    """How many rows in all would shrink an interval's side from `reach` to `distance`; None if none would."""
    if distance <= reach * math.sqrt(rows / MOST_ROWS):
        return None
    needed = max(rows + 1, int(rows * (reach / distance) ** 2) + 1)
    step = 10 ** max(0, len(str(needed)) - 2)
    return int(-(-needed // step) * step)
