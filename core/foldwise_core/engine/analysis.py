"""From the estimates to the answer for each model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from foldwise_core.engine.method import calibration, decisions, paper, rules
from foldwise_core.engine.method.checks import draws_for
from foldwise_core.engine.method.estimates import Estimates
from foldwise_core.engine.method.inference import Asymptotic, Calibrated
from foldwise_core.engine.method.pairs import only, over_all_pairs, pairs_of
from foldwise_core.engine.numerics.draws import Draws
from foldwise_core.engine.numerics.rivals import panels_of
from foldwise_core.evidence import Array
from foldwise_core.options import CommonOptions, Options, margin_in_units
from foldwise_core.results import Gate, ModelResult


@dataclass(frozen=True)
class Analysis:
    """The fields that a `Result` has for all rows, and a `Segment` for its own."""

    best: str
    confidence_set: list[str]
    critical_value: float
    models: list[ModelResult]
    rows_needed: int | None
    gate: Gate | None


def analyse(estimates: Estimates, names: tuple[str, ...], options: CommonOptions, alpha: float) -> Analysis:
    asked = options if isinstance(options, Options) else Options()
    baseline = None if asked.baseline is None else names.index(asked.baseline)
    order = estimates.risks.argsort(kind="stable").tolist()
    from_best = pairs_of(estimates, rivals=only(order[0]))
    is_calibrated, is_leading = options.method == "calibrated", from_best.gaps.ravel() == 0
    inference = Calibrated(estimates, calibration.contenders_of(from_best)) if is_calibrated else Asymptotic(estimates)

    scores = np.concatenate(list(over_all_pairs(estimates, inference.scores)))
    draws = Draws(estimates.moments, estimates.gaussian, draws_for(options, alpha), options.seed)
    rivals = panels_of(estimates.moments, estimates.gaussian)
    simulation = paper.simulate(draws, rivals, scores, alpha, baseline)
    contest = rules.Contest(inference, scores, draws, rivals, simulation, alpha)
    unbeaten = rules.difference(contest)  # Whichever rule fills the set, the regrets rest on this one.
    p_values = unbeaten if options.rule == "difference" else rules.RULES[options.rule](contest)
    in_set = is_leading | (p_values > alpha)

    critical = simulation.band.critical(alpha).item() if options.simultaneous else float(-special.ndtri(alpha / 2))
    lower, upper = inference.band(critical)
    criticals = simulation.difference.critical(alpha)
    standings = decisions.standings(inference, criticals, simulation.for_ranks(alpha), is_leading | (unbeaten > alpha))
    columns = {
        "name": names,
        "estimate": _finite(estimates.sign * estimates.risks),
        "std_error": _finite(estimates.moments.errors),
        "lower": _finite(lower if estimates.sign > 0 else -upper),
        "upper": _finite(upper if estimates.sign > 0 else -lower),
        "p_value": p_values.tolist(),
        "in_set": in_set.tolist(),
        "gap": _finite(from_best.gaps),
        "gap_std_error": _finite(from_best.errors),
        "regret_upper": _finite(standings.regrets),
        "rank_lower": standings.best_ranks.tolist(),
        "rank_upper": standings.worst_ranks.tolist(),
    }
    gate = rows_needed = None
    if baseline is not None:
        margin = margin_in_units(asked.margin, float(estimates.risks[baseline]))
        reach = simulation.baseline.critical(alpha).item()
        columns["versus_baseline"] = decisions.versus_baseline(inference, baseline, margin, reach)
        if asked.candidate is not None:
            gate = decisions.gate(inference, names, names.index(asked.candidate), baseline, margin, alpha)
    if len(order) > 1 and in_set[order[1]]:
        rows_needed = decisions.rows_to_separate(inference, order[1], order[0], criticals[order[1]])
    models = [ModelResult(**dict(zip(columns, row, strict=True))) for row in zip(*columns.values(), strict=True)]
    return Analysis(names[order[0]], [names[r] for r in order if in_set[r]], critical, models, rows_needed, gate)


def _finite(values: Array) -> Any:
    """JSON has no infinity, and adding zero turns the -0.0 of a negated score into 0.0."""
    return (values.ravel().clip(-decisions.LARGEST, decisions.LARGEST) + 0.0).tolist()
