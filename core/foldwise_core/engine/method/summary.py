"""The result in words. What was asked comes first, and "cannot be ruled out" never becomes "is equal"."""

import numpy as np

from foldwise_core.engine.method.estimates import Estimates
from foldwise_core.engine.method.wording import MORE_REPEATS, gate_in_words, listed
from foldwise_core.options import CommonOptions, Options
from foldwise_core.results import Caution, Result

FEW = 20
"""Degrees of freedom below which the result warns that it rests on little."""


def summary(result: Result, options: CommonOptions) -> str:
    confidence = f"{100 * (1 - options.alpha):.6g}% confidence"
    sentences = [_ranking(result, confidence)]
    if isinstance(options, Options):
        if options.costs is not None:
            # The best model leads the summary as it is, so being the cheapest too can come second.
            is_best = result.cheapest is not None and result.cheapest.name == result.best
            sentences.insert(int(is_best), _cheapest(result, options))
        if result.gate:
            sentences.insert(0, gate_in_words(result, result.gate, options, confidence))
        elif options.baseline is not None and len(result.models) > 1:
            sentences.insert(0, _versus(result, options.baseline))
        if result.needs_repeats and not result.gate:
            sentences.append(MORE_REPEATS)
        if result.segments:
            sentences.append(_segments(result))
        if options.estimand == "procedure":
            sentences.append("This is about each procedure's expected risk on fresh training data.")
    return " ".join(filter(None, sentences))


def cautions(estimates: Estimates, names: list[str], options: CommonOptions) -> list[Caution]:
    found = {}
    if estimates.folds_are_groups:
        found["folds_are_groups"] = "The folds behave like groups, such as sites, so they are the independent units."
    if estimates.dof < FEW:
        effect = "too narrow" if options.method == "gaussian" else "wide, and rely on the noise being near normal"
        found["few_rows"] = (
            f"The noise is measured on about {estimates.dof + 1:.0f} independent units, so the intervals are {effect}."
        )
    heavy = np.abs(estimates.moments.skews) > 0.7
    if estimates.rates:  # A rare error is skewed, but has no tail.
        heavy &= np.isinf(estimates.rates.trials)
    if heavy.any():
        found["heavy_tails"] = (
            f"A few rows hold most of the variance of {listed([names[r] for r in np.flatnonzero(heavy)])}. "
            "Look at them: the estimate may move a lot with new data."
        )
    return [Caution(code=code, message=message) for code, message in found.items()]


def _ranking(result: Result, confidence: str) -> str:
    best, total, measure = result.best, len(result.models), result.reading.measure
    if total == 1:
        lower, upper = result.models[0].lower, result.models[0].upper
        return f"{best} is the only model: its {measure} is between {lower:.4g} and {upper:.4g} ({confidence})."
    extreme = "highest" if result.reading.higher_is_better else "lowest"
    tied = sum(model.gap == 0 for model in result.models) > 1
    lead = f"{best} {'ties for' if tied else 'has'} the {extreme} {measure}"
    rivals, out = result.confidence_set[1:], total - len(result.confidence_set)
    if not rivals:
        others = {1: "the other model", 2: "both other models"}.get(out, f"all {out:,} other models")
        return f"{lead}, and {others} can be ruled out as the best ({confidence})."
    rest = f"; {out:,} of {total:,} models {'is' if out == 1 else 'are'} ruled out" if out else ""
    return f"{lead}, but {listed(rivals)} cannot be ruled out as the best{rest} ({confidence})."


def _versus(result: Result, baseline: str) -> str:
    words = {"better": "better", "worse": "worse", "equivalent": "within the margin", "inconclusive": "undecided"}
    parts = []
    for verdict, phrase in words.items():
        names = [
            model.name
            for model in result.models
            if model.name != baseline and model.versus_baseline and model.versus_baseline.verdict == verdict
        ]
        if names:
            parts.append(f"{listed(names)} {'is' if len(names) == 1 else 'are'} {phrase}")
    return f"Against {baseline}: {'; '.join(parts)}."


def _cheapest(result: Result, options: Options) -> str:
    cheapest = result.cheapest
    if cheapest is None:
        return "No model that could be the best was given a cost."
    priced = "" if set(result.confidence_set) <= set(options.costs or ()) else " with a cost"
    if len(result.confidence_set) == 1:
        return f"So {cheapest.name} is also the cheapest model that could be the best."
    also = " also" if cheapest.name == result.best else ""
    loss = f"at most {cheapest.regret_upper:.3g}" if cheapest.regret_upper else "nothing"
    return (
        f"{cheapest.name} is{also} the cheapest model{priced} that could be the best; "
        f"choosing it loses {loss} in {result.reading.measure}."
    )


def _segments(result: Result) -> str:
    segments = result.segments or []
    beaten = [each.name for each in segments if not each.too_small and result.best not in each.confidence_set]
    small = [each.name for each in segments if each.too_small]
    sentences = []
    if beaten:
        sentences.append(f"{result.best} is ruled out as the best on {listed(beaten, 'other segment')}.")
    if small and not result.gate:  # which names them itself
        sentences.append(f"There are too few rows to judge {listed(small, 'other segment')}.")
    return " ".join(sentences)
