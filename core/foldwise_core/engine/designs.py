"""Every way that rows can hang together, brought to one shape: estimates, a matrix U and degrees of freedom."""

from dataclasses import dataclass, replace

import numpy as np

from foldwise_core.engine import metrics, serial, sites
from foldwise_core.engine.clusters import clusters_of
from foldwise_core.engine.compiling import Array
from foldwise_core.engine.gaussian import Gaussian, measure
from foldwise_core.engine.parallel import stage
from foldwise_core.engine.products import Moments
from foldwise_core.engine.rows import BLOCK_CELLS, Rows, Summary, add_rows, summarise
from foldwise_core.evidence import Codes, Evidence, Floats
from foldwise_core.indexing import spans
from foldwise_core.options import METRICS, Metric, Options

ASSUMED_FOLDS = 10
RANGES = {
    **dict.fromkeys(["squared", "absolute", "log", "hinge", "pinball", "poisson"], (0.0, np.inf)),
    **dict.fromkeys(["brier", "zero_one", *METRICS], (0.0, 1.0)),
}


@dataclass(frozen=True)
class Widening:
    """Measured factors on each model's standard error and each pair's. They replace the one assumed from V."""

    models: Floats
    pairs: Array


@dataclass(frozen=True)
class Slow:
    """Each model's standard error from only the slowest cosines of a time series."""

    errors: Floats
    dof: int


@dataclass(frozen=True)
class Design:
    estimates: Floats
    """Lower is better: scores are negated, here and in the skewnesses and the range."""
    magnitudes: Floats
    moments: Moments
    gaussian: Gaussian
    dof: float
    rows: int
    splits: int
    """V: how many fits shared training rows with the rows that scored the others. Zero on a test set."""
    sign: float = 1.0
    """-1 where the user's numbers are scores."""
    range: tuple[float, float] = (-np.inf, np.inf)
    trials: Floats | None = None
    """For a rate between 0 and 1, about how many independent trials it rests on; infinite for other columns."""
    units: float | None = None
    """How many independent rows the fits are worth, where groups or a rare class make that fewer than the rows."""
    errors_shared: Array | None = None
    """On unweighted rows: in how many two 0/1 columns are both 1."""
    metric: Metric | None = None
    relative: bool = False
    """A model's own variance says nothing of its noise, as when losses are given relative to a baseline."""
    widening: Widening | None = None
    floor: Moments | None = None
    """The fitted models' moments, which the procedure's may not fall below."""
    slow: Slow | None = None
    """For the band, where the losses are more persistent than their differences."""
    folds_are_groups: bool = False


def design_of(evidence: Evidence, options: Options, widening: Widening | None = None) -> Design:
    fitted = _fitted(evidence, options)
    if options.method == "calibrated" and _folds_are_groups(evidence, *fitted):
        with stage(1, 1):
            design = replace(_fitted(replace(evidence, groups=evidence.folds), options)[0], folds_are_groups=True)
    else:
        design = fitted[0]
    if options.estimand == "procedure":
        with stage(1, 1):
            design = _procedure(design, evidence, options)
    return replace(design, widening=widening) if widening else design


def row_weights(evidence: Evidence, options: Options) -> Floats | None:
    """Each row's share of the estimate, or None if all are equal."""
    weights = evidence.weights
    if weights is not None:
        weights = weights / weights.max()
    if options.average == "segments" and evidence.segments is not None:
        weights = np.ones(len(evidence.segments)) if weights is None else weights
        return weights / np.bincount(evidence.segments, weights)[evidence.segments] / len(evidence.segment_names)
    return None if weights is None or weights.min() == 1 else weights / weights.sum()


