"""From the estimates to the answer for each model."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from foldwise_core.engine.method import calibration, decisions, gate, paper, rules
from foldwise_core.engine.method.checks import draws_for
from foldwise_core.engine.method.estimates import Estimates
from foldwise_core.engine.method.inference import Asymptotic, Calibrated
from foldwise_core.engine.method.looks import Looks
from foldwise_core.engine.method.pairs import only, over_all_pairs, pairs_of
from foldwise_core.engine.numerics.draws import Draws
from foldwise_core.engine.numerics.rivals import panels_of
from foldwise_core.engine.numerics.roots import EVERY
from foldwise_core.evidence import Array
from foldwise_core.options import CommonOptions, Options, margin_in_units
from foldwise_core.results import Gate, ModelResult

_NO_DECISIONS = Options()


@dataclass(frozen=True)
class Analysis:
    """The fields that a `Result` has for all rows, and a `Segment` for its own."""

    best: str
    confidence_set: list[str]
    critical_value: float
    models: list[ModelResult]
    rows_needed: int | None
    needs_repeats: bool
    detectable_gap: float | None
    gate: Gate | None


def analyse(estimates: Estimates, names: tuple[str, ...], options: CommonOptions, among: int = 1) -> Analysis:
    """`among` is how many analyses share alpha, as segments do."""
    asked = options if isinstance(options, Options) else _NO_DECISIONS
    looks = Looks.of(estimates.fitting.rows, asked.planned_rows)
    alpha = looks.level(options.alpha / among)
    baseline = None if asked.baseline is None else names.index(asked.baseline)
    order = estimates.risks.argsort(kind="stable").tolist()
    from_best = pairs_of(estimates, rivals=only(order[0]))
    is_calibrated, is_leading = options.method == "calibrated", from_best.gaps.ravel() == 0
    inference = Calibrated(estimates, calibration.contenders_of(from_best)) if is_calibrated else Asymptotic(estimates)

    scores = looks.shrink * np.concatenate(list(over_all_pairs(estimates, inference.scores)))
    draws = Draws(estimates.moments, estimates.gaussian, draws_for(options, alpha), options.seed)
    rivals = panels_of(estimates.moments, estimates.gaussian)
    simulation = paper.simulate(draws, rivals, scores, alpha, baseline, with_own=asked.is_bounded)
    contest = rules.Contest(inference, scores, draws, rivals, simulation, alpha, looks)
    unbeaten = rules.difference(contest)  # Whichever rule fills the set, the regrets rest on this one.
    p_values = unbeaten if options.rule == "difference" else rules.RULES[options.rule](contest)
    in_set = is_leading | (p_values > alpha)

    critical = looks.widened(simulation.band.critical(alpha) if options.simultaneous else -special.ndtri(alpha / 2))
    lower, upper = inference.band(critical.item())
    criticals = simulation.difference.critical(alpha)
    for_regrets = looks.widened(inference.regret_criticals(criticals))
    for_ranks = looks.widened(simulation.for_ranks(alpha))
    standings = decisions.standings(inference, for_regrets, for_ranks.item(), is_leading | (unbeaten > alpha))
    errors, gap_errors = estimates.moments.errors, from_best.errors
    if noise := estimates.repeats:
        errors, gap_errors = noise.plain(EVERY, None, errors), noise.plain(EVERY, from_best.rivals, gap_errors)
    columns = {
        "name": names,
        "estimate": _finite(estimates.sign * estimates.risks),
        "std_error": _finite(errors),
        "lower": _finite(lower if estimates.sign > 0 else -upper),
        "upper": _finite(upper if estimates.sign > 0 else -lower),
        "p_value": looks.p_values(p_values).tolist(),
        "in_set": in_set.tolist(),
        "gap": _finite(from_best.gaps),
        "gap_std_error": _finite(gap_errors),
        "regret_upper": _finite(standings.regrets),
        "rank_lower": standings.best_ranks.tolist(),
        "rank_upper": standings.worst_ranks.tolist(),
    }
    if baseline is not None:
        margin = margin_in_units(asked.margin or 0, float(estimates.risks[baseline]))
        reach = looks.widened(simulation.baseline.critical(alpha)).item()
        columns["versus_baseline"] = decisions.versus_baseline(inference, baseline, margin, reach)

    top = decisions.of_top_two(inference, order[0], order[1], looks.widened(criticals)[order[1]]) if order[1:] else None
    is_open = top is not None and in_set[order[1]]
    judged, prospect = None, top
    if asked.candidate is not None:
        judged, prospect = gate.gate(inference, names, asked, _gate_criticals(contest, baseline, among))
    return Analysis(
        best=names[order[0]],
        confidence_set=[names[r] for r in order if in_set[r]],
        critical_value=critical.item(),
        models=[ModelResult(**dict(zip(columns, row, strict=True))) for row in zip(*columns.values(), strict=True)],
        rows_needed=top.rows_needed(asked.planned_rows) if top and is_open else None,
        needs_repeats=bool(top and is_open and top.needs_repeats),
        detectable_gap=prospect.detectable if prospect and math.isfinite(prospect.detectable) else None,
        gate=judged,
    )


def _gate_criticals(contest: rules.Contest, baseline: int | None, among: int) -> gate.Criticals:
    simulation, whole = contest.simulation, contest.alpha * among
    failing = -special.ndtri(contest.alpha)
    versus_baseline = failing if baseline is None else simulation.difference.critical(whole)[baseline]
    own = failing if simulation.own is None else simulation.own.critical(whole).item()
    return gate.Criticals(*contest.looks.widened(np.array([versus_baseline, own, failing])).tolist())


def _finite(values: Array) -> Any:
    """JSON has no infinity, and adding zero turns the -0.0 of a negated score into 0.0."""
    return (values.ravel().clip(-decisions.LARGEST, decisions.LARGEST) + 0.0).tolist()
