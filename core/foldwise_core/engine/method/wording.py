"""The gate in words: its verdict, each condition that led to it, and what would settle it."""

from collections.abc import Sequence

from foldwise_core.options import Options
from foldwise_core.results import Gate, Result, Verdict

MORE_REPEATS = "The noise between repeats is in the way: more seeds or repeats, and not more rows, would settle it."
_SAFELY = "Each further look adds to the risk of a wrong verdict, so first set planned_rows to the most you will score."


def listed(names: Sequence[str], noun: str = "other") -> str:
    """Up to three names, or two and a count."""
    shown = list(names) if len(names) <= 3 else [*names[:2], f"{len(names) - 2:,} {noun}s"]
    return shown[0] if len(shown) == 1 else f"{', '.join(shown[:-1])} and {shown[-1]}"


def gate_in_words(result: Result, gate: Gate, options: Options, confidence: str) -> str:
    measure, name = result.reading.measure, gate.candidate
    met, missed = _phrases(gate, options.margin, measure)

    def said(verdict: Verdict, phrases: dict[str, str]) -> str:
        return " and ".join(phrases[each] for each, found in gate.conditions.items() if found == verdict)

    if gate.verdict == "fail":
        overall = said("fail", missed) + (" overall" if result.segments and said("fail", missed) else "")
        clauses = ", and ".join(filter(None, [overall, *_failures_in_segments(result, options)]))
        return f"Gate failed: {name} {clauses} ({confidence}).{_undecided(result, gate)}"
    if gate.verdict == "pass":
        everywhere = ", and passes in every segment" if result.segments and not gate.undecided_segments else ""
        return f"Gate passed: {name} {said('pass', met)}{everywhere} ({confidence}).{_undecided(result, gate)}"
    if "inconclusive" in gate.conditions.values():
        text = f"these rows show neither that {name} {said('inconclusive', met)} nor that it"
        text += f" {said('inconclusive', _phrases(gate, options.margin, '')[1])}."
    else:
        text = f"{name} {said('pass', met)} overall, but each segment must pass too."
    return " ".join(filter(None, [f"Gate inconclusive: {text}{_undecided(result, gate)}", *_advice(gate, options)]))


def _phrases(
    gate: Gate, asked: float | str | None, measure: str, *, in_units: bool = True
) -> tuple[dict[str, str], dict[str, str]]:
    """For each condition, what is said of a candidate that meets it, and of one that misses it."""
    amount = f"{abs(gate.margin):.3g}"
    if isinstance(asked, str):
        amount = f"{asked.lstrip('-')} ({amount})" if in_units else asked.lstrip("-")
    good, bad = "better", "worse"
    if gate.margin:
        good = f"better, or less than {amount} worse," if gate.margin > 0 else f"more than {amount} better"
        bad = f"more than {amount} worse" if gate.margin > 0 else f"worse, or less than {amount} better,"
    of, against = f" in {measure}" * bool(measure), f" than {gate.baseline}" * bool(measure)
    met, missed = {"margin": f"is {good}{against}{of}"}, {"margin": f"is {bad}{against}{of}".rstrip(",")}
    for name, limit, inside, outside in [
        ("at_least", gate.at_least, "above", "below"),
        ("at_most", gate.at_most, "below", "above"),
    ]:
        if limit is not None:
            met[name], missed[name] = f"is {inside} {limit:g}{of}", f"is {outside} {limit:g}{of}"
    return met, missed


def _failures_in_segments(result: Result, options: Options) -> list[str]:
    """In a segment, a percentage is of that segment's baseline."""
    places: dict[str, list[str]] = {}
    for segment in result.segments or ():
        if own := segment.gate:
            missed = _phrases(own, options.margin_in_segments, result.reading.measure, in_units=False)[1]
            for name in (name for name, verdict in own.conditions.items() if verdict == "fail"):
                places.setdefault(missed[name], []).append(segment.name)
    return [f"{phrase} on {listed(names, 'other segment')}" for phrase, names in places.items()]


def _undecided(result: Result, gate: Gate) -> str:
    small = [each.name for each in result.segments or () if each.too_small]
    others = [name for name in gate.undecided_segments if name not in small]
    text = f" It is undecided on {listed(others, 'other segment')}." if others else ""
    return text + (f" There are too few rows to judge {listed(small, 'other segment')}." if small else "")


def _advice(gate: Gate, options: Options) -> list[str]:
    advice = [MORE_REPEATS] if gate.needs_repeats else []
    if gate.rows_needed:
        advice.append(f"If the difference holds, about {gate.rows_needed:,} rows in all would settle it.")
        advice += [] if options.planned_rows else [_SAFELY]
    elif options.planned_rows and not gate.needs_repeats:
        advice.append("If the difference holds, the planned rows will not settle it.")
    if gate.conditions.get("margin") == "inconclusive" and not gate.margin:
        advice.append("A model that is just as good passes only with a margin.")
    return advice
