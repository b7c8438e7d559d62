"""From a design to the answer for each model."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from foldwise_core.engine import decisions, rules
from foldwise_core.engine.compiling import Array
from foldwise_core.engine.corrections import Calibrated, Printed
from foldwise_core.engine.designs import Design
from foldwise_core.engine.draws import Draws
from foldwise_core.engine.near_identical import contenders_of
from foldwise_core.engine.pairs import Pairs, by_strips, only
from foldwise_core.engine.parallel import stage
from foldwise_core.engine.simulation import simulate
from foldwise_core.engine.thinning import thin
from foldwise_core.options import CommonOptions, Options, margin_in_units
from foldwise_core.results import Gate

TAIL_DRAWS = 20
"""At least this many draws are expected beyond the critical value."""


@dataclass(frozen=True)
class Analysis:
    best: str
    confidence_set: list[str]
    critical_value: float
    models: list[dict[str, Any]]
    """The fields of each `ModelResult`."""
    rows_needed: int | None
    gate: Gate | None


def draws_for(options: CommonOptions, alpha: float) -> int:
    return max(options.draws, math.ceil(TAIL_DRAWS / alpha))


def analyse(design: Design, names: tuple[str, ...], options: CommonOptions, alpha: float) -> Analysis:
    asked = options if isinstance(options, Options) else Options()
    baseline = None if asked.baseline is None else names.index(asked.baseline)
    order = design.estimates.argsort(kind="stable").tolist()
    from_best = Pairs(design, rivals=only(order[0]))
    method = Calibrated(design, contenders_of(from_best)) if options.method == "calibrated" else Printed(design)
    if options.rule in ("difference", "overlap"):
        thin(design)
    draws = Draws(design.gaussian, draws_for(options, alpha), options.seed)

    with stage(0, 0.05):
        scores = np.concatenate(list(by_strips(design, method.scores)))
    with stage(0.05, 0.85):
        simulation = simulate(draws, scores, alpha, baseline)
    with stage(0.85, 0.85):
        p_values = unbeaten = rules.difference(draws, scores, simulation, alpha)
        if options.rule == "overlap":
            p_values = rules.overlap(method, simulation, alpha)
        elif options.rule == "screened":
            p_values = rules.screened(method, draws, scores, alpha)
        elif options.rule == "elimination":
            p_values = rules.elimination(draws, scores, alpha)
    leading = from_best.gaps.ravel() == 0
    with stage(0.85, 1):
        standings = decisions.standings(method, simulation, leading | (unbeaten > alpha))

    critical = simulation.band if options.simultaneous else float(-special.ndtri(alpha / 2))
    lower, upper = method.band(critical)
    in_set = leading | (p_values > alpha)
    models = _records(
        names,
        estimate=design.sign * design.estimates,
        std_error=design.moments.errors,
        lower=lower if design.sign > 0 else -upper,
        upper=upper if design.sign > 0 else -lower,
        p_value=p_values,
        gap=from_best.gaps.ravel(),
        gap_std_error=from_best.errors.ravel(),
        regret_upper=standings.regrets,
    )
    ranks = zip(in_set.tolist(), standings.best_ranks.tolist(), standings.worst_ranks.tolist(), strict=True)
    for model, (kept, best_rank, worst_rank) in zip(models, ranks, strict=True):
        model.update(in_set=kept, rank_lower=best_rank, rank_upper=worst_rank)

    gate = None
    if baseline is not None:
        margin = margin_in_units(asked.margin, float(design.estimates[baseline]))
        verdicts = decisions.versus_baseline(method, baseline, margin, simulation.baseline)
        for model, verdict in zip(models, verdicts, strict=True):
            model["versus_baseline"] = verdict
        if asked.candidate is not None:
            gate = decisions.gate(method, names, names.index(asked.candidate), baseline, margin, alpha)

    rows_needed = None
    if len(order) > 1 and in_set[order[1]]:
        top_two = Pairs(design, only(order[1]), only(order[0]))
        reach = method.slack(top_two)(simulation.criticals[order[1]])
        rows_needed = decisions.rows_needed(design.rows, reach.item(), top_two.gaps.item())
    kept = [names[r] for r in order if models[r]["in_set"]]
    return Analysis(names[order[0]], kept, critical, models, rows_needed, gate)


def _records(names: tuple[str, ...], **columns: Array) -> list[dict[str, Any]]:
    # JSON has no infinity, and adding zero turns the -0.0 of a negated score into 0.0.
    table = np.array(list(columns.values())).clip(-decisions.LARGEST, decisions.LARGEST) + 0.0
    return [dict(zip(columns, row, strict=True), name=name) for name, row in zip(names, table.T.tolist(), strict=True)]
