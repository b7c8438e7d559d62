"""From evidence to the estimated risks and all that the tests need to know of their noise."""

from dataclasses import dataclass, replace

import numpy as np

from foldwise_core.engine.method import designs, metrics, sites
from foldwise_core.engine.method.designs import Design, Slow
from foldwise_core.engine.numerics.families import sharp_moments
from foldwise_core.engine.numerics.gaussian import Gaussian, measure
from foldwise_core.engine.numerics.moments import Moments
from foldwise_core.engine.numerics.roots import Centred, centred, shared_ones
from foldwise_core.evidence import Array, Evidence, Floats
from foldwise_core.measures import MEASURES, METRICS
from foldwise_core.options import Options

ASSUMED_FOLDS = 10


@dataclass(frozen=True)
class Widening:
    """Measured factors on each model's standard error and each pair's. They replace the one assumed from V."""

    models: Floats
    pairs: Array


@dataclass(frozen=True)
class Fitting:
    """What is known of the noise that fitting the models adds."""

    rows: int
    splits: int
    """V: how many fits shared training rows with the rows that scored the others. Zero on a test set."""
    units: float | None = None
    """How many independent rows the fits are worth, where groups or a rare class make that fewer than the rows."""
    is_relative: bool = False
    """A model's own variance says nothing of its noise, as when losses are given relative to a baseline."""
    measured: Widening | None = None
    floor: Moments | None = None
    """The fitted models' moments, which the procedure's may not fall below."""


@dataclass(frozen=True)
class Rates:
    """For estimates between 0 and 1 that rest on counts."""

    trials: Floats
    """About how many independent trials each rests on; infinite for a column that is no rate."""
    shared_ones: Array | None
    """[r, s], on unweighted rows: on how many both 0/1 columns are 1."""
    is_ranking: bool = False
    has_own_trials: bool = False
    """Each model chooses the rows that it is judged on, as for precision."""


@dataclass(frozen=True)
class Estimates:
    risks: Floats
    """Lower is better: scores are negated, here and in the skewnesses and the range."""
    magnitudes: Floats
    """Of the numbers behind each risk: the measure of its rounding errors."""
    moments: Moments
    gaussian: Gaussian
    dof: float
    fitting: Fitting
    sign: float = 1.0
    """-1 where the user's numbers are scores."""
    range: tuple[float, float] = (-np.inf, np.inf)
    rates: Rates | None = None
    slow: Slow | None = None
    folds_are_groups: bool = False


def estimates_of(evidence: Evidence, options: Options, widening: Widening | None = None) -> Estimates:
    sign, is_metric = -1.0 if evidence.reading.higher_is_better else 1.0, evidence.reading.loss in METRICS
    shares = row_shares(evidence, options)
    losses = _losses(evidence, options, shares, sign)
    magnitudes = np.ones(len(losses.means)) if is_metric else losses.deviations.magnitudes
    design = _design(losses, evidence, options, shares)
    moments, gaussian = measure(design.root)
    independent = shares is None and evidence.groups is None and evidence.times is None
    if (
        independent
        and not is_metric
        and options.method == "calibrated"
        and sites.folds_are_groups(evidence, design, moments)
    ):
        as_groups = estimates_of(replace(evidence, groups=evidence.folds), options, widening)
        return replace(as_groups, folds_are_groups=True)
    fitting = replace(_fitting(evidence, options, losses, design.dof), measured=widening)
    rates = _rates(evidence, options, losses, moments, len(evidence.values) if independent else design.dof + 1)
    if options.estimand == "procedure":
        assert evidence.perturbed_risks is not None
        design = designs.refits(design, sign * evidence.perturbed_risks, options.perturbation, fitting.rows, magnitudes)
        fitting, (moments, gaussian) = replace(fitting, floor=moments), measure(design.root)
    if design.skew_root:
        third = sharp_moments(design.skew_root)[0]
        moments = replace(moments, skews=third.skews, pair_skews=third.pair_skews)
    dof = (
        min(design.dof, max(1, metrics.effective_rows(evidence, evidence.reading.loss) - 1))
        if is_metric
        else design.dof
    )
    low, high = sorted(sign * end for end in _range(evidence, options, losses))
    risks = design.risks.clip(low, high)  # Rounding can carry a mean just past the end of its range.
    return Estimates(risks, magnitudes, moments, gaussian, dof, fitting, sign, (low, high), rates, design.slow)


