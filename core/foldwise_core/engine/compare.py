"""A comparison from end to end."""

import hashlib
from dataclasses import replace
from typing import Any

import numpy as np

from foldwise_core import __version__
from foldwise_core.engine.analysis import Analysis, analyse
from foldwise_core.engine.method import decisions
from foldwise_core.engine.method.checks import check_rows, draws_for
from foldwise_core.engine.method.estimates import ASSUMED_FOLDS, Estimates, Widening, estimates_of
from foldwise_core.engine.method.summary import cautions, summary
from foldwise_core.engine.numerics.parallel import BLOCK_CELLS, aside, computing
from foldwise_core.errors import InputError
from foldwise_core.evidence import Evidence, Floats, Progress
from foldwise_core.indexing import spans
from foldwise_core.options import CommonOptions, Options
from foldwise_core.results import Provenance, Reading, Result, Segment

HASHING = 400
"""What hashing a cell costs, in multiplications."""


def compare(
    evidence: Evidence, options: Options, progress: Progress | None = None, widening: Widening | None = None
) -> Result:
    """Bands, the confidence set and the decisions, for evidence that has passed `check`."""
    digest = aside(lambda: fingerprint(evidence.values), cost=HASHING * evidence.values.size)
    with computing(progress, expected_work(evidence, options)):
        estimates = estimates_of(evidence, options, widening)
        analysis = analyse(estimates, evidence.models, options, options.alpha)
        segments = _segments(evidence, options, widening)
    analysis = replace(analysis, gate=decisions.gate_over_segments(analysis.gate, segments))
    for model, params in zip(analysis.models, evidence.params or (), strict=False):
        model.params = params
    reading, cheapest = _reading(evidence, estimates, options), decisions.cheapest(analysis.models, options.costs or {})
    result = result_of(analysis, estimates, reading, options, digest(), segments=segments or None, cheapest=cheapest)
    result.summary = summary(result, options)
    return result


def result_of(
    analysis: Analysis, estimates: Estimates, reading: Reading, options: CommonOptions, digest: str, **more: Any
) -> Result:
    """The result but for its summary, which is written from the rest."""
    asked = options.model_dump(mode="json", exclude_none=True, exclude={"tags", "callback_url"})
    return Result(
        **vars(analysis),
        **more,
        summary="",
        reading=reading,
        warnings=cautions(estimates, [model.name for model in analysis.models], options),
        options=asked | {"draws": draws_for(options, options.alpha)},
        provenance=Provenance(version=__version__, losses_sha256=digest),
    )


def expected_work(evidence: Evidence, options: Options) -> float:
    """Roughly the multiplications ahead, to measure progress by."""
    rows, models = len(evidence.values), len(evidence.models)
    over_rows = rows * models * (models + 200) * (2 if evidence.segment_names else 1)
    return over_rows + (1 + len(evidence.segment_names)) * options.draws * models * (models + min(rows, models))


def fingerprint(values: Floats) -> str:
    """The SHA-256 of the matrix as float64, row by row."""
    digest = hashlib.sha256()
    for block in spans(len(values), 4 * BLOCK_CELLS // values.shape[1]):
        digest.update(np.ascontiguousarray(values[block], "<f8").data)
    return digest.hexdigest()


def _segments(evidence: Evidence, options: Options, widening: Widening | None) -> list[Segment]:
    """The same analysis in each segment, with alpha shared among them."""

    def judged(name: str, part: Evidence) -> Segment:
        try:
            check_rows(part, options)
        except InputError:
            return Segment(name=name, rows=len(part.values), too_small=True)
        alpha = options.alpha / len(evidence.segment_names)
        analysis = analyse(estimates_of(part, options, widening), part.models, options, alpha)
        return Segment.model_validate({**vars(analysis), "name": name, "rows": len(part.values)})

    return list(map(judged, evidence.segment_names, map(evidence.take, evidence.segment_rows())))


def _reading(evidence: Evidence, estimates: Estimates, options: Options) -> Reading:
    reading = evidence.reading
    if estimates.folds_are_groups:
        note = "The folds differ far more than chance allows, as sites do, so each fold was taken as one group."
        return reading.model_copy(update={"notes": [*reading.notes, note], "groups": reading.folds})
    assumed = estimates.fitting.splits and evidence.folds is None and not (evidence.splits or options.n_folds)
    if assumed and options.method == "calibrated":
        note = (
            f"No folds were given, so {ASSUMED_FOLDS}-fold cross-validation was assumed. Pass n_folds, or "
            "test_set=true if the same fitted models scored every row."
        )
        return reading.model_copy(update={"notes": [*reading.notes, note]})
    return reading
