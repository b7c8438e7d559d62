"""Many data sets or series, on scales of their own: each is reduced to ranks or log ratios, and counts as one row."""

import math
from dataclasses import replace

import numpy as np

from foldwise_core.engine.method import metrics
from foldwise_core.errors import InputError
from foldwise_core.evidence import Evidence, Floats
from foldwise_core.indexing import mean_ranks, rows_of_each
from foldwise_core.measures import METRICS
from foldwise_core.options import Options, margin_in_units
from foldwise_core.results import Gate, ModelResult


def over_units(evidence: Evidence, options: Options) -> tuple[Evidence, Options]:
    """What is compared under `average`: the same, or under `ranks` and `ratios` a test set with a row for each unit."""
    if options.average not in ("ranks", "ratios"):
        return evidence, options
    reading, reduced = evidence.reading, _reduced(evidence, options)
    asked = {"average": "rows", "test_set": options.test_set or reduced.folds is None, "scale_by": None}
    if options.planned_rows:
        asked["planned_rows"] = math.ceil(options.planned_rows * len(reduced.values) / len(evidence.values))
    if options.average == "ranks":
        values, is_score = mean_ranks(-reduced.values if reading.higher_is_better else reduced.values), False
    else:
        values, is_score = _log_ratios(reduced, options), reading.higher_is_better
        asked |= _as_logs(options, -1 if is_score else 1)
    measure = f"{'mean rank by' if options.average == 'ranks' else 'geometric mean ratio of'} {reading.measure}"
    reading = reading.model_copy(update={"loss": "given", "higher_is_better": is_score, "measure": measure})
    return replace(reduced, values=values, reading=reading), options.model_copy(update=asked)


def _reduced(evidence: Evidence, options: Options) -> Evidence:
    """With each model's estimate on each unit."""
    labels, name = evidence.units, evidence.reading.loss
    if labels is None and name in METRICS:
        detail = f"average={options.average} takes the {evidence.reading.measure} of each data set or series."
        raise InputError(f"{detail} Name them with segment_column.", code="missing_option", option="segment_column")
    if labels is None:
        return replace(evidence, runs=None)
    if name not in METRICS:
        return Evidence(evidence.means_of(labels), evidence.models, evidence.reading)
    parts = [evidence.take(rows) for rows in rows_of_each(labels)]
    for part in parts:
        metrics.check(part, options)
    values = np.array([metrics.influence(part, options)[0] for part in parts])
    return Evidence(evidence.runs.means(values) if evidence.runs else values, evidence.models, evidence.reading)


def _log_ratios(evidence: Evidence, options: Options) -> Floats:
    if (outside := evidence.values <= 0).any():
        raise InputError(
            f"average=ratios needs estimates above zero, and that of {evidence.models[outside.any(axis=0).argmax()]!r} "
            f"is not on {np.count_nonzero(outside.any(axis=1)):,} of the units. Pass average=ranks.",
            code="invalid_option",
            option="average",
            choices=["ranks"],
        )
    logs = np.log(evidence.values)
    baseline = [name == options.baseline for name in evidence.models]
    unit = logs[:, baseline.index(True)] if any(baseline) else logs.mean(axis=1)
    return np.asarray(logs - unit[:, None])


def _as_logs(options: Options, sign: int) -> dict[str, float]:
    """The gate's limits on the scale of logarithms. The baseline's ratio is 1."""
    limits = {name: getattr(options, name) for name in ("at_least", "at_most")}
    limits["margin"] = None if options.margin is None else 1 + sign * margin_in_units(options.margin, 1)
    for name in (name for name, ratio in limits.items() if ratio is not None and ratio <= 0):
        raise InputError(f"{name} asks for a ratio that is not above zero.", code="invalid_option", option=name)
    return {name: math.log(x) * (sign if name == "margin" else 1) for name, x in limits.items() if x is not None}


def model_in_ratios(model: ModelResult, best: ModelResult, sign: float) -> ModelResult:
    """From logarithms. Bounds are exact; standard errors, and the regret's scale, are to first order."""
    ratio, found = _exp(model.estimate), {name: _exp(getattr(model, name)) for name in ("estimate", "lower", "upper")}
    found |= {"std_error": ratio * model.std_error, "gap_std_error": ratio * model.gap_std_error}
    found["gap"] = abs(ratio - _exp(best.estimate)) if model.gap else 0.0
    found["regret_upper"] = abs(ratio - _exp(model.estimate - sign * model.regret_upper))
    versus = model.versus_baseline
    if versus:
        versus = versus.model_copy(update={n: _exp(getattr(versus, n)) - 1 for n in ("difference", "lower", "upper")})
    return model.model_copy(update=found | {"versus_baseline": versus})


def gate_in_ratios(gate: Gate, options: Options) -> Gate:
    differences = {name: _exp(x) - 1 for name in ("difference", "bound") if (x := getattr(gate, name)) is not None}
    own = {name: _exp(x) for name in ("lower", "upper") if (x := getattr(gate, name)) is not None}
    limits = {
        "margin": margin_in_units(options.margin or 0, 1),
        "at_least": options.at_least,
        "at_most": options.at_most,
    }
    return gate.model_copy(update=differences | own | limits)


def _exp(logarithm: float) -> float:
    return math.exp(min(logarithm, 700))