def _fitted(evidence: Evidence, options: Options) -> tuple[Design, Rows]:
    sign = -1.0 if evidence.reading.higher_is_better else 1.0
    metric = next((name for name in METRICS if name == evidence.reading.loss), None)
    values, weights, count = evidence.values, row_weights(evidence, options), len(evidence.values)
    estimates = None
    if metric:
        estimates, values = _influence(evidence, metric, options)
    independent = weights is None and evidence.groups is None and evidence.times is None
    by_segment = options.average == "segments" and evidence.segments is not None
    strata = evidence.segments if by_segment else evidence.folds if independent and not metric else None
    if strata is None or (not by_segment and np.bincount(strata).min() <= 2):
        strata = np.zeros(count, np.intp)
    with stage(0, 0.1):
        summary = summarise(values, strata, weights)
    if independent:
        rows, dof = _within_folds(values, strata, summary, options)
    else:
        shares = np.full(count, 1 / count) if weights is None else weights
        rows, dof = _dependent(values, strata, summary, shares, evidence)
    rows, slow = rows if sign > 0 else replace(rows, factors=-rows.factors), None
    with stage(0.1, 1):
        if evidence.times is None:
            moments, gaussian = measure(rows)
        else:
            moments, gaussian, dof, slow = _over_time(_sums(rows, evidence.times), summary.magnitudes)
    binary = np.count_nonzero(summary.binary)
    low, high = RANGES.get(evidence.reading.loss, (0.0, 1.0) if binary == len(summary.binary) else (-np.inf, np.inf))
    if options.scale_by:  # A rate divided by a scale can pass 1.
        high = np.inf
    design = Design(
        # Rounding can carry a mean just past the end of its range.
        estimates=sign * (summary.means if estimates is None else estimates).clip(low, high),
        magnitudes=np.ones(values.shape[1]) if metric else summary.magnitudes,
        moments=moments,
        gaussian=gaussian,
        dof=dof,
        rows=count,
        splits=_splits(evidence, options),
        sign=sign,
        range=(low, high) if sign > 0 else (-high, -low),
        units=None if evidence.groups is None else dof + 1,
        relative=evidence.reading.loss == "given" and _is_relative(values, summary),
        slow=slow,
    )
    counting = options.method == "calibrated" and weights is None
    if metric:
        return _of_metric(design, evidence, metric, counting=counting), rows
    # A constant 0 or 1 among other numbers, such as a baseline less itself, is no error rate.
    if binary and (binary == len(summary.binary) or moments.errors[summary.binary].any()):
        trials = np.where(summary.binary, count if independent else dof + 1, np.inf)
        shared = _both_one(values) if counting else None
        design = replace(design, trials=trials, errors_shared=shared)
    return design, rows


def _of_metric(design: Design, evidence: Evidence, metric: Metric, *, counting: bool) -> Design:
    rare = metrics.effective_rows(evidence, metric)
    return replace(
        design,
        metric=metric,
        dof=min(design.dof, max(1, rare - 1)),
        # A difference between m rare rows and many others is as noisy as one between two halves of 4 m rows.
        units=min(design.units or design.rows, 4 * rare),
        trials=metrics.trials(evidence, metric),
        errors_shared=_both_one(evidence.values[evidence.positives]) if counting and metric == "recall" else None,
    )


def _influence(evidence: Evidence, metric: Metric, options: Options) -> tuple[Floats, Floats]:
    """A metric's estimates and influence values, over all rows or as the mean of the segments'."""
    if options.average == "rows" or evidence.segments is None:
        return metrics.influence(evidence, metric)
    influence, estimates = np.empty(evidence.values.shape), []
    for rows in evidence.segment_rows():
        estimate, influence[rows] = metrics.influence(evidence.take(rows), metric)
        estimates.append(estimate)
    return np.mean(estimates, axis=0), influence


def _splits(evidence: Evidence, options: Options) -> int:
    if options.test_set:
        return 0
    folds = None if evidence.folds is None else int(evidence.folds.max()) + 1
    if evidence.times is not None:
        # A backtest trains on the past alone, so however many cutoffs it has, no two folds train each other.
        return min(folds or options.n_folds or 0, ASSUMED_FOLDS)
    return evidence.splits or (folds if folds != 1 else None) or options.n_folds or ASSUMED_FOLDS


def _within_folds(values: Floats, folds: Codes, summary: Summary, options: Options) -> tuple[Rows, float]:
    count, sizes = len(values), np.bincount(folds)
    if options.method == "gaussian" or sizes.max() <= 1.1 * sizes.min():  # eq. 5: the folds' average covariance
        factors = 1 / np.sqrt(count * len(sizes) * (sizes - 1.0))
    else:  # eq. 5 would let a small fold speak for as many rows as a large one
        factors = np.sqrt(sizes / (sizes - 1)) / count
    return Rows(values, folds, summary.centres, factors[folds], summary.magnitudes), count - len(sizes)


