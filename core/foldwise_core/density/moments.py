"""What the engine needs to know of the points x terms table of losses, without making it.

The loss of an estimate with up to K terms is a cosine series of that order in the test point. So a fold's
cosine sums up to order 3K fix its first three moments exactly, as weighted sums over 3K + 1 nodes.
"""

from dataclasses import replace

import numpy as np

from foldwise_core.density import series
from foldwise_core.engine.method.estimates import Estimates, Fitting, Widening
from foldwise_core.engine.numerics.gaussian import measure
from foldwise_core.engine.numerics.moments import Moments
from foldwise_core.engine.numerics.parallel import each
from foldwise_core.engine.numerics.roots import CovarianceRoot
from foldwise_core.evidence import Floats

BLURRED = 1e-4
"""The spread below which a pair's third moment is lost to rounding."""


def estimates_of(sums: Floats, trained: Floats, train_size: float, width: float, *, calibrated: bool) -> Estimates:
    """From each test fold's cosine sums and training coefficients, in the units of a support this wide."""
    folds, terms = trained.shape
    tested, points = series.coefficients(sums[:, : terms + 1]), int(sums[:, 0].sum())
    criterion = series.criterion(trained, tested).mean(axis=0)
    steps, cubes = _products(sums, trained, tested)
    factor = np.cumulative_sum(_root(steps), axis=1, include_initial=True)
    moments, gaussian = measure(CovarianceRoot.of(factor / width))
    widening = _widening(criterion, moments.errors * width, folds, train_size) if calibrated else None
    return Estimates(
        risks=criterion / width,
        magnitudes=np.abs(criterion) / width,
        moments=_with_skews(moments, cubes, width),
        gaussian=gaussian,
        dof=points - folds,
        fitting=Fitting(rows=points, splits=folds, measured=widening),
    )


def _widening(criterion: Floats, errors: Floats, folds: int, train_size: float) -> Widening:
    """Allow for the folds' training one another.

    Nested estimates differ by little more than their noise, so every pair takes the full V / 10. For an estimate's
    own band, two folds' errors have a covariance of about `4 k ||f||^2 / train_size^2`, which matters where
    the density is nearly flat. It counts twice, since there the standard error is itself that noisy.
    """
    count = len(criterion)
    shared = 4 * np.arange(count) * -criterion.min() / train_size**2 * (folds - 1) / folds
    own = np.sqrt(1 + 2 * shared / np.where(errors > 0, errors, np.inf) ** 2)
    return Widening(own, np.full((count, count), np.sqrt(1 + folds / 10)))


def _products(sums: Floats, trained: Floats, tested: Floats) -> tuple[Floats, Floats]:
    """The covariance of the criterion's steps from k - 1 to k, and `(U*U)'U` of the criterion itself."""
    from scipy.fft import dct  # slow to import

    (folds, terms), nodes = trained.shape, sums.shape[1]
    basis = np.sqrt(2) * np.cos(np.outer(np.pi * (np.arange(nodes) + 0.5) / nodes, np.arange(1, terms + 1)))
    weights = dct(sums, type=3) / nodes

    def of_fold(fold: int) -> tuple[Floats, Floats]:
        size, weight = sums[fold, 0], weights[fold, :, None]
        steps = -2 * trained[fold] * (basis - tested[fold]) / (folds * np.sqrt(size * (size - 1)))
        losses = np.cumulative_sum(steps, axis=1, include_initial=True)
        return (weight * steps).T @ steps, (weight * losses**2).T @ losses

    covariance, cubes = np.zeros((terms, terms)), np.zeros((terms + 1, terms + 1))
    for second, third in each(of_fold, range(folds), cost=2 * folds * nodes * terms**2):
        covariance += second
        cubes += third
    return covariance, cubes


def _root(covariance: Floats) -> Floats:
    """A matrix U with U'U = covariance. Going through the correlations keeps the smallest steps' digits."""
    scales = np.sqrt(covariance.diagonal().clip(0))
    divisors = np.where(scales > 0, scales, np.inf)
    values, vectors = np.linalg.eigh(covariance / np.outer(divisors, divisors))
    return np.asarray((vectors * np.sqrt(values.clip(0))).T * scales)


def _with_skews(moments: Moments, cubes: Floats, width: float) -> Moments:
    own, errors = cubes.diagonal(), moments.errors * width
    of_pairs = own[:, None] - 3 * cubes + 3 * cubes.T - own
    pair_errors = moments.pair_errors() * width
    pair_errors[(moments.spread <= BLURRED) | (pair_errors == 0)] = np.inf
    skews = own / np.where(errors > 0, errors, np.inf) ** 3
    pair_skews = (of_pairs / pair_errors**3).clip(-1, 1).astype(moments.pair_skews.dtype)
    return replace(moments, skews=skews.clip(-1, 1), pair_skews=pair_skews)
