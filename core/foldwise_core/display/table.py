"""The table of models that people read: best first, rounded, with only the columns that have a value."""

from collections.abc import Sequence
from typing import Any

from foldwise_core.display.axis import Axis
from foldwise_core.display.notation import number, p_value, printable, steps
from foldwise_core.findings import Findings, ModelResult, Reading


def ranked(result: Findings) -> list[ModelResult]:
    """Best first."""
    return sorted(result.models, key=lambda model: (model.gap, model.name != result.best))


def leading(result: Findings, most: int) -> list[ModelResult]:
    """The best `most` models, and those that the question or its answer names."""
    named = roles(result)
    return [model for rank, model in enumerate(ranked(result)) if rank < most or model.name in named]


def roles(result: Findings) -> dict[str, list[str]]:
    holders = {
        "candidate": result.options.get("candidate"),
        "baseline": result.options.get("baseline"),
        "cheapest": result.cheapest and result.cheapest.name,
    }
    return {name: [role for role in holders if holders[role] == name] for name in holders.values() if name}


def cells(result: Findings, models: Sequence[ModelResult]) -> list[dict[str, str]]:
    """For each model, its text by column heading."""
    step = steps(result.models)
    first, baseline = "Terms" if result.density else "Model", result.options.get("baseline")
    table = [{first: printable(model.name), **_cells(model, step[model.name], baseline)} for model in models]
    headings = dict.fromkeys(heading for row in table for heading in row)
    return [{heading: row.get(heading, "") for heading in headings} for row in table]


def _cells(model: ModelResult, step: float | None, baseline: str | None) -> dict[str, str]:
    ranks = dict.fromkeys([f"{model.rank_lower:,}", f"{model.rank_upper:,}"])
    row = {
        "In set": "yes" if model.in_set else "no",
        "Estimate": number(model.estimate, step),
        "Band": f"{number(model.lower, step)} to {number(model.upper, step)}",
        "Gap": number(model.gap, step),
        "Gap at most": number(model.regret_upper, step),
        "p-value": p_value(model.p_value),
        "Rank": " to ".join(ranks),
    }
    if model.name == baseline:
        row["Vs baseline"] = "baseline"
    elif model.versus_baseline:
        row["Vs baseline"] = model.versus_baseline.verdict
    if model.instability is not None:
        row["Instability"] = f"{number(model.instability, 0.01)}{'' if model.stable else ' unstable'}"
    return row


def band_axis(models: Sequence[ModelResult], pad: float = 0.04) -> Axis:
    best = min(models, key=lambda model: model.gap)
    return Axis.around(best.estimate, [(model.lower, model.upper) for model in models], pad)


def measure(reading: Reading) -> str:
    return f"{printable(reading.measure)}, {'higher' if reading.higher_is_better else 'lower'} is better"


def counts(reading: Reading) -> list[str]:
    """Such as `442 rows`, for each thing that the input has."""
    found = {noun: getattr(reading, f"{noun}s") for noun in ("model", "row", "fold", "group", "repeat")}
    return [f"{count:,} {noun}{'s' * (count != 1)}" for noun, count in found.items() if count]


def left_out(result: Findings, shown: Sequence[ModelResult]) -> str:
    """Says how many models a short table leaves out; empty if none."""
    count = len(result.models) - len(shown)
    in_set = len(result.confidence_set) - sum(model.in_set for model in shown)
    return f"{count:,} more model{'s' * (count != 1)}, {in_set or 'none'} in the set" if count else ""


def outcome(job: Any) -> str:
    """What a list of jobs says of one. A `Job` holds a `Result`, so its type cannot be imported here."""
    return str(job.summary or (job.error.detail if job.error else ""))