def _dependent(
    values: Floats, strata: Codes, summary: Summary, shares: Floats, evidence: Evidence
) -> tuple[Rows, float]:
    """Weighted or grouped rows and their degrees of freedom. Timed rows are only weighted here."""
    sizes = np.bincount(strata)
    if len(sizes) > 1:  # each fixed stratum's own mean was taken out
        shares = shares * np.sqrt(sizes / np.maximum(sizes - 1, 1))[strata]
    rows = Rows(values, strata, summary.centres, shares, summary.magnitudes)
    if evidence.groups is not None:
        rows = Rows.of(_sums(rows, evidence.groups), summary.magnitudes)
        shares = np.bincount(evidence.groups, shares).astype(float)
    leverage = shares / shares.sum()
    if evidence.times is None:
        rows = replace(rows, factors=rows.factors / np.sqrt(1 - leverage))
    return rows, max(1.0, 1 / float(leverage @ leverage) - len(sizes))


def _sums(rows: Rows, labels: Codes) -> Floats:
    """The sum of U's rows for each label."""
    width = rows.shape[1]
    sums, extremes, origin = np.zeros((labels.max() + 1, width)), np.zeros((2, width)), np.zeros(width)
    size = max(1, BLOCK_CELLS // width)
    for span, block in zip(spans(len(labels), size), rows.blocks(slice(None), size), strict=True):
        add_rows(block, labels[span], np.ones(len(block)), origin, sums, extremes)
    sums /= rows.scales
    return sums


def _over_time(sums: Floats, magnitudes: Floats) -> tuple[Moments, Gaussian, int, Slow | None]:
    cosines, slowest = serial.cosine_rows(sums)
    terms = len(cosines)
    moments, gaussian = measure(Rows.of(cosines, magnitudes))
    with stage(1, 1):
        third = clusters_of(Rows.of(serial.block_sums(sums, terms), magnitudes), with_gram=False)[0].moments
    slow = Slow(np.hypot.reduce(cosines[:slowest]) * np.sqrt(terms / slowest), slowest) if slowest < terms else None
    return replace(moments, skews=third.skews, pair_skews=third.pair_skews), gaussian, terms, slow


def _both_one(values: Floats) -> Array:
    width = values.shape[1]
    total = np.zeros((width, width), np.float32 if len(values) < 2**24 else np.float64)
    for span in spans(len(values), max(2048, BLOCK_CELLS // width)):
        ones = (values[span] == 1).astype(np.float32)
        total += ones.T @ ones
    return total


def _is_relative(values: Floats, summary: Summary) -> bool:
    """Were the losses given less a baseline's, or less their row's mean?"""
    head = values[:64]
    if head.shape[1] < 2 or head.min() >= 0:
        return False
    return not summary.magnitudes.all() or bool(np.abs(head.mean(axis=1)).max() < 1e-6 * np.abs(head).max())


def _folds_are_groups(evidence: Evidence, design: Design, rows: Rows) -> bool:
    centred_in_folds = rows.strata is evidence.folds
    return centred_in_folds and sites.folds_are_groups(rows.strata, rows.centres, design.moments)


def _procedure(fitted: Design, evidence: Evidence, options: Options) -> Design:
    """The spread of the risks of refits on perturbed data (Kissel and Lei, section 6)."""
    assert evidence.perturbed_risks is not None
    risks, rows, refits = fitted.sign * evidence.perturbed_risks, fitted.rows, len(evidence.perturbed_risks)
    if options.perturbation == "deleted":
        matrix, dof = (rows - 1) * (risks - risks.mean(axis=0)) / np.sqrt(rows * (refits - 1)), refits - 1
    elif options.perturbation == "replaced":
        matrix, dof = np.sqrt(rows / (2 * refits)) * (fitted.estimates - risks), refits
    else:  # eq. 14
        matrix, dof = np.sqrt(rows / refits) * (risks[::2] - risks[1::2]), refits // 2
    magnitudes = np.maximum(fitted.magnitudes, np.abs(risks).max(axis=0))
    moments, gaussian = measure(Rows.of(matrix, magnitudes * np.sqrt(rows)))
    moments = replace(moments, skews=fitted.moments.skews, pair_skews=fitted.moments.pair_skews)
    return replace(fitted, moments=moments, gaussian=gaussian, dof=min(dof, fitted.dof), floor=fitted.moments)