def row_shares(evidence: Evidence, options: Options) -> Floats | None:
    """Each row's share of the estimate, or None if all are equal."""
    weights = None if evidence.weights is None else evidence.weights / evidence.weights.max()
    if options.average == "segments" and evidence.segments is not None:
        weights = np.ones(len(evidence.segments)) if weights is None else weights
        return weights / np.bincount(evidence.segments, weights)[evidence.segments] / len(evidence.segment_names)
    return None if weights is None or weights.min() == 1 else weights / weights.sum()


def _losses(evidence: Evidence, options: Options, shares: Floats | None, sign: float) -> Centred:
    """With lower better. A metric's losses are the rows' influence on it."""
    by_segment, metric = options.average == "segments", METRICS.get(evidence.reading.loss)
    independent = shares is None and evidence.groups is None and evidence.times is None
    strata = evidence.segments if by_segment else evidence.folds if independent and not metric else None
    if strata is None or (not by_segment and np.bincount(strata).min() <= 2):
        strata = np.zeros(len(evidence.values), np.intp)
    if metric:
        influence = metrics.mean_influence if by_segment else metrics.influence
        means, values = influence(evidence, evidence.reading.loss)
        losses = replace(centred(values, strata, shares), means=means)
    else:
        losses = centred(evidence.values, strata, shares)
    return replace(losses, means=sign * losses.means, deviations=losses.deviations.times(sign))


def _design(losses: Centred, evidence: Evidence, options: Options, shares: Floats | None) -> Design:
    if shares is None and evidence.groups is None and evidence.times is None:
        return designs.folds(losses, as_printed=options.method == "gaussian")
    shares = np.full(len(evidence.values), 1 / len(evidence.values)) if shares is None else shares
    if evidence.times is not None:
        return designs.times(losses, shares, evidence.times)
    return (
        designs.weights(losses, shares) if evidence.groups is None else designs.groups(losses, shares, evidence.groups)
    )


def _fitting(evidence: Evidence, options: Options, losses: Centred, dof: float) -> Fitting:
    rows, units = len(evidence.values), None if evidence.groups is None else dof + 1
    if evidence.reading.loss in METRICS:
        # A difference between m rare rows and many others is as noisy as one between two halves of 4 m rows.
        units = min(units or rows, 4 * metrics.effective_rows(evidence, evidence.reading.loss))
    is_relative = evidence.reading.loss == "given" and _is_relative(evidence.values, losses)
    return Fitting(rows, _splits(evidence, options), units, is_relative)


def _splits(evidence: Evidence, options: Options) -> int:
    if options.test_set:
        return 0
    folds = None if evidence.folds is None else int(evidence.folds.max()) + 1
    if evidence.times is not None:
        # A backtest trains on the past alone, so however many cutoffs it has, no two folds train each other.
        return min(folds or options.n_folds or 0, ASSUMED_FOLDS)
    return evidence.splits or (folds if folds != 1 else None) or options.n_folds or ASSUMED_FOLDS


def _is_relative(values: Floats, losses: Centred) -> bool:
    """Were the losses given less a baseline's, or less their row's mean?"""
    magnitudes = losses.deviations.magnitudes
    negligible = 1e-6 * magnitudes.max()
    # The means are at hand, and nearly always spare a look at the rows.
    rows_are_centred = abs(losses.means.mean()) < negligible and np.abs(values.mean(axis=1)).max() < negligible
    return bool(len(magnitudes) > 1 and (rows_are_centred or not magnitudes.all()) and values.min() < 0)


def _rates(evidence: Evidence, options: Options, losses: Centred, moments: Moments, units: float) -> Rates | None:
    counting = options.method == "calibrated" and row_shares(evidence, options) is None
    if metric := METRICS.get(name := evidence.reading.loss):
        shared = shared_ones(evidence.values[evidence.positives]) if counting and metric.of_positives_alone else None
        return Rates(metrics.trials(evidence, name), shared, MEASURES[name].takes == "scores", metric.has_own_trials)
    # A constant 0 or 1 among other numbers, such as a baseline less itself, is no error rate.
    if losses.is_binary.all() or moments.errors[losses.is_binary].any():
        return Rates(np.where(losses.is_binary, units, np.inf), shared_ones(evidence.values) if counting else None)
    return None


def _range(evidence: Evidence, options: Options, losses: Centred) -> tuple[float, float]:
    unnamed = (0, 1) if losses.is_binary.all() else (-np.inf, np.inf)
    low, high = unnamed if evidence.reading.loss == "given" else MEASURES[evidence.reading.loss].range
    return low, np.inf if options.scale_by else high  # A rate divided by a scale can pass 1.
