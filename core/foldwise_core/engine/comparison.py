"""A comparison from end to end."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from foldwise_core import __version__
from foldwise_core.engine.analysis import analyse, draws_for
from foldwise_core.engine.checks import check_rows
from foldwise_core.engine.designs import ASSUMED_FOLDS, Design, Widening, design_of
from foldwise_core.engine.parallel import aside, serial_blas, stage
from foldwise_core.engine.rows import BLOCK_CELLS
from foldwise_core.engine.summary import listed, summary
from foldwise_core.errors import InputError
from foldwise_core.evidence import Evidence, Floats, Progress
from foldwise_core.indexing import spans
from foldwise_core.options import CommonOptions, Options
from foldwise_core.results import Caution, Cheapest, Reading, Result, Segment

FEW = 20
"""Degrees of freedom below which the result warns that it rests on little."""
HASHING = 400
"""What hashing a cell costs, in multiplications."""


def compare(
    evidence: Evidence, options: Options, progress: Progress | None = None, widening: Widening | None = None
) -> Result:
    """Bands, the confidence set and the decisions, for evidence that has passed `check`."""
    share = 0.5 if evidence.segment_names else 1
    rows = len(evidence.values)
    measuring = share * 3 * rows / (3 * rows + 2 * options.draws)
    digest = aside(lambda: fingerprint(evidence.values), cost=HASHING * evidence.values.size)
    with computing(progress):
        with stage(0, measuring):
            design = design_of(evidence, options, widening)
        with stage(measuring, share):
            result = conclude(design, evidence.models, _reading(evidence, design, options), options)
        with stage(share, 1):
            _add_segments(result, evidence, options, widening)
    result.provenance.losses_sha256 = digest()
    for model, params in zip(result.models, evidence.params or (), strict=False):
        model.params = params
    result.cheapest = _cheapest(result, options)
    result.summary = summary(result, options)
    return result


@contextmanager
def computing(progress: Progress | None = None) -> Iterator[None]:
    """Where the engine's steps run: BLAS on one thread, and sure gaps left to be infinite without a warning."""
    with serial_blas, np.errstate(all="ignore"), stage(0, 1, progress):
        yield


def conclude(design: Design, names: tuple[str, ...], reading: Reading, options: CommonOptions) -> Result:
    """The result for a design, but for its summary and its hash."""
    analysis = analyse(design, names, options, options.alpha)
    return Result.model_validate(
        {
            **vars(analysis),
            "summary": "",
            "reading": reading,
            "warnings": _cautions(design, names, options),
            "options": {
                **options.model_dump(mode="json", exclude_none=True, exclude={"tags", "callback_url"}),
                "draws": draws_for(options, options.alpha),
            },
            "provenance": {"version": __version__, "losses_sha256": ""},
        }
    )


def fingerprint(values: Floats) -> str:
    """The SHA-256 of the matrix as float64, row by row."""
    digest = hashlib.sha256()
    for block in spans(len(values), 4 * BLOCK_CELLS // values.shape[1]):
        digest.update(np.ascontiguousarray(values[block], "<f8").data)
    return digest.hexdigest()


def _reading(evidence: Evidence, design: Design, options: Options) -> Reading:
    reading = evidence.reading
    if design.folds_are_groups:
        note = "The folds differ far more than chance allows, as sites do, so each fold was taken as one group."
        return reading.model_copy(update={"notes": [*reading.notes, note], "groups": reading.folds})
    assumed = design.splits and evidence.folds is None and not (evidence.splits or options.n_folds)
    if assumed and options.method == "calibrated":
        note = (
            f"No folds were given, so {ASSUMED_FOLDS}-fold cross-validation was assumed. Pass n_folds, or "
            "test_set=true if the same fitted models scored every row."
        )
        return reading.model_copy(update={"notes": [*reading.notes, note]})
    return reading


def _cautions(design: Design, names: tuple[str, ...], options: CommonOptions) -> list[Caution]:
    cautions = {}
    if design.folds_are_groups:
        cautions["folds_are_groups"] = "The folds behave like groups, such as sites, so they are the independent units."
    if design.dof < FEW:
        effect = "too narrow" if options.method == "gaussian" else "wide, and rely on the noise being near normal"
        cautions["few_rows"] = (
            f"The noise is measured on about {design.dof + 1:.0f} independent units, so the intervals are {effect}."
        )
    heavy = np.abs(design.moments.skews) > 0.7
    if design.trials is not None:  # a rare error is skewed, but has no tail
        heavy &= np.isinf(design.trials)
    if design.metric is None and heavy.any():
        cautions["heavy_tails"] = (
            f"A few rows hold most of the variance of {listed([names[r] for r in np.flatnonzero(heavy)])}. "
            "Look at them: the estimate may move a lot with new data."
        )
    return [Caution(code=code, message=message) for code, message in cautions.items()]


def _add_segments(result: Result, evidence: Evidence, options: Options, widening: Widening | None) -> None:
    """The same analysis in each segment, with alpha shared among them. The gate fails if it fails in any."""
    if not (count := len(evidence.segment_names)):
        return
    result.segments = []
    for k, (name, rows) in enumerate(zip(evidence.segment_names, evidence.segment_rows(), strict=True)):
        part = evidence.take(rows)
        try:
            check_rows(part, options)
        except InputError:
            result.segments.append(Segment(name=name, rows=len(rows), too_small=True))
            continue
        with stage(k / count, k / count):
            design = design_of(part, options, widening)
            analysis = analyse(design, part.models, options, options.alpha / count)
        result.segments.append(Segment.model_validate({**vars(analysis), "name": name, "rows": len(rows)}))
    failed = [each.name for each in result.segments if each.gate and each.gate.verdict == "fail"]
    if result.gate and failed:
        result.gate = result.gate.model_copy(update={"verdict": "fail", "failed_segments": failed, "rows_needed": None})


def _cheapest(result: Result, options: Options) -> Cheapest | None:
    costs = options.costs or {}
    priced = [model for model in result.models if model.name in costs and model.in_set]
    if not priced:
        return None
    model = min(priced, key=lambda model: (costs[model.name], model.gap))
    return Cheapest(name=model.name, cost=costs[model.name], gap=model.gap, regret_upper=model.regret_upper)
